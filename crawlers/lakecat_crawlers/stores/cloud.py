"""What Google's and Azure's stores share: finding a login, explaining a failure, and moving a whole catalog."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

from lakecat_crawlers.common.retries import PassingError
from lakecat_crawlers.records import DEFAULT_TIME_LIMIT, LocationError, SourceError
from lakecat_crawlers.stores.locations import Uri, canonical_uri, shown
from lakecat_crawlers.stores.object_storage import ObjectStorage, why_no_answer
from lakecat_crawlers.stores.remote_files import AbsentError, OutdatedError
from lakecat_crawlers.stores.signed_urls import ADDRESS
from lakecat_crawlers.stores.storage import ArchivedError, CredentialsError, Entry, OutageError, StorageError

Config = dict[str, str]
"""Settings under obstore's names, which are also those of polars and deltalake."""

_RETRIES = 5
_CONNECT_SECONDS = 5
_TRANSFER_SECONDS = 3600
_CODE = re.compile(r"<Code>(\w+)</Code>")
_STATUS = re.compile(r"status code: (\d{3})")
_NO_TOKEN = re.compile(r"TokenRequest|TokenResponseBody|AzureCli|FederatedTokenFile")
_REFUSED_NAME = re.compile(r"EmptySegment|BadSegment|Could not parse path")
_NO_RANGES = "NotPartial"
_ARCHIVED = "BlobArchived"
# Azure tells a stranger that a private container is not there.
_NOT_PUBLIC = (401, 403, "ResourceNotFound", "PublicAccessNotPermitted")
_ADVICE: dict[str | int, str] = {
    404: "It is not there, or was deleted after it was listed",
    412: "It was replaced after it was listed",
    _ARCHIVED: "It is archived. Restore it, and crawl with --reread",
}


