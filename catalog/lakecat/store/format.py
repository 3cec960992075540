"""The catalog's format: how a file is recognised, attached, created and brought up to date."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from graphlib import TopologicalSorter
from hashlib import blake2b
from pathlib import Path

import duckdb

from lakecat.errors import InputError
from lakecat.store import chain

Connection = duckdb.DuckDBPyConnection

DATABASE = "lakecat"
_PACKAGED = Path(__file__).parent.parent / "sql"
SQL_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "sql"
# The format's version is the number of migrations. It covers the views too, so changing one takes a migration.
MIGRATIONS = tuple(sorted((SQL_FOLDER / "migrations").glob("*.sql")))
# DuckDB 2.0's own default cannot be opened by 1.x. Small blocks keep a small catalog small.
NEW_FILE_OPTIONS = "STORAGE_VERSION 'v1.4.0', BLOCK_SIZE 16384"
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # Its time grows with the square of a plan's size. It took half of the time of `findings`.
    "disabled_optimizers": "projection_pullup",
}
# Each write copies the views, so below this size most free blocks are theirs, and would be back after the next one.
_SMALL_FILE_BYTES = 3_000_000
# The files that DuckDB uses for one database.
_ENDINGS = ("", ".wal", ".wal.checkpoint", ".wal.recovery")


def sql_text(name: str) -> str:
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def literal(text: str | Path) -> str:
    """Text as SQL, for a query that DuckDB must plan with its value. No name or word has a NUL in it."""
    return "'" + str(text).replace("'", "''").replace("\0", " ") + "'"


def _view_scripts() -> list[str]:
    """Each after those that it uses. A file is named after its view or macro, and those in subfolders are private."""
    scripts = {path: path.read_text(encoding="utf-8") for path in sorted((SQL_FOLDER / "views").rglob("*.sql"))}
    homes = {path.stem if path.parent.name == "views" else f"lakecat_store.{path.stem}": path for path in scripts}
    order: TopologicalSorter[Path] = TopologicalSorter()
    for path, script in scripts.items():
        code = re.sub(r"--.*|'(?:[^']|'')*'", "", script)
        used = re.findall(r"lakecat_store\.\w+|(?:(?<=FROM )|(?<=JOIN )|(?<=main\.))\w+\b(?!\.)", code)
        order.add(path, *sorted({homes[name] for name in used if name in homes} - {path}))
    return [scripts[path] for path in order.static_order()]


def attach(path: Path, options: str = "READ_WRITE", may_open: Sequence[Path] | None = ()) -> Connection:
    """A fresh DuckDB instance with the file in use. `duckdb.connect(path)` may return one cached before a swap.

    The file's views may be someone else's, so it reaches no files but `may_open`, unless that is None, and no network.
    """
    connection = duckdb.connect(config=_CONFIG)
    try:
        connection.execute("SET GLOBAL TimeZone = 'UTC'")
        with suppress(duckdb.InvalidInputException):  # Jupyter without ipywidgets has no bar, and refuses the setting
            connection.execute("SET enable_progress_bar = false")
        if options == "READ_WRITE":  # a private copy, beside which there is room to spill
            connection.execute(f"SET temp_directory = {literal(f'{path}.tmp')}")
        if may_open:
            allowed = ", ".join(literal(f"{one}{ending}") for one in may_open for ending in _ENDINGS)
            connection.execute(f"SET allowed_paths = [{allowed}]")
        connection.execute(f"ATTACH {literal(path)} AS {DATABASE} (TYPE duckdb, {options})")
        connection.execute(f"{'' if may_open is None else 'SET enable_external_access = false;'} USE {DATABASE}")
    except duckdb.Error:
        connection.close()
        raise
    return connection


def limit_memory(connection: Connection, megabytes: int | None) -> None:
    """What does not fit goes to the disk, or else raises `OutOfMemoryException`. Each thread needs room of its own."""
    if megabytes:
        connection.execute(f"SET memory_limit = '{megabytes}MB'; SET threads = least(2, current_setting('threads'))")


def is_wasteful(connection: Connection) -> bool:
    """DuckDB writes a changed table beside the old one, and the blocks that this frees stay in the file."""
    query = """SELECT free_blocks * block_size, total_blocks * block_size
        FROM pragma_database_size() WHERE database_name = ?"""
    [(free, total)] = connection.execute(query, [DATABASE]).fetchall()
    return bool(total > _SMALL_FILE_BYTES and free > total / 8)


def compact(path: Path, megabytes: int | None = None) -> None:
    """Build a private copy afresh, with no free blocks and so with no trace of deleted rows."""
    target = path.with_name(f"{path.name}.new")
    with attach(path, "READ_WRITE", [target]) as connection:
        limit_memory(connection, megabytes)
        connection.execute(f"ATTACH {literal(target)} AS copy ({NEW_FILE_OPTIONS})")
        connection.execute(f"COPY FROM DATABASE {DATABASE} TO copy; CHECKPOINT copy")
    target.replace(path)


def is_lock_conflict(error: duckdb.Error) -> bool:
    return "lock" in str(error).lower().replace("block", "") or "another process" in str(error)


def not_a_catalog(path: Path, why: str) -> InputError:
    return InputError(f"{path} is not a lakecat catalog: {why}. It was left as it is; name another file.")


def version_of(connection: Connection, path: Path) -> int:
    """Raises unless this release can use the file."""
    try:
        [(version,)] = connection.execute("SELECT format_version FROM lakecat_store.meta").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise not_a_catalog(path, "it is some other DuckDB database") from None
    if version > len(MIGRATIONS):
        raise InputError(
            f"{path} uses catalog format {version}, but this release reads up to {len(MIGRATIONS)}. "
            "Upgrade lakecat, or crawl into a new file. The catalog was not changed."
        )
    return int(version)


def migrate(connection: Connection, version: int) -> None:
    """Bring a private copy from `version`, which is 0 for an empty file, to the present one."""
    if version < len(MIGRATIONS):
        migrate_tables(connection, version, len(MIGRATIONS))
        scripts = "\n".join(_view_scripts())
        _make_room(connection, re.findall(r"(?m)^CREATE OR REPLACE VIEW (\w+) ", scripts))
        connection.execute(f"BEGIN; {scripts} COMMIT;")


def _make_room(connection: Connection, views: Sequence[str]) -> None:
    """A user's own table or view may have the name of a new view. lakecat's own views all have comments."""
    query = """
        SELECT kind, name
        FROM (
            SELECT 'TABLE' AS kind, table_name AS name, database_name, schema_name FROM duckdb_tables()
            UNION ALL
            SELECT 'VIEW', view_name, database_name, schema_name FROM duckdb_views() WHERE comment IS NULL
        )
        WHERE database_name = ? AND schema_name = 'main' AND list_contains(?, lower(name))"""
    for kind, name in connection.execute(query, [DATABASE, views]).fetchall():
        connection.execute(f"ALTER {kind} main.{name} RENAME TO own_{name}")


def migrate_tables(connection: Connection, version: int, target: int) -> None:
    """Run the migrations between two formats, but make no views.

    This needs a connection with no open transaction: DuckDB cannot alter a table whose rows it has changed in one.
    """
    for path in MIGRATIONS[version:target]:  # an empty file has no commits to seal
        with chain.across_migration(connection, DATABASE) if version else nullcontext():
            connection.execute(path.read_text(encoding="utf-8"))
    connection.execute("UPDATE lakecat_store.meta SET format_version = ?", [target])


def definitions_digest() -> str:
    """A digest of the migrations and views. In a checkout they can change while the format's number stays."""
    scripts = [*MIGRATIONS, *sorted((SQL_FOLDER / "views").rglob("*.sql"))]
    return blake2b(b"".join(path.read_bytes() for path in scripts), digest_size=8).hexdigest()


def give_new_id(connection: Connection) -> None:
    connection.execute("UPDATE lakecat_store.meta SET catalog_id = uuid()")


def is_current(version: int) -> bool:
    return version == len(MIGRATIONS)
