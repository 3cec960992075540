"""Avro schemas as columns."""

import json
from collections.abc import Mapping
from typing import Any

from lakecat_crawlers.common.duck_types import NULL_TYPE, decimal_type
from lakecat_crawlers.common.nested_columns import Column, list_of, map_of, struct_of

_TYPES = {"boolean": "BOOLEAN", "int": "INTEGER", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE"}
_TYPES |= {"bytes": "BLOB", "fixed": "BLOB", "string": "VARCHAR", "enum": "VARCHAR", "null": NULL_TYPE}
_LOGICAL_TYPES = {
    "date": "DATE",
    "uuid": "UUID",
    "duration": "INTERVAL",
    **dict.fromkeys(("time-millis", "time-micros"), "TIME"),
    **dict.fromkeys(("timestamp-millis", "timestamp-micros", "timestamp-nanos"), "TIMESTAMP WITH TIME ZONE"),
    **dict.fromkeys(("local-timestamp-millis", "local-timestamp-micros"), "TIMESTAMP"),
    "local-timestamp-nanos": "TIMESTAMP_NS",
}
# Types that are used again and again inside one another could otherwise make millions of fields.
MOST_FIELDS = 20_000


def columns(schema: Any, referenced: Mapping[str, Any]) -> tuple[list[Column], str | None]:
    """The fields of a record, and its description. Any other value is the one column `value`."""
    reader = _Reader()
    for inner in referenced.values():
        reader.shape(inner, "", ())
    whole = reader.shape(schema, "", ())
    description = schema.get("doc") if isinstance(schema, dict) else None
    return list(whole.children) if whole.type == "STRUCT" else [whole._replace(name="value")], description


class _Reader:
    def __init__(self) -> None:
        self._named: dict[str, tuple[Any, str]] = {}
        self._fields = 0

    def shape(self, schema: Any, namespace: str, around: tuple[str, ...]) -> Column:
        """`around` names the records that hold this type. One that holds itself has no flat form, and is JSON."""
        if isinstance(schema, list):
            return self._union([self.shape(branch, namespace, around) for branch in schema])
        if isinstance(schema, str):
            if schema in _TYPES:
                return Column("", _TYPES[schema], schema == "null", native_type=schema)
            known = self._named.get(f"{namespace}.{schema}") or self._named.get(schema)
            return self.shape(*known, around) if known else Column("", None, native_type=schema)
        kind, name = schema["type"], schema.get("name", "")
        if kind in ("record", "error", "enum", "fixed"):
            namespace = name.rpartition(".")[0] or schema.get("namespace", namespace) or ""
            name = ".".join(filter(None, [namespace, name.rpartition(".")[2]]))
            self._named[name] = schema, namespace
        if kind in ("record", "error"):
            self._fields += len(schema["fields"])
            is_flat = name not in around and self._fields <= MOST_FIELDS
            shape = struct_of(self._field(one, namespace, (*around, name)) for one in schema["fields"] if is_flat)
            return shape._replace(is_nullable=False, native_type=name)
        if kind == "array":
            return list_of(self.shape(schema["items"], namespace, around))._replace(is_nullable=False, native_type=kind)
        if kind == "map":
            values = self.shape(schema["values"], namespace, around)
            return map_of(Column("", "VARCHAR"), values)._replace(is_nullable=False, native_type=kind)
        plain, logical = self.shape(kind, namespace, around), schema.get("logicalType")
        if logical == "decimal" and "precision" in schema:
            return plain._replace(type=decimal_type(schema["precision"], schema.get("scale", 0)), native_type=logical)
        return plain._replace(type=_LOGICAL_TYPES[logical], native_type=logical) if logical in _LOGICAL_TYPES else plain

    def _field(self, field: Mapping[str, Any], namespace: str, around: tuple[str, ...]) -> Column:
        default = None if field.get("default") is None else json.dumps(field["default"], ensure_ascii=False)
        shape = self.shape(field["type"], namespace, around)
        return shape._replace(name=field["name"], default=default, description=field.get("doc"))

    def _union(self, branches: list[Column]) -> Column:
        filled = [branch for branch in branches if branch.type != NULL_TYPE] or branches
        native = " | ".join(str(branch.native_type) for branch in filled)
        shape = filled[0] if len(filled) == 1 else Column("", "JSON", native_type=native)
        return shape._replace(is_nullable=any(branch.is_nullable for branch in branches))
