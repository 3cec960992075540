"""Tables are placed by their plain columns, and any dataset by the CRS that a person declares."""

import sqlite3
import warnings
from contextlib import closing

import duckdb
import geopandas
import h3
import pyarrow as pa
import pyproj
import pytest
import shapely

import lakecat
from helpers import Lake, apply, folder_for, found_in, geo_table, parquet_bytes, row, rows, run, value, values
from lakecat.inventory import row_measurer
from raw_files import arrow_bytes, avro_bytes, json_lines, workbook_bytes

VIENNA, LONDON, GRAZ = (16.37, 48.21), (-0.128, 51.504), (15.44, 47.07)
LONDON_GRID, LEEDS_GRID = (530_000.0, 180_000.0), (430_000.0, 433_000.0)
CELL = h3.latlng_to_cell(*VIENNA[::-1], 7)
EWKB = shapely.to_wkb(shapely.set_srid(shapely.Point(LONDON_GRID), 27700), include_srid=True)
TOWNS = [VIENNA, (16.38, 48.22), GRAZ]


def around(point, by=0.05):
    return point[0] - by, point[1] - by, point[0] + by, point[1] + by


def parquet(**columns):
    return "t.parquet", parquet_bytes(pa.table(columns))


def geoparquet(points, crs="EPSG:4326", **more):
    return "t.parquet", parquet_bytes(geo_table(shapely.points(points), crs, **more))


def layer(ending, points, crs="EPSG:4326"):
    def write(path):
        frame = geopandas.GeoDataFrame({"n": range(len(points))}, geometry=shapely.points(points), crs=crs)
        with warnings.catch_warnings(action="ignore"):
            frame.to_file(path)

    return f"t.{ending}", write


def database(engine, script):
    def write(path):
        with closing({"sqlite": sqlite3, "duckdb": duckdb}[engine].connect(path)) as connection:
            for statement in script.split(";\n"):
                connection.execute(statement)
            connection.commit()

    return f"t.{engine}", write


def write_cases(lake, cases):
    for case, (name, content) in cases.items():
        if callable(content):
            (lake / folder_for(case)).mkdir()
            content(lake / folder_for(case) / name)
        else:
            lake.write(f"{folder_for(case)}/{name}", content.encode() if isinstance(content, str) else content)


def name_of(catalog, case):
    return value(catalog, "SELECT name FROM datasets WHERE starts_with(name, ?)", f"lake/{folder_for(case)}")


