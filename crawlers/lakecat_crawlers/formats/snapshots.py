"""Makes the record of a Delta, Iceberg or DuckLake table from the files that its log says are live."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from lakecat_crawlers.common.duck_types import is_instant, is_number, value_text
from lakecat_crawlers.common.nested_columns import Column, flattened
from lakecat_crawlers.common.snippets import SnippetTarget
from lakecat_crawlers.common.versioned_json import VersionedJson
from lakecat_crawlers.formats.extents import extents
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.inspection import InspectedFile, inspect_files, raise_if_ended
from lakecat_crawlers.formats.layout import LONGITUDE_LATITUDE, Field, Geometry, Layout
from lakecat_crawlers.formats.parquet import Parquet
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.coordinates import coordinate_pairs
from lakecat_crawlers.geo.extents import INFERRED
from lakecat_crawlers.records import Box, ColumnRecord, DatasetRecord, FileBox, FileRecord, KeyRecord, Problem
from lakecat_crawlers.stores import Uri, is_plainly_reached
from lakecat_crawlers.stores.locations import URL_SYNTAX
from lakecat_crawlers.stores.storage import Entry, StorageError

_NO_GEOMETRY = Layout(())
_STATE_JSON = VersionedJson()


class Range(NamedTuple):
    nulls: int | None
    low: Any
    high: Any


@dataclass(slots=True)
class LiveFile:
    """`path` is within the source, or else a whole URI. `ranges` are by top-level column, before any deletes."""

    path: str
    size: int
    written_rows: int | None
    deleted_rows: int | None
    modified_at: datetime
    partition_values: Mapping[str, str | None]
    ranges: Mapping[str, Range]
    layout: Layout = _NO_GEOMETRY
    boxes: Sequence[FileBox] = ()

    @property
    def row_count(self) -> int | None:
        return None if self.written_rows is None or self.deleted_rows is None else self.written_rows - self.deleted_rows


class Snapshot(NamedTuple):
    """`read_until` comes back in the memo, so that old commits are not read again.

    `doubt` says why the files may not be all that counts.
    `loading` is kept there too. It holds what its format must know to write code that loads the table.
    """

    version: int | None
    committed_at: datetime
    columns: Sequence[Column]
    partition_keys: Sequence[str]
    files: Sequence[LiveFile]
    arrivals: Sequence[datetime]
    description: str | None
    keys: Sequence[KeyRecord] = ()
    read_until: float = 0
    doubt: str = ""
    loading: Mapping[str, Any] | None = None


def read_until(file_set: FileSet) -> float:
    return float(_STATE_JSON.loads(file_set.request.memos.get(file_set.request.stem)).get("read_until", 0))


def loading(target: SnippetTarget) -> Mapping[str, Any] | None:
    """None if that is not known, or if other readers cannot open the table. They read even a local path as a URL."""
    found: Mapping[str, Any] | None = _STATE_JSON.loads(target.state).get("loading")
    return found if is_plainly_reached(target.uri) and not URL_SYNTAX.search(target.uri) else None


def trusting(file_set: FileSet, snapshot: Snapshot) -> FileSet:
    """For a table whose catalog is taken at its word, so that no folder is listed to see that its files are there."""
    return replace(file_set, entries=[Entry(file.path, file.size, 0, 0) for file in snapshot.files])


def record(file_set: FileSet, format_name: str, snapshot: Snapshot) -> DatasetRecord:
    files, uri = sorted(snapshot.files, key=lambda file: (file.modified_at, file.path)), file_set.request.uri
    entries, absent = _entries(file_set, files)
    columns = _measure(file_set, snapshot.columns, files, entries)
    counts = [None if file.path in absent else file.row_count for file in files]
    found = list(extents(files, files[-1:]))
    problems = [Problem("unplaced", uri, note.message) for file in files for note in file.layout.notes]
    if not problems and any(extent.unplaced for extent in found):
        problems.append(Problem("unplaced", uri, "Some of its files cannot be read, or give no extent."))
    if absent:
        message = (
            f"Its rows are unknown, because a file that its log lists is not there: {absent[0]}. Repair the table."
        )
        problems.append(Problem("partial", uri, message))
    if snapshot.doubt:
        problems.append(Problem("partial", uri, snapshot.doubt))
    return DatasetRecord(
        path=file_set.request.stem,
        kind="table",
        format=format_name,
        uri=uri,
        row_count=None if None in counts else sum(filter(None, counts)),
        row_count_is_exact=not snapshot.doubt,
        size_bytes=sum(file.size for file in files),
        file_count=len(files),
        modified_at=snapshot.committed_at,
        version=snapshot.version,
        partition_keys=snapshot.partition_keys,
        description=snapshot.description or None,
        keys=snapshot.keys,
        columns=[_with_range(column, files) for column in flattened(columns, snapshot.partition_keys)],
        extents=found,
        files=[
            FileRecord(file.path, file.size, count, file.modified_at, file.partition_values, file.boxes)
            for file, count in zip(files, counts, strict=True)
        ],
        arrivals=snapshot.arrivals,
        quiet_since=None if file_set.request.memos or snapshot.arrivals else snapshot.committed_at,
        problems=problems,
        memo=_STATE_JSON.dumps({"read_until": snapshot.read_until, "loading": None if absent else snapshot.loading}),
    )


def _entries(file_set: FileSet, files: Sequence[LiveFile]) -> tuple[dict[str, Entry], list[str]]:
    """The files that can be opened, and the first that is not there. One may have come after the listing."""
    entries = {entry.path: entry for entry in file_set.entries}
    for file in files:
        if file.path not in entries and not _is_elsewhere(file.path):
            try:
                entries[file.path] = file_set.storage.stat(file.path)
            except StorageError:
                return entries, [file.path]
    return entries, []


def _is_elsewhere(path: str) -> bool:
    return not Uri.parse(path).is_local or path.startswith("/")


def _measure(
    file_set: FileSet, columns: Sequence[Column], files: Sequence[LiveFile], entries: Mapping[str, Entry]
) -> list[Column]:
    """Fill in what the log lacks from footers. Returns the columns, with WKB that GeoParquet declares as geometry."""

    def footers(wanted: Sequence[LiveFile]) -> Iterator[tuple[LiveFile, InspectedFile]]:
        wanted = [file for file in wanted if file.path in entries]
        outcomes = inspect_files(Parquet, file_set.storage, file_set.root, [entries[file.path] for file in wanted])
        raise_if_ended(outcomes)
        return ((file, found) for file, found in zip(wanted, outcomes, strict=True) if isinstance(found, InspectedFile))

    sample = files[-1:] if any(column.type == "BLOB" for column in columns) else []
    declared = {geometry.name for _, footer in footers(sample) for geometry in footer.layout.geometries}
    columns = [column._replace(type="GEOMETRY") if column.name in declared else column for column in columns]
    shapes = [Geometry(column.name, "wkb", (), None, "unknown") for column in columns if column.type == "GEOMETRY"]
    pairs = [] if shapes else coordinate_pairs(((column.name,), column.type) for column in columns)
    axes = [(columns[x].name, columns[y].name) for x, y in pairs]
    wanted = shapes or [Geometry(f"{x},{y}", LONGITUDE_LATITUDE, (), *INFERRED, types=("Point",)) for x, y in axes]
    wanted = [geometry._replace(is_primary=geometry is wanted[0]) for geometry in wanted]
    schema = tuple(Field(geometry.name, "GEOMETRY", True) for geometry in wanted)

    unplaced = Layout(schema, tuple(geometry._replace(is_placed=False) for geometry in wanted))
    placed = Layout(schema, tuple(geometry._replace(method="statistics") for geometry in wanted))
    for file in files:
        file.boxes = [box for x, y in axes if (box := _box_from_ranges(file, x, y))]
        file.layout = placed if len(file.boxes) == len(wanted) else unplaced
    for file, footer in footers([file for file in files if file.written_rows is None or file.layout is unplaced]):
        file.written_rows = footer.row_count
        if file.layout is unplaced and (
            own := [g for g in footer.layout.geometries if g.name in {f.name for f in schema}]
        ):
            file.layout = Layout(schema, tuple(own), footer.layout.notes)
            file.boxes = [box for box in footer.boxes if any(box.column == geometry.name for geometry in own)]
    return columns


def _box_from_ranges(file: LiveFile, x: str, y: str) -> FileBox | None:
    across, up = (file.ranges.get(name, Range(None, None, None)) for name in (x, y))
    corners = across.low, up.low, across.high, up.high
    if None in corners or not boxes.is_on_globe(box := Box(*map(float, corners))):
        return None
    return FileBox(f"{x},{y}", boxes.normalized(box), box)


def _with_range(column: ColumnRecord, files: Sequence[LiveFile]) -> ColumnRecord:
    ranges = [(file, file.ranges.get(column.name)) for file in files if file.written_rows != 0]
    if column.parent or not all(found for _, found in ranges):
        return column
    nulls = [found.nulls if file.deleted_rows == 0 else None for file, found in ranges if found]
    column = column._replace(null_count=None if None in nulls else sum(filter(None, nulls)))
    filled = [found for file, found in ranges if found and (found.nulls is None or found.nulls != file.written_rows)]
    is_ranged = is_number(column.data_type) or is_instant(column.data_type)
    if not (filled and is_ranged) or any(None in (found.low, found.high) for found in filled):
        return column
    low, high = min(found.low for found in filled), max(found.high for found in filled)
    return column._replace(min_value=value_text(low), max_value=value_text(high))
