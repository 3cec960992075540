"""Makes a dataset's record from the scan of a layer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.sidecars import read_sidecars
from lakecat_crawlers.formats.vector import FileGeodatabase, Shapefile, VectorFormat, Zip
from lakecat_crawlers.formats.vector.descriptions import documents_in_geodatabase, in_header
from lakecat_crawlers.formats.vector.memos import Address, Memo
from lakecat_crawlers.formats.vector.openings import read_as
from lakecat_crawlers.formats.vector.scans import Scan, Shapes
from lakecat_crawlers.formats.vector.sources import Source
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo.extents import Extent, Piece, extent_of, merged, unplaced_message
from lakecat_crawlers.records import Box, DatasetRecord, FileBox, FileRecord, Metadata, Notice, Problem


class Layer(NamedTuple):
    source: Source
    scan: Scan
    address: Address


def layer_record(
    files: FileSet, data_format: VectorFormat, layer: Layer, name: str
) -> Iterator[DatasetRecord | Notice]:
    """A layer with a `name` is a table within its file. One without is the file itself."""
    request, scan, size = files.request, layer.scan, sum(entry.size for entry in files.entries)
    path, uri = (request.path((name,)), request.table_uri((name,))) if name else (request.stem, request.uri)
    extents = [_extent(layer, shapes, files.time_limit) for shapes in scan.geometries]
    problems = [Problem("unplaced", uri, why) for _, why in extents if why]
    if isinstance(layer.source.format, Shapefile) and not Path(scan.opening.source).with_suffix(".dbf").exists():
        problems.append(Problem("partial", uri, "Its .dbf file is not beside it, so its columns are unknown."))
    metadata = in_header(scan.info)
    try:
        metadata = _in_documents(layer).filled_from(metadata)
    except UnreadableError as error:
        yield Notice(f"The metadata of {uri} was left out. {str(error).rstrip('.')}.")

    # The size says nothing of an arrival: it also changes with the other layers, and with the sidecars.
    content = [size, scan.row_count, scan.digest if scan.is_whole else files.written_at.timestamp()]
    is_new = content[1:] != Memo.of(request.memos.get(path)).content[1:]
    boxes = [FileBox(one.column, one.box, one.native_box, one.cover) for one, _ in extents if one.box]
    yield DatasetRecord(
        path=path,
        kind="table" if name else "files",
        native_kind="layer" if name else None,
        format=data_format.name,
        uri=uri,
        row_count=scan.row_count,
        size_bytes=None if name else size,
        file_count=None if name else 1,
        modified_at=files.written_at,
        description=None if scan.opening.layer else (scan.info["layer_metadata"] or {}).get("DESCRIPTION"),
        columns=list(scan.columns()),
        extents=[extent.record for extent in extents],
        files=[] if name else [FileRecord(files.path, size, scan.row_count, files.written_at, {}, boxes)],
        arrivals=[files.written_at] if scan.row_count != 0 and is_new else [],
        problems=problems,
        memo=Memo(content, _gdal_options(files, data_format, layer), layer.address, name).as_json(),
        metadata=metadata,
        is_secondary=data_format.traits.is_secondary,
    )


def _extent(layer: Layer, shapes: Shapes, time_limit: float) -> Extent:
    scan, column = layer.scan, shapes.column
    is_primary, bounds = shapes is scan.geometries[0], scan.info["total_bounds"]
    is_declared = not scan.is_whole and is_primary and layer.source.format.has_true_header and bounds is not None
    pieces = [Piece(column.crs, Box(*bounds), column.types)] if is_declared else merged(shapes.pieces)
    extent, why = extent_of(column, pieces, "declared" if is_declared else "geometry", is_primary)
    if not (scan.is_whole or is_declared):
        why = unplaced_message(column.name, f"reading it takes more than {time_limit:g} s. Raise --time-limit")
    # GDAL passes over such a feature in silence. A property that is an object may hold a geometry too.
    if scan.is_whole and scan.opening.geometries > shapes.count and all(one.data_type != "JSON" for one in scan.fields):
        advice = 'some features lack "type": "Feature", or have malformed geometry. Repair them'
        why = unplaced_message(column.name, advice)
    return Extent(extent._replace(unplaced=int(bool(why)), cover=shapes.cover if extent.box else ()), why)


def _in_documents(layer: Layer) -> Metadata:
    with read_as(layer.source.format.title):
        is_table = isinstance(layer.source.format, FileGeodatabase)
        return read_sidecars(documents_in_geodatabase(layer.scan.opening) if is_table else layer.source.sidecars())


def _gdal_options(files: FileSet, data_format: VectorFormat, layer: Layer) -> dict[str, Any] | None:
    """Those with which GDAL, given the user's own file, finds all its parts and the same columns and CRS."""
    (source, scan, address), opening = layer, layer.scan.opening
    own = crs_labels.identify(scan.info["crs"])
    labels = {own.label, (opening.crs or own).label}
    has_same_crs = len(labels) == 1 or all(map(crs_labels.is_wgs84, labels))
    has_same_names = [column.name for column in scan.fields] == list(scan.info["fields"])
    if opening.is_mended or not (has_same_crs and has_same_names and _is_plainly_named(files, data_format, address)):
        return None
    options: dict[str, Any] = {"encoding": opening.encoding}
    if isinstance(data_format, Zip):
        options["member"] = address.member
    if opening.layer:
        options |= {"layer": opening.layer, "field": scan.info["geometry_name"] or "geom"}
        options["open_options"] = source.format.open_options
    return options


def _is_plainly_named(files: FileSet, data_format: VectorFormat, address: Address) -> bool:
    if isinstance(data_format, Zip):
        return files.uri.lower().endswith(".zip") and address.member != "/" and not address.member.endswith(".kmz")
    if not isinstance(data_format, Shapefile):
        return not data_format.traits.has_layers or data_format.recognises(files.request.uri)
    stem = files.entry.path.rpartition(".")[0]
    endings = [entry.path.removeprefix(stem) for entry in files.entries]
    is_found = endings[0].lower() in (".shp", ".zip", ".shz") and "/" not in address.member
    return is_found and all(one.islower() or one.isupper() for one in endings)
