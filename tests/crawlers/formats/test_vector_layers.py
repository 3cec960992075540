"""Geodatabases, KML, GML, GPX, MapInfo, OpenStreetMap, zips, GeoJSON called .json, and the covers of them all."""

import io
import json
import socket
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import geopandas
import pytest
import shapely

import lakecat
from helpers import active, folder_for, found_in, rows, value, values
from raw_files import Cases

POINTS = geopandas.GeoDataFrame({"n": [1.0, 2.0]}, geometry=shapely.points([10, 20], [50, 60]), crs=4326)
GEOJSON = POINTS.to_json(indent=1)
PLACEMARK = "<Placemark><name>Gürtel</name><Point><coordinates>10,50</coordinates></Point></Placemark>"
GPX = '<gpx version="1.1" creator="a">{}<wpt lat="50" lon="10"><name>a</name></wpt><wpt lat="60" lon="20"/></gpx>'
OSM = '<osm version="0.6"><node id="1" lat="50" lon="10"><tag k="amenity" v="pub"/></node></osm>'
MIF = 'Version 300\nCharset "Neutral"\nCoordSys Earth Projection 1, 104\nColumns 1\n name Char(9)\nData\nPoint 10 50\n'
QMD = "<qgis><title>Roads</title><license>CC0</license></qgis>"
GML_POINT = '<gml:Point srsName="{}"><gml:pos>{}</gml:pos></gml:Point>'
XSD = """<schema targetNamespace="a" xmlns:a="a"><element name="road" type="a:road_Type" substitutionGroup="gml:_Feature"/>
<complexType name="road_Type"><complexContent><extension base="gml:AbstractFeatureType"><sequence><element name="n" type="int"/>
<element name="at" type="gml:PointPropertyType"/>{}</sequence></extension></complexContent></complexType></schema>"""
SECOND = '<element name="to" type="gml:PointPropertyType"/>'
URN = "urn:ogc:def:crs:EPSG::4326"


def kml(*folders):
    inner = "".join(f"<Folder><name>{name}</name>{PLACEMARK}</Folder>" for name in folders)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{inner or PLACEMARK}</Document></kml>'


def gml(*features, schema="a.xsd"):
    spaces = 'xmlns:wfs="http://www.opengis.net/wfs" xmlns:gml="http://www.opengis.net/gml" xmlns:a="a" xmlns:xsi="x"'
    members = "".join(f"<gml:featureMember>{one}</gml:featureMember>" for one in features)
    return f'<wfs:FeatureCollection {spaces} xsi:schemaLocation="a {schema}">{members}</wfs:FeatureCollection>'


def feature(kind):
    return f"<a:{kind}><a:n>1</a:n><a:at>{GML_POINT.format(URN, '50 10')}</a:at></a:{kind}>"


def two_geometries():
    corners = "<gml:lowerCorner>5 10</gml:lowerCorner><gml:upperCorner>50 30</gml:upperCorner>"
    box = f'<gml:boundedBy><gml:Envelope srsName="{URN}">{corners}</gml:Envelope></gml:boundedBy>'
    text = gml(feature("road").replace("</a:road>", f"<a:to>{GML_POINT.format(URN, '5 30')}</a:to></a:road>"))
    return text.replace("<gml:featureMember>", f"{box}<gml:featureMember>")


