"""PostgreSQL and PostGIS, through the system catalogs."""

import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors
from psycopg.rows import namedtuple_row

from lakecat_crawlers.common.addresses import ORIGIN, Address, uri_below
from lakecat_crawlers.common.duck_types import as_instant
from lakecat_crawlers.common.messages import cause_of
from lakecat_crawlers.common.nested_columns import Column
from lakecat_crawlers.common.retries import PassingError, with_retries
from lakecat_crawlers.common.text import first_line
from lakecat_crawlers.connectors.postgresql import column_types, encodings, postgis, privileges
from lakecat_crawlers.databases import engine, servers
from lakecat_crawlers.databases.engine import Engine, IsWanted, Rows, Table
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.geo.extents import GeometryColumn, Piece
from lakecat_crawlers.records import Box, ExtentRecord, KeyRecord, Location, LocationError, RefusedError, SourceError
from lakecat_crawlers.records.names import dotted
from lakecat_crawlers.records.privileges import Privileges
from lakecat_crawlers.rows.filters import PARAMETER

_LISTING = """
    SELECT pg_class.oid::bigint, nspname, relname, relkind::text
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition
        AND nspname !~ '^(pg_|_timescaledb_|information_schema$)'
        AND NOT EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
        )
    ORDER BY nspname, relname
"""
_DETAILS = Path(__file__).with_name("tables.sql").read_text(encoding="utf-8")
_DEFINITIONS = "SELECT oid::bigint, pg_get_viewdef(oid) FROM unnest(%s::oid[]) AS oid"
# Reading a definition keeps locks until the transaction ends, and a server has room for only a few thousand.
_VIEWS_AT_ONCE = 500
_DATABASES = """SELECT datname FROM pg_database
    WHERE datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY datname"""
_EXACT_TEXT = ("DateStyle = ISO", "extra_float_digits = 3")
_KINDS = {"r": "table", "p": "partitioned table", "f": "foreign table", "v": "view", "m": "materialized view"}
_KEY_KINDS: dict[str, Any] = {"p": "primary", "u": "unique", "f": "foreign"}
_LOGIN = re.compile(r"password|authentication|pg_hba|role .* (does not exist|is not permitted)|permission denied")
_PASSING = re.compile(r"starting up|shutting down|recovery|too many|slots|not yet accepting")
_TLS = re.compile(r"certificate|SSL was required|private key|invalid ssl", re.IGNORECASE)


def locate(address: Address) -> Location:
    """What the URL leaves out is taken from the environment now, so that the source stays one place."""
    settings = {key: value for key, value in address.settings.items() if key != "driver_name"}
    if settings.pop("ssl", None) == "true":
        settings.setdefault("sslmode", "verify-full")
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()} | {ORIGIN}
    if unknown := sorted(settings.keys() - known):
        raise LocationError(f"PostgreSQL has no setting {unknown[0]!r}. See libpq's connection parameters.")

    def part(name: str, variable: str) -> str:
        return settings.pop(name, None) or ("" if "service" in settings else os.environ.get(variable, ""))

    host, port, database = part("host", "PGHOST"), part("port", "PGPORT"), part("dbname", "PGDATABASE")
    if not address.hosts.partition(":")[0] and not address.hosts.startswith("["):
        address = address._replace(hosts=uri_below("", host)[1:] + address.hosts)
    address = address._replace(path=address.path or tuple(filter(None, [database])), settings=settings)
    if "service" in settings and not address.path:
        raise LocationError("Name the database as well as the service: postgresql:///DATABASE?service=NAME.")
    return (address.with_port(port or 5432) if address.hosts or port else address).location()


def databases(address: Address) -> list[str]:
    def attempt() -> list[str]:
        with closing(PostgreSQL(address._replace(path=("postgres",)), engine.CATALOG_SECONDS)) as connected:
            return [name for (name,) in connected.catalog_rows(_DATABASES)]

    return with_retries(attempt)


