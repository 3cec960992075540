"""What a GeoPackage says of its tables: their identifiers, and the ISO or QGIS documents of its metadata extension."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from lakecat_crawlers.databases.engine import Rows
from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.sidecars import read_sidecars
from lakecat_crawlers.formats.sidecars.documents import LARGEST_DOCUMENT
from lakecat_crawlers.formats.sidecars.values import plain
from lakecat_crawlers.records import NO_METADATA, Metadata

_TITLES = "SELECT lower(table_name), CAST(identifier AS TEXT) FROM gpkg_contents"
# The newest first. Those about a column or a row are not about the table.
_DOCUMENTS = f"""
    SELECT CASE reference_scope WHEN 'table' THEN lower(table_name) END, CAST(metadata AS TEXT)
    FROM gpkg_metadata_reference JOIN gpkg_metadata ON id = md_file_id
    WHERE reference_scope IN ('table', 'geopackage') AND length(metadata) <= {LARGEST_DOCUMENT}
    ORDER BY id DESC"""


class GeoPackageMetadata:
    """`query` gives no rows for a table that the file lacks."""

    def __init__(self, query: Callable[[str], Rows]) -> None:
        self._titles = {table: plain(title) for table, title in query(_TITLES)}
        self._described: dict[str | None, Metadata] = defaultdict(Metadata)
        for table, text in query(_DOCUMENTS):
            with suppress(UnreadableError):  # the extension allows JSON and plain text too
                self._described[table] = self._described[table].filled_from(read_sidecars([text.encode()]))

    def of(self, table: str) -> Metadata:
        """The title of the whole file is that of a table only if it is the only one."""
        title, of_file = self._titles.get(name := table.lower()), self._described.get(None, NO_METADATA)
        # Writers repeat the table's name unless they are told otherwise.
        own = self._described[name].filled_from(Metadata(title if title and title.lower() != name else None))
        return own.filled_from(of_file if len(self._titles) == 1 else of_file._replace(title=None))
