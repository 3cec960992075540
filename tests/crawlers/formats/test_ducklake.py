"""DuckLake catalogs, written by the real extension, whose own answers the crawl's are compared with."""

import shutil
from pathlib import Path

import duckdb
import pytest

import lakecat
from helpers import active, apply, everything_stored, last_seen, on_server, row, rows, run, types, value, values
from lakecat_crawlers.connectors.registry import locate
from metastores import DuckLake, first_ducklake, unique_ids
from servers import PASSWORD

HISTORY = """
    CREATE SCHEMA sales;
    CREATE TABLE sales.orders (
        id INT NOT NULL, note VARCHAR, day DATE, sold_at TIMESTAMPTZ, price DECIMAL(9,2), weight DOUBLE, code BLOB, ok BOOLEAN,
        buyer STRUCT(name VARCHAR, age INT), lines STRUCT(sku INT)[], extras MAP(VARCHAR, STRUCT(n INT)), old INT
    );
    ALTER TABLE sales.orders SET PARTITIONED BY (year(day));
    CREATE TEMP MACRO made(start, stop) AS TABLE
        SELECT i, 'it''s, ü' || i, DATE '2025-12-01' + i::INT, TIMESTAMPTZ '2026-01-01 10:00:00Z', i / 4, i / 3, '\\xFF'::BLOB,
            i % 2 = 0, if(i % 5 = 0, NULL, {name: 'a, ''b', age: i}), [{sku: i}], MAP {'k': {n: i}}, 0
        FROM range(start, stop) own(i);
    INSERT INTO sales.orders FROM made(0, 100);
    INSERT INTO sales.orders FROM made(100, 103);
    DELETE FROM sales.orders WHERE id BETWEEN 40 AND 70;
    DELETE FROM sales.orders WHERE id IN (1, 99, 101);
    ALTER TABLE sales.orders DROP COLUMN old;
    ALTER TABLE sales.orders RENAME COLUMN note TO remark;
    ALTER TABLE sales.orders ADD COLUMN note VARCHAR DEFAULT 'none';
    ALTER TABLE sales.orders RENAME COLUMN buyer.name TO called;
    ALTER TABLE sales.orders ADD COLUMN buyer.city VARCHAR;
    UPDATE sales.orders SET note = 'changed' WHERE id = 2;
    ALTER TABLE sales.orders ALTER id TYPE BIGINT;
    COMMENT ON TABLE sales.orders IS 'What was sold.';
    COMMENT ON COLUMN sales.orders.price IS 'With tax.';
    CREATE VIEW sales.ids AS SELECT id AS n FROM lake.sales.orders;
    CREATE TABLE gone AS FROM range(50);
    DROP TABLE gone;
"""
AS_TEXT = "SELECT COLUMNS(*)::VARCHAR FROM {} AS own ORDER BY own.id"


def read_as_text(catalog, name):
    with duckdb.connect() as connection:
        connection.register("found", catalog.dataset(name).scan().collect().to_arrow())
        return connection.execute(f"SET TimeZone = 'UTC'; {AS_TEXT.format('found')}").fetchall()


def ducklake_in(engine, request):
    if engine == "postgresql":
        pg = request.getfixturevalue("pg")
        return DuckLake(f"postgres:dbname=shop host=127.0.0.1 port={pg.server.port} user=postgres", "DATA_PATH 'data'")
    return DuckLake("shop.ducklake") if engine == "duckdb" else DuckLake("sqlite:shop.sqlite", "DATA_PATH 'data'")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", *on_server("postgresql")])
