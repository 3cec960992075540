"""What Google's store and Azure's must both do."""

import sqlite3
from contextlib import closing
from pathlib import Path

import deltalake
import geopandas
import pyarrow as pa
import pytest
import shapely
from pyiceberg.catalog.sql import SqlCatalog

import lakecat
from helpers import apply, file_counts, geo_table, on_server, parquet_bytes, rows, run, table, value, values
from lakecat_crawlers.stores import open_storage
from lakecat_crawlers.workers.pool import LocalPool
from loading import run_sql
from s3_proxy import HANG, Proxy

ODD_KEYS = ["a b", "a+b", "a%20b", "100%", "Straße 東京", "a&b", "a#b?c", "[x]*", "it's", 'q"<>', "~^|{}`"]


@pytest.fixture(params=on_server("google_bucket", "container"))
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(cloud, monkeypatch):
    server = cloud.endpoint.removesuffix("/city")
    with Proxy(server) as own:
        monkeypatch.setenv("GOOGLE_BASE_URL", own.url)
        connection_string = getattr(cloud, "connection_string", "").replace(server, own.url)
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection_string)
        yield own
        own.shutdown()


def reads(proxy):
    return [(path, span) for path, span in proxy.reads() if "comp=list" not in path]


@pytest.mark.processes
def test_a_file_costs_one_ranged_read_and_an_unchanged_one_none(catalog, cloud, proxy):
    cloud.write_all({f"lake/t/day={n}/part-0.parquet": None for n in range(3)} | {"lakeside/other.parquet": None})
    catalog.crawl(f"{cloud.uri}/lake/")
    assert (file_counts(catalog), [bool(span) for _, span in reads(proxy)]) == ({"lake/t": 3}, [True] * 3)
    proxy.requests.clear()
    assert (catalog.crawl().changed, reads(proxy)) == ((), [])


def test_a_listing_past_one_page(cloud, proxy):
    count = 1001 if cloud.uri.startswith("gs") else 5001
    cloud.write_all({f"lake/{number}.bin": b"x" for number in range(count)})
    storage = open_storage(f"{cloud.uri}/lake", {})
    assert (len(storage.list("", bool).entries), len(proxy.requests)) == (count, 2)
    proxy.fault = lambda path: ("continuation-token" in path or "marker" in path) and (500, "InternalError")
    assert "answered InternalError" in run("crawl", f"{cloud.uri}/lake", status=3).stderr


def test_odd_characters_in_names(catalog, cloud):
    keys = [f"my lake+1/t{name}/part-0.parquet" for name in ODD_KEYS]
    cloud.write_all(dict.fromkeys(keys))
    assert catalog.crawl(f"{cloud.uri}/my lake+1").problems == ()
    assert sorted(values(catalog, "SELECT uri FROM files")) == sorted(f"{cloud.uri}/{key}" for key in keys)
    for name in file_counts(catalog):
        assert len(catalog.dataset(name).read()) == len(catalog.dataset(name).scan().collect()) == 2
    assert catalog.profile(next(name for name in file_counts(catalog) if "?" in name)).profiled


def test_a_name_that_obstore_refuses_is_explained(cloud):
    cloud.write("lake/a\tb.parquet")
    assert "or a control character" in run("crawl", f"{cloud.uri}/lake", status=3).stderr


def test_folder_markers(catalog, cloud):
    slash = "/" * cloud.uri.startswith("gs")
    cloud.write_all({f"{folder}{slash}": b"" for folder in ("lake", "lake/x.parquet", "lake/a.b", "lake/unused")})
    cloud.write_all({"lake/x.parquet/part-0.parquet": None, "lake/a.b/c/d.parquet": None, "lake/empty.parquet": b""})
    report = catalog.crawl(f"{cloud.uri}/lake")
    assert (file_counts(catalog), report.skipped) == ({"lake/x": 1, "lake/a.b/c/d": 1}, {})
    assert [problem.uri for problem in report.problems] == [f"{cloud.uri}/lake/empty.parquet"]


def test_a_whole_bucket_one_file_and_a_part_of_a_source(catalog, cloud):
    cloud.write_all({"a/part-0.parquet": None, "b/part-0.parquet": None})
    catalog.crawl(cloud.uri)
    cloud.write_all({"a/part-1.parquet": None, "b/part-1.parquet": None, "orders.parquet": None})
    catalog.crawl(f"{cloud.uri}/a")
    catalog.crawl(f"{cloud.uri}/orders.parquet", name="orders")
    assert file_counts(catalog) == {"orders": 1, f"{cloud.name}/a": 2, f"{cloud.name}/b": 1}


