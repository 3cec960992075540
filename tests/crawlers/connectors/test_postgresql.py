"""PostgreSQL and PostGIS, on a real server."""

import json
import math
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

import lakecat
from helpers import active, found_in, geo_table, last_seen, row, rows, run, types, value, values
from lakecat_crawlers.connectors.postgresql import engine
from servers import proxy


@pytest.fixture
def postgis(pg):
    if not pg.run("SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'"):
        pytest.skip("PostGIS is absent; Debian has it in postgresql-postgis")
    pg.run("CREATE EXTENSION postgis")
    return pg


def test_tables_views_and_keys(catalog, pg):
    pg.run("""
        CREATE SCHEMA sales;
        CREATE TABLE customers (id int PRIMARY KEY, email varchar(80) NOT NULL UNIQUE, vip boolean DEFAULT false);
        CREATE TABLE sales.orders (id bigint GENERATED ALWAYS AS IDENTITY, customer_id int REFERENCES customers, total numeric(10, 2));
        CREATE VIEW sales.big AS SELECT id FROM sales.orders WHERE total > 100;
        CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM customers;
        COMMENT ON TABLE customers IS 'People who buy.'; COMMENT ON COLUMN customers.email IS 'Where to write.';
        INSERT INTO customers VALUES (1, 'a'), (2, 'b');
    """)
    [report] = catalog.crawl(pg.url).sources
    assert (report.objects_listed, report.objects_catalogued, report.problems) == (4, 4, ())
    assert rows(catalog, "SELECT name, kind, native_kind, format, uri FROM datasets ORDER BY name") == [
        ("shop.public.customers", "table", "table", "postgresql", f"{pg.uri}/public/customers"),
        ("shop.public.totals", "view", "materialized view", "postgresql", f"{pg.uri}/public/totals"),
        ("shop.sales.big", "view", "view", "postgresql", f"{pg.uri}/sales/big"),
        ("shop.sales.orders", "table", "table", "postgresql", f"{pg.uri}/sales/orders"),
    ]
    customers = catalog.dataset(f"{pg.reader_url}/public/customers")
    assert (customers.description, customers.row_count, customers.row_count_is_exact) == ("People who buy.", 2, False)
    assert customers.size_bytes == pg.run("SELECT pg_total_relation_size('customers')")[0][0]
    assert customers.columns().project(
        "column_name, data_type, native_type, is_nullable, default_value, description"
    ).fetchall() == [
        ("id", "INTEGER", "integer", False, None, None),
        ("email", "VARCHAR", "character varying(80)", False, None, "Where to write."),
        ("vip", "BOOLEAN", "boolean", True, "false", None),
    ]
    assert customers.relationships().project("* EXCLUDE (name)").fetchall() == [
        ("shop.public.customers", "primary", ["id"], None, None),
        ("shop.public.customers", "unique", ["email"], None, None),
        ("shop.sales.orders", "foreign", ["customer_id"], "shop.public.customers", ["id"]),
    ]
    assert "FROM sales.orders" in catalog.dataset("big").definition
    shown = run("show", "customers").stdout + run("show", "big").stdout
    assert all(
        text in shown for text in ("about 2 rows", "character varying(80)", "shop.sales.orders", "FROM sales.orders")
    )

    assert catalog.crawl().changed == ()
    catalog.set("customers", description="Mine.")
    catalog.crawl(exact=True)
    assert row(catalog, "SELECT description, row_count_is_exact FROM datasets WHERE name LIKE '%customers'") == {
        "description": "Mine.",
        "row_count_is_exact": True,
    }
    assert catalog.dataset("big").row_count == 0


TYPES = {
    "smallint": "SMALLINT", "real": "FLOAT", "numeric": "DOUBLE", "numeric(12,3)": "DECIMAL(12,3)", "numeric(60,2)": "DOUBLE",
    "timestamptz(3)": "TIMESTAMP WITH TIME ZONE", "timestamp": "TIMESTAMP", "interval day": "INTERVAL", "uuid": "UUID",
    "jsonb": "JSON", "bytea": "BLOB", "int[]": "INTEGER[]", "numeric(5,1)[]": "DECIMAL(5,1)[]", "point": "VARCHAR",
    "tsvector": "VARCHAR", "mood": "VARCHAR", "price": "DECIMAL(8,2)", "pair": "STRUCT(a INTEGER, b VARCHAR)",
}  # fmt: skip


