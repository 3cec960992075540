"""Reads the files that place a raster from beside it."""

from contextlib import suppress
from typing import NamedTuple

from lakecat_crawlers.common.decoding import decoded
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.footprints import Transform

_LARGEST = 64 * 1024**2


class Beside(NamedTuple):
    """The transform in its world file, the text of its .prj, and that of GDAL's notes on it, the .aux.xml."""

    transform: Transform | None = None
    definition: str | None = None
    notes: str | None = None


def read(file: DataFile) -> Beside:
    def text(*endings: str) -> str | None:
        own = (one for one in file.companions if one.path.lower().endswith(endings) and ".ovr." not in one.path[-12:])
        entry = next((one for one in own if one.size <= _LARGEST), None)
        return decoded(file.storage.read(entry, 0, entry.size)).strip() if entry else None

    return Beside(_transform(text("w", ".wld") or ""), text(".prj"), text(".aux.xml"))


def _transform(world_file: str) -> Transform | None:
    """It gives the centre of the first pixel, where a transform gives the corner."""
    with suppress(ValueError):
        x_across, y_across, x_down, y_down, x, y = (float(word.replace(",", ".")) for word in world_file.split()[:6])
        return x - (x_across + x_down) / 2, x_across, x_down, y - (y_across + y_down) / 2, y_across, y_down
    return None
