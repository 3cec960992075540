"""A WGS 84 box that holds everything inside a box in another CRS.

PROJ's own `transform_bounds` returns the bounds of its sample points, and so cuts off whatever bulges out between
them. An area search must not miss, so the samples are padded by how much the rim can bend between two of them.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.crs import is_wgs84, properties
from lakecat_crawlers.records import Box

Floats = NDArray[np.float64]

_COARSE_STEPS, _FINE_STEPS, _GRID_STEPS, _WINDOW_STEPS = 16, 512, 200, 33
_LOOSE_DEGREES = 0.002
# A datum shift there and back does not land on quite the same number.
_ROUND_TRIP_DEGREES = 1e-7
_SMALL_DEGREES, _SHIFT_DEGREES = 10.0, 1e-4


def to_wgs84(box: Box, crs: str) -> Box | None:
    """None if the coordinates cannot be in that CRS, or the CRS is not on Earth."""
    if is_wgs84(crs):
        return boxes.normalized(box) if boxes.is_on_globe(box) else None
    if threading.current_thread() is threading.main_thread():
        return _cover(box, crs)
    return _projecting_thread(os.getpid()).submit(_cover, box, crs).result()


def from_wgs84(box: Box, crs: str, data: Box | None = None) -> list[Box] | None:
    """Boxes in the CRS that hold all of one that does not wrap. None if it does not lie smoothly on that map.

    `data` are the bounds of what is looked for, which may have longitudes past 180.
    """
    found: Box | None = Box(*map(float, box))
    if not is_wgs84(crs):
        found = projection.window(box, data) if (projection := _projection(crs)) else None
    if found is None or not (degrees := properties(crs).degrees_per_unit):
        return found and [found]
    turned = (found._replace(west=found.west + by / degrees, east=found.east + by / degrees) for by in (-360, 360))
    return [found, *(one for one in turned if not data or (one.west <= data.east and one.east >= data.west))]


@cache
def _projecting_thread(_process: int) -> ThreadPoolExecutor:
    """pyproj sets a transformer up again, slowly, for each thread that uses it. A forked process needs its own."""
    return ThreadPoolExecutor(1)


def _cover(box: Box, crs: str) -> Box | None:
    projection = _projection(crs)
    return projection.cover(box) if projection else None


@lru_cache(maxsize=256)
def _projection(crs: str) -> "_Projection | None":
    import pyproj

    try:
        return _Projection(crs)
    except pyproj.exceptions.ProjError:
        return None


@lru_cache
def _unit_rim(steps: int) -> tuple[Floats, Floats]:
    """The four sides of the unit square, one after the other, each with both of its corners."""
    up = np.linspace(0.0, 1.0, steps + 1)
    zero, one = np.zeros_like(up), np.ones_like(up)
    return np.concatenate([up, one, up[::-1], zero]), np.concatenate([zero, up, one, up[::-1]])


class _Projection:
    def __init__(self, label: str) -> None:
        import pyproj

        crs = pyproj.CRS(label).to_2d()
        self._transform = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True).transform
        self._degrees_per_unit = np.degrees(crs.axis_info[0].unit_conversion_factor) if crs.is_geographic else None
        self._degree = boxes.METRES_PER_DEGREE / crs.axis_info[0].unit_conversion_factor
        # A pole is a point in some projections and a line in others.
        meridians = np.linspace(-180.0, 180.0, 13)
        self._poles = {
            pole: [(x, y) for x, y in np.transpose(self._project(meridians, np.full(13, pole))).tolist()]
            for pole in (-90.0, 90.0)
        }

    def cover(self, box: Box) -> Box | None:
        if self._degrees_per_unit:
            if not boxes.is_on_globe(Box(*(value * self._degrees_per_unit for value in box))):
                return None
            if box.west > box.east:
                box = box._replace(east=box.east + 360 / self._degrees_per_unit)
        elif box.west > box.east:
            return None
        found = self._from_rim(box, _COARSE_STEPS) or self._from_grid(box)
        if found is None:
            return None
        for pole, points in self._poles.items():
            if any(box.west <= x <= box.east and box.south <= y <= box.north for x, y in points):
                found = Box(-180.0, min(found.south, pole), 180.0, max(found.north, pole))
        return boxes.normalized(found)

    def window(self, box: Box, data: Box | None) -> Box | None:
        if data and not self._degrees_per_unit and self._runs_off_the_map(data):
            return None
        axes = np.linspace(box.west, box.east, _WINDOW_STEPS), np.linspace(box.south, box.north, _WINDOW_STEPS)
        longitudes, latitudes = np.meshgrid(*axes)
        points = np.array(self._project(longitudes, latitudes))
        if not np.isfinite(points).all():
            return None
        back = self._transform(*points)
        with np.errstate(invalid="ignore"):
            drift = np.maximum(np.abs((back[0] - longitudes + 180) % 360 - 180), np.abs(back[1] - latitudes))
        if not drift.max() < _LOOSE_DEGREES:
            return None
        bend = max(np.abs(np.diff(points, 2, axis=axis)).max() for axis in (1, 2))
        # The way here may take another datum shift than the way back.
        slack = 2 * drift.max() + _SHIFT_DEGREES
        margin = bend + slack * (1 / self._degrees_per_unit if self._degrees_per_unit else self._degree)
        return Box(*(points.min(axis=(1, 2)) - margin).tolist(), *(points.max(axis=(1, 2)) + margin).tolist())

    def _runs_off_the_map(self, box: Box) -> bool:
        """A cylinder goes on past the antimeridian, where one place has two values of x."""
        x, y = np.array([box.west, box.east]), np.full(2, (box.south + box.north) / 2)
        back = self._project(*self._transform(x, y))[0]
        return bool((np.isfinite(back) & (np.abs(back - x) > self._degree)).any())

    def _project(self, longitudes: Floats, latitudes: Floats) -> tuple[Floats, Floats]:
        x, y = self._transform(longitudes, latitudes, direction="INVERSE")
        return x, y

    def _from_rim(self, box: Box, steps: int) -> Box | None:
        """None if part of the rim lies off the map, as the corners of a world map do."""
        across, up = _unit_rim(steps)
        x, y = box.west + across * (box.east - box.west), box.south + up * (box.north - box.south)
        points = np.array(self._transform(x, y))
        if not np.isfinite(points).all():
            return None
        low, high = points.min(axis=1), points.max(axis=1)
        if (high - low).max() > _SMALL_DEGREES:
            if not self._is_on_map(x, y, points, box).all():
                return None
            points[0] = np.unwrap(points[0], period=360.0)
            low, high = points.min(axis=1), points.max(axis=1)
        sides = points.reshape(2, 4, steps + 1)
        # A smooth curve leaves its samples by an eighth of their second difference; twice that is the margin.
        margin = np.abs(sides[..., 2:] - 2 * sides[..., 1:-1] + sides[..., :-2]).max(axis=(1, 2)) / 4
        if margin.max() > _LOOSE_DEGREES and steps < _FINE_STEPS:
            return self._from_rim(box, _FINE_STEPS)
        margin += _ROUND_TRIP_DEGREES
        return Box(*(low - margin).tolist(), *(high + margin).tolist())

    def _from_grid(self, box: Box) -> Box | None:
        x, y = np.meshgrid(np.linspace(box.west, box.east, _GRID_STEPS), np.linspace(box.south, box.north, _GRID_STEPS))
        points = np.array(self._transform(x, y))
        is_on_map = self._is_on_map(x, y, points, box)
        if not is_on_map.any():
            return None
        points[:, ~is_on_map] = np.nan
        # Towards the edge of the map the steps grow, so the last sample may be a few steps short of it.
        steps = np.concatenate([np.abs(np.diff(points, axis=axis)).reshape(2, -1) for axis in (1, 2)], axis=1)
        if np.isnan(steps).all():
            return boxes.WORLD
        margin = 4 * np.nanmax(steps, axis=1)
        low, high = np.nanmin(points, axis=(1, 2)) - margin, np.nanmax(points, axis=(1, 2)) + margin
        return Box(*low.tolist(), *high.tolist())

    def _is_on_map(self, x: Floats, y: Floats, points: Floats, box: Box) -> NDArray[np.bool_]:
        """Some projections answer for points outside the map too; those do not lead back to where they were."""
        is_finite: NDArray[np.bool_] = np.isfinite(points[0]) & np.isfinite(points[1])
        if self._degrees_per_unit:
            return is_finite
        back_x, back_y = self._project(points[0], points[1])
        tolerance = max(box.east - box.west, box.north - box.south, 1.0) / 100
        with np.errstate(invalid="ignore"):
            is_same_row = np.abs(back_y - y) <= tolerance
            # A cylinder goes on past the antimeridian, and leads back to the other end of the same row.
            is_wrapped = np.abs(back_y - y) <= tolerance * 1e-6
            return is_finite & is_same_row & ((np.abs(back_x - x) <= tolerance) | is_wrapped)
