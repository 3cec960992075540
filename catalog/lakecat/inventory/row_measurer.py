"""Reads a dataset's rows to place it, within a time limit, and only those of files that it has not read before."""

import json
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

from lakecat.inventory.dataset_rows import version_of
from lakecat.inventory.stored_datasets import open_rows, why_no_rows
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.geo.crs import UNKNOWN, Crs
from lakecat_crawlers.geo.extents import Piece
from lakecat_crawlers.records import Box, ColumnRecord, ExtentRecord, FileRecord, SourceError
from lakecat_crawlers.rows.reader import RowReader, StoredDataset

_NOT_READ = "its rows have not been read yet. Crawl its source"
_NO_ROWS = "it does not say what its coordinates are"
# A table's counters lag behind its rows, so they are trusted only to spare a server a slow scan.
_SLOW_SECONDS = 1.0
_SAMPLED_FILES, _SAMPLED_ROWS = 8, 10_000


class RowMeasurer:
    """`earlier` has the `readings` of another. Unless it `may_read`, it answers from those alone."""

    def __init__(self, stored: StoredDataset, earlier: Mapping[str, Any], *, may_read: bool) -> None:
        self._stored, self._earlier, self._may_read = stored, earlier, may_read
        self._deadline = time.monotonic() + stored.time_limit
        self._failed: set[str] = set()
        self.readings: dict[str, Any] = {}
        self.failure = _NOT_READ
        self.seconds_tried: float | None = None
        """Set if there is more to read. Another try is worth it only with more time than this."""

    @cached_property
    def has_rows(self) -> bool:
        return why_no_rows(self._stored) is None

    @cached_property
    def is_by_file(self) -> bool:
        return bool(self._stored.files) and traits_of(self._stored.format).is_grouped

    def sample(self, column: ColumnRecord) -> tuple[str | None, Crs] | None:
        """The encoding of a column's first values and the CRS that they name. None if that is not known."""

        def read(table: RowReader) -> Any:
            from lakecat_crawlers.rows.measurements import sample

            # A column that has no values yet is looked at again once the data has changed.
            return sample(table, column.name) or (None, UNKNOWN, self._version)

        files = [file for file in self._stored.files if file.row_count][-_SAMPLED_FILES:]
        stored = replace(self._stored, files=files if self.is_by_file else self._stored.files, most_rows=_SAMPLED_ROWS)
        key = json.dumps([column.name, column.data_type])
        is_stale = self._may_read and any(version != self._version for version in self._earlier.get(key, ())[2:])
        found = self._reading(key, stored, read, is_needed=False, is_stale=is_stale)
        return (found[0], Crs(*found[1])) if found else None

    def measure(self, extent: ExtentRecord, file: FileRecord | None, is_needed: bool) -> tuple[list[Piece], int] | None:
        """Where a column lies, and its strays at 0,0: in that file if `is_by_file`, or else in all the dataset."""

        def read(table: RowReader) -> Any:
            from lakecat_crawlers.rows.measurements import measure

            start = time.monotonic()
            return *measure(table, extent, self._deadline), time.monotonic() - start > _SLOW_SECONDS

        stored, version = self._stored, [self._version]
        if file and self.is_by_file:
            stored, version = replace(stored, files=[file]), [zlib.crc32(file.path.encode()), version_of(file)]
        key = json.dumps([extent.column, extent.encoding, extent.crs, extent.is_overridden, *version])
        is_stale = self._may_read and not stored.files and not (self._earlier.get(key) or [False])[-1]
        if not (found := self._reading(key, stored, read, is_needed=is_needed, is_stale=is_stale)):
            return None
        pieces = [Piece(Crs(*crs), box and Box(*box), tuple(types), *rest[:2]) for crs, box, types, *rest in found[0]]
        return pieces, found[1]

    @cached_property
    def _version(self) -> int:
        stored = self._stored
        return zlib.crc32(repr((stored.state, stored.row_count, sorted(map(version_of, stored.files)))).encode())

    def _reading(
        self,
        key: str,
        stored: StoredDataset,
        read: Callable[[RowReader], Any],
        *,
        is_needed: bool,
        is_stale: bool = False,
    ) -> Any:
        if key in self.readings or key in self._failed:
            return self.readings.get(key)
        if not self.has_rows:
            self.failure = _NO_ROWS
            return None
        found = None if is_stale else self._earlier.get(key)
        if found is None and not self._may_read:
            self.seconds_tried = 0
        elif found is None:
            found = self._read(stored, read, is_needed)
        if found is None:
            self._failed.add(key)
        else:
            self.readings[key] = found
        return found

    def _read(self, stored: StoredDataset, read: Callable[[RowReader], Any], is_needed: bool) -> Any:
        why = f"reading it takes more than {stored.time_limit:g} s. Raise --time-limit"
        if time.monotonic() < self._deadline:
            try:
                with closing(open_rows(stored)) as table:
                    return read(table)
            except SourceError as error:
                why = why if time.monotonic() > self._deadline else str(error)
        if is_needed:
            self.failure, self.seconds_tried = why, stored.time_limit * (time.monotonic() > self._deadline)
        return None
