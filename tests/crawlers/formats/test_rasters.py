"""Rasters, archives of tiles, cubes and point clouds: what a crawl makes of each kind of file."""

import json
import math
import shutil
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import laspy
import numpy as np
import pyproj
import pytest
import rasterio
import xarray
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

import lakecat
import raster_files as files
from helpers import folder_for, rows, types, values
from lakecat_crawlers.formats import format_by_name
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.database_files import engines
from lakecat_crawlers.formats.file_set import companions_of
from lakecat_crawlers.stores import open_storage
from raster_files import NORTH, UTM, WEST, from_origin, raster

VIENNA = (16.346, 48.205)


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def with_world_file(path):
    files.plain_picture(path)
    path.with_suffix(".TFW").write_bytes(f"\ufeff10,0\r\n0\r\n0\r\n-10,0\r\n{WEST + 5}\r\n{NORTH - 5}\r\n".encode())
    files.prj(path.with_suffix(".prj"))


def ascii_grid(path):
    lines = f"\ufeffNCOLS 2\r\nNROWS 1\r\nXLLCORNER {WEST}\r\nYLLCORNER {NORTH - 10}\r\nCELLSIZE 10\r\n1 2.5\r\n"
    files.made(path).write_bytes(lines.encode())
    files.prj(path.with_suffix(".prj"))


def with_notes(path):
    files.plain_picture(path, "JPEG")
    notes = f"<PAMDataset><SRS>{UTM}</SRS><GeoTransform>{WEST},10,0,{NORTH},0,-10</GeoTransform></PAMDataset>"
    path.with_name(f"{path.name}.aux.xml").write_text(notes)


def with_control_points(path):
    corners = [GroundControlPoint(row, at, WEST + 10 * at, NORTH - 10 * row) for row in (0, 16) for at in (0, 16)]
    raster(path, transform=None, gcps=corners)


def projected(units="m", factor=1):
    axes = {"x": WEST + np.array([5.0, 15]), "y": NORTH - np.array([5.0, 15])}
    mapping = {name: value for name, value in pyproj.CRS(UTM).to_cf().items() if name != "crs_wkt"}
    mapping["false_easting"] /= factor
    coordinates = {name: (name, own / factor, {"units": units}) for name, own in axes.items()}
    data = {"height": (("y", "x"), np.ones((2, 2)), {"grid_mapping": "utm"}), "utm": ((), 0, mapping)}
    return xarray.Dataset(data, coordinates)


def with_calendar(units, calendar, steps):
    return files.cube(days=["2000-01-01"] * 2).assign_coords(
        time=("time", steps, {"units": units, "calendar": calendar})
    )


def stations():
    places = {"lon": ("station", [16.3, 16.4]), "lat": ("station", [48.2, 48.3])}
    return xarray.Dataset({"rain": ("station", [1.0, 2.0])}, places)


def swath():
    lon, lat = np.meshgrid([179.0, 179.5, -180.0, -179.5], [0.0, 0.5])
    return xarray.Dataset({"sst": (("a", "b"), lon)}, {"lon": (("a", "b"), lon), "lat": (("a", "b"), lat)})


def late_crs(path):
    files.cloud(path, crs=None)
    data = laspy.read(path)
    data.evlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(pyproj.CRS(f"{UTM}+5778").to_wkt()))
    data.write(path)


def damaged(write, keep):
    def write_part(path):
        write(path)
        path.write_bytes(path.read_bytes()[:keep])

    return write_part


def text(content):
    return lambda path: files.made(path).write_text(content)


