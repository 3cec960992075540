"""Reads the points of a cloud as Arrow batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import laspy
import numpy as np
import pyarrow as pa

from lakecat_crawlers.formats.data_file import DataFile, ReadAhead
from lakecat_crawlers.formats.point_clouds.headers import GEOMETRY, dimensions_of, header_of

_BATCH_POINTS = 500_000
_WKB = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8"), ("z", "<f8")])
_LITTLE_ENDIAN, _POINT_Z = 1, 1001


def batches(file: DataFile, columns: Sequence[str]) -> Iterator[Any]:
    dimensions = list(dimensions_of(header_of(ReadAhead(file), file.size)))
    wanted = [one for one in dimensions if one.field.name in columns] or dimensions[:1]
    with laspy.open(ReadAhead(file, np.inf).open(), read_evlrs=False) as reader:
        for points in reader.chunk_iterator(_BATCH_POINTS):
            found = {one.field.name: _column(np.asarray(points[one.stored_as])) for one in wanted}
            yield pa.table(found | ({GEOMETRY: _wkb(points)} if GEOMETRY in columns else {}))


def _column(values: Any) -> Any:
    flat = pa.array(np.ascontiguousarray(values).ravel())
    return pa.FixedSizeListArray.from_arrays(flat, values.shape[1]) if values.ndim > 1 else flat


def _wkb(points: Any) -> Any:
    packed = np.empty(len(points), _WKB)
    packed["order"], packed["kind"] = _LITTLE_ENDIAN, _POINT_Z
    packed["x"], packed["y"], packed["z"] = points.x, points.y, points.z
    buffers = [None, pa.py_buffer(packed.tobytes())]
    return pa.Array.from_buffers(pa.binary(_WKB.itemsize), len(packed), buffers).cast(pa.binary())
