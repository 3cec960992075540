"""A first crawl of cloud-optimised GeoTIFFs, beside a loop that opens each, and GDAL's own index of tiles."""

import json
import shutil
import statistics
import struct
import sys
from pathlib import Path

import duckdb
import numpy as np

from suite import page
from suite.measuring import Figure, Result, WrongAnswerError, crawl, median_seconds, ratio, run
from suite.setting import Setting

SETS, TILES_EACH, PIXELS = 10, 200, 1024
_WEST, _NORTH = 400_000.0, 5_400_000.0
# With AWS keys in the environment, rasterio would start a boto3 session for each file, and be an easy floor to reach.
_OPEN_LOOP = """
import os, sys
import rasterio
del os.environ["AWS_ACCESS_KEY_ID"]
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with rasterio.open(os.path.join(folder, name)) as raster:
            raster.crs, raster.bounds, raster.res, raster.dtypes
"""


def _write_tiles(root: Path) -> list[Path]:
    """GDAL writes one, with overviews. The others are copies of it with another corner."""
    import rasterio

    transform = rasterio.Affine(0.2, 0, _WEST, 0, -0.2, _NORTH)
    profile = {"width": PIXELS, "height": PIXELS, "count": 3, "dtype": "uint8", "crs": 25832, "transform": transform}
    with rasterio.MemoryFile() as memory:
        with memory.open(driver="COG", **profile) as first:
            first.write(np.ones((3, PIXELS, PIXELS), "uint8"))
        content = memory.read()
    paths = []
    for number in range(SETS * TILES_EACH):
        row, column = divmod(number, 20)
        corner = struct.pack("<2d", _WEST + column * PIXELS * 0.2, _NORTH - row * PIXELS * 0.2)
        paths.append(path := root / f"district{number // TILES_EACH}" / f"dop_{column:03}_{row:03}.tif")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.replace(struct.pack("<2d", _WEST, _NORTH), corner))
    return paths


def _require_boxes(catalog: Path) -> None:
    query = """SELECT count(*), (SELECT count(DISTINCT (west, south)) FROM spatial_index)
        FROM datasets WHERE resolution_metres = 0.2"""
    with duckdb.connect(catalog, read_only=True) as connection:
        if (found := connection.sql(query).fetchall()) != [(SETS, SETS * TILES_EACH)]:
            raise WrongAnswerError(f"the datasets and their boxes number {found}, and not as they were written")


def measure(setting: Setting) -> Result:
    paths = _write_tiles(root := setting.new_folder() / "tiles")
    loops, crawls, indexes = [], [], []
    run(crawl(setting.new_catalog(), paths[0].parent))
    for _ in range(setting.rounds):
        loops.append(run([sys.executable, "-c", _OPEN_LOOP, root]))
        crawls.append(run(crawl(catalog := setting.new_catalog(), root)))
        if shutil.which("gdaltindex"):
            indexes.append(run(["gdaltindex", "-t_srs", "EPSG:4326", setting.new_folder() / "index.gpkg", *paths]))
    _require_boxes(catalog)
    opened = json.loads(run(crawl(catalog, root)).output)[0]["objects_read"]
    answers = {
        "`rasterio.open` loop": (loops, "Keeps nothing"),
        "lakecat": (crawls, "Each tile set, with its bands and resolution, and a box for each file"),
        "`gdaltindex`": (indexes, "A polygon for each file"),
    }
    rows = [
        (name, median_seconds(own), statistics.median(one.cpu_seconds for one in own), ratio(own, loops), answer)
        for name, (own, answer) in answers.items()
        if own
    ]
    figures = [
        Figure(f"First crawl of {len(paths):,} COGs, to the loop", ratio(crawls, loops), at_most=1.25),
        Figure("Files that an unchanged crawl opens", opened, at_most=0),
    ]
    return Result(figures, page.table(("", "Seconds", "CPU seconds", "To the loop", "Answer"), rows))
