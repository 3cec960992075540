"""Prepares MapInfo's tables and their MIF exports for GDAL."""

import re
from pathlib import Path

import pyarrow as pa

from lakecat_crawlers.formats.data_file import OtherFormatError, UnreadableError
from lakecat_crawlers.formats.vector.openings import Opening, replace_link

_HEAD_BYTES = 1024**2
_TABLE = re.compile(rb"^\s*type\s+\"?(?:native|dbf|linked)", re.IGNORECASE | re.MULTILINE)
_POINTS_ELSEWHERE = re.compile(rb"^\s*create\s+view|IsSeamless\"\s*=\s*\"TRUE", re.IGNORECASE | re.MULTILINE)
_NEUTRAL = re.compile(rb"(charset\s+\"?)neutral", re.IGNORECASE)
_CHARSETS = {"cp1250": "WindowsLatin2", "cp1251": "WindowsCyrillic", "cp1253": "WindowsGreek"}


def mapinfo(path: Path, stated: str | None) -> Opening:
    with path.open("rb") as file:
        header = file.read(_HEAD_BYTES)
    if path.suffix == ".tab":
        if not _TABLE.search(header) or _POINTS_ELSEWHERE.search(header):
            raise OtherFormatError("It holds no rows: it describes an image, a view or other tables")
        if not any(path.with_suffix(ending).exists() for ending in (".dat", ".dbf")):
            raise UnreadableError("Its .dat file is not beside it. Restore that")
    if not _NEUTRAL.search(header) or _is_utf8(Opening(str(path))):
        return Opening(str(path))
    # GDAL hands on the bytes of a table that names no character set as they are.
    encoding = stated if stated in _CHARSETS else "cp1252"
    charset = _CHARSETS.get(encoding, "WindowsLatin1").encode()
    replace_link(path, _NEUTRAL.sub(rb"\g<1>" + charset, path.read_bytes()))
    return Opening(str(path), saved_in=encoding, is_mended=True)


def _is_utf8(opening: Opening) -> bool:
    try:
        opening.info()
        with opening.batches() as batches:
            for batch in batches:
                batch.validate(full=True)
    except (UnicodeDecodeError, pa.ArrowInvalid):
        return False
    return True