SAID = {"title": "Heat", "license": "https://creativecommons.org/licenses/by/4.0/", "institution": "Met Office"}
TAGS = {"TIFFTAG_COPYRIGHT": "City of Vienna, CC BY 4.0", "ACQUISITION_DATE": "2023-06-01", "TITLE": "Roofs"}
# The file, its writer, and its CRS and resolution. All of these lie in Vienna.
PLACED = {
    "cog": ("a.tif", lambda path: raster(path, driver="COG", bands=3, tags=TAGS), UTM, 10),
    "bigtiff": ("a b!?#.TIFF", lambda path: raster(path, bigtiff="yes", endianness="big"), UTM, 10),
    "compound crs": ("a.tif", lambda path: raster(path, crs=f"{UTM}+5778"), UTM, 10),
    "rotated": ("a.tif", lambda path: raster(path, transform=Affine(6, 8, WEST, 8, -6, NORTH)), UTM, 10),
    "degrees": ("a.tif", lambda p: raster(p, crs=4326, transform=from_origin(16, 49, 0.1, 0.1)), "EPSG:4326", 11100),
    "mercator": (
        "a.tif",
        lambda p: raster(p, crs=3857, transform=from_origin(1819e3, 6142e3, 150, 150)),
        "EPSG:3857",
        100,
    ),
    "control points": ("a.tif", with_control_points, UTM, 10),
    "jp2": ("a.jp2", lambda path: raster(path, driver="JP2OpenJPEG"), UTM, 10),
    "world file": ("a.tif", with_world_file, UTM, 10),
    "png": ("a.png", files.map_picture, UTM, 10),
    "aux": ("a.jpg", with_notes, UTM, 10),
    "asc": ("a.asc", ascii_grid, UTM, 10),
    "vrt": ("a.vrt", files.vrt, UTM, 10),
    "gpkg": ("a.gpkg", lambda path: raster(path, driver="GPKG"), UTM, 10),
    "raster mbtiles": ("a.mbtiles", files.raster_mbtiles, "EPSG:3857", 102),
    "vector mbtiles": ("a.mbtiles", files.vector_mbtiles, "EPSG:3857", None),
    "vector pmtiles": ("a.pmtiles", files.pmtiles, "EPSG:3857", None),
    "raster pmtiles": ("a.pmtiles", lambda path: files.pmtiles(path, {"name": "Sky"}, 2), "EPSG:3857", 6.39),
    **{
        kind: (
            "a.nc",
            lambda path, kind=kind: files.netcdf(path, files.cube(**SAID), kind, unlimited_dims=["time"]),
            "OGC:CRS84",
            55700,
        )
        for kind in ("NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA")
    },
    "group": ("a.nc", lambda path: files.netcdf(path, group="model/run"), "OGC:CRS84", 55700),
    "zarr 2": ("a.zarr", lambda path: files.zarr_store(path, files.cube(**SAID), 2), "OGC:CRS84", 55700),
    "zarr 3": ("store", lambda path: files.zarr_store(path, files.cube(**SAID), 3), "OGC:CRS84", 55700),
    "grid mapping": ("a.nc", lambda path: files.netcdf(path, projected()), None, 10),
    "kilometres": ("a.zarr", lambda path: files.zarr_store(path, projected("km", 1000)), None, 10),
    "stations": ("a.nc", lambda path: files.netcdf(path, stations()), "OGC:CRS84", None),
    "las": ("a.las", lambda path: files.cloud(path, version="1.2"), UTM, None),
    "laz": ("a.laz", files.cloud, UTM, None),
    "late crs": ("a.laz", late_crs, UTM, None),
    "las with prj": ("a.las", lambda p: (files.cloud(p, crs=None), files.prj(p.with_suffix(".prj"))), UTM, None),
}
# The first and the last day.
TIMED = {
    "created": (
        "a.tif",
        lambda path: raster(path, tags={"TIFFTAG_DATETIME": "2021:03:04 10:00:00"}),
        "2021-03-04",
        "2021-03-04",
    ),
    "named": (
        "a_2019.tif",
        lambda path: raster(path, tags={"TIFFTAG_DATETIME": "2021:03:04 10:00:00"}),
        "2019-01-01",
        "2019-12-31",
    ),
    "scene": ("flight_20220708/a.tif", raster, "2022-07-08", "2022-07-08"),
    "360 days": (
        "a.nc",
        lambda p: files.netcdf(p, with_calendar("days since 2050-01-01", "360_day", [59, 719])),
        "2050-02-28",
        "2051-12-30",
    ),
    "months": (
        "a.nc",
        lambda p: files.netcdf(p, with_calendar("months since 1960-01-01", "360", [0.5, 13.5])),
        "1960-01-01",
        "1961-02-01",
    ),
}
NO_DATA = {
    "photo": ("a.jpg", lambda path: files.plain_picture(path, "JPEG")),
    "logo": ("a.tif", files.plain_picture),
    "png with statistics": (
        "a.png",
        lambda p: (files.plain_picture(p, "PNG"), text("<PAMDataset/>")(p.with_suffix(".png.aux.xml"))),
    ),
    "key": ("a.asc", text("-----BEGIN PGP PUBLIC KEY BLOCK-----")),
    "well log": ("a.las", text("~Version Information\nVERS. 2.0")),
    "milling": ("a.nc", text("G21\nG0 X0 Y0\n")),
    "vector vrt": ("a.vrt", text("<OGRVRTDataSource/>")),
}
UNREADABLE = {
    "cut tiff": ("a.tif", damaged(raster, 30), "GDAL cannot read it"),
    "empty tiff": ("a.tif", text(""), "empty"),
    "vrt called tiff": ("a.tif", files.vrt, "not a TIFF"),
    "entities": ("a.vrt", text('<!DOCTYPE a [<!ENTITY b "c">]><VRTDataset/>'), "entities"),
    "cut classic": ("a.nc", damaged(lambda path: files.netcdf(path, kind="NETCDF3_CLASSIC"), 200), "cut short"),
    "cut hdf5": ("a.nc", damaged(files.netcdf, 2000), "damaged"),
    "cut las": ("a.las", damaged(files.cloud, -10), "cut short"),
    "cut pmtiles": ("a.pmtiles", damaged(files.pmtiles, 50), "not PMTiles"),
    "cut mbtiles": ("a.mbtiles", damaged(files.vector_mbtiles, 150), "damaged"),
    "pickle": (
        "a.zarr",
        lambda path: (
            files.zarr_store(path, version=2),
            (path / "lon/.zarray").write_text(
                json.dumps(json.loads((path / "lon/.zarray").read_text()) | {"filters": [{"id": "pickle"}]})
            ),
        ),
        "codec pickle",
    ),
}
OTHERS = {
    "ungeoreferenced": ("a.tif", lambda path: files.plain_picture(path, bands=1)),
    "global": (
        "a.tif",
        lambda p: raster(p, values=np.ones((1, 3, 4), "uint8"), crs=4326, transform=from_origin(-45, 135, 90, 90)),
    ),
    "swath": ("a.nc", lambda path: files.netcdf(path, swath())),
    "pacific": ("a.nc", lambda path: files.netcdf(path, files.cube(lon=(179, 180, -179)))),
}
CASES = PLACED | TIMED | NO_DATA | UNREADABLE | OTHERS


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rasters")
    for case, (name, write, *_) in CASES.items():
        write(folder / "drive" / folder_for(case) / name)
    before, catalog = contents(folder / "drive"), lakecat.open(folder / "catalog.duckdb")
    report = catalog.crawl(folder / "drive")
    assert contents(folder / "drive") == before
    names = values(catalog, "SELECT name FROM datasets")
    named = {case: [name for name in names if name.startswith(f"drive/{folder_for(case)}")] for case in CASES}
    extents = {
        name: own for name, *own in rows(catalog, "SELECT dataset, crs, west, south, east, north FROM spatial_extents")
    }
    return SimpleNamespace(catalog=catalog, report=report, named=named, extents=extents, folder=folder / "drive")


