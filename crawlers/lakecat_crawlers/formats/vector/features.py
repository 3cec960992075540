"""Inspects and reads vector files through GDAL. Each layer is a dataset."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyogrio

from lakecat_crawlers.common.decoding import encoding_notice, is_unicode
from lakecat_crawlers.databases.inspection import InspectionRequest
from lakecat_crawlers.formats.data_file import OtherFormatError, UnreadableError
from lakecat_crawlers.formats.file_rows import FileRows
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.vector import FileGeodatabase, Shapefile, VectorFormat, Zip
from lakecat_crawlers.formats.vector.layers import Layer, layer_record
from lakecat_crawlers.formats.vector.memos import Address, Memo
from lakecat_crawlers.formats.vector.openings import Opening, read_as
from lakecat_crawlers.formats.vector.scans import Scan, column_names, fields_of
from lakecat_crawlers.formats.vector.single_layers import geojson
from lakecat_crawlers.formats.vector.sources import MOST_LAYERS, Source, sources_in, too_many_layers
from lakecat_crawlers.records import Notice, Problem, Record, Unchanged

# GDAL parses all of a text file again for each of its layers.
_TIME_LIMITS_PER_FILE = 20


def records(files: FileSet, data_format: VectorFormat) -> Iterator[Record]:
    request, faults = files.request, dict[Address, UnreadableError]()
    with sources_in(files, data_format) as sources:
        data_format, sources = _narrowed(data_format, sources)
        layers = list(_scanned(files, sources, faults))
        if faults and not layers and not any(address.layer for address in faults):
            raise next(iter(faults.values()))
        has_tables = any(isinstance(source.format, FileGeodatabase) for source in sources)
        names = _names([*(layer.address for layer in layers), *faults], request, has_tables)
        for layer in layers:
            yield from layer_record(files, data_format, layer, names[layer.address])
    if any(entry.path.lower().endswith((".cdf", ".sdc")) for entry in files.entries):
        yield Problem("partial", request.uri, "Its compressed tables are not read. Uncompress them in ArcGIS.")
    for address, error in faults.items():
        levels = (names[address],) if names[address] else ()
        yield Problem("unreadable", request.table_uri(levels) if levels else request.uri, f"{str(error).rstrip('.')}.")
        yield from (Unchanged(path, is_unread=True) for path in _known_within(address, request))
    encodings = {layer.scan.opening.saved_in for layer in layers}
    yield from (
        Notice(encoding_notice(request.uri, one)) for one in encodings if not (is_unicode(one) or files.encoding)
    )


def _narrowed(data_format: VectorFormat, sources: list[Source]) -> tuple[VectorFormat, list[Source]]:
    """An archive that was taken for a zipped Shapefile is one if it holds just one, and else a zip of layers."""
    if not isinstance(data_format, Shapefile):
        return data_format, sources
    if not sources:
        raise UnreadableError("The archive holds no Shapefile, and no other layer")
    shapefiles = [source for source in sources if isinstance(source.format, Shapefile)]
    return (data_format, shapefiles) if len(shapefiles) == 1 else (Zip(), sources)


def _scanned(files: FileSet, sources: Sequence[Source], faults: dict[Address, UnreadableError]) -> Iterator[Layer]:
    """A layer or a member of an archive that cannot be read goes into `faults`, and costs only itself."""
    deadline, count = time.monotonic() + _TIME_LIMITS_PER_FILE * files.time_limit, 0
    for source in sources:
        try:
            with read_as(source.format.title):
                openings = source.open()
        except UnreadableError as error:
            if not (source.member and isinstance(error, OtherFormatError)):
                faults[Address(source.member)] = error
            continue
        if (count := count + len(openings)) > MOST_LAYERS:
            raise too_many_layers()
        for opening in openings:
            address, is_alone = Address(source.member, opening.layer), len(sources) == len(openings) == 1
            if not (is_alone or files.request.selection.selects([address.short_name])):
                continue
            try:
                if not is_alone and time.monotonic() > deadline:
                    raise UnreadableError("Reading the file's layers takes too long. Raise --time-limit")
                with read_as(source.format.title):
                    scan = Scan(opening, files.time_limit)
            except UnreadableError as error:
                faults[Address(source.member) if is_alone else address] = error
                continue
            if scan.row_count != 0 or source.format.keeps_empty_layers:
                yield Layer(source, scan, address)


def _names(addresses: Sequence[Address], request: InspectionRequest, has_tables: bool) -> dict[Address, str]:
    """The only layer of a file has no name of its own, and so is called after the file. A name once given stays."""
    known = {Memo.of(memo).address: path for path, memo in request.memos.items() if memo}
    names = {one: Memo.of(request.memos[known[one]]).name for one in addresses if one in known}
    if len(addresses) == 1 and not (names or has_tables) and request.memos.keys() <= {request.stem}:
        return {addresses[0]: ""}
    wanted = Counter(one.short_name for one in addresses)
    for address in (one for one in addresses if one not in names):
        name = address.short_name if wanted[address.short_name] == 1 else address.full_name
        while name in names.values():
            name += "~"
        names[address] = name
    return names


def _known_within(address: Address, request: InspectionRequest) -> Iterator[str]:
    for path, memo in request.memos.items():
        known = Memo.of(memo).address
        if known.member == address.member and address.layer in ("", known.layer):
            yield path


def batches(files: FileSet, data_format: VectorFormat, address: Address | None = None) -> Iterator[Any]:
    """The features of a layer, with their columns named as in the catalog."""
    with sources_in(files, data_format) as sources, read_as(data_format.title):
        own = (one for one in _narrowed(data_format, sources)[1] if not address or one.member == address.member)
        found = [one for source in own for one in source.open() if not address or one.layer == address.layer]
        if len(found) > 1:  # a file in a group of --dataset, whose other layers are empty
            found = list(filter(_has_features, found))
        if len(found) != 1:
            raise UnreadableError("The file no longer has that layer. Crawl it again")
        fields = list(fields_of(found[0].info()))
        with found[0].batches(files.window) as read:
            names = column_names(fields, read.schema)
            for batch in read:
                yield pa.table([getattr(values, "storage", values) for values in batch.columns], names)


def _has_features(opening: Opening) -> bool:
    with opening.batches() as found:
        return any(map(len, found))


class LayerRows(FileRows):
    format: VectorFormat

    def read_batches(self, names: Sequence[str]) -> Iterator[Any]:
        if not any((memo := Memo.of(self.stored.state)).address):
            return super().read_batches(names)
        return batches(self._file_set(memo.file_of(self.stored.uri)), self.format, memo.address)


def geojson_shapes(path: str) -> Any:
    """The geometries of a local file as a GeoSeries, read as a crawl would read them."""
    with tempfile.TemporaryDirectory(prefix="lakecat-") as folder:
        opening = geojson(Path(shutil.copyfile(path, Path(folder, "data.json"))))
        found = pyogrio.read_dataframe(opening.source, columns=[]).geometry
        if found.count() < opening.geometries and "OFSTJSON" not in pyogrio.read_info(opening.source)["ogr_subtypes"]:
            raise ValueError("some of its features are not valid GeoJSON. Repair them")
    if not (opening.crs and opening.crs.label):
        raise ValueError("its CRS is not known. Save it in WGS 84")
    return found.set_crs(opening.crs.label, allow_override=True)
