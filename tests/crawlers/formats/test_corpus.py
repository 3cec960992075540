"""Real files from many writers, held to values that were computed from their rows with other libraries."""

import json
import math
import re
import subprocess
import sys
from collections import defaultdict

import duckdb
import pytest

from helpers import on_server, rows, values
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.records import Box

pytestmark = pytest.mark.processes

SETS = ["geoparquet-spec", "geoparquet-writers", "geoparquet-real", "stac-geoparquet", "geoarrow", "parquet-testing"]
DATUM_SLACK = 0.001
TOP_LEVEL_COLUMNS = "SELECT dataset, column_name, data_type FROM columns WHERE parent IS NULL ORDER BY position"


def expectations(folder, ending=".parquet"):
    expected = json.loads((folder / "expected.json").read_text())
    return {path: facts for path, facts in expected.items() if ending in path}


@pytest.fixture(params=["local", *on_server("s3")])
def place(request):
    """Gives the location at which a folder can be crawled."""

    def uploaded(folder):
        bucket = request.getfixturevalue("bucket")
        bucket.upload(folder, folder.name)
        return f"{bucket.uri}/{folder.name}"

    return str if request.param == "local" else uploaded


def by_dataset(catalog, query):
    """The rows of a query, as dicts, for each dataset. One query for all is far quicker than one for each."""
    relation, found = catalog.sql(query), defaultdict(list)
    for one in relation.fetchall():
        one = dict(zip(relation.columns, one, strict=True))
        found[one["dataset"]].append(one)
    return found


def assert_holds(extent, bounds):
    west, south, east, north = bounds
    box = Box(*(extent[edge] for edge in Box._fields))
    for x, y in ((west, south), (east, north)):
        assert boxes.intersects(box, Box(x - DATUM_SLACK, y - DATUM_SLACK, x + DATUM_SLACK, y + DATUM_SLACK))


def assert_geometry(extents, geo):
    [extent] = (extent for extent in extents if extent["is_primary"])
    assert extent["column_name"] == geo["primary_column"]
    assert extent["crs"] == geo["crs"] or (geo["crs"] == "custom" and extent["crs"].startswith("PROJCRS["))
    assert extent["edges"] == geo["edges"]
    if extent["geometry_types"]:
        assert set(extent["geometry_types"]) >= set(geo["geometry_types"])
    if geo.get("outside_lonlat_range"):
        # One of its three shapes is off the globe.
        assert ([extent[edge] for edge in Box._fields], extent["outliers"]) == ([10, 20, 50, 60], 1)
        return
    assert_holds(extent, geo["wgs84_bounds"])
    if geo["edges"] == "planar":
        source = geo["declared_bbox"] if extent["method"] == "declared" else geo["native_bounds"]
        assert [extent[edge] for edge in ("xmin", "ymin", "xmax", "ymax")] == pytest.approx(source, rel=1e-6, abs=1e-6)
        # A box that is turned by reprojection grows, but not by much.
        west, _, east, _ = geo["wgs84_bounds"]
        assert (
            extent["method"] == "declared"
            or boxes.width(Box(*(extent[e] for e in Box._fields))) <= 1.3 * (east - west) + 0.001
        )


