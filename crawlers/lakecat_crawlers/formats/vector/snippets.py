"""Code that loads a layer through GDAL, in DuckDB and GeoPandas."""

import re
from collections.abc import Iterator

from lakecat_crawlers.common.snippets import (
    Snippet,
    SnippetTarget,
    duckdb_snippet,
    python_snippet,
    python_string,
    sql_name,
    sql_string,
)
from lakecat_crawlers.stores import Uri, gdal_path, is_plainly_reached

# pyogrio reads every path as a URL, in which ! leads into an archive.
_URL_SYNTAX = re.compile(r"[!?#;\t\r\n]")


def gdal_snippets(
    target: SnippetTarget, uri: str, *, layer: str = "", encoding: str | None = None, feature_id: str | None = None
) -> Iterator[Snippet]:
    """`feature_id` is a column that GDAL does not count among the layer's fields."""
    if len(target.geometry_columns) != 1 or target.has_curves or not is_plainly_reached(uri):
        return
    [geometry] = target.geometry_columns
    # Only a database names its geometry.
    if (layer or "geom" not in target.types) and not target.has_names_alike:
        columns = (
            f"geom AS {sql_name(name)}" if name == geometry and not layer else sql_name(name) for name in target.types
        )
        options = f", layer = {sql_string(layer)}" if layer else ""
        options += f", open_options = [{sql_string(f'ENCODING={encoding}')}]" if encoding else ""
        query = f"SELECT {', '.join(columns)}\nFROM ST_Read({sql_string(gdal_path(uri))}{options})"
        yield duckdb_snippet("INSTALL spatial", "LOAD spatial", query)

    has_measures = any(kind.endswith("M") for kind in target.geometry_types)  # which pyogrio drops
    if has_measures or _URL_SYNTAX.search(uri) or (geometry != "geometry" and "geometry" in target.types):
        return
    given = {"layer": layer, "encoding": encoding}
    options = "".join(f", {name}={python_string(value)}" for name, value in given.items() if value)
    path = gdal_path(uri) if "@" in Uri.parse(uri).host else uri  # pyogrio does not know abfss://
    lines = [f"frame = geopandas.read_file({python_string(path)}{options}{', fid_as_index=True' * bool(feature_id)})"]
    if feature_id:
        lines.append(f"frame = frame.reset_index(names={python_string(feature_id)})")
    if geometry != "geometry":
        lines.append(f"frame = frame.rename_geometry({python_string(geometry)})")
    yield python_snippet("GeoPandas", ["geopandas"], *lines)
