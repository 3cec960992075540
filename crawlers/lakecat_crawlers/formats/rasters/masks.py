"""Finds the cover of a raster from its mask, its alpha band or its value for no data.

Overviews show at little cost where there is data. They may have lost a lone pixel, so they never show where there is
none: those parts are read in full.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from lakecat_crawlers.formats.data_file import DataFile, ReadAhead
from lakecat_crawlers.formats.footprints import Transform, on_globe
from lakecat_crawlers.formats.rasters import TIFF_SIGNATURE, Raster, headers
from lakecat_crawlers.formats.rasters.gdal_files import Folder, Read
from lakecat_crawlers.geo.covers import Cover
from lakecat_crawlers.records import Box

# What would have to be read beyond this many values is taken to hold data.
MOST_VALUES = 8 * 10**9
_MOST_CELLS, _WINDOW_PIXELS = 256, 1024
_PYRAMIDS = (".ovr", ".msk", ".msk.ovr")


def cover(file: DataFile, data_format: Raster) -> Sequence[Box] | None:
    """None if all of it is data, or if it cannot be placed."""
    if (pyramids := _overviews_and_mask(file)) is None:
        return None
    with headers.opened(file, data_format, ReadAhead(file, math.inf), pyramids) as (raster, beside):
        footprint, transform = headers.footprint_of(raster, beside), headers.transform_of(raster, beside)
        crs, box = footprint.crs, on_globe(footprint)
        if not (crs.label and box and transform) or _names_other_file(raster):
            return None
        flags = raster.mask_flag_enums
        has_one_mask = MaskFlags.per_dataset in flags[0]
        if not has_one_mask and any(MaskFlags.all_valid in own for own in flags):
            return None
        cell = -(-max(raster.shape) // _MOST_CELLS)
        filled = _filled_cells(raster, [1] if has_one_mask else raster.indexes, cell)
        bounds = _bounds(filled, cell, raster, transform)
    (found := Cover(crs.label)).add_boxes(np.clip(bounds, box[:2] * 2, box[2:] * 2))
    return found.boxes() or (None if len(bounds) else ())


def _overviews_and_mask(file: DataFile) -> dict[str, tuple[Read, int]] | None:
    """GDAL opens these with any driver, so it sees only those that are plain TIFFs. None if the mask is not."""
    found: dict[str, tuple[Read, int]] = {}
    for entry in file.companions:
        if (ending := entry.path.removeprefix(file.entry.path)) in _PYRAMIDS:
            content = ReadAhead(replace(file, entry=entry), math.inf)
            if _is_plain_tiff(content, entry.size):
                found[headers.NAME + ending] = content.read, entry.size
            elif ending == ".msk":
                return None
    return found


def _is_plain_tiff(content: ReadAhead, size: int) -> bool:
    if not re.match(TIFF_SIGNATURE, content.head):
        return False
    with Folder({"data.tif": (content.read, size)}).opened("data.tif", "GTiff") as raster:
        return not _names_other_file(raster)


def _names_other_file(raster: Any) -> bool:
    """GDAL would open it, wherever it is, as soon as it is asked for a mask."""
    return bool(raster.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"))


def _filled_cells(raster: Any, indexes: Sequence[int], cell: int) -> Any:
    filled = np.zeros([-(-side // cell) for side in raster.shape], bool)
    if cell > 1 and raster.overviews(1):
        for index in indexes:
            filled |= raster.read_masks(index, out_shape=filled.shape) > 0
    step, values_left = max(1, _WINDOW_PIXELS // cell), MOST_VALUES
    for row in range(0, filled.shape[0], step):
        for column in range(0, filled.shape[1], step):
            cells = filled[row : row + step, column : column + step]
            left, top = column * cell, row * cell
            window = Window(left, top, min(step * cell, raster.width - left), min(step * cell, raster.height - top))
            for index in indexes:
                if cells.all():
                    break
                values_left -= window.width * window.height
                cells |= values_left < 0 or _any_in_cells(raster.read_masks(index, window=window), cell)
    return filled


def _any_in_cells(mask: Any, cell: int) -> Any:
    for axis in (0, 1):
        mask = np.maximum.reduceat(mask, np.arange(0, mask.shape[axis], cell), axis)
    return mask > 0


def _bounds(filled: Any, cell: int, raster: Any, transform: Transform) -> Any:
    """Of each cell, in the raster's CRS. The grid may be rotated."""
    rows, columns = np.nonzero(filled)
    across = np.minimum(np.array([columns, columns + 1, columns, columns + 1]) * cell, raster.width)
    down = np.minimum(np.array([rows, rows, rows + 1, rows + 1]) * cell, raster.height)
    left, x_across, x_down, top, y_across, y_down = transform
    x, y = left + x_across * across + x_down * down, top + y_across * across + y_down * down
    return np.column_stack([x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)])
