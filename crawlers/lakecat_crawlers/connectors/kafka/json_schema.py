"""JSON Schemas as columns."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from lakecat_crawlers.common.avro_schemas import MOST_FIELDS
from lakecat_crawlers.common.duck_types import NULL_TYPE
from lakecat_crawlers.common.nested_columns import Column, list_of, map_of, struct_of

_TYPES = {"string": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN", "null": NULL_TYPE}
_FORMATS = {"date-time": "TIMESTAMP WITH TIME ZONE", "date": "DATE", "time": "TIME WITH TIME ZONE", "uuid": "UUID"}
_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_ANYTHING = Column("", "JSON", True)


def columns(schema: Any, referenced: Mapping[str, Any]) -> tuple[list[Column], str | None]:
    """The properties of an object, and its description. Any other value is the one column `value`."""
    whole = _Reader(referenced).shape(schema, schema, ())
    found = (
        whole.children
        if whole.type == "STRUCT"
        else [whole._replace(name="value", is_nullable=bool(whole.is_nullable))]
    )
    return [_settled(column) for column in found], whole.description


def _settled(column: Column) -> Column:
    """While a schema is read, None stands for a property that cannot be null but that nothing has required yet."""
    return column._replace(is_nullable=column.is_nullable is not False, children=tuple(map(_settled, column.children)))


class _Reader:
    def __init__(self, referenced: Mapping[str, Any]) -> None:
        self._referenced = referenced
        self._steps = 0

    def shape(self, schema: Any, document: Any, around: tuple[int, ...]) -> Column:
        """`around` has the ids of the schemas that hold this one. One that holds itself has no flat form."""
        self._steps += 1
        if not isinstance(schema, dict) or id(schema) in around or self._steps > MOST_FIELDS:
            return _ANYTHING
        around = (*around, id(schema))
        parts = [self.shape(part, document, around) for part in schema.get("allOf", ())]
        if "$ref" in schema:
            parts.append(self.shape(*self._target(schema["$ref"], document), around))
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            parts.append(_either([self.shape(choice, document, around) for choice in choices]))
        if kinds := _kinds(schema):
            parts.append(_either([self._of_kind(kind, schema, document, around) for kind in kinds]))
        shape = _all(parts)
        required = schema.get("required") if isinstance(schema.get("required"), list) else ()
        default = None if schema.get("default") is None else json.dumps(schema["default"], ensure_ascii=False)
        children = tuple(
            child._replace(is_nullable=False) if child.name in (required or ()) and child.is_nullable is None else child
            for child in shape.children
        )
        return shape._replace(
            children=children,
            default=default or shape.default,
            description=schema.get("description", shape.description),
        )

    def _target(self, reference: str, document: Any) -> tuple[Any, Any]:
        """Only what the registry holds is looked up. No URL is fetched."""
        name, _, pointer = reference.partition("#")
        target = document = self._referenced.get(name) if name else document
        for step in pointer.split("/")[1:]:
            key = unquote(step).replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target, document

    def _of_kind(self, kind: str, schema: Mapping[str, Any], document: Any, around: tuple[int, ...]) -> Column:
        if kind == "array":
            shape = list_of(self.shape(schema.get("items"), document, around))
        elif kind == "object" and not schema.get("properties") and isinstance(schema.get("additionalProperties"), dict):
            shape = map_of(Column("", "VARCHAR"), self.shape(schema["additionalProperties"], document, around))
        elif kind == "object":
            properties = schema.get("properties", {}).items()
            shape = struct_of(self.shape(inner, document, around)._replace(name=name) for name, inner in properties)
        else:
            special = _FORMATS.get(schema.get("format", "")) if kind == "string" else None
            shape = Column("", special or _TYPES.get(kind), kind == "null" or None)
        return shape._replace(native_type=kind)


def _kinds(schema: Mapping[str, Any]) -> list[str]:
    if declared := schema.get("type"):
        return [declared] if isinstance(declared, str) else list(declared)
    values = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
    return ["object"] if "properties" in schema else sorted({_KINDS.get(type(value), "object") for value in values})


def _either(choices: list[Column]) -> Column:
    filled = [choice for choice in choices if choice.type != NULL_TYPE] or choices
    types = {(choice.type, choice.children) for choice in filled}
    is_numeric = types == {("BIGINT", ()), ("DOUBLE", ())}
    shape = filled[0] if len(types) == 1 else Column("", "DOUBLE" if is_numeric else "JSON")
    native = " | ".join(dict.fromkeys(filter(None, (choice.native_type for choice in filled))))
    return shape._replace(is_nullable=any(choice.is_nullable for choice in choices) or None, native_type=native or None)


def _all(parts: list[Column]) -> Column:
    """Objects are joined, and otherwise the first part that says anything stands."""
    if objects := [part for part in parts if part.type == "STRUCT"]:
        return objects[0]._replace(children=tuple({c.name: c for part in objects for c in part.children}.values()))
    return next((part for part in parts if part.type != "JSON"), parts[0] if parts else _ANYTHING)
