"""A bucket, reached with the short-lived keys that a catalog has handed out for one table."""

import os
from collections.abc import Mapping

from lakecat_crawlers.stores import Uri
from lakecat_crawlers.stores.object_storage import ObjectStorage
from lakecat_crawlers.stores.s3.access import Access
from lakecat_crawlers.stores.s3.storage import S3Storage

_ATTEMPTS = 4


class VendedStorage(S3Storage):
    """The user's own endpoint comes first, since a catalog often names one that only its own network knows."""

    def __init__(self, bucket: Uri, config: Mapping[str, str], time_limit: float) -> None:
        ObjectStorage.__init__(self, bucket, {})
        own = os.environ.get
        region = config.get("client.region") or config.get("s3.region") or own("AWS_REGION") or "us-east-1"
        endpoint = (own("AWS_ENDPOINT_URL_S3") or own("AWS_ENDPOINT_URL") or config.get("s3.endpoint", "")).rstrip("/")
        keys = config["s3.access-key-id"], config["s3.secret-access-key"], config.get("s3.session-token")
        self._credentials = None
        self._settings = Access(
            bucket.host, region, endpoint or None, own("AWS_CA_BUNDLE"), _ATTEMPTS, keys, time_limit
        )
