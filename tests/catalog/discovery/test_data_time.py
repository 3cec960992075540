"""When data is from, how fine it is, and under what licence."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

import lakecat
from helpers import Lake, apply, folder_for, rows, run, table, values
from lakecat_crawlers.common import licenses

LOADED = datetime(2023, 6, 1, tzinfo=UTC)


def dated(**columns):
    return pa.table({name: [date(year, 5, 17) for year in years] for name, years in columns.items()})


# A file, what it holds, and the first and last day of its data.
CASES = {
    "a year in the name": ("flood_2023.parquet", None, "2023-01-01 2023-12-31"),
    "years in the name": ("flood_2019-2021.parquet", None, "2019-01-01 2021-12-31"),
    "a month in the name": ("sales202402.parquet", None, "2024-02-01 2024-02-29"),
    "a scene": ("S2A_20230305T101122_T33UWP.parquet", None, "2023-03-05 2023-03-05"),
    "a year in the folder": ("census_2011/part-0.parquet", None, "2011-01-01 2011-12-31"),
    "a year and a tile": ("dop_2022_4400_5500.parquet", None, "2022-01-01 2022-12-31"),
    "a tile": ("tile_2010_5500.parquet", None, None),
    "a height": ("above_2000m.parquet", None, None),
    "a CRS": ("roads_epsg2039.parquet", None, None),
    "a writer's id": ("t/5b0e8f2c-2019-4c1e-9f0a-6d3c1a7e9b42.parquet", None, None),
    "no such day": ("sales_2023-02-30.parquet", None, None),
    "partitions": ("t/year=2023/month=3/day=5/part-0.parquet", None, "2023-03-05 2023-03-05"),
    "plain partitions": ("t/2023/11/part-0.parquet", None, "2023-11-01 2023-11-30"),
    "a day as a number": ("t/dt=20230305/part-0.parquet", None, "2023-03-05 2023-03-05"),
    "a column": ("t.parquet", dated(seen=(2015, 2016)), "2015-05-17 2016-05-17"),
    "loaded later": (
        "t.parquet",
        dated(surveyed_on=[2015]).append_column("loaded_at", [[LOADED]]),
        "2015-05-17 2015-05-17",
    ),
    "loaded into a partition": ("t/ingest_date=2023-06-01/part-0.parquet", dated(seen=[2015]), "2015-05-17 2015-05-17"),
    "only loaded": ("t.parquet", pa.table({"LoadedAt": [LOADED]}), "2023-06-01 2023-06-01"),
    "birthdays": ("customers.parquet", dated(date_of_birth=[1971]), None),
}


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    lake, catalog = Lake((folder := tmp_path_factory.mktemp("time")) / "lake"), lakecat.open(folder / "c.duckdb")
    for case, (path, data, _) in CASES.items():
        lake.write(f"{folder_for(case)}/{path}", data)
    catalog.crawl(lake)
    return catalog


@pytest.mark.parametrize("case", CASES)
def test_a_dataset_s_time(timed, case):
    query = "SELECT name, time_start::DATE || ' ' || time_end::DATE FROM datasets WHERE starts_with(name, ?)"
    [(name, days)] = rows(timed, query, f"lake/{folder_for(case)}")
    assert days == CASES[case][2]
    found = timed.search(during=2023)
    assert (name in [hit.dataset for hit in found]) == (days or "").startswith("2023")
    assert (name in [spot.dataset for spot in found.blind_spots if spot.kind == "no_time"]) == (days is None)


def files_during(catalog, during, **options):
    return [uri.rpartition("/")[2] for _, uri, *_ in catalog.search(during=during, **options).files().fetchall()]


def test_each_file_has_a_time_of_its_own(catalog, lake):
    lake.write("visits/part-0.parquet", dated(seen=[2015], paid=[2021]))
    lake.write("visits/part-1.parquet", dated(seen=[2020], paid=[2020]))
    for year, x in ((2020, 16.0), (2021, 26.0)):
        lake.write(f"scans/scan_{year}.parquet", pa.table({"lon": [x], "lat": [48.0]}))
    catalog.crawl(lake)
    assert files_during(catalog, 2021) == ["scan_2021.parquet", "part-0.parquet"]
    assert [len(catalog.search(during=year, bbox=(15, 47, 17, 49))) for year in (2020, 2021)] == [1, 0]

    lake.write("visits/part-2.parquet", dated(seen=[2021], paid=[2022]))
    catalog.crawl()
    catalog.set("visits", time_column="SEEN")
    assert files_during(catalog, 2021, column="seen") == ["part-2.parquet"]
    assert values(catalog, "SELECT year(time_start) FROM file_times WHERE dataset = 'lake/visits' ORDER BY uri") == [
        2015,
        2020,
        2021,
    ]
    catalog.set("visits", column="seen", tags="pii")
    assert rows(catalog, "FROM lakecat_store.file_time WHERE column_name = 'seen'") == []
    assert catalog.dataset("visits").time_start is None


def test_people_say_what_a_dataset_is_and_search_by_it(catalog, lake):
    for name in ("ortho_2019", "dem", "maps"):
        lake.write(f"{name}.parquet", table(name))
    catalog.crawl(lake)
    run(
        "set",
        "ortho_2019",
        "--time-start",
        "2023-04",
        "--time-end",
        "2023",
        "--resolution",
        "20cm",
        "--title",
        "Aerial photographs",
    )
    project = """
        datasets:
          ortho_2019: {license: "https://creativecommons.org/licenses/by/4.0/", attribution: Survey office, keywords: imagery}
          dem: {license: CC BY-NC 4.0, resolution: 10, time_start: 2020}
          maps: {resolution: 1km}
    """
    apply(catalog, project)
    ortho = catalog.dataset("ortho_2019")
    assert (ortho.license, ortho.resolution_metres, f"{ortho.time_start:%F} {ortho.time_end:%F}") == (
        "CC-BY-4.0",
        0.2,
        "2023-04-01 2023-12-31",
    )
    searches = {
        "ortho_2019": [{"text": word} for word in ("aerial", "imagery", "survey")]
        + [{"license": one} for one in ("open", "cc-by")],
        "dem ortho_2019": [{"resolution": "10m"}, {"during": 2023}, {"license": "CC-*"}],
        "dem": [{"during": 2030}, {"license": "cc by-nc 4.0"}],
        "": [{"during": 2019}, {"resolution": "10cm"}],
    }
    for names, some in searches.items():
        assert [" ".join(sorted(hit.dataset[5:] for hit in catalog.search(**one))) for one in some] == [names] * len(
            some
        )
    assert "Data time    2020-01-01 to now" in run("show", "dem").stdout
    assert "is not a distance" in run("search", "--resolution", "fine", status=2).stderr
    with pytest.raises(lakecat.InputError, match="is not a time"):
        apply(catalog, "datasets: {dem: {time_end: soon}}")


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "Creative Commons Attribution-ShareAlike 3.0 Unported": "CC-BY-SA-3.0",
        "cc-by-nc-nd-4.0": "CC-BY-NC-ND-4.0",
        "http://creativecommons.org/publicdomain/zero/1.0/": "CC0-1.0",
        "Open Database License (ODbL)": "ODbL-1.0",
        "dl-de/by-2-0": "DL-DE-BY-2.0",
        "Open Government Licence v3.0": "OGL-UK-3.0",
        "CC BY 4.0, except for the imagery": None,
        "ODbL and CC BY 4.0": None,
        "For internal use": None,
    }.items(),
)
def test_a_licence_gets_its_spdx_id_only_if_that_is_certain(text, expected):
    assert licenses.identified(text) == (expected or text)
