"""A text file as a stream of decoded chunks: decompressed, within limits, and whole or only its head."""

import bz2
import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any

from lakecat_crawlers.common.decoding import encoding_of
from lakecat_crawlers.formats.data_file import DataFile, RangeReader, UnreadableError
from lakecat_crawlers.formats.raw import limits
from lakecat_crawlers.formats.raw.limits import HEAD_BYTES, LONGEST_LINE, over_limit
from lakecat_crawlers.stores.storage import StorageError

_CHUNK_BYTES, _SMALL_CHUNK_BYTES, _REQUEST_BYTES = 1024**2, 32 * 1024, 8 * 1024**2
_SIGNATURES = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<bzip2>BZh\d(?:1AY|\x17rE))")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x19\x1c\ufffd]")
_PROBE_CHARACTERS = 2000


class TextStream:
    """After `chunks` has ended, `share` is the part of the file that it gave, and `digest` identifies that part."""

    def __init__(self, file: DataFile, is_whole: bool, encoding: str | None = None) -> None:
        self.is_whole, self.encoding, self.share = is_whole or file.size <= HEAD_BYTES, encoding, 1.0
        self.is_latin_1 = True
        self._file, self._line_count = file, 0
        self._block_start, self._block = 0, file.read(0, HEAD_BYTES) if file.size else b""
        self.digest = zlib.crc32(self._block)
        self.compression = (signature := _SIGNATURES.match(self._block)) and signature.lastgroup

    def chunks(self) -> Iterator[str]:
        """ASCII is the same in every encoding, so the first chunk with anything else decides which it is."""
        decoder, source = None, self._byte_chunks()
        for number, chunk in enumerate(source):
            if decoder is None and (self.encoding or not chunk.isascii() or b"\0" in chunk):
                chunk += next(source, b"")
                self.encoding = _exact_name(self.encoding or encoding_of(chunk, self._file.encoding), chunk)
                decoder = codecs.getincrementaldecoder(self.encoding)("replace")
            text = decoder.decode(chunk) if decoder else chunk.decode()
            if not number:
                _require_text(text := text.lstrip("\ufeff"))
            if self.encoding == "cp1252" and re.search(rb"[\x80-\x9f]", chunk):
                self.is_latin_1 = False
            self._line_count += text.count("\n")
            yield text

    def line_blocks(self) -> Iterator[list[str]]:
        """The lines of each chunk, with their endings. Of a head, the last line is left out, since it may be cut."""
        rest, count = "", 0
        for chunk in self.chunks():
            *lines, rest = io.StringIO(rest + chunk, newline="").readlines() or [""]
            if len(lines[0] if lines else rest) > LONGEST_LINE:
                raise over_limit(f"Line {count + 1:,} is longer than {LONGEST_LINE >> 20} MiB")
            count += len(lines)
            if lines:
                yield lines
        # cmd's `copy` ends the files that it joins with Ctrl-Z.
        if self.is_whole and (rest := rest.removesuffix("\x1a")):
            yield [rest]

    def _byte_chunks(self) -> Iterator[bytes]:
        head, size = self._block, self._file.size
        stored = RangeReader(self._range, size) if self.is_whole and size > len(head) else io.BytesIO(head)
        stream, total = self._decompressed(stored), 0
        # A head's last read fails where the head is cut, and gives nothing of what it had got by then.
        step = _SMALL_CHUNK_BYTES if self.compression and not self.is_whole else _CHUNK_BYTES
        try:
            while (self.is_whole or total <= LONGEST_LINE + step) and (chunk := stream.read(step)):
                if (total := total + len(chunk)) > limits.FREE_EXPANSION + limits.MOST_EXPANSION * stored.tell():
                    raise over_limit(f"It expands to more than {limits.MOST_EXPANSION} times its size")
                yield chunk
        except StorageError:
            raise
        except (EOFError, OSError, zlib.error):
            if self.is_whole or stored.tell() < len(head):
                place = f"at or after line {self._line_count + 1:,}"
                raise UnreadableError(
                    f"Its {self.compression} data is cut off or damaged {place}. Copy it again"
                ) from None
        self.share = 1.0 if self.is_whole else stored.tell() / size

    def _range(self, start: int, end: int) -> bytes:
        """Decompressors ask for a few kilobytes at a time, and each call to a bucket is a request."""
        if not self._block_start <= start < self._block_start + len(self._block):
            self._block_start, self._block = start, self._file.read(start, start + _REQUEST_BYTES)
            self.digest = zlib.crc32(self._block, self.digest)
        return self._block[start - self._block_start : end - self._block_start]

    def _decompressed(self, stored: Any) -> Any:
        if self.compression == "zstd":
            import pyarrow as pa

            return pa.CompressedInputStream(pa.PythonFile(stored, "r"), "zstd")
        if self.compression == "bzip2":
            return bz2.open(stored)
        return gzip.open(stored) if self.compression else stored


def _exact_name(encoding: str, start: bytes) -> str:
    """One that does not depend on a byte-order mark, which is dropped from the text in any case."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return name if name != "utf-16" else "utf-16-be" if start.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"


def _require_text(start: str) -> None:
    probe = start[:_PROBE_CHARACTERS]
    if len(_CONTROL_CHARACTERS.findall(probe)) > 2 + len(probe) / 50:
        raise UnreadableError("Line 1 is binary, not text. Give the file the extension of its real format")
