"""Reads from a file's name whether a program generated it, and which series of files it belongs to."""

import re
from typing import NamedTuple

CODECS = r"snappy|gz|gzip|zst|zstd|lz4|lz4raw|br|brotli|bz2|uncompressed"
NO_EXTENSION = "(none)"
_EXTENSION = re.compile(r"\.(?!c\d+$)[a-z_][a-z0-9_]{0,11}$", re.IGNORECASE)
_UUID = r"[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}"
_HASH = r"(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{8,}(?![a-z0-9])"
_DATE = r"(?<!\d)(?:19|20)\d\d(?:[-_.]?(?:\d\d|q\d|w\d\d?))*(?:t\d[\d:_-]*z?)?(?!\d)"
_NUMBER = r"(?<![a-z0-9])\d+(?![a-z0-9])|\d{3,}(?![a-z0-9])"
_WRITER_WORDS = r"part|data|file|chunk|batch|block|shard|split|output|out|load|run"
# Hadoop, Spark and Flink; Glue; Athena and Trino.
_WRITER_NAME = re.compile(r"part[-_.](?:[rm]-)?(?:\d|[0-9a-f]{8})|run-.*part-|\d{8}_\d{6}_\d{5}_[a-z0-9]{5}")
_WRITER_MARK = re.compile(rf"{_UUID}|\d-of-\d|(?<![a-z])part[-_.]?\d")
_VARYING = re.compile(
    rf"{_UUID}|{_HASH}|\d+-of-\d+|(?<![a-z])(?:part|chunk|shard)[-_.]?\d+|\.c\d+|{_DATE}|{_NUMBER}", re.IGNORECASE
)
# What tells tiles apart: N47E008, r0c1, h18v04, tile7, squares of UTM and of the British grid, and quarters.
_TILE_CODE = (
    r"[ns]\d+[ew]\d+|\d+[ns]\d+[ew]|[ew]\d+[ns]\d+|(?:[nsew]|[rcxyzhp]|row|col|path|tile|sheet)\d+(?:[a-z]{1,3}\d+)*"
    r"|\d+[new]|t?\d\d[c-x][a-z]{2}(?<!sec)(?<!min)(?<!deg)(?<!dem)(?<!dsm)(?<!dtm)|[hnost][a-z](?:\d\d)+(?:[ns][ew])?|[ns][ew]"
)
_BAND = re.compile(r"(?<![^\W_])(?:b|band_?)\d+a?(?![^\W_])", re.IGNORECASE)
_TILE_PART = re.compile(rf"(?<![^\W_])(?:{_TILE_CODE}|tiles?)(?![^\W_])|(?<=\bs[123])[a-d](?![^\W_])", re.IGNORECASE)
_DAY = (
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>0[1-9]|1[0-2])(?P=mark)(?P<day>[0-3]\d)(?=\d{6}\b|\D|$)"
)
_SQUARE = r"(?<![^\W_])(?:[ns]\d\d[\d_]*[ew]\d{3}|t\d\d[c-x][a-z]{2}(?![a-z]))"
_SCENE_MARK = re.compile(f"{_DAY}|{_SQUARE}", re.IGNORECASE)
_PRODUCT_IDS = {
    "Sentinel-1": re.compile(r"S1[A-D]_(?:IW|EW|SM|WV|S\d)_[A-Z]{3}"),
    "Sentinel-2": re.compile(r"S2[A-D]_(?:MSIL\d[A-C]_|T?\d\d?[A-Z]{3}_\d{8}\w*_L\d[A-C])"),
    "Landsat": re.compile(r"L[COTEM]0\d_L\d[A-Z]{2}_\d{6}_"),
}


class FileName(NamedTuple):
    """`series` is what is left without numbers, dates and ids: `yellow` for `yellow_2025-01`, empty for `part-0`."""

    stem: str
    series: str
    is_generated: bool
    is_dated: bool


def extension(name: str) -> str:
    """In lower case. Empty for `000000_0`, and for `part-0.c000` or `dump.2025`, whose endings are only counters."""
    match = _EXTENSION.search(name)
    return match[0].lower() if match else ""


def is_random(name: str) -> bool:
    return bool(re.fullmatch(rf"{_UUID}|{_HASH}", name.lower()))


def parse_file_name(stem: str) -> FileName:
    """`stem` is the name without its extension."""
    lower = stem.lower()
    series = re.sub(r"([-_.+ ])[-_.+ ]+", r"\1", _VARYING.sub("", stem)).strip("-_.+ ")
    has_only_writer_words = re.fullmatch(rf"(?:(?:{_WRITER_WORDS}|{CODECS})\d*[-_. ]?)*", series.lower())
    # A bare `part` stays a series of its own, because it is also a well-known table.
    if (has_only_writer_words or _WRITER_NAME.match(lower)) and lower != "part":
        series = ""
    is_generated = not series or lower == "part" or bool(_WRITER_MARK.search(lower))
    return FileName(stem, series, is_generated, bool(re.search(_DATE, lower)))


def is_dated(name: str) -> bool:
    return bool(re.search(_DATE, name.lower()))


def tile_series(stem: str) -> str:
    """What is left of a tile's or a scene's name without its place, time and band: `dem_30m` for `dem_N47E008_30m`."""
    rest = _TILE_PART.sub("", _BAND.sub("", stem))
    if rest == stem and not re.search(r"\d", stem):
        return stem  # such as `output`, which here is not one part of many
    return parse_file_name(rest).series


def is_band(stem: str) -> bool:
    return bool(_BAND.search(stem))


def is_scene(folder: str) -> bool:
    """Whether a folder is named for one day or for one square of the Earth, as those of scenes are."""
    return bool(_SCENE_MARK.search(folder))


def mission_of(name: str) -> str | None:
    """The satellites whose product ids start as this name does."""
    return next((mission for mission, start in _PRODUCT_IDS.items() if start.match(name)), None)


def scene_day(name: str) -> str | None:
    """The first whole date in a name, as in ISO 8601. A partition is left to those who read partitions."""
    match = None if "=" in name else re.search(_DAY, name)
    return "-".join(match.group("year", "month", "day")) if match and match[0] != name else None
