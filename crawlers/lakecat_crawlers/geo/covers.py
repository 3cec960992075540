"""Finds a cover: a few hundred boxes that hold all of some shapes, and little else.

The shapes are drawn on a grid in their own CRS, in time that grows only with their vertices. The grid is then cut into
rectangles, each time where that leaves out the most empty cells, and those are taken to WGS 84.
"""

import heapq
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.parts import single_parts
from lakecat_crawlers.geo.reproject import to_wgs84
from lakecat_crawlers.records import Box

MOST_BOXES = 256
# Edges lie on a grid of hundredths of a degree, about a kilometre, so that no box points to a house.
STEPS_PER_DEGREE = 100
_CELLS_PER_BOX, _MOST_HELD, _MOST_VERTICES, _PIECES_PER_EDGE = 4, 500_000, 1_000_000, 4
# A rectangle of cells: its first row, the row after its last, and the same of its columns.
_Cells = tuple[int, int, int, int]


class Cover:
    """Takes shapes batch by batch. Their edges are straight in the CRS."""

    def __init__(self, crs: str, most_boxes: int = MOST_BOXES) -> None:
        self._crs, self._most_boxes, self._held = crs, most_boxes, np.empty((0, 4))

    def add(self, shapes: Any) -> None:
        parts = single_parts(shapes)
        bounds = shapely.bounds(parts)
        parts, bounds = (one[np.isfinite(bounds).all(axis=1)] for one in (parts, bounds))
        if len(parts):
            grid = _Grid(bounds, self._most_boxes)
            is_large = (bounds[:, 2:] - bounds[:, :2] > 2 * grid.cell).any(axis=1)
            grid.draw_boxes(bounds[~is_large])
            grid.draw_shapes(parts[is_large])
            self.add_boxes(grid.runs())

    def add_boxes(self, bounds: Any) -> None:
        """Rows of xmin, ymin, xmax and ymax."""
        self._held = np.concatenate([self._held, bounds])
        if len(self._held) > _MOST_HELD:
            self._held = self._grid().runs()

    def boxes(self) -> tuple[Box, ...]:
        """None crosses the antimeridian. There are none if some of the shapes are not on Earth."""
        if not len(self._held):
            return ()
        grid = self._grid()
        whole = to_wgs84(Box(*grid.bounds_of((0, len(grid.filled), 0, grid.filled.shape[1]))), self._crs) or boxes.WORLD
        # More boxes than there are steps of the final grid would say nothing more.
        steps = (boxes.width(whole) * STEPS_PER_DEGREE + 1) * ((whole.north - whole.south) * STEPS_PER_DEGREE + 1)
        rectangles = _rectangles(grid.filled, min(self._most_boxes, int(steps)))
        found = [to_wgs84(Box(*grid.bounds_of(cells)), self._crs) for cells in rectangles]
        snapped = (_snapped(half) for box in found if box for half in boxes.halves(box))
        return tuple(dict.fromkeys(snapped)) if all(found) else ()

    def _grid(self) -> "_Grid":
        (grid := _Grid(self._held, self._most_boxes)).draw_boxes(self._held)
        return grid


