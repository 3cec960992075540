"""Tells the CRS of each file of a dataset whose files differ in it, as scenes in several UTM zones do.

The catalog has the dataset's systems, and each file's box both in its own CRS and in WGS 84. A file is in the system
that takes the middle of the first box into the second. If several do, its CRS stays unknown.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from lakecat.store.format import Connection
from lakecat_crawlers.geo.crs import is_same

_MIXED = """
    SELECT
        dataset_id, systems, list(coalesce(path, '')),
        list([(box.xmin + box.xmax) / 2, (box.ymin + box.ymax) / 2, box.west, box.south, box.east, box.north])
    FROM (FROM lakecat_store.box WHERE west IS NOT NULL AND xmin IS NOT NULL AND {among}) AS box
    JOIN (
        FROM lakecat_store.extent
        WHERE lakecat_store.is_valid(valid_from, valid_to) AND is_primary AND crs IS NULL AND systems IS NOT NULL
    ) USING (dataset_id, column_name)
    GROUP BY dataset_id, systems"""
# More than any shift between datums, so that two which differ only in that are not told apart by chance.
_SLACK_DEGREES = 0.02


def crs_of_files(cursor: Connection, among: str) -> dict[tuple[int, str], str]:
    """By dataset and path, for the files that pass a condition."""
    found = {}
    for dataset_id, systems, paths, numbers in cursor.execute(_MIXED.format(among=among)).fetchall():
        fits = {label: _fits(transformer, numbers) for label in systems if (transformer := _to_wgs84(label))}
        for at, path in enumerate(paths):
            fitting = [label for label, by_file in fits.items() if by_file[at]]
            if fitting and all(is_same(fitting[0], other) for other in fitting[1:]):
                found[dataset_id, path] = fitting[0]
    return found


def _fits(transformer: Any, numbers: Sequence[Sequence[float]]) -> Any:
    import numpy as np

    x, y, west, south, east, north = np.array(numbers).T
    longitude, latitude = transformer.transform(x, y)
    width = np.where(west > east, 360, 0) + east - west
    with np.errstate(invalid="ignore"):  # what is not on Earth comes back as infinity
        is_between = (longitude - west + _SLACK_DEGREES) % 360 <= width + 2 * _SLACK_DEGREES
    return is_between & (south - _SLACK_DEGREES <= latitude) & (latitude <= north + _SLACK_DEGREES)


@lru_cache(maxsize=256)
def _to_wgs84(label: str) -> Any:
    """None for a CRS that is not on Earth, and for one with heights: the systems have its horizontal part too."""
    import pyproj

    try:
        crs = pyproj.CRS(label)
        return None if crs.is_compound else pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        return None
