"""Reads the data of files and tables that have only one box, to find their covers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from lakecat.errors import CatalogError
from lakecat.inventory.covers import add_covers, drop_outdated_covers, mark_covered_boxes
from lakecat.inventory.dataset_rows import Row, version_of
from lakecat.inventory.stored_datasets import open_rows, stored_dataset, why_no_rows
from lakecat.store.commit import Commit
from lakecat.store.file import CatalogFile
from lakecat_crawlers.connectors.registry import connector_for
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import Box, ExtentRecord, SourceError
from lakecat_crawlers.rows.reader import StoredDataset

# A view's rows can change without a sign, and a cover would then miss some.
_UNCOVERED = """
    SELECT name, dataset_id, column_name, path, west, south, east, north
    FROM lakecat_store.box JOIN lakecat_store.valid_dataset USING (dataset_id)
    WHERE has_cover IS NULL AND west IS NOT NULL AND status = 'active' AND kind != 'view'
        AND native_kind IS DISTINCT FROM 'foreign table'
        AND (name IN (SELECT unnest($names::VARCHAR[])) OR source = $source)
    ORDER BY ALL"""


@dataclass
class Footprints:
    """`failed` has the reason for each dataset that could not be read. It keeps its boxes, so no search misses it."""

    rows: list[Row] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def record(self, commit: Commit) -> None:
        if ids := list({row[0] for row in self.rows}):
            add_covers(commit, self.rows)
            drop_outdated_covers(commit, ids)  # someone may have crawled a newer file meanwhile
            mark_covered_boxes(commit, ids)


def find_footprints(file: CatalogFile, names: Sequence[str] = (), source: str | None = None) -> Footprints:
    """Of those datasets, and of all in that source."""
    due: dict[tuple[str, int], dict[str, dict[str | None, Box]]] = defaultdict(lambda: defaultdict(dict))
    for name, id_, column, path, *edges in (
        file.read().execute(_UNCOVERED, {"names": names, "source": source}).fetchall()
    ):
        due[name, id_][column][path] = Box(*edges)
    found = Footprints()
    for (name, id_), columns in due.items():
        try:
            stored = stored_dataset(file, name)
            for extent in (one for one in stored.extents if one.column in columns):
                found.rows += ((id_, *row) for row in _covers(stored, extent, columns[extent.column]))
        except (CatalogError, SourceError) as error:
            found.failed[name] = f"{str(error).rstrip('.')}."
    return found


def _covers(stored: StoredDataset, extent: ExtentRecord, boxes: dict[str | None, Box]) -> Iterator[Row]:
    """Where no finer cover can be had, the one box is the cover, so that the data is not read again at each crawl."""
    from lakecat_crawlers.geo.boxes import halves

    files = {one.path: one for one in stored.files}
    traits = traits_of(stored.format)
    is_by_file = traits.is_grouped or traits.can_prune
    of_all = () if is_by_file else _cover(stored, extent)
    for path, box in boxes.items():
        own = files.get(path or "")
        cover = _cover(replace(stored, files=[own]), extent) if own and is_by_file else of_all
        yield from ((path, extent.column, own and version_of(own), *part) for part in cover or halves(box))


def _cover(stored: StoredDataset, extent: ExtentRecord) -> Sequence[Box]:
    from lakecat_crawlers.rows.covers import cover_of

    if why_no_rows(stored):  # a format goes by its files' own CRS
        return () if extent.is_overridden else connector_for(stored.source_kind).cover(stored)
    with closing(open_rows(stored)) as table:
        return cover_of(table, extent)
