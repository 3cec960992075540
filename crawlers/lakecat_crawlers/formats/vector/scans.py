"""One pass over a layer's features, for its count, its ranges, its extent and its cover."""

import json
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow.compute as pc

from lakecat_crawlers.common.duck_types import is_instant, is_number, value_text
from lakecat_crawlers.formats.vector.openings import Opening
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo import shapes
from lakecat_crawlers.geo.covers import Cover
from lakecat_crawlers.geo.extents import GeometryColumn, Piece
from lakecat_crawlers.geo.type_names import respelled
from lakecat_crawlers.records import Box, ColumnRecord

_TYPES = {"Integer": "INTEGER", "Integer64": "BIGINT", "Real": "DOUBLE", "String": "VARCHAR", "Binary": "BLOB"}
_TYPES |= {"Date": "DATE", "Time": "TIME", "DateTime": "TIMESTAMP"}
_TYPES |= {"Boolean": "BOOLEAN", "Int16": "SMALLINT", "Float32": "FLOAT", "JSON": "JSON", "UUID": "UUID"}


@dataclass
class Shapes:
    """What one geometry column holds. It has no cover if any of its values could not be drawn."""

    column: GeometryColumn
    count: int = 0
    pieces: list[Piece] = field(default_factory=list)
    cover: Sequence[Box] = ()


class Scan:
    """Unless it `is_whole`, it stopped at the time limit, and only the layer's header can be relied on."""

    def __init__(self, opening: Opening, seconds: float) -> None:
        self.opening, self.info = opening, opening.info()
        self.fields = list(fields_of(self.info))
        self.rows, self.digest, self.is_whole = 0, 0, False
        self._nulls = {column.name: 0 for column in self.fields}
        self._bounds: dict[str, list[Any]] = {column.name: [] for column in self.fields}
        deadline = time.monotonic() + seconds
        with opening.batches() as batches:
            self.geometries = list(map(Shapes, self._geometry_columns(batches.schema)))
            if seconds > opening.least_seconds:
                self._read(batches, deadline)

    @property
    def row_count(self) -> int | None:
        return self.rows if self.is_whole else self.info["features"] if self.info["features"] >= 0 else None

    def columns(self) -> Iterator[ColumnRecord]:
        for column in self.fields:
            low, high = (value_text(pick(self._bounds[column.name], default=None)) for pick in (min, max))
            ranged = column._replace(null_count=self._nulls[column.name], min_value=low, max_value=high)
            yield ranged if self.is_whole else column
        for number, one in enumerate(self.geometries):
            native = None if number else self.info["geometry_type"]
            position = len(self.fields) + number + 1
            yield ColumnRecord(one.column.name, "GEOMETRY", position, is_nullable=True, native_type=native)

    def _geometry_columns(self, schema: Any) -> Iterator[GeometryColumn]:
        names = column_names(self.fields, schema)[len(self.fields) :]
        if names or not self.opening.layer:
            crs = self.opening.crs or crs_labels.identify(self.info["crs"])
            types = tuple(filter(None, [respelled(self.info["geometry_type"] or "")]))
            yield GeometryColumn(_geometry_name([column.name for column in self.fields]), crs, types)
        for name, further in zip(names[1:], list(schema)[len(self.fields) + 1 :], strict=True):
            described = json.loads((further.metadata or {}).get(b"ARROW:extension:metadata") or "{}")
            yield GeometryColumn(name, crs_labels.identify(described.get("crs")))

    def _read(self, batches: Any, deadline: float) -> None:
        covers = [Cover(label) if (label := one.column.crs.label) else None for one in self.geometries]
        for batch in batches:
            if self.rows and time.monotonic() > deadline:
                return
            self.rows += len(batch)
            self.digest = zlib.crc32(batch.serialize(), self.digest)
            for column, values in zip(self.fields, batch.columns, strict=False):
                self._nulls[column.name] += values.null_count
                if is_number(column.data_type) or is_instant(column.data_type):
                    ends = pc.min_max(values).as_py().values()
                    self._bounds[column.name] += (end for end in ends if end is not None)
            for one, cover, values in zip(self.geometries, covers, batch.columns[len(self.fields) :], strict=False):
                _add(getattr(values, "storage", values).drop_null(), one, cover)
        self.is_whole = True
        for one, cover in zip(self.geometries, covers, strict=True):
            if cover and not any(piece.has_undecoded for piece in one.pieces):
                one.cover = cover.boxes()


def _add(wkb: Any, found: Shapes, cover: Cover | None) -> None:
    if len(wkb):
        found.count += len(wkb)
        found.pieces.append(shapes.measured(wkb.to_pylist(), found.column.crs, cover=cover))


def column_names(fields: Sequence[ColumnRecord], schema: Any) -> list[str]:
    """Those of Arrow's columns in the catalog. The geometries come last: none, one, or in GML several."""
    names = [column.name for column in fields]
    for number, own in enumerate(schema.names[len(fields) :]):
        names.append(f"{own}_{number}" if number and own in names else own if number else _geometry_name(names))
    return names


def _geometry_name(columns: Sequence[str]) -> str:
    return next(name for name in ("geometry", "geom", "wkb_geometry", "_".join(columns)) if name not in columns)


def fields_of(info: Mapping[str, Any]) -> Iterator[ColumnRecord]:
    fields = zip(info["fields"], info["ogr_types"], info["ogr_subtypes"], strict=True)
    used: set[str] = set()
    for position, (name, kind, refinement) in enumerate(fields, start=1):
        native = kind.removeprefix("OFT")
        data_type = _TYPES.get(refinement.removeprefix("OFST")) or _TYPES.get(native.removesuffix("List"))
        data_type = f"{data_type}[]" if data_type and native.endswith("List") else data_type
        # A Shapefile cuts names to ten letters, and two may then be the same.
        used.add(name := f"{name}_{position}" if name in used else name)
        yield ColumnRecord(name, data_type, position, is_nullable=True, native_type=native)
