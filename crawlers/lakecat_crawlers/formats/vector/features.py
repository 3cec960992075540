"""Inspects and reads a vector file through GDAL."""

import json
import mmap
import re
import shutil
import tempfile
import time
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyogrio

from lakecat_crawlers.common.decoding import decoded, encoding_notice, encoding_of, is_unicode, with_question_marks
from lakecat_crawlers.common.duck_types import is_instant, is_number, value_text
from lakecat_crawlers.formats import HEAD_BYTES
from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.file_set import LARGEST_DOWNLOAD, FileSet
from lakecat_crawlers.formats.vector import GeoJson, VectorFormat
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo import shapes
from lakecat_crawlers.geo.extents import GeometryColumn, Piece, extent_of, merged, unplaced_message
from lakecat_crawlers.geo.type_names import respelled
from lakecat_crawlers.records import Box, ColumnRecord, DatasetRecord, FileBox, FileRecord, Notice, Problem

_TYPES = {"Integer": "INTEGER", "Integer64": "BIGINT", "Real": "DOUBLE", "String": "VARCHAR", "Binary": "BLOB"}
_TYPES |= {"Date": "DATE", "Time": "TIME", "DateTime": "TIMESTAMP"}
_TYPES |= {"Boolean": "BOOLEAN", "Int16": "SMALLINT", "Float32": "FLOAT", "JSON": "JSON", "UUID": "UUID"}
_STRING = rb'"(?:[^"\\]|\\.)*+"'
_TOKEN = rb'(?:%b|[^{}"]|\{[^{}]*\})' % _STRING
# Without properties of its own it is no CRS, but a feature's property of that name.
_CRS_MEMBER = re.compile(rb'"crs"\s*:\s*\{%b*?"properties"\s*:\s*\{%b*+\}' % (_TOKEN, _TOKEN), re.IGNORECASE)
_CRS_NAME = re.compile(rb'"(?:name|code|urn)"\s*:\s*(%b|\d+)' % _STRING, re.IGNORECASE)
# But for an empty one, which GDAL may read as none.
_GEOMETRY_MEMBER = re.compile(rb'"geometry"\s*:\s*\{(?![^\[{}]*+(?:\[\s*\]|\}))')
_AS_STORED, _SAMPLE_LETTERS = "ISO-8859-1", 50_000
_LARGEST_UNPACKED = 4 * LARGEST_DOWNLOAD


class _Opening(NamedTuple):
    """What GDAL is to open. For GeoJSON, also the CRS and the number of geometries that its text holds.

    `encoding` is for GDAL, where it would not know. `saved_in` is the encoding that was detected in the user's file.
    `is_mended` if GDAL would not have read that file in the same way.
    """

    source: str
    crs: crs_labels.Crs | None = None
    geometries: int = 0
    encoding: str | None = None
    saved_in: str = "utf-8"
    is_mended: bool = False


@dataclass
class _Scan:
    """What a pass over the features has found so far."""

    rows: int
    nulls: dict[str, int]
    bounds: dict[str, list[Any]]
    pieces: list[Piece]
    shapes: int = 0
    digest: int = 0
    is_whole: bool = True


def records(file_set: FileSet, data_format: VectorFormat) -> Iterator[DatasetRecord | Notice]:
    with _opened(file_set, data_format) as opening:
        found = _record(file_set, data_format.name, opening)
    yield found
    if not (is_unicode(opening.saved_in) or file_set.encoding):
        yield Notice(encoding_notice(found.uri, opening.saved_in))


def batches(file_set: FileSet, data_format: VectorFormat) -> Iterator[Any]:
    """The features, with their columns named as in the catalog."""
    with _opened(file_set, data_format) as opening:
        names = [column.name for column in _columns(pyogrio.read_info(opening.source, encoding=opening.encoding))]
        with _open_arrow(opening, file_set.window) as (_, found):
            for batch in found:
                # The geometry comes last, and is absent if the file has none.
                columns = zip([*names, _geometry_name(names)], batch.columns, strict=False)
                yield pa.table({name: getattr(values, "storage", values) for name, values in columns})


def geojson_shapes(path: str) -> Any:
    """The geometries of a local file as a GeoSeries, read as a crawl would read them."""
    with tempfile.TemporaryDirectory(prefix="lakecat-") as folder:
        opening = _geojson(Path(shutil.copyfile(path, Path(folder, "data.json"))))
        found = pyogrio.read_dataframe(opening.source, columns=[]).geometry
        if found.count() < opening.geometries and "OFSTJSON" not in pyogrio.read_info(opening.source)["ogr_subtypes"]:
            raise ValueError("some of its features are not valid GeoJSON. Repair them")
    if not (opening.crs and opening.crs.label):
        raise ValueError("its CRS is not known. Save it in WGS 84")
    return found.set_crs(opening.crs.label, allow_override=True)


