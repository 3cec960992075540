"""Who may read what, and why."""

import re
import shutil
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import lakecat
from helpers import apply, rows, run, run_json, value
from lakecat.policies import filters
from lakecat.policies.decisions import decisions, principals
from lakecat.store.format import MIGRATIONS
from policies import PEOPLE, PROJECT, crawl_shop, with_policies

MORE = """\
  no-payroll: {effect: deny, data: {datasets: payroll}, who: {users: ana@example.com}}
  hr-only: {effect: deny, data: {datasets: "*odd*"}, except: {teams: hr}}
  northern: {effect: allow, data: {sources: shop, columns: id}, who: {attributes: {region: north}}}
  audit: {effect: allow, data: {datasets: customers, columns: [id, reg*]}, who: {roles: auditor}}
  cards-again: {effect: mask, mask: hash, data: {tags: pci}, who: {users: max}}
"""


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    catalog = crawl_shop(folder)
    (folder / "mailing.sql").write_text("CREATE TABLE mailing AS SELECT email AS target, id FROM customers")
    catalog.ingest(folder / "mailing.sql", source="shop")
    (folder / "lakecat.yaml").write_text(f"project: shop\n{PROJECT}{MORE}")
    assert catalog.apply(folder).notices == ()
    return catalog


@pytest.fixture
def shop(declared, catalog):
    """A copy to change."""
    shutil.copy(declared.path, catalog.path)
    return catalog


def columns(decision):
    return {one.column_name: one.mask or one.decision for one in decision.columns if one.decision != "allow"}


DATASETS = {
    "a role allows": ("hugo", "customers", "allow", "allowed by staff-read"),
    "nothing allows": ("stella", "customers", "deny", "no policy allows it"),
    "deny wins": ("ana", "payroll", "deny", "denied by no-payroll"),
    "approval comes before an allow": ("max", "payroll", "needs_approval", "ask-first requires a steward's approval"),
    "a grant": ("hugo", "payroll", "allow", "allowed by staff-read; approved until 2998-12-31 under ask-first"),
    "an exception for a team": ("hugo", "odd", "allow", "allowed by staff-read"),
    "everyone else": ("max", "odd", "deny", "denied by hr-only"),
    "an attribute": (
        "rita",
        "customers",
        "allow",
        "allowed by northern; allowed by staff-read; rows filtered by own-region",
    ),
    "a view hides its filter's column": (
        "rita",
        "contacts",
        "deny",
        "denied, since the filter own-region cannot be applied here (through shop.main.customers)",
    ),
}


@pytest.fixture(scope="module")
def decided(declared):
    return rows(declared, "SELECT principal, dataset, decision, reason FROM policy_decisions")


@pytest.mark.parametrize(("user", "dataset", "decision", "reason"), DATASETS.values(), ids=DATASETS)
def test_a_dataset(decided, user, dataset, decision, reason):
    assert [row[2:] for row in decided if row[0] == user and dataset in row[1]] == [(decision, reason)]


def test_columns(declared):
    masked = {"email": "hash", "card": "last_four", "salary": "deny", "lon": "location", "lat": "location"}
    assert columns(declared.explain_access("customers", user="ana@example.com")) == masked
    # A laxer second role lifts nothing, and two different masks leave nothing.
    assert columns(declared.explain_access("customers", user="max")) == masked | {"card": "null"}
    audited = declared.explain_access("customers", role="auditor")
    assert [one.column_name for one in audited.columns if one.decision == "allow"] == ["id", "region"]


@pytest.mark.slow
def test_masks_follow_lineage(declared):
    assert columns(declared.explain_access("mailing", user="ana")) == {"target": "hash"}
    # The last four of a card's first eight are not its last four.
    assert columns(declared.explain_access("contacts", user="ana")) == {
        "address": "hash",
        "issuer": "null",
        "pay": "deny",
    }


