"""Reads NetCDF-4, which is HDF5, through h5py. No link to another file is followed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import h5py

from lakecat_crawlers.formats.cubes.variables import Cube, Variable, plain_value, require_few
from lakecat_crawlers.formats.data_file import ReadAhead, UnreadableError

_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


@contextmanager
def opened(content: ReadAhead) -> Iterator[Cube]:
    found: dict[str, Any] = {}

    def note(name: str | bytes, item: Any) -> None:
        found[plain_value(name)] = item
        require_few(len(found))

    with h5py.File(content.open(), "r") as file:
        file.visititems(note)  # which takes only hard links
        arrays = {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}
        names = {item.id: name.rpartition("/")[2] for name, item in arrays.items()}
        variables = (_variable(name, item, names) for name, item in arrays.items())
        own = [one for one in variables if not one.text("NAME").startswith(_ONLY_A_DIMENSION)]
        yield Cube(_attributes(file), own)


def _variable(name: str, array: Any, names: dict[Any, str]) -> Variable:
    def read(start: int, end: int) -> Any:
        if array.is_virtual or array.external:
            raise UnreadableError("Its coordinates are kept in other files, which are not read")
        return array[start:end] if array.shape else array[()]

    if array.is_scale and array.ndim == 1:
        dimensions = [names[array.id]]
    else:
        dimensions = [names.get(one[0].id, "") if not array.is_scale and len(one) else "" for one in array.dims]
    return Variable(name, tuple(dimensions), array.shape or (), array.dtype.name, _attributes(array), read)


def _attributes(item: Any) -> dict[str, Any]:
    found = {}
    for name in item.attrs:
        if name not in ("DIMENSION_LIST", "REFERENCE_LIST"):
            with suppress(TypeError):  # a type that numpy does not have
                found[plain_value(name)] = plain_value(item.attrs[name])
    return found