def test_types(catalog, pg):
    columns = ", ".join(f'"{native}" {native}' for native in TYPES)
    pg.run(
        f"CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(8,2); CREATE TYPE pair AS (a int, b text); CREATE TABLE t ({columns})"
    )
    catalog.crawl(pg.url)
    assert types(catalog, "t") == TYPES | {"pair.a": "INTEGER", "pair.b": "VARCHAR"}


def test_names_keep_their_identity(catalog, pg):
    pg.run(
        """CREATE TABLE "Users" (a int); CREATE TABLE users (b int); CREATE SCHEMA "x.y"; CREATE TABLE "x.y"."it's ""100%"" /odd" (c int)"""
    )
    catalog.crawl(pg.url, exact=True)
    odd = 'shop."x.y"."it\'s ""100%"" /odd"'
    assert active(catalog) == [odd, "shop.public.Users", "shop.public.users"]
    assert [list(types(catalog, name)) for name in ("Users", "users", 'public."Users"', catalog.dataset(odd).uri)] == [
        ["a"],
        ["b"],
        ["a"],
        ["c"],
    ]
    assert values(catalog, "SELECT DISTINCT row_count FROM datasets") == [0]


def test_a_partitioned_table_is_one_dataset(catalog, pg):
    pg.run("""
        CREATE TABLE events (day date, n int) PARTITION BY RANGE (day);
        CREATE TABLE events_a PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01') PARTITION BY HASH (n);
        CREATE TABLE events_a0 PARTITION OF events_a FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE events_b PARTITION OF events DEFAULT;
        INSERT INTO events VALUES ('2024-05-05', 1), ('2026-01-01', 2), ('2026-01-02', 3);
    """)
    catalog.crawl(pg.url)
    assert rows(catalog, "SELECT name, partition_keys, row_count FROM datasets") == [("shop.public.events", ["day"], 3)]
    pg.run("INSERT INTO events VALUES ('2024-06-06', 4)")
    catalog.crawl()
    assert last_seen(catalog, "events") is not None


def test_a_partition_s_name_means_its_table(catalog, pg, tmp_path):
    pg.run("""
        CREATE SCHEMA parts;
        CREATE TABLE ev (n int PRIMARY KEY) PARTITION BY RANGE (n);
        CREATE TABLE ev_lo PARTITION OF ev FOR VALUES FROM (0) TO (10) PARTITION BY HASH (n);
        CREATE TABLE parts."Ev 0" PARTITION OF ev_lo FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE ev_mid PARTITION OF ev FOR VALUES FROM (10) TO (20);
        CREATE TABLE ev_hi PARTITION OF ev DEFAULT;
        CREATE TABLE landing (n int); CREATE TABLE report (n int REFERENCES ev_lo);
        CREATE VIEW recent AS SELECT n FROM parts."Ev 0";
    """)
    (tmp_path / "load.sql").write_text("INSERT INTO ev_hi SELECT n FROM landing")
    namespace = f"postgres://127.0.0.1:{pg.server.port}"
    read, written = ({"namespace": namespace, "name": f"shop.public.{name}"} for name in ("ev_mid", "report"))
    event = {"eventType": "COMPLETE", "eventTime": "2026-01-05T10:00:00Z", "inputs": [read], "outputs": [written]}
    event |= {"run": {"runId": "00000000-0000-4000-8000-000000000001"}, "job": {"namespace": "etl", "name": "sum"}}
    (tmp_path / "run.json").write_text(json.dumps(event))
    catalog.crawl(pg.url)
    catalog.ingest("load.sql", "run.json", source="shop")

    def edges():
        return sorted(
            values(catalog, "SELECT replace(upstream || '>' || downstream, 'shop.public.', '') FROM lineage_edges")
        )

    assert (edges(), len(active(catalog))) == (["ev>recent", "ev>report", "landing>ev"], 4)
    assert ("shop.public.landing", "n") in rows(catalog, "SELECT upstream, upstream_column FROM column_lineage")
    assert values(catalog, "SELECT DISTINCT referenced_dataset FROM relationships WHERE kind = 'foreign'") == [
        "shop.public.ev"
    ]
    pg.run("DROP TABLE ev_mid; ALTER TABLE ev DETACH PARTITION ev_hi")
    catalog.crawl()
    assert edges() == ["ev>recent", "ev>report", "landing>ev_hi"]