def dataset_of(drive, case):
    [name] = drive.named[case]
    return drive.catalog.dataset(name)


def problems_of(drive, case):
    return [one for one in drive.report.problems if f"/{folder_for(case)}/" in one.uri and one.kind != "skipped"]


@pytest.mark.parametrize("case", PLACED)
def test_place_and_resolution(drive, case):
    assert problems_of(drive, case) == []
    dataset, (*_, crs, metres) = dataset_of(drive, case), PLACED[case]
    found, west, south, east, north = drive.extents[dataset.name]
    assert (west - 0.01 < VIENNA[0] < east + 0.01, south - 0.01 < VIENNA[1] < north + 0.01) == (True, True)
    assert (crs or found, metres and pytest.approx(metres, rel=0.01)) == (found, dataset.resolution_metres)


COLUMNS = {
    "world file": dict.fromkeys(("red", "green", "blue"), "UTINYINT"),
    "asc": {"band_1": "DOUBLE"},
    "vrt": {"height": "FLOAT"},
    "NETCDF3_CLASSIC": {"tas": "FLOAT"},
    "zarr 2": {"tas": "FLOAT"},
    "group": {"model/run/tas": "FLOAT"},
    "grid mapping": {"height": "DOUBLE"},
    "stations": {"rain": "DOUBLE"},
}


@pytest.mark.parametrize("case", COLUMNS)
def test_bands_and_variables_are_columns(drive, case):
    dataset = dataset_of(drive, case)
    assert (types(drive.catalog, dataset.name), dataset.row_count) == (COLUMNS[case], None)


