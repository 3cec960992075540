"""`read` by a box, a shape or a place, and what a database file's crawl finds of where and when its data is."""

import sqlite3
import struct
from contextlib import closing
from datetime import UTC, datetime

import duckdb
import geopandas
import numpy as np
import pandas
import pyarrow as pa
import pyogrio.raw
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import lakecat
from helpers import Lake, everything_stored, found_in, geo_table, rows, values, with_geo
from lakecat_crawlers.databases import inspection
from lakecat_crawlers.databases.engine import Engine
from lakecat_crawlers.formats.database_files.sqlite_engine import SQLite
from lakecat_crawlers.geo.reproject import from_wgs84
from lakecat_crawlers.records import Box
from lakecat_crawlers.rows import areas

POINTS = shapely.points([(x / 10, y / 10) for y in range(470, 490) for x in range(140, 180)])
TRIANGLE = shapely.Polygon([(16.05, 48.05), (16.72, 48.05), (16.05, 48.51)])
INSIDE = np.flatnonzero(shapely.intersects(POINTS, TRIANGLE)).tolist()
ARC = struct.pack("<BII6d", 1, 8, 3, 10, 50, 11, 51, 12, 50)
FILES = ("in_parquet", "in_shp", "in_fgb", "in_gpkg", "in_duckdb.main.t", "in_sqlite.t")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("areas") / "lake")
    frame = geopandas.GeoDataFrame({"n": range(len(POINTS))}, geometry=POINTS, crs=4326)
    frame.to_crs(32633).to_parquet(lake / "in_parquet.parquet", write_covering_bbox=True, row_group_size=20)
    for ending in ("shp", "fgb", "gpkg"):
        frame.to_crs(31287).to_file(lake / f"in_{ending}.{ending}")
    plain = pandas.DataFrame({"n": frame.n, "lon": frame.geometry.x, "lat": frame.geometry.y})
    with closing(sqlite3.connect(lake / "in_sqlite.sqlite")) as connection:
        plain.to_sql("t", connection, index=False)
    with duckdb.connect(lake / "in_duckdb.duckdb", config={"storage_compatibility_version": "latest"}) as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT n, format('POINT ({} {})', lon, lat)::GEOMETRY('OGC:CRS84') AS g FROM plain"
        )

    arcs = np.array([ARC, shapely.Point(0, 40).wkb], dtype=object)
    pyogrio.raw.write(lake / "arcs.gpkg", arcs, [], [], layer="curved", geometry_type="Unknown", crs="EPSG:4326")
    lake.write("bends.parquet", with_geo(pa.table({"geometry": arcs}), {"geometry": {"encoding": "WKB"}}))
    lake.write("fiji.parquet", geo_table(["POINT (179.5 -17)", "POINT (-179.5 -17)", "POINT (170 -17)"]))

    river = shapely.LineString([(0, 0), (0, 10), (10, 10)])
    days = {"seen": pandas.to_datetime(["2023-03-01T10:00+02:00", "2023-04-01T00:00+02:00"])}
    geopandas.GeoDataFrame(days, geometry=[river, None], crs=4326).to_file(lake / "river.gpkg")
    for name, crs, table in (("rows", 4326, "gpkg_geometry_columns"), ("contents", 3857, "gpkg_contents")):
        geopandas.GeoSeries(shapely.points([(-72.3, 18.5)]), crs=crs).to_file(lake / f"by_{name}.gpkg")
        with closing(sqlite3.connect(lake / f"by_{name}.gpkg")) as connection, connection:
            connection.execute("INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES ('m', 3857, 'EPSG', 3857, '', '')")
            connection.execute(f"UPDATE {table} SET srs_id = {4326 + 3857 - crs}")
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    catalog.crawl(lake)
    return catalog


@pytest.fixture
def fetched(monkeypatch):
    """How many rows came from the source in each batch."""
    counts, touches = [], areas.touches

    def counting(shapes, *rest):
        counts.append(len(shapes))
        return touches(shapes, *rest)

    monkeypatch.setattr(areas, "touches", counting)
    monkeypatch.setattr("lakecat_crawlers.formats.parquet.data_frames.touches", counting)
    return counts


