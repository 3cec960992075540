"""Puts the same rows in each kind of place, builds contracts, and sums up what checking them gave."""

import json
import sqlite3
import textwrap
from contextlib import closing
from datetime import date
from pathlib import Path

import deltalake
import duckdb
import polars as pl
import pyarrow as pa

from helpers import on_server
from raw_files import orc_bytes, workbook_bytes

ORDERS = pa.table(
    {
        "id": [1, 2, 2, 4],
        "state": ["new", "NEW", None, "paid"],
        "amount": [5.0, -1.0, 200.0, None],
        "code": ["A1", "B2", "secret-value", "C3"],
        "day": [date(2020, 1, 1), date(2021, 1, 1), date(2021, 6, 1), None],
    }
)
IN_SQL = """CREATE TABLE orders (id BIGINT, state VARCHAR(9), amount DOUBLE PRECISION, code VARCHAR(20), day DATE);
    INSERT INTO orders VALUES (1, 'new', 5, 'A1', '2020-01-01'), (2, 'NEW', -1, 'B2', '2021-01-01'),
        (2, NULL, 200, 'secret-value', '2021-06-01'), (4, 'paid', NULL, 'C3', NULL)"""
RAW = {
    "csv": lambda: pl.DataFrame(ORDERS).write_csv(separator=";", decimal_comma=True).encode(),
    "jsonl": lambda: pl.DataFrame(ORDERS).write_ndjson().encode(),
    "orc": lambda: orc_bytes(ORDERS),
    "xlsx": lambda: workbook_bytes(orders=[ORDERS.column_names, *pl.DataFrame(ORDERS).rows()]),
}
PLACES = ["parquet", "delta", "sqlite", "duckdb", "geojson", *RAW]
PLACES += on_server("s3", "s3 delta", "s3 duckdb", "pg", "mysql")


def located(kind, request, lake):
    if kind in ("pg", "mysql"):
        database = request.getfixturevalue(kind)
        database.run(IN_SQL)
        return database.url
    if kind == "parquet":
        lake.write("orders/a.parquet", ORDERS[:2])
        lake.write("orders/b.parquet", ORDERS[2:])
    elif kind.endswith("delta"):
        deltalake.write_deltalake(lake / "orders", pa.concat_tables([ORDERS, ORDERS[:1].set_column(0, "id", [[9]])]))
        deltalake.DeltaTable(lake / "orders").delete("id = 9")
    elif kind == "sqlite":
        with closing(sqlite3.connect(lake / "shop.db")) as database:
            database.executescript(IN_SQL)
    elif kind.endswith("duckdb"):
        with duckdb.connect(lake / "shop.duckdb") as database:
            database.execute(IN_SQL)
    elif kind == "geojson":
        features = [{"type": "Feature", "geometry": None, "properties": one} for one in ORDERS.to_pylist()]
        text = json.dumps({"type": "FeatureCollection", "features": features}, default=str)
        lake.write("orders.geojson", text.encode())
    elif kind in RAW:
        lake.write(f"orders.{kind}", RAW[kind]())
    else:
        lake.write("orders.parquet", ORDERS)
    if kind.startswith("s3"):
        bucket = request.getfixturevalue("bucket")
        bucket.upload(lake.root, "lake")
        return f"{bucket.uri}/lake"
    return lake


def contract(body, version="v3.1.0"):
    head = f"apiVersion: {version}\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n"
    path = Path("c.odcs.yaml")
    path.write_text(head + textwrap.dedent(body), encoding="utf-8")
    return path


def outcomes(report):
    """By column and rule: the number of rows that fail it, or else its status."""
    return {
        " ".join(filter(None, [one.column_name, one.check_name])): (one.status == "failed" and one.failures)
        or one.status
        for one in report.results
    }


def faults(report):
    return {name: outcome for name, outcome in outcomes(report).items() if outcome != "passed"}