@pytest.mark.parametrize("case", [case for case in PLACED if case.startswith(("NETCDF", "zarr"))])
def test_what_a_cube_says_of_itself(drive, case):
    cube = dataset_of(drive, case)
    assert (cube.title, cube.license, cube.attribution) == ("Heat", "CC-BY-4.0", "Met Office")
    assert (cube.time_start, cube.time_end) == (day("2023-06-01"), day("2023-06-03"))
    assert drive.extents[cube.name][1:] == [15.75, 47.75, 17.25, 48.75]
    assert cube.columns().select("description").fetchall() == [("Air temperature (K)",)]


def test_what_rasters_and_tiles_say_of_themselves(drive):
    cog = dataset_of(drive, "cog")
    assert (cog.title, cog.license, cog.time_start) == ("Roofs", "CC-BY-4.0", day("2023-06-01"))
    assert dataset_of(drive, "raster mbtiles").title == "BASE MAP"
    for case in ("vector mbtiles", "vector pmtiles"):
        tiles = dataset_of(drive, case)
        assert (tiles.title, types(drive.catalog, tiles.name)["roads.lanes"]) == ("Streets", "DOUBLE")


@pytest.mark.parametrize("case", TIMED)
def test_times(drive, case):
    dataset = dataset_of(drive, case)
    assert tuple(time.date().isoformat() for time in (dataset.time_start, dataset.time_end)) == TIMED[case][2:]


@pytest.mark.parametrize("case", NO_DATA)
def test_other_files_with_the_same_extensions_are_no_datasets(drive, case):
    assert (drive.named[case], problems_of(drive, case)) == ([], [])


def test_only_those_are_counted_as_skipped(drive):
    assert drive.report.skipped == dict.fromkeys((".jpg", ".tif", ".png", ".xml", ".asc", ".las", ".nc", ".vrt"), 1)
    assert values(drive.catalog, "SELECT dataset FROM blind_spots WHERE message LIKE '%rows have not been%'") == []


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_damaged_file_costs_only_itself(drive, case):
    [problem] = problems_of(drive, case)
    assert (drive.named[case], problem.kind) == ([], "unreadable")
    assert UNREADABLE[case][2] in problem.message


def test_the_edges_of_the_map(drive):
    def box(case):
        return drive.extents[dataset_of(drive, case).name][1:]

    assert (box("global"), box("pacific")) == ([-180, -90, 180, 90], [178.5, 47.75, -178.5, 48.75])
    assert box("swath") == [178.75, -0.25, -179.25, 0.75]
    assert values(drive.catalog, "SELECT dataset FROM unplaced_datasets") == drive.named["ungeoreferenced"]


def test_points_are_rows(drive):
    cloud = dataset_of(drive, "laz")
    points = cloud.read(bbox=(16.3, 48.1, 16.3465, 48.3))
    assert (cloud.row_count, points.crs.to_epsg(), len(points) < 3) == (3, 32633, True)
    assert (points["n"][0], points["x"][0], points.geometry[0].coords[0]) == (1, WEST, (WEST, NORTH, 0))


def test_a_raster_geopackage_is_still_a_table_of_tiles(drive):
    assert len(dataset_of(drive, "gpkg").read()) == 1


@pytest.mark.parametrize(
    ("case", "tool"), [("bigtiff", "rasterio"), ("NETCDF4", "xarray"), ("zarr 2", "xarray"), ("las", "laspy")]
)
def test_snippets_run(drive, case, tool):
    [code], found = [one.code for one in dataset_of(drive, case).snippets() if one.tool == tool], {}
    exec(code, found)
    loaded = found.get("raster") or found.get("cloud") or found["cube"]
    assert type(loaded).__module__.startswith(tool)


def test_an_unchanged_crawl_reads_only_what_is_damaged(drive):
    [again] = drive.catalog.crawl().sources
    assert (again.objects_read, again.changed) == (len(UNREADABLE), ())


def test_a_file_as_a_source_has_its_companions(catalog, drive):
    picture = drive.folder / folder_for("png") / "a.png"
    catalog.crawl(picture)
    assert (catalog.dataset("a").resolution_metres, catalog.dataset("a").uri) == (10, str(picture))


