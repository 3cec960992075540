"""Stores covers: for a file or table, the small boxes that hold its data."""

from collections.abc import Sequence

from lakecat.inventory.dataset_rows import COLUMNS, Row
from lakecat.store import schema
from lakecat.store.commit import Commit, Query
from lakecat.store.format import sql_text

_NEW = """dataset_id BIGINT, path VARCHAR, column_name VARCHAR, version BIGINT,
    west DOUBLE, south DOUBLE, east DOUBLE, north DOUBLE"""
_IS_IN = """EXISTS (
    FROM {0} AS other
    WHERE other.dataset_id = {1}.dataset_id AND other.path IS NOT DISTINCT FROM {1}.path
        AND other.column_name = {1}.column_name
)"""


def drop_outdated_covers(commit: Commit, ids: list[int]) -> None:
    if commit.rows(f"FROM {schema.COVER} LIMIT 1"):
        outdated = f"rowid IN ({sql_text('derived/outdated_cover')})"
        commit.delete(schema.COVER, outdated, {"ids": ids, "now": commit.committed_at})


def record_covers(commit: Commit, ids: list[int], rows: Sequence[Row]) -> None:
    """The rows take the place of their files' earlier covers. Each box of those datasets is told whether it has one."""
    if rows:
        commit.temporary("new_cover", _NEW, rows)
        commit.delete(schema.COVER, _IS_IN.format("temp.new_cover", "cover"))
        commit.insert(schema.COVER, Query(f"SELECT {COLUMNS[schema.COVER]} FROM temp.new_cover"))
    if commit.rows(f"FROM {schema.COVER} LIMIT 1"):
        is_covered = f"dataset_id IN (SELECT unnest(?)) AND {_IS_IN.format(schema.COVER, 'stored')}"
        commit.update(schema.BOX, f"has_cover = true WHERE {is_covered}", [ids])
