"""What the formats of rasters, cubes and point clouds share."""

from collections.abc import Iterator
from typing import NamedTuple

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget, python_snippet, python_string, sql_string
from lakecat_crawlers.formats.protocol import FormatTraits
from lakecat_crawlers.stores import Uri, gdal_path, is_plainly_reached

TILED = FormatTraits(is_secondary=True, is_tiled=True, has_rows=False)


class Loader(NamedTuple):
    """The function that opens one file, and what to call the result. Only GDAL reaches a bucket unaided."""

    function: str
    noun: str
    uses_gdal: bool = False

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        uris = [file.uri for file in target.files] or [target.uri]
        is_local = Uri.parse(target.uri).is_local
        if not (is_local or (self.uses_gdal and all(map(is_plainly_reached, uris)))):
            return
        library, each = self.function.partition(".")[0], f"{self.noun}s = ({self.function}(path) for path in paths)"
        if target.files_from and is_local:
            query = python_string(f"SELECT uri FROM files WHERE dataset = {sql_string(target.name)} ORDER BY uri")
            found = f"lakecat.open({python_string(target.files_from)}).sql({query}).fetchall()"
            yield python_snippet(library, ["lakecat", library], f"paths = [uri for (uri,) in {found}]", each)
        elif len(paths := [python_string(gdal_path(uri)) for uri in uris]) == 1 and not target.files_from:
            yield python_snippet(library, [library], f"{self.noun} = {self.function}({paths[0]})")
        elif not target.files_from:
            yield python_snippet(library, [library], "paths = [", *(f"    {path}," for path in paths), "]", each)
