"""The stated limits on files, each tried at and just past it, under a cap on memory and time."""

import gzip
import json
import subprocess

import pyarrow as pa
import pytest

from helpers import LAKECAT, parquet_bytes, rows
from lakecat_crawlers.formats.parquet.file import MAX_COLUMNS, MAX_DEPTH, MAX_FOOTER_BYTES
from lakecat_crawlers.formats.raw import limits as raw

resource = pytest.importorskip("resource")
MEMORY_CAP, CPU_SECONDS_CAP = 2 * 1024**3, 60


def capped():
    """Each reader process inherits them."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))


def problems_of_capped_crawl(lake):
    command = [*LAKECAT, "crawl", lake, "--format", "json"]
    done = subprocess.run(command, preexec_fn=capped, stdout=subprocess.PIPE, check=True, timeout=300)
    return {one["uri"].rpartition("/")[2]: one["message"] for one in json.loads(done.stdout)[0]["problems"]}


def wide(columns):
    return parquet_bytes(pa.table(dict.fromkeys(map(str, range(columns)), pa.array([1]))), store_schema=False)


def deep(levels, wrap, levels_each):
    """The root and the leaf are a level each."""
    kind = pa.int64()
    for _ in range((levels - 2) // levels_each):
        kind = wrap(kind)
    return parquet_bytes(pa.schema([("a", kind)]).empty_table(), store_schema=False)


def write_with_footer_of(path, size):
    """A sound footer, and after it a hole that takes no room on the disk."""
    content = parquet_bytes()
    with path.open("wb") as file:
        file.write(content[:-8])
        file.seek(size - int.from_bytes(content[-8:-4], "little"), 1)
        file.write(size.to_bytes(4, "little") + b"PAR1")


def test_a_file_past_a_limit_is_a_problem_and_one_at_it_is_read(catalog, lake):
    for name, more in (("at", 0), ("past", 1)):
        lake.write(f"{name}_columns.parquet", wide(MAX_COLUMNS + more))
        lake.write(f"{name}_structs.parquet", deep(MAX_DEPTH + more, lambda inner: pa.struct([("a", inner)]), 1))
        lake.write(f"{name}_lists.parquet", deep(MAX_DEPTH + 2 * more, pa.list_, 2))
        write_with_footer_of(lake / f"{name}_footer.parquet", MAX_FOOTER_BYTES + more)
    problems = problems_of_capped_crawl(lake)
    limits = {"columns": "50,000 columns", "footer": "256 MiB", "lists": "100 levels", "structs": "100 levels"}
    assert list(problems) == [f"past_{name}.parquet" for name in limits]
    assert all(f"limit of {limit}" in problems[f"past_{name}.parquet"] for name, limit in limits.items())
    assert rows(catalog, "SELECT dataset, count(*) FROM columns GROUP BY ALL ORDER BY ALL") == [
        ("lake/at_columns", MAX_COLUMNS),
        ("lake/at_footer", 2),
        ("lake/at_lists", 1),
        ("lake/at_structs", MAX_DEPTH - 1),
    ]


def test_a_raw_file_past_a_limit_is_a_problem_and_one_at_it_is_read(catalog, lake):
    for name, more in (("at", 0), ("past", 1)):
        names = [f"{name}_{n}" for n in range(raw.MOST_COLUMNS + more)]
        lake.write(f"{name}/columns.csv", f"{','.join(names)}\n{'1,' * (len(names) - 1)}1\n".encode())
        lake.write(f"{name}/line.csv", b"id,text\n1," + b"x" * (raw.LONGEST_LINE - 3 + more) + b"\n2,y\n")
        lake.write(f"{name}/nesting.jsonl", b'{"a":' * (raw.MOST_DEPTH + more) + b"1" + b"}" * (raw.MOST_DEPTH + more))
        lake.write(f"{name}/record.jsonl", b'{"b":1}\n{"b":"' + b"x" * (raw.LONGEST_LINE - 9 + more * 2**21) + b'"}\n')
        line = b"x" * (2**20 - 1) + b"\n"
        lake.write(f"{name}/packed.csv.gz", gzip.compress(line * 8) * (8 + more * 2000))
    lake.write("past/recursion.jsonl", b'{"a":' + b"[" * 10**6)
    problems = problems_of_capped_crawl(lake)

    assert {name: message.partition(", which is the limit")[0] for name, message in problems.items()} == {
        "columns.csv": "Line 1 has more than 10,000 columns",
        "line.csv": "Line 2 is longer than 16 MiB",
        "nesting.jsonl": "Its values are nested more than 64 levels deep",
        "packed.csv.gz": "It expands to more than 500 times its size",
        "record.jsonl": "The value at line 2 is longer than 16 MiB",
        "recursion.jsonl": "Line 1 is nested more than 64 levels deep",
    }
    assert rows(catalog, "SELECT name, row_count FROM datasets ORDER BY name") == [
        ("lake/at/columns", 1),
        ("lake/at/line", 2),
        ("lake/at/nesting", 1),
        ("lake/at/packed", 64),
        ("lake/at/record", 2),
    ]
