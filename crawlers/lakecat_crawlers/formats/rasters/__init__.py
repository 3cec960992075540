"""Rasters, whose bands are their columns, and archives of map tiles. A crawl reads only their headers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from lakecat_crawlers.common.file_names import extension
from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import FileSummary, Format
from lakecat_crawlers.formats.tiled import TILED, Loader
from lakecat_crawlers.records import Box, Record

_RASTERIO = Loader("rasterio.open", "raster", uses_gdal=True)
_READ_BY_GDAL = replace(TILED, library="rasterio")
_ARCHIVE = replace(TILED, is_grouped=False, is_tiled=False)
TIFF_SIGNATURE = rb"II[*+]\0|MM\0[*+]"


class Raster(Format[DataFile]):
    """One that GDAL reads. It gets only that `driver`, so that no file can pass itself off as a map server."""

    title: ClassVar[str]
    driver: ClassVar[str]

    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.rasters import headers

        return headers.summarise(file, self)

    def cover(self, file: DataFile) -> Sequence[Box] | None:
        from lakecat_crawlers.formats.rasters import masks

        return masks.cover(file, self)

    def driver_for(self, head: bytes) -> str:
        return self.driver

    def companions(self, path: str) -> Sequence[str]:
        """World files, a CRS, GDAL's own notes, overviews and a mask, and what ArcGIS adds."""
        ending = extension(path)
        stem, own = path[: len(path) - len(ending)], ending[1:]
        of_stem = [f".{own[:1]}{own[-1:]}w", f".{own}w", ".wld", ".prj", ".aux", ".rrd"]
        of_name = [".aux.xml", ".ovr", ".msk", ".msk.ovr", ".ovr.aux.xml", ".vat.dbf", ".vat.cpg"]
        upper = [stem + one.upper() for one in of_stem[:4]]
        return [*(stem + one for one in of_stem), *upper, *(path + one for one in of_name)]

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return _RASTERIO.snippets(target)


class GeoTiff(Raster):
    name, title, driver = "geotiff", "a TIFF", "GTiff"
    traits = replace(
        _READ_BY_GDAL,
        extensions=(".tif", ".tiff", ".geotiff", ".gtiff", ".cog"),
        signature=TIFF_SIGNATURE,
        shares_extension=True,
        precedence=-20,
        media_type="image/tiff; application=geotiff",
    )


class Jpeg2000(Raster):
    name, title, driver = "jp2", "JPEG 2000", "JP2OpenJPEG"
    traits = replace(
        _READ_BY_GDAL,
        extensions=(".jp2", ".j2k"),
        signature=rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
        shares_extension=True,
        precedence=-21,
        media_type="image/jp2",
    )


class AsciiGrid(Raster):
    name, title, driver = "asc", "an ASCII grid", "AAIGrid"
    traits = replace(
        _READ_BY_GDAL,
        extensions=(".asc",),
        signature=rb"(?i)(?:\xef\xbb\xbf)?\s*(?:ncols|nrows)\s+\d",
        shares_extension=True,  # with keys, signatures and lists of points
        precedence=-22,
        media_type="text/plain",
    )


class Picture(Raster):
    """With a world file beside it, a picture is a map."""

    name, title = "image", "a PNG, JPEG, GIF or BMP"
    traits = replace(
        _READ_BY_GDAL,
        extensions=(".png", ".jpg", ".jpeg", ".gif", ".bmp"),
        signature=rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0\0\0",
        shares_extension=True,
        needs_companion=True,
        precedence=-23,
    )

    def driver_for(self, head: bytes) -> str:
        return {b"\x89": "PNG", b"\xff": "JPEG", b"G": "GIF"}.get(head[:1], "BMP")


class Vrt(Format[DataFile]):
    name = "vrt"
    traits = replace(
        TILED,
        extensions=(".vrt",),
        signature=rb"[^<]{0,16}(?:<[?!][^>]*>\s*)*<VRTDataset",
        shares_extension=True,  # with the VRT of vector layers
        precedence=-24,
        media_type="application/xml",
    )

    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.rasters import vrt

        return vrt.summarise(file)

    def companions(self, path: str) -> Sequence[str]:
        return [path + ending for ending in (".ovr", ".aux.xml", ".msk")]

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return _RASTERIO.snippets(target)


class MbTiles(Format[FileSet]):
    name = "mbtiles"
    traits = replace(
        _ARCHIVE,
        extensions=(".mbtiles",),
        signature=rb"SQLite format 3\0",
        precedence=-25,
        library="rasterio",
        media_type="application/vnd.sqlite3",
    )

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.rasters import mbtiles

        yield file.record(self, mbtiles.summarise(file), "tiles")

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        has_pixels = not any(str(data_type).startswith("STRUCT") for data_type in target.types.values())
        return _RASTERIO.snippets(target) if target.types and has_pixels and target.is_one_file else iter(())


class PmTiles(Format[FileSet]):
    name = "pmtiles"
    traits = replace(
        _ARCHIVE, extensions=(".pmtiles",), signature=rb"PMTiles", precedence=-26, media_type="application/vnd.pmtiles"
    )

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.rasters import pmtiles

        yield file.record(self, pmtiles.summarise(file), "tiles")
