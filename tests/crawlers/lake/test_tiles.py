"""How tiles and scenes become datasets, and the files that belong to data files."""

import geopandas
import numpy as np
import pytest
import shapely

import raster_files as files
from helpers import active, file_counts, found_in, rows, run, value, values
from lakecat_crawlers.common import extras
from lakecat_crawlers.formats import FORMATS
from lakecat_crawlers.formats.layout import Field, Geometry, Layout
from lakecat_crawlers.lake import tile_grouping
from lakecat_crawlers.lake.grouping import TakenNames
from lakecat_crawlers.lake.manifest import ManifestEntry
from lakecat_crawlers.lake.rules import Rules
from lakecat_crawlers.records import Box, FileBox, Metadata
from raster_files import raster

S2 = "S2{}_MSIL2A_2023060{}T100559_N0509_R022_T33UXP_20230601T180000.SAFE/GRANULE/L2A_T33UXP_A03/IMG_DATA"
LANDSAT = "LC0{}_L2SP_190026_2023060{}_20230610_02_T1"
# A file is its path, and then perhaps its place in a row of tiles, its resolution and its bands.
GROUPINGS = {
    "unrelated": ("a/dem a/slope", {"a/dem": 1, "a/slope": 1}),
    "unrelated in one year": ("a/dem_2020 a/slope_2020", {"a/dem_2020": 1, "a/slope_2020": 1}),
    "numbered tiles": ("a/dop_500_5400 a/dop_501_5400", {"a": 2}),
    "two tile sets": ("a/dem_01 a/dem_02 a/slope_01 a/slope_02", {"a/dem": 2, "a/slope": 2}),
    "degrees": ("a/N47E008 a/S01W070", {"a": 2}),
    "rows and columns": ("a/tile_r0_c0 a/tile_r0_c1 a/r1c1 a/x3_y4", {"a": 4}),
    "british grid": ("a/TQ38ne_DTM_1m a/SU1234_DTM_1m a/TQ38ne_DSM_1m a/SU1234_DSM_1m", {"a/DTM_1m": 2, "a/DSM_1m": 2}),
    "a series of years": ("a/ndvi_2021::40 a/ndvi_2023::20 a/dem", {"a/ndvi": 2, "a/dem": 1}),
    "resolutions": (
        "a/dem_10m::10 a/dem_30m::30 a/dsm_1::1 a/dsm_25::25",
        dict.fromkeys(("a/dem_10m", "a/dem_30m", "a/dsm_1", "a/dsm_25"), 1),
    ),
    "versions and substances": (
        "a/dem_v1 a/dem_v2 a/pm10 a/pm25",
        dict.fromkeys(("a/dem_v1", "a/dem_v2", "a/pm10", "a/pm25"), 1),
    ),
    "unrelated bands": ("a/map_001:::grey a/map_002:::red,green,blue", {"a/map_001": 1, "a/map_002": 1}),
    "partitions": ("a/year=2022/dem a/year=2023/dem a/year=2023/slope", {"a/dem": 2, "a/slope": 1}),
    "folders of years": (
        "ortho_2019/t_1 ortho_2019/t_2 ortho_2023/t_1 ortho_2023/t_2",
        {"ortho_2019": 2, "ortho_2023": 2},
    ),
    "a pyramid": ("a/12/2200/1400::40 a/13/4400/2800::20", {"a": 2}),
    "scenes": ("a/scene_20230601/B04 a/scene_20230601/B08 a/scene_20230611/B04", {"a": 3}),
    "flights": (
        "a/flight_2023-06-01/dsm a/flight_2023-06-01/ortho a/flight_2023-07-01/dsm a/flight_2023-07-01/ortho",
        {"a/flight/dsm": 2, "a/flight/ortho": 2},
    ),
    "one flight": ("flight_2023-06-01/t_1 flight_2023-06-01/t_2", {"flight_2023-06-01": 2}),
    "a folder for each tile": (
        "a/DSM_10_N47_00_E008_00/DSM_10_N47_00_E008_00 a/DSM_10_N48_00_E008_00/DSM_10_N48_00_E008_00",
        {"a": 2},
    ),
    "sentinel": (
        " ".join(
            f"a/{S2.format(*one)}/{band}"
            for one in ("A1", "B6")
            for band in ("R10m/B04::10", "R10m/TCI::10:red", "R20m/SCL::20")
        ),
        {"a/Sentinel-2_10m": 4, "a/Sentinel-2_20m": 2},
    ),
    "landsat": (
        " ".join(f"a/{LANDSAT.format(*one)}_{band}" for one in ("81", "99") for band in ("SR_B4", "QA_PIXEL")),
        {"a": 4},
    ),
    "side by side": ("a/west:0 a/centre:1 a/east:2 a/island:9", {"a": 3, "a/island": 1}),
    "two mosaics": ("a/dem_west:0 a/dem_east:1 a/slope_west:0 a/slope_east:1", {"a/dem": 2, "a/slope": 2}),
    "side by side but unlike": ("a/dem:0:10 a/soil:1:30", {"a/dem": 1, "a/soil": 1}),
}


