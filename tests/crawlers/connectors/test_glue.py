"""AWS Glue, as moto imitates it, with the files in MinIO."""

import base64
import gzip
import json
from datetime import date

import deltalake
import pyarrow as pa
import pytest

from helpers import ACCESS_KEY, active, everything_stored, geo_table, last_seen, rows, run, table, types, values
from lakecat_crawlers.common.nested_columns import spelled
from lakecat_crawlers.connectors.metastores.glue import hive_types
from lakecat_crawlers.connectors.registry import locate
from metastores import ACCOUNT, REGION, iceberg_storage, unique_ids
from raw_files import avro_bytes, json_lines, orc_bytes


def test_hive_tables_past_one_page(catalog, glue, bucket):
    orders = f"{bucket.uri}/orders"
    described = {"Description": "What was sold.", "Owner": "ana"}
    glue.table("sales.orders", f"{orders}/", "id:bigint amount:bigint#Cents", "day:date", **described)
    for day in (1, 2, 3):
        bucket.write(f"orders/day=2026-03-0{day}/000000_0", "ID Amount")
        glue.partition("sales.orders", f"{orders}/day=2026-03-0{day}".replace("s3:", "s3a:"), f"2026-03-0{day}")
    bucket.write("archive/february/0.parquet", table("id amount", 4))
    glue.partition("sales.orders", f"{bucket.uri}/archive/february/", "2026-02-01")
    bucket.write("orders/day=2026-03-01/_SUCCESS", b"done")
    for name in ("sales.b", "sales.c", "hr.staff", "ops.logs"):
        glue.table(name, f"{bucket.uri}/{name}", Owner="hadoop")

    assert catalog.crawl(glue.url).problems == ()
    assert {("GetDatabases", 2), ("GetTables", 2), ("GetPartitions", 2)} <= set(glue.requests)
    assert rows(catalog, "SELECT name, row_count, file_count, owner FROM datasets ORDER BY name") == [
        *((f"glue.{name}", 0, 0, None) for name in ("hr.staff", "ops.logs", "sales.b", "sales.c")),
        ("glue.sales.orders", 10, 4, "ana"),
    ]
    found = catalog.dataset("sales.orders")
    assert (found.uri, found.format, found.partition_keys, found.description) == (
        orders,
        "parquet",
        ["day"],
        "What was sold.",
    )
    assert types(catalog, "orders") == {"id": "BIGINT", "amount": "BIGINT", "day": "DATE"}
    assert rows(catalog, "SELECT column_name FROM columns WHERE description = 'Cents'") == [("amount",)]
    assert values(
        catalog, "SELECT max_value FROM column_stats WHERE dataset = ? AND column_name = 'id'", found.name
    ) == ["3"]
    frame = found.scan().collect()
    assert (frame["amount"].sum(), frame["day"].min(), len(found.read())) == (9, date(2026, 2, 1), 10)
    assert (catalog.profile("orders").profiled, unique_ids(catalog, "sales.orders")[0]) == ((found.name,), "failed")
    [again] = catalog.crawl().sources
    assert (again.objects_listed, again.objects_read, again.changed) == (5, 0, ())

    before = last_seen(catalog, "orders")
    bucket.write("orders/day=2026-03-04/0.parquet")
    [problem] = catalog.crawl().problems
    assert (problem.message.startswith("1 of the files"), catalog.dataset("orders").row_count) == (True, 10)
    glue.partition("sales.orders", f"{orders}/day=2026-03-04", "2026-03-04")
    glue.drop("sales.b")
    report = catalog.crawl()
    assert (report.problems, report.missing, catalog.dataset("orders").row_count) == ((), ("glue.sales.b",), 12)
    assert last_seen(catalog, "orders") > before


LAZY_SERDE = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
RECORDS = [{"ID": 1, "Code": "007"}, {"ID": None, "Code": "8"}]
# The format that it is, its SerDe, the table's parameters, and its one file.
RAW_TABLES = {
    "hive_text": ("csv", LAZY_SERDE, {}, b"1\x01007\n\\N\x018\n"),
    "with_header": ("csv", LAZY_SERDE, {"field.delim": ";", "skip.header.line.count": "1"}, b"code;other\n1;007\n;8\n"),
    "open_csv": ("csv", "org.apache.hadoop.hive.serde2.OpenCSVSerde", {}, gzip.compress(b'"1","007"\n"","8"\n')),
    "json": ("jsonl", "org.openx.data.jsonserde.JsonSerDe", {}, json_lines(RECORDS)),
    "orc": ("orc", "org.apache.hadoop.hive.ql.io.orc.OrcSerde", {}, orc_bytes(pa.Table.from_pylist(RECORDS))),
    "avro": (
        "avro",
        "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
        {},
        avro_bytes({"ID": ["null", "long"], "Code": "string"}, RECORDS),
    ),
}


