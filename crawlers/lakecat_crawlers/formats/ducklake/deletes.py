"""Delete files, which give the positions of the rows that have been deleted from one data file."""

import io
import zlib

from lakecat_crawlers.common import extras
from lakecat_crawlers.records import RefusedError

_PUFFIN_MAGIC, _VECTOR_MAGIC = b"PFA1", b"\xd1\xd3\x39\x64"
_CHECKSUM_BYTES = 4


def positions(content: bytes, delete_format: str) -> list[int]:
    if delete_format == "puffin":
        return _of_deletion_vectors(content)
    import pyarrow.parquet as pq

    found: list[int] = pq.ParquetFile(io.BytesIO(content)).read(["pos"])[0].to_pylist()
    return found


def _of_deletion_vectors(content: bytes) -> list[int]:
    """They are Iceberg's. A Puffin file has them one after another, and DuckLake writes a single one bare."""
    if not extras.is_installed("pyroaring"):
        raise RefusedError(f"it has deletion vectors. {extras.how_to_get('pyroaring')}")
    from pyroaring import BitMap64

    file, deleted = io.BytesIO(content.removeprefix(_PUFFIN_MAGIC)), BitMap64()
    while (length := file.read(4)) not in (b"", _PUFFIN_MAGIC):
        vector, checksum = file.read(int.from_bytes(length)), file.read(_CHECKSUM_BYTES)
        if not vector.startswith(_VECTOR_MAGIC) or zlib.crc32(vector) != int.from_bytes(checksum):
            raise RefusedError("one of its deletion vectors is damaged")
        deleted |= BitMap64.deserialize(vector[len(_VECTOR_MAGIC) :])
    return list(deleted)