def _open_arrow(opening: _Opening, window: Box | None = None) -> Any:
    options = {"encoding": opening.encoding, "bbox": window and tuple(window), "use_pyarrow": True, "batch_size": 8192}
    return pyogrio.raw.open_arrow(opening.source, **options)


@contextmanager
def _opened(file_set: FileSet, data_format: VectorFormat) -> Iterator[_Opening]:
    head, traits, title = file_set.read(0, HEAD_BYTES), data_format.traits, data_format.title
    is_text = isinstance(data_format, GeoJson)
    if not head or not (is_text or data_format.recognises_content(head)):
        raise UnreadableError(f"The file is not {title}" if head else "The file is empty")
    name = "data.json" if is_text else f"data{traits.extensions[0]}{'.zip' * head.startswith(b'PK')}"
    parts = {f"data.{entry.path.rpartition('.')[2].lower()}": entry for entry in file_set.entries[1:]}
    with file_set.staged({name: file_set.entry, **parts}) as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield _opening(data_format.name, folder / name, file_set.encoding)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError) as error:
            reason = re.sub(r"[`']?\S*lakecat-\S+/data\b|; It might help.*", "", str(error).partition("\n")[0])
            raise UnreadableError(f"The file cannot be read as {title}: {reason.strip()}") from None


def _opening(kind: str, path: Path, stated: str | None) -> _Opening:
    is_mended = False
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            layers = [name for name in archive.namelist() if re.fullmatch(r"(?!__MACOSX).*\.shp", name, re.IGNORECASE)]
            if len(layers) != 1:
                raise UnreadableError(f"The archive holds {len(layers)} Shapefiles, not one. Unpack it")
            path, is_mended = _unpacked(archive, layers[0], path.parent), "/" in layers[0]
    if kind == "shapefile" and not path.with_suffix(".shx").exists():
        raise UnreadableError("Its .shx file is not beside it. Restore that, or rebuild it with ogr2ogr")
    # GDAL passes over these in silence if they start with a blank line or a byte-order mark.
    for beside in filter(Path.exists, map(path.with_suffix, (".prj", ".cpg"))):
        _replace(beside, mended := decoded(content := beside.read_bytes()).strip().encode())
        is_mended |= not content.startswith(mended)
    if kind == "shapefile":
        crs = _crs_if_refused(path)
        page = path.with_suffix(".cpg")
        opening = _shapefile(str(path), page.read_bytes() if page.exists() else b"", stated)
        return opening._replace(crs=crs, is_mended=is_mended or crs is not None)
    return _geojson(path, stated) if kind == "geojson" else _flatgeobuf(path)


def _unpacked(archive: zipfile.ZipFile, layer: str, folder: Path) -> Path:
    """Within an archive, nothing could be done about the endings and the parts that GDAL dislikes."""
    parts = {one.filename[-3:].lower(): one for one in archive.infolist() if one.filename[:-3] == layer[:-3]}
    parts = {ending: parts[ending] for ending in parts.keys() & {"shp", "shx", "dbf", "prj", "cpg"}}
    if sum(part.file_size for part in parts.values()) > _LARGEST_UNPACKED:
        raise UnreadableError(f"Its content is over the limit of {_LARGEST_UNPACKED >> 30} GiB. Unpack it")
    for ending, part in parts.items():
        with archive.open(part) as packed, (folder / f"data.{ending}").open("wb") as file:
            shutil.copyfileobj(packed, file)
    return folder / "data.shp"


def _crs_if_refused(path: Path) -> crs_labels.Crs | None:
    """GDAL opens no Shapefile whose .prj it cannot parse."""
    try:
        pyogrio.read_info(path, encoding=_AS_STORED)
    except pyogrio.errors.DataLayerError:
        if not (definition := path.with_suffix(".prj")).exists():
            raise
        text = definition.read_text(encoding="utf-8")
        definition.unlink()
        return crs_labels.identify(text)
    return None


def _flatgeobuf(path: Path) -> _Opening:
    """pyogrio opens no file with a name or a description in its header that is not UTF-8."""
    is_mended = False
    while True:
        try:
            pyogrio.read_info(path)
        except UnicodeDecodeError as error:
            is_mended = True
            copy = Path(shutil.copyfile(path, path.with_suffix(".copy"))).replace(path)
            with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
                # A text of the header comes after its length, and before a zero.
                if (start := content.find(len(error.object).to_bytes(4, "little") + error.object + b"\0")) < 0:
                    raise
                content[start + 4 : start + 4 + len(error.object)] = with_question_marks(error.object)
        else:
            return _Opening(str(path), is_mended=is_mended)


