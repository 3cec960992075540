"""A first crawl beside its floor and its peers."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from suite import lakes, page
from suite.measuring import Command, Figure, Result, Run, crawl, median_seconds, ratio, run, watched
from suite.peers import PEERS
from suite.setting import Setting

LOOP, OWN = "Footer loop", "lakecat"
_FOOTER_LOOP = """
import os, sys
import pyarrow.parquet as pq
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        if name.endswith(".parquet"):
            pq.read_metadata(os.path.join(folder, name))
"""


def measure(setting: Setting) -> Result:
    lake = setting.lake
    commands: dict[str, Callable[[Path], Command]] = {
        LOOP: lambda output: [sys.executable, "-c", _FOOTER_LOOP, lake.root],
        OWN: lambda output: crawl(output / "catalog.duckdb", lake.root),
        **{peer.label: lambda output, peer=peer: peer.command(lake.root, output) for peer in PEERS},
    }
    memory = {name: watched(command(setting.new_folder()))[1] for name, command in commands.items()}
    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(setting.rounds):
        outputs = {name: setting.new_folder() for name in commands}
        for name, command in commands.items():
            runs[name].append(run(command(outputs[name])))
        lakes.check(outputs[OWN] / "catalog.duckdb", lake)

    answers = {LOOP: "Keeps nothing", OWN: "Every dataset, with its files, rows, columns, partitions, CRS and extent"}
    answers |= {peer.label: peer.verdict(lake, outputs[peer.label]) for peer in PEERS}
    ratios = {name: ratio(own, runs[LOOP]) for name, own in runs.items()}
    rows = [
        (
            name,
            median_seconds(own),
            statistics.median(one.cpu_seconds for one in own),
            memory[name],
            ratios[name],
            answers[name],
        )
        for name, own in runs.items()
    ]
    title = f"First crawl of {lake.file_count:,} files"
    chart = page.bar_chart(f"{title}: time, to a loop that reads each footer and keeps nothing", ratios, OWN)
    table = page.table(("", "Seconds", "CPU seconds", "Peak MB", "To the loop", "Answer"), rows)
    return Result([Figure(f"{title}, to the footer loop", ratios[OWN], at_most=1.25)], table, chart)
