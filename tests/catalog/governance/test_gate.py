"""`lakecat diff` and `lakecat ack`."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import lakecat
from events import ingest_sql
from helpers import Lake, apply, geo_table, rows, run, run_json
from prebuilt import prebuilt

OWNERS = """
people: {ana: {email: ana@example.com}, bo: }
teams: {finance: {members: [bo]}}
datasets: {orders: {owner: ana@example.com}, totals: {owner: finance}, ids: {owner: cy}}
"""


@prebuilt
def owned(catalog, lake):
    lake.write("orders/day=1/part-0.parquet")
    catalog.crawl(lake)
    ingest_sql(
        catalog,
        "CREATE TABLE totals AS SELECT sum(amount) AS total FROM orders; CREATE TABLE ids AS SELECT id FROM orders",
        source="lake",
    )
    apply(catalog, OWNERS)


@pytest.fixture
def new(owned, tmp_path):
    """An empty folder, for the next version of the orders."""
    return Lake(tmp_path / "new")


def test_a_dropped_column_is_blocked_until_each_owner_acknowledges_it(catalog, lake, new):
    new.write("part-0.parquet", "id note")
    before = catalog.path.read_bytes()
    result = run("diff", "orders", "--against", new, "--format", "json", status=1)
    dropped, added = json.loads(result.stdout)
    assert (added["change"], added["is_breaking"], dropped["change"], dropped["waiting_for"]) == (
        "added",
        False,
        "dropped",
        ["ana@example.com", "finance"],
    )
    assert dropped["affected"] == [{"dataset": "lake.totals", "column_name": "total", "depth": 1, "owner": "finance"}]
    assert (
        "| `lake/orders` | `amount` | dropped | **yes** | `lake.totals.total` (`finance`) |"
        in run("diff", "orders", "--against", new, "--format", "markdown", status=1).stdout
    )
    assert catalog.path.read_bytes() == before

    run("ack", dropped["change_id"], "--by", "cy")
    run("ack", "orders", "--against", new, "--by", "ana")
    assert "must be acknowledged by finance" in run("diff", "orders", "--against", new, status=1).stdout
    apply(catalog, f"{OWNERS}acknowledgements: [{{change: {dropped['change_id']}, by: bo}}]")
    assert "acknowledged" in run("diff", "orders", "--against", new).stdout
    assert catalog.diff("orders", against=new.write("other/x.parquet", "amount")).is_blocked

    lake.write("orders/day=2/part-0.parquet", "id note")
    catalog.crawl()
    assert rows(catalog, "FROM findings WHERE rule = 'breaking_change'") == []
    lake.write("orders/day=3/part-0.parquet")
    catalog.crawl()
    assert catalog.diff("orders", against=new / "part-0.parquet").is_blocked


def test_who_speaks_for_an_owner(catalog, new):
    new.write("part-0.parquet", "id")
    apply(
        catalog,
        OWNERS.replace("{members", "{email: fin@example.com, members").replace(
            "owner: finance", "owner: fin@example.com"
        ),
    )
    assert "'tester' owns no dataset" in run("ack", "orders", "--against", new).stderr
    [change] = catalog.diff("orders", against=new).changes
    assert "owns no" not in run("ack", change.change_id, "--by", "Bo").stderr
    assert catalog.diff("orders", against=new).changes[0].waiting_for == ["ana@example.com"]


def test_modes(catalog, lake):
    lake.write("t.parquet", pa.table({"widens": pa.array([1], pa.int32()), "narrows": [1], "goes": [1]}))
    catalog.crawl(lake)
    path = Lake("new").write(
        "t.parquet", pa.table({"widens": [1], "narrows": pa.array([1], pa.int32()), "comes": ["x"]})
    )
    breaking = {
        mode: [one.column_name for one in catalog.diff("t", against=path, mode=mode).changes if one.is_breaking]
        for mode in ("backward", "forward", "full")
    }
    assert breaking == {
        "backward": ["goes", "narrows"],
        "forward": ["comes", "widens"],
        "full": ["comes", "goes", "narrows", "widens"],
    }
    assert run("diff", "t", "--against", lake / "t.parquet").stdout == "No changes.\n"


@pytest.mark.quick
def test_a_changed_crs(catalog, lake):
    lake.write("t.parquet", geo_table(["POINT (0 51)"]))
    catalog.crawl(lake)
    [change] = catalog.diff(
        "t", against=Lake("new").write("t.parquet", geo_table(["POINT (0 51)"], "EPSG:3857"))
    ).changes
    assert (change.change, change.waiting_for) == ("crs_changed", ["anyone"])


def test_against_a_table(catalog, pg):
    pg.run(
        "CREATE SCHEMA next; CREATE TABLE t (a int, b varchar(9)); CREATE TABLE next.t (a int NOT NULL, b varchar(5))"
    )
    catalog.crawl(pg.url)
    for against in (f"{pg.url}/next/t", "next.t"):
        assert [one.change for one in catalog.diff("public.t", against=against).changes] == [
            "made_not_null",
            "narrowed",
        ]


def test_against_a_manifest(catalog, shared):
    folder = shared / "corpus/dbt/pagila-v11-dbt1.7-postgres"
    catalog.ingest(folder)
    assert catalog.diff("payments_by_customer_by_month", against=folder).changes == ()
    manifest = json.loads((folder / "manifest.json").read_text())
    node = manifest["nodes"]["model.sample_dbt.payments_by_customer_by_month"]
    node["compiled_code"] = node["compiled_code"].replace('as "amount"', 'as "paid"')
    Path("manifest.json").write_text(json.dumps(manifest))
    dropped, added = catalog.diff("payments_by_customer_by_month", against="manifest.json").changes
    assert (dropped.column_name, dropped.is_breaking, added.column_name) == ("amount", True, "paid")
    assert [hit[:2] for hit in dropped.affected] == [("pagila.public.an-aliased-view-for-monthly-billing", "amount")]


def test_against_a_catalog(catalog, new):
    new.write("orders/day=1/part-0.parquet", "amount")
    other = lakecat.open("other.duckdb")
    other.crawl(new, name="lake")
    assert [(one.column_name, one.waiting_for) for one in catalog.diff(against_catalog=other.path).changes] == [
        ("id", ["ana@example.com", "cy"])
    ]
    other.forget("lake/orders")
    [removal] = catalog.diff(against_catalog=other.path).changes
    assert (removal.change, sorted(removal.waiting_for)) == ("removed", ["ana@example.com", "cy", "finance"])
    assert run_json("diff", "--against-catalog", catalog.path) == []


def test_mistakes(new):
    new.write("cut.parquet", b"PAR1")
    for arguments, message in (
        ([], "--against-catalog"),
        (["--against", "nothing"], "not a file, folder or dataset"),
        (["--against", new], "truncated"),
    ):
        assert message in run("diff", "orders", *arguments, status=2).stderr
    assert "No change" in run("ack", "orders", status=2).stderr
