"""Takes collections and multi-part geometries apart."""

from typing import Any

import numpy as np
import shapely


def single_parts(shapes: Any) -> Any:
    """An array of the points, lines and polygons in some shapes, however deep they are nested."""
    parts = np.asarray(shapes, dtype=object)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return parts
