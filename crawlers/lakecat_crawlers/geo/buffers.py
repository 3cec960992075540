"""Widens shapes of longitude and latitude by a distance on the ground."""

import math
from typing import Any

import numpy as np
import shapely

# Of latitude, at the equator, where it is shortest. A buffer's arcs are chords, which fall short by a little.
_METRES_PER_DEGREE = 110_574 * 0.995
# A degree of longitude shrinks towards the poles, so a tall shape is widened band by band.
_BAND_DEGREES = 2


def widened(shape: Any, metres: float) -> Any:
    """It holds all that is within that distance, and little more. Beside the antimeridian it reaches past 180."""
    if metres <= 0 or shape.is_empty:
        return shape
    degrees, (west, south, east, north) = metres / _METRES_PER_DEGREE, shape.bounds
    edges, pieces = np.linspace(south, north, math.ceil((north - south) / _BAND_DEGREES) + 1), []
    for low, high in zip(edges, edges[1:] if len(edges) > 1 else edges, strict=False):
        piece = shape if len(edges) < 3 else shapely.intersection(shape, shapely.box(west - 1, low, east + 1, high))
        if (furthest := max(abs(low), abs(high)) + degrees) < 89:
            squeeze = np.array([math.cos(math.radians(furthest)), 1])
            round_piece = shapely.transform(piece, squeeze.__rmul__).buffer(degrees, quad_segs=12)
            pieces.append(shapely.transform(round_piece, squeeze.__rtruediv__))
        elif not piece.is_empty:
            pieces.append(shapely.box(-180, max(-90, low - degrees), 180, min(90, high + degrees)))
    return shapely.union_all(pieces)
