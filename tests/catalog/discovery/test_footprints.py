"""Covers in the catalog: how they are found, kept, dropped and hidden, and the searches that go by them."""

import duckdb
import pyarrow as pa
import pytest
import shapely

import lakecat
from helpers import apply, found_in, geo_table, rows, run, values

PARIS, CAYENNE, LAGOS = (2.35, 48.85), (-52.33, 4.93), (2.0, 6.5)
RIVER = shapely.LineString([(10, 40), (20, 50)])
BESIDE_RIVER = (11, 48, 12, 49)
SIDES = "SELECT min(least(east - west, north - south)).round(9) FROM spatial_cover"


def around(x, y, reach=0.1):
    return x - reach, y - reach, x + reach, y + reach


def stations(*points):
    return pa.table({"lon": [x for x, _ in points], "lat": [y for _, y in points]})


def test_a_cover_rules_out_what_one_box_could_not(catalog, lake):
    lake.write("france.parquet", geo_table(shapely.buffer(shapely.points([PARIS, CAYENNE]), 1)))
    lake.write("stations/day=1/a.csv", b"lon,lat\n2.35,48.85\n-52.33,4.93\n999,999\n")
    catalog.crawl(lake)
    index = rows(catalog, "FROM spatial_index ORDER BY ALL")
    assert found_in(catalog, *around(*LAGOS)) == ["lake/france", "lake/stations"]
    assert rows(catalog, "FROM spatial_cover ORDER BY ALL") == index

    run("crawl", "--footprints")
    assert (found_in(catalog, *around(*LAGOS)), rows(catalog, "FROM spatial_index ORDER BY ALL")) == ([], index)
    assert found_in(catalog, *around(*CAYENNE)) == ["lake/france", "lake/stations"]
    assert [len(catalog.search(near=LAGOS, radius=radius)) for radius in ("500km", "5000km")] == [0, 2]
    with duckdb.connect(catalog.path, read_only=True) as stock:
        counts = [
            stock.execute("SELECT count(*) FROM datasets_in_bbox(?, ?, ?, ?)", around(*at)).fetchone()
            for at in (LAGOS, PARIS)
        ]
    assert (counts, rows(catalog, SIDES)) == ([(0,), (2,)], [(0.01,)])

    commits = len(rows(catalog, "FROM commits"))
    catalog.crawl()
    assert len(rows(catalog, "FROM commits")) == commits + 1
    lake.write("stations/day=2/a.csv", b"lon,lat\n2.35,48.85\n-52.33,4.93\n")
    catalog.crawl()
    assert found_in(catalog, *around(*LAGOS)) == []


def test_a_cover_goes_when_its_file_changes_and_not_before(catalog, lake):
    for part in "ab":
        lake.write(f"stations/part-{part}0.parquet", stations(PARIS, CAYENNE))
    catalog.crawl(lake)
    catalog.profile()
    assert found_in(catalog, *around(*LAGOS)) == []
    lake.write("stations/part-b0.parquet", stations(PARIS, LAGOS, CAYENNE))
    catalog.crawl()
    assert [uri for _, uri, *_ in catalog.search(bbox=around(*LAGOS)).files().fetchall()] == [
        str(lake / "stations/part-b0.parquet")
    ]
    assert len(catalog.dataset("stations").read(bbox=around(*LAGOS))) == 1


def test_a_table_s_cover_goes_when_its_rows_change(catalog, pg):
    pg.run(f"CREATE EXTENSION postgis; CREATE TABLE rivers AS SELECT 'SRID=4326;{RIVER}'::geometry AS line")
    catalog.crawl(pg.url, footprints=True)
    assert (found_in(catalog, *BESIDE_RIVER), found_in(catalog, *around(15, 45))) == ([], ["shop.public.rivers"])
    catalog.crawl(footprints=False)
    assert found_in(catalog, *BESIDE_RIVER) == []
    pg.run("INSERT INTO rivers VALUES ('SRID=4326;POINT (11.5 48.5)'); ANALYZE")
    catalog.crawl(exact=True)
    assert found_in(catalog, *BESIDE_RIVER) == ["shop.public.rivers"]


def test_an_exact_search_reads_the_candidates(catalog, lake):
    lake.write("rivers.parquet", geo_table([RIVER]))
    lake.write("gone/part-0.parquet", stations((10.0, 40.0), (20.0, 50.0)))
    catalog.crawl(lake)
    (lake / "gone/part-0.parquet").unlink()
    with pytest.warns(UserWarning, match="lake/gone may have no data in the area"):
        found = [
            [hit.dataset for hit in catalog.search(**area, exact=True)]
            for area in ({"bbox": BESIDE_RIVER}, {"near": (15, 45.1), "radius": "10km"})
        ]
    assert [sorted(names) for names in found] == [["lake/gone"], ["lake/gone", "lake/rivers"]]
    assert "Give one, such as --bbox" in run("search", "rivers", "--exact", status=2).stderr


def test_a_cover_does_not_give_away_where_someone_lives(catalog, lake):
    lake.write("visits.parquet", stations((16.3712, 48.2083), (15.4395, 47.0707), (13.0550, 47.8095)))
    lake.write("rivers.parquet", geo_table([RIVER]))
    catalog.crawl(lake, footprints=True)
    project = """
        people: {ana: {roles: analyst}}
        datasets: {visits: {columns: {lon: {tags: "sensitive:location"}, lat: {tags: "sensitive:location"}}}}
        policies:
          read: {effect: allow, who: {roles: analyst}}
          blur: {effect: mask, mask: location, cell_metres: 5000, data: {tags: "sensitive:location"}}
    """
    apply(catalog, project)
    assert rows(catalog, f"{SIDES} WHERE dataset = 'lake/visits'") == [(0.25,)]
    assert "lake/visits" in found_in(catalog, *around(15.4395, 47.0707, 0.001))
    catalog.publish("analyst.duckdb", role="analyst")
    copy = lakecat.open("analyst.duckdb")
    assert (values(copy, "SELECT DISTINCT dataset FROM spatial_cover"), found_in(copy, *BESIDE_RIVER)) == (
        ["lake/rivers"],
        [],
    )