def test_a_table_has_the_rows_of_those_that_inherit_from_it(catalog, pg):
    """A hypertable is such a table, whose children lie in a schema of TimescaleDB's."""
    pg.run("""
        CREATE SCHEMA _timescaledb_internal;
        CREATE TABLE hyper (n int); CREATE TABLE _timescaledb_internal._hyper_1_1_chunk () INHERITS (hyper);
        CREATE TABLE top (n int); CREATE TABLE a () INHERITS (top); CREATE TABLE b () INHERITS (top);
        CREATE TABLE ab () INHERITS (a, b);
        INSERT INTO _timescaledb_internal._hyper_1_1_chunk VALUES (1), (2);
        INSERT INTO a VALUES (1); INSERT INTO ab VALUES (2), (3);
    """)
    catalog.crawl(pg.url)
    counts = dict(rows(catalog, "SELECT name[13:], row_count FROM datasets"))
    assert counts == {"hyper": 2, "top": 3, "a": 3, "b": 2, "ab": 2}
    pg.run("""CREATE TABLE _timescaledb_internal._hyper_1_2_chunk () INHERITS (hyper);
        INSERT INTO _timescaledb_internal._hyper_1_2_chunk VALUES (3); INSERT INTO a VALUES (4)""")
    catalog.crawl()
    assert values(catalog, "SELECT dataset[13:] FROM freshness WHERE last_seen IS NOT NULL ORDER BY 1") == [
        "a",
        "hyper",
        "top",
    ]


@pytest.mark.parametrize(
    ("encoding", "sound", "stray"), [("SQL_ASCII", "é".encode(), b"\xe9"), ("WIN1252", b"\xe9", b"\x81")]
)
def test_a_stray_byte_in_a_database_that_is_not_utf8(catalog, pg, encoding, sound, stray):
    pg.run(f"CREATE DATABASE old_{encoding} ENCODING '{encoding}' TEMPLATE template0")
    with pg.server.connect(name := f"old_{encoding.lower()}") as old:
        old.execute(f"SET client_encoding = '{encoding}'")
        script = b"""CREATE TABLE "t@!" ("c@!" text DEFAULT '@!', tags text[]); COMMENT ON TABLE "t@!" IS '@!';
            COMMENT ON COLUMN "t@!".tags IS '@!'; INSERT INTO "t@!" VALUES ('@!', '{@!}');
            CREATE VIEW v AS SELECT "c@!" FROM "t@!" """
        old.execute(script.replace(b"@", sound).replace(b"!", stray))
    try:
        catalog.crawl(pg.url.replace("shop", name), exact=True, strict=True)
        text = f"é\\x{stray.hex()}"
        dataset = catalog.dataset(f"t{text}")
        assert (dataset.row_count, dataset.description, catalog.dataset("v").row_count) == (1, text, 1)
        assert (dataset.read()[f"c{text}"].tolist(), catalog.profile().failed) == ([text], {})
    finally:
        pg.run(f"DROP DATABASE {name} WITH (FORCE)")


def test_globs_and_scopes(catalog, pg):
    pg.run(
        "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.x (); CREATE TABLE a.tmp_1 (); CREATE TABLE b.y (); CREATE TABLE z ()"
    )
    [report] = catalog.crawl(pg.url, include=["a", "shop.b.*", "nothing"], exclude="tmp_*").sources
    assert (active(catalog), report.notices) == (["shop.a.x", "shop.b.y"], ("--include nothing matches nothing.",))
    pg.run("DROP TABLE a.x, b.y; CREATE TABLE a.w ()")
    assert catalog.crawl(f"{pg.url}/a").missing == ("shop.a.x",)
    assert active(catalog) == ["shop.a.w", "shop.b.y"]


def test_each_database_of_a_server_is_a_source(catalog, pg):
    pg.run("CREATE TABLE t ()")
    catalog.crawl(pg.url.removesuffix("/shop"))
    assert values(catalog, "SELECT name FROM sources ORDER BY 1") == ["postgres", "shop"]
    assert catalog.crawl().sources[1].datasets_found == 1


def test_schema_changes(catalog, pg):
    pg.run("CREATE TABLE t (a int, b varchar(50), c varchar(50), d int)")
    catalog.crawl(pg.url)
    pg.run("ALTER TABLE t ALTER a TYPE bigint, ALTER b TYPE varchar(20), ALTER c TYPE text, DROP d")
    catalog.crawl()
    assert rows(catalog, "SELECT column_name, change, new_type, is_breaking FROM schema_changes ORDER BY 1") == [
        ("a", "widened", "BIGINT", False),
        ("b", "narrowed", "character varying(20)", True),
        ("c", "widened", "text", False),
        ("d", "dropped", None, True),
    ]


