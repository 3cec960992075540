"""STAC, ISO 19139, DCAT and the others say what data is, when it is from, how fine it is and under what licence."""

import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import geopandas
import pyogrio
import pyproj
import pystac
import pytest
import rdflib
import shapely
import yaml
from lxml import etree
from owslib.iso import MD_Metadata

import lakecat
from gis_drive import (
    DAYS,
    FERRIES,
    FIJI,
    LOCAL,
    NOTES,
    ODD,
    OWN_TERMS,
    PLACED,
    ROADS,
    SCENES,
    SURVEY,
    make_drive,
    validate_stac,
)
from helpers import apply, geo_table, rows, run
from lakecat.exports import items
from lakecat.exports.locations import location_of
from lakecat.exports.metadata import identifier, license_url, spdx_id
from sharing import warehouse

pytestmark = pytest.mark.slow
URL = "https://data.example/stac"


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    return make_drive(tmp_path_factory.mktemp("gis"))


@pytest.fixture(scope="module")
def root(drive, tmp_path_factory):
    return drive.export_stac(tmp_path_factory.mktemp("stac"))


@pytest.fixture(scope="module")
def collections(root):
    return {one.extra_fields["lakecat:dataset"]: one for one in pystac.Catalog.from_file(root).get_children()}


def only_item(collection):
    [item] = collection.get_items()
    return item


def documents_in(folder):
    return {path: json.loads(path.read_text(encoding="utf-8")) for path in Path(folder).rglob("*.json")}


def test_every_document_fits_the_schemas_of_stac_and_its_extensions(root, collections):
    assert set(collections) == PLACED
    for document in documents_in(root.parent).values():
        validate_stac(document)


def test_a_collection_says_what_its_dataset_is(collections):
    scenes = collections[SCENES]
    assert (scenes.title, scenes.license, scenes.keywords) == ("Orthophotos of Vienna", "CC-BY-4.0", ["aerial", "open"])
    assert {one.name: one.roles for one in scenes.providers} == {
        "ana@example.com": ["producer"],
        "Stadt Wien": ["licensor"],
    }
    assert scenes.summaries.to_dict() == {"gsd": [0.2], "proj:code": ["EPSG:25833"]}
    assert [end.date() for end in scenes.extent.temporal.intervals[0]] == [date(2023, 5, 1), date(2023, 5, 12)]
    assert (collections[SURVEY].license, collections[SURVEY].extra_fields["lakecat:license"]) == ("other", OWN_TERMS)
    assert collections[FIJI].get_single_link("license").href == "https://data.example/terms"


def test_each_item_has_its_own_time(drive, collections):
    spans = {
        item.assets["data"].href: (item.common_metadata.start_datetime, item.common_metadata.end_datetime)
        for item in collections[SCENES].get_items()
    }
    stored = rows(drive, "SELECT uri, (time_start, time_end) FROM file_times WHERE dataset = ?", SCENES)
    assert spans == dict(stored)
    assert [start.day for start, _ in spans.values()] == list(DAYS)
    assert [item.datetime for item in collections[SURVEY].get_items()] == [
        datetime(year, 6, 1, 12, tzinfo=UTC) for year in (2015, 2016)
    ]
    ongoing, undated = only_item(collections[ROADS]).properties, only_item(collections[FERRIES])
    assert (ongoing["start_datetime"], ongoing["end_datetime"]) == ("2020-01-01T00:00:00Z", "9999-12-31T23:59:59Z")
    assert (ongoing["lakecat:has_data_time"], undated.properties["lakecat:has_data_time"]) == (True, False)
    assert undated.datetime == drive.dataset(FERRIES).modified_at


def test_a_footprint_is_the_cover(drive, collections):
    ferries = shapely.geometry.shape(only_item(collections[FERRIES]).geometry)
    cover = rows(drive, "SELECT west, south, east, north FROM spatial_cover WHERE dataset = ?", FERRIES)
    assert shapely.union_all([shapely.box(*box) for box in cover]).buffer(1e-6).covers(ferries)
    assert ferries.buffer(1e-6).covers(
        shapely.from_wkt("GEOMETRYCOLLECTION (LINESTRING (-9 38, -9 39), POINT (25 60))")
    )
    assert ferries.area < 1
    west, _, east, _ = only_item(collections[FIJI]).bbox
    assert (177 < west <= 178, -179 <= east < -178) == (True, True)
    for item in (item for one in collections.values() for item in one.get_items()):
        footprint = shapely.geometry.shape(item.geometry)
        assert footprint.is_valid
        assert all(part.exterior.is_ccw for part in shapely.get_parts(footprint) if part.geom_type == "Polygon")


