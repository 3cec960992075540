"""Describes a raster that GDAL reads, from its header and its companions."""

import re
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from lakecat_crawlers.formats import footprints, tags
from lakecat_crawlers.formats.creation_times import with_likely_time
from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, ReadAhead, UnreadableError
from lakecat_crawlers.formats.footprints import Footprint, Transform
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.rasters import TIFF_SIGNATURE, Picture, Raster, bands, companions
from lakecat_crawlers.formats.rasters.companions import Beside
from lakecat_crawlers.formats.rasters.gdal_files import Folder, Read, in_memory
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.records import Box

NAME = "data.raster"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_NO_TRANSFORM = (0, 1, 0, 0, 0, 1)
_OTHER_PICTURES, _NOTHING_BESIDE = Picture(), Beside()


def summarise(file: DataFile, data_format: Raster) -> FileSummary:
    with opened(file, data_format, ReadAhead(file)) as (raster, beside):
        footprint, own = footprint_of(raster, beside), raster.tags()
        if not (footprint.box or footprint.crs.label) and (data_format.traits.needs_companion or _is_picture(raster)):
            raise OtherFormatError("It is a picture with no georeferencing. If it had a world file, restore that")
        summary, nodata = bands.summary_of(bands_of(raster)), raster.nodatavals
    metadata = tags.metadata_in(own)
    # Only what moves its pixels or its mask makes it new data, and not the statistics that a viewer leaves beside it.
    masks = [entry.fingerprint for entry in file.companions if entry.path.endswith(".msk")]
    digest = file.entry.fingerprint ^ zlib.crc32(repr((footprint, nodata, masks)).encode())
    summary = summary._replace(metadata=metadata, time=tags.time_in(metadata), digest=digest)
    created_on = own.get("TIFFTAG_DATETIME", "")[:10].replace(":", "-")
    return footprints.placed(with_likely_time(summary, file, created_on), [footprint])


@contextmanager
def opened(
    file: DataFile, data_format: Raster, content: ReadAhead, pyramids: Mapping[str, tuple[Read, int]] | None = None
) -> Iterator[tuple[Any, Beside]]:
    """What GDAL will ask for is fetched first, while other threads can do so."""
    if not data_format.recognises_content(head := content.head):
        is_other = data_format.driver_for(head) == "AAIGrid" or _OTHER_PICTURES.recognises_content(head)
        error = OtherFormatError if is_other or data_format.traits.needs_companion else UnreadableError
        raise error(f"The file is not {data_format.title}" if head else "The file is empty")
    if re.match(TIFF_SIGNATURE, head):
        _fetch_directory(content)
    skip = len(_BYTE_ORDER_MARK) * head.startswith(_BYTE_ORDER_MARK)
    files = {NAME: (lambda start, end: content.read(start + skip, end + skip), file.size - skip), **(pyramids or {})}
    beside = companions.read(file)
    # In the .prj of an ASCII grid, GDAL also knows the keywords of ArcInfo.
    texts = {"data.prj": beside.definition, f"{NAME}.aux.xml": beside.notes}
    files |= {name: in_memory(text) for name, text in texts.items() if text}
    with Folder(files).opened(NAME, data_format.driver_for(head)) as raster:
        yield raster, beside


def _fetch_directory(content: ReadAhead) -> None:
    """A TIFF that is not optimised for the cloud may have its tags at its end."""
    order = "<" if content.head.startswith(b"II") else ">"
    with suppress(struct.error):
        [start] = struct.unpack_from(order + ("8xQ" if b"+" in content.head[2:4] else "4xI"), content.head)
        content.read(start, start + 1)


def bands_of(raster: Any) -> list[bands.Band]:
    colours = (colour.name for colour in raster.colorinterp)
    return list(map(bands.Band, raster.dtypes, colours, raster.descriptions, raster.units))


def transform_of(raster: Any, beside: Beside) -> Transform | None:
    return own if (own := raster.transform.to_gdal()) != _NO_TRANSFORM else beside.transform


def footprint_of(raster: Any, beside: Beside = _NOTHING_BESIDE) -> Footprint:
    """By its transform, or else by control points, or by the ranges of a satellite's camera model."""
    crs = footprints.horizontal(raster.crs.to_wkt() if raster.crs else beside.definition)
    if transform := transform_of(raster, beside):
        return footprints.of_grid(crs, transform, raster.width, raster.height)
    points, their_crs = raster.gcps
    if points:
        crs = footprints.horizontal(their_crs.to_wkt()) if their_crs else crs
        known = [(point.col, point.row, point.x, point.y) for point in points]
        return footprints.of_control_points(crs, known, raster.width, raster.height)
    if model := raster.rpcs:
        x, y, across, up = model.long_off, model.lat_off, abs(model.long_scale), abs(model.lat_scale)
        return Footprint(crs_labels.DEFAULT, Box(x - across, y - up, x + across, y + up))
    return Footprint(crs, None)


def _is_picture(raster: Any) -> bool:
    """A photo, a logo or a scanned page, as opposed to measurements."""
    is_colour = raster.colorinterp[0].name in ("red", "cyan", "Y") and raster.dtypes[0] in ("uint8", "uint16")
    return is_colour or raster.tags(1, "IMAGE_STRUCTURE").get("NBITS") == "1"
