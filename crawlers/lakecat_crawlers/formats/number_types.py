"""DuckDB's types for the numbers in arrays."""

_SIGNED = {"int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT"}
INTEGER_TYPES = {**_SIGNED, **{f"u{name}": f"U{own}" for name, own in _SIGNED.items()}}
_TYPES = INTEGER_TYPES | {
    "byte": "UTINYINT",
    "bool": "BOOLEAN",
    "float16": "FLOAT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
}


def number_type(name: str) -> str:
    """`name` is numpy's or GDAL's. DuckDB has no complex numbers, which are pairs here. All else counts as text."""
    name = name.lower()
    if name.startswith(("complex", "cint", "cfloat")):
        return "DOUBLE[2]"
    return "TIMESTAMP" if name.startswith("datetime64") else _TYPES.get(name, "VARCHAR")