@pytest.mark.parametrize("name", SETS)
def test_each_file(catalog, shared, place, name):
    folder = shared / "corpus" / name
    location = place(folder)
    catalog.crawl(location, split="*")
    datasets = dict(rows(catalog, "SELECT uri, dataset FROM files"))
    unreadable = values(catalog, "SELECT uri FROM crawl_problems WHERE kind = 'unreadable'")
    columns, extents = by_dataset(catalog, TOP_LEVEL_COLUMNS), by_dataset(catalog, "FROM spatial_extents")
    for path, expected in expectations(folder).items():
        uri = f"{location}/{path}"
        assert (uri in datasets, uri in unreadable) == (expected["readable"], not expected["readable"]), path
        if not expected["readable"]:
            continue
        dataset = catalog.dataset(uri)
        assert (dataset.row_count, dataset.size_bytes) == (expected["rows"], (folder / path).stat().st_size), path
        assert [column["column_name"] for column in columns[dataset.name]] == expected["columns"], path
        if expected["geo"]:
            assert_geometry(extents[dataset.name], expected["geo"])
            frame = dataset.read()
            assert (len(frame), frame.geometry.name) == (expected["rows"], expected["geo"]["primary_column"]), path
        else:
            # Bare WKB is known to be geometry, but not where it lies.
            unplaced = [(None, "unknown")] * ("geometry" in expected["columns"])
            assert [(extent["west"], extent["crs_status"]) for extent in extents[dataset.name]] == unplaced, path


def test_types_are_duckdbs(catalog, shared):
    catalog.crawl(*(shared / "corpus" / name for name in SETS), split="*")
    columns, compared = by_dataset(catalog, TOP_LEVEL_COLUMNS), 0
    for name, uri in rows(catalog, "SELECT dataset, uri FROM files"):
        try:
            described = duckdb.execute("DESCRIBE FROM read_parquet(?)", [uri]).fetchall()
        except duckdb.Error:  # it refuses GeoParquet from before 1.0
            continue
        expected = ["GEOMETRY" if found[1].startswith("GEOMETRY") else found[1] for found in described]
        assert [column["data_type"] for column in columns[name]] == expected
        compared += 1
    assert compared > 70


def test_overture_places_are_one_dataset(catalog, shared):
    folder = shared / "corpus/geoparquet-real"
    catalog.crawl(folder)
    parts = [facts for path, facts in expectations(folder).items() if path.startswith("overture-places/")]
    places = catalog.dataset("overture-places")
    assert (places.file_count, places.row_count) == (3, sum(part["rows"] for part in parts))
    assert "names.primary" in places.columns().df()["column_name"].tolist()
    assert [uri.rpartition("/")[2] for uri in values(catalog, "SELECT uri FROM files_in_bbox(-87, 13, -86, 14)")] == [
        "Honduras.parquet"
    ]


@pytest.mark.parametrize("name", ["delta", "iceberg"])
def test_tables_match_their_logs(catalog, shared, place, name):
    folder = shared / "corpus" / name
    report = catalog.crawl(place(folder), exclude="*catalog.db")
    expected = json.loads((folder / "expected_tables.json").read_text())
    assert sorted(rows(catalog, "SELECT name, format FROM datasets")) == sorted(
        (f"{name}/{path}", name) for path in expected
    )
    assert len(report.problems) == sum("missing_data_files" in table for table in expected.values())
    for path, table in expected.items():
        dataset = catalog.dataset(f"{name}/{path}")
        columns = dataset.columns().filter("parent IS NULL").project("column_name, data_type").fetchall()
        assert [column for column, data_type in columns if data_type] == table["columns"]
        assert (dataset.row_count, dataset.file_count) == (
            table["rows"],
            table.get("live_files", table.get("live_data_files")),
        )
        assert dataset.partition_keys == table.get("partition_columns", table.get("partition_fields"))
        assert dataset.version == (
            table["version"] if name == "delta" else int(re.search(r"\d+", table["metadata_file"])[0])
        )
        uris = values(catalog, "SELECT uri FROM files WHERE dataset = ?", dataset.name)
        if "missing_data_files" not in table:
            assert all((folder / path / uri[len(dataset.uri) + 1 :]).is_file() for uri in uris)


def assert_extent(dataset, geo):
    [extent] = dataset.extents().df().to_dict("records")
    label = extent["crs"] if isinstance(extent["crs"], str) else "unknown"
    assert ("custom" if "[" in label else label) == geo["crs"]
    if geo["geometry_types"]:
        assert {name.split()[0] for name in extent["geometry_types"]} == {
            name.split()[0] for name in geo["geometry_types"]
        }
    if geo["wgs84_bounds"]:
        west, south, east, north = geo["wgs84_bounds"]
        margins = west - extent["west"], south - extent["south"], extent["east"] - east, extent["north"] - north
        assert all(-0.001 <= margin <= 0.1 for margin in margins), dataset.name
    else:
        assert math.isnan(extent["west"] if extent["west"] is not None else math.nan)


