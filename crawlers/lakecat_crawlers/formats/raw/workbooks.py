"""Excel workbooks, through fastexcel. Each sheet with data is a dataset, at the URI `file#sheet`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.formats.protocol import Format, FormatTraits
from lakecat_crawlers.records import Record

if TYPE_CHECKING:
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class Workbook(Format[FileSet]):
    name = "xlsx"
    traits = FormatTraits(
        extensions=(".xlsx", ".xlsm"),
        signature=rb"PK\x03\x04",
        precedence=-8,
        is_secondary=True,
        is_grouped=False,
        is_database=True,
        infers_types=True,
        media_type="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        library="fastexcel",
    )

    def recognises(self, path: str) -> bool:
        """Excel keeps a lock file beside a workbook that is open."""
        return super().recognises(path) and not path.rpartition("/")[2].startswith("~$")

    def inspect(self, file: FileSet) -> Iterator[Record]:
        from lakecat_crawlers.formats.raw.sheets import sheet_records

        return sheet_records(file, self.name)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.raw.sheets import SheetRows

        return SheetRows(dataset, self)
