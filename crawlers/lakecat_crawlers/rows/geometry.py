"""The geometries of a table, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyproj
import shapely

from lakecat_crawlers.geo.crs import is_wgs84
from lakecat_crawlers.records import ColumnRecord, SourceError
from lakecat_crawlers.rows.geometry_columns import decoded, holders, selected
from lakecat_crawlers.rows.reader import RowReader, held_as


def geometries(table: RowReader, column: str) -> Iterator[Any]:
    """An array for each batch, without the rows that have no value. What cannot be parsed is None.

    `column` is a geometry column, or a pair of number columns written as `longitude,latitude`.
    """
    encoding = next((one.encoding for one in table.stored.extents if one.column == column), None)
    for batch in filled_batches(table, column, encoding):
        with table.reading():
            if batch.num_columns == 2:
                found = (points := decoded(batch, encoding))[~shapely.is_missing(points)]
            else:
                found = decoded(batch, encoding) if encoding else _as_stored(batch.column(0))
        yield found


def _as_stored(values: Any) -> Any:
    try:
        with np.errstate(invalid="ignore"):
            return shapely.from_wkb(np.array(values.to_pylist(), dtype=object), on_invalid="ignore")
    except NotImplementedError:
        raise SourceError("It has curves, which cannot be tested") from None


def filled_batches(table: RowReader, column: str, encoding: str | None) -> Iterator[Any]:
    """Arrow tables of just that column or pair, without nulls."""
    if not (names := holders(column, table.types)):
        raise SourceError(f"There is no column {column!r}")
    if column in table.types and not encoding and held_as(table.types[column]) != "BLOB":  # GeoArrow's lists
        table = table.reopened(replace(table.stored, columns=[ColumnRecord(column, "GEOMETRY", 1)]))
    for batch in table.batches(names):
        with table.reading():
            found = selected(batch, column).drop_null()
        yield found


def in_degrees(values: Any, crs: str) -> Any:
    if is_wgs84(crs):
        return values
    transformer = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    return shapely.transform(values, lambda points: np.column_stack(transformer.transform(*points.T)))