def entry(text):
    path, place, metres, bands = [*text.split(":"), "", "", ""][:4]
    box = Box(west := int(place or 0), 0, west + 1, 1)
    geometry = Geometry("footprint", "wkb", (), files.UTM, "declared")
    schema = tuple(Field(name, "FLOAT") for name in (bands or "band_1").split(","))
    layout = Layout(schema, (geometry,), metadata=Metadata(resolution_metres=float(metres or 10)))
    return ManifestEntry(f"{path}.tif", 1, None, None, 0, 0, None, None, layout, [FileBox("footprint", box, box)])


def assigned(loose, known):
    names = TakenNames(set(), (), known.keys())
    groups = tile_grouping.assign(
        {one.path: one for one in loose}, known, names, Rules({}, "", ""), FORMATS.get("geotiff")
    )
    return {group.path: group.files for group in groups}


@pytest.mark.parametrize(("given", "expected"), GROUPINGS.values(), ids=GROUPINGS)
def test_grouping(given, expected):
    entries = {one.path: one for one in map(entry, given.split())}
    found = assigned(entries.values(), {})
    assert {name: len(paths) for name, paths in found.items()} == expected
    for name, (*earlier, last) in found.items():
        known = {other: [entries[path] for path in paths if path != last] for other, paths in found.items()}
        assert not earlier or assigned([entries[last]], known) == {name: [last]}


def test_the_life_of_a_tile_set(catalog, lake):
    for column in range(3):
        raster(
            lake / f"ortho/dop_{column}.tif",
            column * 100,
            tags={"TITLE": f"Tile {column}", "DATETIME": f"2023-06-0{column + 1}"},
        )
    files.iso(lake / "ortho/metadata.xml", "Orthophotos", years=(2020, 2024))
    lake.write("ortho/dop_0.tif.ovr", b"overviews")
    assert catalog.crawl(lake).skipped == {}
    ortho = catalog.dataset("ortho")
    assert (ortho.title, ortho.license, ortho.resolution_metres, ortho.file_count) == (
        "Orthophotos",
        "CC-BY-4.0",
        10,
        3,
    )
    assert (ortho.time_start.day, ortho.time_end.day, ortho.description) == (1, 3, "Flown in spring.")
    assert (found_in(catalog, 16.56, 48.19, 16.57, 48.21), found_in(catalog, 16.4, 48.1, 16.5, 48.3)) == (
        ["lake/ortho"],
        [],
    )
    [code], loaded = [one.code for one in ortho.snippets()], {}
    exec(code, loaded)
    assert [one.width for one in loaded["rasters"]] == [16] * 3

    # Statistics that a viewer leaves have their file read again, but are no new data.
    arrivals = value(catalog, "SELECT count(*) FROM arrivals")
    lake.write("ortho/dop_1.tif.aux.xml", b"<PAMDataset/>")
    assert (catalog.crawl().sources[0].objects_read, value(catalog, "SELECT count(*) FROM arrivals")) == (1, arrivals)

    raster(lake / "ortho/dop_3.tif", 300, pixel=12)
    files.iso(lake / "ortho/dop_3.tif.xml", "One tile", "ODbL")
    raster(lake / "ortho/slope.tif")
    assert catalog.crawl().sources[0].objects_read == 2
    ortho = catalog.dataset("ortho")
    assert (ortho.title, ortho.license, ortho.resolution_metres) == ("Orthophotos", "CC-BY-4.0 AND ODbL-1.0", 12)
    assert file_counts(catalog) == {"lake/ortho": 4, "lake/ortho/slope": 1}


