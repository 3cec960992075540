"""Summarises a Parquet file from its footer. This runs in the worker processes."""

from functools import lru_cache
from typing import Any

from lakecat_crawlers.common.decoding import with_question_marks
from lakecat_crawlers.formats import statistics
from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, UnreadableError
from lakecat_crawlers.formats.layout import Note, Schema, leaves
from lakecat_crawlers.formats.parquet.file import NotParquetError, ParquetFile
from lakecat_crawlers.formats.parquet.file_bounds import FileBounds, RowGroup
from lakecat_crawlers.formats.parquet.geo_metadata import Declared, declared_geometries, longitude_latitude_pairs
from lakecat_crawlers.formats.parquet.row_groups import converter, of_row_group
from lakecat_crawlers.formats.parquet.schema import logical_type, read_schema
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.stac.geoparquet import with_items
from lakecat_crawlers.stores.storage import CredentialsError, StorageError

_ENCRYPTED = Note("partial", "Some columns are encrypted, so only the schema and the row count are known.")
_RECENT_SCHEMAS = 4


class Columns:
    """What can be worked out once for all the files that share a schema."""

    def __init__(self, parquet_schema: Any) -> None:
        self.parquet_schema = parquet_schema
        self.schema = read_schema(parquet_schema)
        self.leaves = leaves(self.schema)
        physical = [parquet_schema.column(index) for index in range(len(self.leaves))]
        self.converters = list(map(converter, self.leaves, physical))
        self.logical_types = {
            index: logical_type(physical[index])
            for index, leaf in enumerate(self.leaves)
            if leaf.field.type == "GEOMETRY"
        }
        self.coordinate_pairs = longitude_latitude_pairs(self.leaves)

    def geometries(self, metadata: Any) -> tuple[list[Declared], list[Note]]:
        key_values = metadata.metadata or {}
        if b"geo" not in key_values and not self.logical_types:
            return self.coordinate_pairs, []
        declared, notes = declared_geometries(key_values, self.leaves, self.logical_types)
        return declared or self.coordinate_pairs, notes

    def row_groups(self, metadata: Any) -> list[RowGroup]:
        """Those that have rows."""
        return [
            RowGroup(number, group, of_row_group(group, self.leaves, self.converters))
            for number in range(metadata.num_row_groups)
            if (group := metadata.row_group(number)).num_rows
        ]


def columns_of(file: ParquetFile) -> Columns:
    while True:
        try:
            return Columns(file.schema)
        except UnicodeDecodeError as error:
            if not file.respell(error.object, with_question_marks(error.object)):
                raise


class FooterReader:
    """Remembers the last few schemas, since the files of a batch mostly share one."""

    def __init__(self) -> None:
        self._recent: list[Columns] = []

    def summarise(self, file: DataFile) -> FileSummary:
        try:
            return self._summarise(ParquetFile(file.storage, file.entry), file.needs_bounds)
        except NotParquetError as error:
            raise OtherFormatError(str(error)) from None
        except (StorageError, CredentialsError):
            raise
        except Exception as error:  # a damaged footer can fail in any way
            detail = str(error).strip().partition("\n")[0][:200]
            raise UnreadableError(detail if type(error) is ValueError else f"The footer is damaged: {detail}") from None

    def _columns(self, file: ParquetFile) -> Columns:
        parquet_schema = file.schema
        columns = next((known for known in self._recent if known.parquet_schema.equals(parquet_schema)), None)
        if columns is None:
            columns = columns_of(file)
            self._recent = [columns, *self._recent[: _RECENT_SCHEMAS - 1]]
        return columns

    def _summarise(self, file: ParquetFile, needs_bounds: bool) -> FileSummary:
        metadata, columns = file.metadata, self._columns(file)
        declared, notes = columns.geometries(metadata) if needs_bounds else ([], [])
        if file.has_encrypted_columns:
            unplaced = tuple(column.geometry._replace(is_placed=False) for column in declared)
            return FileSummary(
                columns.schema, metadata.num_rows, geometries=unplaced, notes=(*notes, _ENCRYPTED), digest=file.digest
            )

        groups = columns.row_groups(metadata)
        # Some writers leave the file's own total at zero.
        row_counts = [group.metadata.num_rows for group in groups]
        if not all(0 < count < 2**48 for count in row_counts):
            raise ValueError("The footer is damaged: it gives an impossible number of rows")
        merged = statistics.merged([group.statistics for group in groups], len(columns.leaves))
        if not declared and not notes:
            return FileSummary(columns.schema, sum(row_counts), merged, digest=file.digest)
        bounds = [FileBounds(file, column, columns.leaves, groups).find() for column in declared]
        wkb_columns = tuple(column.geometry.name for column in declared if column.geometry.encoding == "wkb")
        summary = FileSummary(
            _with_geometry_types(columns.schema, wkb_columns),
            sum(row_counts),
            merged,
            geometries=tuple(column.geometry for column in bounds),
            boxes=tuple(column.box for column in bounds if column.box),
            notes=(*notes, *(note for column in bounds for note in column.notes)),
            digest=file.digest,
        )
        return with_items(summary, file)


@lru_cache(maxsize=_RECENT_SCHEMAS)
def _with_geometry_types(schema: Schema, names: tuple[str, ...]) -> Schema:
    return tuple(field._replace(type="GEOMETRY") if field.name in names else field for field in schema)
