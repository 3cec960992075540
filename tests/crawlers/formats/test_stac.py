"""Static STAC catalogs, and stac-geoparquet."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest
import shapely

import lakecat
from helpers import Lake, active, everything_stored, found_in, geo_table, row, rows, types, value, values
from lakecat_crawlers.formats.stac.documents import license_of, metadata_of, targets
from stac_documents import catalog_of, collection, item, write

SCENES = {
    "catalog.json": catalog_of(["loose.json"], ["scenes/collection.json", "http://127.0.0.1:9/collection.json"]),
    "loose.json": item("loose", 100, license="CC0-1.0"),
    "scenes/collection.json": collection(items=["./a b.json"], children=["2024/catalog.json"]),
    "scenes/a b.json": item("a", 10, cloud=1),
    "scenes/2024/catalog.json": catalog_of(["../../elsewhere/b%20c.json"], ["catalog.json"]),
    "elsewhere/b c.json": item("b", 20, "2024-06-01", gsd=30, cloud=2.5),
}
PACIFIC = shapely.MultiPolygon([shapely.box(179, 0, 180, 1), shapely.box(-180, 0, -179, 1)])
ODD = {
    "declared/collection.json": collection(
        extent={"spatial": {"bbox": [[-60, -9, -50, 9], [-60, -9, -59, -8], [-51, 8, -50, 9]]}}
    ),
    "pacific/collection.json": collection(items=["a.json", "b.json"]),
    "pacific/a.json": item("a", shape=PACIFIC),
    "pacific/b.json": item("b") | {"geometry": {"type": "Polygon", "coordinates": 7}, "bbox": None},
    "faulty/collection.json": collection(items=["a.json", "cut.json", "gone.json", "../../out.json"]),
    "faulty/a.json": item("a", 60),
    "faulty/cut.json": json.dumps(item("cut"), indent=1).encode()[:-40],
    "cut/collection.json": json.dumps(collection(), indent=1).encode()[:-40],
    "unlinked/item.json": item("a"),
    "unlinked/settings.json": {"a": {"b": 1}},
}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stac")
    write(lake := Lake(folder / "lake"), SCENES | ODD | {"../out.json": item("out")})
    catalog = lakecat.open(folder / "catalog.duckdb")
    return catalog, catalog.crawl(lake)


def test_a_collection_is_a_dataset(crawled):
    catalog, report = crawled
    assert active(catalog) == ["lake/catalog", "lake/declared", "lake/faulty", "lake/pacific", "lake/scenes"]
    assert report.skipped == {".json": 2}
    columns = "format, title, license, attribution, keywords, resolution_metres, row_count, file_count, time_end"
    assert rows(catalog, f"SELECT {columns} FROM datasets WHERE name = 'lake/scenes'") == [
        ("stac", "Scenes", "CC-BY-4.0", "Space Agency", ["optical"], 30, 2, 2, None)
    ]
    assert value(catalog, "SELECT license FROM datasets WHERE name = 'lake/catalog'") == "CC0-1.0"
    assert "signature-of-an-asset" not in everything_stored(catalog)


def test_each_item_has_its_own_footprint_and_time(crawled):
    catalog, _ = crawled
    assert found_in(catalog, 10.9, 50.9, 11.1, 51.1) == ["lake/scenes"]
    assert found_in(catalog, 15, 50, 16, 52) == found_in(catalog, 10, 50, 10.2, 50.2) == []
    assert found_in(catalog, -179.5, 0, -179.4, 1) == ["lake/pacific"]
    assert found_in(catalog, 0, 0, 1, 1) == found_in(catalog, -56, 0, -55, 1) == []
    assert found_in(catalog, -60, -9, -59.5, -8.5) == ["lake/declared"]
    assert [hit.dataset for hit in catalog.search(bbox=(20.9, 50.9, 21, 51), during="2024")] == ["lake/scenes"]
    assert not list(catalog.search(bbox=(10.9, 50.9, 11, 51), during="2024"))


def test_items_are_rows(crawled):
    catalog, _ = crawled
    assert types(catalog, "scenes")["cloud"] == "DOUBLE"
    frame = catalog.dataset("scenes").read(bbox=(20.9, 50.9, 21, 51))
    assert frame[["id", "cloud", "datetime"]].values.tolist() == [["b", 2.5, datetime(2024, 6, 1, 10, tzinfo=UTC)]]


def test_what_is_broken_costs_only_itself(crawled):
    catalog, report = crawled
    found = {
        (one.uri.partition("/lake/")[2], one.kind): one.message for one in report.problems if one.kind != "skipped"
    }
    assert found["faulty/collection.json", "partial"].startswith("3 of its links")
    assert "not valid JSON" in found["faulty/cut.json", "unreadable"]
    assert "not valid JSON" in found["cut/collection.json", "unreadable"]
    assert found["pacific/collection.json", "unplaced"].startswith("1 of its items")
    assert rows(catalog, "SELECT row_count, row_count_is_exact FROM datasets WHERE name = 'lake/faulty'") == [
        (1, False)
    ]


def test_the_life_of_a_collection(catalog, lake):
    documents = {path: one for path, one in SCENES.items() if "/" in path}
    write(lake, documents)
    assert catalog.crawl(lake, strict=True).added == ("lake/scenes",)
    [again] = catalog.crawl().sources
    assert (again.objects_read, again.changed, again.skipped, again.objects_catalogued) == (0, (), {}, 4)
    write(
        lake,
        {
            "scenes/c.json": item("c", 30),
            "scenes/collection.json": collection(items=["a b.json", "c.json"], children=["2024/catalog.json"]),
        },
    )
    assert catalog.crawl(lake / "scenes/collection.json").changed == ("lake/scenes",)
    assert (catalog.dataset("scenes").row_count, found_in(catalog, 30, 50, 32, 52)) == (3, ["lake/scenes"])
    lake.write("scenes/collection.json", b"\xff damaged")
    assert (catalog.crawl().missing, catalog.dataset("scenes").row_count) == ((), 3)
    (lake / "scenes/collection.json").unlink()
    assert catalog.crawl().missing == ("lake/scenes",)


def test_in_a_bucket_with_only_that_format(catalog, bucket):
    bucket.write_all({f"open/{path}": json.dumps(one).encode() for path, one in SCENES.items()})
    assert catalog.crawl(f"{bucket.uri}/open", formats=["stac"]).added == ("open/catalog", "open/scenes")
    assert sorted(catalog.dataset("scenes").read()["id"]) == ["a", "b"]


@pytest.mark.parametrize(
    "href", ["/etc/a.json", "../../a.json", "file:///a.json", "s3://b/a.json", "C:\\a.json", "..%2F..%2Fa/../../../b"]
)
def test_a_link_that_is_not_followed(href):
    assert list(targets(catalog_of([href]), "a/catalog.json", "item")) == [()]


def test_odd_metadata():
    assert license_of({"license": "MIT OR Apache-2.0"}) == "MIT OR Apache-2.0"
    link = {"rel": "license", "href": "https://creativecommons.org/licenses/by-nc/4.0/"}
    assert license_of({"license": "other", "links": [link]}) == "CC-BY-NC-4.0"
    wrong = dict.fromkeys(["title", "keywords", "providers", "extent", "summaries", "license", "links"], 7)
    assert not any(metadata_of(wrong))
    old = metadata_of({"extent": {"temporal": ["2015-06-23T00:00:00Z", None]}, "summaries": {"eo:gsd": [10, "x"]}})
    assert (old.time_start.year, old.resolution_metres) == (2015, 10)


def test_geoparquet(catalog, lake):
    days = pa.array([datetime(2023, month, 1, tzinfo=UTC) for month in (5, 6)], pa.timestamp("us", "UTC"))
    table = geo_table([shapely.box(0, 0, 1, 1), shapely.box(40, 40, 41, 41)])
    table = table.append_column("datetime", days).append_column("gsd", pa.array([0.5, 0.6]))
    said = {"stac-geoparquet": json.dumps({"version": "1.1.0", "collections": {"scenes": collection()}})}
    lake.write("items.parquet", table.replace_schema_metadata(table.schema.metadata | said))
    catalog.crawl(lake)
    assert rows(catalog, "SELECT format, title, license, resolution_metres, time_start, time_end FROM datasets") == [
        ("parquet", "Scenes", "CC-BY-4.0", 0.6, *days.to_pylist())
    ]
    assert (found_in(catalog, 20, 20, 21, 21), found_in(catalog, 40, 40, 41, 41)) == ([], ["lake/items"])


def test_the_corpus(catalog, shared):
    folder = shared / "corpus/stac"
    report = catalog.crawl(folder, shared / "corpus/stac-geoparquet", exclude=["expected*"])
    assert (report.problems, report.skipped) == ((), {})
    collections = json.loads((folder / "expected_geo.json").read_bytes())
    for path, expected in collections.items():
        found = row(catalog, "FROM datasets WHERE uri = ?", str(folder / path))
        assert (found["license"], found["row_count"]) == (expected["license"], expected["items"])
        assert [found["time_start"], found["time_end"]] == [
            one and datetime.fromisoformat(one) for one in expected["time_range"]
        ]
        [box] = rows(catalog, "SELECT west, south, east, north FROM spatial_extents WHERE dataset = ?", found["name"])
        assert box == pytest.approx(expected["item_bounds"] or expected["wgs84_bounds"], abs=1e-6)
    assert value(catalog, "SELECT count(*) FROM datasets WHERE source = 'stac'") == len(collections) + 1
    parquet = "FROM datasets WHERE source = 'stac-geoparquet' AND time_start <= time_end"
    assert len(values(catalog, f"SELECT name {parquet}")) == 4
    assert len(values(catalog, f"SELECT name {parquet} AND resolution_metres > 0")) == 3