def test_a_world_file_moves_its_picture(catalog, lake):
    files.map_picture(lake / "maps/old.png")
    catalog.crawl(lake, include=["*.png"])
    files.world_file(lake / "maps/old.pgw", pixel=2.5)
    catalog.crawl(lake / "maps/old.png")
    assert catalog.dataset("old").resolution_metres == 2.5
    (lake / "maps/old.pgw").unlink()
    assert "no georeferencing" in catalog.crawl().problems[0].message


@pytest.mark.filterwarnings("error::UserWarning")
def test_footprints_of_rasters_and_points(catalog, lake):
    corners = np.zeros((1, 64, 64), "uint8")
    corners[0, 0, 0] = corners[0, -1, -1] = 1
    raster(lake / "masked.tif", values=corners, crs=None, transform=None, nodata=0)
    files.world_file(lake / "masked.tfw", pixel=1000)
    files.prj(lake / "masked.prj")
    raster(lake / "tiles.gpkg", driver="GPKG")
    files.cloud(lake / "points.laz")
    assert "cannot" not in str(catalog.crawl(lake, footprints=True)).lower()
    assert found_in(catalog, 16.7, 47.8, 16.8, 47.9) == []
    hits = catalog.search(bbox=(16.34, 48.2, 16.35, 48.21), exact=True)
    assert sorted(hit.dataset for hit in hits) == ["lake/masked", "lake/points", "lake/tiles.tiles"]
    catalog.profile()
    assert sorted(set(values(catalog, "SELECT dataset FROM profiles"))) == ["lake/points", "lake/tiles.tiles"]


def test_a_declared_crs_places_tiles_that_have_none(catalog, lake):
    for number in range(2):
        raster(lake / f"ortho/t_{number}.tif", number, crs=None)
        files.cloud(lake / f"lidar/t_{number}.las", number, crs=None)
    catalog.crawl(lake)
    assert found_in(catalog, 16, 48, 17, 49) == []
    for name in ("ortho", "lidar"):
        run("-c", catalog.path, "set", name, "--crs", files.UTM)
    assert found_in(catalog, 16, 48, 17, 49) == ["lake/lidar", "lake/ortho"]
    assert values(catalog, "SELECT dataset FROM unplaced_datasets") == []


def layer(path, x=16, **columns):
    geopandas.GeoDataFrame(columns or {"n": [x]}, geometry=[shapely.Point(x, 48)], crs=4326).to_file(files.made(path))


def test_sidecars(catalog, lake):
    for name in ("trips", "orders", "stops"):
        lake.write(f"{name}.parquet", name)
    layer(lake / "roads.shp")
    files.zarr_store(lake / "heat.zarr")
    for name in ("trips.xml", "roads.shp.xml", "heat.xml"):
        files.iso(lake / name, f"All {name.partition('.')[0]}", years=(2001, 2002))
    lake.write("orders.xml", b"<orders><order/></orders>")
    lake.write("stops.xml", b"<MD_Metadata>")
    report = catalog.crawl(lake)

    def titles():
        return dict(rows(catalog, "SELECT name, (title, year(time_start)) FROM datasets WHERE title IS NOT NULL"))

    assert titles() == {
        "lake/trips": ("All trips", 2001),
        "lake/roads": ("All roads", 2001),
        "lake/heat.zarr": ("All heat", 2023),
    }
    assert (report.skipped, "stops.xml was not read as metadata" in str(report)) == ({".xml": 2}, True)

    files.iso(lake / "roads.shp.xml", "Streets")
    (lake / "trips.xml").unlink()
    report = catalog.crawl()
    assert (report.skipped, report.sources[0].objects_read) == ({".xml": 2}, 2)
    assert titles() == {"lake/roads": ("Streets", None), "lake/heat.zarr": ("All heat", 2023)}


