"""The schema gate. A proposal is written to a scratch copy of the catalog, and `schema_changes` itself judges it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lakecat.errors import InputError
from lakecat.inventory.blind_spots import BlindSpots
from lakecat.store import schema
from lakecat.store.commit import Commit, Rows
from lakecat.store.commit_kinds import CommitKind
from lakecat.store.file import CatalogFile
from lakecat.store.format import Connection
from lakecat_crawlers.records import ColumnRecord

_BREAKS = {"backward": "is_breaking", "forward": "is_breaking_forward", "full": "is_breaking OR is_breaking_forward"}
_FIELDS = """
    SELECT name, column_name, coalesce(written_type, data_type), position, parent,
        coalesce(written_nullable, is_nullable), is_partition, native_type, dialect IS NOT NULL
    FROM lakecat_store.field JOIN lakecat_store.valid_dataset USING (dataset_id)
    WHERE field.valid_to IS NULL AND status = 'active' AND (is_written OR source_id IS NULL)
        AND name = coalesce($name, name)
    ORDER BY name, parent NULLS FIRST, position"""
_EXTENTS = """
    SELECT name, column_name, coalesce(written_crs, crs), coalesce(written_geometry_types, geometry_types)
    FROM lakecat_store.extent JOIN lakecat_store.valid_dataset USING (dataset_id)
    WHERE extent.valid_to IS NULL AND is_written AND name = coalesce($name, name)"""
_CHANGES = """
    SELECT change_id, dataset, column_name, change, old_type, new_type, {breaks}, renamed_to
    FROM schema_changes
    WHERE changed_at = $now
    UNION ALL
    SELECT lakecat_store.change_id(name, NULL, 'removed', NULL), name, NULL, 'removed', NULL, NULL, true, NULL
    FROM unnest($removed::VARCHAR[]) AS removed (name)
    ORDER BY 2, 3, 4"""
_IMPACT = """
    SELECT change_id, affected_dataset, affected_column, depth, owner, is_awaited, coalesce(person, owner)
    FROM change_impact LEFT JOIN lakecat_store.person_called ON spelling = lower(owner)
    WHERE changed_at = ?
    ORDER BY depth, affected_dataset, affected_column"""


class Schema(NamedTuple):
    """What a dataset has, or is to have. `geometries` gives the CRS and types of each geometry column."""

    columns: list[ColumnRecord]
    geometries: dict[str, tuple[str | None, list[str] | None]]
    is_inferred: bool = False


class Affected(NamedTuple):
    dataset: str
    column_name: str | None
    depth: int
    owner: str | None


class SchemaChange(NamedTuple):
    """`waiting_for` has the owners who have yet to acknowledge a breaking change; "anyone" if the dataset has none."""

    change_id: str
    dataset: str
    column_name: str | None
    change: str
    old_type: str | None
    new_type: str | None
    is_breaking: bool
    renamed_to: str | None
    affected: list[Affected]
    waiting_for: list[str]


@dataclass(frozen=True)
class SchemaDiff:
    changes: tuple[SchemaChange, ...]
    notices: tuple[str, ...] = ()
    blind_spots: BlindSpots = field(default_factory=BlindSpots)

    @property
    def is_blocked(self) -> bool:
        return any(change.waiting_for for change in self.changes)

    def to_markdown(self) -> str:
        """For a comment on a pull request."""
        waiting = [change for change in self.changes if change.waiting_for]
        verdict = f"blocked, {len(waiting)} to acknowledge" if waiting else "passed" if self.changes else "no changes"
        lines = [f"### Schema gate: {verdict}", ""]
        if self.changes:
            lines += ["| Dataset | Column | Change | Breaking | Affects | Waiting for |", "| --- " * 6 + "|"]
        for one in self.changes:
            types = f"{_code(one.old_type)} to {_code(one.new_type)}" if one.old_type and one.new_type else ""
            affected = (
                _code(".".join(filter(None, hit[:2]))) + (f" ({_code(hit.owner)})" if hit.owner else "")
                for hit in one.affected
            )
            breaking = "no" if not one.is_breaking else "**yes**" if one.waiting_for else "yes, acknowledged"
            what = f"{one.change.replace('_', ' ')} {types}".strip()
            cells = (
                _code(one.dataset),
                _code(one.column_name),
                what,
                breaking,
                "<br>".join(affected),
                ", ".join(map(_code, one.waiting_for)),
            )
            lines.append(f"| {' | '.join(cells)} |")
        if waiting:
            lines += ["", f"To acknowledge: `lakecat ack {' '.join(change.change_id for change in waiting)}`"]
        return "\n".join(lines) + "\n"


def _code(text: str | None) -> str:
    """As code, a name can neither mention someone nor break the table."""
    return "`" + re.sub(r"[`\x00-\x1f]", "'", text).replace("|", r"\|") + "`" if text else ""


def schemas(cursor: Connection, name: str | None = None) -> dict[str, Schema]:
    """As the newest data has them: of one dataset, or of all."""
    found: dict[str, Schema] = {}
    for dataset, *facts, native, is_inferred in cursor.execute(_FIELDS, {"name": name}).fetchall():
        own = found.setdefault(dataset, Schema([], {}, is_inferred))
        own.columns.append(ColumnRecord(*facts)._replace(native_type=native))
    for dataset, column, crs, types in cursor.execute(_EXTENTS, {"name": name}).fetchall():
        if dataset in found:
            found[dataset].geometries[column] = crs, types
    return found


def judge(
    file: CatalogFile, proposed: Mapping[str, Schema], removed: Sequence[str], mode: str
) -> tuple[SchemaChange, ...]:
    if mode not in _BREAKS:
        raise InputError(f"There is no mode {mode!r}. Choose from: {', '.join(_BREAKS)}.")
    with file.scratch(CommitKind.CHECK) as commit:
        _propose(commit, proposed)
        now = commit.committed_at
        changes = commit.rows(_CHANGES.format(breaks=_BREAKS[mode]), {"now": now, "removed": list(removed)})
        breaking = [(*change[:4], now) for change in changes if change[6]]
        commit.replace(schema.PROPOSAL, {}, Rows("change_id, dataset, column_name, change, changed_at", breaking))
        impact = defaultdict(list)
        for change_id, *rest in commit.rows(_IMPACT, [now]):
            impact[change_id].append(rest)
    return tuple(_with_impact(change, impact[change[0]] if change[6] else []) for change in changes)


def _with_impact(change: Sequence[Any], impact: Sequence[Any]) -> SchemaChange:
    affected = [Affected(*row[:4]) for row in impact if row[2]]
    awaited: dict[str | None, str] = {}
    for *_, owner, _, person in (row for row in impact if row[4]):
        awaited.setdefault(person, owner or "anyone")
    return SchemaChange._make((*change, affected, list(awaited.values())))


def _propose(commit: Commit, proposed: Mapping[str, Schema]) -> None:
    ids = dict(commit.rows("SELECT dataset, dataset_id FROM lakecat_store.valid_name"))
    scope = {"dataset_id": [ids[name] for name in proposed]}
    # All that is known of an external dataset's columns is what there is to lose.
    external = "SELECT dataset_id FROM lakecat_store.valid_dataset WHERE source_id IS NULL"
    commit.update(schema.FIELD, f"is_written = true WHERE valid_to IS NULL AND dataset_id IN ({external})")
    fields = (
        (ids[name], *column[:6], True, column.native_type) for name in proposed for column in proposed[name].columns
    )
    columns = "dataset_id, column_name, data_type, position, parent, is_nullable, is_partition, is_written, native_type"
    commit.sync(schema.FIELD, scope, Rows(columns, fields))
    extents = (
        (ids[name], column, False, crs, "declared", types, "planar", 0, True)
        for name in proposed
        for column, (crs, types) in proposed[name].geometries.items()
    )
    columns = "dataset_id, column_name, is_primary, crs, crs_status, geometry_types, edges, unplaced, is_written"
    commit.sync(schema.EXTENT, scope, Rows(columns, extents))
