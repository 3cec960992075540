"""Geometry, geography and raster columns in PostgreSQL."""

import math
from collections.abc import Sequence
from functools import cache, cached_property

from lakecat_crawlers.common.nested_columns import LIST
from lakecat_crawlers.databases.engine import Engine, Table
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo.boxes import METRES_PER_DEGREE
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.geo.extents import GeometryColumn, Piece
from lakecat_crawlers.geo.type_names import respelled, type_name
from lakecat_crawlers.records import Box, ExtentRecord, RefusedError

# Each can be cast to a geometry, which for a raster is its outline.
TYPES = ("geometry", "geography", "raster")
_GEOGRAPHY_SRID = 4326
_DIMENSIONS = ("", "M", "Z", "ZM")
# PostGIS numbers its last three types differently from WKB.
_WKB_CODES = {13: 15, 14: 17, 15: 16}


class PostGIS:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.crs = cache(self._crs)

    @cached_property
    def _schema(self) -> str:
        """Where the extension is installed, which need not be on the search path."""
        rows = self._engine.rows("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis'")
        if not rows:
            raise RefusedError("its type is not that of the PostGIS extension")
        return str(rows[0][0])

    def as_wkb(self, column: str) -> str:
        return f"{self._schema}.ST_AsBinary({column}::{self._schema}.geometry)"

    def near(self, extent: ExtentRecord, windows: Sequence[Box]) -> str | None:
        """In forms that a spatial index serves. `&&` does not compare SRIDs, so it also holds for a declared CRS."""
        postgis, name = self._schema, self._engine.quoted(extent.column)
        if extent.edges == "planar":
            envelopes = (f"{postgis}.ST_MakeEnvelope({', '.join(map(repr, box))})" for box in windows)
            return " OR ".join(f"{name}::{postgis}.geometry OPERATOR({postgis}.&&) {one}" for one in envelopes)
        if extent.crs != f"EPSG:{_GEOGRAPHY_SRID}" or extent.is_overridden:
            return None

        def around(box: Box) -> str:
            """No place in the box is farther from its centre than the way along a meridian and then a parallel."""
            x, y = (box.west + box.east) / 2, (box.south + box.north) / 2
            widest = math.cos(math.radians(0 if box.south < 0 < box.north else min(abs(box.south), abs(box.north))))
            metres = (box.north - y + (box.east - x) * widest) * METRES_PER_DEGREE * 1.01 + 1
            centre = f"'POINT({(x + 180) % 360 - 180} {y})'::{postgis}.geography"
            return f"{postgis}.ST_DWithin({name}, {centre}, {metres}, false)"

        return " OR ".join(map(around, windows))

    def declared(self, name: str, type_kind: str | None, modifier: int) -> GeometryColumn:
        """A type modifier packs the SRID, the kind of shape, and a bit each for Z and M."""
        is_spherical = type_kind == "geography"
        srid, code = (modifier >> 8 & 0x1FFFFF, modifier >> 2 & 0x3F) if modifier >= 0 else (0, 0)
        dimensions = 1000 * (modifier >> 1 & 1) + 2000 * (modifier & 1)
        types = (type_name(_WKB_CODES.get(code, code) + dimensions),) if code else ()
        return GeometryColumn(name, self.crs(srid or _GEOGRAPHY_SRID * is_spherical), types, is_spherical)

    def _crs(self, srid: int) -> Crs:
        if srid <= 0:
            return crs_labels.UNKNOWN
        try:
            rows = self._engine.rows(
                "SELECT upper(auth_name) || ':' || auth_srid, srtext, proj4text "
                f"FROM {self._schema}.spatial_ref_sys WHERE srid = {srid}"
            )
        except RefusedError:
            rows = [(f"EPSG:{srid}",)]
        return crs_labels.first_valid(definition for row in rows for definition in row)

    def pieces(self, table: Table, column: GeometryColumn) -> list[Piece]:
        """From every row: ST_EstimatedExtent is only as good as the last ANALYZE and its sample."""
        postgis, name = self._schema, self._engine.quoted(column.name)
        is_array = any(own.name == column.name and own.type == LIST for own in table.columns)
        value = f"unnest({name})" if is_array else name
        shapes = f"(SELECT {value}::{postgis}.geometry AS shape FROM {self._engine.name(table.levels)}) AS shapes"
        # The edges of a wide geography may go round the back of the globe, so such a row is looked at on its own.
        is_wide = f"{postgis}.ST_XMax(shape) - {postgis}.ST_XMin(shape) > 10" if column.is_spherical else "false"
        cell = f"floor({postgis}.ST_XMin(shape) / 10)" if column.is_spherical else "0"
        corners = ", ".join(
            f"{postgis}.ST_{edge}({postgis}.ST_Extent(shape))" for edge in ("XMin", "YMin", "XMax", "YMax")
        )
        groups = self._engine.rows(
            f"""SELECT {postgis}.ST_SRID(shape), {postgis}.ST_GeometryType(shape), {postgis}.ST_Zmflag(shape),
                {is_wide} AND true, {cell} + 0, {corners}
            FROM {shapes} WHERE shape IS NOT NULL GROUP BY 1, 2, 3, 4, 5"""
        )
        pieces = []
        for srid, kind, dimensions, is_left_out, _, *bounds in groups:
            box = Box(*bounds) if None not in bounds and not is_left_out else None
            is_flawed = bool(box) and not all(map(math.isfinite, bounds))
            if box and column.is_spherical and "Point" not in kind:
                from lakecat_crawlers.geo.sphere import with_bulge

                box = with_bulge(box)
            types = tuple(filter(None, [respelled(kind.removeprefix("ST_") + _DIMENSIONS[dimensions])]))
            pieces.append(Piece(self.crs(srid), None if is_flawed else box, types, is_flawed))
        if any(group[3] for group in groups):
            wide = f"SELECT {postgis}.ST_SRID(shape), {postgis}.ST_AsBinary(shape) FROM {shapes} WHERE {is_wide}"
            pieces += self._engine.measure(self._engine.batches(wide), column)
        return pieces