ARRIVALS = {
    "an insert": ("INSERT INTO t VALUES (3)", True),
    "an update in place": ("UPDATE t SET n = n + 1", True),
    "a delete": ("DELETE FROM t WHERE n = 1", False),
    "a reset of the statistics": ("SELECT pg_stat_reset()", False),
    "a vacuum": ("VACUUM FULL ANALYZE t", False),
    "a table made again with as many rows": ("DROP TABLE t; CREATE TABLE t AS SELECT generate_series(1, 2) AS n", True),
}


@pytest.mark.parametrize(("change", "is_arrival"), ARRIVALS.values(), ids=ARRIVALS)
def test_arrivals(catalog, pg, change, is_arrival):
    pg.run("CREATE TABLE t AS SELECT generate_series(1, 2) AS n")
    catalog.crawl(pg.url)
    assert last_seen(catalog, "t") is None
    pg.run(change)
    catalog.crawl()
    assert (last_seen(catalog, "t") is not None) == is_arrival


def test_a_table_that_is_watched_in_vain_goes_stale(catalog, pg):
    pg.run("CREATE TABLE t AS SELECT 1 AS n")
    catalog.crawl(pg.url)
    catalog.set("t", expect="1s", stale_below=1)
    assert value(catalog, "SELECT status FROM freshness") == "unknown"
    time.sleep(1.1)
    catalog.crawl()
    assert rows(catalog, "SELECT status, last_seen FROM freshness") == [("stale", None)]


def test_a_freshness_column(catalog, pg):
    pg.run(
        "CREATE TABLE t (n int, updated_at timestamptz); INSERT INTO t VALUES (1, now() - interval '3 hours'), (2, '2999-01-01')"
    )
    catalog.crawl(pg.url)
    assert "Name one of these: updated_at" in run("set", "t", "--freshness-column", "n", status=2).stderr
    run("set", "t", "--freshness-column", "UPDATED_AT", "--expect", "1h")
    pg.run("UPDATE t SET n = n + 1")
    catalog.crawl()
    assert abs(datetime.now(UTC) - timedelta(hours=3) - last_seen(catalog, "t")) < timedelta(minutes=1)
    assert row(catalog, "SELECT status, score FROM freshness") == {
        "status": "stale",
        "score": pytest.approx(math.exp(-2), abs=0.01),
    }
    run("unset", "t", "--freshness-column")
    assert value(catalog, "SELECT status FROM freshness") == "fresh"


def test_geometry(catalog, postgis):
    postgis.run("""
        CREATE TABLE parcels (shape geometry(Polygon, 27700));
        INSERT INTO parcels VALUES (ST_MakeEnvelope(529000, 180000, 530000, 181000, 27700));
        CREATE TABLE loose (shape geometry); INSERT INTO loose VALUES ('SRID=4326;POINT Z(16 48 1)');
        CREATE TABLE nowhere (shape geometry); INSERT INTO nowhere VALUES ('POINT(5 5)');
        CREATE TABLE mixed (shape geometry); INSERT INTO mixed VALUES ('SRID=4326;POINT(139 35)'), ('SRID=3857;POINT(0 0)');
        CREATE TABLE flights (route geography(LineString)); INSERT INTO flights VALUES ('LINESTRING(170 60, -170 60)');
        CREATE TABLE unused (shape geometry(Point, 4326));
        CREATE TABLE plain (lon float, lat float); INSERT INTO plain VALUES (-9.1, 38.7), (999, 999);
        CREATE VIEW centres AS SELECT ST_Centroid(shape) AS centre FROM parcels;
    """)
    catalog.crawl(postgis.url)
    assert rows(
        catalog,
        "SELECT dataset[13:], crs, crs_status, geometry_types, round(west, 2), round(east, 2) FROM spatial_extents ORDER BY 1",
    ) == [
        ("centres", "EPSG:27700", "declared", ["Point"], -0.14, -0.14),
        ("flights", "EPSG:4326", "declared", ["LineString"], 170, -170),
        ("loose", "EPSG:4326", "declared", ["Point Z"], 16, 16),
        ("mixed", None, "mixed", ["Point"], 0, 139),
        ("nowhere", None, "unknown", ["Point"], None, None),
        ("parcels", "EPSG:27700", "declared", ["Polygon"], -0.14, -0.13),
        ("plain", "OGC:CRS84", "inferred", ["Point"], -9.1, -9.1),
        ("unused", "EPSG:4326", "declared", ["Point"], None, None),
    ]
    assert found_in(catalog, 179, 60.3, 180, 60.4) == ["shop.public.flights"]
    assert catalog.search(bbox=(0, 0, 1, 1)).unplaced == ("shop.public.nowhere",)


