"""Takes a geometry column, or a pair of plain columns written as `x,y`, out of a batch of rows."""

from collections.abc import Collection
from typing import Any

from lakecat_crawlers.geo import shapes


def holders(column: str, names: Collection[str]) -> list[str]:
    """The top-level columns that a geometry or a pair lies in. There are none if one of them is missing."""
    paths = [column] if column in names else column.split(",")
    tops = [path if path in names else path.partition(".")[0] for path in paths]
    return list(dict.fromkeys(tops)) if len(paths) <= 2 and all(top in names for top in tops) else []


def selected(batch: Any, column: str) -> Any:
    """An Arrow table of just that column or pair, out of the structs that it may be in."""
    paths = [column] if column in batch.column_names else column.split(",")
    while not set(paths) <= set(batch.column_names) and batch.flatten().schema != batch.schema:
        batch = batch.flatten()
    return batch.select(paths)


def decoded(batch: Any, encoding: str | None) -> Any:
    """A geometry or None for each row of what `selected` gives. Curves become short straight pieces."""
    if batch.num_columns == 2:
        return shapes.points(*batch.columns)
    return shapes.decode(batch.column(0), encoding or "wkb")