def _shapefile(source: str, code_page: bytes, stated: str | None) -> _Opening:
    """GDAL converts from a code page that the file names. If it names none, or UTF-8, its text has to tell."""
    is_said_to_be_utf8 = re.search(rb"utf.?8|65001", code_page, re.IGNORECASE)
    if not is_said_to_be_utf8 and pyogrio.read_info(source)["encoding"] != _AS_STORED:
        return _Opening(source)
    # Latin-1 keeps every byte as it is.
    sample = ""
    options = {"encoding": _AS_STORED, "read_geometry": False, "use_pyarrow": True, "batch_size": 8192}
    with pyogrio.raw.open_arrow(source, **options) as (_, found):
        for batch in chain([pa.record_batch({"names": pa.array(found.schema.names, pa.string())})], found):
            for values in (values for values in batch.columns if pa.types.is_string(values.type)):
                sample += "".join(
                    f"{text}\n" for text in values.filter(pc.invert(pc.string_is_ascii(values))).to_pylist()
                )
            if len(sample) > _SAMPLE_LETTERS:
                break
    encoding = encoding_of(sample.encode(_AS_STORED), stated)
    return _Opening(source, encoding=encoding, saved_in=encoding)


def _geojson(path: Path, stated: str | None = None) -> _Opening:
    """GDAL reads only UTF-8, would fetch a CRS that is given as a link, and could take the file for another format."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        encoding = encoding_of(content, stated)
    if encoding != "utf-8":
        _replace(path, decoded(path.read_bytes(), stated=encoding).encode())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        members = {match[0] for match in _CRS_MEMBER.finditer(content)}
        geometries = sum(1 for _ in _GEOMETRY_MEMBER.finditer(content))
        is_sequence = bool(re.match(rb"\s*(?:\x1e|\{[^\n]*\}\s*\n\s*\{)", content))
    if has_link := any(re.search(rb'"(href|url)"', member, re.IGNORECASE) for member in members):
        _replace(path, _CRS_MEMBER.sub(lambda match: b'"link' + match[0][4:], path.read_bytes()))
    # PostGIS names the CRS in each geometry. GDAL takes that, and any name that it does not know, for WGS 84.
    crs, *others = {_named_crs(member) for member in members} or {crs_labels.DEFAULT}
    driver = "GeoJSONSeq" if is_sequence else "GeoJSON"
    crs, is_mended = crs_labels.UNKNOWN if others else crs, has_link or encoding != "utf-8"
    return _Opening(f"{driver}:{path}", crs, geometries, saved_in=encoding, is_mended=is_mended)


def _named_crs(member: bytes) -> crs_labels.Crs:
    name = _CRS_NAME.search(member)
    return crs_labels.identify(str(json.loads(name[1]))) if name else crs_labels.UNKNOWN


def _replace(link: Path, content: bytes) -> None:
    link.unlink()  # or the user's own file would be written
    link.write_bytes(content)


def _record(file_set: FileSet, format_name: str, opening: _Opening) -> DatasetRecord:
    source, crs, geometries, encoding, *_ = opening
    info, uri = pyogrio.read_info(source, encoding=encoding), file_set.request.uri
    columns = list(_columns(info))
    names = [column.name for column in columns]
    types = tuple(filter(None, [respelled(info["geometry_type"] or "")]))
    name = _geometry_name(names)
    geometry = GeometryColumn(name, crs or crs_labels.identify(info["crs"]), types)
    scan = _scan(opening, columns, geometry, time.monotonic() + file_set.time_limit)
    # The header of a binary format is kept true by its writers. The bbox of GeoJSON is whatever someone typed.
    is_declared = not scan.is_whole and format_name != "geojson" and info["total_bounds"] is not None
    pieces = [Piece(geometry.crs, Box(*info["total_bounds"]), types)] if is_declared else merged(scan.pieces)
    extent, why = extent_of(geometry, pieces, "declared" if is_declared else "geometry", True)
    if not (scan.is_whole or is_declared):
        why = unplaced_message(name, f"reading it takes more than {file_set.time_limit:g} s. Raise --time-limit")
    # GDAL passes over such a feature in silence. A property that is an object may hold a geometry too.
    if scan.is_whole and geometries > scan.shapes and all(column.data_type != "JSON" for column in columns):
        why = unplaced_message(name, 'some features lack "type": "Feature", or have malformed geometry. Repair them')

    row_count = scan.rows if scan.is_whole else info["features"] if info["features"] >= 0 else None
    size = sum(entry.size for entry in file_set.entries)
    content = [size, row_count, scan.digest if scan.is_whole else file_set.written_at.timestamp()]
    is_new = content != json.loads(file_set.request.memos.get(file_set.request.stem) or "[]")[: len(content)]
    is_plain = names == list(info["fields"]) and _is_plain(file_set, format_name, opening, info["crs"])
    box = FileBox(name, extent.box, extent.native_box)
    problems = [Problem("unplaced", uri, why)] if why else []
    if format_name == "shapefile" and not columns and not Path(source).with_suffix(".dbf").exists():
        problems.append(Problem("partial", uri, "Its .dbf file is not beside it, so its columns are unknown."))
    return DatasetRecord(
        path=file_set.request.stem,
        kind="files",
        format=format_name,
        uri=uri,
        row_count=row_count,
        size_bytes=size,
        file_count=1,
        modified_at=file_set.written_at,
        description=(info["layer_metadata"] or {}).get("DESCRIPTION"),
        columns=[
            *(_with_range(column, scan) if scan.is_whole else column for column in columns),
            ColumnRecord(name, "GEOMETRY", len(columns) + 1, is_nullable=True, native_type=info["geometry_type"]),
        ],
        extents=[extent._replace(unplaced=int(bool(why)))],
        files=[FileRecord(file_set.path, size, row_count, file_set.written_at, {}, [box] if extent.box else [])],
        arrivals=[file_set.written_at] if row_count != 0 and is_new else [],
        problems=problems,
        memo=json.dumps([*content, {"encoding": encoding}] if is_plain else content),
    )


def _is_plain(file_set: FileSet, format_name: str, opening: _Opening, crs_by_gdal: str | None) -> bool:
    """Whether GDAL, given the user's own file and its encoding, finds all its parts and the same CRS."""
    if format_name == "shapefile":
        stem = file_set.entry.path.rpartition(".")[0]
        endings = [entry.path.removeprefix(stem) for entry in file_set.entries]
        if endings[0].lower() not in (".shp", ".zip", ".shz") or not all(
            one.islower() or one.isupper() for one in endings
        ):
            return False
    own = crs_labels.identify(crs_by_gdal)
    labels = {own.label, (opening.crs or own).label}
    return not opening.is_mended and (len(labels) == 1 or all(map(crs_labels.is_wgs84, labels)))