def test_an_item_has_its_crs_resolution_and_licence(collections):
    tile = next(collections[SCENES].get_items())
    assert (tile.ext.proj.code, tile.common_metadata.gsd, tile.common_metadata.license) == (
        "EPSG:25833",
        0.2,
        "CC-BY-4.0",
    )
    local = only_item(collections[LOCAL])
    assert local.ext.proj.code is None
    assert pyproj.CRS(local.ext.proj.wkt2).coordinate_operation.method_name == "Transverse Mercator"
    assert "license" not in local.properties


def test_files_in_several_systems_each_have_their_own(catalog, lake):
    systems = ["EPSG:32632", "EPSG:32633", "EPSG:32733", "EPSG:4326", "EPSG:32634", "EPSG:25834"]
    for part, crs in enumerate(systems):
        tile = shapely.box(16, 48, 17, 49) if crs == "EPSG:4326" else shapely.box(4e5, 53e5, 5e5, 54e5)
        lake.write(f"scenes/part-{part}.parquet", geo_table([tile], crs))
    catalog.crawl(lake)
    codes = [item["properties"].get("proj:code") for item in catalog.stac_items(URL)["features"]]
    assert codes == [*systems[:4], None, None]  # the last two are a metre apart


@pytest.mark.parametrize(("name", "count"), [(ROADS, 3), ("drive/base.rails", 1), (ODD, 2)])
def test_gdal_opens_the_links(collections, name, count):
    asset = only_item(collections[name]).assets["data"]
    assert pyogrio.read_info(asset.href, layer=asset.extra_fields.get("lakecat:layer"))["features"] == count


def test_a_base_url_makes_links_absolute(drive):
    run("export", "stac", "-c", drive.path, "--base-url", f"{URL}/")
    documents = documents_in("stac")
    for path, document in documents.items():
        links = {one["href"]: one["rel"] for one in document["links"] if one["rel"] != "license"}
        assert links[f"https://data.example/{path.as_posix()}"] == "self"
        assert {Path(href.removeprefix("https://data.example/")) for href in links} <= set(documents)
    [asset] = (one["assets"]["data"] for one in documents.values() if one.get("collection") == identifier(ROADS))
    file = drive.path.with_name("drive") / "base.gpkg"
    assert (asset["href"], asset["lakecat:gdal_path"]) == (file.as_uri(), str(file))


def test_data_in_the_folder_is_published_with_it(catalog, lake):
    lake.write("city maps/parks.parquet", geo_table(["POINT (16 48)"]))
    catalog.crawl(lake)
    catalog.export_stac(lake, base_url=f"{URL}/catalog.json")
    [asset] = (one["assets"]["data"] for one in documents_in(lake).values() if "assets" in one)
    assert asset["href"] == f"{URL}/city%20maps/parks.parquet"


@pytest.mark.parametrize(
    "url", ["", "data.example/stac", "https://ana:s3cret@data.example", "https://data.example/?sig=s3cret"]
)
def test_a_wrong_base_url_is_refused(drive, url):
    message = run("export", "stac", "-c", drive.path, "--base-url", url, status=2).stderr
    assert "--base-url is where" in message
    assert "s3cret" not in message
    assert not Path("stac").exists()