def test_geopackages(catalog, shared, place):
    folder = shared / "corpus/geopackage"
    root = place(folder)
    catalog.crawl(root)
    expected = {
        f"{root}/{path}#{name}": layer
        for path, file in expectations(folder, ".gpkg").items()
        for name, layer in file["layers"].items()
    }
    assert sorted(values(catalog, "SELECT uri FROM datasets")) == sorted(expected)
    for uri, layer in expected.items():
        dataset = catalog.dataset(uri)
        assert (dataset.format, dataset.row_count) == ("geopackage", layer["rows"])
        assert [name for (name,) in dataset.columns().project("column_name").fetchall()] == layer["columns"]
        if layer["geo"]:
            assert_extent(dataset, layer["geo"])


def test_flatgeobuf(catalog, shared, place):
    folder = shared / "corpus/geoarrow"
    root = place(folder)
    catalog.crawl(root, include="*.fgb")
    expected = expectations(folder, ".fgb")
    assert len(rows(catalog, "FROM datasets")) == len(expected) > 0
    for path, file in expected.items():
        dataset = catalog.dataset(f"{root}/{path}")
        assert (dataset.format, dataset.row_count) == ("flatgeobuf", file["rows"])
        assert [name for (name,) in dataset.columns().project("column_name").fetchall()] == [
            *file["columns"],
            "geometry",
        ]
        assert_extent(dataset, file["geo"])


@pytest.mark.parametrize("name", ["delta", "iceberg"])
def test_the_parquet_files_inside_tables(catalog, shared, lake, name):
    expected = list(expectations(shared / "corpus" / name).items())
    for number, (path, _) in enumerate(expected):
        lake.write(f"f{number}/part-0.parquet", (shared / "corpus" / name / path).read_bytes())
    catalog.crawl(lake, strict=True)
    query = """SELECT name, (any_value(row_count), list(column_name ORDER BY position))
        FROM datasets JOIN columns ON dataset = name WHERE parent IS NULL GROUP BY name"""
    assert dict(rows(catalog, query)) == {
        f"lake/f{n}": (facts["rows"], facts["columns"]) for n, (_, facts) in enumerate(expected)
    }


def test_the_generated_lake_matches_its_truth(catalog, shared, tmp_path):
    subprocess.run(
        [sys.executable, shared / "tools/make_lake.py", tmp_path, "--datasets", "100", "--files", "1200"], check=True
    )
    truth = json.loads((tmp_path / "truth.json").read_text())
    report = catalog.crawl(tmp_path / "lake")
    assert (len(report.added), report.problems, report.skipped) == (len(truth), (), {})
    columns = by_dataset(catalog, "SELECT dataset, column_name FROM columns ORDER BY position")
    extents = by_dataset(catalog, "FROM spatial_extents")
    for expected in truth:
        dataset = catalog.dataset(f"lake/{expected['path']}")
        assert (dataset.file_count, dataset.row_count, dataset.partition_keys) == (
            expected["files"],
            expected["rows"],
            expected["partition_keys"],
        )
        names = [column["column_name"] for column in columns[dataset.name]]
        assert names == expected["columns"] + expected["partition_keys"]
        assert [extent["crs"] for extent in extents[dataset.name]] == [expected["crs"]] * bool(expected["crs"])
        if expected["crs"]:
            [extent] = extents[dataset.name]
            assert_holds(extent, expected["wgs84_bounds"])
            assert [extent[edge] for edge in Box._fields] == pytest.approx(expected["wgs84_bounds"], abs=0.1)
