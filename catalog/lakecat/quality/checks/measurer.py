"""Counts rows at the least cost: from footers, else in the database that holds them, else in one shared pass."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from lakecat.quality.checks.rule import Count, NotRunError
from lakecat_crawlers.common.duck_types import as_instant
from lakecat_crawlers.databases.rows import DatabaseRows
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import ColumnRecord, SourceError
from lakecat_crawlers.records.names import quoted
from lakecat_crawlers.rows.reader import RowReader
from lakecat_crawlers.rows.workspace import workspace

_OWN = "own"
# Whole numbers this close together are told apart by a bit each, far faster than by hashing.
_WIDEST_BITMAP = 400_000_000
Template = Callable[[str], str]


class Field(NamedTuple):
    """A column, or a value inside one: the expression `value` on the rows of `relation`, where `guard` holds."""

    name: str
    column: ColumnRecord
    data_type: str | None
    value: str
    relation: str = _OWN
    guard: str = "true"

    @property
    def is_top(self) -> bool:
        return self.guard == "true" and self.relation == _OWN

    def member(self, name: str, data_type: str | None) -> "Field":
        value, guard = f"({self.value}).{quoted(name)}", f"{self.value} IS NOT NULL"
        return Field(f"{self.name}.{name}".replace("[].", "."), self.column, data_type, value, self.relation, guard)

    def items(self) -> "Field":
        relation = f"(SELECT unnest({self.value}) AS item FROM {self.relation})"
        return Field(f"{self.name}[]", self.column, (self.data_type or "").rpartition("[")[0], "item", relation)


class _Aggregate(NamedTuple):
    sql: str
    relation: str
    column: str
    in_database: Template | None


class Measurer:
    """Its methods return functions. The first of those to be called runs every aggregate that has been asked for."""

    def __init__(self, table: RowReader) -> None:
        self.table, self.stored = table, table.stored
        self.database = table if isinstance(table, DatabaseRows) else None
        self._has_statistics = traits_of(self.stored.format).has_statistics
        self._found: dict[_Aggregate, Any] = {}
        self._due: list[_Aggregate] = []

    def top(self, name: str) -> Field:
        columns = [column for column in self.stored.columns if column.parent is None]
        if found := [one for one in columns if one.name == name] or [
            one for one in columns if one.name.casefold() == name.casefold()
        ]:
            column = found[0]
            return Field(column.name, column, column.data_type, quoted(self.table.mounted_as[column.name]))
        raise NotRunError(f"{self.stored.name} has no column {name!r}")

    @cached_property
    def row_count(self) -> int:
        if self.database:
            return int(self.database.rows(f"SELECT count(*) FROM {self.database.sql_name}")[0][0])
        if self.stored.row_count is not None and self.stored.row_count_is_exact:
            return self.stored.row_count
        return sum(map(len, self.table.batches(list(self.table.types)[:1])))

    def total(self, field: Field | None) -> Count:
        return self.count(field, lambda _: "true") if field and not field.is_top else lambda: self.row_count

    def nulls(self, field: Field) -> Count:
        if self._has_statistics and field.is_top and (known := field.column.null_count) is not None:
            return lambda: known
        return self.count(field, lambda value: f"{value} IS NULL", is_portable=True)

    def footer_range(self, field: Field) -> tuple[str, str] | None:
        """Not of floats, whose footers leave NaN out."""
        low, high = field.column.min_value, field.column.max_value
        is_exact = self._has_statistics and field.is_top and field.data_type not in ("FLOAT", "DOUBLE")
        return (low, high) if is_exact and low and high else None

    def count(self, field: Field, condition: Template, is_portable: bool = False) -> Count:
        """`is_portable` if the condition means the same in every database."""
        sql = f"count(*) FILTER ({field.guard} AND ({condition(field.value)}))"
        portable = (lambda value: f"count(CASE WHEN {condition(value)} THEN 1 END)") if is_portable else None
        return self._ask(field, sql, portable)

    def latest(self, field: Field) -> Callable[[], datetime | None]:
        """The newest value that is not in the future."""
        instant = f"TRY_CAST({field.value} AS TIMESTAMPTZ)"
        is_text = not traits_of(self.stored.format).has_typed_columns or field.data_type == "VARCHAR"
        portable = None if is_text else lambda value: f"max(CASE WHEN {value} <= CURRENT_TIMESTAMP THEN {value} END)"
        found = self._ask(field, f"epoch(max({instant}) FILTER ({instant} <= now()))", portable)
        return lambda: as_instant(found())

    def duplicates(self, fields: Sequence[Field]) -> Count:
        """The rows beyond the first of each value. As in SQL, a row with a NULL is no duplicate."""
        first, ends = fields[0], self.footer_range(fields[0])
        if len(fields) == 1 and ends and "INT" in str(first.data_type) and int(ends[1]) - int(ends[0]) < _WIDEST_BITMAP:
            bounds = ", ".join(f"{int(end)}::HUGEINT::{first.data_type}" for end in ends)
            distinct = f"bit_count(bitstring_agg({first.value}::{first.data_type}, {bounds}))"
            return self._ask(first, f"count({first.value}) - coalesce({distinct}, 0)", None)

        def query(values: Sequence[str], relation: str) -> str:
            known = " AND ".join(f"{value} IS NOT NULL" for value in values)
            groups = f"SELECT count(*) AS n FROM {relation} WHERE {known} GROUP BY {', '.join(values)}"
            return f"SELECT coalesce(sum(n - 1), 0) FROM ({groups} HAVING count(*) > 1) repeated"

        @cache
        def count() -> int:
            if (database := self.database) and all(field.is_top for field in fields):
                with suppress(SourceError):  # not every type can be grouped
                    values = [database.engine.quoted(field.name) for field in fields]
                    return int(database.rows(query(values, database.sql_name))[0][0])
            names = list(dict.fromkeys(field.column.name for field in fields))
            with workspace({_OWN: (self.table, names)}, self.stored.time_limit) as space:
                return int(space.rows(query([field.value for field in fields], first.relation))[0][0])

        return count

    def orphans(self, fields: Sequence[Field], other: "Measurer", keys: Sequence[Field]) -> int:
        """The rows whose values are all there, and are in no row of the other table."""

        def side(some: Sequence[Field], others: Sequence[Field], alias: str) -> str:
            values = (
                f"{one.value}{'::VARCHAR' if 'VARCHAR' in (one.data_type, its.data_type) else ''} AS k{number}"
                for number, (one, its) in enumerate(zip(some, others, strict=True))
            )
            return f"(SELECT {', '.join(values)} FROM {some[0].relation if alias == _OWN else alias})"

        names = [f"k{number}" for number in range(len(fields))]
        query = f"""SELECT count(*) FROM {side(fields, keys, _OWN)} ANTI JOIN {side(keys, fields, "other")}
            USING ({", ".join(names)}) WHERE {" AND ".join(f"{name} IS NOT NULL" for name in names)}"""
        tables = {
            alias: (measurer.table, list(dict.fromkeys(field.column.name for field in some)))
            for alias, measurer, some in ((_OWN, self, fields), ("other", other, keys))
        }
        with workspace(tables, self.stored.time_limit) as space:
            return int(space.rows(query)[0][0])

    def _ask(self, field: Field, sql: str, in_database: Template | None) -> Callable[[], Any]:
        aggregate = _Aggregate(sql, field.relation, field.column.name, in_database if field.is_top else None)
        self._due.append(aggregate)

        def answer() -> Any:
            if aggregate not in self._found:
                self._run()
            if isinstance(found := self._found[aggregate], SourceError):
                raise found
            return found

        return answer

    def _run(self) -> None:
        due, self._due = self._due, []
        if (database := self.database) and (portable := [(one, one.in_database) for one in due if one.in_database]):
            with suppress(SourceError):  # they are tried again below
                values = ", ".join(sql(database.engine.quoted(one.column)) for one, sql in portable)
                [row] = database.rows(f"SELECT {values} FROM {database.sql_name}")
                self._found |= zip((one for one, _ in portable), row, strict=True)
        due = [one for one in due if one not in self._found]
        for relation in dict.fromkeys(one.relation for one in due):
            self._pass([one for one in due if one.relation == relation])

    def _pass(self, some: Sequence[_Aggregate]) -> None:
        """If it fails, halves are tried, so that a bad pattern or column costs only its own rules."""
        names = list(dict.fromkeys(one.column for one in some))
        try:
            with workspace({_OWN: (self.table, names)}, self.stored.time_limit) as space:
                [row] = space.rows(f"SELECT {', '.join(one.sql for one in some)} FROM {some[0].relation}")
            self._found |= zip(some, row, strict=True)
        except SourceError as error:
            if len(some) == 1 or "--time-limit" in str(error):
                self._found |= dict.fromkeys(some, error)
            else:
                self._pass(some[: len(some) // 2])
                self._pass(some[len(some) // 2 :])