class CloudStorage(ObjectStorage):
    """With no login it tries the identity of the machine, and where there is none it reads as a stranger."""

    title: ClassVar[str]
    obstore_class: ClassVar[str]
    login_advice: ClassVar[str]
    advice: ClassVar[Mapping[str | int, str]]
    """What to do about an answer, by its code or else by its status."""
    as_machine: ClassVar[Config]
    as_stranger: ClassVar[Config] = {"skip_signature": "true"}

    def __init__(self, uri: Uri, options: Mapping[str, Any]) -> None:
        super().__init__(uri, options)
        self._time_limit = float(options.get("time_limit", DEFAULT_TIME_LIMIT))
        self._silence_limit = float(options.get("silence_limit", self._time_limit))
        self._server, place = self._find_place()
        login = self.as_stranger if options.get("anonymous") else self._find_login()
        if login is None:
            login = self.as_machine if self._gets_token(place | self.as_machine) else self.as_stranger
        self._config = place | login

    @abstractmethod
    def _find_place(self) -> tuple[str, Config]:
        """The server's address, and the settings that lead to the bucket."""

    @abstractmethod
    def _find_login(self) -> Config | None:
        """The credentials that the user has given, if any."""

    def connect(self) -> Any:
        return self._store(self._config, _RETRIES, self._time_limit)

    def polars_options(self) -> Config:
        return self._config | {"allow_http": "true"}

    def _store(self, config: Config, retries: int, time_limit: float) -> Any:
        try:
            return _store(self.obstore_class, tuple(config.items()), retries, time_limit, self._silence_limit)
        except self._failures():
            # obstore's own message may quote the key.
            raise CredentialsError(f"The credentials for {self.title} are malformed. {self.login_advice}") from None

    def _gets_token(self, config: Config) -> bool:
        """It is asked once and briefly, since most machines have no metadata service to answer."""
        try:
            self._store(config, 0, _CONNECT_SECONDS).head("lakecat")
        except self._failures() as error:
            return not _NO_TOKEN.search(str(error))
        return True

    def _list_all(self, prefix: str) -> Iterator[Sequence[Entry]]:
        """A public or signed link often lets its one file be read, and nothing be listed."""
        try:
            yield from super()._list_all(prefix)
        except self._failures() as error:
            if prefix and _status(error) in (401, 403, 404):
                with suppress(*self._failures()):
                    if (entry := self._head(prefix[:-1])).size:
                        yield [entry]
                        return
            raise

    def _error_class(self, error: Exception) -> type[Exception]:
        text, status, code = str(error), _status(error), _code(error)
        if _NO_TOKEN.search(text) or status == 401 or code == "AuthenticationFailed":
            return CredentialsError
        if code == _ARCHIVED:
            return ArchivedError
        is_answer = (0 < status < 500 and status != 429) or _REFUSED_NAME.search(text) or _NO_RANGES in text
        return StorageError if is_answer else OutageError

    def _explained(self, error: Exception) -> str:
        """Only a code or a status is passed on, since the rest of an answer may quote a signature."""
        text, status, code = str(error), _status(error), _code(error)
        if _NO_TOKEN.search(text):
            return f"the login to {self.title} failed, or has expired. {self.login_advice}"
        if status:
            return f"{self.title} answered {code or f'with status {status}'}. {self._advice_on(code, status)}"
        if _REFUSED_NAME.search(text):
            return (
                "the name of an object has //, a part that is . or .., or a control character, which cannot be read "
                "here. Rename it, or crawl only folders that have no such name"
            )
        if _NO_RANGES in text:
            return "it is stored with a Content-Encoding, so it cannot be read in parts. Upload it without one"
        return why_no_answer(error, shown(self._server), self._silence_limit, "SSL_CERT_FILE", "that address")

    def _advice_on(self, code: str, status: int) -> str:
        if "skip_signature" in self._config and (status in _NOT_PUBLIC or code in _NOT_PUBLIC):
            if self.options.get("anonymous"):
                return "It is not public. Give credentials, and pass --no-anonymous to a crawl"
            return f"It is not public, and no credentials were found. {self.login_advice}"
        advice = {**_ADVICE, **self.advice}
        return advice.get(code) or advice.get(status, "Try again")

    @classmethod
    def download(cls, url: str, target: Path, known_version: str | None) -> str | None:
        from obstore.exceptions import NotModifiedError

        with cls._transfer(url, DEFAULT_TIME_LIMIT) as storage, suppress(NotModifiedError):
            condition = {"if_none_match": known_version} if known_version else {}
            answer = storage._client().get(storage.uri.path, options=condition)
            version = str(answer.meta["e_tag"])
            with target.open("wb") as file:
                file.writelines(answer.stream())
            return version
        return None

    @classmethod
    def upload(cls, url: str, source: Path, seen_version: str | None) -> str:
        """In one request, which is carried out whole or not at all. With no version, nothing must be there yet."""
        with cls._transfer(url, _TRANSFER_SECONDS) as storage:
            mode = storage._condition(seen_version) if seen_version else "create"
            return str(storage._client().put(storage.uri.path, source, mode=mode)["e_tag"])

    def _condition(self, seen_version: str) -> Mapping[str, str]:
        """That on which a put replaces the object at `uri`."""
        return {"e_tag": seen_version}

    @classmethod
    @contextmanager
    def _transfer(cls, url: str, silence_limit: float) -> Iterator[Self]:
        if not (uri := Uri.parse(canonical_uri(url))).path:
            raise LocationError(f"Name the catalog's file, as in {uri}/team.duckdb.")
        storage = cls(
            uri, {"settings": {ADDRESS: url}, "time_limit": _TRANSFER_SECONDS, "silence_limit": silence_limit}
        )
        try:
            yield storage
        except storage._failures() as error:
            if isinstance(error, OSError) and error.errno:  # the local disk's
                raise
            status, code = _status(error), _code(error)
            if code in ("NoSuchKey", "BlobNotFound") or (status == 404 and not code):
                raise AbsentError(f"There is no catalog at {uri}.") from None
            is_passing = storage._error_class(error) is OutageError
            is_outdated = status == 412 or code == "BlobAlreadyExists"
            kind = PassingError if is_passing else OutdatedError if is_outdated else SourceError
            raise kind(f"Cannot reach {uri}: {storage._explained(error)}.") from None


@lru_cache(maxsize=8)
def _store(name: str, config: tuple[tuple[str, str], ...], retries: int, time_limit: float, silence: float) -> Any:
    """A worker gets a new copy of its storage with each batch of files, and is to log in only once."""
    import obstore.store

    limits = {"connect_timeout": _CONNECT_SECONDS, "timeout": time_limit, "read_timeout": silence}
    client_options = {"allow_http": True} | {limit: timedelta(seconds=seconds) for limit, seconds in limits.items()}
    return getattr(obstore.store, name)(
        config=dict(config), client_options=client_options, retry_config={"max_retries": retries}
    )


def _status(error: Exception) -> int:
    return int(found[1]) if (found := _STATUS.search(str(error))) else 0


def _code(error: Exception) -> str:
    return found[1] if (found := _CODE.search(str(error))) else ""
