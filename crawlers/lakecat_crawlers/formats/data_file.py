"""A file in any store, as a format is given it to inspect or to read."""

import io
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, BinaryIO

from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.records import Box
from lakecat_crawlers.stores import Uri
from lakecat_crawlers.stores.storage import Entry, Storage

LARGEST_HEADER = 512 * 1024**2
_LOCAL_STEP, _REMOTE_STEP, _MOST_PIECES = 32 * 1024, 512 * 1024, 32


class UnreadableError(Exception):
    """A file cannot be read. The message is shown and stored, so it is a sentence with no value of the data in it."""


class OtherFormatError(UnreadableError):
    """A file is sound, but is not of this format after all."""


@dataclass(slots=True)
class DataFile:
    """One file, at `entry.path` in the storage at `root`."""

    storage: Storage
    root: str
    entry: Entry
    encoding: str | None = None
    """That of text that is not Unicode, if the user has stated one for the source."""
    needs_bounds: bool = True
    """It is false when only the statistics are wanted, so that geometries need not be scanned."""
    exact: bool = False
    """Whether to count the rows, however long that takes."""
    dialect: Mapping[str, Any] = field(default_factory=dict)
    """What the user has stated of how it is written, such as its delimiter."""
    companions: Sequence[Entry] = ()
    """Those of its format's `companions` that are there."""
    window: Box | None = None
    """A box in the file's own CRS. `read` may leave out the rows that do not touch it."""

    @property
    def uri(self) -> str:
        return joined(self.root, self.entry.path)

    @property
    def size(self) -> int:
        return self.entry.size

    @property
    def is_local(self) -> bool:
        return Uri.parse(self.root).is_local

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """The whole file, or a range of it. In a bucket, each call is one request."""
        return self.storage.read(self.entry, start, self.size if end is None else min(end, self.size))

    def open(self) -> BinaryIO:
        """A seekable binary file, for a library that reads what it needs."""
        return io.BufferedReader(RangeReader(self.read, self.size), self.storage.tail_bytes)


class ReadAhead:
    """Answers the many small reads of a header from a few larger ones. It refuses to fetch more than `limit` bytes."""

    def __init__(self, file: DataFile, limit: float = LARGEST_HEADER) -> None:
        self._file, self._limit, self._fetched = file, limit, 0
        self._step = _LOCAL_STEP if file.is_local else _REMOTE_STEP
        self.head = file.read(0, file.storage.tail_bytes)
        self._pieces: deque[tuple[int, bytes]] = deque(maxlen=_MOST_PIECES)

    def read(self, start: int, end: int) -> bytes:
        if (end := min(end, self._file.size)) <= max(start, len(self.head)):
            return self.head[start:end]
        for first, piece in self._pieces:
            if first <= start and end <= first + len(piece):
                return piece[start - first : end - first]
        first = max(0, start - self._step // 8)
        last = min(max(end, start + self._step), self._file.size)
        self._fetched += last - first
        if self._fetched > self._limit:
            raise UnreadableError(f"Its header is over the limit of {LARGEST_HEADER >> 20} MiB, or it is damaged")
        self._pieces.appendleft((first, piece := self._file.read(first, last)))
        return piece[start - first : end - first]

    def open(self) -> "RangeReader":
        return RangeReader(self.read, self._file.size)


class RangeReader(io.RawIOBase):
    """A seekable file over a function that reads the bytes from a start to an end."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size, self._position = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._size, self._position + size)
        data = self._read(self._position, end) if self._position < end else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def instant(seconds: float) -> datetime:
    """A time of modification, but no later than now: one in the future would keep its dataset fresh."""
    return datetime.fromtimestamp(max(0, min(seconds, datetime.now(UTC).timestamp())), UTC)
