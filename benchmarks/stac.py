"""Pages of the STAC API, in a catalog where one dataset has a million files and 10,000 others have ten each.

python benchmarks/stac.py [FILE]      FILE is made if it is not there

Each is compared with reading every row of `spatial_index` once, by the processor's time in all threads.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lakecat
from lakecat.exports.metadata import identifier
from lakecat.exports.stac_api import _encoded
from lakecat.store import format

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import Lake, geo_table

FILES, OTHERS, ROUNDS, TARGET = 1_000_000, 10_000, 3, 2.5
URL, SCENES = "http://localhost/stac", "lake/scenes"
# Each file has its day in its name, which is the time that costs most to work out.
GROW = f"""
    CREATE TEMP TABLE scenes AS SELECT dataset_id AS id FROM lakecat_store.dataset;
    CREATE TEMP TABLE other AS SELECT n, (hash(n) >> 1)::BIGINT AS id FROM range({OTHERS}) AS numbers(n);
    CREATE TEMP TABLE made AS
    SELECT
        id, 'scenes/' || printf('t%07d_', n) || (DATE '2020-01-01' + (n % 997)::INTEGER) || '.parquet' AS path,
        n % 1000 / 100 AS x, n // 1000 / 100 AS y
    FROM (
        SELECT id, n FROM scenes, range({FILES}) AS numbers(n)
        UNION ALL SELECT id, n * 10 + k FROM other, range(10) AS ten(k)
    );
    INSERT INTO lakecat_store.dataset
    SELECT own.* REPLACE (id AS dataset_id, 'other_' || n AS path, 'lake/other_' || n AS name)
    FROM lakecat_store.dataset AS own, other;
    INSERT INTO lakecat_store.extent SELECT own.* REPLACE (id AS dataset_id) FROM lakecat_store.extent AS own, other;
    DELETE FROM lakecat_store.file;
    DELETE FROM lakecat_store.box;
    INSERT INTO lakecat_store.file (dataset_id, path, size_bytes, modified_at, partition_values)
    SELECT id, path, 1000, now(), MAP {{}} FROM made;
    INSERT INTO lakecat_store.box (dataset_id, path, column_name, west, south, east, north)
    SELECT id, path, 'geometry', x, y, x + 0.01, y + 0.01 FROM made"""


def make(path: Path) -> None:
    lake = Lake(path.with_name("lake"))
    for day, corner in (("2020-01-01", "POINT (0 0)"), ("2022-12-31", "POINT (10 10)")):
        lake.write(f"scenes/t_{day}.parquet", geo_table([corner]))
    with lakecat.open(path) as catalog:
        catalog.crawl(lake)
    with format.attach(path) as connection:
        connection.execute(GROW)


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def measure(path: Path) -> bool:
    catalog = lakecat.open(path)
    [(id_,)] = catalog.sql("SELECT dataset_id FROM lakecat_store.dataset WHERE name = ?", [SCENES]).fetchall()
    scenes, late = partial(catalog.stac_items, URL, collections=SCENES), _encoded(f"{id_}/scenes/t0999000")
    pages = {
        "the first 100 items of the catalog": partial(catalog.stac_items, URL),
        "the first 100 of the large dataset": scenes,
        "100 near its end": partial(scenes, token=late),
        "a small box": partial(scenes, bbox=(5, 5, 5.05, 5.05)),
        "a small box and a year": partial(scenes, bbox=(5, 5, 5.05, 5.05), during="2021"),
        "a box round everything": partial(scenes, bbox=(-180, -90, 180, 90)),
        "a year": partial(scenes, during="2021"),
        "a year with no files": partial(scenes, during="1999"),
        "a large triangle": partial(scenes, intersects="POLYGON ((0 0, 10 0, 0 10, 0 0))"),
        "one item by its id": partial(scenes, ids=identifier("t0000000_2020-01-01.parquet")),
        "100 collections": partial(catalog.stac_collections, URL),
    }
    # This looks at a thousand times as many files as it returns, and has no target.
    others = {
        "a day, with one file in a thousand": partial(scenes, during="2021-03-01"),
    }
    scan = milliseconds(lambda: catalog.sql("SELECT max(uri) FROM spatial_index").fetchall())
    print(f"Reading spatial_index: {scan:.0f} ms. Target for the first {len(pages)}: {TARGET} times that")
    ratios = {}
    for label, ask in (pages | others).items():
        ratios[label] = milliseconds(ask) / scan
        print(f"  {label:36} {ratios[label] * scan:5.0f} ms, {ratios[label]:.1f} times")
    return all(ratios[label] <= TARGET for label in pages)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "catalog.duckdb")
        if not file.exists():
            make(file)
        sys.exit(not measure(file))
