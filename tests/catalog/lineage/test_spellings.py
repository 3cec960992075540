"""One dataset is one however it is spelled, and one person is one owner."""

import re
import socket

import duckdb
import pytest

import lakecat
from clouds import OTHER_ACCOUNT, Container
from events import column_edges, dataset, edges, event, graph, ingest, ingest_sql
from helpers import apply, everything_stored, rows, run, values
from lakecat_crawlers.connectors.openlineage.inputs import EventInputs
from lakecat_crawlers.references import canonical, of_namespace, parse_reference

ALIKE = [
    ("snowflake://acme-x1.snowflakecomputing.com", "snowflake://acme-x1"),
    ("jdbc:snowflake://ACME-X_1.privatelink.snowflakecomputing.com:443", "snowflake://acme-x-1"),
    ("snowflake://xy12345.eu-central-1.aws", "snowflake://xy12345.eu-central-1.snowflakecomputing.com"),
    ("snowflake://xy12345.us-west-1.aws", "snowflake://xy12345"),
    ("redshift://dw.c1a2b3.eu-west-1.redshift.amazonaws.com:5439", "redshift://dw.eu-west-1"),
    ("oracle://db.example:1521", "oracle://db.example"),
    ("postgres://db.example.:5432", "postgres://db.example"),
    ("file://localhost", "file"),
    (f"file://{socket.gethostname()}", "file"),
    ("file://Host-A", "file://host-a/"),
]
UNLIKE = [
    ("snowflake://xy12345.eu-central-1", "snowflake://xy12345"),
    ("snowflake://xy12345.west-europe.azure", "snowflake://xy12345.west-europe"),
    ("postgres://db:5439", "postgres://db"),
    ("file://host-a", "file://host-b"),
    ("file://host-a", "file"),
]


@pytest.mark.parametrize("namespaces", ALIKE + UNLIKE, ids=[f"case {n}" for n in range(len(ALIKE + UNLIKE))])
def test_which_namespaces_are_one(namespaces):
    one, other = (canonical(of_namespace(each, "/data/t" if "file" in each else "DB.S.T")) for each in namespaces)
    assert (one == other) is (namespaces in ALIKE)


def test_a_person_names_a_file_on_another_host_as_an_event_does():
    assert parse_reference("file://host-a/data/t/") == of_namespace("file://host-a", "/data/t")


IN_AZURE = [
    "abfs://{c}@city.dfs.core.windows.net/my lake/t",
    "wasb://{c}@city.blob.core.windows.net/my lake/t/",
    "wasbs://{c}@city.dfs.core.windows.net/my lake/t/day=1",
    "abfss://city.dfs.core.windows.net/{c}/my lake/t/*/*.parquet",
    "az://{c}@city.blob.core.windows.net/my lake/t",
    "az://city.blob.core.windows.net/{c}/my lake/t",
    "azure://City.blob.core.windows.net/{c}/my lake/t/",
    "https://city.blob.core.windows.net/{c}/my%20lake/t?sv=1&sig=hunter2",
    "https://city.privatelink.dfs.core.windows.net/{c}/my%20lake/t",
    "az://{c}/my lake/t/**",
    "abfss://{c}/my lake/t",
]
IN_GOOGLE = [
    "gs://{b}/my lake/t",
    "gcs://{b}/my lake/t/",
    "https://storage.googleapis.com/{b}/my%20lake/t/day=1/part-0.parquet",
    "https://{b}.storage.googleapis.com/my%20lake/t",
    "https://storage.cloud.google.com/{b}/my%20lake/t",
]
ELSEWHERE = ["abfss://{c}@county.dfs.core.windows.net/my lake/t", "az://other/my lake/t", "s3://{b}/my lake/t"]


