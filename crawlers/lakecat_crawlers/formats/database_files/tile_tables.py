"""Places the rasters in a GeoPackage. Each is a table whose rows are its tiles."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lakecat_crawlers.common import extras
from lakecat_crawlers.databases.engine import Engine
from lakecat_crawlers.databases.inspection import InspectionRequest
from lakecat_crawlers.formats import footprints
from lakecat_crawlers.formats.data_file import ReadAhead, UnreadableError
from lakecat_crawlers.formats.extents import MeasuredFile, extents
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.footprints import Footprint
from lakecat_crawlers.formats.layout import Layout
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.records import Box, DatasetRecord, Problem, Record, RefusedError, Unchanged

_NAME = "data.gpkg"
_EDGES = ", ".join(f"coalesce(own.{edge}, matrices.{edge})" for edge in ("min_x", "min_y", "max_x", "max_y"))
_RASTERS = f"""
    SELECT own.table_name, srs.srs_id > 0, upper(organization) || ':' || organization_coordsys_id, definition, {_EDGES}
    FROM gpkg_contents AS own
    JOIN gpkg_tile_matrix_set AS matrices USING (table_name)
    LEFT JOIN gpkg_spatial_ref_sys AS srs ON srs.srs_id = matrices.srs_id"""
_LEVELS = "SELECT table_name, zoom_level, pixel_x_size, pixel_y_size FROM gpkg_tile_matrix"


def placed(records: Iterable[Record], engine: Engine, request: InspectionRequest) -> Iterator[Record]:
    found = dict(_footprints(engine, request)) if engine.format == "geopackage" else {}
    for record in records:
        footprint = found.get(record.uri.lower()) if isinstance(record, DatasetRecord) else None
        yield _with_footprint(record, footprint) if isinstance(record, DatasetRecord) and footprint else record


def _footprints(engine: Engine, request: InspectionRequest) -> Iterator[tuple[str, Footprint]]:
    """By the URIs of their tables, in lower case. Most files lack these tables of the format."""
    try:
        rasters, levels = engine.rows(_RASTERS), {(name, zoom): cell for name, zoom, *cell in engine.rows(_LEVELS)}
    except RefusedError:
        return
    for name, has_crs, code, definition, *edges in rasters:
        crs = crs_labels.first_valid([code, definition]) if has_crs else crs_labels.UNKNOWN
        footprint = Footprint(footprints.horizontal(crs.label) if crs.label else crs, None)
        with suppress(RefusedError, LookupError, TypeError, ValueError):
            footprint = footprint._replace(box=Box(*map(float, edges)))
            [(deepest,)] = engine.rows(f"SELECT max(zoom_level) FROM {engine.quoted(name)}")
            width, height = map(float, levels[name, deepest])
            footprint = footprint._replace(cell=(width, height))
        yield request.table_uri((name,)).lower(), footprint


def _with_footprint(record: DatasetRecord, footprint: Footprint) -> DatasetRecord:
    summary = footprints.placed(FileSummary((), None), [footprint])
    measured = [MeasuredFile(None, Layout((), summary.geometries), summary.boxes)]
    return replace(
        record,
        extents=[*record.extents, *extents(measured, measured)],
        problems=[*record.problems, *(Problem(note.kind, record.uri, note.message) for note in summary.notes)],
        metadata=record.metadata._replace(resolution_metres=summary.metadata.resolution_metres),
    )


def by_ranges(file: FileSet) -> list[Record]:
    """The rasters of a GeoPackage that is too large to download. GDAL fetches only the pages that describe them."""
    if not extras.is_installed("rasterio"):
        return []
    from lakecat_crawlers.formats.rasters.gdal_files import Folder
    from lakecat_crawlers.formats.rasters.headers import footprint_of

    folder, request = Folder({_NAME: (ReadAhead(file).read, file.size)}), file.request
    found: dict[str, Footprint] = {}
    with suppress(UnreadableError):
        with folder.opened(_NAME, "GPKG") as whole:
            names = _table_names(whole)
        for name in (name for name in names if request.selection.selects((name,), True)):
            with folder.opened(_NAME, "GPKG", TABLE=name) as raster:
                found[name] = footprint_of(raster)
    why = "The file is too large to download, so only its rasters are catalogued, and their tiles are not counted."
    records: list[Record] = []
    for name, footprint in found.items():
        uri = request.table_uri((name,))
        record = DatasetRecord(request.path((name,)), "table", "geopackage", uri, modified_at=file.written_at)
        records.append(_with_footprint(replace(record, problems=[Problem("partial", uri, why)]), footprint))
    others = request.memos.keys() - {request.path((name,)) for name in found}
    return records and [*records, *(Unchanged(path, is_unread=True) for path in others)]


def _table_names(raster: Any) -> list[str]:
    """GDAL opens a file's only raster at once, and lists them if there are several."""
    listed = [text for key, text in raster.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    return [text.partition(f"{_NAME}:")[2] for text in listed] or [raster.tags().get("IDENTIFIER", "")]