def test_without_the_extras_data_is_listed_with_a_hint(catalog, lake, monkeypatch):
    for number in range(2):
        raster(lake / f"ortho/t_{number}.tif", number)
        files.cloud(lake / f"lidar/t_{number}.laz", number)
    files.plain_picture(lake / "logo.tif")
    files.zarr_store(lake / "heat.zarr")
    lake.write("key.asc", b"-----BEGIN PGP")

    def without_extras():
        with monkeypatch.context() as patch:
            patch.setattr(extras, "is_installed", lambda _: False)
            return catalog.crawl(lake, strict=True)

    hints = sorted(one.message.rpartition("install ")[2] for one in without_extras().problems if one.kind == "partial")
    assert hints == ["'.[lidar]'", "'.[raster]'", "'.[raster]'", "'.[raster]'."]
    assert file_counts(catalog) == {"lake/ortho": 2, "lake/lidar": 2, "lake/logo": 1, "lake/heat.zarr": None}
    assert without_extras().sources[0].objects_read == 1

    assert catalog.crawl().skipped == {".asc": 1, ".tif": 1}
    without_extras()
    assert active(catalog) == ["lake/heat.zarr", "lake/lidar", "lake/ortho"]
    assert (catalog.dataset("ortho").resolution_metres, catalog.dataset("lidar").row_count) == (10, 6)


def test_a_source_with_other_formats_keeps_its_results(catalog, lake):
    files.zarr_store(lake / "study.zarr", version=2)
    lake.write("study.zarr/points/part-0.parquet")
    files.map_picture(lake / "map.png")
    lake.write("photo.jpg", b"photo")
    report = catalog.crawl(lake, formats=["parquet"])
    assert active(catalog) == ["lake/study.zarr/points"]
    assert [report.skipped[ending] for ending in (".png", ".pgw", ".prj", ".jpg")] == [1] * 4


def test_dataset_joins_vector_files(catalog, lake):
    layer(lake / "parcels/state=a/wake.shp", 16, n=[9])
    layer(lake / "parcels/state=b/lee.shp", 20, n=[10], owner=["x"])
    layer(lake / "roads.shp")
    assert len(catalog.crawl(lake).added) == 3
    catalog.crawl(lake, dataset=["parcels"])
    assert dict(rows(catalog, "SELECT name, row_count FROM datasets")) == {"lake/parcels": 2, "lake/roads": 1}
    assert (found_in(catalog, 19, 47, 21, 49), found_in(catalog, 17, 47, 19, 49)) == (["lake/parcels"], [])
    assert catalog.dataset("parcels").read()[["n", "state"]].to_numpy().tolist() == [[9, "a"], [10, "b"]]
    stats = (
        "SELECT null_count, min_value, max_value FROM column_stats WHERE dataset = 'lake/parcels' AND column_name = ?"
    )
    assert (rows(catalog, stats, "n"), rows(catalog, stats, "owner")[0][0]) == ([(0, "9", "10")], 1)
    assert catalog.crawl().sources[0].objects_read == 0

    layer(lake / "parcels/state=b/nash.shp", 21)
    lake.write("parcels/state=b/cut.shp", b"cut")
    assert [one.uri for one in catalog.crawl(lake / "parcels/state=b").problems] == [
        str(lake / "parcels/state=b/cut.shp")
    ]
    assert values(catalog, "SELECT (row_count, row_count_is_exact) FROM datasets WHERE name = 'lake/parcels'") == [
        (3, False)
    ]
