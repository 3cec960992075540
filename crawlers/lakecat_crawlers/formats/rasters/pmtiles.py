"""Reads the header and the metadata of a PMTiles archive, in version 3."""

import json
import struct
import zlib
from contextlib import suppress
from typing import Any

from lakecat_crawlers.formats.data_file import DataFile, ReadAhead, UnreadableError
from lakecat_crawlers.formats.layout import Note
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.rasters import tile_sets
from lakecat_crawlers.records import Box

# The version, where the metadata is and how it is compressed, the type of the tiles, the deepest zoom and the bounds.
_HEADER = struct.Struct("<7xB16xQQ57xBxBxB4i9x")
_UNCOMPRESSED, _GZIP, _VECTOR_TYPES = 1, 2, (1, 6)
_LARGEST_METADATA = 16 * 1024**2


def summarise(file: DataFile) -> FileSummary:
    content = ReadAhead(file)
    if not content.head.startswith(b"PMTiles\3") or file.size < _HEADER.size:
        raise UnreadableError("The file is not PMTiles in version 3. If it is older, run: pmtiles convert")
    _, start, length, compression, tile_type, zoom, *bounds = _HEADER.unpack_from(content.head)
    document = _document(content.read(start, start + min(length, _LARGEST_METADATA)), compression) if length else {}
    box = tile_sets.on_map(Box(*(edge / 1e7 for edge in bounds)))
    summary = tile_sets.summarise(document or {}, tile_type in _VECTOR_TYPES, box, zoom)
    if document is None:
        why = "Its metadata is damaged, over 16 MiB or not compressed with gzip, so its title and layers are unknown."
        return summary._replace(notes=(*summary.notes, Note("partial", why)))
    return summary


def _document(packed: bytes, compression: int) -> dict[str, Any] | None:
    with suppress(zlib.error, ValueError, RecursionError):
        if compression == _GZIP:
            packed = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(packed, _LARGEST_METADATA)
        if compression in (_UNCOMPRESSED, _GZIP) and isinstance(document := json.loads(packed), dict):
            return document
    return None