@pytest.mark.parametrize(("during", "count"), [(None, 21), ("2023-05-09..2023-05-11", 4), ("1999", 0)])
def test_pages_add_up_whatever_the_size_of_a_batch(drive, monkeypatch, during, count):
    expected = drive.stac_items(URL, during=during)
    assert (expected["numberMatched"], "next" in expected) == (count, False)
    for name, size in (("_FIRST_BATCH", 1), ("_GROWTH", 2), ("_MOST_LISTED", 0)):
        monkeypatch.setattr(items, name, size)
    limit = max(1, count // 3)
    pages = [drive.stac_items(URL, during=during, limit=limit)]
    while "next" in pages[-1]:
        pages.append(drive.stac_items(URL, during=during, limit=limit, token=pages[-1]["next"]))
    assert [one for page in pages for one in page["features"]] == expected["features"]
    assert all(len(page["features"]) == limit for page in pages[:-1])


def test_a_table_on_a_server_is_a_layer_of_its_database(catalog, pg):
    pg.run("CREATE EXTENSION IF NOT EXISTS postgis")
    pg.run("CREATE TABLE wells AS SELECT ST_SetSRID(ST_Point(16, 48), 4326)::geometry(Point, 4326) AS place")
    catalog.crawl(pg.url)
    [asset] = (
        one["assets"]["data"] for one in documents_in(catalog.export_stac("stac").parent).values() if "assets" in one
    )
    assert (asset["href"].rpartition("/")[2], asset["lakecat:layer"]) == ("shop", "public.wells")
    assert "@" not in asset["href"]


LOCATIONS = {
    "a table in a file": (("d/a.roads", "/d/a.gpkg#roads", "/d"), ("/d/a.gpkg", "roads")),
    "marks in all three": (("d/#1/a#2.b#3", "/d/#1/a#2.gpkg#b#3", "/d"), ("/d/#1/a#2.gpkg", "b#3")),
    "a source with no extension": (("a.roads", "/d/a#roads", "/d/a"), ("/d/a", "roads")),
    "a layer in a folder": (('d/a."b ""c"""', '/d/a.gdb#b "c"', "/d"), ("/d/a.gdb", 'b "c"')),
    "a folder with a mark": (("d/no #1", "/d/no #1", "/d"), ("/d/no #1", None)),
    "a file of a layer": (("d/a.b", "/d/a.kml#b", "/d", "/d/a.kml"), ("/d/a.kml", "b")),
    "a server": (("db.s.a/b", "postgresql://h:1/db/s/a%2Fb", "postgresql://h:1/db"), ("postgresql://h:1/db", "s.a/b")),
}


@pytest.mark.parametrize(("given", "expected"), LOCATIONS.values(), ids=LOCATIONS)
def test_locations(given, expected):
    assert location_of(*given) == expected


def test_a_file_in_a_bucket_has_its_path_for_gdal():
    location = location_of("b/a.roads", "s3://b/a.gpkg#roads", "s3://b")
    assert location.members(location.url) == {
        "href": "s3://b/a.gpkg",
        "lakecat:gdal_path": "/vsis3/b/a.gpkg",
        "lakecat:layer": "roads",
    }


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("bsd-3-clause", "BSD-3-Clause"),
        ("CC-BY", None),
        ("internal", None),
        ("LicenseRef-own", None),
        ("MIT OR ISC", None),
    ],
)
def test_only_an_id_on_the_list_of_spdx_is_given_as_one(terms, expected):
    assert (spdx_id(terms), license_url(terms)) == (expected, expected and f"https://spdx.org/licenses/{expected}")


def read_iso(text):
    return MD_Metadata(etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False)))


def test_owslib_reads_iso_back(drive):
    record = read_iso(run("export", "iso", "scenes", "-c", drive.path).stdout)
    [about] = record.identification
    assert (record.identifier, about.uricode) == (identifier(SCENES), [SCENES])
    assert (about.title, about.abstract) == ("Orthophotos of Vienna", "Flown in spring.")
    assert [word.name for group in about.keywords for word in group.keywords] == ["aerial", "open"]
    assert (about.otherconstraints, about.otherconstraints_url) == (["CC-BY-4.0"], [license_url("CC-BY-4.0")])
    assert (about.distance, about.uom, record.referencesystem.code) == (["0.2"], ["m"], "EPSG:25833")
    assert (about.temporalextent_start, about.temporalextent_end) == (
        "2023-05-01T00:00:00Z",
        "2023-05-12T23:59:59.999999Z",
    )
    assert {one.email: one.role for one in about.contact} == {
        "ana@example.com": "owner",
        "ben@example.com": "pointOfContact",
    }
    box = tuple(map(float, (about.bbox.minx, about.bbox.miny, about.bbox.maxx, about.bbox.maxy)))
    assert [box] == rows(drive, "SELECT west, south, east, north FROM spatial_extents WHERE dataset = ?", SCENES)
    assert record.md.findtext(".//{*}credit/{*}CharacterString") == "Stadt Wien"


