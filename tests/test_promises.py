"""What a release has promised: its public names stay, and its catalogs open. `make release` adds to the record."""

import lzma
import os
import runpy
import tarfile
from pathlib import Path

import duckdb
import pytest

import lakecat
from helpers import Lake, rows, values
from lakecat.store import blank, format, schema
from lakecat.store.commit import Rows
from lakecat.store.commit_kinds import CommitKind
from lakecat.store.tables import Handling, Table

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).with_name("released")
CATALOGS = sorted(RELEASED.glob("format-*.duckdb.xz"))
LOGS, LAKES = sorted(RELEASED.glob("format-*.jsonl.xz")), sorted(RELEASED.glob("format-*-lake.tar.xz"))
# Views of what is stored. Those that compute an answer may be corrected.
STORED = ("sources", "datasets", "columns", "files", "spatial_extents", "lineage_edges", "column_lineage", "job_runs")
STORED += ("check_results", "people", "commits", "changes")
DEFINITIONS = """
    SELECT schema_name || '.' || table_name, sql FROM duckdb_tables()
    UNION ALL
    SELECT schema_name || '.' || view_name, sql FROM duckdb_views() WHERE NOT internal
    UNION ALL
    SELECT schema_name || '.' || function_name, macro_definition FROM duckdb_functions() WHERE NOT internal"""


def unpacked(packed):
    (path := Path("released.duckdb")).write_bytes(lzma.decompress(packed.read_bytes()))
    return path


def test_public_names_are_only_ever_added():
    now = runpy.run_path(str(Path(__file__).parents[1] / "tools/release.py"))["public_names"]()
    released = set((RELEASED / "public_names.txt").read_text(encoding="utf-8").splitlines())
    assert sorted(released - now) == [], "programs may rely on these"
    assert sorted(now - released) == [], "if these are meant to be public, run `make release`"


@pytest.mark.parametrize("packed", CATALOGS, ids=lambda path: path.name)
def test_a_released_catalog_opens_whole_and_can_be_written_to(packed):
    with duckdb.connect(path := unpacked(packed), read_only=True) as stock:
        stock.execute("SET TimeZone = 'UTC'")
        columns = {view: ", ".join(f'"{name}"' for name in stock.table(view).columns) for view in STORED}
        queries = [f"SELECT {columns[view]} FROM {view} ORDER BY ALL" for view in STORED]
        written = [stock.sql(query).fetchall() for query in queries]
        [(last,)] = stock.sql("SELECT max(committed_at) FROM commits").fetchall()
    assert all(written)
    catalog = lakecat.open(path)
    assert [rows(catalog, query) for query in queries] == written

    catalog.set("parcels", tags="migrated")
    assert values(catalog, "SELECT dataset FROM search('migrated')") == ["city/land/parcels"]
    assert [rows(lakecat.open(path, as_of=last), query) for query in queries] == written
    assert lakecat.open("fresh.duckdb").merge(path).commits == len(written[STORED.index("commits")]) + 1
    assert catalog.verify_history().faults == ()
    assert catalog.verify_history() == lakecat.open("fresh.duckdb").verify_history()


@pytest.mark.parametrize("packed", CATALOGS, ids=lambda path: path.name)
def test_the_first_write_to_a_released_catalog_derives_all_that_a_merge_of_it_does(packed):
    (merged := lakecat.open("merged.duckdb")).merge(path := unpacked(packed))
    (upgraded := lakecat.open(path)).set("parcels", tags="migrated")
    assert "volume_anomaly" in values(upgraded, "SELECT rule FROM findings")
    for query in ("SELECT rule, dataset, column_name FROM findings", "FROM classifications"):
        assert rows(upgraded, f"{query} ORDER BY ALL") == rows(merged, f"{query} ORDER BY ALL")


def test_a_released_format_never_changes():
    """A change to a table, a view or a macro takes a new file in sql/migrations, or older catalogs would not get it."""
    blank.copy_to(Path("now.duckdb"))
    released = unpacked(RELEASED / f"format-{len(format.MIGRATIONS)}.duckdb.xz")
    with duckdb.connect(released, read_only=True) as then, duckdb.connect("now.duckdb", read_only=True) as now:
        assert dict(now.sql(DEFINITIONS).fetchall()) == dict(then.sql(DEFINITIONS).fetchall())


def released_views(path, as_of=None):
    with lakecat.open(path, as_of=as_of) as catalog:
        return {view: rows(catalog, f"FROM {view} ORDER BY ALL") for view in STORED if view != "files"}


@pytest.mark.parametrize("packed", LOGS, ids=lambda path: path.name)
def test_a_released_log_gives_its_catalog(packed):
    Path("log.jsonl").write_bytes(lzma.decompress(packed.read_bytes()))
    lakecat.open("rebuilt.duckdb").ingest("log.jsonl")
    original = unpacked(packed.with_name(packed.name.replace(".jsonl", ".duckdb")))
    # The ingest has a commit of its own if this release derives something better from the same facts.
    [last] = values(lakecat.open(original), "SELECT max(committed_at) FROM commits")
    assert released_views("rebuilt.duckdb", last) == released_views(original)
    assert released_views("rebuilt.duckdb")["datasets"] == released_views(original)["datasets"]


