"""The services and exports in a real QGIS. It is outside the default suite: name this file to pytest.

It needs Debian's `python3-qgis` and `qgis-providers`, which work with the system's Python.
"""

import json
import os
import subprocess
from urllib.parse import urlsplit

import pytest

from gis_drive import DAYS, NOTES, ODD, PLACED, ROADS, SCENES, make_drive
from lakecat.exports.metadata import identifier
from serving import Server

SYSTEM_PYTHON, WELLS = "/usr/bin/python3", "shop.water.wells"
# Opens each layer as the Data Source Manager would, and gives its rows: all of them, or those in a rectangle.
SCRIPT = """
import json, os, sys
from qgis.core import QgsApplication, QgsFeatureRequest, QgsRectangle, QgsVectorLayer

application = QgsApplication([], False)
application.initQgis()
found = {}
for label, (provider, source, box) in json.load(sys.stdin).items():
    layer = QgsVectorLayer(source, label, provider)
    assert layer.isValid(), label
    request = QgsFeatureRequest().setFilterRect(QgsRectangle(*box)) if box else QgsFeatureRequest()
    found[label] = [dict(zip(layer.fields().names(), row.attributes())) for row in layer.getFeatures(request)]
print(json.dumps(found, default=str), flush=True)
os._exit(0)
"""


def in_qgis(layers, home):
    if subprocess.run([SYSTEM_PYTHON, "-c", "import qgis"], capture_output=True).returncode:
        pytest.skip("python3-qgis is not installed")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(home), "PROJ_NETWORK": "OFF"}
    command = [SYSTEM_PYTHON, "-c", SCRIPT]
    done = subprocess.run(
        command, input=json.dumps(layers), env=environment, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def features(url, collection, box=None):
    return "OAPIF", f"url='{url}' typename='{collection}' pageSize='4' restrictToRequestBBOX='{int(bool(box))}'", box


def data(asset):
    layer = f"|layername={asset['lakecat:layer']}" if "lakecat:layer" in asset else ""
    return "ogr", asset.get("lakecat:gdal_path", asset["href"]) + layer, None


def test_qgis_finds_and_opens_the_data(tmp_path, pg, monkeypatch):
    catalog = make_drive(tmp_path)
    pg.run("CREATE EXTENSION IF NOT EXISTS postgis; CREATE SCHEMA water")
    pg.run("CREATE TABLE water.wells AS SELECT ST_SetSRID(ST_Point(1, 2), 4326)::geometry(Point, 4326) AS place")
    catalog.crawl(pg.url)
    [wells] = catalog.ogc_records(WELLS)
    monkeypatch.setenv("PGUSER", urlsplit(pg.url).username)
    (tmp_path / "footprints.geojson").write_text(catalog.export_geojson(), encoding="utf-8")
    folder = catalog.export_stac("stac").parent
    written = {name: json.loads(next(folder.glob(f"{identifier(name)}/items-*")).read_bytes()) for name in (ROADS, ODD)}
    with Server(catalog) as server:
        [served] = server.request(f"/stac/search?collections={ROADS}").json["features"]
        layers = {
            "records": features(f"{server.url}/records", "datasets"),
            "on the map": features(f"{server.url}/records", "datasets", (16, 48, 16.6, 48.4)),
            "fine and open": features(f"{server.url}/records?license=open&resolution=10m&datetime=2023", "datasets"),
            "tiles": features(f"{server.url}/stac", identifier(SCENES)),
            "footprints": ("ogr", "footprints.geojson", None),
            "wells": ("ogr", "{gdal_path}|layername={layer}".format_map(wells["properties"]), None),
            "served": data(served["assets"]["data"]),
            **{name: data(item["assets"]["data"]) for name, item in written.items()},
        }
        found = in_qgis(layers, tmp_path)

    def column(label, name="dataset"):
        return {row[name] for row in found[label]}

    assert column("records") >= {*PLACED, NOTES, WELLS}
    assert column("on the map") == {SCENES, ROADS}
    assert (column("fine and open"), column("fine and open", "license")) == ({SCENES}, {"CC-BY-4.0"})
    assert len(column("tiles", "start_datetime")) == len(DAYS)
    assert column("footprints") == {*PLACED, WELLS}
    assert [len(found[label]) for label in ("wells", "served", ROADS, ODD)] == [1, 3, 3, 2]