@pytest.mark.parametrize("name", FILES)
def test_a_mask_is_applied_at_the_source(crawled, fetched, name):
    assert sorted(crawled.dataset(name).read(mask=TRIANGLE, columns=["n"]).n) == INSIDE
    assert sum(fetched) <= len(POINTS) / 5


def test_a_mask_is_any_shape_or_place(crawled, tmp_path):
    dataset, frame = crawled.dataset("in_parquet"), geopandas.GeoSeries([TRIANGLE], crs=4326).to_crs(3857)
    frame.to_file(path := tmp_path / "area.gpkg")
    for mask in (TRIANGLE.wkt, shapely.to_geojson(TRIANGLE), TRIANGLE.__geo_interface__, frame, path, str(path)):
        assert sorted(dataset.read(mask=mask).n) == INSIDE
    vienna, graz, bratislava = (12 * 40 + 24), (1 * 40 + 14), (12 * 40 + 34)
    assert {vienna, graz, bratislava} & set(dataset.read(mask="Austria").n) == {vienna, graz}
    assert {vienna, graz} & set(dataset.read(mask="Vienna").n) == {vienna}
    assert len(dataset.read(mask="Peru")) == 0
    assert crawled.dataset("fiji").read(mask=shapely.box(179, -18, 181, -16)).id.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mask": "Atlantis"}, "is called 'Atlantis'"),
        ({"mask": "nowhere.gpkg"}, "neither WKT nor a file"),
        ({"mask": "POLYGON ((0 0"}, "cannot be read"),
        ({"mask": shapely.Point(530_000, 180_000)}, "not in degrees"),
        ({"mask": TRIANGLE, "bbox": (0, 0, 1, 1)}, "one area"),
    ],
)
def test_a_wrong_mask_is_refused(crawled, given, message):
    with pytest.raises(lakecat.InputError, match=message):
        crawled.dataset("in_parquet").read(**given)


@pytest.mark.parametrize("name", ["curved", "bends"])
def test_curves_are_read(crawled, name):
    dataset = crawled.dataset(name)
    assert dataset.extents().select("geometry_types, unplaced").fetchall() == [(["CircularString", "Point"], 0)]
    assert dataset.read().geom_type.tolist() == ["LineString", "Point"]
    assert [len(dataset.read(mask=shapely.Point(11, y).buffer(0.1))) for y in (51, 50)] == [1, 0]


@pytest.mark.parametrize("wkt", ["LINESTRING (1 1, 1 1)", "POLYGON ((0 0, 2000 2000, 2000 0, 0 2000, 0 0))"])
def test_invalid_shapes_are_found_whole(catalog, lake, wkt):
    frame = geopandas.GeoDataFrame(geometry=[shapely.from_wkt(wkt)], crs=3857).translate(1e6, 6e6).to_frame("geometry")
    frame.to_parquet(lake.write("odd.parquet"))
    catalog.crawl(lake)
    for corner in frame.extract_unique_points().explode().to_crs(4326):
        assert len(catalog.dataset("odd").read(mask=corner.buffer(1e-4))) == 1
        assert catalog.search(intersects=frame).area.intersects(corner.buffer(1e-4))


def test_a_geopackage_whose_tables_disagree_is_not_put_at_the_origin(crawled):
    assert [name for name in found_in(crawled, -1, -1, 1, 1) if "by_" in name] == []
    assert found_in(crawled, -73, 18, -72, 19) == [crawled.dataset("by_rows").name]
    assert values(crawled, "SELECT dataset FROM unplaced_datasets") == [crawled.dataset("by_contents").name]


def test_a_geopackage_has_a_cover_and_a_time(crawled):
    river = crawled.dataset("river")
    assert [river.name in found_in(crawled, x, 4, x + 1, 5) for x in (-0.5, 5)] == [True, False]
    assert (river.time_start, river.time_end) == (
        datetime(2023, 3, 1, 8, tzinfo=UTC),
        datetime(2023, 3, 31, 22, tzinfo=UTC),
    )
    assert [hit.dataset for hit in crawled.search(during=2023)] == [river.name]


