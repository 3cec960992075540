"""Avro, ORC, Arrow and workbooks, and the public files of every raw format."""

import io
import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import feather

from helpers import DAY, active, everything_stored, found_in, rows, types, values
from lakecat_crawlers.common import extras
from raw_files import Cases, arrow_bytes, avro_bytes, json_lines, orc_bytes, workbook_bytes

STOPS = [
    {"name": "Oper", "lon": 16.369, "lat": 48.203, "opened": date(1978, 2, 25)},
    {"name": "Prater", "lon": 16.392, "lat": 48.218, "opened": None},
]
TABLE = pa.Table.from_pylist(STOPS)
DATE = ["null", {"type": "int", "logicalType": "date"}]
FIELDS = {"name": "string", "lon": "double", "lat": "double", "opened": DATE}


def feather_bytes(table):
    feather.write_feather(table, buffer := io.BytesIO(), compression="zstd")
    return buffer.getvalue()


FILES = {
    "avro": ("stops.avro", avro_bytes(FIELDS, STOPS, codec="snappy")),
    "orc": ("stops.orc", orc_bytes(TABLE)),
    "arrow": ("stops.arrow", arrow_bytes(TABLE)),
    "stream": ("stops.arrows", arrow_bytes(TABLE, pa.ipc.new_stream)),
    "feather": ("stops.feather", feather_bytes(TABLE)),
    "xlsx": ("stops.xlsx", workbook_bytes(stops=[["Stops"], [], list(FIELDS), *(list(one.values()) for one in STOPS)])),
    "csv": ("stops.csv", "name;lon;lat;opened\nOper;16,369;48,203;1978-02-25\nPrater;16,392;48,218;\n"),
    "jsonl": ("stops.jsonl", json_lines(*json.loads(json.dumps(STOPS, default=str)))),
}
DAMAGED = {
    f"cut {case}": (name, content[:-20]) for case, (name, content) in FILES.items() if isinstance(content, bytes)
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("binary"), FILES | DAMAGED, "")


@pytest.mark.parametrize("case", FILES)
def test_every_format_gives_the_same_rows_place_and_time(cases, case):
    dataset = cases[case]
    assert cases.types(case) == {"name": "VARCHAR", "lon": "DOUBLE", "lat": "DOUBLE", "opened": "DATE"}
    assert cases.rows(case) == [tuple(one.values()) for one in STOPS]
    assert dataset.extents().select("west, south, east, north").fetchall() == [(16.369, 48.203, 16.392, 48.218)]
    assert dataset.name in found_in(cases.catalog, 16.3, 48.2, 16.4, 48.3)
    assert list(dataset.read(bbox=(16.38, 48.2, 16.4, 48.3))["name"]) == ["Prater"]
    assert dataset.columns().filter("column_name = 'opened'").select("max_value").fetchall() == [("1978-02-25",)]


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_is_reported_without_its_values(cases, case):
    assert len(cases.problems(case)) == 1
    assert "Prater" not in everything_stored(cases.catalog)


def test_avro_s_logical_and_nested_types(catalog, lake):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    fields = {"price": money, "either": ["int", "string"], "counts": {"type": "map", "values": "long"}}
    lake.write("a.avro", avro_bytes(fields, [{"price": Decimal("1.50"), "either": "x", "counts": {"a": 1}}]))
    catalog.crawl(lake)
    assert types(catalog, "a") == {"price": "DECIMAL(6,2)", "either": "JSON", "counts": "MAP(VARCHAR, BIGINT)"}
    assert catalog.dataset("a").scan().collect().row(0)[:2] == (Decimal("1.50"), '"x"')


def test_each_sheet_with_data_is_a_dataset_with_arrivals_of_its_own(catalog, lake):
    prices = [["sku", "zip", "at", "sold"], ["A", "01234", datetime(2026, 3, 14, 9, 30), True]]  # noqa: DTZ001
    lake.write("shop#1.xlsx", workbook_bytes(prices=prices, empty=[], **{"Q#1": [["n"], [1.5]]}), age=DAY)
    lake.write("~$shop#1.xlsx", b"Excel's lock")
    assert catalog.crawl(lake).problems == ()
    assert active(catalog) == ["lake/shop#1.Q#1", "lake/shop#1.prices"]
    assert types(catalog, "prices") == {"sku": "VARCHAR", "zip": "VARCHAR", "at": "TIMESTAMP", "sold": "BOOLEAN"}
    assert catalog.dataset("prices").scan().collect().rows() == [tuple(prices[1])]

    lake.write("shop#1.xlsx", workbook_bytes(prices=prices, **{"Q#1": [["n"], [2]]}))
    catalog.crawl()
    assert rows(catalog, "SELECT dataset, count(*) FROM arrivals GROUP BY ALL ORDER BY ALL") == [
        ("lake/shop#1.Q#1", 2),
        ("lake/shop#1.prices", 1),
    ]
    assert (rows(catalog, "FROM schema_changes"), list(catalog.dataset("Q#1").read()["n"])) == ([], [2.0])


def test_without_its_library_a_file_is_a_warning_that_names_the_extra(catalog, lake, monkeypatch):
    monkeypatch.setattr(extras, "is_installed", lambda library: False)
    for name, content in (FILES["avro"], FILES["xlsx"]):
        lake.write(name, content)
    hints = [problem.message.rpartition("pip install ")[2] for problem in catalog.crawl(lake, strict=True).problems]
    assert hints == ["'.[avro]'.", "'.[excel]'."]


@pytest.mark.processes
def test_the_public_files_have_their_rows_and_columns(catalog, shared):
    folder = shared / "corpus/tabular"
    # One file has an x and a y.
    assert [one.kind for one in catalog.crawl(folder, split="**/*.*").problems] == ["unplaced"]
    expected = {}
    for path, facts in json.loads((folder / "expected_rows.json").read_text(encoding="utf-8")).items():
        sheets = {f"#{name}": own for name, own in facts.get("sheets", {}).items()} or {"": facts}
        expected |= {f"{folder / path}{sheet}": own for sheet, own in sheets.items() if not own.get("ambiguous")}
    names = dict(rows(catalog, "SELECT uri, name FROM datasets"))
    query = "SELECT column_name FROM columns WHERE dataset = ? AND parent IS NULL ORDER BY position"
    for uri, facts in expected.items():
        if not (facts["rows"] or facts["columns"]):
            assert uri not in names
            continue
        dataset, found = catalog.dataset(names[uri]), values(catalog, query, names[uri])
        written = [name.strip() for name in facts["columns"] or [""] * len(found)]
        # A name that is empty or repeated is replaced.
        kept = [name if name and name not in written[:at] else found[at] for at, name in enumerate(written)]
        assert (uri, dataset.row_count, dataset.row_count_is_exact, found) == (uri, facts["rows"], True, kept)
        assert facts["columns"] or found[0] == "column_1"
        assert (uri, len(dataset.scan().collect())) == (uri, facts["rows"])
