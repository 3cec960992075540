"""Lists and reads any object store that obstore has a client for."""

import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain
from typing import Any

from lakecat_crawlers.common.file_names import extension
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.records import SourceError
from lakecat_crawlers.stores.locations import Uri
from lakecat_crawlers.stores.storage import CredentialsError, Entry, Listing, OutageError, StorageError
from lakecat_crawlers.workers.pool import Pool, list_with

_LISTINGS_FOR_EACH_CALL = 4


class ObjectStorage(ABC):
    """A `Storage` over obstore. A subclass only has to `connect`."""

    parallel_reads = 32
    tail_bytes = 64 * 1024

    def __init__(self, uri: Uri, options: Mapping[str, Any]) -> None:
        self.uri, self.options = uri, options
        self._connected: Any = None

    @abstractmethod
    def connect(self) -> Any:
        """An obstore store for the root of the bucket `self.uri.host`."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_connected": None}

    def list(self, scope: str, should_enter: Callable[[str], bool], cluster: Pool | None = None) -> Listing:
        return Listing.of(self._pages(scope, cluster))

    def pages(self, scope: str, should_enter: Callable[[str], bool], cluster: Pool | None = None) -> Iterator[Listing]:
        # A plugin that overrides `list` must still be listed through it.
        has_own_list = type(self).list is not ObjectStorage.list
        return iter([self.list(scope, should_enter, cluster)]) if has_own_list else self._pages(scope, cluster)

    def stat(self, path: str) -> Entry:
        with self._reading():
            return self._head(joined(self.uri.path, path))

    def read(self, entry: Entry, start: int, end: int) -> bytes:
        with self._reading():
            return self._get(joined(self.uri.path, entry.path), start, end, entry.version) if start < end else b""

    def polars_options(self) -> dict[str, str] | None:
        return None

    def _pages(self, scope: str, cluster: Pool | None) -> Iterator[Listing]:
        key, is_folder = joined(self.uri.path, scope), False
        prefix = key and f"{key}/"
        for entries in filter(None, self._list_on(cluster, prefix) if cluster else self._list_under(prefix)):
            is_folder = True
            yield Listing([*entries])
        if key and not is_folder:
            with self._listing(key):
                yield Listing([*self._single_object(key)])

    def _list_on(self, cluster: Pool, prefix: str) -> Iterator[Sequence[Entry]]:
        """One listing cannot be shared, so this goes down folder by folder until there are enough of them."""
        prefixes, enough = [prefix], _LISTINGS_FOR_EACH_CALL * cluster.size
        while 0 < len(prefixes) < enough:
            level, prefixes = prefixes, []
            for files, folders in list_with(cluster, self._list_level, level):
                yield files
                prefixes += folders
        step = -(-len(prefixes) // enough) or 1
        shares = (prefixes[start : start + step] for start in range(0, len(prefixes), step))
        yield from list_with(cluster, self._list_each, shares)

    def _list_each(self, prefixes: Sequence[str]) -> Sequence[Entry]:
        return [entry for prefix in prefixes for page in self._list_under(prefix) for entry in page]

    def _list_under(self, prefix: str) -> Iterator[Sequence[Entry]]:
        with self._listing(prefix):
            yield from _without_folder_markers(self._list_all(prefix))

    def _list_all(self, prefix: str) -> Iterator[Sequence[Entry]]:
        for page in self._client().list(prefix or None, chunk_size=1000):
            yield [*self._entries(page)]

    def _list_level(self, prefix: str) -> tuple[Sequence[Entry], Sequence[str]]:
        """The objects directly under a prefix, and the prefixes below it."""
        with self._listing(prefix):
            found = self._client().list_with_delimiter(prefix or None)
        entries = [entry for entry in self._entries(found["objects"]) if entry.path != self._path(prefix.rstrip("/"))]
        folders = found["common_prefixes"]
        files = chain.from_iterable(_without_folder_markers([entries], map(self._path, folders)))
        return [*files], [f"{folder}/" for folder in folders]

    def _single_object(self, key: str) -> Iterator[Entry]:
        with suppress(FileNotFoundError):
            yield from chain.from_iterable(_without_folder_markers([[self._head(key)]]))

    def _head(self, key: str) -> Entry:
        return next(self._entries([self._client().head(key)]))

    def _get(self, key: str, start: int, end: int, version: str | None) -> bytes:
        options = {"range": (start, end)} | ({"if_match": version} if version else {})
        return bytes(self._client().get(key, options=options).bytes())

    def _client(self) -> Any:
        if self._connected is None:
            self._connected = self.connect()
        return self._connected

    def _entries(self, objects: Iterable[Mapping[str, Any]]) -> Iterator[Entry]:
        return (self._entry(one["path"], one["size"], one["last_modified"], one["e_tag"]) for one in objects)

    def _entry(self, key: str, size: int, modified: datetime, etag: str | None) -> Entry:
        fingerprint = zlib.crc32(f"{etag} {modified.timestamp():.3f}".encode())
        return Entry(self._path(key), size, modified.timestamp(), fingerprint, etag)

    def _path(self, key: str) -> str:
        return key[len(self.uri.path) + 1 :] if self.uri.path else key

    @contextmanager
    def _listing(self, prefix: str) -> Iterator[None]:
        try:
            yield
        except self._failures() as error:
            place = self.uri._replace(path=prefix.rstrip("/"))
            raise SourceError(f"Cannot list {place}: {self._explained(error)}.") from None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except self._failures() as error:
            raise self._error_class(error)(self._explained(error)) from None

    def _failures(self) -> tuple[type[Exception], ...]:
        from obstore.exceptions import BaseError

        return BaseError, OSError, ValueError

    def _error_class(self, error: Exception) -> type[Exception]:
        """obstore has a class of error for each answer about one object, and a generic one for all else."""
        classes = {"GenericError": OutageError, "UnauthenticatedError": CredentialsError}
        return classes.get(type(error).__name__, StorageError)

    def _explained(self, error: Exception) -> str:
        """Only the error's class is passed on, since its text may quote credentials."""
        return f"the store failed with {type(error).__name__}. Check the location, the credentials and the network"


def _without_folder_markers(
    pages: Iterable[Sequence[Entry]], known_folders: Iterable[str] = ()
) -> Iterator[list[Entry]]:
    """A folder's marker looks like an empty file: Azure's has no slash at its end, and obstore drops that of others.

    One with no extension is taken for a marker anyway. The others wait until all folders are known.
    """
    folders, empty = set(known_folders), list[Entry]()
    for page in pages:
        folders.update(filter(extension, _folders_of(page)))
        empty += (entry for entry in page if not entry.size and extension(entry.path))
        yield [entry for entry in page if entry.size]
    yield [entry for entry in empty if entry.path not in folders]


def _folders_of(entries: Iterable[Entry]) -> set[str]:
    folders = set()
    for entry in entries:
        folder = entry.path
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
    return folders


def why_no_answer(error: Exception, server: str, seconds: float, ca_variable: str, address_setting: str) -> str:
    """Explains a failure in which no HTTP answer came. The error's own text may quote a secret."""
    text = str(error).lower()
    if "certificate" in text:
        return f"the certificate of {server} is not trusted. Set {ca_variable} to the certificate file of its CA"
    if re.search("timed? ?out", text) and "connect" not in text:
        return f"no answer from {server} within {seconds:g} s. Check the network, or raise --time-limit"
    return f"no usable answer from {server}. Check the network and {address_setting}"