@pytest.mark.parametrize("options", [{}, {"tags": {"AREA_OR_POINT": "Point"}}, {"bigtiff": "yes", "endianness": "big"}])
def test_tiles_that_differ_only_in_their_place_get_gdals_bounds(options, tmp_path):
    storage = open_storage(str(tmp_path), {})
    for column, (pixel, crs) in enumerate([(0.3, UTM), (0.3, UTM), (0.7, UTM), (0.3, "EPSG:32634"), (0.3, UTM)]):
        with rasterio.open(
            path := raster(tmp_path / f"{column}.tif", column, column, pixel, crs=crs, **options)
        ) as own:
            summary = format_by_name(path.name).inspect(DataFile(storage, str(tmp_path), storage.stat(path.name)))
            assert (summary.boxes[0].native_box, summary.geometries[0].crs) == (tuple(own.bounds), crs)


def cover_of(path):
    storage, data_format = open_storage(str(path.parent), {}), format_by_name(path.name)
    companions = companions_of(path.name, data_format, storage)
    return data_format.cover(DataFile(storage, str(path.parent), storage.stat(path.name), companions=companions))


@pytest.mark.parametrize("kind", ["nodata", "overviews", "one band of three", "alpha", "mask file", "rotated"])
def test_a_cover_misses_no_pixel(kind, tmp_path):
    is_valid = np.zeros((1500, 1300), bool)
    is_valid[:300, :400] = is_valid[1499, 1299] = is_valid[777, 901] = True
    bands = {"one band of three": [0, 0, 1], "alpha": [0, 0, 0, 255]}.get(kind, [1])
    transform = Affine(60, 80, WEST, 80, -60, NORTH) if kind == "rotated" else from_origin(WEST, NORTH, 100, 100)
    options = {"alpha": {"photometric": "rgb", "alpha": "yes"}, "mask file": {}}.get(kind, {"nodata": 0})
    pixels = np.array([is_valid * band for band in bands], "uint8")
    path = raster(
        tmp_path / "a.tif",
        values=pixels,
        transform=transform,
        driver="COG" if kind == "overviews" else "GTiff",
        **options,
    )
    if kind == "mask file":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as target:
            target.write_mask(is_valid)
    west, south, east, north = np.array(cover_of(path)).T[..., None]

    def is_covered(row, column):
        x, y = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(*transform @ (column + 0.5, row + 0.5))
        return ((west <= x) & (x <= east) & (south <= y) & (y <= north)).any(axis=0)

    assert is_covered(*np.nonzero(is_valid)).all()
    assert not is_covered(np.array([1400, 100, 600]), np.array([100, 1200, 600])).any()


def test_rasters_with_no_cover(tmp_path):
    assert cover_of(raster(tmp_path / "full.tif")) is None
    assert cover_of(raster(tmp_path / "void.tif", nodata=1)) == ()


def test_no_url_in_a_file_is_followed(catalog, lake):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.tif"
        warped = f"<GDALWarpOptions><SourceDataset>{url}</SourceDataset></GDALWarpOptions>"
        files.vrt(lake / "mosaic.vrt", f"/vsicurl/{url}")
        files.vrt(lake / "warped.vrt", inside=warped)
        for name in ("overviews", "mask", "notes"):
            raster(lake / f"{name}.tif", values=np.ones((1, 600, 600), "uint8"), nodata=0)
        files.vrt(lake / "overviews.tif.ovr", inside=warped)
        files.vrt(lake / "mask.tif.msk", inside=warped)
        notes = f'<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{url}</MDI></Metadata></PAMDataset>'
        lake.write("notes.tif.aux.xml", notes.encode())
        report = catalog.crawl(lake)
        covers = [bool(cover_of(lake / f"{name}.tif")) for name in ("overviews", "mask", "notes")]
        server.shutdown()
    assert (asked, len(report.added), report.problems, covers) == ([], 5, (), [True, False, False])


