"""Sums the items of a collection up into a dataset, and gives them as rows. Files and an API share this."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import shapely
from shapely.geometry import shape

from lakecat_crawlers.common.text import parse_instant
from lakecat_crawlers.formats.sidecars.values import span_of
from lakecat_crawlers.formats.stac import documents
from lakecat_crawlers.formats.stac.documents import Document, member, text
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.covers import Cover
from lakecat_crawlers.records import (
    Box,
    ColumnRecord,
    DatasetRecord,
    ExtentRecord,
    FileBox,
    FileRecord,
    FileTime,
    Metadata,
    Problem,
)

_CRS, _GEOMETRY, _INSTANT = "OGC:CRS84", "geometry", "TIMESTAMP WITH TIME ZONE"
_OWN_COLUMNS = {"id": "VARCHAR", "collection": "VARCHAR", "assets": "JSON", _GEOMETRY: "GEOMETRY"}
_TIMES = ("datetime", "start_datetime", "end_datetime", "created", "updated")
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}
_MOST_PROPERTIES, _BATCH_ROWS = 1000, 1000
# A footprint is a simple shape, and a collection has many. One that nearly fills its box needs no cover.
_BOXES_PER_ITEM, _NEARLY_FULL = 32, 0.95


class Items:
    """Takes a collection's items one by one, and keeps only what the catalog stores of each."""

    def __init__(self, collection: Document) -> None:
        self.files: list[FileRecord] = []
        self.digest = 0
        self._collection, self._unplaced = collection, 0
        self._types: dict[str, str | None] = {}
        self._geometry_types: set[str] = set()
        self._licenses: set[str | None] = set()
        self._gsd: float | None = None

    def add(self, item: Document, path: str, size: int, modified_at: datetime) -> None:
        properties = _properties(item)
        for name, value in properties.items():
            if name not in _OWN_COLUMNS and (name in self._types or len(self._types) < _MOST_PROPERTIES):
                self._types[name] = _widened(self._types.get(name), name, value)
        self._licenses.add(documents.license_of(properties | {"links": item.get("links")}))
        self._gsd = max(filter(None, [self._gsd, documents.gsd_of(properties, item.get("assets"))]), default=None)
        footprint = _shape(item)
        self._geometry_types |= {footprint.geom_type} if footprint else set()
        box = _file_box(footprint, documents.box_of(item.get("bbox")))
        self._unplaced += box is None
        # Links differ with the address that an item was asked for at, and those of assets may be signed anew.
        digest = zlib.crc32(json.dumps([item.get("id"), properties, item.get(_GEOMETRY)], sort_keys=True).encode())
        self.digest += digest
        found = [box] if box else []
        self.files.append(FileRecord(path, size, 1, modified_at, {}, found, digest=digest, times=_times(properties)))

    def record(self, path: str, format_name: str, uri: str, problems: Sequence[Problem] = ()) -> DatasetRecord:
        """With `problems`, some items are lacking. If all are, the collection's own extent stands in for theirs."""
        files, unplaced = self.files, self._unplaced
        message = f"{unplaced:,} of its items have no footprint that is on Earth. Give them one."
        names = {"id": "VARCHAR", "collection": "VARCHAR"} | self._types | _OWN_COLUMNS
        return DatasetRecord(
            path=path,
            kind="files",
            native_kind=documents.kind_of(self._collection),
            format=format_name,
            uri=uri,
            row_count=None if problems and not files else len(files),
            row_count_is_exact=not problems,
            size_bytes=sum(file.size_bytes for file in files) if files else None,
            file_count=len(files) if files or not problems else None,
            columns=[
                ColumnRecord(name, kind or "VARCHAR", position, is_nullable=True)
                for position, (name, kind) in enumerate(names.items(), start=1)
            ],
            extents=[self._extent(is_partial=bool(problems))],
            files=files,
            problems=[*problems, *([Problem("unplaced", uri, message)] if unplaced else [])],
            metadata=self._metadata(),
            memo=str(self.digest),
        )

    def _extent(self, is_partial: bool) -> ExtentRecord:
        found = [own for file in self.files for own in file.boxes]
        types = sorted(self._geometry_types) or None
        extent = ExtentRecord(_GEOMETRY, True, _CRS, "default", types, None, None, None, unplaced=self._unplaced)
        if found:
            return extent._replace(
                box=boxes.cover(own.box for own in found if own.box),
                native_box=boxes.envelope(own.native_box for own in found if own.native_box),
                method="geometry",
                unplaced=self._unplaced or int(is_partial),
            )
        if not (declared := documents.declared_boxes(self._collection)):
            return extent._replace(unplaced=self._unplaced or int(is_partial))
        whole, cover = declared[0], Cover(_CRS)
        cover.add([shapely.box(*half) for box in declared[1:] for half in boxes.halves(box)])
        return extent._replace(box=whole, native_box=boxes.envelope([whole]), method="declared", cover=cover.boxes())

    def _metadata(self) -> Metadata:
        """An extent that was written before the latest items came must not hide them."""
        own, times = documents.metadata_of(self._collection), [time for file in self.files for time in file.times]
        start, end = min((one.start for one in times), default=None), max((one.end for one in times), default=None)
        if own.time_start or own.time_end:
            start = own.time_start and min(own.time_start, start or own.time_start)
            end = own.time_end and max(own.time_end, end or own.time_end)
        return own._replace(
            license=own.license or (next(iter(self._licenses)) if len(self._licenses) == 1 else None),
            time_start=start,
            time_end=end,
            resolution_metres=self._gsd or own.resolution_metres,
        )