# The file; then its column, its CRS, and a place where it has one row.
PLAIN = {
    "ewkt": (("t.csv", "n,wkt\n1,SRID=27700;POINT (530000 180000)\n2,\n"), "wkt", "EPSG:27700", LONDON),
    "ewkt in two systems": (
        parquet(geom=["SRID=27700;POINT (530000 180000)", "SRID=4326;POINT (16.37 48.21)"]),
        "geom",
        None,
        LONDON,
    ),
    "ewkt with a curve": (
        parquet(route_wkt=["SRID=4326;CIRCULARSTRING (15.37 47.21, 16.37 48.21, 17.37 47.21)"]),
        "route_wkt",
        "EPSG:4326",
        VIENNA,
    ),
    "ewkb": (parquet(geometry=[EWKB, None]), "geometry", "EPSG:27700", LONDON),
    "ewkb in hex": (("t.jsonl", json_lines({"the_geom": EWKB.hex()})), "the_geom", "EPSG:27700", LONDON),
    "ewkb in avro": (("t.avro", avro_bytes({"shape": "bytes"}, [{"shape": EWKB}])), "shape", "EPSG:27700", LONDON),
    "cells": (("t.csv", f"h3_07,n\n{CELL},1\n{h3.latlng_to_cell(0, 180, 3)},2\n"), "h3_07", "OGC:CRS84", VIENNA),
    "cells as numbers": (parquet(hex_id=[int(CELL, 16)]), "hex_id", "OGC:CRS84", VIENNA),
    "cells in a table": (
        database("duckdb", f"CREATE TABLE t AS SELECT {int(CELL, 16)}::UBIGINT AS h3"),
        "h3",
        "OGC:CRS84",
        VIENNA,
    ),
    "a cell round the pole": (parquet(cell=[h3.latlng_to_cell(90, 0, 1)]), "cell", "OGC:CRS84", (100, 89.9)),
    "a name that says": (("t.csv", "geom_wgs84\nPOINT (16.37 48.21)\n"), "geom_wgs84", "EPSG:4326", VIENNA),
    "a column that says": (parquet(x=[530_000], y=[180_000], srid=[27700]), "x,y", "EPSG:27700", LONDON),
}
# The file, and its column. Each has one row in London and one in Leeds, on the British grid.
BOTH = [LONDON_GRID, LEEDS_GRID]
WKT = [shapely.Point(point).wkt for point in BOTH]
GRID = {"Easting": [x for x, _ in BOTH], "Northing": [y for _, y in BOTH]}
UNPLACED = {
    "wkt": (("t.csv", "\n".join(["WKT", *WKT])), "WKT"),
    "bare wkb": (parquet(geometry=shapely.to_wkb(shapely.points(BOTH))), "geometry"),
    "eastings": (parquet(**GRID), "Easting,Northing"),
    "eastings in arrow": (("t.arrow", arrow_bytes(pa.table(GRID))), "Easting,Northing"),
    "x and y": (("t.csv", "X_COORD;Y_COORD\n530000,5;180000,5\n430000,5;433000,5\n"), "X_COORD,Y_COORD"),
    "a sheet": (("t.xlsx", workbook_bytes(sites=[("x", "y"), *BOTH])), "x,y"),
    "a table": (
        database("sqlite", "CREATE TABLE t (x REAL, y REAL);\nINSERT INTO t VALUES (530000, 180000), (430000, 433000)"),
        "x,y",
    ),
    "metres called degrees": (("t.csv", "lon,lat\n530000.5,180000.5\n430000.5,433000.5\n"), "lon,lat"),
    "geoparquet with none": (geoparquet(BOTH, None), "geometry"),
    "geoparquet with a wrong one": (geoparquet(BOTH), "geometry"),
    "a shapefile with none": (layer("shp", BOTH, None), "geometry"),
    "a shapefile with none and an outlier": (layer("shp", [*BOTH, (-9999, -9999)], None), "geometry"),
    "geojson in metres": (("t.geojson", geopandas.GeoSeries(shapely.points(BOTH)).to_json()), "geometry"),
    "a geopackage with a wrong one": (layer("gpkg", BOTH), "geom"),
}
NO_PLACES = {
    "words": parquet(shape=["round", "square"], location=["Point Reyes", "Leeds"], cell=["555-0100", None]),
    "pixels": parquet(x=[1, 640], y=[1, 480]),
    "a sensor": parquet(accel_x=[0.5], accel_y=[0.25]),
    "a picture": parquet(outline=[b"\x89PNG\r\n"]),
    "nested without end": parquet(wkt=["GEOMETRYCOLLECTION (" * 100_000]),
}
STRAY = [*TOWNS, (-9999, -9999)]
OUTLIERS = {
    "outlier in geoparquet": geoparquet(STRAY, bbox=[-9999, -9999, 17, 49]),
    "outlier in a shapefile": layer("shp", STRAY),
    "outlier in a geopackage": layer("gpkg", STRAY),
    "outlier beside one point": layer("fgb", [VIENNA, (-9999, -9999)]),
    "outlier in metres": geoparquet([(601_800, 5_340_500), (-9999, -9999)], "EPSG:32633"),
    "outlier in plain parquet": parquet(lon=[16.37, 16.38, -9999], lat=[48.21, 48.22, -9999]),
    "outlier in text": ("t.csv", "lon,lat\n16.37,48.21\n16.37,48.21\n-9999,-9999\n"),
    "outlier in a table": database(
        "sqlite", "CREATE TABLE t (lon REAL, lat REAL);\nINSERT INTO t VALUES (16.37, 48.21), (16.4, 48.2), (999, 999)"
    ),
}
# The file, and the rule that finds its mistake.
MISTAKES = {
    "sound": (geoparquet(TOWNS), None),
    "sound on the grid": (geoparquet(BOTH, "EPSG:27700"), None),
    "all of norway in one zone": (geoparquet([(-32_000, 6_730_000), (1_100_000, 7_880_000)], "EPSG:25833"), None),
    "data round the origin": (geoparquet([(0, 0), (0.5, 0.5), (5, 5)]), None),
    "degrees as metres": (geoparquet(TOWNS, "EPSG:3857"), "degrees_as_metres"),
    "tokyo swapped": (geoparquet([(35.68, 139.69)]), "swapped_axes"),
    "new york swapped": (geoparquet([(40.71, -74.0)]), "swapped_axes"),
    "london swapped": (parquet(lon=[51.5], lat=[-0.13]), "swapped_axes"),
    "utm swapped": (layer("fgb", [(5_340_500, 601_800)], "EPSG:25833"), "swapped_axes"),
    "europe on an american datum": (geoparquet([(100.5, 13.7)], "EPSG:4269"), "outside_crs_area"),
    "one far from the rest": (geoparquet([VIENNA, (100.5, 13.7)], "EPSG:4258"), "outside_crs_area"),
    "null island": (parquet(lon=[16.37, 0, 0], lat=[48.21, 0, 0]), "null_island"),
    "null island on the grid": (layer("gpkg", [*BOTH, (0, 0)], "EPSG:27700"), "null_island"),
}
DOUBTS = ("degrees_as_metres", "swapped_axes", "outside_crs_area", "null_island")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("plain") / "lake")
    write_cases(lake, NO_PLACES | OUTLIERS | {case: file for case, (file, *_) in (PLAIN | UNPLACED | MISTAKES).items()})
    lake.write("mixed/part-0.parquet", geo_table(["POINT (16 48)"]))
    lake.write("mixed/part-1.parquet", geo_table(["POINT (530000 180000)"], "EPSG:7405"))
    lake.write("heights.parquet", geo_table(["POINT (601800 5340500)"], "EPSG:32633+5773"))
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    catalog.crawl(lake, strict=True)
    return catalog