def test_an_area_search_finds_rows_that_came_after_the_statistics(catalog, postgis):
    postgis.run("CREATE TABLE t AS SELECT 'SRID=4326;POINT(16 48)'::geometry AS shape; ANALYZE t")
    catalog.crawl(postgis.url)
    postgis.run("INSERT INTO t VALUES ('SRID=4326;POINT(139 35)')")
    catalog.crawl()
    assert found_in(catalog, 138, 34, 140, 36) == ["shop.public.t"]


def test_an_extent_that_takes_too_long_is_recorded_as_such(catalog, postgis):
    postgis.run("CREATE VIEW slow AS SELECT ST_Point(1, 1, 4326) AS shape FROM pg_sleep(60)")
    [problem] = catalog.crawl(postgis.url, time_limit=0.2).problems
    assert (problem.kind, "--time-limit" in problem.message) == ("unplaced", True)
    assert catalog.search(bbox=(0, 0, 2, 2)).unplaced == ("shop.public.slow",)


def test_one_area_search_across_three_kinds_of_source(catalog, postgis, lake, shared):
    postgis.run("CREATE TABLE stops AS SELECT 'SRID=4326;POINT(-0.1367 51.5133)'::geometry AS shape")
    lake.write("pubs.parquet", geo_table(["POINT (529390 181020)"], "EPSG:27700"))
    lake.write("far.parquet", geo_table(["POINT (16 48)"]).rename_columns(["n", "geometry"]))
    catalog.crawl(postgis.url, lake, shared / "corpus/geopackage/sf/b_pump.gpkg")
    assert found_in(catalog, -0.14, 51.51, -0.13, 51.52) == ["b_pump.b_pump", "lake/pubs", "shop.public.stops"]


def test_a_crawl_is_a_good_guest(catalog, pg):
    def queries():
        sent = []
        with proxy(pg.server.port, lambda data: sent.append(data)) as port:
            lakecat.open(f"{port}.duckdb").crawl(f"postgresql://postgres@127.0.0.1:{port}/shop?sslmode=disable")
        return sent

    pg.run("CREATE TABLE t0 (id int PRIMARY KEY); CREATE VIEW v0 AS TABLE t0")
    few = queries()
    pg.run("".join(f"CREATE TABLE t{n} (id int REFERENCES t0); CREATE VIEW v{n} AS TABLE t{n};" for n in range(1, 30)))
    many = queries()
    assert len(many) == len(few)
    text = b" ".join(many).decode("latin-1")
    assert all(word in text for word in ("BEGIN READ ONLY", "statement_timeout", "lock_timeout"))
    assert pg.run("SELECT count(*) FROM pg_stat_user_tables WHERE last_analyze IS NOT NULL OR seq_scan > 30") == [(0,)]


def test_a_locked_table_keeps_its_schema(catalog, pg):
    pg.run("CREATE TABLE busy (a int DEFAULT 1); CREATE VIEW on_busy AS TABLE busy; CREATE TABLE idle (a int)")
    catalog.crawl(pg.url)
    checked = dict(rows(catalog, "SELECT dataset, checked_at FROM freshness"))
    pg.run("ALTER TABLE idle ADD b int")
    with pg.server.connect("shop") as other, other.transaction():
        other.execute("LOCK busy")
        [report] = catalog.crawl().sources
    assert (report.objects_listed, report.objects_catalogued, report.changed) == (3, 1, ("shop.public.idle",))
    assert rows(catalog, "SELECT dataset, contains(message, 'locked') FROM crawl_problems ORDER BY 1") == [
        ("shop.public.busy", True),
        ("shop.public.on_busy", True),
    ]
    assert types(catalog, "busy") == {"a": "INTEGER"}
    assert [name for name, at in rows(catalog, "SELECT dataset, checked_at FROM freshness") if at > checked[name]] == [
        "shop.public.idle"
    ]
    assert catalog.crawl().problems == ()


