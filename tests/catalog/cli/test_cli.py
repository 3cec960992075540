import csv
import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

import lakecat
from helpers import LAKECAT, geo_table, rows, run, run_json, value
from prebuilt import prebuilt

ANSWERS = [
    ("list",),
    ("show", "orders"),
    ("search", "--bbox", "-10,40,20,50"),
    ("sql", "FROM files"),
    ("freshness",),
    ("history",),
    ("history", "orders"),
]


@prebuilt
def crawled(catalog, lake):
    lake.write("raw/orders/day=1/part-0.parquet", geo_table(["POINT (16 48)"]))
    lake.write("raw/users.parquet", "id email")
    catalog.crawl(lake)


@pytest.mark.quick
def test_a_crawl_ends_with_what_happened(crawled, lake):
    (lake / "raw/users.parquet").unlink()
    lake.write("raw/orders/day=2/part-0.parquet", geo_table(["POINT (16 48)"]))
    lake.write("new/part-0.parquet")
    lake.write("notes.txt", b"a,b")
    result = run("crawl")
    assert result.stdout.splitlines()[1:] == [
        "  1 added, 1 changed, 1 missing, 1 skipped (1 .txt)",
        "  added     lake/new",
        "  changed   lake/raw/orders",
        "  missing   lake/raw/users",
    ]
    assert result.stderr == ""
    assert run_json("crawl")[0]["skipped"] == {".txt": 1}


def test_a_terminal_gets_a_progress_bar_and_wrapped_tables(crawled):
    def on_terminal(*arguments):
        ours, theirs = pty.openpty()
        with subprocess.Popen(
            [*LAKECAT, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "60"}
        ):
            os.close(theirs)
            output = b""
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    output += chunk
        os.close(ours)
        return output.decode()

    assert "Reading lake" in on_terminal("crawl", "--reread")
    lines = on_terminal("sql", "SELECT 1 AS a, repeat('x', 100) AS b").splitlines()
    assert (max(map(len, lines)), "".join(lines).count("x")) == (60, 100)


@pytest.mark.parametrize("command", ANSWERS, ids=" ".join)
def test_every_answer_has_three_formats_and_a_past(crawled, command):
    as_json = run_json(*command)
    as_csv = list(csv.DictReader(io.StringIO(run(*command, "--format", "csv").stdout)))
    assert len(as_json) == len(as_csv) > 0
    assert set(as_csv[0]) <= set(as_json[0])
    assert "lake" in run(*command).stdout or command[-1] == "orders"
    if "orders" in command:
        run(*command, "--as-of", "2001-01-01", status=2)
    else:
        assert run_json(*command, "--as-of", "2001-01-01") == []


def test_json_rows_are_named_like_the_views(crawled):
    for command, view in {
        ("list",): "datasets",
        ("freshness",): "freshness",
        ("history",): "commits",
        ("history", "users"): "changes",
    }.items():
        assert list(run_json(*command)[0]) == crawled.sql(f"FROM {view}").columns
    query = "SELECT 1.50 AS a, 'nan'::DOUBLE AS a, DATE '2025-01-31' AS c, 'x'::BLOB AS d, MAP {1: [true]} AS e"
    assert list(run_json("sql", query)[0].values()) == [1.5, "nan", "2025-01-31", "78", {"1": [True]}]


def test_csv_is_inert_in_a_spreadsheet(crawled):
    output = run(
        "sql", "SELECT '=1+1' AS \"@a\", -5 AS b, '-5.5' AS c, ' +x' AS d, e'a\\r=1' AS e", "--format", "csv"
    ).stdout
    assert list(csv.reader(io.StringIO(output, newline=""))) == [
        ["'@a", "b", "c", "d", "e"],
        ["'=1+1", "-5", "-5.5", "' +x", "a\r=1"],
    ]


def test_the_catalog_option(crawled, lake, monkeypatch):
    crawled.path.rename("team.duckdb")
    assert "lakecat crawl" in run("list", status=2).stderr
    assert run_json("-c", "team.duckdb", "list") == run_json("list", "-c", "team.duckdb") != []
    monkeypatch.setenv("LAKECAT_CATALOG", "team.duckdb")
    assert len(run_json("list")) == 2
    run("crawl", lake, "-c", "new/folder/own.duckdb")
    assert (Path("new/folder/own.duckdb").exists(), crawled.path.exists()) == (True, False)