@pytest.fixture(scope="module")
def findings(crawled):
    return rows(crawled, "SELECT dataset, rule, message FROM findings")


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """The YAML comes first, so that its glob meets the datasets as a crawl finds them."""
    lake = Lake(tmp_path_factory.mktemp("declared") / "lake")
    write_cases(lake, {case: file for case, (file, _) in UNPLACED.items()})
    (project := lake.root.with_name("lakecat.yaml")).write_text("datasets: {lake/*: {crs: 27700}}")
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    catalog.apply(project)
    assert catalog.crawl(lake).problems == ()
    return catalog


@pytest.mark.parametrize("case", PLAIN)
def test_a_table_is_placed_if_its_crs_is_certain(crawled, case):
    _, column, crs, place = PLAIN[case]
    name = name_of(crawled, case)
    assert rows(crawled, "SELECT column_name, crs, unplaced FROM spatial_extents WHERE dataset = ?", name) == [
        (column, crs, 0)
    ]
    assert name in values(crawled, "FROM datasets_in_bbox(?, ?, ?, ?)", *around(place))
    frame = crawled.dataset(name).read(bbox=around(place))
    assert frame.to_crs(4326).intersects(shapely.box(*around(place))).tolist() == [True]


@pytest.mark.parametrize("case", UNPLACED)
def test_without_a_certain_crs_it_is_unplaced_and_is_not_read_by_area(crawled, case):
    name = name_of(crawled, case)
    assert value(crawled, "SELECT column_names FROM unplaced_datasets WHERE dataset = ?", name) == [UNPLACED[case][1]]
    assert "lakecat set --crs" in value(crawled, "SELECT message FROM crawl_problems WHERE dataset = ?", name)
    with pytest.raises(lakecat.InputError, match="cannot be read by area"):
        (dataset := crawled.dataset(name)).read(bbox=around(LONDON))
    assert len(dataset.read()) >= 2


