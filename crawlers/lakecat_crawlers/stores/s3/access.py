"""How S3 is reached, and what its failures mean. boto3 finds keys, region and endpoint as every AWS tool does."""

import os
import re
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from obstore.exceptions import BaseError
from obstore.store import S3Store

from lakecat_crawlers.records import DEFAULT_TIME_LIMIT, SourceError
from lakecat_crawlers.stores.locations import shown
from lakecat_crawlers.stores.object_storage import why_no_answer
from lakecat_crawlers.stores.storage import ArchivedError, CredentialsError, OutageError, StorageError

if TYPE_CHECKING:
    from obstore.store import ClientConfig

_DEFAULT_ATTEMPTS = 6
_CODE = re.compile(r"<Code>(\w+)</Code>|An error occurred \((\w+)\)")
_STATUS = re.compile(r"status(?: code)?:? (\d{3})")
_CREDENTIALS_ADVICE = "Check the AWS credentials in the environment or profile, or pass --anonymous for a public bucket"
_PAYER_ADVICE = "set AWS_REQUEST_PAYER=requester, and your account is billed for the requests"
_EXPIRED = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId")
_ERROR_CLASSES: dict[str, type[Exception]] = {
    # A key that was revoked in the middle of a crawl is invalid.
    **dict.fromkeys((*_EXPIRED, "InvalidAccessKeyId", "RequestTimeTooSkewed"), CredentialsError),
    **dict.fromkeys(("SlowDown", "InternalError", "ServiceUnavailable", "RequestTimeout"), OutageError),
    "InvalidObjectState": ArchivedError,
}
_ADVICE = dict.fromkeys(_EXPIRED, "Renew the AWS credentials") | {
    "InvalidAccessKeyId": _CREDENTIALS_ADVICE,
    "SignatureDoesNotMatch": _CREDENTIALS_ADVICE,
    "RequestTimeTooSkewed": "Set this machine's clock",
    "InvalidObjectState": "It is archived. Restore it, and crawl with --reread",
    "NoSuchBucket": "Check the bucket's name, and AWS_ENDPOINT_URL",
    "NoSuchKey": "It was deleted after it was listed",
    "PreconditionFailed": "It was replaced after it was listed",
}


class Access(NamedTuple):
    """All that it takes to reach a bucket. `endpoint` is None for AWS itself, `keys` for an anonymous reader."""

    bucket: str
    region: str
    endpoint: str | None
    ca_bundle: str | None
    attempts: int
    keys: tuple[str, str, str | None] | None
    time_limit: float = DEFAULT_TIME_LIMIT
    pays: bool = False

    def __repr__(self) -> str:
        return f"<access to {self.bucket}>"


def find_settings(bucket: str, anonymous: bool) -> tuple[Access, Any]:
    import boto3
    import botocore
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        core = botocore.session.get_session()
        session = boto3.Session(botocore_session=core, region_name=os.environ.get("AWS_REGION"))
        credentials = None if anonymous else session.get_credentials()
        config = Config(signature_version=botocore.UNSIGNED, retries={"total_max_attempts": 2}, connect_timeout=10)
        probe = session.client("s3", config=config)
        attempts = core.get_config_variable("max_attempts") or _DEFAULT_ATTEMPTS
    except (BotoCoreError, ClientError, ValueError) as error:
        raise SourceError(f"The AWS settings cannot be used: {error}") from None
    if credentials is None and not anonymous:
        raise SourceError(
            "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, "
            "or pass --anonymous for a public bucket."
        )
    is_aws = re.fullmatch(r"https://s3(\.[a-z0-9-]+)?\.amazonaws\.com", probe.meta.endpoint_url)
    region = (is_aws and _bucket_region(probe, bucket)) or session.region_name or "us-east-1"
    endpoint = None if is_aws else probe.meta.endpoint_url.rstrip("/")
    ca_bundle = core.get_config_variable("ca_bundle")
    return Access(bucket, region, endpoint, ca_bundle, attempts, None, pays=_agrees_to_pay()), credentials


def _agrees_to_pay() -> bool:
    """It is not remembered with a source, or someone else's catalog could run up a bill."""
    return os.environ.get("AWS_REQUEST_PAYER", "").lower() in ("requester", "true")


