"""The demo's rasters: two flights of aerial photographs in tiles, and a coarse terrain model."""

import os
from datetime import datetime
from pathlib import Path

import numpy as np

# In the Austrian grid for Vienna, EPSG:31256.
_WEST, _NORTH, _TILE_WIDTH, _TILE_HEIGHT, _COLUMNS, _ROWS = -4200, 348_000, 5200, 6800, 3, 2
# The folder, the size of a pixel in metres, and the licence.
_PRODUCTS = (
    ("orthophoto_2019", 20, "Creative Commons Attribution 4.0"),
    ("orthophoto_2023", 8, "Creative Commons Attribution 4.0"),
    ("terrain_2023", 10, "For the city's own use only"),
)
_SIDECAR = (
    """<qgis><title>{title}</title><license>{license}</license><rights>The city's survey office</rights></qgis>"""
)


def write_imagery(folder: Path, written_at: datetime) -> None:
    import rasterio

    for name, pixel, terms in _PRODUCTS:
        (folder / name).mkdir(parents=True)
        height, width = _TILE_HEIGHT // pixel, _TILE_WIDTH // pixel
        blocks = np.add.outer(np.arange(height) // 40, np.arange(width) // 40) % 5 * 30 + 80
        layout = {"height": height, "width": width, "count": 1, "dtype": "uint8", "compress": "deflate"}
        for row, column in np.ndindex(_ROWS, _COLUMNS):
            path = folder / name / f"tile_{column}_{row}.tif"
            place = rasterio.Affine(pixel, 0, _WEST + column * _TILE_WIDTH, 0, -pixel, _NORTH - row * _TILE_HEIGHT)
            with rasterio.open(path, "w", "GTiff", crs="EPSG:31256", transform=place, **layout) as tile:
                tile.write(blocks.astype("uint8"), 1)
            title = name.replace("_", " ").capitalize()
            path.with_suffix(".qmd").write_text(_SIDECAR.format(title=title, license=terms), encoding="utf-8")
            os.utime(path, (written_at.timestamp(),) * 2)