@pytest.mark.processes
def test_in_a_bucket_only_headers_are_read(catalog, bucket, s3_proxy, tmp_path):
    noise = np.random.default_rng(1).integers(1, 255, (1, 1500, 1500), "uint8")
    for number in range(40):
        raster(tmp_path / f"up/small/t_{number}.tif", column=number, driver="COG")
    raster(tmp_path / "up/plain.tif", values=noise, driver="COG", blocksize=128)
    raster(tmp_path / "up/wordy.tif", values=noise, driver="COG", tags={f"key{n}": "word " * 200 for n in range(25)})
    with rasterio.open(raster(tmp_path / "up/edited.tif", values=noise), "r+") as target:
        target.update_tags(TITLE="Its tags are now at its end")
    files.cloud(tmp_path / "up/cloud.las", points=100_000)
    files.netcdf(tmp_path / "up/cube.nc")
    files.zarr_store(tmp_path / "up/store.zarr")
    files.map_picture(tmp_path / "up/map.png")
    files.raster_mbtiles(tmp_path / "up/base.mbtiles")
    bucket.upload(tmp_path / "up", "geo")
    report = catalog.crawl(f"{bucket.uri}/geo")
    assert (len(report.added), report.problems) == (9, ())
    assert rows(catalog, "SELECT count(west) FROM spatial_extents") == [(9,)]

    def reads(name):
        spans = [span.removeprefix("bytes=").split("-") for path, span in s3_proxy.reads() if path.endswith(name)]
        return [int(last) - int(first) + 1 for first, last in spans]

    assert [len(reads(name)) for name in ("t_7.tif", "plain.tif", "wordy.tif", "edited.tif", "cloud.las")] == [
        1,
        1,
        1,
        2,
        1,
    ]
    assert max(sum(reads(name)) for name in ("plain.tif", "edited.tif", "cloud.las")) < 150_000
    assert (reads("tas/c/0/0/0"), catalog.dataset("geo/edited").title) == ([], "Its tags are now at its end")


def test_a_geopackage_too_large_to_download(catalog, bucket, tmp_path, monkeypatch):
    raster(tmp_path / "up/one.gpkg", driver="GPKG", raster_table="roofs")
    raster(tmp_path / "up/two.gpkg", driver="GPKG", raster_table="a")
    raster(tmp_path / "up/two.gpkg", driver="GPKG", raster_table="b", append_subdataset="yes", pixel=5)
    bucket.upload(tmp_path / "up", "geo")
    monkeypatch.setattr(engines, "LARGEST_DOWNLOAD", 0)
    catalog.crawl(f"{bucket.uri}/geo")
    found = dict(rows(catalog, "SELECT name, resolution_metres FROM datasets"))
    assert found == {"geo/one.roofs": 10, "geo/two.a": 10, "geo/two.b": 5}


@pytest.mark.parametrize("corpus", ["rasters", "pointclouds"])
def test_the_corpus(corpus, catalog, shared, tmp_path):
    folder = shutil.copytree(shared / "corpus" / corpus, tmp_path / "corpus", ignore=shutil.ignore_patterns("*.json"))
    expected = json.loads((shared / "corpus" / corpus / "expected_geo.json").read_text())
    report = catalog.crawl(folder)
    assert {one.kind for one in report.problems} <= {"unplaced", "skipped"}
    assert report.skipped == ({".jpg": 1} if corpus == "rasters" else {})
    query = """SELECT uri, files.dataset, row_count, crs, xmin, ymin, xmax, ymax, west, south, east, north
        FROM files JOIN spatial_extents USING (dataset)"""
    found = {uri.removeprefix(f"{folder}/"): own for uri, *own in rows(catalog, query)}
    assert found.keys() == expected.keys()
    wrong = {}
    for path, (dataset, count, crs, *boxes) in found.items():
        own = expected[path]
        if variables := own.get("variables"):
            assert list(types(catalog, dataset)) == list(variables)
            own = next(iter(variables.values()))
        is_right = count == own.get("rows") and (own["crs"] == (crs or "unknown") or (crs and own["crs"] == "custom"))
        if native := own.get("native_bounds"):
            is_right = is_right and all(math.isclose(*pair, abs_tol=0.02) for pair in zip(native, boxes, strict=False))
        if bounds := own["wgs84_bounds"]:
            # The box of a rotated grid, or of a full disk, is wider than the data.
            slack = 50 if "goes" in path else 0.002 + 0.1 * (bounds[2] - bounds[0])
            outwards = np.subtract(boxes[4:], bounds) * (-1, -1, 1, 1)
            outwards[0] += 360 * (boxes[4] > boxes[6])  # it crosses the antimeridian
            is_right = is_right and -0.001 < outwards.min() <= outwards.max() < slack
        if not is_right or (bounds is None) != (boxes[4] is None):
            wrong[path] = dataset, count, crs and crs[:40], boxes
    assert wrong == {}
