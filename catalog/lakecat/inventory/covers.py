"""Stores covers: for a file or table, the small boxes that hold its data."""

from collections.abc import Sequence

from lakecat.inventory.dataset_rows import Row
from lakecat.store import schema
from lakecat.store.commit import Commit, Query
from lakecat.store.format import sql_text

_NEW = """dataset_id BIGINT, path VARCHAR, column_name VARCHAR, version BIGINT,
    west DOUBLE, south DOUBLE, east DOUBLE, north DOUBLE"""
_IS_SAME = """{0}.dataset_id = {1}.dataset_id AND {0}.path IS NOT DISTINCT FROM {1}.path
    AND {0}.column_name = {1}.column_name"""
# A cover finds nothing that the one box would not.
_CLIPPED = f"""
    FROM (
        SELECT
            new.dataset_id, new.path, new.column_name, version,
            -- Of a box across the antimeridian, only the half that the new one is in.
            if(box.west <= box.east OR new.west > box.east, greatest(new.west, box.west), new.west) AS west,
            if(box.west <= box.east OR new.east < box.west, least(new.east, box.east), new.east) AS east,
            greatest(new.south, box.south) AS south, least(new.north, box.north) AS north
        FROM temp.new_cover AS new JOIN lakecat_store.box ON {_IS_SAME.format("new", "box")}
        ORDER BY new.rowid
    )
    WHERE west <= east AND south <= north"""


def add_covers(commit: Commit, rows: Sequence[Row]) -> None:
    """They take the place of their files' earlier covers."""
    if rows:
        commit.temporary("new_cover", _NEW, rows)
        commit.delete(schema.COVER, f"EXISTS (FROM temp.new_cover WHERE {_IS_SAME.format('new_cover', 'cover')})")
        commit.insert(schema.COVER, Query(_CLIPPED))


def drop_outdated_covers(commit: Commit, ids: list[int]) -> None:
    if commit.rows(f"FROM {schema.COVER} LIMIT 1"):
        outdated = f"rowid IN ({sql_text('derived/outdated_cover')})"
        commit.delete(schema.COVER, outdated, {"ids": ids, "now": commit.committed_at})


def mark_covered_boxes(commit: Commit, ids: list[int]) -> None:
    """A search then goes by the cover alone."""
    if commit.rows(f"FROM {schema.COVER} LIMIT 1"):
        is_covered = f"EXISTS (FROM {schema.COVER} WHERE {_IS_SAME.format('cover', 'stored')})"
        commit.update(schema.BOX, f"has_cover = true WHERE dataset_id IN (SELECT unnest(?)) AND {is_covered}", [ids])
