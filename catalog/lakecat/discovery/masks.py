"""The area that the `mask` of a read stands for: a shape as `--intersects` takes it, or a place."""

import os
import re
from typing import Any

from lakecat.discovery.area_options import area_of
from lakecat.discovery.areas import Area
from lakecat.store.file import CatalogFile

# The start of WKT or GeoJSON, or the end of a file's name.
_IS_SHAPE = re.compile(
    r"^\s*(\{|SRID=|(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*Z?M?\s*(\(|EMPTY))"
    r"|\.(gpkg|shp|fgb|(geo)?json|kml|gpx|zip|(geo)?parquet|wkt|txt)$",
    re.IGNORECASE,
)


def mask_of(file: CatalogFile, given: Any) -> Area | None:
    is_place = isinstance(given, str) and not (_IS_SHAPE.search(given) or os.path.isfile(os.path.expanduser(given)))
    return area_of(None, None, None, None, None if is_place else given, given if is_place else None, file)
