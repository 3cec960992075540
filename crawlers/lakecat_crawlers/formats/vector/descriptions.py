"""What a layer says of itself: in its header, or in the document that a geodatabase keeps for it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyogrio

from lakecat_crawlers.formats.sidecars.values import distinct, keywords_in, license_in, plain
from lakecat_crawlers.formats.vector.openings import Opening
from lakecat_crawlers.records import Metadata


def in_header(info: Mapping[str, Any]) -> Metadata:
    """That of a GPX file is about all its layers."""
    said = (info["dataset_metadata"] or {}) | (info["layer_metadata"] or {})
    titles = distinct(said.get(key) for key in ("TITLE", "ALIAS_NAME", "IDENTIFIER", "NAME"))
    return Metadata(
        title=next((title for title in titles if title != info["layer_name"]), None),
        abstract=plain(said.get("DESCRIPTION")),
        keywords=keywords_in(said.get("KEYWORDS", "")),
        license=license_in([said.get("COPYRIGHT_LICENSE", "")]),
        attribution=plain(said.get("COPYRIGHT_AUTHOR")),
    )


def documents_in_geodatabase(opening: Opening) -> Iterator[bytes]:
    *_, columns = pyogrio.raw.read(opening.source, sql=f"GetLayerMetadata {opening.layer}", read_geometry=False)
    yield from (text.encode() for values in columns for text in values if text and text.strip())
