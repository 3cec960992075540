"""Reads the rows of a Parquet dataset, in place wherever DuckDB or polars can."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import duckdb

from lakecat_crawlers.common.errors import raise_if_interrupted
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats.blocks import blocks_from_json
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.file_rows import FileRows
from lakecat_crawlers.records import Box
from lakecat_crawlers.records.names import quoted
from lakecat_crawlers.rows.reader import held_as, literal
from lakecat_crawlers.stores import Uri, open_storage

if TYPE_CHECKING:
    import polars


class ParquetRows(FileRows):
    def mount(self, connection: duckdb.DuckDBPyConnection, alias: str, names: Sequence[str]) -> list[str]:
        """DuckDB reads local files where they lie, unless it would take a name for a glob."""
        files = self.stored.files
        paths = [joined(self.stored.source_uri, file.path) for file in files]
        is_local = Uri.parse(self.stored.source_uri).is_local
        is_plain = all(name == in_sql for name, in_sql in self.mounted_as.items()) and "file_index" not in self.types
        if not (paths and is_local and is_plain) or any(mark in path for path in paths for mark in "*?["):
            return super().mount(connection, alias, names)
        scan = f"read_parquet([{', '.join(map(literal, paths))}], union_by_name = true, hive_partitioning = false)"
        connection.execute("SET enable_geoparquet_conversion = false")
        try:
            stored = {name.casefold() for name in connection.sql(f"FROM {scan}").columns}
        # pyarrow reads some files that DuckDB refuses, and says more of those that it cannot.
        except (duckdb.Error, RuntimeError) as error:  # the latter for a name that is not UTF-8
            raise_if_interrupted(error)
            return super().mount(connection, alias, names)
        columns = []
        for name in names or list(self.types)[:1]:
            values = [quoted(name)] if name.casefold() in stored else []
            if any(name in file.partition_values for file in files):
                of_files = ", ".join(literal(file.partition_values.get(name)) for file in files)
                values.append(f"([{of_files}]::{held_as(self.types[name])}[])[file_index::BIGINT + 1]")
            columns.append(f"coalesce({', '.join(values) or 'NULL'}) AS {quoted(name)}")
        with self.reading():
            connection.execute(f"CREATE VIEW {quoted(alias)} AS SELECT {', '.join(columns)} FROM {scan}")
        return paths

    def data_frame(self, area: Box | None, columns: Sequence[str] | None) -> Any:
        from lakecat_crawlers.formats.parquet.data_frames import FrameReader

        stored = self.stored
        keys = {column.name for column in stored.columns if column.is_partition}
        for extent in stored.extents:
            if extent.encoding and (extent.crs_status == "mixed" or keys.intersection(extent.column.split(","))):
                return super().data_frame(area, columns)
        return FrameReader(open_storage(stored.source_uri, stored.options), stored, columns).read(area)

    def lazy_frame(self) -> "polars.LazyFrame":
        """polars reads the files where they lie if it can, so that it pushes filters down into them."""
        import polars as pl

        from lakecat_crawlers.formats.parquet.lazy_frames import scan

        stored, store = self.stored, Uri.parse(self.stored.source_uri).store
        if not (stored.files and store and store.has_native_readers):
            return super().lazy_frame()
        schemas = {number: block.layout.schema for number, block in blocks_from_json(stored.state)[0].items()}
        files = [(file, schemas[file.block or 0]) for file in stored.files]
        try:
            frame = scan(open_storage(stored.source_uri, stored.options), stored.source_uri, files, self._known_types)
            frame.collect_schema()
        # polars refuses Parquet's own GEOMETRY type, a name that comes twice, a zone such as +05:30, and more.
        # Nor does it reach every place that a store does.
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return super().lazy_frame()
        return frame

    @property
    def _known_types(self) -> dict[str, str]:
        return {name: data_type or "VARCHAR" for name, data_type in self.types.items()}

    def _read_file(self, file: DataFile, names: Sequence[str]) -> Iterator[Any]:
        return _file_batches(file, names, {name for name in names if held_as(self.types[name]) == "BLOB"})


def _file_batches(data_file: DataFile, names: Sequence[str], as_wkb: Collection[str]) -> Iterator[Any]:
    import pyarrow as pa

    from lakecat_crawlers.formats.parquet.file import ParquetFile
    from lakecat_crawlers.formats.parquet.footer import columns_of

    file = ParquetFile(data_file.storage, data_file.entry)
    if file.has_encrypted_columns:
        raise ValueError("some of its columns are encrypted")
    described = columns_of(file)
    own = [field.name for field in described.schema]
    respelled = {name.casefold(): name for name in names if name not in own}
    wanted = {name: respelled[name.casefold()] for name in own if name.casefold() in respelled}
    wanted = {name: name if name in names else wanted[name] for name in own if name in names or name in wanted}
    read = list(wanted) or own[:1]
    encodings = {one.geometry.name: one.geometry.encoding for one in described.geometries(file.metadata)[0]}
    for batch in file.leaf_batches([index for index, leaf in enumerate(described.leaves) if leaf.path[0] in read]):
        columns = {
            wanted.get(name, name): _as_wkb(values, encodings.get(name)) if wanted.get(name) in as_wkb else values
            for name, values in zip(read, batch.columns, strict=True)
        }
        yield pa.table(columns)


def _as_wkb(values: Any, encoding: str | None) -> Any:
    import pyarrow as pa

    if encoding in (None, "wkb"):
        return values.storage if encoding and isinstance(values, pa.ExtensionArray) else values
    import shapely

    from lakecat_crawlers.geo import shapes

    return pa.array(shapely.to_wkb(shapes.decode(values, str(encoding)), flavor="iso"), pa.binary())