def _bucket_region(probe: Any, bucket: str) -> str | None:
    """AWS names a bucket's region in a header, even when it refuses the request."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        answer = probe.head_bucket(Bucket=bucket)
    except ClientError as error:
        answer = error.response
    except BotoCoreError:
        return None
    region: str | None = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {}).get("x-amz-bucket-region")
    return region


def store_options(access: Access) -> dict[str, str]:
    options = {"region": access.region, "endpoint": access.endpoint, "skip_signature": None if access.keys else "true"}
    options["request_payer"] = "true" if access.pays else None
    options |= zip(("access_key_id", "secret_access_key", "session_token"), access.keys or (), strict=False)
    return {name: value for name, value in options.items() if value}


@lru_cache(maxsize=4)
def store(access: Access) -> S3Store:
    client_options: ClientConfig = {"allow_http": True, "connect_timeout": timedelta(seconds=10)}
    client_options["timeout"] = timedelta(seconds=access.time_limit)
    if access.ca_bundle:
        client_options["root_certificate"] = Path(access.ca_bundle).read_bytes()
    config: Any = store_options(access)
    return S3Store(
        access.bucket, config=config, client_options=client_options, retry_config={"max_retries": access.attempts - 1}
    )


@lru_cache(maxsize=4)
def client(access: Access) -> Any:
    import boto3
    import botocore
    from botocore.config import Config

    config = Config(
        retries={"mode": "standard", "total_max_attempts": access.attempts},
        signature_version=None if access.keys else botocore.UNSIGNED,
        connect_timeout=10,
        read_timeout=access.time_limit,
    )
    session = boto3.Session(*access.keys or (), region_name=access.region)
    s3 = session.client("s3", endpoint_url=access.endpoint, verify=access.ca_bundle, config=config)
    if access.pays:
        s3.meta.events.register("provide-client-params.s3", lambda params, **_: params.update(RequestPayer="requester"))
    return s3


def failures() -> tuple[type[Exception], ...]:
    from botocore.exceptions import BotoCoreError, ClientError

    return BaseError, OSError, ValueError, BotoCoreError, ClientError


def error_class(error: Exception) -> type[Exception]:
    """A plain `StorageError` is an answer about this one object, such as that it is gone or denied."""
    if code := _code(error):
        return _ERROR_CLASSES.get(code, StorageError)
    status = _STATUS.search(str(error))
    return OutageError if not status or status[1] == "429" or status[1] >= "500" else StorageError


def _code(error: Exception) -> str | None:
    """The answer to a HEAD request has no body, so boto3 gives its status in place of a code."""
    code = _CODE.search(str(error))
    return code and ("AccessDenied" if code[2] == "403" else code[1] or code[2])


def explained(error: Exception, access: Access) -> str:
    """Only the error's code is passed on: S3 echoes the key id and session token in the rest of its answer."""
    text = str(error)
    if code := _code(error):
        advice = _advice_if_denied(text, access) if code == "AccessDenied" else _ADVICE.get(code, "Try again")
        return f"S3 answered {code}. {advice}"
    if status := _STATUS.search(text):
        advice = _advice_if_denied(text, access) if status[1] == "403" else "Try again"
        return f"S3 answered with status {status[1]}. {advice}"
    return why_no_answer(error, shown(access.endpoint or "S3"), access.time_limit, "AWS_CA_BUNDLE", "AWS_ENDPOINT_URL")


def _advice_if_denied(text: str, access: Access) -> str:
    """S3 tells only an anonymous reader that a bucket is requester-pays. Anyone else is just denied."""
    if re.search("requester.?pays", text, re.IGNORECASE):
        return f"The bucket is requester-pays, which --anonymous cannot read. With AWS credentials, {_PAYER_ADVICE}"
    if not access.keys:
        return "It is not public. Give AWS credentials, and pass --no-anonymous to a crawl"
    return (
        _CREDENTIALS_ADVICE
        if access.pays
        else f"{_CREDENTIALS_ADVICE}. If the bucket is requester-pays, {_PAYER_ADVICE}"
    )


def access_for_one_object(bucket: str) -> Access:
    """It costs no request, since boto3 itself follows a bucket to its region. With no credentials it is anonymous."""
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        core = botocore.session.get_session()
        found = core.get_credentials()
        keys = found and tuple(found.get_frozen_credentials()[:3])
        region = os.environ.get("AWS_REGION") or core.get_config_variable("region") or "us-east-1"
    except (BotoCoreError, ClientError) as error:
        raise SourceError(f"The AWS settings cannot be used: {error}") from None
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    ca_bundle = core.get_config_variable("ca_bundle")
    return Access(bucket, region, endpoint, ca_bundle, _DEFAULT_ATTEMPTS, keys, pays=_agrees_to_pay())
