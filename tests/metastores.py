"""Metastores on loopback: SeaweedFS's Iceberg REST catalog, moto's Glue, and DuckDB's own DuckLake extension."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import boto3
import duckdb
import pytest

from helpers import ACCESS_KEY, SECRET_KEY, rows
from servers import free_port

REGION, ACCOUNT = "us-east-1", "123456789012"
PARQUET_SERDE = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
_KEYS = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY, "region_name": REGION}


@contextmanager
def _running(command, folder, ports, **environment):
    with (folder / "log").open("w") as log:
        environment = {"HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true", **environment}
        server = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        for port in ports:
            while True:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    break
                if time.monotonic() > deadline or server.poll() is not None:
                    pytest.fail(f"the server did not start: {(folder / 'log').read_text()[-2000:]}")
                time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


@contextmanager
def seaweedfs_server(folder):
    """Gives the URL of its S3 API, and the host of its Iceberg catalog."""
    binary = shutil.which("weed") or pytest.skip("weed is not on PATH; conda-forge has it as seaweedfs")
    identity = {"name": "admin", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin", "Read", "Write"]}]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = {name: free_port() for name in (*names, "s3.port.iceberg")}
    command = [binary, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=8", "-volume.max=200", "-s3", "-s3.config=s3.json"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with _running(command, folder, [ports["s3.port"], ports["s3.port.iceberg"]]):
        yield f"http://127.0.0.1:{ports['s3.port']}", f"127.0.0.1:{ports['s3.port.iceberg']}"


class TableBucket:
    """A warehouse in SeaweedFS. `tables` is pyiceberg's client, and `url` what lakecat is given."""

    def __init__(self, endpoint, host):
        from pyiceberg.catalog.rest import RestCatalog

        self.name, self.endpoint = f"w{uuid.uuid4().hex[:12]}", endpoint
        boto3.client("s3tables", endpoint_url=endpoint, **_KEYS).create_table_bucket(name=self.name)
        settings = {"warehouse": f"s3://{self.name}/", "prefix": self.name, "rest.sigv4-enabled": "true"}
        settings |= {"rest.signing-name": "s3", "rest.signing-region": REGION}
        self.url = f"iceberg+http://{host}?" + "&".join(map("=".join, settings.items()))
        self.tables = RestCatalog("test", uri=f"http://{host}", **settings, **iceberg_storage(endpoint))


def iceberg_storage(endpoint):
    keys = {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}
    return {"s3.endpoint": endpoint, "s3.region": REGION, **keys}


