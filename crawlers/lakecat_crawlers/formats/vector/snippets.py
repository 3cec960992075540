"""Code that loads a layer through GDAL, in DuckDB and GeoPandas."""

import re
from collections.abc import Iterator, Mapping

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
    target: SnippetTarget,
    uri: str,
    *,
    layer: str = "",
    encoding: str | None = None,
    feature_id: str | None = None,
    member: str = "",
    field: str | None = None,
    open_options: Mapping[str, str] | None = None,
) -> Iterator[Snippet]:
    """`member` is the path within a zip. `feature_id` is a column that GDAL does not count among the layer's fields,
    and `field` is what DuckDB calls the geometry, if not as a database does.
    """
    if len(target.geometry_columns) != 1 or target.has_curves or not is_plainly_reached(uri):
        return
    [geometry], given = target.geometry_columns, dict(open_options or {})
    field, path = field or (geometry if layer else "geom"), gdal_path(uri)
    path = f"/vsizip/{path}/{member}" if member else path
    if (field == geometry or field not in target.types) and not target.has_names_alike:
        called = "geom" if field == "geom" else sql_name(field)
        columns = (
            f"{called} AS {sql_name(one)}" if one == geometry != field else sql_name(one) for one in target.types
        )
        settings = [sql_string(f"{name}={value}") for name, value in {"ENCODING": encoding, **given}.items() if value]
        options = f", layer = {sql_string(layer)}" if layer else ""
        options += f", open_options = [{', '.join(settings)}]" if settings else ""
        query = f"SELECT {', '.join(columns)}\nFROM ST_Read({sql_string(path)}{options})"
        yield duckdb_snippet("INSTALL spatial", "LOAD spatial", query)

    has_measures = any(kind.endswith("M") for kind in target.geometry_types)  # which pyogrio drops
    if has_measures or _URL_SYNTAX.search(uri + member) or (geometry != "geometry" and "geometry" in target.types):
        return
    arguments = {"layer": layer, "encoding": encoding, **given}
    options = "".join(f", {name}={python_string(value)}" for name, value in arguments.items() if value)
    path = path if member or "@" in Uri.parse(uri).host else uri  # pyogrio does not know abfss://
    lines = [f"frame = geopandas.read_file({python_string(path)}{options}{', fid_as_index=True' * bool(feature_id)})"]
    if feature_id:
        lines.append(f"frame = frame.reset_index(names={python_string(feature_id)})")
    if geometry != "geometry":
        lines.append(f"frame = frame.rename_geometry({python_string(geometry)})")
    yield python_snippet("GeoPandas", ["geopandas"], *lines)