def test_a_table_with_a_history(catalog, request, engine):
    (lake := ducklake_in(engine, request)).run(HISTORY)
    assert catalog.crawl(lake.url).problems == ()
    assert active(catalog) == ["shop.sales.ids", "shop.sales.orders"]
    orders, expected = catalog.dataset("orders"), lake.run(AS_TEXT.format("sales.orders"))
    assert (orders.format, orders.row_count, orders.row_count_is_exact) == ("ducklake", len(expected), True)
    assert (orders.description, orders.partition_keys) == ("What was sold.", ["day"])
    assert values(catalog, "SELECT column_name FROM columns WHERE description = 'With tax.'") == ["price"]
    top_level = {name: kind for name, kind in types(catalog, "orders").items() if "." not in name}
    assert top_level == dict(lake.run("SELECT column_name, column_type FROM (DESCRIBE sales.orders)"))
    live = lake.run("SELECT data_file FROM ducklake_list_files('lake', 'orders', schema := 'sales')")
    assert sorted(values(catalog, "SELECT uri FROM files")) == sorted(str(Path(path).absolute()) for (path,) in live)
    assert values(catalog, "SELECT DISTINCT partition_values['day_year'] FROM files ORDER BY 1") == ["2025", "2026"]
    assert rows(catalog, "SELECT min_value, max_value FROM column_stats WHERE column_name = 'id'") == [("0", "102")]
    assert rows(catalog, "SELECT upstream, upstream_column, downstream FROM column_lineage") == [
        (orders.name, "id", "shop.sales.ids")
    ]
    assert read_as_text(catalog, "orders") == expected
    assert (catalog.profile().profiled, unique_ids(catalog, "sales.orders")[0]) == ((orders.name,), "passed")
    [again] = catalog.crawl().sources
    assert (again.objects_read, again.changed) == (0, ())

    arrived = last_seen(catalog, "orders")
    lake.run(
        "CALL ducklake_flush_inlined_data('lake'); CALL ducklake_merge_adjacent_files('lake'); DROP VIEW sales.ids"
    )
    assert catalog.crawl().missing == ("shop.sales.ids",)
    assert (catalog.dataset("orders").row_count, last_seen(catalog, "orders")) == (len(expected), arrived)
    assert read_as_text(catalog, "orders") == expected

    [(snapshot, seconds)] = lake.run(
        "INSERT INTO sales.orders (id) VALUES (500); CALL ducklake_expire_snapshots('lake', older_than := now());"
        "SELECT snapshot_id, epoch(snapshot_time) FROM ducklake_snapshots('lake')"
    )
    catalog.crawl()
    assert rows(catalog, "SELECT row_count, version FROM datasets WHERE kind = 'table'") == [
        (len(expected) + 1, snapshot)
    ]
    assert last_seen(catalog, "orders").timestamp() == pytest.approx(seconds, abs=0.001)


@pytest.mark.parametrize("order", ["together", "lake first", "catalog first"])
def test_the_data_folder_is_never_summed_up_as_parquet(catalog, lake, order):
    place = lake if order == "together" else Path.cwd()
    (ducklake := DuckLake(place / "shop.ducklake", f"DATA_PATH '{lake.root}'")).run(HISTORY)
    lake.write("exports/mine.parquet")
    locations = {"together": [lake], "lake first": [lake, ducklake.url], "catalog first": [ducklake.url, lake]}[order]
    catalog.crawl(*locations)
    prefix = "lake/shop" if order == "together" else "shop"
    assert active(catalog) == ["lake/exports/mine", f"{prefix}.sales.ids", f"{prefix}.sales.orders"]
    assert catalog.dataset(str(lake / "sales/orders")).name == f"{prefix}.sales.orders"
    assert value(catalog, "SELECT sum(row_count) FROM datasets") == 2 + 69

    ducklake.run("DROP TABLE sales.orders")
    assert catalog.crawl().missing == (f"{prefix}.sales.orders",)
    assert active(catalog) == ["lake/exports/mine", f"{prefix}.sales.ids"]


def test_a_folder_that_is_moved_and_one_in_a_bucket(catalog, lake, bucket):
    DuckLake("lake/shop.ducklake").run(
        "CREATE TABLE t AS SELECT range AS id FROM range(50); DELETE FROM t WHERE id < 20"
    )
    catalog.crawl(lake)
    bucket.upload(lake.root, "copy")
    catalog.crawl(shutil.move(lake, "moved"), name="lake", move=True)
    catalog.crawl(f"{bucket.uri}/copy")
    assert active(catalog) == ["copy/shop.main.t", "lake/shop.main.t"]
    assert [len(catalog.dataset(name).read()) for name in active(catalog)] == [30, 30]
    assert Path(value(catalog, "SELECT uri FROM files WHERE dataset = 'lake/shop.main.t'")).exists()


