"""The cover of a geometry column, from its rows."""

from collections.abc import Sequence

import shapely

from lakecat_crawlers.geo.covers import Cover
from lakecat_crawlers.geo.crs import is_wgs84
from lakecat_crawlers.records import Box, ExtentRecord
from lakecat_crawlers.rows.geometry import geometries
from lakecat_crawlers.rows.reader import RowReader


def cover_of(table: RowReader, extent: ExtentRecord) -> Sequence[Box]:
    """Empty unless every shape is known, and is straight-edged in one CRS."""
    if (
        not extent.crs
        or (extent.column == "footprint" and extent.column not in table.types)  # the tiles of a GeoPackage
        or extent.edges != "planar"
        or any("Curve" in one or "Circ" in one for one in extent.geometry_types or ())
    ):
        return ()
    cover = Cover(extent.crs)
    for shapes in geometries(table, extent.column):
        if shapely.is_missing(shapes).any():
            return ()
        if is_wgs84(extent.crs):  # a stray such as -9999 is in no extent either
            bounds = abs(shapely.bounds(shapes))
            shapes = shapes[~((bounds[:, ::2].min(axis=1) > 360) | (bounds[:, 1::2].min(axis=1) > 90.001))]
        cover.add(shapes)
    return cover.boxes()
