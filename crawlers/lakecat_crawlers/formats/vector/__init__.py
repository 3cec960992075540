"""Vector files, which GDAL reads. A file with one layer is a dataset, and of any other each layer is one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import Format, FormatTraits, TableLog
from lakecat_crawlers.formats.vector.memos import Memo
from lakecat_crawlers.formats.vector.snippets import gdal_snippets
from lakecat_crawlers.records import Record

if TYPE_CHECKING:
    from lakecat_crawlers.formats.vector.openings import Opening
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset

_GEODATABASE_FILES = r"[a-d][0-9a-f]{8}\..*|.*\.lock"
_LAYERED = FormatTraits(is_grouped=False, is_secondary=True, has_layers=True, precedence=-5)


def _in_any_unicode(*words: str) -> bytes:
    """In UTF-16, each letter has a zero byte beside it."""
    return "|".join(r"\0?".join(map(re.escape, word)) for word in words).encode()


class VectorFormat(Format[FileSet]):
    title: ClassVar[str]
    parts: ClassVar[tuple[str, ...]] = ()
    """The endings of the other files that GDAL reads with one."""
    extras: ClassVar[tuple[str, ...]] = ()
    """The endings of those that only belong to it."""
    has_true_header: ClassVar[bool] = True
    """Whether its writers keep the box in its header true. That in a text file is whatever someone typed."""
    keeps_empty_layers: ClassVar[bool] = True
    """It is false where GDAL makes up the layers, such as five for every GPX file."""
    open_options: ClassVar[Mapping[str, str]] = {}
    """Those for code that opens the user's own file."""

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.vector import features

        return features.records(file, self)

    def read(self, file: FileSet, columns: Sequence[str]) -> Iterator[Any]:
        from lakecat_crawlers.formats.vector import features

        return features.batches(file, self)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.vector import features

        return features.LayerRows(dataset, self)

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        if (memo := Memo.of(target.state)).options is not None:
            yield from gdal_snippets(target, memo.file_of(target.uri), **memo.options or {})

    def companions(self, path: str) -> Sequence[str]:
        """The parts in every mixture of cases."""
        endings = ["".join(one) for part in self.parts for one in product(*zip(part, part.upper(), strict=True))]
        endings += (spell(ending) for ending in self.extras for spell in (str.lower, str.upper))
        return [f"{path.rpartition('.')[0]}.{ending}" for ending in endings] if self.recognises(path) else []

    def ending_for(self, head: bytes) -> str | None:
        """The ending by which GDAL knows a file that starts so. None if the file is not of this format."""
        return self.traits.extensions[0] if self.recognises_content(head) else None

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        """The layers of a file in a temporary folder, where it may be replaced by a mended copy."""
        from lakecat_crawlers.formats.vector import xml_layers
        from lakecat_crawlers.formats.vector.openings import Opening

        return xml_layers.layers_of(Opening(str(path)))


class FlatGeobuf(VectorFormat):
    name, title = "flatgeobuf", "FlatGeobuf"
    traits = FormatTraits(
        extensions=(".fgb",),
        signature=rb"fgb.fgb",
        is_grouped=False,
        media_type="application/vnd.flatgeobuf",
        duckdb_reader="st_read",
    )

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.single_layers import flatgeobuf

        return [flatgeobuf(path)]


class Shapefile(VectorFormat):
    name, title = "shapefile", "a Shapefile"
    parts, extras = ("dbf", "shx", "prj", "cpg"), ("sbn", "sbx", "qix", "qpj", "qmd", "shp.xml")
    traits = FormatTraits(
        extensions=(".shp", ".shp.zip", ".shz"),
        signature=rb"\0\0\x27\x0a|PK\x03\x04",
        is_grouped=False,
        duckdb_reader="st_read",
    )

    def companions(self, path: str) -> Sequence[str]:
        return super().companions(path) if path.lower().endswith(".shp") else []

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.single_layers import shapefile

        return [shapefile(path, encoding)]


class GeoJson(VectorFormat):
    name, title, has_true_header = "geojson", "GeoJSON", False
    traits = FormatTraits(
        extensions=(".geojson", ".geo.json", ".geojsonl", ".geojsons", ".ndgeojson"),
        signature=rb"[^{]{0,128}\{.*(?:%b)"
        % _in_any_unicode('"Feature"', '"FeatureCollection"', '"features"', '"coordinates"'),
        precedence=-1,  # the start of a binary file could pass for it
        is_grouped=False,
        media_type="application/geo+json",
        duckdb_reader="st_read",
    )

    def ending_for(self, head: bytes) -> str:
        return ".json"

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.single_layers import geojson

        return [geojson(path, encoding)]


class GeoJsonByContent(GeoJson):
    """GeoJSON that is called `.json`. It has no entry point: the format `json` finds such files."""

    traits = replace(
        GeoJson.traits,
        extensions=(".json",),
        signature=rb"[^{\[]{0,128}\{.*(?:%b)" % _in_any_unicode('"Feature"', '"FeatureCollection"'),
        shares_extension=True,
        is_secondary=True,
    )


