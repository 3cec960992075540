"""Writes small rasters, cubes, point clouds and archives of tiles."""

import gzip
import json
import sqlite3
import struct
import warnings
from contextlib import closing, contextmanager

import laspy
import numpy as np
import pyproj
import rasterio
import rasterio.shutil
import xarray
from rasterio.transform import Affine

UTM = "EPSG:32633"
# In Vienna.
WEST, NORTH = 600_000, 5_340_000
SIDE = 16


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def from_origin(west, north, width, height):
    return Affine(width, 0, west, 0, -height, north)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def raster(path, column=0, row=0, pixel=10, bands=1, values=None, tags=None, **options):
    """A tile at that place in a grid of tiles."""
    values = np.ones((bands, SIDE, SIDE), "uint8") if values is None else values
    transform = from_origin(WEST + column * SIDE * pixel, NORTH - row * SIDE * pixel, pixel, pixel)
    shape = dict(zip(("count", "height", "width"), values.shape, strict=True))
    options = {"driver": "GTiff", "crs": UTM, "transform": transform, "dtype": values.dtype, **shape, **options}
    with quietly(), rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.open(made(path), "w", **options) as target:
        target.write(values)
        target.update_tags(**tags or {})
    return path


def plain_picture(path, driver="GTiff", bands=3):
    return raster(path, bands=bands, driver=driver, crs=None, transform=None)


def world_file(path, pixel=10):
    made(path).write_text(f"{pixel}\n0\n0\n{-pixel}\n{WEST + pixel / 2}\n{NORTH - pixel / 2}\n")


def prj(path, crs=UTM):
    made(path).write_text(pyproj.CRS(crs).to_wkt("WKT1_ESRI"))


def map_picture(path):
    plain_picture(path, "PNG")
    world_file(path.with_suffix(".pgw"))
    prj(path.with_suffix(".prj"))


def vrt(path, source="absent.tif", inside=""):
    made(path).write_text(
        f"""<VRTDataset rasterXSize="16" rasterYSize="16" {inside and 'subClass="VRTWarpedDataset"'}>
        <SRS>{UTM}</SRS><GeoTransform>{WEST}, 10, 0, {NORTH}, 0, -10</GeoTransform>
        <VRTRasterBand dataType="Float32" band="1"><Description>height</Description>
        <SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource></VRTRasterBand>{inside}</VRTDataset>"""
    )


def raster_mbtiles(path):
    pixel = 2 * 20037508.342789244 / 256 / 2**10
    values, transform = np.ones((3, 256, 256), "uint8"), from_origin(46 * 256 * pixel, 157 * 256 * pixel, pixel, pixel)
    source = raster(path.with_suffix(".source"), values=values, crs="EPSG:3857", transform=transform)
    rasterio.shutil.copy(source, path, driver="MBTiles", name="BASE MAP")
    source.unlink()


LAYERS = {"name": "Streets", "vector_layers": [{"id": "roads", "fields": {"lanes": "Number"}}]}


def vector_mbtiles(path):
    """With no bounds, and the one tile of zoom 1 that lies north and east."""
    with closing(sqlite3.connect(made(path))) as connection, connection:
        connection.execute("CREATE TABLE metadata (name, value)")
        connection.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        connection.execute("INSERT INTO tiles VALUES (1, 1, 1, x'1f8b')")
        pairs = {"name": "Streets", "format": "pbf", "json": json.dumps(LAYERS)}
        connection.executemany("INSERT INTO metadata VALUES (?, ?)", pairs.items())


def pmtiles(path, document=LAYERS, tile_type=1):
    packed = gzip.compress(json.dumps(document).encode())
    numbers = [127, 0, 127, len(packed), *[0] * 7, 1, 2, 1, tile_type, 0, 14]
    bounds = [round(edge * 1e7) for edge in (16, 48, 17, 49)]
    made(path).write_bytes(b"PMTiles\3" + struct.pack("<11Q6B4iB2i", *numbers, *bounds, 0, 0, 0) + packed)


def cube(days=("2023-06-01", "2023-06-02", "2023-06-03"), lon=(16.0, 16.5, 17.0), name="tas", **attributes):
    values = np.ones((len(days), 2, len(lon)), "float32")
    described = {"long_name": "Air temperature", "units": "K"}
    axes = {"time": np.array(days, "datetime64[ns]"), "lat": [48.0, 48.5], "lon": list(lon)}
    return xarray.Dataset({name: (("time", "lat", "lon"), values, described)}, axes, attributes)


def netcdf(path, dataset=None, kind="NETCDF4", **options):
    with quietly():
        (cube() if dataset is None else dataset).to_netcdf(made(path), format=kind, engine="netcdf4", **options)


def zarr_store(path, dataset=None, version=3, **options):
    with quietly():
        (cube() if dataset is None else dataset).to_zarr(made(path), zarr_format=version, **options)


def cloud(path, column=0, crs=UTM, version="1.4", points=3):
    """Its points span a square of 100 m, and have the numbers from one in a dimension called n."""
    header = laspy.LasHeader(version=version, point_format=6 if version == "1.4" else 1)
    header.add_extra_dim(laspy.ExtraBytesParams("n", "int32", "A number"))
    header.offsets = [WEST, NORTH, 0]
    if crs:
        header.add_crs(pyproj.CRS(crs))
    data = laspy.LasData(header)
    steps = np.linspace(0, 99.9, points)
    data.x, data.y, data.z, data.n = WEST + 100 * column + steps, NORTH + steps, steps, np.arange(points) + 1
    data.write(made(path))


def iso(path, title, terms="CC BY 4.0", years=None):
    time = f"<beginPosition>{years[0]}</beginPosition><endPosition>{years[1]}</endPosition>" if years else ""
    made(path).write_text(
        f"""<MD_Metadata><identificationInfo><MD_DataIdentification>
        <citation><CI_Citation><title><CharacterString>{title}</CharacterString></title></CI_Citation></citation>
        <abstract><CharacterString>Flown in spring.</CharacterString></abstract>
        <resourceConstraints><MD_Constraints><useLimitation><CharacterString>{terms}</CharacterString></useLimitation>
        </MD_Constraints></resourceConstraints>
        <extent><EX_Extent><temporalElement><EX_TemporalExtent><extent><TimePeriod>{time}</TimePeriod></extent>
        </EX_TemporalExtent></temporalElement></EX_Extent></extent>
        </MD_DataIdentification></identificationInfo></MD_Metadata>"""
    )
