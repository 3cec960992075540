"""Writes small raw files, and crawls many cases at once."""

import io
import json

import fastavro
import openpyxl
import pyarrow as pa
from pyarrow import orc

import lakecat
from helpers import Lake, folder_for, rows


def json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def avro_bytes(fields, records, **options):
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
    fastavro.writer(buffer := io.BytesIO(), schema, records, **options)
    return buffer.getvalue()


def orc_bytes(table):
    orc.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def arrow_bytes(table, new_writer=pa.ipc.new_file):
    with new_writer(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


def workbook_bytes(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


class Cases:
    """One catalog of a file for each case. A case is its content, or the file's name and its content."""

    def __init__(self, folder, cases, name):
        self.catalog, lake = lakecat.open(folder / "catalog.duckdb"), Lake(folder / "lake")
        for case, given in cases.items():
            own, content = given if isinstance(given, tuple) else (name, given)
            lake.write(f"{folder_for(case)}/{own}", content.encode() if isinstance(content, str) else content)
        self.report = self.catalog.crawl(lake)

    def names(self, case):
        query = "SELECT name FROM datasets WHERE starts_with(name, ?) ORDER BY name"
        return [name for (name,) in rows(self.catalog, query, f"lake/{folder_for(case)}")]

    def __getitem__(self, case):
        [name] = self.names(case)
        return self.catalog.dataset(name)

    def types(self, case):
        return dict(self[case].columns().filter("parent IS NULL").select("column_name, data_type").fetchall())

    def rows(self, case):
        return self[case].scan().collect().rows()

    def problems(self, case):
        return [one.message for one in self.report.problems if f"/{folder_for(case)}/" in one.uri]