@pytest.mark.quick
def test_output_to_a_file(crawled):
    assert run("list", "-o", "out.csv").stdout == ""
    assert Path("out.csv").read_text() == run("list", "--format", "csv").stdout
    assert "catalog itself" in run("list", "-o", "catalog.duckdb", status=2).stderr
    run("list", "-o", "new/folder/out.csv")
    assert Path("new/folder/out.csv").read_text() == Path("out.csv").read_text()
    run("list", "-o", "out.csv/below/out.csv", status=3)


@pytest.mark.parametrize(
    "query",
    [
        "DROP VIEW datasets",
        "DELETE FROM lakecat_store.dataset",
        "COPY (SELECT 1) TO 'catalog.duckdb'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'catalog.duckdb'",
        "SELECT 1; ATTACH 'other.duckdb'",
        "SET profiling_output = 'catalog.duckdb'; SELECT 1",
        "SELEKT",
        "FROM dataset",
        "SELECT 'x'::INT",
        "",
    ],
)
@pytest.mark.quick
def test_sql_only_reads_and_explains_mistakes(crawled, query):
    before = crawled.path.read_bytes()
    assert run("sql", query, status=2).stderr.startswith("Error: ")
    assert (crawled.path.read_bytes(), Path("other.duckdb").exists()) == (before, False)


@pytest.mark.parametrize(
    "query",
    [
        "DESCRIBE datasets",
        "SHOW TABLES",
        "EXPLAIN FROM datasets",
        "PIVOT datasets ON kind USING count(*) GROUP BY source",
        "SET VARIABLE as_of = '2999-01-01'; FROM freshness;",
    ],
)
def test_sql_that_reads(crawled, query):
    assert len(run("sql", "-", stdin=query.encode("utf-16")).stdout.splitlines()) > 1


def test_set_and_unset(crawled):
    run("set", "users", "--description", "People.", "--owner", "ana", "--tag", "b", "--expect", "90m")
    run("set", "users", "--tag", "a")
    run("set", "users", "--column", "EMAIL", "--tag", "personal", "--description", "Where to write.")
    commits = value(crawled, "SELECT count(*) FROM commits")
    assert "already" in run("set", "users", "--tag", "a").stderr
    assert value(crawled, "SELECT count(*) FROM commits") == commits
    run("crawl", "--reread")
    assert rows(crawled, "SELECT description, owner, tags FROM datasets WHERE owner NOTNULL") == [
        ("People.", "ana", ["a", "b"])
    ]
    assert rows(crawled, "SELECT column_name, tags FROM columns WHERE description NOTNULL") == [("email", ["personal"])]
    for found in (run_json("list", "--tag", "a"), run_json("list", "--owner", "Ana"), run_json("list", "raw/u*")):
        assert [dataset["name"] for dataset in found] == ["lake/raw/users"]
    assert [hit["dataset"] for hit in run_json("search", "PERSONAL", "people")] == ["lake/raw/users"]
    assert run_json("search", "people", "--bbox", "0,0,90,90") == []
    run("unset", "users", "--owner", "--tag", "b")
    assert (crawled.dataset("users").owner, crawled.dataset("users").tags) == (None, ["a"])
    latest = run_json("history", "--limit", "1")[0]["commit_id"]
    assert {change["attribute"] for change in run_json("history", "--commit", latest[:8])} == {"owner", "tag"}


def test_list_reads_its_filters_as_search_does(crawled):
    with duckdb.connect("shop.duckdb") as shop:
        shop.execute("CREATE TABLE user_roles (id INTEGER)")
    crawled.crawl("shop.duckdb")
    crawled.set("user_roles", tags="pii:email")
    assert [one["name"] for one in run_json("list", "user*")] == ["lake/raw/users", "shop.main.user_roles"]
    assert [one["name"] for one in run_json("list", "--tag", "PII")] == ["shop.main.user_roles"]
    assert run_json("list", "--tag", "pi") == []
    for ask in (crawled.list, crawled.freshness, crawled.search):
        with pytest.raises(lakecat.InputError, match="'gone' is not a status"):
            ask(status="gone")


@pytest.mark.parametrize(
    ("command", "message"),
    {
        "set users": "Say what to set",
        "set users --expect soon": "not a duration",
        "set users --stale-below 2": "from 0 to 1",
        "set users --owner=": "lakecat unset",
        "set users --column emial --tag x": "closest are: email",
        "set users --column email --owner ana": "whole dataset",
        "unset users": "Say what to unset",
        "forget nothing": "No dataset",
        "forget users --source": "Known sources: lake",
        "list --source lak": "Known sources: lake",
        "list --as-of 01/02/2026": "not a time",
        "search": "--bbox",
        "search --bbox 1,2,3": "west,south,east,north",
        "history --commit zz": "No commits",
        "lst": "No such command",
    }.items(),
)
@pytest.mark.quick
def test_wrong_input_exits_2_and_names_the_fix(crawled, command, message):
    assert message in run(*command.split(), status=2).stderr


