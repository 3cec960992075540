"""Curves as short straight pieces. Shapely refuses curves, so GDAL draws them."""

import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio
import pyogrio.raw

_REFUSALS = (pyogrio.errors.DataLayerError, pyogrio.errors.DataSourceError)


def linear_wkb(values: Sequence[bytes]) -> list[bytes | None]:
    """None for a value that is malformed."""
    buffer, layer = io.BytesIO(), {"layer": "curves", "geometry_type": "Unknown", "SPATIAL_INDEX": "NO"}
    try:
        with warnings.catch_warnings(action="ignore"):
            pyogrio.raw.write(buffer, np.array(values, dtype=object), [], [], driver="GPKG", **layer)
            return list(pyogrio.raw.read(buffer.getvalue())[2])
    except _REFUSALS:
        half = len(values) // 2
        return [*linear_wkb(values[:half]), *linear_wkb(values[half:])] if half else [None]


def linear_wkb_of_text(values: Sequence[str]) -> list[bytes | None]:
    """The same for WKT."""
    lines = (" ".join(text.replace('"', "").split()) for text in values)
    with tempfile.TemporaryDirectory(prefix="lakecat-") as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "curves.csv")
        path.write_text("n,WKT\n" + "".join(f'0,"{line}"\n' for line in lines), encoding="utf-8")
        found = list(pyogrio.raw.read(path, columns=[])[2])
    return found if len(found) == len(values) else [None] * len(values)
