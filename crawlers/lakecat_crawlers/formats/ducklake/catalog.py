"""Reads a DuckLake's metadata tables, as of its latest snapshot. It never selects an encryption key."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from lakecat_crawlers.common.duck_types import as_instant
from lakecat_crawlers.databases import engine as engines
from lakecat_crawlers.databases.engine import Engine, Levels, Rows
from lakecat_crawlers.formats.ducklake import fields
from lakecat_crawlers.formats.ducklake.fields import Field
from lakecat_crawlers.records import RefusedError

PREFIX = "ducklake_"
_MARKS = {"ducklake_metadata", "ducklake_snapshot", "ducklake_schema", "ducklake_table", "ducklake_data_file"}
_NEWEST_MAJOR_VERSION = 1
_TABLES_IN_A_QUERY = 200
_INSERTS = ("inserted_into_table", "inlined_insert")
_CHANGE = re.compile(r'"(?:[^"]|"")*"|(\w+):(\d+)')


class Path(NamedTuple):
    text: str | None
    is_relative: bool

    def below(self, folder: str) -> str:
        """DuckLake's folders end in a slash."""
        return folder + (self.text or "") if self.is_relative or not self.text else self.text


@dataclass
class Table:
    """A table, or with a `definition` a view. `totals` differ after any change to its rows."""

    id: int
    levels: Levels
    since: int
    paths: tuple[Path, ...] = ()
    definition: str | None = None
    fields: tuple[Field, ...] = ()
    comments: dict[int | None, str] = field(default_factory=dict)
    """By the id of the column, and the table's own under None."""
    partition_columns: list[int] = field(default_factory=list)
    inlined: list[str] = field(default_factory=list)
    """The tables of the catalog that hold those of its rows that are in no file yet."""
    totals: list[Any] = field(default_factory=list)

    def folder(self, data_path: str) -> str:
        for path in self.paths:
            data_path = path.below(data_path)
        return data_path


@dataclass
class DataFile:
    id: int
    since: int
    path: Path
    size: int
    written_rows: int
    mapping: int | None
    partition: int | None
    deleted_rows: int = 0
    delete_files: list[tuple[Path, str]] = field(default_factory=list)
    """Each with its format."""


class InlinedRows(NamedTuple):
    """Values are text, or bytes for those that are binary. `fields` are as they were when the rows were written."""

    fields: tuple[Field, ...]
    rows: Rows


class Commit(NamedTuple):
    snapshot: int
    has_rows: bool


def catalogs(engine: Engine) -> list["Catalog"]:
    """A database can hold one in each schema."""
    by_schema: dict[Levels, dict[str, engines.Table]] = defaultdict(dict)
    for table in engine.tables(lambda levels: levels[-1].startswith(PREFIX)):
        by_schema[table.levels[:-1]][table.levels[-1]] = table
    return [Catalog(engine, schema, tables) for schema, tables in by_schema.items() if tables.keys() >= _MARKS]