def test_a_count_is_not_masked(catalog):
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("""CREATE TABLE orders (email varchar, pay integer);
            CREATE VIEW totals AS SELECT count(DISTINCT email) AS buyers, min(email) AS least, count(pay) AS paid FROM orders""")
    catalog.crawl("shop.duckdb")
    Path("a.sql").write_text("INSERT INTO copied SELECT count(email) AS n, count(email) AS mixed FROM orders")
    Path("b.sql").write_text("INSERT INTO copied SELECT email AS mixed FROM orders")
    catalog.ingest("a.sql", "b.sql", source="shop")
    apply(catalog, """
        people: {ana: }
        metrics: {reach: {dataset: orders, measure: count(DISTINCT email)}}
        policies:
          read: {effect: allow}
          hide: {effect: mask, mask: hash, data: {tags: pii}}
          no-pay: {effect: deny, data: {columns: pay}}
    """)  # fmt: skip
    inherited = "SELECT column_name FROM sensitive_columns WHERE depth > 0 ORDER BY 1"
    assert rows(catalog, inherited) == [("least",), ("mixed",)]
    assert columns(catalog.explain_access("totals", user="ana")) == {"least": "hash"}
    # For lineage and impact, a count still depends directly on its column.
    assert rows(catalog, "SELECT kind, count(*) FROM column_lineage GROUP BY kind") == [("direct", 6)]

    catalog.close()
    with duckdb.connect(catalog.path) as older:
        for table in ("link", "traced_link", "column_edge"):
            older.execute(f"UPDATE lakecat_store.{table} SET kind = 'direct' WHERE kind = 'counted'")
        for table in ("closure_graph", "closure_node", "closure_block"):  # a file that was just migrated has none
            older.execute(f"DELETE FROM lakecat_store.{table}")
        older.execute(re.search("UPDATE lakecat_store.script_trace.*?;.*?;", MIGRATIONS[1].read_text(), re.DOTALL)[0])
    catalog = lakecat.open(catalog.path)
    assert len(rows(catalog, inherited)) == 5
    catalog.set("orders", owner="ana")
    assert rows(catalog, inherited) == [("least",), ("mixed",)]
    assert rows(catalog, "FROM lakecat_store.script_trace WHERE trace = ''") == []


def test_explain(declared):
    first, *rest = run_json("-c", declared.path, "policy", "explain", "--user", "rita", "customers")
    assert (first["decision"], first["row_filter"], len(rest)) == ("allow", "REGION = user.region", 7)
    for options, message in (
        ([], "--user"),
        (["--user", "anna"], "Did you mean 'ana'?"),
        (["--role", "ana"], "No person or policy has the role"),
    ):
        assert message in run("-c", declared.path, "policy", "explain", "customers", *options, status=2).stderr


@pytest.mark.slow
def test_a_grant_holds_to_the_end_of_its_last_day(declared):
    def decision(as_of):
        with lakecat.open(declared.path, as_of=as_of) as then:
            return then.explain_access("payroll", user="hugo").decision

    assert (decision("2998-12-31T23:59:59Z"), decision("2999-01-01")) == ("allow", "needs_approval")


def test_only_the_steward_grants(shop):
    asked = ("policy", "grant", "payroll", "--role", "analyst")
    for options, message in (
        (["--until", "30d"], "Only stella can approve"),
        (["--until", "2001-01-01", "--by", "stella"], "in the past"),
        (["--until", "soon", "--by", "stella"], "--until takes a date"),
    ):
        assert message in run(*asked, *options, status=2).stderr
    before = datetime.now(UTC)
    last_day = shop.grant("payroll", role="analyst", until="30d", by="stella")
    assert last_day - before.date() >= timedelta(days=30)
    query = "SELECT principal, decision, last_day FROM policy_decisions WHERE principal IN ('ana', 'max') AND dataset LIKE '%payroll'"
    assert sorted(rows(shop, query)) == [("ana", "deny", last_day), ("max", "allow", last_day)]
    assert lakecat.open(shop.path, as_of=before).explain_access("payroll", user="max").decision == "needs_approval"

    assert "Revoked" in run("policy", "revoke", "payroll", "--role", "analyst").stderr
    assert shop.explain_access("payroll", user="max").decision == "needs_approval"
    assert "in the YAML" in run("policy", "revoke", "payroll", "--user", "hugo", status=2).stderr


def test_a_grant_ends_with_its_steward(shop):
    plan = apply(shop, "project: shop\n" + PROJECT.replace("steward: stella", "steward: ana"))
    assert plan.notices == ("The grant of shop.main.payroll to hugo does not count: stella is not its steward.",)
    assert rows(shop, "SELECT last_day, status FROM access_grants") == [(date(2998, 12, 31), "not_by_steward")]
    assert shop.explain_access("payroll", user="hugo").decision == "needs_approval"


def test_nested_fields_and_namesakes(catalog, lake):
    lake.write("a/members.parquet", pa.table({"id": [1], "contact": [{"email": "a@example.com", "city": "Graz"}]}))
    lake.write("b/members.parquet")
    catalog.crawl(lake)
    plan = apply(catalog, """
        policies:
          a: {effect: allow, who: {roles: first}, data: {datasets: a/members}}
          either: {effect: allow, who: {roles: second}, data: {datasets: members}}
          found: {effect: mask, mask: hash, data: {tags: pii}}
    """)  # fmt: skip
    assert "'members' could be several datasets and so allows none" in plan.notices[-1]
    assert (
        value(catalog, "SELECT count(*) FROM policy_decisions WHERE principal = 'second' AND decision = 'allow'") == 0
    )
    assert columns(catalog.explain_access("a/members", role="first")) == {"contact": "null", "contact.email": "hash"}


