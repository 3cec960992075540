"""Avro's container files, through fastavro."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from lakecat_crawlers.common import avro_schemas
from lakecat_crawlers.common.nested_columns import Column
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.layout import Field, Schema
from lakecat_crawlers.formats.protocol import FileSummary, Format, FormatTraits

_BATCH_RECORDS = 8192
# Iceberg's manifests, which lie about once their table has lost its metadata file.
_LOG_FOLDER = "/metadata/"


class Avro(Format[DataFile]):
    name = "avro"
    traits = FormatTraits(
        extensions=(".avro",),
        signature=b"Obj\x01",
        may_lack_extension=True,
        precedence=-7,
        is_secondary=True,
        can_prune=True,
        media_type="application/avro",
        library="fastavro",
    )

    def recognises(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        is_manifest = f"/{path}".endswith(_LOG_FOLDER + name) and (name.startswith("snap-") or "-m" in name)
        return super().recognises(path) and not is_manifest

    def inspect(self, file: DataFile) -> FileSummary:
        """Each block states its number of records, so a count takes the whole file, which may be far away."""
        import fastavro

        from lakecat_crawlers.formats.raw import arrow_columns
        from lakecat_crawlers.formats.raw.limits import HEAD_BYTES, LARGEST_COUNTED

        blocks = fastavro.block_reader(file.open())
        schema = _schema_of(blocks.metadata["avro.schema"])
        is_whole, row_count, end = file.is_local or file.exact or file.size <= LARGEST_COUNTED, 0, file.size
        for block in blocks:
            row_count, end = row_count + block.num_records, block.offset + block.size
            if not is_whole and end > HEAD_BYTES:
                row_count = round(row_count * file.size / end)
                break
        places = arrow_columns.worth_reading(file, schema)
        batches = self.read(file, [schema[at].name for at in places]) if places else ()
        found = arrow_columns.summarise(schema, row_count, places, batches)
        digest = arrow_columns.tail_digest(file)
        return found._replace(is_exact=is_whole or end == file.size, digest=digest)

    def read(self, file: DataFile, columns: Sequence[str]) -> Iterator[Any]:
        import fastavro
        import pyarrow as pa

        reader = fastavro.reader(file.open())
        schema = _schema_of(reader.metadata["avro.schema"])
        is_record = isinstance(reader.writer_schema, dict) and reader.writer_schema["type"] == "record"
        records: Iterable[Any] = reader if is_record else ({schema[0].name: value} for value in reader)
        fields = [field for field in schema if field.name in columns] or schema[:1]
        types = [_arrow_type(field) for field in fields]
        while batch := list(islice(records, _BATCH_RECORDS)):
            values = ([_storable(record[field.name], field) for record in batch] for field in fields)
            yield pa.record_batch(list(map(pa.array, values, types)), names=[field.name for field in fields])


def _schema_of(text: str) -> Schema:
    def field(column: Column) -> Field:
        data_type = column.type or "JSON"
        scale = 6 if data_type.startswith("TIME") else 0
        return Field(column.name, data_type, column.is_nullable is not False, tuple(map(field, column.children)), scale)

    return tuple(map(field, avro_schemas.columns(json.loads(text), {})[0]))


def _arrow_type(field: Field) -> Any:
    import pyarrow as pa

    inner = list(map(_arrow_type, field.children))
    if field.type == "STRUCT":
        return pa.struct(list(zip((child.name for child in field.children), inner, strict=True)))
    if inner:
        return pa.list_(*inner) if field.type == "LIST" else pa.map_(*inner)
    if field.type.startswith("DECIMAL"):
        return pa.decimal128(*map(int, field.type[8:-1].split(",")))
    plain = {"BOOLEAN": pa.bool_(), "INTEGER": pa.int32(), "BIGINT": pa.int64(), "FLOAT": pa.float32()}
    plain |= {"DOUBLE": pa.float64(), "BLOB": pa.binary(), "DATE": pa.date32(), "TIME": pa.time64("us")}
    plain |= {"TIMESTAMP": pa.timestamp("us"), "TIMESTAMP WITH TIME ZONE": pa.timestamp("us", "UTC")}
    return (plain | {"TIMESTAMP_NS": pa.timestamp("ns")}).get(field.type, pa.string())


def _storable(value: Any, field: Field) -> Any:
    """fastavro gives a union's values as they are, and nanoseconds as a number."""
    if value is None:
        return None
    match field.type:
        case "STRUCT":
            return {child.name: _storable(value[child.name], child) for child in field.children}
        case "LIST":
            return [_storable(item, field.children[0]) for item in value]
        case "MAP":
            return [(key, _storable(item, field.children[1])) for key, item in value.items()]
        case "JSON":
            return json.dumps(value, default=str)
        case "TIMESTAMP WITH TIME ZONE" if isinstance(value, int):
            return value // 1000
        case "DOUBLE":
            return float(value)
        case "UUID" | "INTERVAL":
            return str(value)
    return value
