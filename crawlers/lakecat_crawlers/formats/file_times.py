"""The times of a file's data, from the ranges of its date and time columns."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from lakecat_crawlers.common.duck_types import is_instant
from lakecat_crawlers.formats.layout import Field, Schema, leaves
from lakecat_crawlers.formats.statistics import Statistics
from lakecat_crawlers.records import FileTime

# Each is a row in the catalog for every file. By any further column, a file has the time of its whole dataset.
_MOST_COLUMNS = 4
_EPOCH, _REST_OF_DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1, microseconds=-1)


def column_times(schema: Schema, statistics: Statistics) -> Iterator[FileTime]:
    for place, field in _time_columns(schema):
        unit, rest = (86400, _REST_OF_DAY) if field.type == "DATE" else (10.0**-field.scale, timedelta())
        low, high = statistics.lows[place], statistics.highs[place]
        with suppress(OverflowError):  # as for the infinite ends of a range that is unknown or empty
            start, end = (_EPOCH + timedelta(seconds=raw * unit) for raw in (low, high))
            yield FileTime(field.name, start, end + rest)


@lru_cache(maxsize=16)
def _time_columns(schema: Schema) -> list[tuple[int, Field]]:
    plain = ((place, leaf) for place, leaf in enumerate(leaves(schema)) if len(leaf.path) == 1 and not leaf.is_repeated)
    return [(place, leaf.field) for place, leaf in plain if is_instant(leaf.field.type)][:_MOST_COLUMNS]