def test_a_traceback_only_with_debug(crawled, monkeypatch):
    monkeypatch.setattr(lakecat.Catalog, "list", lambda *_, **__: 1 / 0)
    assert "--debug" in run("list", status=3).stderr
    assert ["Traceback" in run("list", *debug, status=3).stderr for debug in ([], ["--debug"])] == [False, True]


def test_a_closed_pipe_is_no_error(crawled):
    with subprocess.Popen(
        [*LAKECAT, "sql", "FROM range(50000)"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "allowed"), [(["--help"], set()), (["crawl", "--help"], set()), (["crawl"], {"duckdb"})]
)
def test_heavy_libraries_load_only_when_needed(crawled, arguments, allowed):
    trace = subprocess.run(
        [sys.executable, "-X", "importtime", *LAKECAT[1:], *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    heavy = {
        "duckdb",
        "pyarrow",
        "numpy",
        "pandas",
        "polars",
        "geopandas",
        "shapely",
        "pyproj",
        "boto3",
        "obstore",
        "rich",
    }
    assert loaded & heavy == allowed


def test_the_demo(catalog):
    output = run("demo", "--tour").stdout
    assert "$ lakecat freshness" in output
    story = (
        r"BREAKING +city/crm/customers.joined_on: dropped.*exit status 1.*acknowledged city/crm/customers.joined_on"
        r".*BREAKING +bikeshare.stations.docks: dropped.*dashboard:Capacity.capacity \(planning@city.example\)"
        r".*must be acknowledged by [^\n]*planning@city.example.*exit status 1"
        r".*email +pii:email.*newsletter +address +1.*address +mask +hash.*\n +0  [0-9a-f]{64}\n"
    )
    assert re.search(story, output, re.DOTALL)
    assert output.count("exit status 1") == 2
    trips = len(duckdb.read_parquet("lakecat-demo/city/mobility/trips/*/*.parquet").filter("customer_id = 7"))
    request = rf"customers +email +1 +exact.*\n.*trips +customer_id +{trips} +key.*\n.*exit status 3"
    assert re.search(request, output)
    assert dict(rows(catalog, "SELECT dataset, status FROM freshness WHERE score NOTNULL AND dataset ^@ 'city/'")) == {
        "city/environment/air_quality": "stale",
        "city/mobility/trips": "fresh",
        "city/crm/customers": "fresh",
        "city/raw/signups": "fresh",
    }
    assert re.search(r"signups +contact_email +0.*welcome +recipient +1", output, re.DOTALL)
    assert re.search(r"--license open\ndataset.*\ncity/imagery/orthophoto_2023 .*\n\n", output)

    # A second demo takes the first one's place, and its gate is shut again.
    screen = run("demo").output
    assert len(screen.splitlines()) <= 38  # `make demo` adds two
    assert max(map(len, screen.splitlines())) <= 100
    answers = r"city/crm/customers +parquet +425.*parcels .*EPSG:31256.*air_quality: stale \(root cause\).*--tour"
    assert re.search(answers, screen, re.DOTALL)
    assert catalog.diff("customers", against="lakecat-demo/staging/customers.parquet").is_blocked
    assert value(catalog, "SELECT count(DISTINCT crs) FROM spatial_extents") == 3
    assert 0 < len(catalog.dataset("parcels").read(bbox=(16.36, 48.18, 16.39, 48.19))) < 100


def test_the_demo_leaves_real_things_alone(crawled):
    assert "-c demo.duckdb" in run("demo", status=2).stderr
    Path("mine/city").mkdir(parents=True)
    assert "did not make it" in run("demo", "mine", "-c", "demo.duckdb", status=2).stderr


COMPLETIONS = {
    "a command": ("lakecat fresh", ["freshness"]),
    "an option": ("lakecat show --as", ["--as-of"]),
    "a dataset": ("lakecat -c team.duckdb show lake/o", ["lake/orders"]),
    "with no catalog": ("lakecat show lake/o", []),
}


def test_bash_completes(lake):
    lake.write("orders.parquet")
    run("crawl", lake, "-c", "team.duckdb")
    script = """eval "$(_LAKECAT_COMPLETE=bash_source lakecat)"
        COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _lakecat_completion lakecat; echo "${COMPREPLY[@]}" """
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for typed, expected in COMPLETIONS.values():
        offered = subprocess.check_output(["bash", "-c", script, typed], env=os.environ | {"PATH": path}, text=True)
        assert offered.split() == expected
