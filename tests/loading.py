"""Runs the code that loads a dataset, and compares what it gives with `Dataset.read`."""

import json
import math
import re
import uuid
import warnings
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import numpy as np
import pandas
import polars as pl
import pyproj
import shapely

# The tests reach no network, and DuckDB's package has none of these extensions.
_REMOTE = r"'(s3|gs|abfss|https?)://"
NEEDS_EXTENSION = re.compile(r"ST_Read|delta_scan|iceberg_scan|TYPE (sqlite|postgres|mysql)|" + _REMOTE)


def run_sql(code):
    """None for code that can only be parsed here."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        assert connection.extract_statements(code)
        return None if NEEDS_EXTENSION.search(code) else connection.sql(code).to_arrow_table()


def loaded(snippet):
    """Its columns as lists, and its CRS if it has one."""
    if snippet.language == "sql":
        found = run_sql(snippet.code)
        return found is not None and found.to_pydict(), None
    if "import duckdb" in snippet.code and re.search(_REMOTE, snippet.code):
        return False, None
    with warnings.catch_warnings(action="ignore"):
        exec(snippet.code, scope := {})
        if isinstance(frame := scope["frame"], pl.LazyFrame | pl.DataFrame):
            return frame.lazy().collect().to_arrow().to_pydict(), None
    return _columns(frame)


def _columns(frame):
    return {name: list(frame[name]) for name in frame}, getattr(frame, "crs", None)


def differences(dataset):
    """For each tool whose code is offered, how its result differs from `read()`: None if it does not."""
    expected, crs = _columns(dataset.read())
    described = {name for (name,) in dataset.columns().filter("parent IS NULL").select("column_name").fetchall()}
    found = {}
    for snippet in dataset.snippets():
        try:
            columns, own_crs = loaded(snippet)
        except Exception as error:
            found[snippet.tool] = f"{type(error).__name__}: {error}"[:300]
            continue
        is_geo = snippet.tool in ("GeoPandas", "lakecat")
        names = sorted(expected if is_geo else described)
        if columns is False:
            found[snippet.tool] = None
        elif sorted(columns) != names:
            found[snippet.tool] = f"columns {sorted(columns)}, not {names}"
        elif is_geo and not _is_same(own_crs, crs):
            found[snippet.tool] = f"the CRS {own_crs}, not {crs}"[:300]
        else:
            found[snippet.tool] = _other_rows(names, columns, expected)
    return found


def _is_same(one, other):
    return pyproj.CRS(one).equals(other, ignore_axis_order=True) if one and other else one == other


def _other_rows(names, columns, expected):
    shapes = {name for name in names if any(isinstance(value, shapely.Geometry) for value in expected[name])}

    def rows(source):
        plain = [[(_shape if name in shapes else _plain)(value) for value in source[name]] for name in names]
        return Counter(zip(*plain, strict=True))

    got, wanted = rows(columns), rows(expected)
    if got == wanted:
        return None
    extra, lacking = next(iter(got - wanted), ()), next(iter(wanted - got), ())
    cells = [cell for cell in zip(names, extra, lacking, strict=False) if cell[1] != cell[2]]
    return f"{got.total()} rows for {wanted.total()}: {cells}"[:400]


def _shape(value):
    """GeoArrow's lists of coordinates have no type to decode them by, so shapes are compared by their vertices."""
    value = shapely.from_wkb(value) if isinstance(value, bytes) else value
    if isinstance(value, shapely.Geometry):
        return _plain(shapely.get_coordinates(value, include_z=value.has_z, include_m=value.has_m).round(7))
    if isinstance(value, dict):
        return () if math.isnan(value["x"]) else _plain(np.round([list(value.values())], 7))
    return tuple(point for part in value for point in _shape(part)) if isinstance(value, list) else _plain(value)


def _plain(value):
    """Each library has types of its own for one value. SQLite has none for times, and JSON may come parsed."""
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d([ T]\d\d:|$)", value):
        value = datetime.fromisoformat(value)
    elif isinstance(value, str) and re.fullmatch(r"\[.*\]|\{\".*\}", value, re.DOTALL):
        with suppress(ValueError):
            value = json.loads(value)
    match value:
        case dict():
            return tuple(sorted((str(key), _plain(item)) for key, item in value.items()))
        case list() | tuple() | np.ndarray():
            return tuple(map(_plain, value))
        case _ if pandas.isna(value):
            return None
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).strftime("%F %T.%f")
        case date():
            return _plain(datetime.combine(value, time()))
        case uuid.UUID() | time():
            return str(value)
        case int() | float() | Decimal() | np.number() | np.bool_():
            return float(value)
    return value
