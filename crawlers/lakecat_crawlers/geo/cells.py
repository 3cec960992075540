"""H3 cells as polygons in longitude and latitude."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from lakecat_crawlers.common import extras
from lakecat_crawlers.records import SourceError

_BASE_CELLS = 122


def cell_number(value: object) -> int | None:
    """The index of a cell that is written in hexadecimal or as a number. None for anything else."""
    if isinstance(value, str) and (written := re.fullmatch(r"\s*(?:0?(8[0-9a-f]{14})|(\d{18}))\s*", value.lower())):
        value = int(written[1], 16) if written[1] else int(written[2])
    if not isinstance(value, int) or value >> 56 != 8:
        return None
    # Each level below the cell's own has three bits, all set.
    unused = (1 << 3 * (15 - (value >> 52 & 15))) - 1
    return value if value & unused == unused and value >> 45 & 127 < _BASE_CELLS else None


def polygons(values: Sequence[object]) -> Any:
    """None for a value that is no cell. A cell on the antimeridian reaches past 180."""
    if not extras.is_installed("h3"):
        raise SourceError(extras.how_to_get("h3"))
    from h3.api import basic_int as h3

    def polygon(number: int | None) -> Any:
        if number is None or not h3.is_valid_cell(number):
            return None
        ring = np.array(h3.cell_to_boundary(number))[:, ::-1]
        if np.ptp(ring[:, 0]) > 180:
            closed = np.unwrap([*ring[:, 0], ring[0, 0]], period=360)
            if abs(closed[-1] - closed[0]) > 180:  # round a pole
                ring, pole = ring[ring[:, 0].argsort()], np.copysign(90, ring[0, 1])
                edge = (ring[0, 1] + ring[-1, 1]) / 2
                return shapely.Polygon([*ring, (180, edge), (180, pole), (-180, pole), (-180, edge)])
            ring[:, 0] %= 360
        return shapely.polygons(ring)

    drawn = {value: polygon(cell_number(value)) for value in set(values)}
    return np.array([drawn[value] for value in values], dtype=object)