class PostgreSQL(Engine):
    format = "postgresql"
    can_bind = True

    def __init__(self, address: Address, time_limit: float) -> None:
        super().__init__(time_limit)
        self._uri = address.uri
        self._connection = _connect(address)
        self._codec = None if "client_encoding" in address.settings else encodings.fetch_as_stored(self._connection)
        self._postgis = postgis.PostGIS(self)
        self._unfilled: set[tuple[str, ...]] = set()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self, seconds: float, *settings: str) -> Iterator[None]:
        """Settings last for one transaction, so that none is left behind in a pooler's connection."""
        limits = f"statement_timeout = {max(1, round(seconds * 1000))}", f"lock_timeout = '{engine.LOCK_SECONDS}s'"
        try:
            with self._connection.transaction(force_rollback=True):
                self._connection.execute("; ".join(f"SET LOCAL {setting}" for setting in (*limits, *settings)))
                yield
        except psycopg.Error as error:
            if self._connection.broken or self._connection.closed:
                raise PassingError(f"The connection to {self._uri} was lost: {first_line(error)}.") from None
            raise

    def catalog_rows(self, query: str, values: Any = None, *settings: str) -> Rows:
        with self._reading_catalog(*settings) as cursor:
            return cursor.execute(query, values).fetchall()

    @contextmanager
    def _reading_catalog(self, *settings: str) -> Iterator["psycopg.Cursor[Any]"]:
        try:
            with self._transaction(engine.CATALOG_SECONDS, "jit = off", *settings):
                yield self._connection.cursor(row_factory=namedtuple_row)
        except psycopg.Error as error:
            # A table was locked or dropped just now, and the next attempt will see that.
            is_race = isinstance(error, errors.LockNotAvailable | errors.InternalError_ | errors.UndefinedTable)
            message = f"The catalog of {self._uri} cannot be read: {first_line(error)}."
            raise (PassingError if is_race else SourceError)(message) from None

    def privileges(self) -> Privileges:
        try:
            with self._transaction(self.time_limit, "jit = off", "enable_nestloop = off", "search_path = ''"):
                found = self._connection.cursor(row_factory=namedtuple_row).execute(privileges.QUERY).fetchone()
        except psycopg.Error as error:
            is_late = isinstance(error, errors.QueryCanceled)
            cause = f"it takes more than {self.time_limit:g} s. Raise --time-limit" if is_late else first_line(error)
            raise SourceError(f"The rights in {self._uri} cannot be read: {cause}.") from None
        return privileges.privileges_in(found)

    def stream(self, query: str) -> Generator[Rows, None, None]:
        with self._reading_rows():
            yield self._connection.execute(encodings.encoded(query, self._codec)).fetchall()

    def all_batches(self, query: str) -> Iterator[Rows]:
        return self._in_time(self._through_cursor(query))

    def bound_batches(self, query: str, parameters: Sequence[object]) -> Iterator[Rows]:
        first, *rest = query.split(PARAMETER)
        numbered = first + "".join(f"${number}{part}" for number, part in enumerate(rest, start=1))
        return self._in_time(self._through_cursor(numbered, parameters))

    def _through_cursor(self, query: str, parameters: Sequence[object] | None = None) -> Generator[Rows, None, None]:
        """Declared here, since the driver's own cursors take no query with a stray byte."""
        with self._reading_rows():
            declaration = encodings.encoded(f"DECLARE lakecat NO SCROLL CURSOR FOR {query}", self._codec)
            psycopg.RawCursor(self._connection).execute(declaration, parameters)
            while batch := self._connection.execute(f"FETCH {engine.BATCH_ROWS} FROM lakecat").fetchall():
                yield batch

    def as_wkb(self, column: str) -> str:
        return self._postgis.as_wkb(column)

    def fetchable(self, expression: str, data_type: str) -> str:
        if re.fullmatch(r"DATE|TIMESTAMP[A-Z ]*|INTERVAL", data_type):  # the driver refuses `infinity`
            return f"{expression}::text"
        return f"{expression}::numeric" if re.fullmatch(r"DECIMAL\(.*\)", data_type) else expression  # money is text

    def matches(self, column: str, pattern: str) -> str:
        """A collation that ignores case would refuse it."""
        return f"""{column}::text COLLATE "C" ~ '{pattern}'"""

    def extreme(self, end: str, column: str, data_type: str) -> str:
        may_be_nan = re.fullmatch(r"FLOAT|DOUBLE|DECIMAL\(.*\)", data_type)
        return self.fetchable(
            f"{end}({column})" + f" FILTER (WHERE {column}::text != 'NaN')" * bool(may_be_nan), data_type
        )

    @contextmanager
    def _reading_rows(self) -> Iterator[None]:
        try:
            # With row_security off, a policy that would hide rows raises an error.
            with self._transaction(self.time_limit, "row_security = off", *_EXACT_TEXT):
                yield
        except errors.QueryCanceled:
            raise engine.out_of_time(self.time_limit) from None
        except errors.LockNotAvailable:
            raise RefusedError(engine.LOCKED) from None
        except errors.UndefinedTable:
            raise RefusedError(engine.DROPPED) from None
        except psycopg.Error as error:
            # The text of a data exception quotes the value.
            raise RefusedError(
                type(error).__name__ if isinstance(error, errors.DataError) else cause_of(error)
            ) from None

    def tables(self, is_wanted: IsWanted) -> list[Table]:
        tables = {
            oid: Table((schema, name), _KINDS[kind], why_unreadable=engine.DROPPED)
            for oid, schema, name, kind in self.catalog_rows(_LISTING)
            if is_wanted((schema, name))
        }
        if not tables:
            return []
        types = column_types.Types(self.catalog_rows(column_types.QUERY))
        with self._reading_catalog("enable_nestloop = off", "work_mem = '32MB'") as cursor:
            rows: Any = cursor.stream(_DETAILS, {"tables": list(tables)})
            with closing(rows):  # an unfinished stream would block the rollback
                shapes = {row.oid: self._describe(tables[row.oid], row, types) for row in rows}
        for oid, own in shapes.items():  # this looks up CRSs, so it must wait until the connection is free
            tables[oid].geometries = [self._postgis.declared(*one) for one in own]
        views = [
            oid for oid, table in tables.items() if table.native_kind.endswith("view") and not table.why_unreadable
        ]
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            # With no search path, every name in a definition comes with its schema.
            for oid, text in self.catalog_rows(
                _DEFINITIONS, [views[start : start + _VIEWS_AT_ONCE]], "search_path = ''"
            ):
                tables[oid].definition, tables[oid].why_unreadable = (
                    text and text.strip(),
                    None if text else engine.DROPPED,
                )
        return list(tables.values())

    def _describe(self, table: Table, row: Any, types: column_types.Types) -> list[tuple[str, str, int]]:
        """Fills in the table. Returns the name, type and type modifier of each PostGIS column."""
        if row.is_locked or row.is_allowed is None:
            table.why_unreadable = engine.LOCKED if row.is_locked else engine.DROPPED
            return []
        table.why_unreadable, table.why_no_rows = None, None if row.is_allowed else engine.DENIED
        table.description, table.size_bytes, table.estimated_rows = row.description, row.size_bytes, row.estimated_rows
        table.counters, table.state = row.counters, row.counters and row.state
        table.children = [tuple(levels) for levels in row.children or ()]
        if not row.relispopulated:
            self._unfilled.add(table.levels)
        names, shapes = {}, []
        columns = sorted(zip(*row.columns or (), strict=True))
        for number, name, oid, modifier, native, is_nullable, default, description in columns:
            names[number], shape = name, types.column(oid, modifier)
            is_nullable = is_nullable and shape.is_nullable is not False
            table.columns.append(Column(name, shape.type, is_nullable, shape.children, native, default, description))
            kind, modifier = types.underlying(oid, modifier)
            if kind in postgis.TYPES:
                shapes.append((name, kind, modifier))
        table.partition_keys = [names[number] for number in row.partition_numbers or () if number]
        for kind, name, numbers, schema, target, others in row.keys or ():
            own = [names[number] for number in numbers]
            table.keys.append(KeyRecord(_KEY_KINDS[kind], name, own, target and dotted(schema, target), None, others))
        return shapes

    def count(self, table: Table) -> engine.Content:
        return engine.Content(0) if table.levels in self._unfilled else super().count(table)

    def latest(self, table: Table, column: str) -> datetime | None:
        """A time with no zone is in the database's own, as `DEFAULT now()` writes it."""
        name = self.quoted(column)
        query = f"""SELECT extract(epoch FROM max({name})::timestamptz) FROM {self.name(table.levels)}
            WHERE {name} BETWEEN '1970-01-02' AND now()"""
        return as_instant(self.rows(query)[0][0])

    def pieces(self, table: Table, column: GeometryColumn) -> list[Piece]:
        return [] if table.levels in self._unfilled else self._postgis.pieces(table, column)

    def time_ranges(self, table: Table, types: Mapping[str, str]) -> list[date | None]:
        return [] if table.levels in self._unfilled else super().time_ranges(table, types)

    def near(self, levels: engine.Levels, extent: ExtentRecord, windows: Sequence[Box]) -> str | None:
        return self._postgis.near(extent, windows)

    def crs(self, srid: int) -> Crs:
        return self._postgis.crs(srid)


