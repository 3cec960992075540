"""Gathers the null counts and ranges of a raw file's columns, and places the file by its longitudes and latitudes."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import inf, nan
from typing import NamedTuple

from lakecat_crawlers.common.nested_columns import Path
from lakecat_crawlers.formats.layout import LONGITUDE_LATITUDE, Geometry, Leaf, Note, Schema, leaves
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.statistics import Statistics
from lakecat_crawlers.geo import boxes, crs
from lakecat_crawlers.geo.coordinates import coordinate_pairs
from lakecat_crawlers.records import Box, FileBox

_NOT_READ = "only a part of the file was read. Crawl with --exact"
_OUT_OF_RANGE = "its coordinates are out of range for degrees. If they are metres, run `lakecat set --crs`"


class Range:
    """The lowest and highest of some numbers. A date counts days since 1970, and a time microseconds.

    For a column that may be a coordinate, it also keeps the range without stray values, such as 999 for "no fix".
    """

    def __init__(self, name: str = "") -> None:
        self.low, self.high, self.low_degrees, self.high_degrees = inf, -inf, inf, -inf
        self.most_degrees, self._surplus_in_degrees, self.outliers = most_degrees(name), 0, 0

    def add(self, numbers: Collection[float]) -> None:
        if numbers:
            self.low, self.high = min(self.low, min(numbers)), max(self.high, max(numbers))
        if self.most_degrees:
            degrees = [number for number in numbers if abs(number) <= self.most_degrees]
            self._surplus_in_degrees += 2 * len(degrees) - len(numbers)
            self.outliers += len(numbers) - len(degrees)
            self.low_degrees = min(self.low_degrees, min(degrees, default=inf))
            self.high_degrees = max(self.high_degrees, max(degrees, default=-inf))

    @property
    def is_in_degrees(self) -> bool:
        return self._surplus_in_degrees >= 0


@lru_cache(maxsize=1024)
def most_degrees(name: str) -> int | None:
    """None for a column whose name rules out that it is a coordinate."""
    return 360 if re.search("lon|lng", name, re.IGNORECASE) else 90 if "lat" in name.lower() else None


class Measure(NamedTuple):
    nulls: float = nan
    range: Range | None = None


@lru_cache(maxsize=16)
def leaves_and_pairs(schema: Schema) -> tuple[list[Leaf], list[tuple[int, int]]]:
    """A schema's leaves, and the places of each longitude and latitude among them."""
    found = leaves(schema)
    return found, coordinate_pairs((leaf.path, None if leaf.is_repeated else leaf.field.type) for leaf in found)


def summary_of(schema: Schema, row_count: int, measured: Mapping[Path, Measure]) -> FileSummary:
    """`measured` has only columns of which every value was seen."""
    columns, pairs = leaves_and_pairs(schema)
    found = [Measure() if leaf.is_repeated else measured.get(leaf.path, Measure()) for leaf in columns]
    ends = [(own.low, own.high) if own else (inf, -inf) if nulls == row_count else (-inf, inf) for nulls, own in found]
    statistics = Statistics([one.nulls for one in found], [low for low, _ in ends], [high for _, high in ends])
    placed = [_placed(columns, pair, [found[at].range for at in pair], pair == pairs[0]) for pair in pairs]
    return FileSummary(
        schema,
        row_count,
        statistics,
        geometries=tuple(geometry for geometry, _, _ in placed),
        boxes=tuple(box for _, box, _ in placed if box),
        notes=tuple(note for _, _, note in placed if note),
    )


def _placed(
    columns: list[Leaf], pair: tuple[int, int], ranges: Sequence[Range | None], is_primary: bool
) -> tuple[Geometry, FileBox | None, Note | None]:
    name, (x, y) = ",".join(".".join(columns[index].path) for index in pair), ranges
    geometry = Geometry(name, LONGITUDE_LATITUDE, pair, crs.DEFAULT.label, "inferred", is_primary, types=("Point",))
    if x and y and x.is_in_degrees and y.is_in_degrees:
        box = Box(*map(float, (x.low_degrees, y.low_degrees, x.high_degrees, y.high_degrees)))
        if not all(map(math.isfinite, box)):
            return geometry, None, None
        if boxes.is_on_globe(box):
            placed = geometry._replace(method="geometry", outliers=max(x.outliers, y.outliers))
            return placed, FileBox(name, boxes.normalized(box), box), None
    native = Box(*map(float, (x.low, y.low, x.high, y.high))) if x and y else None
    found = FileBox(name, None, native) if native and all(map(math.isfinite, native)) else None
    note = Note("unplaced", f"Column {name!r} cannot be placed: {_OUT_OF_RANGE if x and y else _NOT_READ}.")
    return geometry._replace(is_placed=False, crs_status="invalid" if x and y else "inferred"), found, note
