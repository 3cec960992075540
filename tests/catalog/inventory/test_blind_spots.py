"""An answer is complete, or ends by saying what it could not see."""

import json
import os
import shlex
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

import lakecat
from events import dataset, event, ingest, ingest_sql
from helpers import Lake, geo_table, rows, run, values
from lakecat.mcp.tools import Tools
from lakecat_crawlers.lake.skipped_files import SkippedFiles

pytestmark = pytest.mark.slow
DAYS = pa.table({"id": [1], "day": [date(2026, 3, 1)]})


@pytest.fixture(scope="module")
def partly_seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blind")
    lake, catalog = Lake(folder / "lake"), lakecat.open(folder / "catalog.duckdb")
    for name in ("orders", "totals", "alone"):
        lake.write(f"{name}/part-0.parquet", DAYS)
    lake.write("untimed/part-0.parquet", "id")
    lake.write("nowhere/part-0.parquet", geo_table(["POINT (500000 100000)"], crs=None))
    lake.write("orders/part-1.parquet", b"PAR1 and no more")
    for path in ("raw zone/day=1/a.xml", "raw zone/day=2/b.xml", "logs/events.log"):
        lake.write(path, b"1")
    catalog.crawl(lake)
    catalog.profile("alone")
    orders, totals = (dataset(str(lake / name), "file") for name in ("orders", "totals"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        ingest(catalog, event("sum_up", [orders, dataset("rates", "sftp://bank")], [totals]))
        ingest_sql(catalog, "INSERT INTO SELECT FROM WHERE (", "broken.sql")
    return catalog


def kinds(spots):
    return {spot.kind for spot in spots}


def test_the_view_has_a_row_for_each_thing_that_was_not_seen(partly_seen):
    found = rows(partly_seen, "SELECT kind, coalesce(dataset, parse_filename(uri)) FROM blind_spots")
    unsampled = [("unsampled", f"lake/{name}") for name in ("nowhere", "orders", "totals", "untimed")]
    assert sorted(found) == [
        ("no_column_lineage", "lake/totals"),
        ("no_time", "lake/nowhere"),
        ("no_time", "lake/untimed"),
        ("partial_count", "lake/orders"),
        ("skipped_files", "logs"),
        ("skipped_files", "raw zone"),
        ("unplaced", "lake/nowhere"),
        ("unread", "part-1.parquet"),
        *unsampled,
        ("untraced_sql", "broken.sql"),
        ("unwatched", "sftp://bank/rates"),
    ]
    assert values(partly_seen, "SELECT message FROM blind_spots WHERE uri LIKE '%raw zone'")[0].startswith("2 .xml")
    assert "skipped" not in values(partly_seen, "SELECT kind FROM crawl_problems")


COMMANDS = {
    "impact orders": ["broken.sql"],
    "impact orders --column id": ["broken.sql", "sum_up"],
    "impact alone --column id": ["broken.sql"],
    "lineage totals --upstream --column id --format json": ["broken.sql", "sum_up"],
    "lineage orders --upstream --column id --format dot": ["broken.sql"],
    "why totals": ["broken.sql", "part-1.parquet", "rates"],
    "why alone --format csv": ["broken.sql"],
    "search absent": [".log", ".xml", "part-1.parquet"],
    "search --owner ana": [],
    "search nowhere --bbox 0,0,1,1": [".log", ".xml", "part-1.parquet", "could not be placed"],
    "search untimed --during 2026": [".log", ".xml", "part-1.parquet", "no column of dates"],
    "search totals --tag pii": [".log", ".xml", "part-1.parquet", "lakecat profile lake/totals"],
    "search totals --tag gold --data-format parquet": ["part-1.parquet"],
    "report coverage --format json": [".log", ".xml", "part-1.parquet", "broken.sql", "row count"],
    "diff alone --against totals": [],
    "diff orders --against totals": ["part-1.parquet"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_ends_with_just_the_blind_spots_of_its_answer(partly_seen, command):
    result = run(*command.split(), "-c", partly_seen.path)
    lines = [line for line in result.stderr.splitlines() if line.startswith("Blind spot: ")]
    assert len(lines) == len(COMMANDS[command]), result.stderr
    assert all(wanted in line for wanted, line in zip(COMMANDS[command], lines, strict=True)), result.stderr
    assert "Blind spot" not in result.stdout
    if "json" in command:
        json.loads(result.stdout)


def test_a_breaking_change_may_affect_more_than_is_known(partly_seen):
    assert kinds(partly_seen.diff("orders", against="untimed").blind_spots) == {
        "unread",
        "untraced_sql",
        "no_column_lineage",
    }


def test_folders_with_a_word_of_the_search_come_first(partly_seen):
    assert partly_seen.search("Zone").blind_spots[0].uri.endswith("raw zone")


def test_an_assistant_is_told_too(partly_seen):
    tools = Tools(partly_seen)
    assert "sum_up" in tools.impact("orders", column="id")["blind_spots"][-1]
    assert "sum_up" in tools.lineage("totals", column="id")["blind_spots"][-1]
    assert "rates" in tools.why("totals")["blind_spots"][-1]
    assert ".xml" in tools.search("zone")["blind_spots"][0]
    assert "never sampled" in tools.describe("untimed")["blind_spots"][0]
    assert tools.describe("alone")["blind_spots"] == []


def test_the_commands_that_are_named_remove_the_blind_spots(catalog, lake):
    lake.write("my trips/part-0.parquet", DAYS, write_statistics=False)
    lake.write("raw/a.xml", b"1")
    catalog.crawl(lake, strict=True)
    before = values(catalog, "SELECT max(committed_at) FROM commits")[0]
    assert not catalog.search(during="2026")
    remedies = values(catalog, "SELECT DISTINCT regexp_extract(message, ': lakecat (.*)', 1) FROM blind_spots")
    assert len(remedies) == 2
    for remedy in remedies:
        run(*shlex.split(remedy), "-c", catalog.path)
    assert rows(catalog, "FROM blind_spots") == []
    assert [hit.dataset for hit in catalog.search(during="2026")] == ["lake/my trips"]
    for command in ("search absent", "impact 'my trips'", "why 'my trips'", "lineage 'my trips'", "report"):
        assert "Blind spot" not in run(*shlex.split(command), "-c", catalog.path).stderr
    assert kinds(lakecat.open(catalog.path, as_of=before).blind_spots()) == {"skipped_files"}


def test_no_advice_would_exclude_data(catalog, lake):
    lake.write("app/package.json", b'{"name": "app", "version": "1"}')
    lake.write("app/settings.json", b'{"debug": true}')
    for advice in ("'*.json'", "GLOB", "GLOB"):
        catalog.crawl(lake)
        assert [spot.message.rpartition("--exclude ")[2] for spot in catalog.blind_spots()] == [advice]
        if advice != "GLOB":
            lake.write("orders.json", b'[{"id": 1}, {"id": 2}]')


def test_a_crawl_of_one_folder_keeps_what_was_skipped_in_the_others(catalog, lake):
    for path in ("a/x.xml", "a/x.parquet", "b/y.xml"):
        lake.write(path)
    catalog.crawl(lake)
    os.remove(lake / "a/x.xml")
    catalog.crawl(lake / "a")
    assert [Path(spot.uri).name for spot in catalog.blind_spots()] == ["b"]


def test_very_many_folders_are_counted_with_their_parents():
    skipped = SkippedFiles()
    for number in range(3000):
        skipped.add(f"photos/{'ab'[number % 2]}/n{number}/1.jpg")
    skipped.add("NOTES")
    assert list(skipped.by_folder("")) == [
        ("", "1 file with no extension was not catalogued."),
        ("photos/a", "1,500 .jpg files were not catalogued."),
        ("photos/b", "1,500 .jpg files were not catalogued."),
    ]


def test_many_of_a_kind_are_cut_short_and_counted():
    spots = lakecat.BlindSpots(lakecat.BlindSpot("unread", None, str(n), "Gone.") for n in range(10))
    assert [str(spot)[:7] for spot in spots.brief()] == ["0: Gone", "1: Gone", "2: Gone", "7 more "]
