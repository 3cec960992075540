"""A small GIS drive for the tests of what is published, and a validator of STAC that needs no network."""

import json
import socket
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

import geopandas
import pyarrow as pa
import pystac
import pystac.validation
import shapely

import lakecat
from helpers import Lake, geo_table, with_geo

SCENES, SURVEY, ROADS, FERRIES = "drive/scenes", "drive/survey", "drive/base.roads", "drive/ferries"
FIJI, ODD, LOCAL, NOTES = "drive/Fiji", "drive/Wald #1 & Flüsse", "drive/local_grid", "drive/notes"
PLACED = {SCENES, SURVEY, ROADS, "drive/base.rails", FERRIES, FIJI, ODD, LOCAL, "drive/rides"}
DAYS = range(1, 13)
OWN_TERMS = "For the council's use only <no resale>"
DECLARED = {
    "scenes": {
        "title": "Orthophotos of Vienna",
        "description": "Flown in spring.",
        "license": "CC BY 4.0",
        "attribution": "Stadt Wien",
        "resolution": "20cm",
        "keywords": ["aerial"],
        "tags": ["open"],
        "owner": "ana@example.com",
        "contacts": ["Ben <ben@example.com>"],
    },
    "survey": {"license": OWN_TERMS, "resolution": "30m"},
    "base.roads": {"license": "ODbL-1.0", "time_start": "2020"},
    "Fiji": {"license": "https://data.example/terms", "time_start": "2019", "time_end": "2019"},
}


def make_drive(folder):
    lake, catalog = Lake(folder / "drive"), lakecat.open(folder / "drive.duckdb")
    for day in DAYS:  # a row of tiles, each a kilometre wide
        tile = shapely.box(590_000 + 1000 * day, 5_340_000, 591_000 + 1000 * day, 5_341_000)
        lake.write(f"scenes/day=2023-05-{day:02}/tile.parquet", geo_table([tile], "EPSG:25833"))
    for part, year in enumerate((2015, 2016)):
        seen = pa.array([datetime(year, 6, 1, 12, tzinfo=UTC)])
        lake.write(
            f"survey/part-{part}.parquet", geo_table([f"POINT (20.{part + 4} 20.5)"]).append_column("seen", seen)
        )
    lake.write("ferries.parquet", geo_table(["LINESTRING (-9 38, -9 39)", "POINT (25 60)"]))
    lake.write("Fiji.parquet", geo_table(["POINT (178 -18)", "POINT (-179 -17)"], bbox=[178, -18, -179, -17]))
    lake.write("local_grid.parquet", geo_table(["POINT (10 10)"], "+proj=tmerc +lat_0=47 +lon_0=9.1 +ellps=GRS80"))
    ends = {name: [shapely.Point(x, 30).wkb] for name, x in (("pickup", 40), ("dropoff", 44))}
    lake.write(
        "rides.parquet",
        with_geo(pa.table(ends), {name: {"encoding": "WKB", "geometry_types": []} for name in ends}, "pickup"),
    )
    lake.write("notes.parquet")
    lines = geopandas.GeoDataFrame(
        geometry=geopandas.GeoSeries.from_wkt(["LINESTRING (16.3 48.2, 16.4 48.3)"] * 3, crs=4326)
    )
    lines.to_file(lake / "base.gpkg", layer="roads")
    lines[:1].translate(-10, 0).to_file(lake / "base.gpkg", layer="rails")
    lines[:2].translate(-5, 0).to_file(folder / "forest.fgb")
    (folder / "forest.fgb").rename(lake / "Wald #1 & Flüsse.fgb")
    catalog.crawl(lake, footprints=True)
    (folder / "lakecat.yaml").write_text(json.dumps({"datasets": DECLARED}))
    catalog.apply(folder / "lakecat.yaml")
    return catalog


def stay_on_loopback(monkeypatch):
    """Validators follow the URLs in documents. Here such a step fails before any name is looked up."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *others, **options):
        assert host == "127.0.0.1", f"{host} is not this machine"
        return look_up(host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@cache
def offline_validator():
    """With the schemas that pystac ships, those of extensions too. It is allowed to fetch no other."""
    validator = pystac.validation.JsonSchemaSTACValidator(allow_list=[])
    for name, version in (("file", "v2.1.0"), ("projection", "v2.0.0"), ("table", "v1.2.0")):
        schema = json.loads((files("pystac.extensions") / f"json-schema/{name}/{version}.json").read_text())
        validator.schema_cache[schema["$id"].rstrip("#")] = schema
    return validator


def validate_stac(document):
    kind = pystac.STACObjectType(document["type"])
    extensions = document.get("stac_extensions", [])
    assert len(offline_validator().validate(document, kind, "1.1.0", extensions)) == 1 + len(extensions)
