"""The gate, from a migration of an app's database to a LookML dashboard."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpers import apply, run
from prebuilt import prebuilt

PHONE = "dimension: phone { sql: ${TABLE}.phone ;; }"
FILES = {
    "looker/manifest.lkml": 'project_name: "shop"',
    "looker/shop.model.lkml": 'connection: "replica"\ninclude: "*.view"\nexplore: people {}',
    "looker/people.view.lkml": f"view: people {{ sql_table_name: people ;; dimension: id {{}} {PHONE} }}",
    "looker/calls.dashboard.lookml": """- dashboard: calls
  elements: [{name: list, type: table, model: shop, explore: people, fields: [people.id, people.phone]}]""",
    "migrations/1.sql": "ALTER TABLE people DROP COLUMN phone",
}
OWNERS = "datasets: {app.people: {owner: ana}, 'dashboard:calls': {owner: bo}}"


@prebuilt
def shop(catalog):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("CREATE TABLE people (id INT, phone TEXT)")
    catalog.crawl("app.db")
    assert 'connections: {"replica": SOURCE}' in catalog.ingest("looker").notices[0]
    assert catalog.ingest("looker", source="app").notices == ()
    apply(catalog, OWNERS)
    shutil.copytree("looker", "checkout/looker")


NO_FIELD, NO_TILE = ("people.view.lkml", PHONE, ""), ("calls.dashboard.lookml", ", people.phone", "")


@pytest.mark.parametrize(
    ("edits", "source", "waiting"),
    [
        ([], "app", ["ana", "bo"]),
        ([NO_FIELD, NO_TILE], "app", ["ana"]),
        ([NO_TILE], "app", ["ana"]),
        ([("people.view.lkml", "${TABLE}.phone", "${TABLE}.id")], "app", ["ana"]),
        ([NO_FIELD], "app", ["ana", "bo"]),
        ([("people.view.lkml", "view: people {", "view: people {{")], "app", ["ana", "bo"]),
        ([], None, ["ana", "bo"]),
    ],
    ids=["unchanged", "mended", "tile alone", "field moved", "field gone but shown", "unreadable", "untied"],
)
def test_a_dashboard_blocks_while_it_uses_the_column(shop, edits, source, waiting):
    for name, old, new in edits:
        (path := Path("checkout/looker", name)).write_text(path.read_text().replace(old, new))
    [change] = shop.diff(against=["migrations", "checkout/looker"], source=source).changes
    assert change.waiting_for == waiting


def test_a_project_counts_though_it_was_never_ingested_and_a_whole_repository_may_be_given(shop):
    shutil.rmtree("checkout")
    shutil.move("looker", ".hidden")
    shop.ingest(".")
    apply(shop, f"{OWNERS}\nconnections: {{replica: app}}")
    assert shop.diff(against="migrations").changes[0].waiting_for == ["ana"]
    shutil.copytree(".hidden", "looker")
    assert "must be acknowledged by ana, bo" in run("diff", "--against", ".", status=1).stdout


def test_a_title_hides_no_table_and_a_connection_may_be_of_another_engine(shop):
    layer = '<provider>postgres</provider><datasource>dbname=\'shop\' host=db table="public"."people"</datasource>'
    Path("app.people.qgs").write_text(f"<qgis><projectlayers><maplayer>{layer}</maplayer></projectlayers></qgis>")
    shop.ingest("app.people.qgs")
    apply(shop, "connections: {db: app}")
    assert shop.dataset("people").name == "app.people"
    assert ("qgis/app.people/map:app.people",) in shop.sql("SELECT dataset FROM downstream_of('people')").fetchall()