def test_a_restriction_that_restricts_nothing_is_a_warning(shop):
    plan = apply(shop, "project: shop\n" + with_policies(
        "a: {effect: deny, who: {roles: analist}}",
        "b: {effect: deny, data: {tags: secret}}",
        "c: {effect: deny, data: {datasets: [payroll, custmers], sources: [shop, shp]}}",
        "d: {effect: mask, mask: location, cell_metres: 10, min_rows: 5, data: {datasets: payroll}}",
    ))  # fmt: skip
    assert set(plan.notices) == {
        "The policy a is for the role 'analist', which no one has. Did you mean 'analyst'?",
        "The policy b selects no data yet.",
        "In the policy c, 'custmers' matches no dataset yet.",
        "In the policy c, 'shp' is not a source yet. Did you mean 'shop'?",
        "The policy d masks no geometry or coordinates, so its min_rows cannot be checked.",
    }


def test_check_counts_the_rows_in_each_cell(shop):
    assert [(one.column_name, one.status) for one in shop.check().results] == [("lon,lat", "passed")]
    apply(shop, "project: shop\n" + PROJECT.replace("min_rows: 2", "min_rows: 3"))
    assert "failed" in run("check", "customers", status=1).stdout


MISTAKES = {
    "an effect": ("effect: alow", "policies.p.effect: 'alow' is not valid. Did you mean 'allow'?"),
    "a key": ("effect: deny, who: {role: x}", "policies.p.who.role: There is no such key. Did you mean 'roles'?"),
    "no one would be everyone": ("effect: allow, who: ", "`who` is empty"),
    "nothing would be everything": ("effect: allow, data: {tags: []}", "`tags` is empty"),
    "an exception to nothing": ("effect: allow, data: {except_tags: pii}", "`except_tags` goes with `tags`"),
    "a mask on an allow": ("effect: allow, mask: hash", "`mask` goes with `effect: mask`"),
    "a cell of no size": ("effect: mask, mask: location", "needs `cell_metres`"),
    "a filter without rows": ("effect: filter", "needs `rows`"),
    "a subquery": ("effect: filter, rows: id IN (SELECT 1)", "cannot be used in a filter"),
    "a function": ("effect: filter, rows: pg_sleep(1) IS NULL", "cannot be used in a filter"),
    "two statements": ("effect: filter, rows: true; DROP TABLE t", "one condition"),
    "no condition": ("effect: filter, rows: amount + 1", "one condition"),
    "an attribute as one value": ("effect: filter, rows: a < user.level", "may have several values"),
    "a person": (
        "effect: deny, who: {users: anna}",
        "policies.p.who.users: 'anna' is not declared. Did you mean 'ana'?",
    ),
    "a domain": ("effect: deny, data: {domains: stuff}", "no such domain. Did you mean 'staff'?"),
    "a role that is a person": ("effect: deny, who: {roles: ana}", "'ana' is a person"),
}


@pytest.mark.parametrize(("policy", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_pointed_at_and_changes_nothing(catalog, policy, message):
    Path("lakecat.yaml").write_text(with_policies(f"p: {{{policy}}}"))
    error = run("apply", status=2).stderr
    assert f"lakecat.yaml:{PEOPLE.count(chr(10)) + 2}: " in error
    assert message in error
    assert not catalog.path.exists()


FILTERS = {
    "several values": ("region = user.region", "\"Region\" IN ('north', 'o''hara')"),
    "negated": ("region != user.region", "NOT (\"Region\" IN ('north', 'o''hara'))"),
    "in a list": ("region IN ('all', user.name)", "\"Region\" IN ('all', 'rita')"),
    "an attribute that she lacks": ("NOT (region = user.office) OR true", "FALSE"),
    "a comment": ("region IS NULL -- )", '"Region" IS NULL'),
}


@pytest.mark.parametrize(("written", "compiled"), FILTERS.values(), ids=FILTERS)
def test_a_filter_for_one_person(written, compiled):
    attributes = {"region": ["north", "o'hara"], "name": ["rita"]}
    assert filters.condition(written, attributes, ["Region"], "postgres") == compiled


def test_those_who_are_treated_alike_are_each_decided_as_they_are_alone(catalog, tmp_path):
    """Hugo has a grant that his colleagues lack, and Ana and Amy are alike."""
    colleagues = "  stella: {}\n  amy: {roles: analyst}\n  sam: {roles: support}\n  nemo: {}\n"
    apply(crawl_shop(tmp_path), PROJECT.replace("  stella: {}\n", colleagues))
    cursor = catalog._file.read()
    together = decisions(cursor)
    alone = [one for name in principals(cursor) for one in decisions(cursor, name)]
    assert (len(together), set(together)) == (len(alone), set(alone))
