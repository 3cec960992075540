"""Mends what the catalog could not store of a record, so that one odd name or comment does not fail the whole write."""

from dataclasses import replace
from typing import TypeVar

from lakecat_crawlers.records import ColumnRecord, DatasetRecord, Metadata

Value = TypeVar("Value")


def repaired_dataset(record: DatasetRecord) -> DatasetRecord:
    return replace(
        record,
        definition=_text(record.definition),
        description=_text(record.description),
        metadata=_metadata(record.metadata),
        owner=_text(record.owner),
        partition_keys=[*map(_text, record.partition_keys)],
        columns=record.columns and _distinct([_column(one) for one in record.columns]),
    )


def _metadata(metadata: Metadata) -> Metadata:
    return Metadata._make(map(_text, metadata))._replace(keywords=tuple(map(_text, metadata.keywords)))


def _column(column: ColumnRecord) -> ColumnRecord:
    texts = column.name, column.data_type, column.native_type, column.default, column.description
    return column if "".join(filter(None, texts)).isascii() else ColumnRecord._make(map(_text, column))


def _text(value: Value) -> Value | str:
    """JSON can spell half of a surrogate pair, and UTF-8 cannot."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _distinct(columns: list[ColumnRecord]) -> list[ColumnRecord]:
    """A name that comes twice gets the ending that DuckDB would give it."""
    named: dict[str, ColumnRecord] = {}
    for column in columns:
        while column.name in named:
            column = column._replace(name=f"{column.name}_1")
        named[column.name] = column
    return list(named.values())
