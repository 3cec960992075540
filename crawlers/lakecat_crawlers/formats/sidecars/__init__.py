"""Documents that describe data: ISO 19139 and 19115-3, FGDC, and those of ArcGIS and QGIS."""

import re
from collections.abc import Iterable
from functools import reduce

from lakecat_crawlers.common.file_names import CODECS, extension
from lakecat_crawlers.records import NO_METADATA, Metadata

_ENDINGS = (".qmd", ".xml", ".iso.xml", "_iso.xml", "-iso19139.xml", "_fgdc.xml", "-fgdc.xml", "_metadata.xml")


def sidecar_paths(path: str) -> list[str]:
    """The files that may describe a data file. Those that can mean no other file come first."""
    unpacked = re.sub(rf"(?<=[^/])\.(?:zip|{CODECS})$", "", path, flags=re.IGNORECASE)
    stem = unpacked[: len(unpacked) - len(extension(unpacked))]
    names = [(path, ".xml"), (unpacked, ".xml"), *((stem, ending) for ending in _ENDINGS)]
    spellings = [start + ending for start, ending in names] + [start + ending.upper() for start, ending in names[:4]]
    return [one for one in dict.fromkeys(spellings) if path and one != path]


def read_sidecars(contents: Iterable[bytes]) -> Metadata:
    """What those documents say; where they differ, the first. Raises `UnreadableError` for XML that is broken."""
    from lakecat_crawlers.formats.sidecars.standards import described

    return reduce(Metadata.filled_from, map(described, contents), NO_METADATA)
