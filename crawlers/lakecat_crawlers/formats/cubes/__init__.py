"""NetCDF and Zarr, whose variables are their columns. A crawl reads their attributes and their coordinates."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, ReadAhead, UnreadableError
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import FileSummary, Format, TableLog
from lakecat_crawlers.formats.tiled import TILED, Loader
from lakecat_crawlers.records import Record

_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


class NetCdf(Format[DataFile]):
    name = "netcdf"
    traits = replace(
        TILED,
        extensions=(".nc", ".nc4", ".netcdf"),
        signature=rb"CDF[\1\2\5]|\x89HDF\r\n",
        shares_extension=True,  # with the programs of milling machines
        precedence=-27,
        library="h5py",
        media_type="application/x-netcdf",
    )

    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.cubes import cf, classic, hdf5

        if not self.recognises_content(head := (content := ReadAhead(file)).head):
            error = OtherFormatError if re.fullmatch(rb"[\s -~]+", head[:256]) else UnreadableError
            raise error("The file is not NetCDF" if head else "The file is empty")
        if head.startswith(b"CDF"):
            return cf.summarise(classic.cube(content, file.size))
        with hdf5.opened(content) as cube:
            return cf.summarise(cube)

    def companions(self, path: str) -> list[str]:
        return [f"{path}.aux.xml"]

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return Loader("xarray.open_dataset", "cube").snippets(target)


class Zarr(Format[FileSet]):
    name = "zarr"
    traits = replace(
        TILED,
        is_grouped=False,
        is_tiled=False,
        table_log=TableLog("", "|".join(map(re.escape, _ZARR_MARKERS)), markers=_ZARR_MARKERS),
        precedence=-28,
        library="zarr",
        media_type="application/vnd.zarr",
    )

    def recognises(self, path: str) -> bool:
        """The usual name of a store's folder. It is its files that make it one."""
        return path.lower().endswith(".zarr")

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.cubes import cf, zarr_stores

        yield file.record(self, cf.summarise(zarr_stores.cube(file)), "raster")

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return Loader("xarray.open_zarr", "cube").snippets(target)
