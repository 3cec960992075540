"""One write to the catalog, and the ways in which it can change a table. Rows are always written by column name."""

import shlex
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

from lakecat.store import schema
from lakecat.store.commit_kinds import CommitKind
from lakecat.store.format import Connection, limit_memory
from lakecat.store.sealer import EPOCH, Sealer
from lakecat.store.tables import Kind, Subject, Table
from lakecat_crawlers.common.credentials import without_credentials

Parameters = Sequence[Any] | Mapping[str, Any]
# The rows that a write speaks for: each column has that value, is NULL for None, or is among those in a list.
Scope = Mapping[str, Any]
_STAGE = "temp.main.staged"


class Rows(NamedTuple):
    """Values for the `columns`, which are listed as in SQL. A column that is left out gets its default, or NULL."""

    columns: str
    values: Iterable[Sequence[Any]]

    @classmethod
    def one(cls, **values: Any) -> "Rows":
        return cls(", ".join(values), [tuple(values.values())])


class Query(NamedTuple):
    """A query whose columns are named like those of the table that its rows are for."""

    sql: str
    parameters: Parameters = ()


class Commit:
    """`sync`, `append` and `replace` record what is new. `insert`, `update` and `delete` change rows just as they are
    told, times included, and are for work on the history itself and on the search index. Whoever changes the rows of
    earlier commits must tell `sealer` first, or those commits will no longer fit the hash chain.
    """

    def __init__(self, connection: Connection, kind: CommitKind, arguments: Sequence[str], actor: str | None) -> None:
        self.connection = connection
        self.change_count, self.is_derived, self.is_erasing, self.is_upgrade = 0, False, False, False
        self._entry = {"kind": kind.value, "command": command_of(kind, *arguments), "actor": actor}
        self.megabytes: int | None = None
        self._is_fast_forward = False
        self._changed: set[Table] = set()
        self.sealer = Sealer(connection)
        self.start_next()
        # The first commit that this write brings: its own, unless it merges others.
        self.since = self.committed_at

    def start_next(self) -> None:
        """Become the newest commit. A write that merges several catalogs makes one commit for each."""
        self.id, authored_at = uuid.uuid4(), datetime.now(UTC)
        [(last,)] = self.rows("SELECT max(committed_at) FROM lakecat_store.commit_log")
        self.committed_at: datetime = max(authored_at, last + timedelta(microseconds=1)) if last else authored_at
        entry = Rows.one(commit_id=self.id, committed_at=self.committed_at, authored_at=authored_at, **self._entry)
        self._append_to(str(schema.COMMIT_LOG), entry)

    def follow(self, first: datetime, last: datetime, is_fast_forward: bool) -> None:
        """Come after the merged commits of those times. A fast-forward leaves no commit of its own."""
        self.committed_at = max(self.committed_at, last + timedelta(microseconds=1))
        self.since, self._is_fast_forward = min(self.since, first), is_fast_forward
        self.update(schema.COMMIT_LOG, "committed_at = ? WHERE commit_id = ?", [self.committed_at, self.id])

    def limit_memory(self, megabytes: int | None) -> None:
        """Limits DuckDB's memory for the rest of the write."""
        self.megabytes = megabytes
        limit_memory(self.connection, megabytes)

    def release_memory(self) -> None:
        """Under a limit, saves the rows so far in the private copy. DuckDB cannot spill all of an open transaction."""
        if self.megabytes:
            self.connection.execute("COMMIT; BEGIN")

    def add_to_command(self, *words: str) -> None:
        statement = f"UPDATE {schema.COMMIT_LOG} SET command = command || ' ' || ? WHERE commit_id = ?"
        self.rows(statement, [" ".join(words), self.id])

    def stand_for(self, commits: Sequence["Commit"]) -> None:
        """Become the last of these, so that what follows from all of them is derived once."""
        self.id, self.committed_at, self.since = commits[-1].id, commits[-1].committed_at, commits[0].since
        self._changed = {table for commit in commits for table in commit._changed}

    def finish(self) -> None:
        if self._is_fast_forward and not self.change_count:
            self.delete(schema.COMMIT_LOG, "commit_id = ?", [self.id])
        self.sealer.seal(self.since, [table.name for table in self._changed])
        self.connection.commit()
        self.connection.execute("CHECKPOINT")

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    @property
    def is_merge(self) -> bool:
        return self.since < self.committed_at

    def has_changed(self, *tables: Table) -> bool:
        return not self._changed.isdisjoint(tables)

    def changes_since(self, *tables: Table) -> datetime | None:
        """The time from which a derivation must read these tables' changes, or None if they have none.

        After an upgrade it reads them all, since the older release derived less from the same facts.
        """
        return EPOCH if self.is_upgrade else self.since if self.has_changed(*tables) else None

    def mark_changed(self, *tables: Table) -> None:
        """Have all that follows from these tables derived again."""
        self._changed.update(tables)

    def rows(self, query: str, parameters: Parameters = ()) -> list[Any]:
        """Run a query, or a statement on temporary tables and variables."""
        return self.connection.execute(query, parameters).fetchall()

    def temporary(self, name: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
        """Make a table for this commit's own queries."""
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({columns})")
        with self.connection.appender(f"temp.main.{name}") as appender:
            appender.append_rows(rows)

    def sync(self, table: Table, scope: Scope, rows: Rows | Query) -> None:
        """Make `rows` the facts within `scope`: close those that changed or went, and open the new ones."""
        if _is_empty(scope):
            return
        if not (columns := self._stage(table, rows)):
            self.remove(table, scope)
            return
        condition, values = _condition(scope)
        self._check_staged(table, condition, values)
        is_same, is_open = sameness(columns, "stored", "staged"), f"valid_to IS NULL AND {condition}"
        new = Query(f"SELECT staged.*, ? AS valid_from FROM {_STAGE}", [self.committed_at])
        if self.rows(f"SELECT 1 FROM {table} WHERE {is_open} LIMIT 1", values):  # a first crawl has nothing to compare
            self._close(table, f"{condition} AND NOT EXISTS (FROM {_STAGE} WHERE {is_same})", values)
            unless_stored = f"ANTI JOIN (FROM {table} WHERE {is_open}) AS stored ON {is_same} ORDER BY staged.rowid"
            new = Query(f"{new.sql} {unless_stored}", [self.committed_at, *values])
        self.change_count += self.insert(table, new)

    def append(self, table: Table, rows: Rows | Query) -> None:
        """Add the events whose keys are new."""
        if columns := self._stage(table, rows):
            key = ", ".join(f'staged."{column}"' for column in table.key or columns)
            new = f"""SELECT DISTINCT ON ({key}) staged.*, ? AS recorded_at
                FROM {_STAGE} ANTI JOIN {table} AS stored ON {sameness(table.key or columns, "stored", "staged")}
                ORDER BY {key}"""
            self.change_count += self.insert(table, Query(new, [self.committed_at]))

    def replace(self, table: Table, scope: Scope, rows: Rows) -> None:
        """Make `rows` the current rows within `scope`."""
        if not _is_empty(scope):
            self.remove(table, scope)
            if filled := _unless_empty(rows):
                self._append_to(str(table), filled)
                self._changed.add(table)

    def remove(self, table: Table, scope: Scope) -> None:
        """Close the facts within `scope`, or delete the current rows."""
        if not _is_empty(scope):
            (self._close if table.kind is Kind.FACTS else self.delete)(table, *_condition(scope))

    def forget(self, subject: Subject, ids: Iterable[int | str]) -> None:
        """Remove the rows of these datasets, sources, jobs or reporters from every table that has any."""
        listed = list(ids)
        for table in schema.tables():
            if column := table.handling.forget.get(subject):
                self.remove(table, {column: listed})

    def insert(self, table: Table, query: Query) -> int:
        return self._change(table, f"INSERT INTO {table} BY NAME {query.sql}", query.parameters)

    def update(self, table: Table, changes: str, parameters: Parameters = ()) -> int:
        """`changes` is what follows SET, and may call the table `stored`."""
        return self._change(table, f"UPDATE {table} AS stored SET {changes}", parameters)

    def delete(self, table: Table, condition: str, parameters: Parameters = ()) -> int:
        return self._change(table, f"DELETE FROM {table} WHERE {condition}", parameters)

    def value_columns(self, table: Table) -> list[str]:
        """The table's columns, but for the times that the store fills in."""
        return [name for name, _, _ in self._describe(table)]

    def _describe(self, table: Table) -> list[tuple[str, str, str | None]]:
        described = self.rows(f"DESCRIBE {table}")
        return [(name, type_, default) for name, type_, _, _, default, _ in described if name not in table.kind.value]

    def _stage(self, table: Table, rows: Rows | Query) -> list[str]:
        """Put the rows in a temporary table like `table`. Returns its columns, or none if there are no rows."""
        if not (filled := rows if isinstance(rows, Query) else _unless_empty(rows)):
            return []
        columns = self._describe(table)
        definitions = (f'"{name}" {type_} DEFAULT {default or "NULL"}' for name, type_, default in columns)
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE staged ({', '.join(definitions)})")
        if isinstance(filled, Rows):
            self._append_to(_STAGE, filled)
        elif not self.rows(f"INSERT INTO {_STAGE} BY NAME {filled.sql}", filled.parameters)[0][0]:
            return []
        return [name for name, _, _ in columns]

    def _append_to(self, target: str, rows: Rows) -> None:
        with self.connection.appender(target, columns=rows.columns.replace(",", " ").split()) as appender:
            appender.append_rows(rows.values)

    def _check_staged(self, table: Table, condition: str, values: list[Any]) -> None:
        """The tables have no primary keys, which would triple the file, so the writer checks keys itself."""
        distinct = f"SELECT count(*) FROM (SELECT DISTINCT {', '.join(table.key)} FROM {_STAGE})"
        repeats = f"count(*) - ({distinct})" if table.key else "0"
        query = f"SELECT {repeats}, count(*) FILTER (({condition}) IS NOT true) FROM {_STAGE}"
        [(repeated, outside)] = self.rows(query, values)
        if repeated:
            raise ValueError(f"Two rows for {table.name} have the same {', '.join(table.key)}")
        if outside:
            raise ValueError(f"Rows for {table.name} lie outside the scope that is being synced")

    def _close(self, table: Table, condition: str, values: list[Any]) -> None:
        changes = f"valid_to = ? WHERE valid_to IS NULL AND {condition}"
        if closed := self.update(table, changes, [self.committed_at, *values]):
            self.change_count += closed
            # A fact that was opened and closed within this commit never held.
            self.delete(table, "valid_from = ? AND valid_to = valid_from", [self.committed_at])

    def _change(self, table: Table, statement: str, parameters: Parameters) -> int:
        [(count,)] = self.rows(statement, parameters)
        if count:
            self._changed.add(table)
        return int(count)


def command_of(*words: str) -> str:
    """The command line as the history shows it, without credentials."""
    return shlex.join(map(without_credentials, words))


def sameness(columns: Iterable[str], one: str, other: str) -> str:
    """A condition that two rows agree in those columns, in which NULL is a value like any other."""
    return " AND ".join(f'{one}."{column}" IS NOT DISTINCT FROM {other}."{column}"' for column in columns)


def _unless_empty(rows: Rows) -> Rows | None:
    values = iter(rows.values)
    return None if (first := next(values, None)) is None else Rows(rows.columns, chain([first], values))


def _is_empty(scope: Scope) -> bool:
    return any(value == [] for value in scope.values())


def _condition(scope: Scope) -> tuple[str, list[Any]]:
    tests = (
        f"{column} IN (SELECT unnest(?))" if isinstance(value, list) else f"{column} IS NOT DISTINCT FROM ?"
        for column, value in scope.items()
    )
    return " AND ".join(tests) or "true", list(scope.values())