def test_times_are_not_read_again_from_a_table_that_has_not_changed(catalog, lake, monkeypatch):
    def run(script):
        with closing(sqlite3.connect(lake / "t.sqlite")) as connection:
            connection.executescript(script)

    run("""CREATE TABLE visits (day DATE, at DATETIME, birth_date DATE); CREATE TABLE other (n);
        INSERT INTO visits VALUES ('1955-01-02', 1700000000, '1971-02-03'), ('soon', 2023, NULL), ('2023-05-06', NULL, NULL)""")
    catalog.crawl(lake)
    query = "SELECT min_value, max_value FROM column_stats WHERE column_name IN ('day', 'at') ORDER BY column_name"
    expected = [("2023-11-14 22:13:20+00",) * 2, ("1955-01-02", "2023-05-06")]
    assert rows(catalog, query) == expected
    assert "1971-02-03" not in everything_stored(catalog)
    run("INSERT INTO other VALUES (1)")
    monkeypatch.delattr(SQLite, "time_ranges")
    monkeypatch.delattr(Engine, "time_ranges")
    assert catalog.crawl(strict=True).changed == ("lake/t.other",)
    assert rows(catalog, query) == expected


def test_postgis(catalog, pg, fetched, monkeypatch):
    pg.run("""
        CREATE EXTENSION postgis;
        CREATE TABLE plain AS SELECT (y - 470) * 40 + x - 140 AS n, x / 10::float AS lon, y / 10::float AS lat
            FROM generate_series(140, 179) AS x, generate_series(470, 489) AS y;
        CREATE TABLE round AS SELECT n, ST_Point(lon, lat, 4326)::geography AS at FROM plain;
        CREATE TABLE flat AS SELECT n, ST_Transform(at::geometry, 32633) AS shape,
            CASE WHEN n = 0 THEN 'infinity' ELSE '2023-06-01 12:00+02'::timestamptz END AS seen FROM round;
        CREATE TABLE bare AS SELECT n, ST_SetSRID(shape, 0) AS shape FROM flat;
        CREATE TABLE texts AS SELECT n, ST_AsEWKT(shape) AS wkt FROM flat;
        CREATE TABLE stray AS SELECT at::geometry FROM round UNION ALL SELECT ST_Point(-9999, -9999, 4326);
        CREATE TABLE arcs AS SELECT 'SRID=4326;CURVEPOLYGON(CIRCULARSTRING(0 0, 2 0, 0 0))'::geometry AS shape;
        CREATE TABLE orders AS SELECT DATE '2023-01-01' AS day;
    """)
    monkeypatch.setattr(inspection, "_SLOW_SCAN_SECONDS", 0)
    catalog.crawl(pg.url)
    catalog.set("bare", crs=32633)
    for name in ("plain", "round", "flat", "bare"):
        fetched.clear()
        assert sorted(catalog.dataset(name).read(mask=TRIANGLE).n) == INSIDE
        assert sum(fetched) <= len(POINTS) / 5
    assert sorted(catalog.dataset("texts").read(mask=TRIANGLE).n) == INSIDE
    assert catalog.dataset("arcs").read(bbox=(0.9, 0.9, 1.1, 1.1)).geometry[0].area == pytest.approx(np.pi, abs=0.01)
    assert rows(catalog, "SELECT dataset, south FROM spatial_extents WHERE outliers = 1") == [("shop.public.stray", 47)]
    assert catalog.crawl().changed == ()
    assert [hit.dataset for hit in catalog.search(during=2023)] == ["shop.public.flat"]
    assert catalog.dataset("flat").time_end == datetime(2023, 6, 1, 10, tzinfo=UTC)


@settings(max_examples=100)
@given(
    st.sampled_from(["EPSG:27700", "EPSG:3857", "EPSG:3832", "EPSG:3413", "EPSG:32601", "EPSG:4807", "ESRI:54009"]),
    st.floats(-180, 179),
    st.floats(-90, 89),
    st.floats(0, 60),
)
def test_a_window_holds_all_of_the_area(crs, west, south, size):
    area = Box(west, south, min(180, west + size), min(90, south + size))
    if windows := from_wgs84(area, crs):
        inside = np.meshgrid(np.linspace(*area[::2], 50), np.linspace(*area[1::2], 50))
        x, y = pyproj.Transformer.from_crs("OGC:CRS84", crs, always_xy=True).transform(*inside)
        assert np.any([(w <= x) & (x <= e) & (s <= y) & (y <= n) for w, s, e, n in windows], axis=0).all()
