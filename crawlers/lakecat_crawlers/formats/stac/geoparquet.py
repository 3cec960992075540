"""stac-geoparquet: a Parquet file with a row for each item, and perhaps their collection in its footer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from lakecat_crawlers.common.duck_types import is_instant, is_number
from lakecat_crawlers.formats.layout import Leaf, leaves
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.stac.documents import member, metadata_of
from lakecat_crawlers.records import NO_METADATA, Box, Metadata

# Of footprints, compressed: about half a million items. A larger file gets its cover as any Parquet file does.
LARGEST_COVERED = 64 * 1024**2
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMES = ("datetime", "start_datetime", "end_datetime")


def with_items(summary: FileSummary, file: Any) -> FileSummary:
    """Adds the items' time, resolution and footprints to the summary of a `ParquetFile`, if that has items."""
    names, key_values = {field.name for field in summary.schema}, file.metadata.metadata or {}
    is_marked = names & {"stac_version", "stac_extensions"} or b"stac-geoparquet" in key_values
    if not (is_marked and names >= {"id", "geometry"} and names.intersection(_TIMES)):
        return summary
    own = leaves(summary.schema)
    times = [at for name in _TIMES for at in _ends(summary, own, name) if isinstance(at, datetime)]
    gsd = [one for one in _ends(summary, own, "gsd") if isinstance(one, float) and 0 < one < 1e9]
    # The collection's time would be that of all its files, and hide that of this one.
    collection = _collection(key_values)._replace(time_start=None, time_end=None)
    return summary._replace(
        time=(min(times), max(times)) if times else None,
        metadata=Metadata(resolution_metres=max(gsd, default=None)).filled_from(collection),
        boxes=tuple(
            box._replace(cover=_cover(summary, file)) if box.column == "geometry" and box.box else box
            for box in summary.boxes
        ),
    )


def _ends(summary: FileSummary, own: Sequence[Leaf], name: str) -> list[datetime | float]:
    for place, leaf in enumerate(own):
        if leaf.path == (name,) and (found := summary.statistics):
            ends = [end * 10.0**-leaf.field.scale for end in (found.lows[place], found.highs[place])]
            with suppress(OverflowError):  # as for the infinite ends of a range that is unknown or empty
                if is_instant(leaf.field.type) and leaf.field.type != "DATE":
                    return [_EPOCH + timedelta(seconds=end) for end in ends]
            return [*ends] if is_number(leaf.field.type) else []
    return []


def _collection(key_values: dict[bytes, bytes]) -> Metadata:
    """Version 1.0 has one collection, and 1.1 has them by id. Of several, none speaks for the whole file."""
    with suppress(ValueError, RecursionError):
        said = json.loads(key_values.get(b"stac-geoparquet", b"{}"))
        by_id = member(said, "collections") or json.loads(key_values.get(b"stac:collections", b"{}"))
        found = [*by_id.values()] if by_id and isinstance(by_id, dict) else [member(said, "collection")]
        if len(found) == 1 and isinstance(found[0], dict):
            return metadata_of(found[0])
    return NO_METADATA


def _cover(summary: FileSummary, file: Any) -> Sequence[Box]:
    from lakecat_crawlers.geo import shapes
    from lakecat_crawlers.geo.covers import Cover

    geometry = next(one for one in summary.geometries if one.name == "geometry")
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    size = sum(group.column(leaf).total_compressed_size for group in groups for leaf in geometry.leaves)
    if size > LARGEST_COVERED or not geometry.crs or geometry.edges != "planar" or geometry.encoding != "wkb":
        return ()
    cover = Cover(geometry.crs)
    try:
        for batch in file.leaf_batches(geometry.leaves):
            footprints = shapes.decode(batch.column(0).drop_null(), "wkb")
            if shapes.missing_count(footprints):
                return ()
            cover.add(footprints)
    except (NotImplementedError, ValueError):  # curves, or damaged pages: the file keeps its one box
        return ()
    return cover.boxes()
