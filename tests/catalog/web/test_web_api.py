"""The JSON API of a real server."""

import csv
import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import duckdb
import pytest

import lakecat
from helpers import rows, run_json, values
from lakecat.cells import json_value
from lakecat.sort_orders import SORT_ORDERS
from serving import Server
from town import FORMULA, MARKUP, NEIGHBOURS, ODD_NAME

pytest.importorskip("starlette")
from lakecat.web.api import ROUTES

ROOT = Path(__file__).parents[3]
ODD = f"lake/odd/{ODD_NAME}"


def test_every_route_is_documented():
    text = (ROOT / "docs/reference/web.md").read_text(encoding="utf-8")
    names = [route.path.removeprefix("/api/v1") or "/api/v1" for route in ROUTES]
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("view", SORT_ORDERS)
def test_a_listing_is_its_view(site, view):
    relation = site.catalog.sql(f"FROM {view}")
    answer = site.ask(view, limit=10_000)
    assert answer["total"] == len(answer["items"]) == len(relation.fetchall())
    assert all(list(item) == relation.columns for item in answer["items"])


def test_pages_neither_overlap_nor_leave_gaps(site):
    names, offset = [], 0
    while offset is not None:
        page = site.ask("datasets", limit=150, offset=offset)
        names += [item["name"] for item in page["items"]]
        offset = page["next_offset"]
    assert names == values(site.catalog, "SELECT name FROM datasets ORDER BY name")
    nothing = {"items": [], "total": len(names), "next_offset": None}
    assert site.ask("datasets", offset=5000) == site.ask("datasets", limit=0) == nothing


FILTERS = {
    "text": ("datasets", {"owner": "land@example.com"}, "name", ["lake/parcels"]),
    "any of two": ("datasets", {"kind": ["dashboard", "table"]}, "name", ["board", "shop.customers", "shop.orders"]),
    "a list": ("datasets", {"tags": "gold"}, "name", ["lake/trips"]),
    "a truth value": ("columns", {"is_partition": "true"}, "column_name", ["day"]),
    "the ending of a name": ("columns", {"dataset": "sensors"}, "column_name", ["sensor", "reading"]),
    "quotes and markup": ("columns", {"dataset": ODD}, "column_name", ["id", "geometry", MARKUP]),
    "SQL": ("datasets", {"name": "' OR true --"}, "name", []),
    "one dataset's schema": ("schema_changes", {"dataset": "trips"}, "column_name", ["coupon"]),
    "one dataset's changes": ("changes", {"dataset": "trips", "attribute": "row_count"}, "new_value", ["7", "6"]),
    "everyone's changes": ("changes", {"attribute": "name", "new_value": [ODD, "' OR true --"]}, "dataset", [ODD]),
}


@pytest.mark.parametrize(("view", "filters", "column", "expected"), FILTERS.values(), ids=FILTERS)
def test_filters(site, view, filters, column, expected):
    assert site.column(view, column, **filters) == expected


@pytest.mark.parametrize("name", ["lake/trips", "marts.revenue"])
def test_one_datasets_history_is_its_part_of_the_whole(site, name):
    whole = rows(site.catalog, "FROM changes WHERE dataset = ? ORDER BY ALL", name)
    assert site.catalog.history(name).order("ALL").fetchall() == whole != []


MISTAKES = {
    "misspelt filter": ("datasets", {"ownr": "x"}, 400, "There are: name, source"),
    "negative limit": ("datasets", {"limit": -1}, 400, "from 0 to 10000"),
    "huge offset": ("search", {"offset": 10**30}, 400, "whole number"),
    "no name": ("dataset", {}, 400, "?name="),
    "two names": ("dataset", {"name": ["a", "b"]}, 400, "only once"),
    "NUL": ("dataset", {"name": "a\0b"}, 404, "No dataset"),
    "unknown dataset in a filter": ("findings", {"dataset": "tripz"}, 404, "lake/trips"),
    "unknown column": ("lineage", {"dataset": "trips", "column": "fair"}, 400, "fare"),
    "direction": ("lineage", {"dataset": "trips", "direction": "up"}, 400, "upstream"),
    "box": ("search", {"bbox": "1,2,3"}, 400, "west"),
    "a file as a shape": ("search", {"intersects": __file__}, 400, "WKT"),
    "a file as a CRS": ("search", {"bbox": "1,2,3,4", "bbox_crs": "+init=./grid"}, 400, "EPSG"),
    "long search": ("search", {"q": "a" * 501}, 400, "500 characters"),
    "time": ("datasets", {"as_of": "teatime"}, 400, "teatime"),
    "route": ("nothing", {}, 404, "Not Found"),
}


