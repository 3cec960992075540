"""CSV files as people save them give the result of a clean one."""

import bz2
import csv
import gzip
import io
import json
from datetime import UTC, date, datetime, time

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import everything_stored
from lakecat_crawlers.formats.raw.csv_rows import CsvRows
from lakecat_crawlers.formats.raw.grid import Grid
from loading import differences
from raw_files import Cases

CLEAN = "id,name,postcode,price,day\n1,Zoë,01234,1.5,2026-03-14\n2,Müller,10115,1200.25,2026-03-15\n3,Ann,,,\n"
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
GERMAN = "id;name;postcode;price;day\n1;Zoë;01234;1,5;14.03.2026\n2;Müller;10115;1.200,25;15.03.2026\n3;Ann;;;\n"
TYPES = {"id": "BIGINT", "name": "VARCHAR", "postcode": "VARCHAR", "price": "DOUBLE", "day": "DATE"}
ROWS = [
    (1, "Zoë", "01234", 1.5, date(2026, 3, 14)),
    (2, "Müller", "10115", 1200.25, date(2026, 3, 15)),
    (3, "Ann", None, None, None),
]
SAVED = {
    "clean": CLEAN,
    "no last line break": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": ("orders.tsv", CLEAN.replace(",", "\t")),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "spaces between thousands": GERMAN.replace("1.200", "1\u202f200"),
    "Excel's hint": "sep=;\n" + GERMAN,
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "words for null": CLEAN.replace("Ann,,,", "Ann,,#DIV/0!,NULL"),
    "title": "Orders of March\n" + CLEAN,
    "title with a comma": "Orders, March 2026\n\n" + CLEAN,
    "padded title": "Orders of March,,,,\nExported by,Ann,,,\n,,,,\n" + CLEAN,
    "comments": "# made by a script\n# on 2026-03-16\n" + CLEAN,
    "footer": CLEAN + "Source: the shop\n",
    "padded footer": CLEAN + ",,,,\nSource: the shop,,,,\nAll prices in euros,,,,\n",
    "total": CLEAN + "Total,,,1201.75,\n" + ",,,,\n" * 40,
    "row count": CLEAN + "(3 rows)\n\n",
    "blank rows": "\n" + HEADER + "\n" + LINES[0] + ",,,,\n\n" + LINES[1] + LINES[2] + "\n\n",
    "repeated header": HEADER + LINES[0] + HEADER + LINES[1] + LINES[2],
    "delimiter at the end": CLEAN.replace("\n", ",\n"),
    "padded names": " id , name,postcode ,price,day\n" + BODY,
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16BE": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "all at once": ("Bestellungen €;;;;\r\n;;;;\r\n" + GERMAN.replace("\n", "\r\n") + "Summe;;;1.201,75;").encode(
        "cp1252"
    ),
    "gzip": ("orders.csv.gz", gzip.compress(CLEAN.encode())),
    "gzip that is not called so": gzip.compress(CLEAN.encode()),
    "two gzip members": ("orders.csv.gz", gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode())),
    "bzip2": ("orders.csv.bz2", bz2.compress(CLEAN.encode())),
    "zstd": ("orders.CSV.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True)),
}
BEYOND_DUCKDB = {"repeated header", "UTF-16BE", "all at once", "bzip2"}
COLUMNS = {
    "postcodes": (["01234", "10115"], "VARCHAR", "01234"),
    "telephone numbers": (["+4712345678", "+4787654321"], "VARCHAR", "+4712345678"),
    "long ids": (["12345678901234567890", "1"], "VARCHAR", "12345678901234567890"),
    "Namibia": (["NA", "NO"], "VARCHAR", "NA"),
    "days that may be months": (["01/02/2026", "03/04/2026"], "VARCHAR", "01/02/2026"),
    "no such day": (["2026/02/30", "2026/02/01"], "VARCHAR", "2026/02/30"),
    "line break": (['"a\nb, ""c"""', "d"], "VARCHAR", 'a\nb, "c"'),
    "backslashes": ([r'"a \"b\", c"', "d"], "VARCHAR", 'a "b", c'),
    "inches": (['5" pipe', "d"], "VARCHAR", '5" pipe'),
    "spaces": ([" 7", "8 "], "BIGINT", 7),
    "exponents": (["1e3", "-.5"], "DOUBLE", 1000),
    "booleans": (["TRUE", "false"], "BOOLEAN", True),
    "times": (["09:30", "10:00:01"], "TIME", time(9, 30)),
    "timestamps": (["2026-03-14T09:30:00", "2026-03-15"], "TIMESTAMP", datetime(2026, 3, 14, 9, 30)),  # noqa: DTZ001
    "zones": (
        ["2026-03-14 09:30:00+01", "2026-03-15T00:00:00Z"],
        "TIMESTAMP WITH TIME ZONE",
        datetime(2026, 3, 14, 8, 30, tzinfo=UTC),
    ),
    "nothing": (["", ""], '"NULL"', None),
}
WITHOUT_HEADER = {
    "numbers": "7,Secretina,3.5\n8,Bo,4\n",
    "addresses": "Secretina,secretina@example.com\nBo,bo@example.com\n",
    "only words": "Secretina,Oslo\nBo,Bergen\nCy,Kansas City\n",
    "one column": "Secretina\nBo\nCy\n",
    "one row": "Secretina,Oslo\n",
    "a gap first": "Secretina,,\nBo,4,2026-03-14\nCy,5,2026-03-15\n",
    "unknown first": "Secretina,unknown\nBo,4\nCy,5\n",
    "logins": "secretina_lee,admin\nbo_berg,user\ncy_young,user\n",
    "years": "Secretina,1984\nBo,1990\n",
}
WITH_HEADER = {
    "usual words": ("name,city\nAnn,Oslo\nBo,Bergen\n", ["name", "city"]),
    "no rows": ("order_id,amount\n", ["order_id", "amount"]),
    "codes below": ("Staat,Hauptstadt\nNO,Oslo\nSE,Stockholm\nDK,Kopenhagen\nFI,Helsinki\n", ["Staat", "Hauptstadt"]),
    "a column a year": ("Staat,2024,2025\nNO,5.5,5.6\nSE,10,11\n", ["Staat", "2024", "2025"]),
    "an index": (",a,A,a\n0,1,2,3\n1,4,5,6\n", ["column_1", "a", "A_1", "a_2"]),
    "one column of decimal commas": ("Preis\n1,5\n2\n", ["Preis"]),
}
MANY = [f"{n},name {n},{n}.5\n" for n in range(3000)]
FAULTY = {
    "too many fields": ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 has 3 fields where the table has 2", 3),
    "cut off": ("id,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 has 2 fields where the table has 3", 2),
    "open quote": ('id,b\n1,x\n2,y\n3,"z\n4,w\n', "Line 4 opens a quote that is never closed", 2),
    "after a line break": ('id,b\n1,"x\ny"\n2\n3,z\n', "Line 4 has 1 fields", 2),
    "far down": ("id,name,price\n" + "".join(MANY) + "1,2\n" + "".join(MANY), "Line 3,002 has 2 fields", 6000),
    "binary": (bytes(range(256)) * 8, "Line 1 is binary", None),
    "cut gzip": (
        gzip.compress("".join(MANY).encode())[:-200],
        "gzip data is cut off or damaged at or after line 1",
        None,
    ),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    columns = {case: "id,value\n" + "".join(f"1,{one}\n" for one in own[0]) for case, own in COLUMNS.items()}
    others = {case: own[0] for case, own in (WITH_HEADER | FAULTY).items()}
    return Cases(tmp_path_factory.mktemp("csv"), SAVED | columns | WITHOUT_HEADER | others, "orders.csv")


@pytest.mark.parametrize("case", SAVED)
def test_a_file_as_it_is_saved_gives_the_clean_result(cases, case):
    assert (cases.types(case), cases.rows(case), cases.problems(case)) == (TYPES, ROWS, [])
    dataset = cases[case]
    assert (dataset.name.rpartition("/")[2], dataset.row_count, dataset.row_count_is_exact) == ("orders", 3, True)
    statistics = dataset.columns().filter("column_name = 'price'").select("null_count, min_value, max_value")
    assert statistics.fetchall() == [(1, "1.5", "1200.25")]
    tools = ["lakecat"] if case in BEYOND_DUCKDB else ["DuckDB", "polars", "lakecat"]
    assert differences(dataset) == dict.fromkeys(tools)


def test_the_dialect_that_was_taken_is_shown(cases):
    expected = {"delimiter": ";", "decimal": ",", "skip": 2, "header": True, "footer": 1, "encoding": "cp1252"}
    assert json.loads(cases["all at once"].dialect) == expected
    assert any("was read as cp1252" in notice for notice in cases.report.sources[0].notices)


@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_s_type(cases, case):
    assert (cases.types(case)["value"], cases.rows(case)[0][1]) == COLUMNS[case][1:]
    assert not any(differences(cases[case]).values())


@pytest.mark.parametrize("case", WITHOUT_HEADER)
def test_a_first_row_of_data_is_no_header(cases, case):
    assert (next(iter(cases.types(case))), cases[case].row_count) == ("column_1", WITHOUT_HEADER[case].count("\n"))


def test_no_value_of_a_file_with_no_header_is_stored(cases):
    stored = everything_stored(cases.catalog).lower()
    assert ("secretina" in stored, "'1984'" in stored) == (False, False)
    assert any("seems to have no header" in notice for notice in cases.report.sources[0].notices)


@pytest.mark.parametrize("case", WITH_HEADER)
def test_a_header_is_found(cases, case):
    assert list(cases.types(case)) == WITH_HEADER[case][1]


@pytest.mark.parametrize("case", FAULTY)
def test_a_fault_is_reported_with_its_line_and_the_rest_is_saved(cases, case):
    _, cause, row_count = FAULTY[case]
    [message] = cases.problems(case)
    assert cause in message
    if row_count is None:
        assert cases.names(case) == []
    else:
        with pytest.warns(UserWarning, match="may be left out"):
            assert (cases[case].row_count, cases[case].row_count_is_exact) == (len(cases.rows(case)), False)
        assert cases[case].row_count == row_count


CELLS = st.sampled_from(
    ["", "7", "-3", "1.5", "1,5", "NA", " 8", "007", "2026-03-14", "x", 'a"b', "c\nd", "inf", "9" * 19]
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1999), CELLS, CELLS), max_size=4), CELLS, CELLS)
def test_reading_in_bulk_gives_what_reading_row_by_row_does(odd_rows, first, second):
    table = [[first, second, f"{n}.25", str(n)] for n in range(2000)]
    for at, *cells in odd_rows:
        table[at] = cells * 2
    csv.writer(text := io.StringIO(newline="")).writerows([["a", "b", "lat", "id"], *table])
    lines = io.StringIO(text.getvalue(), newline="").readlines()

    def grid(in_bulk):
        rows = CsvRows([lines[:900], lines[900:]], {"delimiter": ",", "header": True, "skip": 0, "footer": 0})
        return Grid(rows, rows.dialect, True, *[rows.read_bulk] * in_bulk)

    assert grid(True).summary() == grid(False).summary()
    expected = [row for row in table if any(row)]
    assert [list(row.values()) for part in grid(True).tables() for row in part.to_pylist()] == expected
