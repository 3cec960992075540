"""Covers: how precise they are, how their cost grows with the vertices, and an area search on a million boxes."""

import statistics
import sys
import time

import duckdb
import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

import lakecat
from lakecat.discovery import places
from suite.measuring import Figure, Result, WrongAnswerError, watched
from suite.setting import Setting

VERTICES, FILES, BOXES_EACH = 1_000_000, 4000, 250
_COVER = """
import sys
import numpy as np, shapely
from lakecat_crawlers.geo.covers import Cover
random, cover = np.random.default_rng(1), Cover("EPSG:3035")
for _ in range(int(sys.argv[1]) // 500_000):
    starts = random.normal((4.3e6, 3e6), 3e5, (1000, 1, 2))
    cover.add(shapely.linestrings(starts + random.normal(0, 500, (1000, 500, 2)).cumsum(axis=1)))
assert cover.boxes()
"""
_MANY_BOXES = f"""
    INSERT INTO lakecat_store.cover
    SELECT dataset_id, path, column_name, NULL, x, y, x + 0.05, y + 0.05
    FROM (
        SELECT *, round(west + random() * (east - west), 2) AS x, round(south + random() * (north - south), 2) AS y
        FROM lakecat_store.box, range({BOXES_EACH}) ORDER BY dataset_id, path
    );
    UPDATE lakecat_store.box SET has_cover = true"""


def measure(setting: Setting) -> Result:
    (small, _), (large, megabytes) = (watched([sys.executable, "-c", _COVER, str(n * VERTICES)]) for n in (1, 10))
    in_sql, in_python = _search_milliseconds(setting)
    figures = [
        Figure("Precision of a search on land", _precision(setting), at_least=0.97),
        Figure(f"Time for {10 * VERTICES:,} vertices, to that for a tenth", large / small, at_most=11),
        Figure(f"Peak MB for {10 * VERTICES:,} vertices", megabytes, at_most=1000),
        Figure("Area search on a million boxes in SQL, median ms", in_sql, at_most=30),
        Figure("The same in Python", in_python, at_most=30),
    ]
    return Result(figures)


def _precision(setting: Setting) -> float:
    folder, countries = setting.new_folder(), geopandas.GeoDataFrame.from_features(places.outlines(), crs=4326)
    for number in range(len(countries)):
        countries[number : number + 1].to_parquet(folder / f"{number}.parquet")
    (catalog := lakecat.open(setting.new_catalog())).crawl(folder, name="world", split="*.parquet", footprints=True)
    west, south = np.random.default_rng(1).uniform((-180, -60), (179.8, 80), (30_000, 2)).T
    asked = shapely.STRtree(shapely.box(west, south, west + 0.2, south + 0.2))
    right = set(map(tuple, asked.query(countries.geometry, predicate="intersects").T))
    numbers, *edges = zip(
        *catalog.sql("SELECT dataset[7:]::INT, west, south, east, north FROM spatial_cover").fetchall(), strict=True
    )
    on_land = {box for _, box in right}
    found = {(numbers[at], box) for at, box in asked.query(shapely.box(*edges)).T if box in on_land}
    if right - found:
        raise WrongAnswerError(f"a search missed {len(right - found)} countries")
    return len(right) / len(found)


def _search_milliseconds(setting: Setting) -> tuple[float, float]:
    """The boxes are made up, within those of real files."""
    folder, corners = setting.new_folder(), np.random.default_rng(2).uniform((-170, -60), (160, 60), (FILES, 2))
    for number, (x, y) in enumerate(corners):
        pq.write_table(pa.table({"lon": [x, x + 10], "lat": [y, y + 10]}), folder / f"{number}.parquet")
    lakecat.open(path := setting.new_catalog()).crawl(folder, split="*.parquet")
    boxes = [(x, y, x + 0.2, y + 0.2) for x, y in (corners[:40] + 5).tolist()]

    def median(search) -> float:
        times = []
        for box in boxes:
            start = time.perf_counter()
            search(box)
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times)

    with duckdb.connect(path) as connection:
        connection.execute(f"{_MANY_BOXES}; CHECKPOINT")
        in_sql = median(lambda box: connection.execute(f"FROM datasets_in_bbox{box}").fetchall())
    catalog = lakecat.open(path)
    return in_sql, median(lambda box: catalog.search(bbox=box, limit=30))
