"""Other catalogs, each in an environment of its own, and how much of the truth each finds."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from suite.lakes import Lake
from suite.measuring import Command

# Peers are kept here from run to run.
_ENVIRONMENTS = Path(__file__).parents[2] / ".tools/peers"
# The command line of DataHub looks online for a newer version, and its Python interface does not.
_DATAHUB = """
import sys
from datahub.ingestion.run.pipeline import Pipeline
lake, output = sys.argv[1:]
recipe = {
    "source": {"type": "s3", "config": {"path_specs": [{"include": f"{lake}/*/*/{{table}}"}]}},
    "sink": {"type": "file", "config": {"filename": f"{output}/events.json"}},
}
pipeline = Pipeline.create(recipe)
pipeline.run()
pipeline.raise_from_status()
"""
_DATANNURPY = """
import sys
import datannurpy
lake, output = sys.argv[1:]
catalog = datannurpy.Catalog(output_dir=output, depth="variable")
catalog.add_folder(lake)
catalog.export_db()
"""


class Found(NamedTuple):
    """What a peer says of one dataset."""

    path: str
    rows: int | None


class Peer(NamedTuple):
    name: str
    requirement: str
    script: str
    read_output: Callable[[Path], list[Found]]

    @property
    def label(self) -> str:
        return f"{self.name} {self.requirement.partition('==')[2]}"

    def command(self, root: Path, output: Path) -> Command:
        return [installed(self.requirement), "-I", "-c", self.script, root, output]

    def verdict(self, lake: Lake, output: Path) -> str:
        rows = {dataset["path"]: dataset["rows"] for dataset in lake.truth}
        found = self.read_output(output)
        right = {path: one.rows for one in found if (path := "/".join(one.path.split("/")[-3:])) in rows}
        counted = sum(rows[path] == count for path, count in right.items())
        return f"{len(found):,} entries, with {len(right):,} of the {len(rows):,} datasets and {counted:,} row counts"


def installed(requirement: str) -> Path:
    """Its interpreter."""
    folder = _ENVIRONMENTS / "".join(letter if letter.isalnum() else "-" for letter in requirement)
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        print(f"Installing {requirement}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        uv = shutil.which("uv")
        installer = [uv, "pip", "install", "--python", python] if uv else [python, "-I", "-m", "pip", "install"]
        subprocess.run([*installer, "--quiet", requirement], check=True)
        (folder / "installed").touch()
    return python


def _from_datahub(output: Path) -> list[Found]:
    events = json.loads((output / "events.json").read_text())
    datasets = [event for event in events if event.get("entityType") == "dataset"]
    rows = {
        event["entityUrn"]: event["aspect"]["json"]["rowCount"]
        for event in datasets
        if event["aspectName"] == "datasetProfile"
    }
    return [Found(urn.split(",")[1], rows.get(urn)) for urn in {event["entityUrn"] for event in datasets}]


def _from_datannurpy(output: Path) -> list[Found]:
    listed = output / "dataset.json"
    return [Found(dataset["data_path"], dataset.get("nb_row")) for dataset in json.loads(listed.read_text())]


PEERS = (
    Peer("DataHub", "acryl-datahub[s3,datahub-lite]==1.7.0.19", _DATAHUB, _from_datahub),
    Peer("datannurpy", "datannurpy[geo,delta,iceberg]==0.33.4", _DATANNURPY, _from_datannurpy),
)
