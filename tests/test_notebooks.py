"""The notebooks run, and what Jupyter shows of a catalog, a dataset and search results."""

from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

import lakecat
from helpers import Lake, geo_table

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
# What each must show, and how many plots.
SHOWN = {
    "1-sql.ipynb": (["Bike-share members.", "customer_id", "dropped", "When rows last arrived"], 0),
    "2-area.ipynb": (["city/land/parcels", "column: land_use", "of 1,500 parcels", "city/imagery/orthophoto_2023"], 1),
    "3-incident.ipynb": (
        ["1. city/environment/air_quality (root cause)", "press@city.example", "pm25 -> air_index"],
        1,
    ),
}
MARKUP = '<img src=x onerror="alert(1)"> & $5'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The first notebook to run makes the demo here."""
    return tmp_path_factory.mktemp("notebooks")


@pytest.mark.parametrize("name", sorted({*SHOWN, *(path.name for path in NOTEBOOKS.glob("*.ipynb"))}))
@pytest.mark.slow
def test_a_notebook_runs(folder, monkeypatch, name):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(folder / "settings"))
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "clear the outputs before saving it"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    texts, plots = SHOWN[name]
    assert [text for text in texts if text not in str(outputs)] == []
    assert sum("image/png" in output.get("data", ()) for output in outputs) == plots
    assert "Warning" not in "".join(output.get("text", "") for output in outputs)


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("described") / "lake")
    lake.write("parcels/part-0.parquet", geo_table(["POINT (16.5 48.25)"]))
    lake.write("wide/part-0.parquet", " ".join(f"c{number}" for number in range(35)))
    catalog = lakecat.open(lake.root.with_name("catalog.duckdb"))
    catalog.crawl(lake)
    catalog.set("parcels", description=MARKUP, owner=MARKUP, tags=["gold"])
    return catalog


def shown(thing):
    """Its lines and table rows. Parsing fails on markup that was not escaped."""
    page = ElementTree.fromstring(thing._repr_html_().replace("<br>", "<br/>"))
    return [list(part.itertext()) for part in page.iter() if part.tag in ("p", "tr")]


def test_a_catalog_shows_its_sources(described, catalog):
    title, _, source = shown(described)
    assert (title, source[:4]) == (["catalog.duckdb", "2 datasets: 2 unknown"], ["lake", "lake", "2", "3"])
    assert "There is no catalog" in shown(catalog)[0][1]


def test_a_dataset_shows_its_facts_and_columns(described):
    lines = shown(described.dataset("parcels"))
    assert lines[0] == ["lake/parcels", MARKUP]
    assert ["owner", MARKUP] in lines
    assert ["extent of geometry", "16.5000, 48.2500, 16.5000, 48.2500, OGC:CRS84"] in lines
    assert lines[-2:] == [["id", "BIGINT"], ["geometry", "GEOMETRY"]]
    assert shown(described.dataset("wide"))[-1] == ["... and 5 more"]


def test_results_show_what_matched(described):
    assert shown(described.search("gold")) == [
        ["1 dataset found"],
        ["dataset", "matched", "rows", "files", "crs", "owner", "state", "description"],
        ["lake/parcels", "tag: gold", "1", "1", "OGC:CRS84", MARKUP, "unknown", MARKUP],
    ]
    assert shown(described.search("lake", limit=1))[0] == ["2 datasets found", "This page has 1."]
    assert shown(described.search("zebra")) == [["0 datasets found"]]
