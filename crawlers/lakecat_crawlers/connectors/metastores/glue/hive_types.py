"""Hive's types, such as `map<string,struct<id:int>>`. Glue's crawlers quote no names, so no SQL parser will do."""

import re
from collections.abc import Iterator

from lakecat_crawlers.common.nested_columns import Column, list_of, map_of, struct_of
from lakecat_crawlers.sql.engine_types import duck_type

_TYPES = {"float": "FLOAT", "long": "BIGINT", "short": "SMALLINT", "decimal": "DECIMAL", "void": '"NULL"'}
_NESTED = re.compile(r"(\w+) *<(.*)>", re.DOTALL)
_FIELD = re.compile(r"(?:`([^`]*)`|([^<]*)) *:(.*)", re.DOTALL)


def shape(text: str) -> Column:
    """A type that is not known is None."""
    if not (nested := _NESTED.fullmatch(text := text.strip())):
        return Column("", duck_type("decimal(10,0)" if text.lower() == "decimal" else text, _TYPES))
    kind, parts = nested[1].lower(), list(_parts(nested[2]))
    if (kind, len(parts)) in (("array", 1), ("map", 2)):
        return list_of(shape(parts[0])) if kind == "array" else map_of(*map(shape, parts))
    fields = [field for part in parts if (field := _FIELD.fullmatch(part))]
    if kind != "struct" or len(fields) < len(parts):
        return Column("", None)
    return struct_of(shape(field[3])._replace(name=field[1] or field[2].strip()) for field in fields)


def _parts(text: str) -> Iterator[str]:
    """Split at the commas that are in no brackets."""
    depth = start = 0
    for mark in re.finditer(r"`[^`]*`|[<(>),]", text):
        depth += (mark[0] in "<(") - (mark[0] in ">)")
        if mark[0] == "," and not depth:
            yield text[start : mark.start()].strip()
            start = mark.end()
    yield from filter(None, [text[start:].strip()])