def test_a_relative_data_path_is_found_once_and_remembered(catalog, pg, tmp_path, monkeypatch):
    options = "DATA_PATH 'data', METADATA_SCHEMA 'gold'"
    DuckLake(f"postgres:dbname=shop host=127.0.0.1 port={pg.server.port} user=postgres", options).run(
        "CREATE TABLE t AS FROM range(50)"
    )
    pg.run("CREATE TABLE plain (n int)")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    [problem] = catalog.crawl(pg.url).problems
    assert ("data/ cannot be found" in problem.message, catalog.dataset("t").row_count) == (True, 50)
    for folder in (tmp_path, elsewhere):
        monkeypatch.chdir(folder)
        assert catalog.crawl().problems == ()
    assert (active(catalog), len(catalog.dataset("t").read())) == (["shop.gold.main.t", "shop.public.plain"], 50)

    pg.run("GRANT USAGE ON SCHEMA gold TO reader; GRANT SELECT ON plain, gold.ducklake_metadata TO reader")
    report = catalog.crawl(
        f"ducklake:postgres:dbname=shop host=127.0.0.1 port={pg.server.port} user=reader password='{PASSWORD}'"
    )
    [problem] = report.problems
    assert report.missing == ()
    assert "permission denied for table ducklake_" in problem.message
    assert PASSWORD not in everything_stored(catalog)


def test_files_that_were_added_as_they_were(catalog):
    Path("given/city=Oslo").mkdir(parents=True)
    lake = DuckLake("shop.ducklake")
    expected = lake.run(f"""
        COPY (SELECT [{{'b': 'x', 'a': range}}] AS items, range AS id FROM range(3)) TO 'given/city=Oslo/0.parquet';
        CREATE TABLE t (id BIGINT, city VARCHAR, items STRUCT(a BIGINT, b VARCHAR)[]);
        CALL ducklake_add_data_files('lake', 't', '{Path.cwd()}/given/city=Oslo/0.parquet', hive_partitioning := true);
        ALTER TABLE t RENAME COLUMN items TO things;
        {AS_TEXT.format("t")}""")
    catalog.crawl(lake.url)
    assert read_as_text(catalog, "t") == expected


def test_geometry_and_coordinates(catalog):
    DuckLake("shop.ducklake").run("""
        CREATE TABLE shapes AS SELECT range AS id, ('POINT (' || range || ' 50)')::GEOMETRY AS shape FROM range(20);
        CREATE TABLE places AS SELECT range::DOUBLE AS lon, 50::DOUBLE AS lat FROM range(20);
        INSERT INTO places VALUES (30, 60)""")
    assert catalog.crawl("shop.ducklake").problems == ()
    east = dict(rows(catalog, "SELECT dataset, east FROM spatial_extents"))
    assert east == {"shop.main.places": 30, "shop.main.shapes": 19}
    assert [hit.dataset for hit in catalog.search(bbox=(29, 59, 31, 61))] == ["shop.main.places"]
    assert list(catalog.dataset("shapes").read(bbox=(2.5, 49, 3.5, 51))["id"]) == [3]


def test_deletion_vectors_and_rare_types(catalog):
    lake = DuckLake("shop.ducklake")
    expected = lake.run(f"""
        CALL lake.set_option('write_deletion_vectors', true);
        CREATE TABLE t AS
            SELECT range AS id, INTERVAL 3 DAY AS span, uuid() AS key, TIME '10:00' AS opens, 3::UBIGINT AS "a.b", 'nan'::FLOAT AS ratio,
                TIMESTAMP_NS '2020-01-01 00:00:00.123456789' AS exact, [[1], []] AS position
            FROM range(100);
        DELETE FROM t WHERE id < 30;
        DELETE FROM t WHERE id > 60;
        INSERT INTO t SELECT * REPLACE (id + 100 AS id) FROM t LIMIT 2;
        CREATE TABLE variants AS SELECT {{'a': 1}}::VARIANT AS v;
        {AS_TEXT.format("t")}""")
    catalog.crawl(lake.url)
    assert (catalog.dataset("t").row_count, read_as_text(catalog, "t")) == (33, expected)
    assert list(catalog.dataset("variants").read()["v"]) == ['{"a":1}']