@pytest.mark.parametrize("case", UNPLACED)
def test_a_declared_crs_places_it(declared, case):
    name = name_of(declared, case)
    found = row(declared, "FROM spatial_extents WHERE dataset = ?", name)
    assert (found["crs"], found["crs_status"], found["unplaced"]) == ("EPSG:27700", "declared", 0)
    assert (found["south"], found["north"]) == pytest.approx((51.5, 53.8), abs=0.03)
    assert name in values(declared, "FROM datasets_in_bbox(?, ?, ?, ?)", *around(LONDON))
    frame = declared.dataset(name).read(bbox=around(LONDON))
    assert (frame.crs, frame.geometry.x.round(-1).tolist()) == (pyproj.CRS(27700), [530_000])


def test_a_declared_crs_leaves_no_problem_and_no_change_and_outlasts_a_crawl(declared):
    assert rows(declared, "SELECT message FROM crawl_problems UNION ALL SELECT change FROM schema_changes") == []
    before = rows(declared, "FROM lakecat_store.extent ORDER BY ALL")
    assert declared.crawl(reread=True).changed == ()
    assert rows(declared, "FROM lakecat_store.extent ORDER BY ALL") == before


@pytest.mark.parametrize("case", NO_PLACES)
def test_other_columns_are_no_places(crawled, case):
    assert rows(crawled, "FROM spatial_extents WHERE dataset = ?", name_of(crawled, case)) == []


@pytest.mark.parametrize("case", OUTLIERS)
def test_an_outlier_is_reported_and_unplaces_nothing(crawled, findings, case):
    found = row(crawled, "FROM spatial_extents WHERE dataset = ?", name := name_of(crawled, case))
    assert (found["outliers"], found["unplaced"], found["north"]) == (1, 0, pytest.approx(48.21, abs=0.02))
    assert found["south"] > 47
    assert {rule for own, rule, _ in findings if own == name} == {"no_owner", "coordinate_outliers"}
    assert rows(crawled, "FROM crawl_problems WHERE dataset = ?", name) == []
    assert len(crawled.dataset(name).read(bbox=around(VIENNA))) >= 1


@pytest.mark.parametrize("case", MISTAKES)
def test_a_finding_names_the_mistake(crawled, findings, case):
    name = name_of(crawled, case)
    assert [rule for own, rule, _ in findings if own == name and rule in DOUBTS] == [*filter(None, MISTAKES[case][1:])]


@pytest.mark.parametrize(
    ("crs", "name"), [("4326", "mixed"), ("7405", "mixed"), ("EPSG:27700", "mixed"), ("32633", "heights")]
)
def test_a_search_by_crs_goes_by_each_file_and_by_the_horizontal_part(crawled, crs, name):
    assert f"lake/{name}" in [hit.dataset for hit in crawled.search(crs=crs)]
    assert f"lake/{name}" not in [hit.dataset for hit in crawled.search(crs="3857")]


def test_set_mends_a_wrong_crs_without_the_data_and_unset_undoes_it(catalog, lake):
    lake.write("t/part-0.parquet", geo_table([shapely.Point(LONDON_GRID)], "EPSG:3857"))
    catalog.crawl(lake)
    before = rows(catalog, "FROM spatial_extents"), rows(catalog, "FROM spatial_index")
    away = lake.root.rename(lake.root.with_name("away"))
    run("set", "t", "--crs", "epsg:27700")
    assert found_in(catalog, *around(LONDON)) == ["lake/t"]
    assert "EPSG:27700 (declared)" in run("show", "t").stdout
    away.rename(lake.root)

    added = lake.write("t/part-1.parquet", geo_table([shapely.Point(LEEDS_GRID)], "EPSG:3857"))
    catalog.crawl()
    assert values(catalog, "SELECT round(north) FROM spatial_index ORDER BY uri") == [52, 54]
    added.unlink()
    catalog.crawl()
    catalog.unset("t", crs=True)
    assert (rows(catalog, "FROM spatial_extents"), rows(catalog, "FROM spatial_index")) == before
    assert rows(catalog, "FROM lakecat_store.placement") == []


