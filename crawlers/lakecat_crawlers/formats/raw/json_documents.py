"""Tells the JSON documents that are data of another format from those that are only settings."""

import re
from collections.abc import Mapping
from typing import Any

from lakecat_crawlers.formats.data_file import DataFile

# The format `json` gives these as its reasons for refusing a file.
GEOJSON = "It is GeoJSON, not a list of objects"
STAC_ITEM = "It is a STAC item. Crawl the folder of its catalog"
STAC_CATALOG = "It is a STAC catalog or collection. Crawl its folder"
SAMPLE_BYTES = 64 * 1024
_ONE_OBJECT = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*+(?!\{[^\n]*\}\s*\n\s*\{)\{")


def kind_of_document(document: Mapping[str, Any]) -> str | None:
    kind = document.get("type")
    if "stac_version" in document and kind != "FeatureCollection":
        return STAC_ITEM if kind == "Feature" else STAC_CATALOG if "links" in document else None
    return GEOJSON if kind == "FeatureCollection" or (kind == "Feature" and "geometry" in document) else None


def kind_of_file(file: DataFile) -> str | None:
    """From both ends of a file that is too large to parse, or is broken. Writers put the keys in any order."""
    tail = file.read(max(SAMPLE_BYTES, file.size - SAMPLE_BYTES)) if file.size > SAMPLE_BYTES else b""
    return kind_of_text(file.read(0, SAMPLE_BYTES) + tail) if file.size else None


def kind_of_text(text: bytes) -> str | None:
    if not _ONE_OBJECT.match(text := text.replace(b"\0", b"")):
        return None
    types = set(re.findall(rb'"type"\s*:\s*"(\w+)"', text))
    if b'"stac_version"' in text and b"FeatureCollection" not in types:
        return STAC_ITEM if b"Feature" in types else STAC_CATALOG
    return GEOJSON if types & {b"Feature", b"FeatureCollection"} else None