def test_tables_over_raw_files(catalog, glue, bucket):
    for name, (_, serde, parameters, content) in RAW_TABLES.items():
        bucket.write(f"{name}/day=1/000000_0", content)
        glue.table(f"raw.{name}", f"{bucket.uri}/{name}", "id:int code:string", "day:int", serde, Parameters=parameters)
        glue.partition(f"raw.{name}", f"{bucket.uri}/{name}/day=1", "1")
    bucket.write("old/000000_0", b"RCF")
    glue.table("raw.old", f"{bucket.uri}/old", serde="org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe")
    [problem] = catalog.crawl(glue.url).problems
    assert "no reader for hive" in problem.message
    for name, (data_format, *_) in RAW_TABLES.items():
        found = catalog.dataset(f"raw.{name}")
        assert (name, found.format, found.row_count, found.row_count_is_exact) == (name, data_format, 2, True)
        assert (name, found.scan().collect().rows()) == (name, [(1, "007", 1), (None, "8", 1)])
    assert len(catalog.profile().profiled) == len(RAW_TABLES)


@pytest.mark.processes
def test_only_new_files_are_read(catalog, glue, bucket, s3_proxy):
    glue.table("sales.orders", f"{bucket.uri}/orders")
    bucket.write("orders/old.parquet")
    catalog.crawl(glue.url)
    bucket.write("orders/new.parquet")
    s3_proxy.requests.clear()
    catalog.crawl()
    assert (catalog.dataset("orders").row_count, "old.parquet" in repr(s3_proxy.requests)) == (4, False)


def test_iceberg_and_delta_tables(catalog, glue, bucket, minio):
    from pyiceberg.catalog.glue import GlueCatalog

    tables = GlueCatalog("test", client=glue.client, warehouse=bucket.uri, **iceberg_storage(minio))
    tables.create_namespace("sales")
    (orders := tables.create_table("sales.orders", table().schema)).append(table())
    options = {"AWS_ALLOW_HTTP": "true", "AWS_REGION": REGION}
    for _ in range(2):
        deltalake.write_deltalake(f"{bucket.uri}/stock", table(rows=3), mode="overwrite", storage_options=options)
    spark = {"Parameters": {"spark.sql.sources.provider": "delta"}}
    spark["StorageDescriptor"] = {"SerdeInfo": {"Parameters": {"path": f"{bucket.uri}/stock"}}}
    glue.table("sales.stock", f"{bucket.uri}/stock-__PLACEHOLDER__", "col:array<string>", **spark)
    glue.table("sales.stock_as_parquet", f"{bucket.uri}/stock", "id:bigint#The_item")

    assert catalog.crawl(glue.url).problems == ()
    assert rows(catalog, "SELECT format, row_count, version FROM datasets ORDER BY name") == [
        ("iceberg", 2, 1),
        ("delta", 3, 1),
        ("delta", 3, 1),
    ]
    assert types(catalog, "sales.stock") == {"id": "BIGINT", "amount": "BIGINT"}
    assert values(catalog, "SELECT description FROM columns WHERE description NOT NULL") == ["The_item"]
    assert all(uri.startswith(f"{bucket.uri}/s") for uri in values(catalog, "SELECT uri FROM files"))
    assert catalog.crawl().sources[0].objects_read == 0
    orders.delete("id = 0")
    assert (catalog.crawl().changed, catalog.dataset("orders").row_count) == (("glue.sales.orders",), 1)
    assert [len(catalog.dataset(name).read()) for name in ("orders", "sales.stock")] == [1, 3]


def test_views_and_tables_with_no_files(catalog, glue, bucket):
    glue.table("sales.orders", f"{bucket.uri}/orders")
    encoded = base64.b64encode(json.dumps({"originalSql": 'SELECT "id" FROM orders'}).encode()).decode()
    athena = {"ViewOriginalText": f"/* Presto View: {encoded} */", "Parameters": {"comment": "Presto View"}}
    glue.table("sales.by_athena", None, "id:bigint", TableType="VIRTUAL_VIEW", **athena)
    glue.table(
        "bi.by_hive", None, "id:bigint", TableType="VIRTUAL_VIEW", ViewOriginalText="SELECT `id` FROM sales.by_athena"
    )
    glue.table(
        "crm.contacts", "crm.public.contacts", serde="", Parameters={"classification": "postgresql", "numRows": "7"}
    )
    glue.table("crm.local", "/etc", serde="")
    assert catalog.crawl(glue.url).problems == ()
    assert rows(catalog, "SELECT kind, format, row_count, description FROM datasets ORDER BY name")[:4] == [
        ("view", "hive", None, None),
        ("table", "postgresql", 7, None),
        ("table", "hive", None, None),
        ("view", "athena", None, None),
    ]
    assert rows(catalog, "SELECT upstream, downstream FROM column_lineage ORDER BY 1") == [
        ("glue.sales.by_athena", "glue.bi.by_hive"),
        ("glue.sales.orders", "glue.sales.by_athena"),
    ]
    assert catalog.profile().profiled == ("glue.sales.orders",)


