"""Lets GDAL open a raster through lakecat's own storage, in a folder that holds only what it is meant to see.

So a bucket is reached in one way, nothing is written beside the data, and no other file or URL is opened.
"""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rasterio
from rasterio.abc import FileContainer
from rasterio.session import DummySession

from lakecat_crawlers.formats.data_file import RangeReader, UnreadableError

_FOLDER = "lakecat"
_SETTINGS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",  # which closes /vsicurl, /vsis3 and their like
    "GDAL_DISABLE_READDIR_ON_OPEN": "FALSE",  # or companions would be passed over, as many set it for buckets
    "GDAL_PAM_ENABLED": "YES",
    "AAIGRID_DATATYPE": "Float64",  # or all of the text would be searched for a decimal point
}
# GDAL calls back into Python while it holds locks of its own, and two threads could then wait for each other.
_ONE_AT_A_TIME = threading.RLock()
Read = Callable[[int, int], bytes]


class Folder(FileContainer):  # type: ignore[misc]
    """Each file is a function that reads a range of it, and its size. GDAL cannot pass an error on, so it is kept."""

    def __init__(self, files: Mapping[str, tuple[Read, int]]) -> None:
        self.failure: Exception | None = None
        self._files = {f"{_FOLDER}/{name}": file for name, file in files.items()}

    def open(self, path: str, mode: str = "rb", **_: Any) -> io.RawIOBase:
        if path not in self._files or "r" not in mode or "+" in mode:
            raise FileNotFoundError(path)
        read, size = self._files[path]

        def guarded(start: int, end: int) -> bytes:
            try:
                return b"" if self.failure else read(start, end)
            except Exception as error:
                self.failure = error
                return b""

        return RangeReader(guarded, size)

    def isfile(self, path: str) -> bool:
        return path in self._files

    def isdir(self, path: str) -> bool:
        return path == _FOLDER

    def ls(self, path: str) -> list[str]:
        return [name.partition("/")[2] for name in self._files]

    def mtime(self, path: str) -> int:
        return 0

    def size(self, path: str) -> int:
        return self._files[path][1] if path in self._files else 0

    def rm(self, path: str) -> None:
        raise PermissionError(path)

    @contextmanager
    def opened(self, name: str, driver: str, **options: str) -> Iterator[Any]:
        """Without a session of its own, rasterio would look for AWS credentials each time."""
        with _ONE_AT_A_TIME, warnings.catch_warnings(), rasterio.Env(DummySession(), **_SETTINGS):
            warnings.simplefilter("ignore")
            try:
                with rasterio.open(f"{_FOLDER}/{name}", driver=driver, opener=self, **options) as raster:
                    yield raster
            except rasterio.errors.RasterioError as error:
                reason = re.sub(rf"\S*\b{re.escape(name)}\S*", "", str(error.__cause__ or error).partition("\n")[0])
                raise self.failure or UnreadableError(
                    f"It is damaged, or GDAL cannot read it: {reason.strip()}"
                ) from None
        if self.failure:
            raise self.failure


def in_memory(text: str) -> tuple[Read, int]:
    content = text.encode()
    return lambda start, end: content[start:end], len(content)
