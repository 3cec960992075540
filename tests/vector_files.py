"""Writes rows as a layer of points, in the formats for which GeoPandas alone will not do. `text` describes the layer."""

import zipfile
from xml.sax.saxutils import escape, quoteattr

import geopandas
import shapely


def points(rows):
    places = shapely.points(range(1, len(rows) + 1), 2)
    return geopandas.GeoDataFrame(rows, geometry=places, crs=4326)


def geodatabase(path, rows, text=""):
    document = f"<metadata><dataIdInfo><idAbs>{escape(text)}</idAbs></dataIdInfo></metadata>"
    points(rows).to_file(
        path, driver="OpenFileGDB", DOCUMENTATION=document, TARGET_ARCGIS_VERSION="ARCGIS_PRO_3_2_OR_LATER"
    )


def gpx(path, rows, text=""):
    """The columns are extensions."""
    fields = ("".join(f"<{name}>{value}</{name}>" for name, value in row.items()) for row in rows)
    waypoints = "".join(f'<wpt lat="2" lon="1"><extensions>{one}</extensions></wpt>' for one in fields)
    path.write_text(f'<gpx version="1.1"><metadata><desc>{escape(text)}</desc></metadata>{waypoints}</gpx>')


def osm(path, rows):
    """The rows are numbered from one, and their columns are tags."""
    tags = ("".join(f'<tag k="{name}" v={quoteattr(str(value))}/>' for name, value in row.items()) for row in rows)
    nodes = "".join(f'<node id="{number}" lat="2" lon="1">{one}</node>' for number, one in enumerate(tags, start=1))
    path.write_text(f'<osm version="0.6">{nodes}</osm>')


def zipped(path, rows, text=""):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("layer.geojson", points(rows).to_json(drop_id=True))
        archive.writestr("layer.qmd", f"<qgis><abstract>{escape(text)}</abstract></qgis>")