def test_declared_coordinates_are_read_once_for_each_file(catalog, lake, monkeypatch):
    lake.write("t/part-0.csv", b"n,ost,nord\n1,530000,180000\n")
    catalog.crawl(lake)
    assert "CRS is unknown" in run("set", "t", "--coordinates", "OST, nord").stderr
    catalog.set("t", crs=27700)
    assert found_in(catalog, *around(LONDON)) == ["lake/t"]

    opened, open_rows = [], row_measurer.open_rows
    monkeypatch.setattr(row_measurer, "open_rows", lambda stored: opened.extend(stored.files) or open_rows(stored))
    lake.write("t/part-1.csv", b"n,ost,nord\n2,430000,433000\n")
    catalog.crawl()
    assert [file.path for file in opened] == ["t/part-1.csv"]
    assert values(catalog, "SELECT uri[-10:] FROM files_in_bbox(?, ?, ?, ?)", *around(LONDON)) == ["part-0.csv"]
    assert "coordinates: ost,nord" in catalog.export_yaml()
    catalog.unset("t", coordinates=True, crs=True)
    assert rows(catalog, "FROM spatial_extents") == rows(catalog, "FROM spatial_index") == []


def test_declared_coordinates_take_the_place_of_inferred_ones(catalog, lake):
    lake.write("swapped.parquet", pa.table({"lon": [VIENNA[1]], "lat": [VIENNA[0]]}))
    lake.write("plot.csv", b"x,y\n0.5,0.25\n")
    lake.write("nested.jsonl", json_lines({"at": {"a": 16.37, "b": 48.21}}, {"at": None}))
    catalog.crawl(lake)
    apply(
        catalog,
        """
        datasets:
          swapped: {coordinates: [lat, lon]}
          plot: {coordinates: none}
          nested: {coordinates: "at.a,at.b", crs: EPSG:4326}
        """,
    )
    assert values(catalog, "SELECT column_name FROM spatial_extents ORDER BY dataset") == ["at.a,at.b", "lat,lon"]
    assert rows(catalog, "FROM crawl_problems") == []
    for name in ("nested", "swapped"):
        assert catalog.dataset(name).read(bbox=around(VIENNA)).geometry.x.tolist() == [VIENNA[0]]


def test_what_could_not_be_read_is_placed_by_the_next_crawl(catalog, lake):
    path = lake.write("t.parquet", pa.table(GRID))
    catalog.crawl(lake)
    away = path.rename(path.with_suffix(".away"))
    with pytest.warns(UserWarning, match="cannot be placed"):
        catalog.set("t", crs="EPSG:27700")
    assert values(catalog, "SELECT dataset FROM unplaced_datasets") == ["lake/t"]
    away.rename(path)
    catalog.crawl()
    assert (found_in(catalog, *around(LONDON)), rows(catalog, "FROM crawl_problems")) == (["lake/t"], [])


def test_a_merge_brings_a_declared_crs_to_a_newer_crawl(catalog, lake, tmp_path):
    lake.write("t/part-0.parquet", geo_table([shapely.Point(LONDON_GRID)], None))
    catalog.crawl(lake)
    (other := lakecat.open(tmp_path / "other.duckdb")).merge(catalog.path)
    other.set("t", crs=27700)
    lake.write("t/part-1.parquet", geo_table([shapely.Point(LEEDS_GRID)], None))
    catalog.crawl()
    catalog.merge(other.path)
    assert values(catalog, "SELECT round(north) FROM spatial_index ORDER BY uri") == [52, 54]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"crs": "foo"}, "takes a CRS"),
        ({"crs": "EPSG:99999999"}, "takes a CRS"),
        ({"coordinates": "x,x"}, "takes two columns"),
        ({"coordinates": "accel_x,nope"}, "has no column 'nope'"),
        ({"coordinates": "accel_x"}, "name both columns"),
    ],
)
def test_a_wrong_declaration_is_refused(crawled, given, message):
    with pytest.raises(lakecat.InputError, match=message):
        crawled.set(name_of(crawled, "a sensor"), **given)
