"""Loads a dataset's rows into a frame, opening only the files that are needed."""

import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from lakecat.errors import InputError, UnavailableError
from lakecat.inventory.refresh import why_incomplete
from lakecat.inventory.stored_datasets import open_rows, stored_dataset, why_no_rows
from lakecat.store.file import CatalogFile
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import Box, ExtentRecord, FileRecord, SourceError

if TYPE_CHECKING:
    import polars


class Mask(Protocol):
    """A shapely geometry in WGS 84, and a box around it."""

    @property
    def box(self) -> Box: ...
    @property
    def shape(self) -> Any: ...


class Loader:
    def __init__(self, file: CatalogFile, name: str) -> None:
        self._cursor, self._name, self._stored = file.read(), name, stored_dataset(file, name)
        if why := why_no_rows(self._stored):
            raise InputError(f"{name}: {why}. Open its uri.")
        if not self._stored.types:
            raise UnavailableError(f"No columns of {name} are known, so it cannot be read. See crawl_problems.")

    def read(self, bbox: Sequence[float] | None, columns: Sequence[str] | None, mask: Mask | None = None) -> Any:
        known, area = self._stored.types, self._area(mask.box if mask else bbox)
        if unknown := [column for column in columns or () if column not in known]:
            raise InputError(f"{self._name} has no column {unknown[0]!r}. Its columns are: {', '.join(known)}.")
        shape = mask.shape if mask else None
        stored = replace(self._stored, files=self._files(area), mask=shape, windows=area and self._windows(area, shape))
        with self._reading(), closing(open_rows(stored)) as rows:
            return rows.data_frame(area, columns)

    def scan(self, bbox: Sequence[float] | None) -> "polars.LazyFrame":
        stored, files = self._stored, self._files(self._area(bbox))
        with self._reading():
            # With every file left out, one of them still gives the frame its schema.
            frame = open_rows(replace(stored, files=files or stored.files[:1])).lazy_frame()
        return frame.clear() if stored.files and not files else frame

    def _area(self, bbox: Sequence[float] | None) -> Box | None:
        if not bbox:
            return None
        if not (extents := self._stored.extents):
            raise InputError(f"{self._name} has no geometry, so it cannot be read by area. Leave out bbox or mask.")
        for extent in (one for one in extents if not self._has_crs(one)):
            why = f"the CRS of {extent.column!r} is {extent.crs_status}"
            if not any(map(self._has_crs, extents)):
                advice = f"Declare the right one: lakecat set {shlex.quote(self._name)} --crs EPSG:..."
                raise InputError(f"{self._name} cannot be read by area, since {why}. {advice}")
            if not traits_of(self._stored.format).can_prune:
                warnings.warn(f"Rows of {self._name} may be left out, since {why}.", stacklevel=4)
        return Box(*bbox)

    def _has_crs(self, extent: ExtentRecord) -> bool:
        """Whether any of its rows can be put on the map. Files and WKT may each bring a CRS of their own."""
        if extent.crs_status == "mixed":
            return bool(extent.encoding) or traits_of(self._stored.format).can_prune
        return bool(extent.crs and (extent.box or extent.crs_status != "invalid"))

    def _windows(self, area: Box, shape: Any) -> dict[str, list[Box]] | None:
        from lakecat_crawlers.rows.areas import windows

        found = {one.column: windows(one, area, shape) for one in self._stored.extents if self._has_crs(one)}
        return {column: some for column, some in found.items() if some} if all(found.values()) else None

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
