"""The last step of a crawl: sums a dataset's files up into one record."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter

from lakecat_crawlers.common.file_names import parse_file_name
from lakecat_crawlers.common.partitions import is_partition, masked, partition_values
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats.blocks import blocks_as_json
from lakecat_crawlers.formats.columns import column_records, in_light_of, partition_keys, union
from lakecat_crawlers.formats.dialects import shown
from lakecat_crawlers.formats.extents import extents
from lakecat_crawlers.formats.protocol import AnyFormat
from lakecat_crawlers.lake.grouping import lane
from lakecat_crawlers.lake.manifest import Manifest, ManifestEntry
from lakecat_crawlers.lake.shared_metadata import shared_metadata
from lakecat_crawlers.records import NO_METADATA, DatasetRecord, Problem

# Only thins the events out. The catalog finds longer bursts itself, from the dataset's own rhythm.
_BURST_GAP = timedelta(seconds=45)
_ONE_RUN = timedelta(hours=1)


def summarise(manifest: Manifest, data_format: AnyFormat, source_uri: str, has_unread_files: bool) -> DatasetRecord:
    files = sorted(manifest.files.values(), key=attrgetter("arrived_at", "noticed_at", "path"))
    records, newest = manifest.records(), _newest(files, data_format)
    rows: Counter[int] = Counter()
    for file in files:
        if file.row_count is not None or file.layout.schema:
            rows[file.block or 0] += file.row_count or 0
    blocks = [(manifest.blocks[number], count) for number, count in rows.items()]
    schema = union(block.layout.schema for block, _ in blocks) if blocks else ()
    written = union(file.layout.schema for file in newest)
    if infers_types := data_format.traits.infers_types:
        schema = in_light_of(manifest.inferred, schema) if schema else manifest.inferred
        written = in_light_of(schema, written)
    newest_keys = {key for file in newest for key in partition_values(file.path, manifest.path)}
    is_raster = data_format.traits.is_tiled and not data_format.traits.has_rows
    is_counted = is_raster or all(file.row_count is not None and file.layout.is_exact for file in files)
    columns = column_records(schema, written, blocks, records, newest_keys) if written else None
    if columns and (texts := {name: text for block, _ in blocks for name, text in block.layout.descriptions}):
        columns = [column._replace(description=texts.get(column.name)) for column in columns]
    if columns and is_raster:
        columns = [column._replace(null_count=None) for column in columns]
    is_described = any(block.layout.metadata != NO_METADATA for block, _ in blocks)
    return DatasetRecord(
        path=manifest.path,
        kind="files",
        native_kind="raster" if is_raster else None,
        format=data_format.name,
        uri=joined(source_uri, _location(manifest.path, sorted(manifest.files), data_format)),
        row_count=rows.total() if rows and not is_raster else None,
        row_count_is_exact=is_counted and not has_unread_files,
        size_bytes=sum(file.size for file in files),
        file_count=len(files),
        modified_at=max(file.modified_at for file in files),
        partition_keys=partition_keys(records),
        grouping=manifest.reason,
        # An empty file in place of a full one has not dropped its columns.
        columns=columns,
        extents=list(extents(files, newest)),
        files=records,
        arrivals=_ends_of_bursts(manifest.arrivals),
        problems=list(_problems(files, source_uri)),
        memo=blocks_as_json(manifest.blocks, manifest.reason, schema if infers_types else ()),
        dialect=shown(newest[-1].layout.dialect) if infers_types else None,
        metadata=shared_metadata(file.layout.metadata for file in files) if is_described else NO_METADATA,
    )


def _problems(files: Sequence[ManifestEntry], source_uri: str) -> Iterator[Problem]:
    """One hint does for all the files that lack a library."""
    hints = set()
    for file in files:
        for note in file.layout.notes:
            if note not in hints:
                yield Problem(note.kind, joined(source_uri, file.path), note.message)
            if note.kind == "partial" and not file.layout.schema:
                hints.add(note)


def _newest(files: Sequence[ManifestEntry], data_format: AnyFormat) -> list[ManifestEntry]:
    """The last file that each producer wrote in the latest run, so that the order within a run does not matter."""
    files = [file for file in files if file.row_count] or [file for file in files if file.layout.schema] or files
    last = files[-1]
    if all(file.layout == last.layout and file.path.count("/") == last.path.count("/") for file in files):
        return [last]
    run = (
        file for file in files if file.noticed_at == last.noticed_at and file.arrived_at >= last.arrived_at - _ONE_RUN
    )
    return list({lane(file.path, data_format): file for file in run}.values())


def _ends_of_bursts(times: Iterable[datetime]) -> list[datetime]:
    ordered = sorted(times)
    return [time for time, following in pairwise(ordered) if following - time > _BURST_GAP] + ordered[-1:]


def _location(dataset: str, paths: Sequence[str], data_format: AnyFormat) -> str:
    """The dataset's folder, its one file, or else a glob for its files."""
    depth = len(dataset.split("/")) if dataset else 0
    first = paths[0].split("/")
    folder = "/".join(first[:depth])
    if len(first) > depth and dataset in (folder, data_format.stem(folder)):
        prefix = f"{folder}/" if folder else ""
        if all(path.startswith(prefix) for path in paths):
            return folder
    own = dataset.split("/")
    folders = {
        tuple(masked(part) if is_partition(part) and part not in own else part for part in path.split("/")[:-1])
        for path in paths
    }
    names = {path.rpartition("/")[2] for path in paths}
    common = os.path.commonprefix([*names, parse_file_name(data_format.stem(first[-1])).series])  # noqa: RUF071 - of names, not paths
    name = first[-1] if len(names) == 1 and (len(paths) == 1 or common) else f"{common}*"
    if len(folders) == 1:
        return "/".join([*folders.pop(), name])
    return "/".join([*os.path.commonprefix(list(folders)), "**", name])  # noqa: RUF071