class Catalog:
    """Tables and columns that an older version of the specification lacks count as empty."""

    def __init__(self, engine: Engine, schema: Levels, metadata_tables: Mapping[str, engines.Table]) -> None:
        self.schema, self.metadata_tables, self._engine = schema, metadata_tables, engine

    @cached_property
    def settings(self) -> dict[str, str]:
        rows = self._select("metadata", "key value scope")
        found = {key: value for key, value, scope in rows if scope is None}
        major = re.match(r"\d+", found.get("version", ""))
        if not major or int(major[0]) > _NEWEST_MAJOR_VERSION:
            version = found.get("version", "none")[:20]
            raise RefusedError(f"its version is {version}, and this lakecat reads those up to 1.x. Upgrade lakecat")
        return found

    @cached_property
    def snapshot(self) -> int:
        [(latest,)] = self._engine.rows(f"SELECT max(snapshot_id) FROM {self._name('snapshot')}")
        if latest is None:
            raise RefusedError("it has no snapshot")
        return int(latest)

    def tables(self) -> list[Table]:
        """From a number of queries that grows only with each 200 tables that have inlined rows."""
        assert self.settings
        schemas = {
            id_: (name, Path(*path))
            for id_, name, *path in self._live("schema", "schema_id schema_name path path_is_relative")
        }
        found: dict[int, Table] = {}
        for id_, schema, name, since, *path in self._live(
            "table", "table_id schema_id table_name begin_snapshot path path_is_relative"
        ):
            if schema in schemas:
                found[id_] = Table(id_, (schemas[schema][0], name), since, (schemas[schema][1], Path(*path)))
        for id_, schema, name, since, sql in self._live("view", "view_id schema_id view_name begin_snapshot sql"):
            if schema in schemas:
                definition = sql.replace("{DUCKLAKE_CATALOG}.", "")
                found[id_] = Table(id_, (schemas[schema][0], name), since, definition=definition)

        def of_tables(rows: Rows) -> Iterator[tuple[Table, Rows]]:
            return ((found[id_], own) for id_, own in _grouped(rows).items() if id_ in found)

        for table, rows in of_tables(self._live("column", f"table_id {fields.ROW}")):
            table.fields = fields.tree(rows)
        tags = [(id_, None, *tag) for id_, *tag in self._live("tag", "object_id key value")]
        for table, rows in of_tables(tags + self._live("column_tag", "table_id column_id key value")):
            table.comments = {column: value for column, key, value in sorted(rows, key=repr) if key == "comment"}
        current = {id_ for (id_,) in self._live("partition_info", "partition_id")}
        for table, rows in of_tables(
            self._select("partition_column", "table_id partition_key_index partition_id column_id")
        ):
            table.partition_columns = [column for _, partition, column in sorted(rows) if partition in current]
        for table, rows in of_tables(self._select("inlined_data_tables", "table_id table_name")):
            table.inlined = sorted(name for (name,) in rows)
        for table, rows in of_tables(self._totals(found.values())):
            table.totals = sorted(rows)
        return sorted(found.values(), key=lambda table: table.levels)

    def _totals(self, tables: Collection[Table]) -> Rows:
        queries = [
            f"SELECT table_id, '{kind}', count(*), max({kind}_id), max(begin_snapshot) FROM {self._name(kind)} "
            f"WHERE {self._is_live()} GROUP BY table_id"
            for kind in ("data_file", "delete_file")
        ]
        for table in tables:
            for name in filter(self._is_readable, table.inlined):
                row, begin, _ = self._inlining_columns(name)
                totals = f"{table.id:d}, 'inlined', count(*), coalesce(max({row}), 0), coalesce(max({begin}), 0)"
                queries.append(f"SELECT {totals} FROM {self._inlined_and_live(name)}")
            if deletes := self._inlined_deletes(table):
                queries.append(f"SELECT {table.id:d}, 'inlined deletes', count(*), 0, 0 FROM {deletes}")
        batches = (queries[start : start + _TABLES_IN_A_QUERY] for start in range(0, len(queries), _TABLES_IN_A_QUERY))
        return [row for batch in batches for row in self._engine.rows(" UNION ALL ".join(batch))]

    def data_files(self, tables: Sequence[Table]) -> dict[int, list[DataFile]]:
        """The live files of each table, by its id."""
        columns = (
            "data_file_id begin_snapshot path path_is_relative file_size_bytes record_count mapping_id partition_id"
        )
        found: dict[int, list[DataFile]] = {table.id: [] for table in tables}
        by_id = {}
        for table_id, id_, since, path, is_relative, *rest in self._live("data_file", f"table_id {columns}", tables):
            by_id[id_] = DataFile(id_, since, Path(path, is_relative), *rest)
            found[table_id].append(by_id[id_])
        for id_, count, kind, *path in self._live(
            "delete_file", "data_file_id delete_count format path path_is_relative", tables
        ):
            if id_ in by_id:
                by_id[id_].deleted_rows += count
                by_id[id_].delete_files.append((Path(*path), kind))
        for deletes in filter(None, map(self._inlined_deletes, tables)):
            for id_, count in self._engine.rows(f"SELECT file_id, count(*) FROM {deletes} GROUP BY file_id"):
                if id_ in by_id:
                    by_id[id_].deleted_rows += count
        return found

    def deleted_positions(self, table: Table) -> dict[int, Rows]:
        """The rows of each data file whose deletion is inlined in the catalog."""
        deletes = self._inlined_deletes(table)
        return _grouped(self._engine.rows(f"SELECT file_id, row_id FROM {deletes}") if deletes else [])

    def statistics(self, tables: Sequence[Table]) -> dict[int, Rows]:
        """By the file's id: each column's id, its nulls, and its lowest and highest value as text."""
        name = "file_column_stats" if f"{PREFIX}file_column_stats" in self.metadata_tables else "file_column_statistics"
        live = f"SELECT data_file_id FROM {self._name('data_file')} WHERE {self._is_live()} AND {_among(tables)}"
        return _grouped(
            self._select(name, "data_file_id column_id null_count min_value max_value", f"data_file_id IN ({live})")
        )

    def partition_values(self, tables: Sequence[Table]) -> dict[int, Rows]:
        """By the file's id: each key's index, and its value."""
        return _grouped(
            self._select("file_partition_value", "data_file_id partition_key_index partition_value", _among(tables))
        )

    @cached_property
    def partition_keys(self) -> dict[tuple[int, int], tuple[int, str]]:
        """The column and the transform, by the partitioning's id and the key's index."""
        rows = self._select("partition_column", "partition_id partition_key_index column_id transform")
        return {(partition, index): (column, transform) for partition, index, column, transform in rows}

    def name_mapping(self, mapping: int) -> Rows:
        """For a file that was added with no ids: each column's id, parent, name and field, and if it is a folder."""
        columns = "column_id parent_column source_name target_field_id is_partition"
        return self._select("name_mapping", columns, f"mapping_id = {mapping:d}")

    @cached_property
    def times(self) -> dict[int, datetime]:
        """Of the snapshots that have not expired."""
        rows = self._engine.rows(f"SELECT snapshot_id, CAST(snapshot_time AS TEXT) FROM {self._name('snapshot')}")
        found = ((id_, as_instant(datetime.fromisoformat(text))) for id_, text in rows if text)
        return {id_: time for id_, time in found if time}

    @cached_property
    def commits(self) -> dict[int, list[Commit]]:
        """By the id of the table that they changed."""
        found = defaultdict(list)
        for snapshot, changes in self._select(
            "snapshot_changes", "snapshot_id changes_made", f"snapshot_id <= {self.snapshot}"
        ):
            for kind, id_ in _CHANGE.findall(changes or ""):
                if kind:
                    found[int(id_)].append(Commit(snapshot, kind in _INSERTS))
        return found

    def inlined_rows(self, table: Table) -> Iterator[InlinedRows]:
        """There is a table for each version of its columns. The first three columns of each are DuckLake's own."""
        for name in table.inlined:
            if not self._is_readable(name):
                raise RefusedError(f"its inlined rows are in {name}, which is gone or denied. Grant SELECT on it")
            stored, begin = self.metadata_tables[name], self._inlining_columns(name)[1]
            values = ", ".join(self._fetchable(column.name, column.type) for column in stored.columns[3:])
            if rows := self._engine.rows(f"SELECT {begin}, {values} FROM {self._inlined_and_live(name)}"):
                then = self._select("column", fields.ROW, f"{_among([table])} AND {self._is_live(rows[0][0])}")
                yield InlinedRows(fields.tree(then), [row[1:] for row in rows])

    def _fetchable(self, name: str, data_type: str | None) -> str:
        column = self._engine.quoted(name)
        if data_type == "VARIANT":  # which only a catalog in DuckDB inlines
            return f"if({column} IS NULL, NULL, {column}::JSON::TEXT)"
        return column if data_type == "BLOB" else f"CAST({column} AS TEXT)"

    def _is_readable(self, name: str) -> bool:
        table = self.metadata_tables.get(name)
        return bool(table and len(table.columns) > 3 and not (table.why_unreadable or table.why_no_rows))

    def _inlining_columns(self, name: str) -> list[str]:
        return [self._engine.quoted(column.name) for column in self.metadata_tables[name].columns[:3]]

    def _inlined_and_live(self, name: str) -> str:
        _, begin, end = self._inlining_columns(name)
        return f"{self._name(name.removeprefix(PREFIX))} WHERE {self._is_live(self.snapshot, begin, end)}"

    def _inlined_deletes(self, table: Table) -> str | None:
        name = f"inlined_delete_{table.id}"
        return (
            f"{self._name(name)} WHERE begin_snapshot <= {self.snapshot}"
            if PREFIX + name in self.metadata_tables
            else None
        )

    def _name(self, name: str) -> str:
        return self._engine.name((*self.schema, PREFIX + name))

    def _is_live(self, snapshot: int | None = None, begin: str = "begin_snapshot", end: str = "end_snapshot") -> str:
        at = self.snapshot if snapshot is None else snapshot
        return f"{begin} <= {at:d} AND ({end} IS NULL OR {end} > {at:d})"

    def _live(self, name: str, columns: str, tables: Sequence[Table] | None = None) -> Rows:
        return self._select(name, columns, self._is_live() + ("" if tables is None else f" AND {_among(tables)}"))

    def _select(self, name: str, columns: str, condition: str = "1 = 1") -> Rows:
        if not (table := self.metadata_tables.get(PREFIX + name)):
            return []
        if why := table.why_unreadable or table.why_no_rows:
            raise RefusedError(f"{PREFIX}{name} cannot be read: {why}")
        own = {column.name for column in table.columns}
        selected = ", ".join(self._engine.quoted(column) if column in own else "NULL" for column in columns.split())
        return self._engine.rows(f"SELECT {selected} FROM {self._name(name)} WHERE {condition}")


def _among(tables: Sequence[Table]) -> str:
    return f"table_id IN ({', '.join(f'{table.id:d}' for table in tables)})"


def _grouped(rows: Rows) -> dict[int, Rows]:
    """By their first value, and without it."""
    found = defaultdict(list)
    for key, *rest in rows:
        found[key].append(tuple(rest))
    return found
