"""Topics and their schemas."""

import base64

import pytest

from helpers import active, everything_stored, last_seen, rows, run, types
from kafka_cluster import Cluster, schema_registry
from lakecat_crawlers.common import addresses, avro_schemas
from lakecat_crawlers.common.nested_columns import flattened
from lakecat_crawlers.connectors.kafka import client, json_schema
from servers import free_port


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def registry():
    with schema_registry() as server:
        yield server


def test_topics(catalog, cluster, registry):
    cluster.send("shop.orders", b"1", b"2", partition=0, timestamp=1_700_000_000_000)
    cluster.send("shop.orders", b"3", partition=1, timestamp=1_600_000_000_000)
    for topic in ("clicks", "raw", "traces", "_schemas"):
        cluster.send(topic, b"x")
    cluster.send("empty")
    registry.register("money", record("shop.Money", cents="long"))
    references = [{"name": "shop.Money", "subject": "money", "version": 1}]
    registry.register(
        "shop.orders-value", record("Order", id="int", total="shop.Money") | {"doc": "Sold."}, references=references
    )
    registry.register("clicks-value", {"type": "object", "properties": {"url": {"type": "string"}}}, schemaType="JSON")
    registry.register("traces-value", 'syntax = "proto3";', schemaType="PROTOBUF")

    [problem] = catalog.crawl(cluster.uri, schema_registry=registry.url).problems
    assert "Protobuf" in problem.message
    assert active(catalog) == ['kafka."shop.orders"', "kafka.clicks", "kafka.empty", "kafka.raw", "kafka.traces"]
    orders = catalog.dataset("shop.orders")
    assert (orders.kind, orders.row_count, orders.row_count_is_exact, orders.description) == (
        "topic",
        3,
        False,
        "Sold.",
    )
    assert types(catalog, orders.uri) == {"id": "INTEGER", "total": "STRUCT(cents BIGINT)", "total.cents": "BIGINT"}
    assert (types(catalog, "clicks"), types(catalog, "raw")) == ({"url": "VARCHAR"}, {})
    assert (last_seen(catalog, "shop.orders").timestamp(), last_seen(catalog, "empty")) == (1_700_000_000, None)

    registry.register("shop.orders-value", record("Order", id="long"))
    assert catalog.crawl(f"{cluster.uri}/shop.orders").changed == (orders.name,)
    assert rows(catalog, "SELECT column_name, change FROM schema_changes ORDER BY 1") == [
        ("id", "widened"),
        ("total", "dropped"),
    ]
    assert len(active(catalog)) == 5


def test_a_registry_that_fails_costs_no_columns(catalog, cluster, registry):
    cluster.send("t", b"x")
    registry.register("t-value", record("T", id="int"))
    registry.authorization = "Basic " + base64.b64encode(b"me:s3cret").decode()
    registry.faults += [503, 503]
    run("crawl", cluster.uri, "--schema-registry", registry.url.replace("//", "//me:s3cret@"))
    cluster.send("t", b"y")
    assert "Passwords are never stored" in run("crawl").stderr
    assert (types(catalog, "t"), catalog.dataset("t").row_count) == ({"id": "INTEGER"}, 2)
    assert "s3cret" not in everything_stored(catalog)


def test_a_cluster_that_is_down():
    assert "Cannot connect" in run("crawl", f"kafka://127.0.0.1:{free_port()}", status=3).stderr


def test_a_login_means_tls_and_settings_reach_the_client():
    config = client.configuration(addresses.parse("kafka://me:pw@h:1?ssl.ca.location=ca.pem&enable.auto.commit=true"))
    assert (
        config.items()
        >= {
            "security.protocol": "SASL_SSL",
            "sasl.password": "pw",
            "ssl.ca.location": "ca.pem",
            "enable.auto.commit": False,
        }.items()
    )
    assert "would run code" in run("crawl", "kafka://127.0.0.1:9?plugin.library.paths=x", status=3).stderr


def described(columns):
    return {column.name: (column.data_type, column.is_nullable) for column in flattened(columns)}


AVRO = {
    "optional": (["null", "string"], ("VARCHAR", True)),
    "a real union": (["int", "string"], ("JSON", False)),
    "decimal": ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, ("DECIMAL(9,2)", False)),
    "timestamp": ({"type": "long", "logicalType": "timestamp-millis"}, ("TIMESTAMP WITH TIME ZONE", False)),
    "an unknown logical type": ({"type": "long", "logicalType": "odd"}, ("BIGINT", False)),
    "enum": ({"type": "enum", "name": "E", "symbols": ["a"]}, ("VARCHAR", False)),
    "map of lists": ({"type": "map", "values": {"type": "array", "items": "float"}}, ("MAP(VARCHAR, FLOAT[])", False)),
    "itself": (["null", "Outer"], ("JSON", True)),
}


@pytest.mark.parametrize(("kind", "expected"), AVRO.values(), ids=AVRO)
def test_avro(kind, expected):
    assert described(avro_schemas.columns(record("Outer", x=kind) | {"namespace": "a.b"}, {})[0]) == {"x": expected}


JSON = {
    "required": ({"type": "integer"}, ("BIGINT", False)),
    "or null": ({"type": ["string", "null"], "format": "date"}, ("DATE", True)),
    "one of": ({"oneOf": [{"type": "null"}, {"type": "number"}, {"type": "integer"}]}, ("DOUBLE", True)),
    "enum": ({"enum": ["a", "b"]}, ("VARCHAR", False)),
    "reference": ({"$ref": "#/$defs/flags"}, ("BOOLEAN[]", False)),
    "another subject": ({"$ref": "id.json"}, ("UUID", False)),
    "itself": ({"$ref": "#"}, ("JSON", True)),
    "anything": (True, ("JSON", True)),
}


@pytest.mark.parametrize(("kind", "expected"), JSON.values(), ids=JSON)
def test_json_schema(kind, expected):
    definitions = {"flags": {"type": "array", "items": {"type": "boolean"}}}
    schema = {"properties": {"x": kind, "y": {"type": "string"}}, "required": ["x"], "$defs": definitions}
    columns, _ = json_schema.columns(schema, {"id.json": {"type": "string", "format": "uuid"}})
    assert described(columns) == {"x": expected, "y": ("VARCHAR", True)}


def test_a_mistyped_topic_and_a_wrong_login_are_pointed_out(cluster):
    with schema_registry() as registry:
        login = registry.url.replace("://", "://me:wrong@")
        warnings = run("crawl", f"{cluster.uri}/nothing", "--schema-registry", login).stderr
    assert "No topic was found" in warnings
    assert "Check the login" in warnings
