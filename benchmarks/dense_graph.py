"""Closures, findings and policies on a dense graph, at two sizes. Each figure is of a whole process, or of one query.

python benchmarks/dense_graph.py [TABLES...]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

LEVELS, PARENTS, COLUMNS = 20, 3, ("id", "email", "day", "amount", "note")
TAGS = 'datasets: {"*": {columns: {email: {tags: ["pii:email"]}}}}\n'
POLICIES = """people: {ana: {roles: [analyst]}}
policies: {read: {effect: allow}, hide: {effect: mask, mask: hash, data: {tags: pii}}}
"""
# The most CPU seconds and MB at the larger size.
TARGETS = {
    "lineage_closure": (0.2, None),
    "column_lineage_closure": (1, None),
    "findings": (3, 500),
    "apply": (10, 1000),
}


def events(tables: int) -> Iterator[str]:
    """Each column is made from the one of its name in each of three tables of the level above."""
    chance, width = random.Random(1), tables // LEVELS
    schema = {"schema": {"fields": [{"name": name, "type": "VARCHAR"} for name in COLUMNS]}}
    for id_ in range(width, tables):
        above = id_ // width * width - width
        inputs = [{"namespace": "bench", "name": f"t{above + place}"} for place in chance.sample(range(width), PARENTS)]
        fields = {name: {"inputFields": [one | {"field": name} for one in inputs]} for name in COLUMNS}
        output = {"namespace": "bench", "name": f"t{id_}", "facets": schema | {"columnLineage": {"fields": fields}}}
        job = {"job": {"namespace": "bench", "name": f"j{id_}"}, "run": {"runId": f"run-{id_}"}}
        datasets = {"inputs": [one | {"facets": schema} for one in inputs], "outputs": [output]}
        yield json.dumps({"eventType": "COMPLETE", "eventTime": "2026-01-01T00:00:00Z"} | job | datasets)


def command(folder: Path, *words: str) -> tuple[float, float]:
    """CPU seconds, and peak MB."""
    process = subprocess.Popen([sys.executable, "-m", "lakecat", *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def query(folder: Path, view: str, end: str, name: str) -> float:
    """CPU seconds in stock DuckDB. The answer must be that of the macro which walks from that one dataset."""
    with duckdb.connect(folder / "catalog.duckdb", read_only=True) as stock:
        times = []
        for _ in range(3):
            start = time.process_time()
            found = stock.sql(f"FROM {view} WHERE {end} = '{name}'").fetchall()
            times.append(time.process_time() - start)
        macro = "downstream_of" if end == "upstream" else "upstream_of"
        depths = [depth for _, depth in stock.sql(f"FROM {macro}('{name}')").fetchall()]
    assert sorted(row[-1] for row in found) == sorted(depths * (len(COLUMNS) if "column" in view else 1)) != []
    return statistics.median(times)


def sensitive_query(folder: Path, name: str) -> float:
    """Each table above that one, and the table itself, is an origin of its e-mail column."""
    with duckdb.connect(folder / "catalog.duckdb", read_only=True) as stock:
        start = time.process_time()
        found = stock.sql(f"FROM sensitive_columns WHERE dataset = '{name}'").fetchall()
        seconds = time.process_time() - start
        assert len(found) == len(stock.sql(f"FROM upstream_of('{name}')").fetchall()) + 1
    return seconds


def measure(folder: Path, tables: int) -> dict[str, tuple[float, float | None]]:
    (folder / "events.jsonl").write_text("\n".join(events(tables)))
    figures: dict[str, tuple[float, float | None]] = {"ingest": command(folder, "ingest", "events.jsonl")}
    for view in ("lineage_closure", "column_lineage_closure"):
        ends = ("upstream", f"t{tables // LEVELS}"), ("downstream", f"t{tables - 1}")
        figures[view] = max(query(folder, view, *end) for end in ends), None
    (folder / "lakecat.yaml").write_text(TAGS)
    command(folder, "apply")
    figures["sensitive_columns"] = sensitive_query(folder, f"t{tables - 1}"), None
    figures["findings"] = command(folder, "findings", "--format", "csv")
    (folder / "lakecat.yaml").write_text(TAGS + POLICIES)
    figures["apply"] = command(folder, "apply")
    later = {"eventType": "FAIL", "eventTime": "2026-01-02T00:00:00Z"}
    failed = (json.loads(one) | later | {"run": {"runId": f"again-{n}"}} for n, one in enumerate(events(tables)))
    (folder / "failed.jsonl").write_text("\n".join(map(json.dumps, failed)))
    command(folder, "ingest", "failed.jsonl")
    for name in ("show", "why"):
        figures[f"{name}, with all failed"] = command(folder, name, f"t{tables - 1}")
    return figures


if __name__ == "__main__":
    missed = []
    for tables in map(int, sys.argv[1:] or (1_000, 10_000)):
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(Path(scratch), tables)
            print(f"{tables:,} tables, in a catalog of {Path(scratch, 'catalog.duckdb').stat().st_size / 1e6:.0f} MB")
        for name, (seconds, peak) in figures.items():
            most_seconds, most_peak = TARGETS.get(name, (None, None)) if tables == 10_000 else (None, None)
            target = f" (target: {most_seconds} s{f', {most_peak:,} MB' if most_peak else ''})" if most_seconds else ""
            print(f"  {name:24}{seconds:6.2f} s{f', {peak:,.0f} MB' if peak else ''}{target}", flush=True)
            missed += [name] * bool(most_seconds and (seconds > most_seconds or (most_peak and peak > most_peak)))
    sys.exit(bool(missed))