def test_a_metric(catalog):
    DuckLake("shop.ducklake").run("CREATE TABLE t AS SELECT range AS id FROM range(50); DELETE FROM t WHERE id > 3")
    apply(catalog, "sources: {shop: {location: 'ducklake:shop.ducklake'}}")
    catalog.crawl()
    apply(catalog, "sources: {shop: {location: shop.ducklake}}\nmetrics: {total: {dataset: t, measure: sum(id)}}")
    assert run("metric", "run", "total", "--format", "csv").stdout.split()[-1] == "6"
    assert 'FROM "main"."t"' in run("metric", "sql", "total").stdout


def test_the_first_specification_had_one_folder_for_all_tables(catalog, lake):
    first_ducklake(lake / "old.duckdb")
    catalog.crawl(lake)
    assert rows(catalog, "SELECT name, row_count FROM datasets") == [("lake/old.main.numbers", 3)]
    assert row(catalog, "SELECT epoch(last_seen) AS at FROM freshness") == {"at": 1767322800}


DAMAGE = {
    "a newer version": ("UPDATE ducklake_metadata SET value = '2.0' WHERE key = 'version'", "its version is 2.0"),
    "no snapshot": ("DELETE FROM ducklake_snapshot", "it has no snapshot"),
    "no count": ("UPDATE ducklake_data_file SET record_count = NULL, data_file_id = 9", "does not follow"),
}


@pytest.mark.parametrize(("sql", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_catalog_keeps_its_tables(catalog, lake, sql, message):
    first_ducklake(lake / "old.duckdb")
    catalog.crawl(lake)
    with duckdb.connect(lake / "old.duckdb") as connection:
        connection.execute(sql)
    [problem] = catalog.crawl().problems
    assert message in problem.message
    assert rows(catalog, "SELECT status, row_count, row_count_is_exact FROM datasets") == [("active", 3, False)]


def test_encrypted_files_are_counted_and_not_read(catalog):
    first_ducklake(Path("old.ducklake").absolute())
    with duckdb.connect("old.ducklake") as connection:
        connection.execute("INSERT INTO ducklake_metadata VALUES ('encrypted', 'true')")
        connection.execute("ALTER TABLE ducklake_data_file ADD encryption_key VARCHAR DEFAULT 's3cret-key'")
    catalog.crawl("old.ducklake")
    with pytest.raises(lakecat.UnavailableError, match="encrypted"):
        catalog.dataset("numbers").read()
    assert (catalog.dataset("numbers").row_count, "s3cret" in everything_stored(catalog)) == (3, False)


def test_spellings():
    spellings = ("ducklake:shop.ducklake", "ducklake:duckdb:shop.ducklake", "ducklake:///shop.ducklake")
    assert {locate(text) for text in spellings} == {locate("shop.ducklake")}
    assert locate("ducklake:sqlite:shop.sqlite") == locate("shop.sqlite")
    for text in (
        "postgres:dbname=shop host = db user=ana",
        "postgres:postgresql://ana@db/shop",
        "postgresql://ana@db/shop",
    ):
        assert (locate(f"ducklake:{text}").uri, locate(f"ducklake:{text}").settings) == (
            "postgresql://db:5432/shop",
            {"user": "ana"},
        )
    assert "DuckDB, SQLite or PostgreSQL" in run("crawl", "ducklake:mysql:db=shop", status=2).stderr


def test_metadata_tables_that_are_datasets_already_stay(catalog):
    first_ducklake(Path("old.duckdb").absolute())
    with duckdb.connect("old.duckdb") as connection:
        connection.execute("ALTER TABLE ducklake_metadata RENAME TO not_yet")
    known = catalog.crawl("old.duckdb").added
    with duckdb.connect("old.duckdb") as connection:
        connection.execute("CREATE TABLE ducklake_metadata AS FROM not_yet; CREATE TABLE numbers (other INT)")
    catalog.crawl()
    assert set(active(catalog)) == {*known, "old.main.numbers", "old.main.main.numbers"}
