"""Loads a dataset's rows into a frame, opening only the files that are needed."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lakecat.errors import InputError, UnavailableError
from lakecat.inventory.refresh import why_incomplete
from lakecat.inventory.stored_datasets import open_rows, stored_dataset, why_no_rows
from lakecat.store.file import CatalogFile
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import Box, FileRecord, SourceError

if TYPE_CHECKING:
    import polars


class Loader:
    def __init__(self, file: CatalogFile, name: str) -> None:
        self._cursor, self._name, self._stored = file.read(), name, stored_dataset(file, name)
        if why := why_no_rows(self._stored):
            raise InputError(f"{name}: {why}. Open its uri.")
        if not self._stored.types:
            raise UnavailableError(f"No columns of {name} are known, so it cannot be read. See crawl_problems.")

    def read(self, bbox: Sequence[float] | None, columns: Sequence[str] | None) -> Any:
        known, area = self._stored.types, self._area(bbox)
        if unknown := [column for column in columns or () if column not in known]:
            raise InputError(f"{self._name} has no column {unknown[0]!r}. Its columns are: {', '.join(known)}.")
        with self._reading(), closing(open_rows(replace(self._stored, files=self._files(area)))) as rows:
            return rows.data_frame(area, columns)

    def scan(self, bbox: Sequence[float] | None) -> "polars.LazyFrame":
        stored, files = self._stored, self._files(self._area(bbox))
        with self._reading():
            # With every file left out, one of them still gives the frame its schema.
            frame = open_rows(replace(stored, files=files or stored.files[:1])).lazy_frame()
        return frame.clear() if stored.files and not files else frame

    def _area(self, bbox: Sequence[float] | None) -> Box | None:
        if bbox and not self._stored.extents:
            raise InputError(f"{self._name} has no geometry, so it cannot be read by area. Leave out bbox.")
        return Box(*bbox) if bbox else None

    def _files(self, area: Box | None) -> list[FileRecord]:
        if traits_of(self._stored.format).is_grouped and (why := why_incomplete(self._cursor, self._name)):
            warnings.warn(f"Rows of {self._name} may be left out. {why}", stacklevel=4)
        if not (area and traits_of(self._stored.format).can_prune):
            return list(self._stored.files)
        if unplaced := max(extent.unplaced for extent in self._stored.extents):
            message = f"{unplaced} of the files of {self._name} could not be placed, so rows may be left out."
            warnings.warn(message, stacklevel=4)
        query = "SELECT uri FROM files_in_bbox(?, ?, ?, ?) WHERE dataset = ?"
        uris = {uri for (uri,) in self._cursor.execute(query, [*area, self._name]).fetchall()}
        return [file for file in self._stored.files if {joined(self._stored.source_uri, file.path), file.path} & uris]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            raise UnavailableError(
                f"{self._name}: {str(error).rstrip('.')}. If it has changed, crawl it again."
            ) from error