def extracted(packed):
    with tarfile.open(packed) as archive:
        archive.extractall(filter="data")
    return lakecat.open("catalog.duckdb")


@pytest.mark.parametrize("packed", LAKES, ids=lambda path: path.name)
def test_a_released_catalog_remembers_its_files_and_its_role_s_copy(packed):
    catalog = extracted(packed)
    [report] = catalog.crawl("lake", move=True).sources
    assert (report.datasets_found, report.objects_read, report.added, report.missing) == (3, 0, (), ())
    assert len(catalog.dataset("lake/orders").scan().collect()) == 9
    with pytest.raises(lakecat.InputError, match="copy for the role ana's team"):
        catalog.publish("role.duckdb")
    assert catalog.publish("role.duckdb", role="ana's team").is_uploaded


LATER_MIGRATION = """
    ALTER TABLE lakecat_store.measure ADD COLUMN grade VARCHAR DEFAULT 'plain';
    CREATE TABLE lakecat_store.memento (dataset_id BIGINT, text VARCHAR, valid_from TIMESTAMPTZ, valid_to TIMESTAMPTZ)"""


def test_format_1_survives_a_later_column_and_table(monkeypatch, tmp_path):
    """A catalog and a log are migrated, and each is changed. Merging them loses nothing, in the new table either."""
    noted = lakecat.open(unpacked(CATALOGS[0])).verify_history().head
    (migration := tmp_path / "later.sql").write_text(LATER_MIGRATION)
    monkeypatch.setattr(format, "MIGRATIONS", (*format.MIGRATIONS, migration))
    monkeypatch.setattr(blank, "_CACHE", tmp_path / "blank")
    handling = Handling(
        "'claim memento ' || fact.dataset_id", {"dataset": "dataset_id"}, schema.NO_ROWS, schema.ALL_ROWS
    )
    note = Table("memento", schema.FACTS, handling, ("dataset_id",), ("dataset_id",), {}, in_role_copy=False)
    monkeypatch.setattr(schema, "MEMENTO", note, raising=False)

    Path("log.jsonl").write_bytes(lzma.decompress(LOGS[0].read_bytes()))
    (from_log := lakecat.open("rebuilt.duckdb")).ingest("log.jsonl")
    from_file, lake = lakecat.open(unpacked(CATALOGS[0])), Lake("new")
    lake.write("a.parquet")
    from_file.crawl(lake)
    from_log.crawl(Lake("other").write("b.parquet"))
    [dataset_id] = values(from_log, "SELECT dataset_id FROM lakecat_store.valid_dataset WHERE name = 'b'")
    with from_log._file.write(CommitKind.SET, actor="bo") as commit:
        commit.sync(note, {"dataset_id": dataset_id}, Rows.one(dataset_id=dataset_id, text="kept"))

    assert from_file.merge(from_log.path).conflicts == ()
    assert {"new/a", "b", "city/land/parcels"} <= set(values(from_file, "SELECT name FROM datasets"))
    assert values(from_file, "SELECT DISTINCT grade FROM lakecat_store.measure") == ["plain"]
    assert values(from_file, "SELECT actor FROM commits WHERE command = 'set'") == ["bo"]
    notes = "SELECT text FROM lakecat_store.memento WHERE valid_to IS NULL"
    assert values(from_file, notes) == ["kept"]
    from_file.forget("b")
    assert values(from_file, notes) == []
    assert from_file.verify_history(head=noted).rewrites[0].kind == "migration"


def test_a_users_own_table_or_view_makes_room_for_a_new_view():
    with duckdb.connect(path := unpacked(CATALOGS[0])) as stock:
        stock.execute("CREATE TABLE Failures AS SELECT 1 AS a; CREATE VIEW volumes AS SELECT 2 AS b")
    catalog = lakecat.open(path)
    assert catalog.sql("FROM own_failures, own_volumes").fetchall() == [(1, 2)]
    renamed = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND view_name ^@ 'own_'"
    assert values(catalog, renamed) == ["own_volumes"]
    assert "taken_by" in catalog.sql("FROM failures").columns


def test_an_older_file_is_migrated_once_for_all_reads(monkeypatch):
    path = extracted(LAKES[0]).path
    before, cache = path.read_bytes(), Path(os.environ["LAKECAT_CACHE"])
    assert len(values(lakecat.open(path), "SELECT name FROM datasets")) == 3
    with monkeypatch.context() as patch:
        patch.setattr(format, "migrate", None)
        assert len(values(lakecat.open(path), "SELECT name FROM datasets")) == 3
    assert (path.read_bytes(), len(list(cache.rglob("*.duckdb")))) == (before, 1)
    lakecat.open(path).purge("depot")
    assert list(cache.rglob("*.duckdb")) == []
