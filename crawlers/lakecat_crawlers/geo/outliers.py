"""Tells data from what only stands for "no position": outliers such as -9999, and strays at 0,0."""

from typing import Any

from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.crs import properties
from lakecat_crawlers.records import Box

_NO_DATA = (999, 9999, 99_999, 999_999, 9_999_999)
# Beyond this, no projection has a place on Earth, even in feet.
_FARTHEST = 1e9
_ROUNDING = 1e-4


def _limits(crs: str) -> tuple[float, float]:
    degrees = properties(crs).degrees_per_unit
    return (360 / degrees + _ROUNDING, 90 / degrees + _ROUNDING) if degrees else (_FARTHEST, _FARTHEST)


def _degree(crs: str) -> float:
    """About a degree, in the units of the CRS."""
    return 1 / (properties(crs).degrees_per_unit or 1 / boxes.METRES_PER_DEGREE)


def may_have_outliers(native: Box, crs: str) -> bool:
    """Whether these bounds may be those of sound data and a few values that are not."""
    x, y = _limits(crs)
    if max(abs(native.west), abs(native.east)) > x or max(abs(native.south), abs(native.north)) > y:
        return native.west <= x and native.east >= -x and native.south <= y and native.north >= -y
    is_no_data = (abs(across) in _NO_DATA and abs(up) in _NO_DATA for across, up in (native[:2], native[2:]))
    return native[:2] != native[2:] and any(is_no_data)


def may_have_strays_at_origin(native: Box, crs: str) -> bool:
    """Whether 0,0 is on the rim of these bounds, and they reach far from it."""
    holds_origin = native.west <= 0 <= native.east and native.south <= 0 <= native.north
    return holds_origin and 0 in native and max(map(abs, native)) > 2 * _degree(crs)


class Sieve:
    """Takes the bounds of shapes batch by batch. Values are outliers only while most of the others are on Earth."""

    def __init__(self, crs: str) -> None:
        self._limits, self._degree = _limits(crs), _degree(crs)
        self._boxes: list[Box] = []
        self._on_earth = self._off_earth = self._no_data = self._at_origin = self._near_origin = 0

    def add(self, bounds: Any) -> None:
        """Rows of xmin, ymin, xmax and ymax, which are NaN for a shape with no coordinates."""
        import numpy as np

        bounds = bounds[~np.isnan(bounds).any(axis=1)]
        limits, sizes = np.tile(self._limits, 2), np.abs(bounds)
        is_beyond, is_marker = sizes > limits, np.isin(sizes, _NO_DATA)
        is_no_data = is_marker.all(axis=1) | (is_marker & is_beyond).any(axis=1)
        is_outlier, is_origin = is_no_data | is_beyond.any(axis=1), ~sizes.any(axis=1)
        self._no_data += int(is_no_data.sum())
        self._off_earth += int((is_outlier & ~is_no_data).sum())
        self._on_earth += int((~is_outlier & ~is_origin).sum())
        self._at_origin += int(is_origin.sum())
        gap = np.maximum(bounds[:, :2], -bounds[:, 2:]).max(axis=1)
        self._near_origin += int(((gap <= self._degree) & ~is_origin & ~is_outlier).sum())
        # What a shape has on Earth still counts, so that no search misses a line with one bad vertex.
        reaches_earth = (bounds[:, :2] <= limits[:2]).all(axis=1) & (bounds[:, 2:] >= -limits[:2]).all(axis=1)
        reach = limits.round()
        if len(kept := bounds[reaches_earth & ~is_marker.all(axis=1)].clip(-reach, reach)):
            self._boxes.append(Box(*kept[:, :2].min(axis=0).tolist(), *kept[:, 2:].max(axis=0).tolist()))

    @property
    def outliers(self) -> int:
        """0 if there are so many that it must be the CRS that is wrong."""
        is_sound = self._on_earth > self._off_earth or (self._at_origin > 0 and not self._off_earth)
        return self._off_earth + self._no_data if is_sound else 0

    @property
    def without_outliers(self) -> Box | None:
        return boxes.envelope(self._boxes)

    @property
    def strays_at_origin(self) -> int:
        """The points at 0,0, if all other data is far from there."""
        return self._at_origin if self._on_earth and not self._near_origin else 0