def test_every_spelling_of_a_place_in_a_cloud(catalog, container, google_bucket, website):
    for name, cloud in {"azure": container, "google": google_bucket}.items():
        cloud.write("my lake/t/day=1/part-0.parquet")
        catalog.crawl(f"{cloud.uri}/my lake", name=name)
    catalog.crawl(website.write("open data/web.parquet"))
    meant = dict.fromkeys(IN_AZURE, "azure/t") | dict.fromkeys(IN_GOOGLE, "google/t") | dict.fromkeys(ELSEWHERE)
    meant = {text.format(c=container.name, b=google_bucket.name): name for text, name in meant.items()}
    meant[f"{website.uri}/open data/web.parquet?raw=1"] = "web"

    script = (f"CREATE TABLE sql{n} AS FROM read_parquet('{text}')" for n, text in enumerate(meant))
    ingest_sql(catalog, ";".join(script), dialect="duckdb")
    split = (re.fullmatch(r"(\w+://[^/]+)/(.*)", text) for text in meant)
    ingest(catalog, *(event(f"j{n}", [dataset(one[2], one[1])], [f"event{n}"]) for n, one in enumerate(split)))
    query = "SELECT downstream, upstream FROM lineage_edges JOIN datasets ON name = upstream WHERE source IS NOT NULL"
    found = dict(rows(catalog, query))
    for kind in ("sql", "event"):
        assert {text: found.get(f"{kind}{n}") for n, text in enumerate(meant)} == meant
    assert [catalog.dataset(text).name for text in meant if meant[text]] == [*filter(None, meant.values())]


def test_stages_and_spark_tables_in_the_clouds(catalog, container):
    container.write_all({"lake/t/part-0.parquet": None, "lake/u/part-0.parquet": None})
    catalog.crawl(f"{container.uri}/lake")
    loads = "COPY INTO loaded FROM @Landing/t/; COPY INTO @landing/u FROM loaded; COPY INTO other FROM @moved"
    ingest_sql(catalog, loads, "loads.sql", dialect="snowflake")
    stages = f"""CREATE STAGE landing URL = 'azure://city.blob.core.windows.net/{container.name}/lake/'
        CREDENTIALS = (AZURE_SAS_TOKEN = '?sv=1&sig=hunter2');
        CREATE STAGE moved URL = 'gcs://a'; CREATE OR REPLACE STAGE moved URL = 'gcs://b'"""
    ingest_sql(catalog, stages, "stages.sql", dialect="snowflake")
    wasbs = f"wasbs://{container.name}@city.blob.core.windows.net/lake/t"
    ingest_sql(catalog, f"CREATE TABLE copied AS SELECT * FROM parquet.`{wasbs}`", "spark.sql", dialect="spark")
    in_doubt = {"gs://a > @moved", "gs://b > @moved", "@moved > OTHER"}
    assert edges(catalog) == {"lake/t > LOADED", "LOADED > lake/u", "lake/t > copied", *in_doubt}
    assert values(catalog, "SELECT name FROM datasets WHERE name LIKE 'abfss%'") == []
    exported = run("export", "openlineage").stdout
    assert (f'"{container.uri}"' in exported, "hunter2" in everything_stored(catalog)) == (True, False)


def test_a_container_with_no_account_means_the_one_that_fits(catalog, container, azurite, monkeypatch):
    namesake = Container(azurite, OTHER_ACCOUNT, container.name)
    for one in (container, namesake):
        one.write_all({"both/part-0.parquet": None, f"of_{one.account}/part-0.parquet": None})
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", one.connection_string)
        catalog.crawl(f"az://{one.name}", name=one.account)
    ingest(catalog, event("j", [dataset(name, f"az://{container.name}") for name in ("both", "of_city")], ["out"]))
    assert edges(catalog) == {f"az://{container.name}/both > out", "city/of_city > out"}


INPUTS = [("postgres://db", "shop.public.Orders"), ("file://host-a", "/in/x"), ("postgres://db", "shop.a.twice")]
INPUTS += [("postgres://db", "shop.b.twice")]
MEANT = {
    ("postgres://db:5432", "SHOP.PUBLIC.ORDERS"): 0,
    ("postgres://db", 'public."Orders"'): 0,
    ("default", "orders"): 0,
    ("file", "/in/x"): 1,
    ("postgres://other", "shop.public.Orders"): None,
    ("postgres://db", "shop.audit.orders"): None,
    ("postgres://db", "twice"): None,
    ("file://host-b", "/in/x"): None,
}


@pytest.mark.parametrize("name", MEANT, ids=" ".join)
def test_column_lineage_means_the_one_input_that_fits(name):
    inputs = [of_namespace(*one) for one in INPUTS]
    expected = of_namespace(*name) if MEANT[name] is None else inputs[MEANT[name]]
    assert EventInputs(inputs).meant_by(of_namespace(*name)) == expected


def made_from(name, column="id", namespace="test"):
    return {"fields": {column: {"inputFields": [{"namespace": namespace, "name": name, "field": column}]}}}


