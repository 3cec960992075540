"""Static STAC catalogs. A collection is a dataset, and each of its items is a file and a row."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import Format, FormatTraits
from lakecat_crawlers.records import Record

if TYPE_CHECKING:
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class Stac(Format[FileSet]):
    """It has no extension of its own: the format `json` finds its documents, and their links group them."""

    name = "stac"
    traits = FormatTraits(
        is_secondary=True, is_grouped=False, can_prune=True, found_by="json", media_type="application/json"
    )

    def stem(self, name: str) -> str:
        """A collection is called after its folder."""
        folder, _, own = name.rpartition("/")
        return folder if own == "collection.json" else name.rpartition(".")[0]

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.stac.static import collection_record

        yield collection_record(file, self.name)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.stac.static import StaticRows

        return StaticRows(dataset)