def _geometry_name(columns: Sequence[str]) -> str:
    return next(name for name in ("geometry", "geom", "wkb_geometry", "_".join(columns)) if name not in columns)


def _columns(info: Mapping[str, Any]) -> Iterator[ColumnRecord]:
    fields = zip(info["fields"], info["ogr_types"], info["ogr_subtypes"], strict=True)
    used: set[str] = set()
    for position, (name, kind, refinement) in enumerate(fields, start=1):
        native = kind.removeprefix("OFT")
        data_type = _TYPES.get(refinement.removeprefix("OFST")) or _TYPES.get(native.removesuffix("List"))
        data_type = f"{data_type}[]" if data_type and native.endswith("List") else data_type
        # A Shapefile cuts names to ten letters, and two may then be the same.
        used.add(name := f"{name}_{position}" if name in used else name)
        yield ColumnRecord(name, data_type, position, is_nullable=True, native_type=native)


def _scan(opening: _Opening, columns: Sequence[ColumnRecord], geometry: GeometryColumn, deadline: float) -> _Scan:
    scan = _Scan(0, {column.name: 0 for column in columns}, {column.name: [] for column in columns}, [])
    with _open_arrow(opening) as (_, batches):
        for batch in batches:
            if scan.rows and time.monotonic() > deadline:
                scan.is_whole = False
                break
            scan.rows += len(batch)
            scan.digest = zlib.crc32(batch.serialize(), scan.digest)
            for column, values in zip(columns, batch.columns, strict=False):
                scan.nulls[column.name] += values.null_count
                if is_number(column.data_type) or is_instant(column.data_type):
                    scan.bounds[column.name] += (v for v in pc.min_max(values).as_py().values() if v is not None)
            if batch.num_columns > len(columns):
                values = batch.columns[-1]
                wkb = (values.storage if isinstance(values, pa.ExtensionArray) else values).drop_null().to_pylist()
                scan.shapes += len(wkb)
                scan.pieces += [shapes.measured(wkb, geometry.crs)] if wkb else []
    return scan


def _with_range(column: ColumnRecord, scan: _Scan) -> ColumnRecord:
    low, high = (value_text(pick(scan.bounds[column.name], default=None)) for pick in (min, max))
    return column._replace(null_count=scan.nulls[column.name], min_value=low, max_value=high)
