"""Opens a database file with the engine that its content calls for."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from lakecat_crawlers.databases.engine import Engine, Levels
from lakecat_crawlers.formats import HEAD_BYTES
from lakecat_crawlers.formats.data_file import OtherFormatError, UnreadableError
from lakecat_crawlers.formats.database_files import DatabaseFormat, DuckDb, Sqlite, file_and_table, tile_tables
from lakecat_crawlers.formats.database_files.duckdb_engine import DuckDB, IsCatalogError
from lakecat_crawlers.formats.database_files.sqlite_engine import SQLite
from lakecat_crawlers.formats.ducklake.inspection import inspect
from lakecat_crawlers.formats.file_rows import file_set_at
from lakecat_crawlers.formats.file_set import LARGEST_DOWNLOAD, FileSet
from lakecat_crawlers.records import Record
from lakecat_crawlers.records.names import undotted
from lakecat_crawlers.rows.reader import StoredDataset
from lakecat_crawlers.stores.any_storage import AnyStorage


def inspect_database(file: FileSet) -> Iterator[Record]:
    if not file.is_local and file.size > LARGEST_DOWNLOAD and (rasters := tile_tables.by_ranges(file)):
        yield from rasters
        return
    with ExitStack() as stack:
        try:
            engine = _engine(file, stack)
        except IsCatalogError:
            raise OtherFormatError("The file is a lakecat catalog, which is not crawled. Open it with -c") from None
        storage = AnyStorage({}, opened={file.root: file.storage})
        lake_uri = file.request.uri.removesuffix(file.path).rstrip("/") if file.path else None
        records = inspect(stack.enter_context(closing(engine)), file.request, storage=storage, lake_uri=lake_uri)
        yield from tile_tables.placed(records, engine, file.request)


def connect_to_table(data_format: DatabaseFormat, stored: StoredDataset, stack: ExitStack) -> tuple[Engine, Levels]:
    path, table = file_and_table(stored.uri, stored.source_uri, stored.name)
    engine = _engine(file_set_at(stored, path, data_format), stack)
    return engine, undotted(table) if isinstance(data_format, DuckDb) else (table,)


def _engine(file: FileSet, stack: ExitStack) -> Engine:
    head = file.read(0, HEAD_BYTES)
    data_format = next((one for one in (Sqlite(), DuckDb()) if one.recognises_content(head)), None)
    if data_format is None:
        # Many programs call a file of their own .db.
        error = OtherFormatError if file.uri.lower().endswith(".db") else UnreadableError
        raise error("The file is not a SQLite or DuckDB database" if file.size else "The file is empty")
    path = file.uri
    if not file.is_local:
        copies = {entry.path.rpartition("/")[2]: entry for entry in file.entries}
        path = str(stack.enter_context(file.staged(copies)) / next(iter(copies)))
    return (DuckDB if isinstance(data_format, DuckDb) else SQLite)(path, file.written_at, file.time_limit)
