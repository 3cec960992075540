"""Describes a raster that GDAL reads, from its header and its companions."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from lakecat_crawlers.formats import footprints, tags
from lakecat_crawlers.formats.creation_times import with_likely_time
from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, ReadAhead, UnreadableError
from lakecat_crawlers.formats.footprints import Footprint, Transform
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.rasters import Picture, Raster, bands, companions, tiff_tags
from lakecat_crawlers.formats.rasters.companions import Beside
from lakecat_crawlers.formats.rasters.gdal_files import Folder, Read, in_memory
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.records import Box

NAME = "data.raster"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_MOST_SEEN = 64
_NO_TRANSFORM = (0, 1, 0, 0, 0, 1)
_OTHER_PICTURES, _NOTHING_BESIDE = Picture(), Beside()


class _Header(NamedTuple):
    """What GDAL says of a raster. `summary` has its bands and its tags."""

    summary: FileSummary
    footprint: Footprint
    transform: Transform | None
    size: tuple[int, int]
    nodata: tuple[float | None, ...]
    created_on: str


# For each set of tags that a TIFF had: its header, and how many pixels its tie point is from its corner.
_seen: dict[tuple[object, ...], tuple[_Header, float]] = {}


def summarise(file: DataFile, data_format: Raster) -> FileSummary:
    header = _header(file, data_format, ReadAhead(file))
    # Only what moves its pixels or its mask makes it new data, and not the statistics that a viewer leaves beside it.
    masks = [entry.fingerprint for entry in file.companions if entry.path.endswith(".msk")]
    digest = file.entry.fingerprint ^ zlib.crc32(repr((header.footprint, header.nodata, masks)).encode())
    summary = with_likely_time(header.summary._replace(digest=digest), file, header.created_on)
    return footprints.placed(summary, [header.footprint])


def _header(file: DataFile, data_format: Raster, content: ReadAhead) -> _Header:
    """Most of GDAL's time goes into the CRS. So it is not asked about a tile that differs only in its place."""
    found = tiff_tags.directory(content) if data_format.recognises_content(content.head) else None
    if not found or any(
        entry.path.endswith(".aux.xml") or entry.path.lower().endswith(".prj") for entry in file.companions
    ):
        return _by_gdal(file, data_format, content)
    if known := _seen.get(found.tags):
        return _moved(*known, found.corner)
    header = _by_gdal(file, data_format, content)
    if len(_seen) >= _MOST_SEEN:
        _seen.clear()
    for inset in (0, 0.5) if header.transform and header.footprint.crs.label else ():
        if _moved(header, inset, found.corner) == header:
            _seen[found.tags] = header, inset
    return header


def _moved(header: _Header, inset: float, tie_point: tuple[float, float]) -> _Header:
    _, width, _, _, _, height = header.transform or _NO_TRANSFORM
    transform = tie_point[0] - inset * width, width, 0.0, tie_point[1] - inset * height, 0.0, height
    return header._replace(
        transform=transform, footprint=footprints.of_grid(header.footprint.crs, transform, *header.size)
    )


def _by_gdal(file: DataFile, data_format: Raster, content: ReadAhead) -> _Header:
    with opened(file, data_format, content) as (raster, beside):
        footprint, own = footprint_of(raster, beside), raster.tags()
        if not (footprint.box or footprint.crs.label) and (data_format.traits.needs_companion or _is_picture(raster)):
            raise OtherFormatError("It is a picture with no georeferencing. If it had a world file, restore that")
        metadata = tags.metadata_in(own)
        return _Header(
            bands.summary_of(bands_of(raster))._replace(metadata=metadata, time=tags.time_in(metadata)),
            footprint,
            transform_of(raster, Beside()),
            (raster.width, raster.height),
            raster.nodatavals,
            own.get("TIFFTAG_DATETIME", "")[:10].replace(":", "-"),
        )


@contextmanager
def opened(
    file: DataFile, data_format: Raster, content: ReadAhead, pyramids: Mapping[str, tuple[Read, int]] | None = None
) -> Iterator[tuple[Any, Beside]]:
    """Its companions are fetched first, while other threads can fetch theirs."""
    if not data_format.recognises_content(head := content.head):
        is_other = data_format.driver_for(head) == "AAIGrid" or _OTHER_PICTURES.recognises_content(head)
        error = OtherFormatError if is_other or data_format.traits.needs_companion else UnreadableError
        raise error(f"The file is not {data_format.title}" if head else "The file is empty")
    skip = len(_BYTE_ORDER_MARK) * head.startswith(_BYTE_ORDER_MARK)
    files = {NAME: (lambda start, end: content.read(start + skip, end + skip), file.size - skip), **(pyramids or {})}
    beside = companions.read(file)
    # In the .prj of an ASCII grid, GDAL also knows the keywords of ArcInfo.
    texts = {"data.prj": beside.definition, f"{NAME}.aux.xml": beside.notes}
    files |= {name: in_memory(text) for name, text in texts.items() if text}
    with Folder(files).opened(NAME, data_format.driver_for(head)) as raster:
        yield raster, beside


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