def last_changed(item: Document) -> datetime | None:
    return parse_instant(text(member(item, "properties", "updated") or member(item, "properties", "created")))


def item_tables(items: Iterable[Document], types: Mapping[str, str | None], names: Sequence[str]) -> Iterator[Any]:
    """Arrow tables of text that casts to those types."""
    import pyarrow as pa

    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        columns = {}
        for name in names or ["id"]:
            if name == _GEOMETRY:
                columns[name] = pa.array(shapely.to_wkb([_shape(item) for item in batch], flavor="iso"), pa.binary())
            else:
                values = ((item if name in _OWN_COLUMNS else _properties(item)).get(name) for item in batch)
                columns[name] = pa.array([_as_text(value, types[name]) for value in values], pa.string())
        yield pa.table(columns)


def _as_text(value: Any, data_type: str | None) -> str | None:
    if data_type == _INSTANT:
        return found.isoformat() if (found := parse_instant(text(value))) else None
    return value if value is None or (isinstance(value, str) and data_type != "JSON") else json.dumps(value)


def _properties(item: Document) -> Document:
    return found if isinstance(found := item.get("properties"), dict) else {}


def _widened(known: str | None, name: str, value: Any) -> str | None:
    if name in _TIMES or value is None:
        return _INSTANT if name in _TIMES else known
    own = "DOUBLE" if type(value) is int and abs(value) >= 2**63 else _TYPES.get(type(value), "JSON")
    return own if known in (None, own) else "DOUBLE" if {known, own} == {"BIGINT", "DOUBLE"} else "JSON"


def _times(properties: Document) -> list[FileTime]:
    at, start, end = (text(properties.get(name)) for name in _TIMES[:3])
    first, last = span_of([(start or at, end or at)])
    return [FileTime(None, first, last)] if first and last else []


def _shape(item: Document) -> Any:
    try:
        found = shape(item[_GEOMETRY])
    except Exception:  # a malformed geometry can fail in any way
        return None
    return None if found.is_empty else found


def _file_box(footprint: Any, declared: Box | None) -> FileBox | None:
    """The geometry counts, since a bbox is often wrong. But only the bbox tells that one runs over the antimeridian."""
    parts = [] if footprint is None else shapely.get_parts(footprint)
    found = [documents.box_of(bounds) for bounds in shapely.bounds(parts).tolist()]
    is_uncut = declared and declared.west > declared.east and any(box and boxes.width(box) > 180 for box in found)
    if not (found and all(found)) or is_uncut:
        return declared and FileBox(_GEOMETRY, declared, boxes.envelope([declared]))
    cover = Cover(_CRS, _BOXES_PER_ITEM)
    if footprint.area < _NEARLY_FULL * footprint.envelope.area:
        cover.add([footprint])
    return FileBox(_GEOMETRY, boxes.cover(filter(None, found)), Box(*footprint.bounds), cover.boxes())
