"""SQLite, GeoPackage and DuckDB files. Each of their tables is a dataset, with `file#table` as its URI."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import Format, FormatTraits
from lakecat_crawlers.records import Record

if TYPE_CHECKING:
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class DatabaseFormat(Format[FileSet]):
    """The extensions are shared loosely, so it is a file's content that decides which of these its tables get."""

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.database_files.engines import inspect_database

        return inspect_database(file)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.databases.rows import DatabaseRows
        from lakecat_crawlers.formats.database_files.engines import connect_to_table

        return DatabaseRows(dataset, partial(connect_to_table, self), self.traits.has_typed_columns)

    def companions(self, path: str) -> Sequence[str]:
        return [f"{path}-wal", f"{path}.wal"]


class Sqlite(DatabaseFormat):
    name = "sqlite"
    traits = FormatTraits(
        extensions=(".sqlite", ".sqlite3", ".db", ".db3", ".s3db", ".spatialite"),
        signature=rb"SQLite format 3\0",
        is_grouped=False,
        is_database=True,
        has_typed_columns=False,
    )

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        from lakecat_crawlers.formats.database_files.snippets import of_sqlite

        return of_sqlite(target)


class GeoPackage(DatabaseFormat):
    name = "geopackage"
    traits = replace(Sqlite.traits, extensions=(".gpkg",), signature=None, media_type="application/geopackage+sqlite3")

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return Sqlite().snippets(target)


class DuckDb(DatabaseFormat):
    name = "duckdb"
    traits = FormatTraits(extensions=(".duckdb", ".ddb"), signature=rb".{8}DUCK", is_grouped=False, is_database=True)

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        from lakecat_crawlers.formats.database_files.snippets import of_duckdb

        return of_duckdb(target)


class DuckLake(DatabaseFormat):
    """The tables of a DuckLake, whose catalog is the database file. That may have any of the other formats' endings."""

    name = "ducklake"
    traits = FormatTraits(extensions=(".ducklake",), is_grouped=False, is_database=True)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.database_files.engines import connect_to_table
        from lakecat_crawlers.formats.ducklake.rows import DuckLakeRows

        file = file_and_table(dataset.uri, dataset.source_uri, dataset.name)[0]
        return DuckLakeRows(dataset, partial(connect_to_table, self), file)


def file_and_table(uri: str, source_uri: str, name: str) -> tuple[str, str]:
    """The names of both the file and the table may hold a #, but only the table's ends the dataset's name."""
    marks = [index for index, letter in enumerate(uri) if letter == "#" and index >= len(source_uri)]
    mark = next((at for at in marks if name.rstrip('"').endswith(uri[at + 1 :].rstrip('"'))), marks[0])
    return uri[:mark], uri[mark + 1 :]


def alias_of(path: str) -> str:
    """What to attach a DuckDB file as. Its views name their tables with the database's name, which is the file's."""
    name = os.path.basename(path).partition(".")[0]
    return f"{name}_db" if name.lower() in ("", "main", "memory", "system", "temp") else name
