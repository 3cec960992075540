"""LAS, LAZ and COPC, through laspy. Their rows are points, and a crawl reads only their headers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.protocol import FileSummary, Format
from lakecat_crawlers.formats.tiled import TILED, Loader

_POINTS = replace(TILED, signature=b"LASF", has_rows=True, can_prune=True, library="laspy")


class PointCloud(Format[DataFile]):
    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.point_clouds import headers

        return headers.summarise(file)

    def read(self, file: DataFile, columns: Sequence[str]) -> Iterator[Any]:
        from lakecat_crawlers.formats.point_clouds import points

        return points.batches(file, columns)

    def companions(self, path: str) -> Sequence[str]:
        """A CRS, for a file that has none, and the indexes of LAStools and ArcGIS."""
        return [path[:-4] + ending for ending in (".prj", ".PRJ", ".lax", ".lasx")]

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return Loader("laspy.read", "cloud").snippets(target)


class Las(PointCloud):
    name = "las"
    # The logs of wells have the same extension.
    traits = replace(
        _POINTS, extensions=(".las",), shares_extension=True, precedence=-30, media_type="application/vnd.las"
    )


class Copc(PointCloud):
    name = "copc"
    traits = replace(_POINTS, extensions=(".copc.laz",), precedence=-31, media_type="application/vnd.laszip+copc")


class Laz(PointCloud):
    name = "laz"
    traits = replace(_POINTS, extensions=(".laz",), precedence=-32, media_type="application/vnd.laszip")
