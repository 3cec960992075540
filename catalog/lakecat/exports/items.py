"""Finds STAC's items, which are the files and tables that have a place, a page at a time.

A page starts after the key of the one before. So the last is as quick as the first, and a crawl between two pages
repeats and skips nothing. Times and footprints are worked out only for the files at hand. That is why this reads what
`file_times` and `spatial_cover` are made from: DuckDB cannot push a filter on a URI into those.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from lakecat.discovery.areas import Area
from lakecat.discovery.filters import Period
from lakecat.exports.metadata import (
    PLACED,
    DatasetMetadata,
    identifier,
    is_one_of,
    may_be_identified,
    metadata_of,
    narrowed,
)
from lakecat.store.format import Connection, literal
from lakecat_crawlers.records import Box

# A dataset's id, and the path of one of its files. A table's is empty.
Key = tuple[int, str]

_PATH = "coalesce(path, '')"
_CANDIDATES = f"""
    SELECT DISTINCT dataset_id, {_PATH} AS key
    FROM ({{boxes}}) AS box JOIN (SELECT dataset_id, name, source_uri {PLACED}) USING (dataset_id)
    WHERE {{condition}}
    ORDER BY dataset_id, key
    LIMIT {{size}}"""
# An item must have a time. One with no data time has that of its last write, and with neither it is no item.
# The ends of the calendar stand for an open end, since greatest and least pass over a NULL.
_TIMED = f"""
    WITH whole AS (
        SELECT dataset_id, min(first_time) AS first_time, max(last_time) AS last_time
        FROM lakecat_store.data_span
        GROUP BY dataset_id
    ),
    own AS (
        SELECT dataset_id, path, min(first_time) AS first_time, max(last_time) AS last_time
        FROM lakecat_store.file_span
        WHERE {{among}}
        GROUP BY dataset_id, path
    ),
    timed AS (
        SELECT
            dataset_id, path, size_bytes, coalesce(file.modified_at, measure.modified_at) AS written_at,
            coalesce(own.first_time, whole.first_time) AS data_start,
            coalesce(own.last_time, whole.last_time) AS data_end, coalesce(data_start, data_end) IS NOT NULL AS is_dated,
            if(is_dated, greatest(data_start, '0001-01-01 00:00:00Z'::TIMESTAMPTZ), written_at) AS first_time,
            if(is_dated, least(data_end, '9999-12-31 23:59:59Z'::TIMESTAMPTZ), written_at) AS last_time
        FROM (SELECT DISTINCT dataset_id, path FROM lakecat_store.box WHERE {{among}})
        LEFT JOIN (FROM lakecat_store.file WHERE {{among}}) AS file USING (dataset_id, path)
        LEFT JOIN own USING (dataset_id, path)
        LEFT JOIN whole USING (dataset_id)
        LEFT JOIN (
            SELECT dataset_id, modified_at FROM lakecat_store.measure WHERE lakecat_store.is_valid(valid_from, valid_to)
        ) AS measure USING (dataset_id)
    )
    SELECT
        dataset_id, {_PATH}, name, uri, lakecat_store.file_uri(source_uri, path), size_bytes, first_time, last_time,
        is_dated
    FROM timed JOIN (SELECT dataset_id, name, uri, source_uri FROM lakecat_store.valid_dataset) USING (dataset_id)
    WHERE first_time IS NOT NULL AND {{overlaps}}"""
_FOOTPRINTS = f"""
    SELECT dataset_id, {_PATH} AS key, list([west, south, east, north])
    FROM lakecat_store.finest_box
    WHERE west IS NOT NULL AND {{among}}
    GROUP BY dataset_id, key"""
# So many candidates are looked at first, so that a small search knows how many it matches. If they do not fill the
# page, each further batch is larger.
_FIRST_BATCH, _GROWTH, _MOST_LISTED = 1000, 16, 2000


class ItemFilter(NamedTuple):
    """An item must pass all that is given."""

    dataset_ids: Collection[int] | None = None
    ids: Collection[str] | None = None
    area: Area | None = None
    period: Period | None = None


class Item(NamedTuple):
    """`uri` is None for a table. Unless it `is_dated`, its time is that of its last write."""

    key: Key
    id: str
    uri: str | None
    size_bytes: int | None
    start: datetime
    end: datetime
    is_dated: bool


class ItemPage(NamedTuple):
    """Each item with its dataset and its boxes. `total` counts the matches from its start, if all were looked at."""

    entries: list[tuple[Item, DatasetMetadata, list[Box]]]
    last_key: Key | None
    total: int | None


def page_of(cursor: Connection, wanted: ItemFilter, after: Key | None, limit: int) -> ItemPage:
    """`last_key` is where the next page starts, if there is one."""
    found: list[Item] = []
    total = None
    for keys, is_last in _candidates(cursor, wanted, after, max(limit + 1, _FIRST_BATCH)):
        found += (item for item in _timed(cursor, keys, wanted.period) if wanted.ids is None or item.id in wanted.ids)
        total = len(found) if is_last else None
        if len(found) > limit:
            break
    if not (items := found[:limit]):
        return ItemPage([], None, total)
    datasets = metadata_of(cursor, {item.key[0] for item in items})
    rows = cursor.execute(_FOOTPRINTS.format(among=_among([item.key for item in items]))).fetchall()
    covers = {(dataset_id, path): [Box(*one) for one in own] for dataset_id, path, own in rows}
    entries = [(item, datasets[item.key[0]], covers[item.key]) for item in items]
    return ItemPage(entries, items[-1].key if len(found) > limit else None, total)


def _candidates(
    cursor: Connection, wanted: ItemFilter, after: Key | None, size: int
) -> Iterator[tuple[list[Key], bool]]:
    """Batches of keys that pass all but the filter on time, each with whether it is the last."""
    boxes = wanted.area.file_boxes(cursor) if wanted.area else "FROM lakecat_store.box WHERE west IS NOT NULL"
    tests = [] if wanted.dataset_ids is None else [is_one_of(wanted.dataset_ids)]
    if wanted.ids is not None:
        texts = ("name", "concat(source_uri, '/', path)")
        tests.append(f"({' OR '.join(may_be_identified(text, wanted.ids) for text in texts)})")
    while True:
        condition = " AND ".join([*tests, _beyond(after, ">") if after else "true"])
        keys = cursor.execute(_CANDIDATES.format(boxes=boxes, condition=condition, size=size + 1)).fetchall()
        yield keys[:size], len(keys) <= size
        if len(keys) <= size:
            return
        after, size = keys[size - 1], size * _GROWTH


def _timed(cursor: Connection, keys: Sequence[Key], period: Period | None) -> list[Item]:
    if not keys:
        return []
    with narrowed(cursor, {dataset_id for dataset_id, _ in keys}):
        query = _TIMED.format(among=_among(keys), overlaps=period.overlaps() if period else "true")
        rows = {row[:2]: row[2:] for row in cursor.execute(query).fetchall()}
    return [_item(key, *rows[key]) for key in keys if key in rows]


def _item(
    key: Key, name: str, within: str, uri: str | None, size: int | None, start: datetime, end: datetime, is_dated: bool
) -> Item:
    own_name = (uri or within).removeprefix(within).strip("/") or name
    return Item(key, identifier(own_name), uri, size, start, max(start, end), is_dated)


def _among(keys: Sequence[Key]) -> str:
    """A condition that those keys pass, and some others. It has only constants, so that it reaches the scans."""
    tests = [_beyond(keys[0], ">="), _beyond(keys[-1], "<=")]
    if len(keys) <= _MOST_LISTED:
        tests.append(f"dataset_id IN ({', '.join({str(dataset_id) for dataset_id, _ in keys})})")
        tests.append(f"{_PATH} IN ({', '.join({literal(path) for _, path in keys})})")
    return " AND ".join(tests)


def _beyond(key: Key, comparison: str) -> str:
    dataset_id, path = key
    return (
        f"dataset_id {comparison[0]}= {dataset_id} "
        f"AND (dataset_id != {dataset_id} OR {_PATH} {comparison} {literal(path)})"
    )