def test_iso_of_odd_and_sparse_datasets(drive):
    assert "Wrote 9 files" in run("export", "iso", "-c", drive.path).stderr
    records = {
        one.identification[0].uricode[0]: one
        for one in (read_iso(path.read_text("utf-8")) for path in Path("iso").iterdir())
    }
    assert set(records) == PLACED
    roads, fiji, survey = (records[name].identification[0] for name in (ROADS, FIJI, SURVEY))
    assert (roads.temporalextent_start, roads.temporalextent_end, roads.abstract) == (
        "2020-01-01T00:00:00Z",
        None,
        None,
    )
    assert (float(fiji.bbox.minx), float(fiji.bbox.maxx), survey.otherconstraints) == (178, -179, [OWN_TERMS])
    assert records[ROADS].distribution.online[0].name == "roads"
    assert records[ODD].distribution.online[0].url == (drive.path.parent / f"{ODD}.fgb").as_uri()
    run("export", "iso", "notes", "-c", drive.path, "-o", "notes.xml")
    assert read_iso(Path("notes.xml").read_text("utf-8")).identification[0].title == NOTES
    assert "scenes" in run("export", "iso", "scenez", "-c", drive.path, status=2).stderr


def test_dcat(drive):
    graph = rdflib.Graph().parse(data=drive.export_rdf(), format="turtle")

    def answers(query):
        return [tuple(value.toPython() for value in row) for row in graph.query(query)]

    assert answers("""SELECT ?licence ?credit ?metres ?start ?email WHERE {
        [] dcterms:title "Orthophotos of Vienna"; dcat:keyword "aerial", "open"; dcterms:license ?licence;
            dcat:distribution/dcterms:license ?licence; dcterms:rights/rdfs:label ?credit;
            dcat:spatialResolutionInMeters ?metres; dcterms:temporal [ a dcterms:PeriodOfTime; dcat:startDate ?start; dcat:endDate [] ];
            dcat:contactPoint [ a vcard:Kind; vcard:fn "Ben <ben@example.com>"; vcard:hasEmail ?email ] }""") == [
        (
            license_url("CC-BY-4.0"),
            "Stadt Wien",
            Decimal("0.2"),
            datetime(2023, 5, 1, tzinfo=UTC),
            "mailto:ben@example.com",
        )
    ]
    own = "SELECT ?text WHERE { [] a dcat:Dataset; dcterms:license [ a dcterms:LicenseDocument; rdfs:label ?text ] }"
    assert answers(own) == [(OWN_TERMS,)]


@pytest.mark.parametrize(
    ("format_", "read"), [("geojson", geopandas.read_file), ("geoparquet", geopandas.read_parquet)]
)
def test_footprints(drive, format_, read):
    run("export", format_, "-c", drive.path, "-o", f"out.{format_}")
    scenes = read(f"out.{format_}").set_index("dataset").loc[SCENES]
    assert list(scenes[["title", "license", "attribution", "resolution_metres", "time_start"]]) == [
        *("Orthophotos of Vienna", "CC-BY-4.0", "Stadt Wien", 0.2, datetime(2023, 5, 1, tzinfo=UTC))
    ]


def test_a_contract(drive):
    contract = yaml.safe_load(drive.export_odcs("scenes"))
    assert contract["schema"][0]["businessName"] == "Orthophotos of Vienna"
    assert {one["property"]: one["value"] for one in contract["customProperties"]} == {
        "license": "CC-BY-4.0",
        "attribution": "Stadt Wien",
        "keywords": ["aerial"],
        "timeStart": "2023-05-01T00:00:00+00:00",
        "timeEnd": "2023-05-12T23:59:59.999999+00:00",
        "resolutionMetres": 0.2,
    }


def test_what_was_set_goes_into_yaml_and_comments(catalog):
    catalog.crawl(warehouse())
    other = lakecat.open(shutil.copy(catalog.path, "other.duckdb"))
    said = {"title": "Pay\x07", "license": "CC0", "attribution": "HR", "keywords": ["wages"], "resolution": "0.05cm"}
    catalog.set("payroll", **said, time_start="2023", time_end="2023-06")
    apply(other, catalog.export_yaml())
    query = "SELECT title, license, attribution, keywords, resolution_metres, time_start, time_end FROM datasets WHERE title IS NOT NULL"
    assert rows(other, query) == rows(catalog, query) != []
    assert catalog.export_comments().endswith("\"payroll\" IS 'Pay\x07';\n")
    assert read_iso(catalog.export_iso("payroll")).identification[0].title == "Pay\ufffd"
