"""Where a raster, a cube or a point cloud lies by its header, and how large its cells are on the ground."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lakecat_crawlers.formats.layout import Geometry, Note
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo.boxes import METRES_PER_DEGREE
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.geo.extents import GeometryColumn, Piece, extent_of
from lakecat_crawlers.records import Box, FileBox

FOOTPRINT = "footprint"
# A map with less distortion than this is taken at its word, so that pixels of 10 m are just that.
_TRUE_ENOUGH = 0.05
# GDAL's six numbers: x is 0 + 1 * column + 2 * row, and y is 3 + 4 * column + 5 * row.
Transform = Sequence[float]


class Footprint(NamedTuple):
    """`box` is in the units of the CRS, and so are the width and height of a `cell`."""

    crs: Crs
    box: Box | None
    cell: tuple[float, float] | None = None


def of_grid(crs: Crs, transform: Transform, width: int, height: int) -> Footprint:
    left, x_across, x_down, top, y_across, y_down = transform
    corners = ((0, 0), (width, 0), (0, height), (width, height))
    xs = [left + x_across * column + x_down * row for column, row in corners]
    ys = [top + y_across * column + y_down * row for column, row in corners]
    cell = math.hypot(x_across, y_across), math.hypot(x_down, y_down)
    if not (all(map(math.isfinite, xs + ys)) and all(cell)):
        return Footprint(crs, None)
    return Footprint(crs, Box(min(xs), min(ys), max(xs), max(ys)), cell)


def of_control_points(crs: Crs, points: Sequence[Sequence[float]], width: int, height: int) -> Footprint:
    """Each point is a column, a row, x and y. The box is that of the best affine fit, widened by its worst error."""
    import numpy as np

    known = np.array([point for point in points if all(map(math.isfinite, point))]).reshape(-1, 4)
    pixels = np.column_stack([np.ones(len(known)), known[:, :2]])
    if len(known) < 3 or np.linalg.matrix_rank(pixels) < 3:
        return Footprint(crs, None)
    places = known[:, 2:]
    if _is_in_degrees(crs) and np.ptp(places[:, 0] % 360) < np.ptp(places[:, 0]) - 180:  # across the antimeridian
        places[:, 0] %= 360
    fit = np.linalg.lstsq(pixels, places)[0]
    found, (x, y) = of_grid(crs, fit.T.ravel().tolist(), width, height), np.abs(pixels @ fit - places).max(0).tolist()
    return found._replace(box=(box := found.box) and Box(box.west - x, box.south - y, box.east + x, box.north + y))


@lru_cache(maxsize=256)
def horizontal(definition: str | None) -> Crs:
    """The CRS without its heights."""
    found = crs_labels.identify(definition)
    if not found.label or crs_labels.is_wgs84(found.label):
        return found
    import pyproj

    parsed = whole = pyproj.CRS(found.label)
    parsed = parsed.sub_crs_list[0] if parsed.is_compound else parsed
    if parsed.is_bound and parsed.source_crs and "id" in parsed.source_crs.to_json_dict():
        parsed = parsed.source_crs
    return found if parsed is whole else crs_labels.identify(parsed.to_wkt())


def placed(
    summary: FileSummary, footprints: Sequence[Footprint], column: str = FOOTPRINT, types: tuple[str, ...] = ()
) -> FileSummary:
    """With its box and its resolution. Of the footprints of several variables or levels, the finest counts."""
    pieces = [Piece(one.crs, on_globe(one), types) for one in footprints]
    extent, why = extent_of(GeometryColumn(column, footprints[0].crs, types), pieces, "declared", True)
    if summary.row_count != 0 and not any(one.box for one in footprints):
        why = "It has no georeferencing, so it cannot be placed."
    geometry = Geometry(
        column, "wkb", (), extent.crs, extent.crs_status, True, types=types or None, method=extent.method
    )._replace(is_placed=not why)
    sizes = [_metres(one, extent.box) for one in footprints]
    return summary._replace(
        geometries=(geometry,),
        boxes=(FileBox(column, extent.box, extent.native_box),) if extent.box or extent.native_box else (),
        notes=(*summary.notes, Note("unplaced", why)) if why else summary.notes,
        metadata=summary.metadata._replace(resolution_metres=min(filter(None, sizes), default=None)),
    )


def on_globe(footprint: Footprint) -> Box | None:
    """A global grid whose cells are centred on the poles, or on 360 degrees, reaches half a cell beyond them."""
    crs, box, cell = footprint
    if not (box and cell and _is_in_degrees(crs)):
        return box
    edges = zip(box, (360, 90, 360, 90), (*cell, *cell), strict=True)
    return Box(*(math.copysign(most, edge) if most < abs(edge) <= most + step else edge for edge, most, step in edges))


def _is_in_degrees(crs: Crs) -> bool:
    return bool(crs.label) and _unit(str(crs.label)) == (True, 1)


def _metres(footprint: Footprint, on_earth: Box | None) -> float | None:
    """The longer side of a cell, where the cells are largest."""
    if not (footprint.cell and footprint.crs.label and on_earth):
        return None
    (width, height), (is_geographic, unit) = footprint.cell, _unit(footprint.crs.label)
    latitude = min(max(0, on_earth.south), on_earth.north)
    if is_geographic:
        return float(f"{max(width * math.cos(math.radians(latitude)), height) * unit * METRES_PER_DEGREE:.3g}")
    longitude = (on_earth.west + on_earth.east) / 2 + 180 * (on_earth.west > on_earth.east)
    scale = _scale(footprint.crs.label, round(longitude), round(latitude, 1))
    if abs(scale - 1) < _TRUE_ENOUGH:
        return float(f"{max(width, height) * unit:.6g}")
    return float(f"{max(width, height) * unit / scale:.3g}")


@lru_cache(maxsize=256)
def _unit(label: str) -> tuple[bool, float]:
    """Whether the CRS is geographic, and its unit in degrees or else in metres."""
    if crs_labels.is_wgs84(label):
        return True, 1
    import pyproj

    crs = pyproj.CRS(label)
    factor = crs.axis_info[0].unit_conversion_factor
    return crs.is_geographic, round(math.degrees(factor), 9) if crs.is_geographic else factor


@lru_cache(maxsize=4096)
def _scale(label: str, longitude: float, latitude: float) -> float:
    """How many metres on the map one on the ground takes, in the direction in which that is least."""
    import pyproj

    try:
        factors = pyproj.Proj(label).get_factors(longitude, latitude)
    except (pyproj.exceptions.ProjError, pyproj.exceptions.CRSError):
        return 1
    scale: float = min(factors.meridional_scale, factors.parallel_scale)
    return scale if 0 < scale < math.inf else 1