def test_rows_checks_policies_and_snippets(catalog, cloud):
    cloud.write("lake/t/city=Wien/part-0.parquet", geo_table(["POINT (16 48)"], bbox=[16, 48, 16, 48]))
    cloud.write("lake/t/city=Oslo/part-0.parquet", geo_table(["POINT (10 60)"], bbox=[10, 60, 10, 60]))
    catalog.crawl(f"{cloud.uri}/lake")
    dataset = catalog.dataset("t")
    assert dataset.read(bbox=(15, 47, 17, 49))["city"].tolist() == ["Wien"]
    assert sorted(dataset.scan().collect()["city"]) == ["Oslo", "Wien"]
    assert "Parquet SCAN" in dataset.scan().explain()
    catalog.profile("t")
    assert value(catalog, "SELECT distinct_count FROM profiles WHERE column_name = 'city'") == 2

    run("export", "odcs", "t", "-o", "t.odcs.yaml")
    contract = Path("t.odcs.yaml").read_text()
    Path("t.odcs.yaml").write_text(contract.replace("- name: id\n", "- name: id\n    unique: true\n"))
    apply(catalog, "include: [t.odcs.yaml]\nroles: {all: {}}\npolicies: {open: {effect: allow}}")
    assert "unique" in run("check", status=1).stdout
    assert f"location: {cloud.uri}/lake/t" in run("export", "odcs", "t").stdout

    file = f"'{cloud.uri}/lake/t/city=Oslo/part-0.parquet'"
    assert file in run("policy", "compile", "--target", "duckdb").stdout
    in_duckdb = dataset.snippets()[0].code
    assert (file in in_duckdb, run_sql(in_duckdb)) == (True, None)


def test_tables_vector_files_databases_and_text(catalog, cloud, lake):
    deltalake.write_deltalake(lake / "delta", pa.table({"n": [1, 2], "city": ["a b", "c"]}), partition_by=["city"])
    deltalake.DeltaTable(lake / "delta").delete("n = 1")
    (tables := SqlCatalog("test", uri="sqlite:///:memory:")).create_namespace("n")
    tables.create_table("n.t", table().schema, location=(lake / "iceberg").as_uri()).append(table(rows=1))
    frame = geopandas.GeoDataFrame({"n": [1]}, geometry=[shapely.Point(1, 2)], crs=4326)
    for name in ("stops.shp", "parks.fgb", "city.gpkg"):
        frame.to_file(lake / name)
    with closing(sqlite3.connect(lake / "shop.sqlite")) as connection:
        connection.executescript("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    lake.write("feed.csv", b"stop,riders\nRing,1\n")
    cloud.upload(lake.root, "lake")
    catalog.crawl(f"{cloud.uri}/lake", strict=True)
    catalog.crawl(f"{cloud.uri}/lake/stops.shp", name="alone", strict=True)
    found = rows(catalog, "SELECT name, row_count FROM datasets")
    assert [(count, len(catalog.dataset(name).read())) for name, count in found] == [(1, 1)] * 8
    # Only deltalake itself applies deletion vectors.
    options = open_storage(cloud.uri, {}).polars_options()
    assert deltalake.DeltaTable(f"{cloud.uri}/lake/delta", storage_options=options).version() == 1


def test_a_file_that_is_replaced_or_denied_costs_only_itself(catalog, cloud, proxy):
    cloud.write_all({"lake/a.parquet": "a", "lake/b.parquet": "b", "lake/c.parquet": "c"})

    def fault(path):
        if path.endswith(("a.parquet", "a%2Eparquet")):
            cloud.write("lake/a.parquet", parquet_bytes("other"))
        return path.endswith(("b.parquet", "b%2Eparquet")) and (403, "AccessDenied")

    proxy.fault = fault
    catalog.crawl(f"{cloud.uri}/lake")
    replaced, denied = values(catalog, "SELECT message FROM crawl_problems ORDER BY uri")
    assert ("replaced after it was listed" in replaced, "answered AccessDenied" in denied) == (True, True)
    assert list(file_counts(catalog)) == ["lake/c"]


def test_a_listing_that_is_shared_out_finds_the_same_files(cloud):
    slash = "/" * cloud.uri.startswith("gs")
    cloud.write_all({f"lake{slash}": b"", f"lake/a.b{slash}": b"", "lake/a.b/c/d.bin": b"d", "lake/e.bin": b"e"})
    storage = open_storage(f"{cloud.uri}/lake", {})
    with closing(LocalPool([])) as pool:
        shared = storage.list("", bool, pool).entries
    assert sorted(shared) == sorted(storage.list("", bool).entries)
    assert sorted(entry.path for entry in shared) == ["a.b/c/d.bin", "e.bin"]


def test_a_server_that_says_nothing(cloud, proxy):
    proxy.fault = lambda path: HANG
    with pytest.raises(lakecat.IncompleteCrawlError, match=r"within 0\.2 s.*--time-limit"):
        lakecat.open().crawl(cloud.uri, time_limit=0.2)


def test_a_mistyped_bucket_becomes_no_source(catalog, cloud):
    error = run("crawl", cloud.uri.replace(cloud.name, "typo"), status=3).stderr
    # MinIO tells a stranger only that it is denied.
    advice = "Storage Object Viewer" if cloud.uri.startswith("gs") else "Check the names of the container"
    assert (advice in error, catalog.path.exists()) == (True, False), error


@pytest.mark.parametrize("uri", ["gs://b/lake", "abfss://c@city.dfs.core.windows.net/lake"])
def test_a_server_out_of_reach(uri):
    assert "no usable answer from http://127.0.0.1:9" in run("crawl", uri, status=3).stderr