@contextmanager
def moto_server(folder):
    port = free_port()
    with _running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], folder, [port]):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def _serving(answer):
    """`answer` takes the request and its body, and gives a status and JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class Glue:
    """moto's Glue. moto gives each list in one page and denies nothing, so lakecat reaches it through a proxy.

    That cuts lists into pages of two, and answers with an error for the names in `faults`.
    """

    url = f"glue://{REGION}"

    def __init__(self, endpoint):
        self.endpoint, self.client = endpoint, boto3.client("glue", endpoint_url=endpoint, **_KEYS)
        self.faults, self.requests = {}, []
        for database in self.client.get_databases()["DatabaseList"]:
            self.client.delete_database(Name=database["Name"])

    def proxy(self):
        return _serving(self._answer)

    def _answer(self, request, body):
        asked, operation = json.loads(body), request.headers["X-Amz-Target"].partition(".")[2]
        self.requests.append((operation, start := int(asked.pop("NextToken", 0))))
        name = ".".join(asked[key] for key in ("DatabaseName", "Name", "TableName") if key in asked)
        if code := self.faults.get(name) or self.faults.get(name.partition(".")[0]):
            return 400, {"__type": code, "Message": f"Refused {ACCESS_KEY}"}
        headers = {key: value for key, value in request.headers.items() if key.lower() != "content-length"}
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.endpoint, json.dumps(asked).encode(), headers)
            ) as got:
                answer = json.load(got)
        except urllib.error.HTTPError as error:
            return error.code, error.read()
        for key in answer.keys() & {"DatabaseList", "TableList", "Partitions"}:
            answer |= {"NextToken": str(start + 2)} if answer[key][start + 2 :] else {}
            answer[key] = answer[key][start : start + 2]
        return 200, answer

    def table(self, name, location=None, columns="id:bigint amount:bigint", keys="", serde=PARQUET_SERDE, **entry):
        """Makes it, or else replaces it. A column is `name:type`, and may go on with `#comment`."""

        def described(text):
            split = (one.replace(":", "#", 1).split("#") for one in text.split())
            return [dict(zip(("Name", "Type", "Comment"), parts, strict=False)) for parts in split]

        database, table = name.split(".")
        stored = {"Columns": described(columns), "SerdeInfo": {"SerializationLibrary": serde} if serde else {}}
        stored |= ({"Location": location} if location else {}) | entry.pop("StorageDescriptor", {})
        entry = {"Name": table, "TableType": "EXTERNAL_TABLE", "PartitionKeys": described(keys), **entry}
        with suppress(self.client.exceptions.AlreadyExistsException):
            self.client.create_database(DatabaseInput={"Name": database})
        try:
            self.client.create_table(DatabaseName=database, TableInput=entry | {"StorageDescriptor": stored})
        except self.client.exceptions.AlreadyExistsException:
            self.client.update_table(DatabaseName=database, TableInput=entry | {"StorageDescriptor": stored})

    def partition(self, name, location, *values):
        database, table = name.split(".")
        entry = {"Values": values, "StorageDescriptor": {"Location": location}}
        self.client.create_partition(DatabaseName=database, TableName=table, PartitionInput=entry)

    def drop(self, name):
        database, table = name.split(".")
        self.client.delete_table(DatabaseName=database, Name=table)


class RestStandIn:
    """Answers as Iceberg's REST specification says, for what SeaweedFS lacks: logins, views, denials and vended keys.

    Its tables are real ones, in pyiceberg's SQL catalog. A list has one entry on each page.
    """

    def __init__(self, folder, warehouse=None, **storage):
        from pyiceberg.catalog.sql import SqlCatalog

        warehouse = warehouse or (folder / "warehouse").as_uri()
        self.tables = SqlCatalog("test", uri=f"sqlite:///{folder}/tables.sqlite", warehouse=warehouse, **storage)
        self.views, self.faults, self.vended, self.tokens, self.client = {}, {}, {}, None, None

    @contextmanager
    def serving(self):
        with _serving(self._answer) as self.host:
            self.url = f"iceberg+http://{self.host}/api"
            yield self

    def _answer(self, request, body):
        url = urlsplit(request.path)
        path, query = [unquote(part) for part in url.path.split("/")[1:]], dict(parse_qsl(url.query))
        if path == ["api", "v1", "oauth", "tokens"]:
            form = dict(parse_qsl(body.decode()))
            if (form.get("client_id"), form.get("client_secret")) != self.client:
                return 401, {"error": "invalid_client", "error_description": body.decode()}
            self.tokens = [f"issued-{uuid.uuid4()}"] * 3  # it expires after so many requests
            return 200, {"access_token": self.tokens[0], "token_type": "bearer"}
        if self.tokens is not None:
            if request.headers.get("Authorization") not in [f"Bearer {token}" for token in self.tokens]:
                return 401, {"error": {"type": "NotAuthorizedException", "message": str(request.headers)}}
            self.tokens = self.tokens[bool(self.client) :]
        if path == ["api", "v1", "config"]:
            return 200, {"defaults": {}, "overrides": {"prefix": f"in-{quote(query.get('warehouse', ''), '')}"}}
        if path[:2] != ["api", "v1"] or not path[2].startswith("in-"):
            return 404, b"<html>"
        namespace = tuple(filter(None, (path[4] if path[4:] else query.get("parent", "")).split("\x1f")))
        if fault := self.faults.get(".".join([*namespace, *path[6:]])) or self.faults.get(".".join(namespace)):
            return fault
        return self._found(namespace, path[5:], int(query.get("pageToken") or 0), request.headers)

    def _found(self, namespace, path, start, headers):
        def page(key, items):
            return 200, {
                key: items[start : start + 1],
                "next-page-token": str(start + 1) if items[start + 1 :] else None,
            }

        match path:
            case []:
                return page("namespaces", sorted(self.tables.list_namespaces(namespace)))
            case ["tables" | "views" as kind]:
                names = self.tables.list_tables(namespace) if kind == "tables" else self.views
                return page("identifiers", [{"namespace": n[:-1], "name": n[-1]} for n in names if n[:-1] == namespace])
            case ["tables", name] if self.tables.table_exists((*namespace, name)):
                table = self.tables.load_table((*namespace, name))
                config = self.vended if headers.get("X-Iceberg-Access-Delegation") == "vended-credentials" else {}
                metadata = json.loads(table.metadata.model_dump_json())
                return 200, {"metadata-location": table.metadata_location, "metadata": metadata, "config": config}
            case ["views", name] if (*namespace, name) in self.views:
                return 200, {"metadata": self.views[*namespace, name]}
        return 404, {"error": {"type": "NoSuchTableException"}}


_DUCKLAKE_WRITER = """
import glob, json, sys, duckdb
connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
for extension in glob.glob(sys.prefix + "/lib/*/site-packages/duckdb_extension_*/extensions/*/*.duckdb_extension"):
    connection.load_extension(extension)