def _connect(address: Address) -> "psycopg.Connection[Any]":
    hosts, ports = zip(*address.endpoints, strict=True)
    settings: dict[str, Any] = {"connect_timeout": engine.CONNECT_SECONDS, "fallback_application_name": "lakecat"}
    settings |= {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3, "client_encoding": "UTF8"}
    if "sslrootcert" in address.settings and "PGSSLMODE" not in os.environ:
        settings["sslmode"] = "verify-full"  # libpq's own default would go on without TLS if the check failed
    place = {"host": ",".join(hosts), "port": ",".join(str(port or "") for port in ports), "dbname": address.path[0]}
    settings |= {key: value for key, value in place.items() if value} | dict(address.settings)
    try:
        connection = psycopg.connect(**settings, autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        reason = re.sub(r"^.*failed: (FATAL: +)?", "", first_line(error))
        if _TLS.search(str(error)) and "pg_hba" not in reason:
            raise SourceError(
                f"No trusted connection to {address.uri}: {reason}. Check sslmode and sslrootcert."
            ) from None
        if _LOGIN.search(reason):
            raise servers.login_refused(address, reason, "Set PGPASSWORD, or use ~/.pgpass. ") from None
        is_final = isinstance(error, psycopg.ProgrammingError) or (
            "FATAL" in str(error) and not _PASSING.search(reason)
        )
        raise (SourceError if is_final else PassingError)(
            f"Cannot connect to {address.uri}: {reason}. Check the location, and that the server is running."
        ) from None
    connection.read_only = True
    return connection