def test_projected_partitions_and_geometry(catalog, glue, bucket):
    glue.table(
        "geo.stops",
        f"{bucket.uri}/stops",
        "id:bigint geometry:binary",
        "city:string",
        Parameters={"projection.enabled": "true"},
    )
    bucket.write("stops/city=Oslo/0.parquet", geo_table(["POINT (10 60)"]))
    bucket.write("stops/Rome/0.parquet", geo_table(["POINT (12 42)"]))
    catalog.crawl(glue.url)
    found = catalog.dataset("stops").read(bbox=(11, 41, 13, 43))
    assert (list(found["city"]), found.geometry[0].wkt) == (["Rome"], "POINT (12 42)")


def test_a_fault_costs_only_its_table(catalog, glue, bucket):
    for name in ("hr.staff", "sales.damaged", "sales.good", "sales.moved"):
        bucket.write(f"{name}/0.parquet")
        glue.table(name, f"{bucket.uri}/{name}")
    catalog.crawl(glue.url)
    glue.faults["hr"] = "AccessDeniedException"
    bucket.write("sales.damaged/1.parquet", b"not Parquet")
    bucket.write("sales.good/1.parquet")
    glue.table("sales.moved", "s3://no-such-bucket/moved")
    glue.table("sales.new", "s3://no-such-bucket/new", Parameters={"numRows": "5"})
    report = catalog.crawl()
    assert (report.missing, len(report.problems)) == ((), 5)
    counts = "SELECT row_count, row_count_is_exact FROM datasets ORDER BY name"
    assert rows(catalog, counts) == [(2, False), (2, False), (4, True), (2, False), (5, False)]
    assert values(
        catalog, "SELECT dataset FROM freshness WHERE checked_at < (SELECT max(checked_at) FROM freshness) ORDER BY 1"
    ) == ["glue.hr.staff", "glue.sales.moved"]

    glue.faults = {"": "ExpiredTokenException"}
    assert "answered ExpiredTokenException" in run("crawl", status=3).stderr
    assert ACCESS_KEY not in everything_stored(catalog)


def test_a_part_of_a_catalog(catalog, glue, bucket):
    for name in ("hr.staff", "sales.a", "sales.b"):
        glue.table(name, f"{bucket.uri}/{name}")
    catalog.crawl(glue.url, exclude=["sales.b"])
    glue.table("sales.c", f"{bucket.uri}/c")
    glue.drop("hr.staff")
    assert catalog.crawl(f"{glue.url}/Sales").added == ("glue.sales.c",)
    assert active(catalog) == ["glue.hr.staff", "glue.sales.a", "glue.sales.c"]
    checked = values(catalog, "SELECT checked_at FROM freshness ORDER BY dataset")
    assert checked[0] < checked[1] == checked[2]
    assert "No table was found" in run("crawl", f"{glue.url}/sales/nothing").stderr


def test_no_range_of_a_sensitive_or_undeclared_column_is_kept(catalog, glue, bucket):
    bucket.write("people/0.parquet", pa.table({"Birth_Date": [date(1987, 6, 5)], "salary": [987654321], "ID": [1]}))
    glue.table("hr.people", f"{bucket.uri}/people", "id:bigint birth_date:date")
    catalog.crawl(glue.url, bucket.uri)
    stored = repr(rows(catalog, "FROM lakecat_store.memo")) + repr(rows(catalog, "FROM lakecat_store.field_range"))
    assert not any(
        text in stored for text in ("1987-06", str((date(1987, 6, 5) - date(1970, 1, 1)).days) + "]", "[6364")
    )
    own = "SELECT memo FROM lakecat_store.memo JOIN lakecat_store.valid_name ON dataset_id = subject_id"
    assert "987654321" not in values(catalog, own)[0]


SPELLINGS = {
    "glue://": "glue://eu-north-1",
    "glue://US-GOV-WEST-1/Sales": "glue://us-gov-west-1/sales",
    f"arn:aws:glue:eu-west-1:{ACCOUNT}:catalog": f"glue://{ACCOUNT}.eu-west-1",
    f"arn:aws:glue:eu-west-1:{ACCOUNT}:table/sales/orders": f"glue://{ACCOUNT}.eu-west-1/sales/orders",
}


@pytest.mark.parametrize(("text", "uri"), SPELLINGS.items())
def test_spellings(text, uri, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    assert (locate(text).uri, locate(text).name) == (uri, "glue")


@pytest.mark.parametrize(
    ("text", "advice"),
    [("glue://", "No AWS region"), ("glue://sales", "glue://REGION"), ("glue://key:s3cret@us-east-1", "AWS_PROFILE")],
)
def test_mistakes(text, advice):
    message = run("crawl", text, status=2).stderr
    assert (advice in message, "s3cret" in message) == (True, False)


TYPES = {
    "varchar(10)": "VARCHAR",
    "decimal": "DECIMAL(10,0)",
    "map<string,array<decimal(9, 2)>>": "MAP(VARCHAR, DECIMAL(9,2)[])",
    "struct<user-id:int,`a,b`:struct<x:float>,ns:name:string>": 'STRUCT("user-id" INTEGER, "a,b" STRUCT(x FLOAT), "ns:name" VARCHAR)',
    "uniontype<int,string>": None,
    "struct<cut:": None,
}


@pytest.mark.parametrize(("native", "expected"), TYPES.items())
def test_hive_types(native, expected):
    assert spelled(hive_types.shape(native)) == expected
