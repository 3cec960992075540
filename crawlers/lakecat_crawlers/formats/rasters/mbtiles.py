"""Describes an MBTiles file. GDAL reads only the pages that it needs, but opens none with vector tiles as a raster."""

import json
import sqlite3
import time
from contextlib import closing, suppress
from typing import Any

from lakecat_crawlers.formats import footprints
from lakecat_crawlers.formats.data_file import ReadAhead, UnreadableError
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.rasters import bands, headers, tile_sets
from lakecat_crawlers.formats.rasters.gdal_files import Folder
from lakecat_crawlers.records import Box

_NAME = "data.mbtiles"
_DEEPEST = "SELECT max(zoom_level) FROM tiles"
_TILES = (
    "SELECT min(tile_column), min(tile_row), max(tile_column) + 1, max(tile_row) + 1 FROM tiles WHERE zoom_level = ?"
)


def summarise(file: FileSet) -> FileSummary:
    if not (content := ReadAhead(file)).head.startswith(b"SQLite format 3\0"):
        raise UnreadableError("The file is not MBTiles" if file.size else "The file is empty")
    with suppress(UnreadableError), Folder({_NAME: (content.read, file.size)}).opened(_NAME, "MBTiles") as raster:
        summary = bands.summary_of(headers.bands_of(raster))._replace(metadata=tile_sets.metadata_of(raster.tags()))
        return footprints.placed(summary, [headers.footprint_of(raster)])
    with file.staged({_NAME: file.entry}) as folder:
        uri, deadline = f"{(folder / _NAME).as_uri()}?immutable=1", time.monotonic() + file.time_limit
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            return _from_tables(connection)


def _from_tables(connection: sqlite3.Connection) -> FileSummary:
    pairs = connection.execute("SELECT name, CAST(value AS TEXT) FROM metadata")
    document: dict[str, Any] = {str(name): value for name, value in pairs}
    with suppress(KeyError, TypeError, ValueError):
        document["vector_layers"] = json.loads(document["json"])["vector_layers"]
    [zoom], box = connection.execute(_DEEPEST).fetchone(), None
    with suppress(KeyError, AttributeError, TypeError, ValueError):
        box = tile_sets.on_map(Box(*map(float, document["bounds"].split(","))))
    if box is None and zoom is not None:
        edges = connection.execute(_TILES, [zoom]).fetchone()  # rows count from the south
        box = Box(*((2 * edge / 2.0**zoom - 1) * tile_sets.HALF_MAP for edge in edges))
    is_vector = document.get("format") in ("pbf", "mvt") or "vector_layers" in document
    return tile_sets.summarise(document, is_vector, box, zoom)
