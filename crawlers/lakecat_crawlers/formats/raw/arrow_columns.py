"""An Arrow schema as fields with DuckDB's types, and the ranges of the columns in Arrow batches."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lakecat_crawlers.common.duck_types import NULL_TYPE, decimal_type
from lakecat_crawlers.common.nested_columns import LIST, MAP, STRUCT, Path
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.layout import Field, Schema, distinct_names
from lakecat_crawlers.formats.number_types import INTEGER_TYPES
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.raw.limits import LARGEST_COUNTED, MOST_COLUMNS, is_read_whole, over_limit, require_depth
from lakecat_crawlers.formats.raw.ranges import Measure, Range, leaves_and_pairs, most_degrees, summary_of

_DIGEST_BYTES = 8192
# By the start of Arrow's own name for a type.
_TYPES = INTEGER_TYPES | {"null": NULL_TYPE}
_TYPES |= {"bool": "BOOLEAN", "halffloat": "FLOAT", "float": "FLOAT", "double": "DOUBLE", "timestamp": "TIMESTAMP"}
_TYPES |= {"date32": "DATE", "date64": "DATE", "time32": "TIME", "time64": "TIME", "duration": "INTERVAL"}
_TYPES |= dict.fromkeys(("string", "large_string", "string_view"), "VARCHAR")
_TYPES |= dict.fromkeys(("binary", "large_binary", "binary_view", "fixed_size_binary"), "BLOB")


def schema_of(arrow_schema: Any) -> Schema:
    if len(arrow_schema) > MOST_COLUMNS:
        raise over_limit(f"It has more than {MOST_COLUMNS:,} columns")
    return _with_distinct_names([_field(field.name, field.type, field.nullable, 1) for field in arrow_schema])


def _with_distinct_names(fields: Sequence[Field]) -> Schema:
    names = distinct_names(field.name for field in fields)
    return tuple(field._replace(name=name) for field, name in zip(fields, names, strict=True))


def _field(name: str, kind: Any, is_nullable: bool, depth: int) -> Field:
    require_depth(depth)
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _field(name, kind.value_type, is_nullable, depth)
    if pa.types.is_decimal(kind):
        return Field(name, decimal_type(kind.precision, kind.scale), is_nullable)
    if not kind.num_fields or pa.types.is_union(kind):
        own = _TYPES.get(re.split(r"\W", str(kind))[0], "VARCHAR")
        if own == "TIMESTAMP":
            own = "TIMESTAMP WITH TIME ZONE" if kind.tz else "TIMESTAMP_NS" if kind.unit == "ns" else own
        return Field(name, own, is_nullable, scale=6 if own.startswith("TIME") else 0)
    is_struct, is_map = pa.types.is_struct(kind), pa.types.is_map(kind)
    inner = [kind.key_field, kind.item_field] if is_map else map(kind.field, range(kind.num_fields))
    children = [_field(one.name if is_struct else "", one.type, one.nullable, depth + 1) for one in inner]
    if is_struct:
        return Field(name, STRUCT, is_nullable, _with_distinct_names(children))
    return Field(name, MAP if is_map else LIST, is_nullable, tuple(children))


def worth_reading(file: DataFile, schema: Schema) -> list[int]:
    """The places of the columns that say where and when the data is. Their readers give no ranges."""
    columns, pairs = leaves_and_pairs(schema)
    wanted = {columns[index].path[0] for pair in pairs for index in pair}
    if not (file.exact or is_read_whole(file) or (wanted and file.size <= LARGEST_COUNTED)):
        return []
    wanted |= {field.name for field in schema if field.type.startswith(("DATE", "TIMESTAMP"))}
    return [at for at, field in enumerate(schema) if field.name in wanted]


def summarise(schema: Schema, row_count: int | None, places: Sequence[int], batches: Iterable[Any]) -> FileSummary:
    """The batches have the columns at `places`. They give the number of rows, if that is not known."""
    measured: dict[Path, Measure] = {}
    counted = 0
    for batch in batches:
        counted += len(batch)
        for at, column in zip(places, batch.columns, strict=False):
            for path, values in _ranged(schema[at], column, ()):
                nulls, own = measured.get(path) or (0, Range(path[-1]))
                if own and own.most_degrees:
                    own.add(values.filter(pc.is_finite(values)).to_pylist())
                elif own and values.null_count < len(values):
                    own.add(list(pc.min_max(values).as_py().values()))
                measured[path] = Measure(nulls + values.null_count, own)
    return summary_of(schema, counted if row_count is None else row_count, measured)


def _ranged(field: Field, values: Any, parent: Path) -> Iterator[tuple[Path, Any]]:
    """The times and coordinates in a column, as the numbers that a `Range` counts them in."""
    path = (*parent, field.name)
    if field.type == STRUCT:
        for child, inner in zip(field.children, values.flatten(), strict=True):
            yield from _ranged(child, inner, path)
    elif pa.types.is_date(values.type):
        yield path, values.cast(pa.date32(), safe=False).cast(pa.int32())
    elif pa.types.is_timestamp(values.type):
        yield path, values.cast(pa.timestamp("us", values.type.tz), safe=False).cast(pa.int64())
    elif most_degrees(field.name) and re.match("DOUBLE|FLOAT|DECIMAL|.*INT(EGER)?$", field.type):
        yield path, values.cast(pa.float64(), safe=False)


def tail_digest(file: DataFile) -> int:
    """The end of a file tells one that was rewritten from one that was only touched."""
    return zlib.crc32(file.read(max(0, file.size - _DIGEST_BYTES)))


def plain(batch: Any) -> Any:
    """DuckDB reads no half-precision numbers, and only some extension types."""
    columns = (getattr(column, "storage", column) for column in batch.columns)
    wide = [column.cast(pa.float32()) if pa.types.is_float16(column.type) else column for column in columns]
    return pa.table(wide, names=batch.schema.names)