def test_a_table_that_is_dropped_during_the_crawl(catalog, pg, monkeypatch):
    pg.run("CREATE TABLE doomed (a int); CREATE TABLE other (a int)")
    catalog.crawl(pg.url)
    ask = engine.PostgreSQL.catalog_rows

    def drop_after_listing(connected, query, *arguments):
        if query is not engine._LISTING:
            pg.run("DROP TABLE IF EXISTS doomed")
        return ask(connected, query, *arguments)

    monkeypatch.setattr(engine.PostgreSQL, "catalog_rows", drop_after_listing)
    [problem] = catalog.crawl().problems
    assert "dropped" in problem.message
    assert types(catalog, "doomed") == {"a": "INTEGER"}
    assert catalog.crawl().missing == ("shop.public.doomed",)


def test_lost_rights_mark_nothing_missing(catalog, pg):
    pg.run(
        "CREATE SCHEMA s; CREATE TABLE s.t (a int); GRANT USAGE ON SCHEMA s TO reader; GRANT SELECT ON s.t TO reader"
    )
    assert catalog.crawl(pg.reader_url, exact=True).problems == ()
    pg.run("REVOKE USAGE ON SCHEMA s FROM reader")
    [problem] = catalog.crawl(pg.reader_url, exact=True).problems
    assert "Grant SELECT" in problem.message
    assert (active(catalog), types(catalog, "t")) == (["shop.s.t"], {"a": "INTEGER"})


def test_chinook(catalog, pg, shared):
    script = (shared / "corpus/databases/chinook/Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig")
    pg.run(re.split(r"\\c chinook;?", script)[1])
    catalog.crawl(pg.url, exact=True)
    assert_matches_information_schema(catalog, pg)
    for name, count in rows(catalog, "SELECT name, row_count FROM datasets"):
        assert pg.run(f"SELECT count(*) FROM {name}") == [(count,)]
    assert rows(catalog, "SELECT count(*), sum(row_count) FROM datasets") == [(11, 15607)]
    assert value(catalog, "SELECT count(*) FROM relationships WHERE kind = 'foreign'") == 11


def test_pagila(catalog, pg, shared):
    pg.run((shared / "corpus/databases/pagila/pagila-schema-v3.1.0.sql").read_text(encoding="utf-8"))
    assert catalog.crawl(pg.url, exact=True).problems == ()
    assert_matches_information_schema(catalog, pg)
    assert dict(rows(catalog, "SELECT native_kind, count(*) FROM datasets GROUP BY 1")) == {
        "table": 14,
        "partitioned table": 1,
        "view": 7,
        "materialized view": 1,
    }
    assert value(catalog, "SELECT count(definition) FROM datasets") == 8


def assert_matches_information_schema(catalog, pg):
    whole = "table_schema = 'public' AND table_name NOT IN (SELECT relname FROM pg_class WHERE relispartition)"
    expected = pg.run(
        f"SELECT 'shop.public.' || table_name, column_name::text, is_nullable = 'YES' FROM information_schema.columns WHERE {whole} ORDER BY table_name, ordinal_position"
    )
    found = rows(
        catalog,
        "SELECT dataset, column_name, is_nullable FROM columns JOIN datasets ON name = dataset WHERE native_kind != 'materialized view' ORDER BY dataset, position",
    )
    assert found == expected
    keys = pg.run(
        f"SELECT constraint_name::text FROM information_schema.table_constraints WHERE {whole} AND constraint_type LIKE '% KEY' ORDER BY 1"
    )
    assert rows(catalog, "SELECT name FROM relationships WHERE kind != 'unique' ORDER BY 1") == keys


def test_rasters_and_arrays_of_shapes_are_placed(catalog, postgis):
    postgis.run("""
        CREATE EXTENSION postgis_raster;
        CREATE TABLE heights AS SELECT ST_MakeEmptyRaster(10, 10, 20, 20, 1, -1, 0, 0, 4326) AS tile;
        CREATE TABLE routes (stops geography(Point)[]); INSERT INTO routes VALUES (ARRAY['POINT(25 15)', NULL]::geography[]);
    """)
    assert catalog.crawl(postgis.url).problems == ()
    assert rows(catalog, "SELECT column_name, west, south, east, north FROM spatial_extents ORDER BY dataset") == [
        ("tile", 20, 10, 30, 20),
        ("stops", 25, 15, 25, 15),
    ]
    assert found_in(catalog, 24, 14, 26, 16) == ["shop.public.heights", "shop.public.routes"]


def test_a_database_whose_name_looks_like_a_setting(catalog, pg):
    pg.run('CREATE DATABASE "a=b;c"')
    try:
        assert "a=b;c" in [report.source for report in catalog.crawl(pg.url.removesuffix("/shop")).sources]
    finally:
        pg.run('DROP DATABASE "a=b;c" WITH (FORCE)')
