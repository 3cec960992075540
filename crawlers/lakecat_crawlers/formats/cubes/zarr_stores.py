"""Reads a Zarr store, in version 2 or 3: all its metadata, and the chunks of its coordinates."""

import json
import math
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import zarr
from zarr.core.buffer import default_buffer_prototype

from lakecat_crawlers.common.decoding import decoded
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats.cubes.variables import MOST_VALUES, Cube, Variable, require_few
from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.stores.storage import Entry
from lakecat_crawlers.workers.pool import in_threads

_DOCUMENTS, _LARGEST_FILE = ("zarr.json", ".zarray", ".zattrs"), 256 * 1024**2
# Those that only turn bytes into numbers. The codec `pickle` would run any code that a chunk holds.
_CODECS = frozenset(
    "adler32 astype bitround blosc bytes bz2 crc32 crc32c delta fixedscaleoffset fletcher32 gzip lz4 lzma "  # noqa: SIM905
    "quantize sharding_indexed shuffle transpose zlib zstd".split()
)


class _Files(dict[str, Any]):
    """The store's files as zarr's MemoryStore wants them. Each is fetched when it is first asked for."""

    def __init__(self, file: FileSet) -> None:
        self._file, start = file, len(file.path) + bool(file.path)
        self.entries: dict[str, Entry] = {entry.path[start:]: entry for entry in file.entries}

    def __missing__(self, key: str) -> Any:
        if self.entries[key].size > _LARGEST_FILE:
            raise UnreadableError(f"Its file {key} is over the limit of {_LARGEST_FILE >> 20} MiB")
        self[key] = default_buffer_prototype().buffer.from_bytes(self._file.content(self.entries[key]))
        return self[key]

    def document(self, key: str) -> dict[str, Any]:
        try:
            return dict(json.loads(decoded(self[key].to_bytes())))
        except (TypeError, ValueError):
            raise UnreadableError(f"Its file {key} is not a JSON object. Write the store again") from None


def cube(file: FileSet) -> Cube:
    files = _Files(file)
    keys = sorted(key for key in files.entries if key.rpartition("/")[2] in _DOCUMENTS)
    require_few(len({key.rpartition("/")[0] for key in keys}))
    documents = dict(zip(keys, in_threads(files.document, keys, file.storage.parallel_reads), strict=True))

    def attributes(path: str) -> Mapping[str, Any]:
        own = documents.get(joined(path, "zarr.json"), {}).get("attributes")
        return own if isinstance(own, dict) else documents.get(joined(path, ".zattrs"), {})

    variables = {}
    for key, document in documents.items():
        path, _, name = key.rpartition("/")
        if name == ".zarray" or (name == "zarr.json" and document.get("node_type") == "array"):
            own = attributes(path)
            dimensions = tuple(map(str, document.get("dimension_names") or own.get("_ARRAY_DIMENSIONS") or ()))
            read = partial(_read, files, path, document)
            variables[path] = Variable(
                path or "value", dimensions, tuple(document["shape"]), _type(document), own, read
            )
    return Cube(attributes(""), list(variables.values()))


def _type(document: Mapping[str, Any]) -> str:
    if isinstance(own := document.get("dtype"), str):
        return np.dtype(own).name
    own = document.get("data_type")
    return str(own.get("name") if isinstance(own, dict) else own).removeprefix("numpy.")


def _read(files: _Files, path: str, document: Mapping[str, Any], start: int, end: int) -> Any:
    codecs = set(_codecs([document.get(name) for name in ("codecs", "filters", "compressor")]))
    if others := codecs - _CODECS:
        raise UnreadableError(f"Its coordinate {path} needs the codec {min(others)}, which lakecat does not run")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        store = zarr.storage.MemoryStore(files, read_only=True)
        array = zarr.open_array(store, path=path, mode="r", zarr_format=2 if "dtype" in document else 3)
        if math.prod(array.chunks) > MOST_VALUES:
            raise UnreadableError(f"The chunks of its coordinate {path} are over the limit of {MOST_VALUES:,} values")
        return array[start:end] if array.shape else array[()]


def _codecs(value: Any) -> Iterator[str]:
    """Their names, at any depth."""
    if isinstance(value, dict):
        yield from (str(value[key]).removeprefix("numcodecs.") for key in ("id", "name") if key in value)
        value = [inner for inner in value.values() if isinstance(inner, dict | list)]
    for inner in value if isinstance(value, list) else ():
        yield from [inner.removeprefix("numcodecs.")] if isinstance(inner, str) else _codecs(inner)
