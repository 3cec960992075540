"""Reads the first directory of a TIFF as bytes, to tell which tiles differ only in where they lie."""

import re
import struct
from typing import NamedTuple

from lakecat_crawlers.formats.data_file import ReadAhead
from lakecat_crawlers.formats.rasters import TIFF_SIGNATURE

_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
# Where its strips or tiles are, and how long.
_OF_PIXELS = frozenset({273, 279, 324, 325})
_TIE_POINT, _DOUBLE = 33922, 12
_MOST_TAGS, _LARGEST_VALUE = 200, 32 * 1024


class Directory(NamedTuple):
    """`tags` has all but the place of the corner that the file's one tie point gives."""

    tags: tuple[object, ...]
    corner: tuple[float, float]


def directory(content: ReadAhead) -> Directory | None:
    """None for any other file, and for a TIFF that is placed in another way or has very long tags."""
    if not re.match(TIFF_SIGNATURE, head := content.head):
        return None
    order, is_big = "<" if head.startswith(b"II") else ">", b"+" in head[2:4]
    first, counter, entry, offset = (
        order + one for one in (("8xQ", "Q", "HHQ8s", "Q") if is_big else ("4xI", "H", "HHI4s", "I"))
    )
    tags: list[object] = [head[:4]]
    corner = None
    try:
        [start] = struct.unpack_from(first, head)
        [count] = struct.unpack(counter, content.read(start, start := start + struct.calcsize(counter)))
        if count > _MOST_TAGS:
            return None
        for tag, kind, length, value in struct.iter_unpack(
            entry, content.read(start, start + count * struct.calcsize(entry))
        ):
            if tag in _OF_PIXELS:
                tags.append((tag, length))
                continue
            if (size := length * _TYPE_BYTES[kind]) > _LARGEST_VALUE:
                return None
            if size > len(value):
                [at] = struct.unpack(offset, value)
                value = content.read(at, at + size)
            if (tag, kind, length) == (_TIE_POINT, _DOUBLE, 6):
                corner, value = struct.unpack(f"{order}24x2d8x", value), value[:24]
            tags.append((tag, kind, length, value))
    except (struct.error, KeyError):
        return None
    return Directory(tuple(tags), corner) if corner else None