def test_a_chain_is_unbroken_across_spellings(catalog):
    long, short = "snowflake://acme-x1.snowflakecomputing.com", "snowflake://acme-x1"
    top = dataset("DB.S.TOP", short, columnLineage=made_from("s.mid", namespace=long))
    ingest(
        catalog,
        event("spark", [dataset("/raw", "file://host-a")], [dataset('"DB"."S"."MID"', long)]),
        event("airflow", [dataset("DB.S.MID", short), dataset("/raw", "file://host-b")], [top]),
    )
    assert edges(catalog) == {"file://host-a/raw > DB.S.MID", "DB.S.MID > DB.S.TOP", "file://host-b/raw > DB.S.TOP"}
    assert column_edges(catalog) == {"DB.S.MID.id > DB.S.TOP.id"}
    assert catalog.dataset(f"{long}/DB/S/TOP").name == "DB.S.TOP"


def step(source, target, parent, age, **more):
    facets = {"parent": {"run": {"runId": parent}, "job": {"namespace": "scheduler", "name": "app"}}}
    output = dataset(target, columnLineage=made_from(source))
    return event("app.insert", [source], [output], age=age, run_facets=facets, **more)


def test_runs_under_one_parent_add_up_and_replace_those_of_the_last(catalog, tmp_path):
    events = [step("old", "b", "p1", 900), step("a", "b", "p2", 30), step("c", "d", "p2", 20)]
    ingest(catalog, *events)
    assert edges(catalog) == {"a > b", "c > d"}
    assert column_edges(catalog) == {"a.id > b.id", "c.id > d.id"}
    one_by_one = lakecat.open(tmp_path / "other.duckdb")
    for one in reversed(events):
        ingest(one_by_one, one)
    assert graph(one_by_one) == graph(catalog)


def test_a_step_that_failed_is_not_hidden_by_a_later_one(catalog):
    ingest(catalog, step("a", "b", "p", 30, kind="FAIL"), step("c", "d", "p", 20))
    assert rows(catalog, "SELECT dataset, cause FROM symptoms") == [("b", "failed_run")]


def test_the_macros_take_a_unique_ending_in_stock_duckdb(catalog):
    script = "CREATE TABLE wh.a.fct AS SELECT id FROM wh.a.twice; CREATE TABLE wh.b.twice AS SELECT id FROM wh.a.fct"
    ingest_sql(catalog, script)
    catalog.close()
    with duckdb.connect(catalog.path, read_only=True) as stock:
        assert stock.sql("FROM downstream_of('fct')").fetchall() == [("wh.b.twice", 1)]
        assert stock.sql("FROM upstream_of('A.FCT')").fetchall() == [("wh.a.twice", 1)]
        assert stock.sql("FROM downstream_columns_of('fct', 'id')").fetchall() == [("wh.b.twice", "id", 1, "direct")]
        assert stock.sql("FROM upstream_columns_of('fct', 'id')").fetchall() == [("wh.a.twice", "id", 1, "direct")]
        assert stock.sql("FROM downstream_of('ct')").fetchall() == stock.sql("FROM downstream").fetchall() == []
        each = "SELECT name, count(*) FROM datasets, downstream_of(name) GROUP BY name ORDER BY name"
        assert stock.sql(each).fetchall() == [("wh.a.fct", 1), ("wh.a.twice", 2)]
        with pytest.raises(duckdb.Error, match=r"wh\.a\.twice, wh\.b\.twice"):
            stock.sql("FROM downstream_of('twice')").fetchall()


def test_one_person_is_one_owner_by_name_or_address(catalog, lake):
    for name in "abcd":
        lake.write(f"{name}/part-0.parquet")
    lake.write("../less.parquet", "id")
    catalog.crawl(lake)
    apply(
        catalog,
        """
        people: {dana: {email: dana@example.com}, bo: {}}
        datasets:
          lake/a: {owner: bo}
          lake/b: {owner: dana, upstream: [lake/a]}
          lake/c: {owner: Dana@example.com, upstream: [lake/a]}
        """,
    )
    for spelling in ("dana", "DANA@example.com"):
        assert catalog.list(owner=spelling).project("name").fetchall() == [("lake/b",), ("lake/c",)]
        assert catalog.search(owner=spelling).facets()["owner"] == {"dana": 2}
    assert values(catalog, "SELECT owner FROM costs ORDER BY owner") == ["bo", "dana", None]
    assert "Tell: dana\n" in run("impact", "a", "-c", catalog.path).stderr
    assert catalog.diff("a", against=lake / "../less.parquet").changes[0].waiting_for == ["bo", "dana"]