class _Grid:
    """The sides of its cells are powers of two, so that those of a finer grid fall within them."""

    def __init__(self, bounds: Any, most_boxes: int) -> None:
        self._low, self._high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
        span = np.maximum(self._high - self._low, np.maximum(np.abs(self._low), 1) * 1e-6)
        self.cell = 2.0 ** np.ceil(np.log2(span / (_CELLS_PER_BOX * most_boxes)))
        self._origin = np.floor(self._low / self.cell)
        self.filled = np.zeros(self._places(self._high)[::-1] + 1, bool)

    def _places(self, points: Any) -> Any:
        return (np.floor(np.clip(points, self._low, self._high) / self.cell) - self._origin).astype(np.intp)

    def draw_boxes(self, bounds: Any) -> None:
        (left, bottom), (right, top) = self._places(bounds[:, :2]).T, self._places(bounds[:, 2:]).T
        is_small = (right - left <= 1) & (top - bottom <= 1)
        for row, column in ((bottom, left), (bottom, right), (top, left), (top, right)):
            self.filled[row, column] = True
        if not is_small.all():
            left, bottom, right, top = (edge[~is_small] for edge in (left, bottom, right + 1, top + 1))
            steps = np.zeros(np.add(self.filled.shape, 1), np.int32)
            for row, column, step in ((bottom, left, 1), (bottom, right, -1), (top, left, -1), (top, right, 1)):
                np.add.at(steps, (row, column), step)
            self.filled |= steps.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1] > 0

    def draw_shapes(self, parts: Any) -> None:
        is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
        lines = np.concatenate([parts[~is_polygon], shapely.get_rings(parts[is_polygon])])
        points, line = shapely.get_coordinates(lines, return_index=True)
        for start in range(0, len(points), _MOST_VERTICES):
            some = slice(start, start + _MOST_VERTICES + 1)
            self._draw_edges(points[some], line[some])
        if is_polygon.any():
            # No edge passes through a run of empty cells, so one point says whether all of it is inside a polygon.
            gaps = self.runs(of_filled=False)
            centres = shapely.points((gaps[:, :2] + gaps[:, 2:]) / 2)
            self.draw_boxes(gaps[shapely.STRtree(centres).query(parts[is_polygon], predicate="intersects")[1]])

    def _draw_edges(self, points: Any, line: Any) -> None:
        """A long edge is cut into pieces of about a cell, or into longer ones if there would be too many."""
        is_finite = np.isfinite(points).all(axis=1)
        points, line = points[is_finite], line[is_finite]
        starts, steps = (one[line[:-1] == line[1:]] for one in (points[:-1], np.diff(points, axis=0)))
        lengths = np.abs(steps / self.cell).max(axis=1, initial=0)
        counts = (lengths / max(1, lengths.sum() / (_PIECES_PER_EDGE * len(lengths) + 100_000))).astype(np.intp) + 1
        edge = np.repeat(np.arange(len(counts)), counts)
        piece = np.arange(len(edge)) - np.repeat(counts.cumsum() - counts, counts)
        one, other = (starts[edge] + steps[edge] * (at / counts[edge])[:, None] for at in (piece, piece + 1))
        rounding = self.cell * 1e-6
        self.draw_boxes(np.hstack([np.minimum(one, other) - rounding, np.maximum(one, other) + rounding]))

    def runs(self, of_filled: bool = True) -> Any:
        """The bounds of each run of cells in a row. They stop just short of the next cell."""
        changes = np.diff(np.pad(self.filled == of_filled, ((0, 0), (1, 1))), axis=1)
        rows, columns = np.nonzero(changes)
        low = (np.column_stack([columns[::2], rows[::2]]) + self._origin) * self.cell
        high = np.nextafter((np.column_stack([columns[1::2], rows[::2] + 1]) + self._origin) * self.cell, -np.inf)
        return np.clip(np.hstack([low, high]), np.tile(self._low, 2), np.tile(self._high, 2))

    def bounds_of(self, cells: _Cells) -> list[float]:
        corners = (np.array([[cells[2], cells[0]], [cells[3], cells[1]]]) + self._origin) * self.cell
        found: list[float] = np.clip(corners, self._low, self._high).ravel().tolist()
        return found


def _rectangles(filled: Any, most: int) -> list[_Cells]:
    queue: list[tuple[float, _Cells, list[_Cells]]] = []

    def offer(cells: _Cells) -> None:
        gain, halves = _best_cut(filled, cells)
        heapq.heappush(queue, (-gain, cells, halves))

    offer(_shrunk(filled, (0, len(filled), 0, filled.shape[1])))
    while len(queue) < most and queue[0][0] < 0:
        for half in heapq.heappop(queue)[2]:
            offer(_shrunk(filled, half))
    return [cells for _, cells, _ in queue]


def _shrunk(filled: Any, cells: _Cells) -> _Cells:
    bottom, top, left, right = cells
    rows, columns = (np.flatnonzero(filled[bottom:top, left:right].any(axis=axis)) for axis in (1, 0))
    return bottom + int(rows[0]), bottom + int(rows[-1]) + 1, left + int(columns[0]), left + int(columns[-1]) + 1


def _best_cut(filled: Any, cells: _Cells) -> tuple[float, list[_Cells]]:
    """The empty cells that a cut leaves out, and the two halves. A hole is reached only by several cuts."""
    bottom, top, left, right = cells
    part = filled[bottom:top, left:right]
    if not (empty := part.size - np.count_nonzero(part)):
        return 0, []
    gain, at, is_between_rows = max((*cut, own is part) for own in (part, part.T) for cut in _cut_between_rows(own))
    if gain < empty / 8:
        is_between_rows = len(part) >= part.shape[1]
        gain, at = empty / 8, max(part.shape) // 2
    if is_between_rows:
        return gain, [(bottom, bottom + at, left, right), (bottom + at, top, left, right)]
    return gain, [(bottom, top, left, left + at), (bottom, top, left + at, right)]


def _cut_between_rows(part: Any) -> Iterator[tuple[float, int]]:
    if len(rows := np.flatnonzero(part.any(axis=1))) > 1:
        firsts, lasts = part.argmax(axis=1)[rows], part.shape[1] - part[:, ::-1].argmax(axis=1)[rows]

        def areas(order: slice) -> Any:
            widths = np.maximum.accumulate(lasts[order]) - np.minimum.accumulate(firsts[order])
            return (widths * (np.abs(rows[order] - rows[order][0]) + 1))[order]

        kept = areas(slice(None))[:-1] + areas(slice(None, None, -1))[1:]
        yield float(part.size - kept.min()), int(rows[kept.argmin() + 1])


def _snapped(box: Box) -> Box:
    west, south = (math.floor(edge * STEPS_PER_DEGREE - 1e-6) / STEPS_PER_DEGREE for edge in box[:2])
    east, north = (math.ceil(edge * STEPS_PER_DEGREE + 1e-6) / STEPS_PER_DEGREE for edge in box[2:])
    return Box(max(west, -180.0), max(south, -90.0), min(east, 180.0), min(north, 90.0))