@pytest.mark.parametrize(("route", "parameters", "status", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_explained(site, route, parameters, status, words):
    assert words.lower() in site.ask(route, status, **parameters)["error"].lower()


def test_an_unknown_dataset_comes_with_candidates(site):
    assert site.ask("dataset", 404, name="tripz")["candidates"][0] == "lake/trips"


def test_search_is_that_of_python(site):
    answer = site.ask("search", q="report", limit=20, offset=10, facets="true")
    expected = site.catalog.search("report", limit=20, offset=10)
    assert [hit["dataset"] for hit in answer["items"]] == [hit.dataset for hit in expected]
    assert (answer["total"], answer["next_offset"], answer["facets"]) == (NEIGHBOURS, 30, expected.facets())
    for area in ({"place": "Austria"}, {"near": "16.3,48.2", "radius": "5km"}, {"intersects": "POINT (16.3 48.2)"}):
        assert site.column("search", "dataset", **area) == ["lake/parcels"]


def test_a_dataset_is_as_the_command_shows_it(site):
    answer, shown = site.ask("dataset", name="orders"), run_json("show", "orders", "-c", site.catalog.path)
    shown = shown[0] if isinstance(shown, list) else shown
    assert answer == {name: shown[name] for name in answer}
    assert answer["relationships"][-1]["referenced_dataset"] == "shop.customers"


def test_the_timeline(site):
    timeline = site.ask("timeline", dataset="trips")
    assert [point["row_count"] for point in timeline["sizes"]] == [6, 7]
    assert [point["row_count"] for point in timeline["written"]] == [2, 4, 6, 7]
    assert len(timeline["arrivals"]) == 4


def test_footprints_in_a_box(site):
    assert site.column("footprints", "west", dataset="parcels") == pytest.approx([16.2, 16.4])
    assert site.column("footprints", "west", dataset="parcels", bbox="16.5,48,17,49") == pytest.approx([16.4])


def test_lineage_comes_nearest_first(site):
    page = site.ask("lineage", dataset="hub", direction="downstream", limit=NEIGHBOURS)
    assert ({edge["depth"] for edge in page["items"]}, page["total"]) == ({1}, NEIGHBOURS + 12)
    assert len(page["datasets"]) == NEIGHBOURS + 1
    assert site.column("impact", "column_name", dataset="trips", column="fare") == ["total", "income"]
    assert site.column("why", "dataset", dataset="board") == ["lake/sensors"]
    assert site.column("hubs", "dataset", limit=1) == ["hub"]


def test_the_past(site):
    first = min(site.column("commits", "committed_at"))
    assert site.ask("dataset", name="trips", as_of=first)["row_count"] == 6
    assert site.ask("sql", query="SELECT count(owner) AS n FROM datasets", as_of=first)["items"] == [{"n": 0}]


SNIPPETS = {
    "partitions whose columns differ": ("trips", 7, ["DuckDB", "polars", "lakecat"]),
    "GeoParquet in parts": ("parcels", 2, ["DuckDB", "polars", "GeoPandas", "lakecat"]),
    "quotes in the path": (ODD, 1, ["DuckDB", "polars", "GeoPandas", "lakecat"]),
}


@pytest.mark.parametrize(("name", "count", "tools"), SNIPPETS.values(), ids=SNIPPETS)
def test_the_code_to_copy_loads_the_rows(site, name, count, tools):
    def loaded(snippet):
        if snippet["language"] == "sql":
            return duckdb.connect().sql(snippet["code"]).fetchall()
        exec(snippet["code"], scope := {})
        return scope["frame"].collect() if snippet["tool"] == "polars" else scope["frame"]

    snippets = site.ask("snippets", dataset=name)["items"]
    assert {snippet["tool"]: len(loaded(snippet)) for snippet in snippets} == dict.fromkeys(tools, count)


def test_the_code_for_a_table(site):
    code = {snippet["tool"]: snippet["code"] for snippet in site.ask("snippets", dataset="customers")["items"]}
    exec(code["polars"], scope := {})
    assert scope["frame"].rows() == [(1, "Wien")]
    assert site.ask("snippets", dataset="hub")["items"] == []


def test_sql_is_paged_and_exact(site):
    query = "SELECT range AS n, 9007199254740993 AS n, 'nan'::DOUBLE AS x, [DATE '2026-01-01'] AS days FROM range(5)"
    reply = site.request("/api/v1/sql", json.dumps({"query": query, "limit": 1, "offset": 3}))
    row = {"n": 3, "n_1": 9007199254740993, "x": "nan", "days": ["2026-01-01"]}
    assert reply.json == {"columns": list(row), "items": [row], "next_offset": 4}


REFUSED_SQL = {
    "a write": ("DROP VIEW datasets", "Only one SELECT"),
    "two statements": ("SELECT 1; SELECT 2", "Only one SELECT"),
    "a setting": ("SET enable_external_access = true", "Only one SELECT"),
    "a setting after a variable": ("SET VARIABLE a = 1; SET threads = 9; SELECT 1", "Only one SELECT"),
    "a file in a variable": (
        "SET VARIABLE a = (FROM read_text('{folder}/lakecat.yaml')); SELECT 1",
        "no access to files",
    ),
    "a variable alone": ("SET VARIABLE a = 1;", "Follow it with"),
    "an extension": ("LOAD httpfs", "Only one SELECT"),
    "a copy": ("COPY datasets TO '{folder}/out.csv'", "Only one SELECT"),
    "a file by function": ("FROM read_text('{folder}/lakecat.yaml')", "no access to files"),
    "a file by name": ("FROM '{folder}/lake/sensors.parquet'", "no access to files"),
    "a URL": ("FROM read_csv('{url}/healthz')", "no access to files"),
    "SQL in a string": ("FROM query('FROM duckdb_settings()')", "no access to files"),
    "a function with effects": ("FROM enable_logging()", "no access to files"),
    "too much memory": ("SELECT len(range(2000000000))", "(?i)memory|MB"),
    "a typo": ("FROM freshnes", "freshness"),
}


@pytest.mark.parametrize(("query", "words"), REFUSED_SQL.values(), ids=REFUSED_SQL)
def test_sql_keeps_to_the_catalog(site, query, words):
    query = query.format(folder=site.catalog.path.parent, url=site.url)
    assert re.search(words, site.ask("sql", 400, query=query)["error"])


def test_sql_takes_variables(site):
    query = "-- Both\nset variable dataset = 'trips';\nSET VARIABLE mark TO 'a;''b';\nSELECT min(dataset) AS d, getvariable('mark') AS m FROM downstream"
    assert site.ask("sql", query=query)["items"] == [{"d": "marts.revenue", "m": "a;'b"}]


def test_sql_has_a_time_limit(site):
    with pytest.raises(lakecat.InputError, match=r"more than 0\.2 s"):
        site.catalog.limited_sql("SELECT sum(hash(range)) FROM range(1e15::BIGINT)", time_limit=0.2)


def test_the_whole_history_has_a_time_limit(catalog, lake):
    lake.write("orders.parquet")
    catalog.crawl(lake)
    catalog.close()
    with duckdb.connect(catalog.path) as stock:
        stock.execute("CREATE OR REPLACE VIEW changes AS SELECT now() AS committed_at, range FROM range(1e15::BIGINT)")
    with Server(catalog) as server:
        assert "more than 5 s" in server.ask("changes", 400)["error"]


def test_sql_has_a_limit_of_rows(site):
    answer = site.ask("sql", query="FROM range(1e15::BIGINT)")
    assert (len(answer["items"]), answer["next_offset"]) == (1000, 1000)
    assert "from 0 to 100000" in site.ask("sql", 400, query="SELECT 1", limit=100_001)["error"]


BODIES = {
    "cut off": ("{", 400),
    "a list": ("[]", 400),
    "a number": ('{"query": 1}', 400),
    "huge": (" " * 2**20 + "1", 413),
}


@pytest.mark.parametrize(("body", "status"), BODIES.values(), ids=BODIES)
def test_a_bad_body(site, body, status):
    reply = site.request("/api/v1/sql", body)
    assert (reply.status, list(reply.json)) == (status, ["error"])


def test_a_spreadsheet_gets_no_formula(site):
    query = (
        """SELECT description AS "=head", -5 AS n, ' @x' AS a, '+1+1' AS b FROM datasets WHERE name = 'lake/parcels'"""
    )
    assert list(csv.reader(io.StringIO(site.ask("sql", query=query, format="csv")))) == [
        ["'=head", "n", "a", "b"],
        [f"'{FORMULA}", "-5", "' @x", "'+1+1"],
    ]


def test_the_views_document_themselves(site):
    views = {view["name"]: view for view in site.ask("views", limit=1000)["items"]}
    assert views["downstream_of"]["kind"] == "macro"
    assert all(column["description"] for column in views["freshness"]["columns"])


def test_outlines_are_fetched_once(site):
    reply = site.request("/api/v1/outlines")
    assert "Austria" in {feature["properties"]["name"] for feature in reply.json["features"]}
    assert site.request("/api/v1/outlines", headers={"If-None-Match": reply.headers["ETag"]}).status == 304


def test_metrics_and_health(site):
    from prometheus_client.parser import text_string_to_metric_families

    families = text_string_to_metric_families(site.request("/metrics").text)
    assert "lake/sensors" in {sample.labels.get("dataset") for family in families for sample in family.samples}
    assert site.request("/healthz").json == {"status": "ok"}
    health = site.ask("health")
    assert (health["freshness"]["stale"], health["freshness"]["fresh"]) == (2, 1)
    assert sum(one["count"] for one in health["findings"]) == site.ask("findings", limit=0)["total"]


def test_a_crawl_shows_at_once_and_troubles_no_reader(site, catalog, lake):
    shutil.copyfile(site.catalog.path, catalog.path)
    lake.write("arrivals/part.parquet")
    with Server(catalog) as server, ThreadPoolExecutor(9) as clients:
        before = server.ask("freshness")["total"]
        crawling = clients.submit(catalog.crawl, lake, name="new")
        while wait([crawling], timeout=0.5).not_done:
            list(clients.map(lambda name: server.ask("files", dataset=name), ["trips", "parcels"] * 4))
        crawling.result()
        assert server.ask("freshness")["total"] == before + 1
        assert server.ask("")["committed_at"] == json_value(max(values(catalog, "SELECT committed_at FROM commits")))

        catalog.path.rename("elsewhere")
        assert server.request("/healthz").status == 503
        assert "no catalog" in server.ask("freshness", 503)["error"]
        Path("elsewhere").rename(catalog.path)
        assert server.request("/healthz").status == 200
