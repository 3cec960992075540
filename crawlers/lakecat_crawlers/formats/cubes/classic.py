"""Reads NetCDF in its classic formats, CDF-1, 2 and 5. The libraries for these take a whole file, and no ranges."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lakecat_crawlers.formats.cubes.variables import Cube, Variable, plain_value, require_few
from lakecat_crawlers.formats.data_file import ReadAhead, UnreadableError

Item = TypeVar("Item")
_TYPES = dict(enumerate(("i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8"), start=1))
_DAMAGED = "It is cut short, or its header is damaged"


class _Stored(NamedTuple):
    name: str
    dimensions: list[int]
    attributes: dict[str, Any]
    dtype: np.dtype[Any]
    start: int


class _Header:
    def __init__(self, content: ReadAhead) -> None:
        self._content, self._at, version = content, 4, content.head[3]
        self.count_bytes, self._offset_bytes = 8 if version == 5 else 4, 4 if version == 1 else 8

    def _take(self, size: int) -> bytes:
        """All is padded to four bytes."""
        if len(found := self._content.read(self._at, self._at + size)) < size:
            raise UnreadableError(_DAMAGED)
        self._at += size + -size % 4
        return found

    def number(self, size: int = 0) -> int:
        return int.from_bytes(self._take(size or self.count_bytes))

    def items(self, read: Callable[[], Item], has_tag: bool = True) -> list[Item]:
        self._at += 4 * has_tag
        require_few(count := self.number())
        return [read() for _ in range(count)]

    def _name(self) -> str:
        return str(plain_value(self._take(self.number())))

    def _dtype(self) -> np.dtype[Any]:
        if (code := self.number(4)) not in _TYPES:
            raise UnreadableError(_DAMAGED)
        return np.dtype(_TYPES[code])

    def dimension(self) -> tuple[str, int]:
        return self._name(), self.number()

    def attribute(self) -> tuple[str, Any]:
        name, dtype = self._name(), self._dtype()
        stored = self._take(self.number() * dtype.itemsize)
        return name, plain_value(stored if dtype.kind == "S" else np.frombuffer(stored, dtype))

    def variable(self) -> _Stored:
        parts = self._name(), self.items(self.number, has_tag=False), dict(self.items(self.attribute)), self._dtype()
        self.number()  # its size, which is wrong for a large one
        return _Stored(*parts, self.number(self._offset_bytes))


def cube(content: ReadAhead, size: int) -> Cube:
    """The dimension of length zero counts records, each of which holds one slice of all the variables that have it."""
    header = _Header(content)
    records, dimensions = header.number(), header.items(header.dimension)
    attributes, stored = dict(header.items(header.attribute)), header.items(header.variable)
    if any(place >= len(dimensions) for one in stored for place in one.dimensions):
        raise UnreadableError(_DAMAGED)
    lengths = {one.name: [dimensions[place][1] for place in one.dimensions] for one in stored}
    slices = {one.name: math.prod(lengths[one.name][1:]) * one.dtype.itemsize for one in stored}
    in_records = [one for one in stored if lengths[one.name][:1] == [0]]
    record_bytes = sum(slices[one.name] + -slices[one.name] % 4 * (len(in_records) > 1) for one in in_records)
    if record_bytes and records == 256**header.count_bytes - 1:  # it was written as a stream
        records = (size - in_records[0].start) // record_bytes

    def read(one: _Stored, start: int, end: int) -> Any:
        own = slices[one.name]
        if lengths[one.name][:1] == [0]:
            places = range(one.start + start * record_bytes, one.start + end * record_bytes, record_bytes)
            found = b"".join(content.read(place, place + own) for place in places)
        else:
            found = content.read(one.start + start * own, one.start + end * own)
        if len(found) < (end - start) * own:
            raise UnreadableError(_DAMAGED)
        return np.frombuffer(found, one.dtype).reshape(-1, *lengths[one.name][1:])

    def variable(one: _Stored) -> Variable:
        names, shape = (dimensions[at][0] for at in one.dimensions), (length or records for length in lengths[one.name])
        return Variable(one.name, tuple(names), tuple(shape), one.dtype.name, one.attributes, partial(read, one))

    return Cube(attributes, list(map(variable, stored)))
