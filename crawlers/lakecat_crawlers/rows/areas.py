"""Filters and reprojects the geometries of rows that have been read."""

from collections.abc import Collection, Sequence
from typing import Any

import geopandas
import numpy as np
import shapely

from lakecat_crawlers.geo import boxes, shapes
from lakecat_crawlers.geo.crs import identify, is_wgs84
from lakecat_crawlers.geo.parts import single_parts
from lakecat_crawlers.geo.reproject import from_wgs84, to_wgs84
from lakecat_crawlers.geo.sphere import spherical_bounds
from lakecat_crawlers.records import Box, ExtentRecord

_POINTS_COLUMN = "geometry"
_EDGE_PIECES = 32
_MOST_WINDOWS = 32


def as_geometry(extents: Sequence[ExtentRecord]) -> list[ExtentRecord]:
    """Those that a frame has as geometry. Plain columns stay as they are until their CRS is known."""
    return [one for one in extents if one.crs or not one.encoding or one.crs_status == "mixed"]


def frame_column(extent: ExtentRecord, names: Collection[str]) -> str:
    """Where a frame has the geometry: in place of its column, or beside the columns that it is made from."""
    if extent.column in names and extent.encoding != "h3":
        return extent.column
    return _POINTS_COLUMN if _POINTS_COLUMN not in names else f"{_POINTS_COLUMN}_point"


def reprojected(values: Any, crs: str | None, wanted: str | None) -> Any:
    if crs == wanted or wanted is None:
        return values
    if crs is None:
        return np.full(len(values), None)
    return np.array(geopandas.GeoSeries(values, crs=crs).to_crs(wanted).array, dtype=object)


def by_srid_in_degrees(values: Any) -> Any:
    """For geometries that each name their CRS. One that does not becomes None."""
    srids, moved = shapely.get_srid(values), values.copy()
    for srid in np.unique(srids).tolist():
        moved[srids == srid] = reprojected(values[srids == srid], identify(str(srid)).label, "OGC:CRS84")
    return moved


def windows(extent: ExtentRecord, area: Box, mask: Any) -> list[Box] | None:
    """Boxes in the column's own CRS, of which every shape that touches the area touches one. None if in doubt."""
    if not extent.crs:
        return None
    parts = [] if mask is None else _parts(area, mask)
    wanted = [Box(*edges) for edges in shapely.bounds(parts).tolist()] if 0 < len(parts) <= _MOST_WINDOWS else [area]
    halves = (half for box in wanted for half in boxes.halves(boxes.normalized(box)))
    found = [from_wgs84(half, extent.crs, extent.native_box) for half in halves]
    return None if None in found else [box for some in found for box in some or ()]


def _parts(area: Box, mask: Any) -> Any:
    if mask is None:
        return shapely.make_valid([shapely.box(*half) for half in boxes.halves(boxes.normalized(area))])
    parts = single_parts([mask])
    return parts[~shapely.is_empty(parts)]


def touches(values: Any, crs: str | None, edges: str, area: Box, mask: Any = None) -> Any:
    """For each geometry, whether it touches the mask, or without one the area."""
    if crs is None:
        return np.zeros(len(values), bool)
    # An edge that is straight in its own CRS is curved in longitude and latitude.
    lengths = np.nan_to_num(shapely.length(values), nan=0, posinf=0)
    is_reprojected = not is_wgs84(crs)
    on_earth = values.copy()
    if is_reprojected:
        # GEOS refuses to cut up a line of no length, and drops half of a polygon that crosses itself.
        valid = shapely.make_valid(values, method="structure")
        pieces = shapely.segmentize(valid, np.where(lengths > 0, lengths / _EDGE_PIECES, 1))
        on_earth = reprojected(pieces, crs, "OGC:CRS84")

    # Shapes that a flat map would draw wrongly are judged by their boxes.
    bounds = shapely.bounds(on_earth)
    with np.errstate(invalid="ignore"):
        is_torn = is_reprojected & ~(bounds[:, 2] - bounds[:, 0] <= 180)
    on_earth[~np.isfinite(bounds).all(axis=1)] = None
    for row in np.flatnonzero((lengths > 0) & (is_torn | (edges != "planar"))):
        one = values[row : row + 1]
        native = shapes.planar_bounds(one) if edges == "planar" else spherical_bounds(one)
        box = native and to_wgs84(native, crs)
        on_earth[row] = box and shapely.GeometryCollection(list(_parts(box, None)))

    tree, parts, is_touching = shapely.STRtree(on_earth), _parts(area, mask), np.zeros(len(values), bool)
    for turn in (-360, 0, 360):
        turned = shapely.transform(parts, lambda points, turn=turn: points + np.array([turn, 0]))
        is_touching[tree.query(turned, predicate="intersects")[1]] = True
    return is_touching
