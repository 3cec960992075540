"""Python that loads a Parquet dataset into GeoPandas, a file at a time.

`geopandas.read_parquet` keeps to the first file's columns and CRS, drops covering and index columns, and refuses
geometry that has only Parquet's own type.
"""

from collections.abc import Iterator

from lakecat_crawlers.common.partitions import typed_value
from lakecat_crawlers.common.snippets import Snippet, SnippetFile, python_snippet, python_string, sql_string
from lakecat_crawlers.formats.layout import LONGITUDE_LATITUDE
from lakecat_crawlers.formats.parquet.snippets.files import Files, listed
from lakecat_crawlers.records import ExtentRecord

_READ = "rows = pyarrow.parquet.ParquetFile({}).read().to_pandas(ignore_metadata=True)"
_FROM_THE_WEB = "pyarrow.BufferReader(urllib.request.urlopen(path).read())"


def snippets(files: Files) -> Iterator[Snippet]:
    target = files.target
    if not target.extents or target.has_curves:
        return
    main = target.extents[0]
    extents = [one for one in target.extents if one is main or one.column in target.types]
    steps = [_decoding(files, extent) for extent in extents]
    if None in steps or any(one.crs_status == "mixed" for one in extents[1:]):
        return
    active = python_string(main.column if main.column in target.types else "geometry")
    modules, decoded = {"geopandas", "pyarrow.parquet"}, [line for step in steps for line in step or ()]
    if uri := files.only_file:
        if is_on_the_web := uri.startswith(("http://", "https://")):  # for which pyarrow has no file system
            modules.add("urllib.request")
        lines = [f"path = {python_string(uri)}", _READ.format(_FROM_THE_WEB if is_on_the_web else "path"), *decoded]
    else:
        modules |= {"pandas", *(["duckdb"] if target.files_from else ["datetime"] * ("DATE" in files.keys.values()))}
        names = ["path", *["partitions"] * bool(files.keys), *["crs"] * (main.crs_status == "mixed")]
        body = [_READ.format("path"), *decoded, f"parts.append(rows{'.assign(**partitions)' * bool(files.keys)})"]
        lines = [*_listing(files), "parts = []", f"for {', '.join(names)} in files:", *(f"    {one}" for one in body)]
        lines.append("rows = pandas.concat(parts, ignore_index=True)")
    yield python_snippet("GeoPandas", modules, *lines, f"frame = geopandas.GeoDataFrame(rows, geometry={active})")


def _decoding(files: Files, extent: ExtentRecord) -> list[str] | None:
    """The lines that make one column of one file into geometry, if any will do for every file."""
    target, name, crs = files.target, python_string(extent.column), extent.crs and python_string(extent.crs)
    described = files.geometries(extent.column)
    encodings = {geometry.encoding for geometry in described}
    if encodings == {LONGITUDE_LATITUDE}:
        axes = extent.column.split(",")
        if len(axes) != 2 or "geometry" in target.types or not files.all_have(*axes):
            return None
        x, y = (f"rows[{python_string(axis)}]" for axis in axes)
        return [f'rows["geometry"] = geopandas.GeoSeries.from_xy({x}, {y}, crs={crs}).where(({x} + {y}).notna())']
    if extent.column not in target.types or len(described) < len(files.distinct):
        return None
    if encodings != {"wkb"}:
        read = f"geopandas.read_parquet(path, columns=[{name}], partitioning=None)[{name}].array"
        return [f"rows[{name}] = {read}"] if len({geometry.crs for geometry in described}) == 1 else None
    if extent.crs_status != "mixed":
        return [f"rows[{name}] = geopandas.GeoSeries.from_wkb(rows[{name}], crs={crs})"]
    # The catalog's views do not say which file has which CRS.
    if target.files_from or not all(geometry.crs for geometry in described):
        return None
    return [f'rows[{name}] = geopandas.GeoSeries.from_wkb(rows[{name}], crs=crs).to_crs("OGC:CRS84")']


def _listing(files: Files) -> list[str]:
    if not (catalog := files.target.files_from):
        return [f"files = {listed(_item(files, file) for file in files.target.files)}"]
    values = (f"{sql_string(key)}: partition_values[{sql_string(key)}]::{kind}" for key, kind in files.keys.items())
    selected = f"uri, {{{', '.join(values)}}}" if files.keys else "uri"
    query = python_string(f"SELECT {selected} FROM files WHERE {files.condition} ORDER BY uri")
    fetched = f"listing.sql({query}).fetchall()"
    return [
        f"with duckdb.connect({python_string(catalog)}, read_only=True) as listing:",
        f"    files = {fetched if files.keys else f'[path for (path,) in {fetched}]'}",
    ]


def _item(files: Files, file: SnippetFile) -> str:
    main, parts = files.target.extents[0], [python_string(file.uri)]
    if files.keys:
        parts.append(repr({key: typed_value(file.partition_values.get(key), kind) for key, kind in files.keys.items()}))
    if main.crs_status == "mixed":
        geometries = files.layouts[file.block or 0].geometries
        parts += (python_string(str(one.crs)) for one in geometries if one.name == main.column)
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"
