"""What GDAL is given to open, and how."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyogrio

from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.records import Box
from lakecat_crawlers.stores.storage import StorageError


class Opening(NamedTuple):
    """One layer. For GeoJSON, also the CRS and the number of geometries that its text holds.

    `encoding` is for GDAL, where it would not know. `saved_in` is the encoding that was detected in the user's file.
    `is_mended` if GDAL would not have read that file in the same way. `layer` is empty in a format that has just one.
    `least_seconds` may pass before the first feature comes, and GDAL cannot be stopped meanwhile.
    """

    source: str
    crs: Crs | None = None
    geometries: int = 0
    encoding: str | None = None
    saved_in: str = "utf-8"
    is_mended: bool = False
    layer: str = ""
    options: Mapping[str, str] = {}
    least_seconds: float = -1

    def info(self) -> dict[str, Any]:
        return dict(pyogrio.read_info(self.source, layer=self.layer or None, encoding=self.encoding, **self.options))

    @contextmanager
    def batches(self, window: Box | None = None) -> Iterator[Any]:
        given: dict[str, Any] = {"layer": self.layer or None, "encoding": self.encoding, **self.options}
        given["bbox"] = window and tuple(window)
        with pyogrio.raw.open_arrow(self.source, use_pyarrow=True, batch_size=8192, **given) as (_, found):
            yield found


@contextmanager
def read_as(title: str) -> Iterator[None]:
    """Turns GDAL's errors into sentences that do not name the temporary folder."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except StorageError:
            raise
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError) as error:
            reason = re.sub(r"[`']?\S*lakecat-\S+/(?:data\b)?|; It might help.*", "", str(error).partition("\n")[0])
            raise UnreadableError(f"The file cannot be read as {title}: {reason.strip()}") from None


def replace_link(link: Path, content: bytes) -> None:
    link.unlink()  # or the user's own file would be written
    link.write_bytes(content)