def written(name, **options):
    """The files that GDAL writes for the points, by path."""
    with tempfile.TemporaryDirectory() as folder:
        POINTS.to_file(Path(folder, name), **options)
        return {
            one.relative_to(folder).as_posix(): one.read_bytes() for one in Path(folder).rglob("*") if one.is_file()
        }


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def good_files():
    """The files of each case, and the rows of its datasets by their names."""
    shapefile = written("roads.shp")
    mixture = {f"x/{name}": one for name, one in shapefile.items()} | written("b.gpkg", layer="rivers")
    mixture |= {"x/roads.qmd": QMD, "../up.json": GEOJSON, "a.json": "{}", "__MACOSX/._a.kml": "", "c.kml": kml("d")}
    return {
        "geodatabase": (written("a.gdb", layer="roads", driver="OpenFileGDB"), {"a.gdb.roads": 2}),
        "zipped geodatabase": ({"a.gdb.zip": zipped(written("a.gdb", layer="b", driver="OpenFileGDB"))}, {"a.b": 2}),
        "KML": ({"a.kml": kml()}, {"a": 1}),
        "KML with folders": ({"a.kml": kml("x.y", "b", "b")}, {'a."x.y"': 1, "a.b": 1, "a.b (#2)": 1}),
        "KML from Notepad": (
            {"a.kml": f'\r\n<?xml version="1.0" encoding="UTF-8"?>{kml()}'.encode("cp1252")},
            {"a": 1},
        ),
        "KML in UTF-16": ({"a.KML": kml().encode("utf-16")}, {"a": 1}),
        "KMZ": ({"a.kmz": zipped({"doc.kml": kml()})}, {"a": 1}),
        "GML": (written("a.gml"), {"a": 2}),
        "GML with no schema": ({"a.gml": gml(feature("road"), feature("rail"))}, {"a.road": 1, "a.rail": 1}),
        "GML with a schema and no box": ({"a.gml": gml(feature("road")), "a.xsd": XSD.format("")}, {"a": 1}),
        "GML with two geometries": ({"a.gml": two_geometries(), "a.xsd": XSD.format(SECOND)}, {"a": 1}),
        "GPX": ({"a.gpx": GPX.format('<metadata><name>Hike</name><copyright author="Ann"/></metadata>')}, {"a": 2}),
        "TAB": (written("a.tab"), {"a": 2}),
        "MIF with no character set": ({"a.MIF": MIF, "a.MID": '"Gürtel"\n'.encode("cp1252")}, {"a": 1}),
        "OSM": ({"a.osm": OSM}, {"a": 1}),
        "zipped Shapefile": ({"a.zip": zipped(shapefile)}, {"a": 2}),
        "zip of layers": ({"a.zip": zipped(mixture)}, {"a.roads": 2, "a.rivers": 2, "a.up": 2, "a.d": 1}),
        "GeoJSON with a sidecar": ({"a.json": GEOJSON, "a.qmd": QMD}, {"a": 2}),
        "GeoJSON": ({"a.json": GEOJSON}, {"a": 2}),
        "GeoJSON with a date": ({"a_2023.json": POINTS.to_json()}, {"a_2023": 2}),
    }


