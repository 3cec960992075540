"""Arrow columns as shapely geometries."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from lakecat_crawlers.geo.covers import Cover
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.geo.extents import Piece
from lakecat_crawlers.geo.sphere import spherical_bounds
from lakecat_crawlers.geo.type_names import type_name
from lakecat_crawlers.records import Box

# shapely numbers its types differently from WKB, and has a linear ring between them.
_WKB_CODES = np.array([1, 2, 2, 3, 4, 5, 6, 7])
_CURVES = range(8, 13)
_WKT = re.compile(r"\s*(?:SRID=(\d{1,9})\s*;\s*)?([A-Z].*)", re.IGNORECASE | re.DOTALL)
_CURVED_WKT = re.compile(r"CIRCULAR|COMPOUND|CURVE|MULTICURVE|MULTISURFACE", re.IGNORECASE)
# GEOS parses nested collections by recursion, and enough of them would end the process.
_MOST_COLLECTIONS = 100


def decode(column: Any, encoding: str) -> Any:
    """An array of geometries from WKB, WKT, H3 cells or a GeoArrow layout. What cannot be parsed becomes None."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if encoding == "wkb":
        return parse_wkb(column.to_pylist())[0]
    if encoding == "wkt":
        return _parse_wkt(column.to_pylist())
    if encoding == "h3":
        from lakecat_crawlers.geo import cells

        return cells.polygons(column.to_pylist())

    is_null = np.array(column.is_null().to_pylist(), dtype=bool)
    offsets = []
    while pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        offsets.append(np.array(column.offsets.to_pylist()))
        column = column.values
    if pa.types.is_struct(column.type):
        axes = [numbers(column.field(axis)) for axis in "xyz" if column.type.get_field_index(axis) >= 0]
        coordinates = np.column_stack(axes)
    else:
        coordinates = numbers(column.values).reshape(-1, column.type.list_size)[:, :3]
    geometries = shapely.from_ragged_array(shapely.GeometryType[encoding.upper()], coordinates, offsets[::-1] or None)
    geometries[is_null] = None
    return geometries


def numbers(column: Any) -> Any:
    """A column as floats, NaN for null and for text that is no number. Arrow's own conversion would load pandas."""
    values = column.to_pylist()
    try:
        return np.array(values, dtype=float)
    except ValueError:
        return np.array([_number(text) for text in values])


def _number(text: str | None) -> float:
    with suppress(ValueError):
        return float((text or "").replace(",", "."))
    return np.nan


def points(across: Any, up: Any) -> Any:
    """From two columns. A row that lacks either has None."""
    x, y = numbers(across), numbers(up)
    return np.where(np.isfinite(x) & np.isfinite(y), shapely.points(x, y), None)


def planar_bounds(geometries: Any) -> Box | None:
    vertices = shapely.get_coordinates(geometries)
    vertices = vertices[np.isfinite(vertices).all(axis=1)]
    return Box(*vertices.min(axis=0).tolist(), *vertices.max(axis=0).tolist()) if len(vertices) else None


def missing_count(geometries: Any) -> int:
    return int(shapely.is_missing(geometries).sum())


def types_in(geometries: Any) -> Iterable[str]:
    present = geometries[~shapely.is_missing(geometries)]
    codes = _WKB_CODES[shapely.get_type_id(present)] + 1000 * shapely.has_z(present) + 2000 * shapely.has_m(present)
    return map(type_name, np.unique(codes).tolist())


def measured(values: Sequence[bytes], crs: Crs, is_spherical: bool = False, cover: Cover | None = None) -> Piece:
    """The bounds and types of some WKB values, which are also added to the cover."""
    geometries, curves = parse_wkb(values)
    if cover:
        is_point = shapely.get_type_id(geometries) == shapely.GeometryType.POINT
        cover.add(geometries[~is_point])
        cover.add_boxes((bounds := shapely.bounds(geometries[is_point]))[np.isfinite(bounds).all(axis=1)])
    box = spherical_bounds(geometries) if is_spherical and crs.label else planar_bounds(geometries)
    return Piece(crs, box, types_as_stored(geometries, curves), missing_count(geometries) > 0)


def types_as_stored(geometries: Any, curves: dict[int, int]) -> tuple[str, ...]:
    """Of what `parse_wkb` gives."""
    return (*types_in(np.delete(geometries, list(curves))), *map(type_name, set(curves.values())))


def parse_wkb(values: Sequence[Any]) -> tuple[Any, dict[int, int]]:
    """The geometries, with curves as short straight pieces, and the type code of each curve by its place."""
    if isinstance(next(filter(None, values), None), str):
        values = [_from_hex(value) for value in values]
    with suppress(NotImplementedError):
        return _from_wkb(values), {}
    from lakecat_crawlers.geo.curves import linear_wkb

    codes = [int.from_bytes(value[1:5], "little" if value[0] else "big") if value else 0 for value in values]
    curves, plain = {at: code for at, code in enumerate(codes) if code % 1000 in _CURVES}, list(values)
    for at, linear in zip(curves, linear_wkb([values[at] for at in curves]) if curves else (), strict=True):
        plain[at] = linear
    return _each_if_refused(_from_wkb, plain), curves


def _from_hex(text: str | None) -> bytes | None:
    """PostgreSQL and SQL Server each put a mark before the digits."""
    with suppress(ValueError):
        return bytes.fromhex(re.sub(r"^\s*[\\0]x", "", text)) if text else None
    return None


def _from_wkb(values: Sequence[bytes | None]) -> Any:
    with np.errstate(invalid="ignore"):
        return shapely.from_wkb(np.array(values, dtype=object), on_invalid="fix")


def _from_wkt(values: Sequence[str | None]) -> Any:
    with np.errstate(invalid="ignore"):
        return shapely.from_wkt(np.array(values, dtype=object), on_invalid="fix")


def _each_if_refused(parse: Callable[[Sequence[Any]], Any], values: Sequence[Any]) -> Any:
    """One collection with a curve in it fails all the values."""
    try:
        return parse(values)
    except NotImplementedError:
        if not (half := len(values) // 2):
            return np.array([None])
        return np.concatenate([_each_if_refused(parse, some) for some in (values[:half], values[half:])])


def _parse_wkt(values: Sequence[str | None]) -> Any:
    found = [_WKT.match(text) if text and text.upper().count("COLL") <= _MOST_COLLECTIONS else None for text in values]
    curves = {at: match[2] for at, match in enumerate(found) if match and _CURVED_WKT.match(match[2])}
    geometries = _each_if_refused(_from_wkt, [None if at in curves else one and one[2] for at, one in enumerate(found)])
    if curves:
        from lakecat_crawlers.geo.curves import linear_wkb_of_text

        geometries[list(curves)] = _each_if_refused(_from_wkb, linear_wkb_of_text(list(curves.values())))
    srids = np.array([int(match[1] or 0) if match else 0 for match in found], dtype=np.intc)
    return shapely.set_srid(geometries, srids) if srids.any() else geometries