print(json.dumps(connection.execute(sys.stdin.read()).fetchall(), default=str))
"""


class DuckLake:
    """Written by the real extension. That has no build for lakecat's DuckDB, and so runs in a Python of its own."""

    def __init__(self, catalog, options=""):
        if not (python := os.environ.get("LAKECAT_TEST_DUCKLAKE_PYTHON")):
            pytest.skip("LAKECAT_TEST_DUCKLAKE_PYTHON names no Python with the DuckLake extension; see .ci/run")
        self._python, self.url = python, f"ducklake:{catalog}"
        self._attach = f"ATTACH '{self.url}' AS lake {f'({options})' * bool(options)}; USE lake; SET TimeZone = 'UTC';"

    def run(self, sql):
        """The rows of the last statement."""
        command = [self._python, "-c", _DUCKLAKE_WRITER]
        result = subprocess.run(command, input=self._attach + sql, capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, result.stderr[:1000]
        return [tuple(row) for row in json.loads(result.stdout)]


def first_ducklake(path, version="0.1"):
    """The numbers 1 to 3 in `main.numbers`, in the tables of the first specification, which had no folder for each."""
    (folder := Path(f"{path}.files")).mkdir()
    data = folder / "ducklake-0.parquet"
    live = "0 AS begin_snapshot, NULL::BIGINT AS end_snapshot"
    with duckdb.connect(path) as connection:
        connection.execute(f"COPY (FROM (VALUES (1), (2), (3)) own(n)) TO '{data}' (FIELD_IDS {{n: 1}})")
        connection.execute(f"""
            CREATE TABLE ducklake_metadata AS FROM (VALUES ('version', '{version}'), ('data_path', '{folder}/')) own(key, value);
            CREATE TABLE ducklake_snapshot AS SELECT 0 AS snapshot_id, TIMESTAMPTZ '2026-01-02 03:00:00Z' AS snapshot_time;
            CREATE TABLE ducklake_snapshot_changes AS SELECT 0 AS snapshot_id, 'inserted_into_table:1' AS changes_made;
            CREATE TABLE ducklake_schema AS SELECT 0 AS schema_id, {live}, 'main' AS schema_name;
            CREATE TABLE ducklake_table AS SELECT 1 AS table_id, {live}, 0 AS schema_id, 'numbers' AS table_name;
            CREATE TABLE ducklake_column AS
                SELECT 1 AS column_id, {live}, 1 AS table_id, 1 AS column_order, 'n' AS column_name, 'int32' AS column_type;
            CREATE TABLE ducklake_data_file AS
                SELECT 0 AS data_file_id, 1 AS table_id, {live}, '{data.name}' AS path, true AS path_is_relative,
                    3 AS record_count, {data.stat().st_size} AS file_size_bytes;
            CREATE TABLE ducklake_delete_file (delete_file_id BIGINT, table_id BIGINT, begin_snapshot BIGINT, end_snapshot BIGINT)""")


def unique_ids(catalog, dataset):
    """The status and the failures of a contract's check that `id` is unique."""
    Path("ids.odcs.yaml").write_text(
        "{apiVersion: v3.0.2, kind: DataContract, id: ids, version: '1', status: active,"
        f" schema: [{{name: {dataset}, properties: [{{name: id, unique: true}}]}}]}}"
    )
    catalog.apply("ids.odcs.yaml")
    catalog.check()
    [found] = rows(catalog, "SELECT status, failures FROM check_results WHERE is_latest AND check_name LIKE '%unique%'")
    return found
