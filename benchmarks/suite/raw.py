"""Crawls of CSV files: many small ones beside their floor and DataHub, and one large one that is counted."""

import json
import random
import statistics
import sys
from pathlib import Path

import duckdb

from suite import page
from suite.measuring import Figure, Result, WrongAnswerError, crawl, median_seconds, ratio, run, watched
from suite.peers import PEERS
from suite.setting import Setting

DATASETS, FILES_EACH, ROWS_EACH, LARGE_BYTES = 500, 20, 50, 2 * 10**9
_READ_LOOP = """
import os, sys
from pyarrow import csv
options = csv.ReadOptions(use_threads=False)
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        csv.read_csv(os.path.join(folder, name), options)
"""
_CELLS = (
    lambda pick: str(pick.randrange(10**6)),
    lambda pick: f"{pick.uniform(0, 500):.2f}",
    lambda pick: pick.choice(("new", "paid", "sent", "")),
    lambda pick: f"2026-{pick.randrange(1, 13):02}-{pick.randrange(1, 29):02}",
    lambda pick: f"user{pick.randrange(10**5)}@mail.example",
)


def _lines(pick: random.Random, width: int, count: int) -> str:
    return "".join(",".join(_CELLS[at % 5](pick) for at in range(width)) + "\n" for _ in range(count))


def _header(width: int, prefix: str) -> str:
    return ",".join(f"{prefix}_{at}" for at in range(width)) + "\n"


def _write_lake(root: Path) -> None:
    pick = random.Random(1)
    for number in range(DATASETS):
        width = 5 + number % 11
        for day in range(1, FILES_EACH + 1):
            folder = root / f"zone{number % 5}/team{number % 25}/feed{number}" / (f"day={day}" * (number % 2))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"part-{day}.csv").write_text(_header(width, f"f{number}") + _lines(pick, width, ROWS_EACH))


def _require_counts(catalog: Path, expected: list[int]) -> None:
    with duckdb.connect(catalog, read_only=True) as connection:
        found = connection.sql("SELECT row_count FROM datasets WHERE row_count_is_exact").fetchall()
    if [count for (count,) in found] != expected:
        raise WrongAnswerError(f"{len(found)} datasets were counted, and not as they were written")


def measure(setting: Setting) -> Result:
    _write_lake(root := setting.new_folder() / "lake")
    datahub, loops, crawls, peers = PEERS[0], [], [], []
    run(crawl(setting.new_catalog(), root))
    for _ in range(setting.rounds):
        loops.append(run([sys.executable, "-c", _READ_LOOP, root]))
        crawls.append(run(crawl(catalog := setting.new_catalog(), root)))
        peers.append(run(datahub.command(root, output := setting.new_folder())))
    _require_counts(catalog, [FILES_EACH * ROWS_EACH] * DATASETS)
    opened = json.loads(run(crawl(catalog, root)).output)[0]["objects_read"]
    found = datahub.read_output(output)
    answers = {
        "`read_csv` loop": (loops, "Keeps nothing"),
        "lakecat": (crawls, "Every dataset, with its rows, types and ranges"),
        datahub.label: (peers, f"{len(found)} entries, with {sum(one.rows is not None for one in found)} row counts"),
    }
    rows = [
        (name, median_seconds(own), statistics.median(one.cpu_seconds for one in own), ratio(own, loops), answer)
        for name, (own, answer) in answers.items()
    ]
    seconds, megabytes = _count_large_file(setting)
    figures = [
        Figure(f"First crawl of {DATASETS * FILES_EACH:,} CSV files, to the loop", ratio(crawls, loops), at_most=1.5),
        Figure("Files that an unchanged crawl opens", opened, at_most=0),
        Figure("Peak MB to count a CSV file of 2 GB with `--exact`", megabytes, at_most=500),
    ]
    table = page.table(("", "Seconds", "CPU seconds", "To the loop", "Answer"), rows)
    return Result(
        figures, f"{table}\n\nCounting the large file, with the types and ranges of its columns, took {seconds:.0f} s."
    )


def _count_large_file(setting: Setting) -> tuple[float, float]:
    lines, path = _lines(random.Random(2), 10, 100_000), setting.new_folder() / "large.csv"
    repeats = LARGE_BYTES // len(lines) + 1
    with path.open("w") as file:
        file.writelines([_header(10, "field"), *[lines] * repeats])
    measured = watched([*crawl(catalog := setting.new_catalog(), path), "--exact"], every=0.1)
    _require_counts(catalog, [repeats * 100_000])
    path.unlink()
    return measured