class FileGeodatabase(VectorFormat):
    name, title = "filegdb", "a File Geodatabase"
    traits = replace(
        _LAYERED,
        extensions=(".gdb",),
        table_log=TableLog("", r"a00000001\.gdbtable", markers=("a00000001.gdbtable",), own_files=_GEODATABASE_FILES),
    )


class Kml(VectorFormat):
    name, title, has_true_header, keeps_empty_layers = "kml", "KML", False, False
    traits = replace(
        _LAYERED,
        extensions=(".kml", ".kmz"),
        signature=rb"PK\x03\x04|[^<]{0,128}<.*(?:%b)" % _in_any_unicode("opengis.net/kml", "google.com/kml"),
        media_type="application/vnd.google-earth.kml+xml",
    )

    def ending_for(self, head: bytes) -> str:
        return ".kmz" if head.startswith(b"PK") else ".kml"

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.xml_layers import kml

        return kml(path, encoding)


class Gml(VectorFormat):
    name, title, has_true_header = "gml", "GML", False
    parts, extras = ("xsd",), ("gfs",)
    open_options: ClassVar = {"DOWNLOAD_SCHEMA": "NO", "WRITE_GFS": "NO"}
    traits = replace(
        _LAYERED,
        extensions=(".gml",),
        signature=rb"[^<]{0,128}<(?!.*MD_Metadata).*(?:%b)" % _in_any_unicode("opengis.net/gml"),
        shares_extension=True,
        media_type="application/gml+xml",
    )

    def ending_for(self, head: bytes) -> str:
        return ".gml"

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.xml_layers import gml

        return gml(path, encoding)


class Gpx(VectorFormat):
    name, title, has_true_header, keeps_empty_layers = "gpx", "GPX", False, False
    traits = replace(
        _LAYERED,
        extensions=(".gpx",),
        signature=rb"(?=[^<]{0,128}<).*(?:%b)" % _in_any_unicode("<gpx"),
        media_type="application/gpx+xml",
    )

    def ending_for(self, head: bytes) -> str:
        return ".gpx"

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.xml_layers import gpx

        return gpx(path, encoding)


class MapInfo(VectorFormat):
    name, title = "mapinfo", "MapInfo"
    parts, extras = ("dat", "map", "id", "dbf", "mid"), ("ind",)
    traits = replace(
        _LAYERED,
        extensions=(".tab", ".mif"),
        signature=rb"(?i)(?:\xef\xbb\xbf)?\s*(?:!table|version\s+\d+\s.*\bcolumns\s+\d)",
        shares_extension=True,
        has_layers=False,
    )

    def companions(self, path: str) -> Sequence[str]:
        """A table and its export may lie side by side."""
        is_export = path.lower().endswith(".mif")
        return [one for one in super().companions(path) if one.lower().endswith(".mid") == is_export]

    def ending_for(self, head: bytes) -> str | None:
        return (".tab" if b"!table" in head[:64].lower() else ".mif") if self.recognises_content(head) else None

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.mapinfo import mapinfo

        return [mapinfo(path, encoding)]


class OpenStreetMap(VectorFormat):
    name, title, keeps_empty_layers = "osm", "OpenStreetMap data", False
    traits = replace(
        _LAYERED,
        extensions=(".osm.pbf", ".pbf", ".osm"),
        signature=rb".{6}OSMHeader|(?=[^<]{0,128}<).*<osm\b",
        shares_extension=True,
    )

    def recognises(self, path: str) -> bool:
        """Vector tiles and their fonts come by the million, as `12.pbf` and `0-255.pbf`."""
        return super().recognises(path) and not re.search(r"(?:^|/)\d+(?:-\d+)?(?:\.vector)?\.pbf$", path)

    def ending_for(self, head: bytes) -> str | None:
        return (".pbf" if b"OSMHeader" in head[:16] else ".osm") if self.recognises_content(head) else None

    def openings(self, path: Path, encoding: str | None) -> "list[Opening]":
        from lakecat_crawlers.formats.vector.xml_layers import osm

        return osm(path, encoding)


class Zip(VectorFormat):
    """It has no signature, so that an archive which is crawled alone is first tried as a zipped Shapefile."""

    name, title = "zip", "a zip of layers"
    traits = replace(
        _LAYERED,
        extensions=(".zip", ".gdb.zip", ".gpkg.zip", ".gml.zip", ".kml.zip", ".geojson.zip"),
        shares_extension=True,
        precedence=-9,
        media_type="application/zip",
    )


class _ZippedGeoPackage(VectorFormat):
    name, title = "geopackage", "a GeoPackage"
    traits = replace(_LAYERED, extensions=(".gpkg",), signature=rb"SQLite format 3\0")


IN_ARCHIVES = (
    *(FlatGeobuf(), Shapefile(), GeoJson(), GeoJsonByContent()),
    *(Kml(), Gml(), Gpx(), MapInfo(), OpenStreetMap(), _ZippedGeoPackage()),
)
