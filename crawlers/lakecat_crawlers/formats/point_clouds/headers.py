"""Describes a point cloud from its header."""

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import laspy
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

from lakecat_crawlers.common.decoding import decoded
from lakecat_crawlers.formats import footprints, statistics
from lakecat_crawlers.formats.creation_times import with_likely_time
from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, ReadAhead, UnreadableError
from lakecat_crawlers.formats.layout import Field, distinct_names
from lakecat_crawlers.formats.number_types import number_type
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.records import Box

GEOMETRY = "geometry"
_DAMAGED = "It is cut short, or its header is damaged"
# The sizes of the header and of all before the points, and the number of records between the two.
_SIZES, _RECORD_BYTES = struct.Struct("<94xHII"), 54
# The id and the length of a record after the points.
_LATE_RECORD, _MOST_LATE_RECORDS, _WKT_ID = struct.Struct("<2x16sHQ32x"), 1000, (b"LASF_Projection\0", 2112)
_LARGEST_DEFINITION = 64 * 1024
_PROJECTED_KEY, _GEOGRAPHIC_KEY, _OWN_DEFINITION = 3072, 2048, 32767
# Adjusted standard GPS time is a billion seconds less than GPS time.
_GPS_ORIGIN = datetime(1980, 1, 6, tzinfo=UTC) + timedelta(seconds=1e9)
_LEAP_SECONDS = timedelta(seconds=20)


class Dimension(NamedTuple):
    """`stored_as` is laspy's name for it."""

    field: Field
    stored_as: str
    description: str


def summarise(file: DataFile) -> FileSummary:
    content = ReadAhead(file)
    header = header_of(content, file.size)
    dimensions = list(dimensions_of(header))
    fields = (*(one.field for one in dimensions), Field(GEOMETRY, "GEOMETRY", is_nullable=False))
    (west, south, _), (east, north, _) = lows, highs = header.mins.tolist(), header.maxs.tolist()
    # Some writers leave the bounds at zero.
    has_bounds = header.point_count and any(lows + highs) and all(map(math.isfinite, lows + highs))
    box = Box(west, south, east, north) if has_bounds and west <= east and south <= north else None
    ranges = statistics.unknown(len(fields))
    if box or not header.point_count:
        lows, highs = (lows, highs) if box else ([math.inf] * 3, [-math.inf] * 3)
        ranges = ranges._replace(lows=[*lows, *ranges.lows[3:]], highs=[*highs, *ranges.highs[3:]])
    texts = tuple((one.field.name, one.description) for one in dimensions if one.description)
    summary = FileSummary(fields, header.point_count, ranges, time=_flown(header), descriptions=texts)
    summary = with_likely_time(summary, file, header.creation_date and header.creation_date.isoformat())
    return footprints.placed(summary, [footprints.Footprint(_crs(header, content, file), box)], GEOMETRY, ("Point Z",))


def header_of(content: ReadAhead, size: int) -> Any:
    if not (head := content.head).startswith(b"LASF"):
        error = OtherFormatError if re.match(rb"(?:\xef\xbb\xbf)?\s*[~#]", head) else UnreadableError
        raise error("The file is not a point cloud in LAS or LAZ" if head else "The file is empty")
    own_size, points_start, records = _SIZES.unpack_from(head.ljust(_SIZES.size, b"\xff"))
    # laspy would go on reading records for as long as the header says.
    if not own_size + records * _RECORD_BYTES <= points_start <= size:
        raise UnreadableError(_DAMAGED)
    header = laspy.LasHeader.read_from(io.BytesIO(content.read(0, points_start)), read_evlrs=False)
    if not header.are_points_compressed and points_start + header.point_count * header.point_format.size > size:
        raise UnreadableError(_DAMAGED)
    return header


def dimensions_of(header: Any) -> Iterator[Dimension]:
    """x, y and z come first."""
    stored = list(header.point_format.dimensions)
    own_names = [one.name.lower() if one.is_standard else one.name for one in stored]
    for name, own_name, one in zip(distinct_names([GEOMETRY, *own_names])[1:], own_names, stored, strict=True):
        is_scaled = one.name in ("X", "Y", "Z") or one.scales is not None or one.offsets is not None
        data_type = "DOUBLE" if is_scaled else number_type(one.dtype.base.name) if one.dtype else "UTINYINT"
        field = Field(name, data_type + "[]" * (one.num_elements > 1), is_nullable=False)
        yield Dimension(field, own_name, "" if one.is_standard else one.description.strip())


def _flown(header: Any) -> tuple[datetime, datetime] | None:
    """Only COPC has the range of its GPS times in its header. Those that count from a Sunday give no date."""
    info = next((one for one in header.vlrs if hasattr(one, "gps_min")), None)
    if (
        info
        and header.global_encoding.gps_time_type
        and (info.gps_min or info.gps_max)
        and info.gps_min <= info.gps_max
    ):
        with suppress(OverflowError):
            start, end = (_GPS_ORIGIN + timedelta(seconds=own) for own in (info.gps_min, info.gps_max))
            return (start - _LEAP_SECONDS, end) if end <= datetime.now(UTC) else None
    return None


def _crs(header: Any, content: ReadAhead, file: DataFile) -> Crs:
    found = (footprints.horizontal(text) for text in _definitions(header, content, file) if text)
    first = next(found, crs_labels.UNKNOWN)
    return first if first.label else next((crs for crs in found if crs.label), first)


def _definitions(header: Any, content: ReadAhead, file: DataFile) -> Iterator[str | None]:
    """WKT before or after the points, GeoTIFF's keys, and a .prj. Each is fetched only if those before it fail."""
    yield from (one.string for one in header.vlrs if isinstance(one, WktCoordinateSystemVlr))
    at = header.start_of_first_evlr
    for _ in range(min(header.number_of_evlrs, _MOST_LATE_RECORDS)):
        if len(start := content.read(at, at + _LATE_RECORD.size)) < _LATE_RECORD.size:
            break
        user, number, length = _LATE_RECORD.unpack(start)
        at += _LATE_RECORD.size + length
        if (user, number) == _WKT_ID:
            yield decoded(content.read(at - length, at).rstrip(b"\0"))
    for directory in (one for one in header.vlrs if isinstance(one, GeoKeyDirectoryVlr)):
        keys = {key.id: key.value_offset for key in directory.geo_keys}
        # With a projection of its own, the geographic key names only what that is based on.
        code = keys.get(_PROJECTED_KEY) or keys.get(_GEOGRAPHIC_KEY)
        yield f"EPSG:{code}" if code and code < _OWN_DEFINITION else None
    for entry in (one for one in file.companions if one.path.lower().endswith(".prj")):
        yield decoded(file.storage.read(entry, 0, min(entry.size, _LARGEST_DEFINITION)))