GOOD = good_files()
BAD = {
    "cut KML": ("a.kml", kml()[:-20], "not valid XML"),
    "cut GPX": ("a.gpx", GPX.format("")[:-20], "not valid XML"),
    "cut GML": ("a.gml", gml(feature("a"), feature("a"))[:-60], "not valid XML"),
    "cut GeoJSON": ("a.json", GEOJSON[:-20], "cannot be read as GeoJSON"),
    "cut zip": ("a.zip", zipped({"a.kml": kml()})[:-30], "cut off"),
    "cut KMZ": ("a.kmz", zipped({"a.kml": kml()})[:-30], "cut off"),
    "entities": ("a.kml", '<!DOCTYPE a [<!ENTITY b "c">]>' + kml(), "entities"),
    "a table without its rows": ("a.tab", "!table\nDefinition Table\n Type NATIVE\n", ".dat"),
    "too many layers": ("a.zip", zipped({f"{number}.kml": "" for number in range(1001)}), "1,000 layers"),
}
OTHERS = {
    "tab-separated text": ("a.tab", "a\tb\n1\t2\n"),
    "a registered image": ("a.tab", '!table\nDefinition Table\n File "a.bmp"\n Type "RASTER"\n'),
    "a graph": ("a.gml", "graph [ node [ id 1 ] ]"),
    "photos": ("a.zip", zipped({"a.jpg": "", "b.tab": "a\tb"})),
    "a tile": ("12.pbf", "tile"),
    "a script of the debugger": ("a.gdb", "break main"),
    "TopoJSON": ("a.json", '{"type": "Topology", "objects": {}}'),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    for case, (files, _) in GOOD.items():
        for name, content in files.items():
            (path := folder / "lake" / folder_for(case) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    others = {case: given[:2] for case, given in (BAD | OTHERS).items()}
    others["one bad member"] = "a.zip", zipped({"good.kml": kml(), "bad.kml": kml()[:-9]})
    return Cases(folder, others, "")


@pytest.mark.parametrize("case", GOOD)
def test_layers(cases, case):
    files, expected = GOOD[case]
    start = f"lake/{folder_for(case)}/"
    assert (cases.names(case), cases.problems(case)) == (sorted(start + name for name in expected), [])
    assert not [one for one in cases.report.problems if one.uri.endswith(folder_for(case))]
    for name, count in expected.items():
        dataset = cases.catalog.dataset(start + name)
        frame = dataset.read()
        assert (dataset.row_count, len(frame), frame.geometry[0].coords[0][:2]) == (
            count,
            count,
            pytest.approx((10, 50)),
        )
        assert "Gürtel" in frame.values or not any(word in case for word in ("KM", "MIF"))
        assert len(dataset.read(bbox=(9, 49, 11, 51))) == 1
        for snippet in (one for one in dataset.snippets() if one.tool == "GeoPandas"):
            exec(snippet.code, loaded := {})
            assert (list(loaded["frame"]), len(loaded["frame"])) == (list(frame), count)
    folder = cases.catalog.path.parent / start
    assert {one.relative_to(folder).as_posix() for one in folder.rglob("*") if one.is_file()} == set(files)


def test_every_layer_has_a_cover(cases):
    covered = values(cases.catalog, "SELECT DISTINCT dataset FROM datasets_in_bbox(9.9, 49.9, 10.1, 50.1)")
    assert (sorted(covered), found_in(cases.catalog, 14, 54, 16, 56)) == (active(cases.catalog), [])


def test_what_layers_say_of_themselves(cases):
    query = "SELECT title, license, attribution FROM datasets WHERE title IS NOT NULL ORDER BY title"
    assert rows(cases.catalog, query) == [("Hike", None, "Ann"), *[("Roads", "CC0-1.0", None)] * 2]


def test_each_geometry_of_a_feature_is_placed(cases):
    assert found_in(cases.catalog, 29, 4, 31, 6) == cases.names("GML with two geometries")


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file(cases, case):
    [message] = cases.problems(case)
    assert (BAD[case][2] in message, "lakecat-" in message, cases.names(case)) == (True, False, [])


def test_a_bad_member_costs_only_itself(cases):
    assert (len(cases.names("one bad member")), len(cases.problems("one bad member"))) == (1, 1)


@pytest.mark.parametrize("case", OTHERS)
def test_a_file_that_only_shares_an_extension(cases, case):
    assert (cases.names(case), cases.problems(case)) == ([], [])


def test_a_second_crawl_reads_only_what_failed(cases):
    [again] = cases.catalog.crawl(strict=True).sources
    assert (again.objects_read, again.changed, again.skipped) == (len(BAD) + 1, (), cases.report.skipped)


def test_no_link_in_a_file_is_followed(catalog, lake):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        request = f"{url}/wfs?SERVICE=WFS&amp;VERSION=1.1.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a:road"
        linked = (
            f"<NetworkLink><Link><href>{url}/a.kml</href></Link></NetworkLink><Placemark><styleUrl>{url}/s#a</styleUrl>"
        )
        source = (
            f'<OGRVRTLayer name="opengis.net/gml"><SrcDataSource>/vsicurl/{url}/a.shp</SrcDataSource></OGRVRTLayer>'
        )
        files = {
            "wfs.gml": gml(feature("road"), schema=request),
            "included.gml": gml(feature("road")),
            "included.xsd": f'<schema><include schemaLocation="{url}/a.xsd"/></schema>',
            "linked.kml": kml().replace("<Placemark>", linked),
            "virtual.gml": f"<OGRVRTDataSource>{source}</OGRVRTDataSource>",
        }
        for name, text in files.items():
            lake.write(name, text.encode())
        assert [len(catalog.dataset(name).read()) for name in catalog.crawl(lake).added] == [1, 1, 1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_names_stay_and_give_way(catalog, lake):
    lake.write("walks.kml", kml("north").encode())
    lake.write("a/roads.json", GEOJSON.encode())
    lake.write("b/roads.parquet")
    catalog.crawl(lake)
    assert (catalog.dataset("roads").format, catalog.dataset("a/roads").format) == ("parquet", "geojson")
    lake.write("walks.kml", kml("south", "north").encode())
    lake.write("a/roads.csv", b"n\n1\n")
    report = catalog.crawl()
    assert (report.added, report.missing) == (("lake/a/roads.csv", "lake/walks.south"), ())
    assert [len(catalog.dataset(name).read()) for name in ("lake/walks", "walks.south")] == [1, 1]
    assert catalog.crawl(catalog.dataset("walks.south").uri).missing == ()


def test_a_rule_joins_files_and_a_contract_checks_them(catalog, lake):
    for name in ("walks/a.gpx", "walks/b.gpx"):
        lake.write(name, GPX.format("").encode())
    lake.write("both.kml", kml("a", "b").encode())
    assert catalog.crawl(lake, dataset=["walks"]).added == ("lake/both.a", "lake/both.b", "lake/walks")
    assert len(catalog.dataset("walks").read()) == 4
    Path("a.odcs.yaml").write_text(catalog.export_odcs("both.a"))
    catalog.apply("a.odcs.yaml")
    catalog.check()
    assert values(catalog, "SELECT DISTINCT status FROM check_results") == ["passed"]


def test_a_source_with_the_older_formats_gains_nothing(catalog, lake):
    for name in ("KML", "GeoJSON", "zipped Shapefile"):
        [(path, content)] = GOOD[name][0].items()
        lake.write(path, content.encode() if isinstance(content, str) else content)
    older = ["geojson", "parquet", "shapefile"]
    assert catalog.crawl(lake, formats=older).added == ()
    named = [lakecat.open(f"{name}.duckdb") for name in ("a.zip", "a.json")]
    for own in named:
        own.crawl(lake / own.path.stem, formats=older)
    assert [rows(own, "SELECT name, format FROM datasets") for own in named] == [
        [("a", "shapefile")],
        [("a", "geojson")],
    ]


def test_in_a_bucket(catalog, bucket):
    large = POINTS.assign(text="x" * 2**20).to_json()
    files = GOOD["geodatabase"][0] | {"b.zip": GOOD["zip of layers"][0]["a.zip"], "c_2023.json": large.encode()}
    bucket.write_all({f"gis/{name}": content for name, content in files.items()})
    assert catalog.crawl(f"{bucket.uri}/gis").problems == ()
    assert [len(catalog.dataset(name).read()) for name in ("a.gdb.roads", "b.roads", "c_2023")] == [2, 2, 2]


def test_a_large_extract_is_not_read_through(catalog, lake):
    catalog.crawl(
        lake.write(
            "a.osm",
            OSM.replace(
                "<node", '<bounds minlat="49" minlon="9" maxlat="51" maxlon="11"/>' + " " * 2**20 + "<node"
            ).encode(),
        ),
        time_limit=0.2,
    )
    assert rows(
        catalog, "SELECT DISTINCT row_count, method, west FROM datasets JOIN spatial_extents ON name = dataset"
    ) == [(None, "declared", 9)]


def test_the_metadata_of_geodatabases_and_geopackages(catalog, lake):
    document = "<metadata><dataIdInfo><idCitation><resTitle>Roads</resTitle></idCitation></dataIdInfo></metadata>"
    POINTS.to_file(lake / "a.gdb", layer="roads", driver="OpenFileGDB", DOCUMENTATION=document)
    POINTS.to_file(lake / "b.gpkg", layer="plain")
    POINTS.to_file(lake / "b.gpkg", layer="named", IDENTIFIER="Rivers", layer_metadata={"a": "b"})
    with closing(sqlite3.connect(lake / "b.gpkg")) as connection, connection:
        connection.execute("INSERT INTO gpkg_metadata VALUES (9, 'dataset', 'qgis', 'text/xml', ?)", [QMD])
        connection.execute("INSERT INTO gpkg_metadata_reference (reference_scope, md_file_id) VALUES ('geopackage', 9)")
    catalog.crawl(lake)
    assert rows(catalog, "SELECT title, license FROM datasets ORDER BY name") == [
        ("Roads", None),
        ("Rivers", "CC0-1.0"),
        (None, "CC0-1.0"),
    ]


def test_the_corpus(catalog, shared):
    folder = shared / "corpus/vectors"
    before = sorted(folder.rglob("*"))
    report = catalog.crawl(folder, exclude=["expected*"])
    assert ({one.kind for one in report.problems}, report.skipped) == ({"unplaced"}, {})
    query = """SELECT row_count, crs, xmin, ymin, xmax, ymax, west, south, east, north
        FROM datasets LEFT JOIN spatial_extents ON name = dataset WHERE uri IN (?, ?)"""
    count = 0
    for path, file in json.loads((folder / "expected_geo.json").read_bytes()).items():
        layers = {name: one for name, one in file["layers"].items() if one["rows"] or "gdb" in path}
        for name, expected in layers.items():
            [(row_count, crs, *corners)] = rows(catalog, query, str(folder / path), f"{folder / path}#{name}")
            assert (row_count, "custom" if "[" in (crs or "") else crs or "unknown") == (
                expected["rows"],
                expected["crs"],
            )
            bounds = [*(expected["native_bounds"] or [None] * 4), *(expected["wgs84_bounds"] or [None] * 4)]
            assert corners == pytest.approx(bounds, abs=1e-3), (path, name)
        count += len(layers)
    assert (value(catalog, "SELECT count(*) FROM datasets"), sorted(folder.rglob("*"))) == (count, before)
