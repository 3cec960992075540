"""A raster's bands as columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.layout import Field, distinct_names
from lakecat_crawlers.formats.number_types import number_type
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.sidecars.values import plain

MOST_BANDS = 20_000
COLOURS = ("red", "green", "blue", "alpha")
# A description with a date or a file's name in it would give each file of a series columns of its own.
_NAME = re.compile(r"(?!.*\d{4})(?!layer_\d|band_?\d)[^\W\d][\w-]{0,31}", re.IGNORECASE)


class Band(NamedTuple):
    """`data_type` is numpy's name or GDAL's."""

    data_type: str
    colour: str = ""
    description: str | None = None
    unit: str | None = None


def summary_of(bands: Sequence[Band]) -> FileSummary:
    if len(bands) > MOST_BANDS:
        raise UnreadableError(f"It has more than {MOST_BANDS:,} bands, which is the limit")
    names = distinct_names(_name(band, number) for number, band in enumerate(bands, start=1))
    fields = tuple(Field(name, number_type(band.data_type)) for name, band in zip(names, bands, strict=True))
    texts = ((name, _text(band, name)) for name, band in zip(names, bands, strict=True))
    return FileSummary(fields, None, descriptions=tuple((name, text) for name, text in texts if text))


def _name(band: Band, number: int) -> str:
    if band.description and _NAME.fullmatch(band.description):
        return band.description
    return band.colour if band.colour in COLOURS else f"band_{number}"


def _text(band: Band, name: str) -> str | None:
    parts = [band.description if band.description != name else None, band.unit and f"({band.unit})"]
    return plain(" ".join(filter(None, parts))) if any(parts) else None
