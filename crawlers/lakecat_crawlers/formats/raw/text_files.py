"""What the text formats share: their names, their estimates, and reading their rows as the catalog's types."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lakecat_crawlers.common.snippets import Snippet, SnippetFile, SnippetTarget
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.layout import Layout
from lakecat_crawlers.formats.protocol import FileSummary, Format, FormatTraits
from lakecat_crawlers.formats.raw.limits import is_read_whole

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from lakecat_crawlers.formats.raw.duckdb_queries import Scan
    from lakecat_crawlers.formats.raw.text_stream import TextStream
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset

TEXT_TRAITS = FormatTraits(is_secondary=True, infers_types=True, can_prune=True)
# Tools keep their own files in these folders, under the names of data.
_ARTEFACTS = re.compile(r"(?:^|/)(?:node_modules|site-packages|dbt_packages|target/(?:compiled|run))/")


class TextTables(NamedTuple):
    """Arrow tables of text, and the SQL that makes each wanted column from one of them."""

    tables: Iterable[Any]
    columns: Mapping[str, str]

    def typed(self, connection: "DuckDBPyConnection") -> Iterator[Any]:
        for table in self.tables:
            relation = connection.from_arrow(table).project(", ".join(self.columns.values()))
            yield relation.to_arrow_table().rename_columns(list(self.columns))


class TextFormat(Format[DataFile]):
    def recognises(self, path: str) -> bool:
        return super().recognises(path) and not _ARTEFACTS.search(path)

    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.raw.text_stream import TextStream

        is_small = is_read_whole(file)
        stream = TextStream(file, file.exact or is_small, file.dialect.get("encoding"))
        found, dialect = self.summarise(stream, file)
        dialect |= {"encoding": stream.encoding or "utf-8", "compression": stream.compression}
        if stream.encoding == "cp1252":
            dialect["is_latin_1"] = stream.is_latin_1 and stream.is_whole
        return found._replace(
            row_count=round((found.row_count or 0) / stream.share),
            is_exact=found.is_exact and stream.is_whole,
            digest=stream.digest if is_small else None,
            dialect=json.dumps(dialect),
        )

    @abstractmethod
    def summarise(self, stream: "TextStream", file: DataFile) -> tuple[FileSummary, dict[str, Any]]:
        """What the stream holds, and the dialect that it is written in."""

    @abstractmethod
    def read_text(self, stream: "TextStream", layout: Layout, types: Mapping[str, str]) -> TextTables:
        """The file's rows, for those of its columns."""

    @abstractmethod
    def duckdb_scan(self, layout: Layout, types: Mapping[str, str], is_tidy: bool) -> "Scan | None":
        """How stock DuckDB reads such files, if it can."""

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.raw.text_rows import TextRows

        return TextRows(dataset, self)

    def duckdb_query(self, files: Sequence[SnippetFile], state: str, types: Mapping[str, str | None]) -> str | None:
        from lakecat_crawlers.formats.raw.duckdb_queries import Scans

        return Scans(self.duckdb_scan, state, types).of_files(files)

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        from lakecat_crawlers.formats.raw.duckdb_queries import Scans, snippets

        return snippets(Scans(self.duckdb_scan, target.state, target.types), target)

    @cached_property
    def _ending(self) -> re.Pattern[str]:
        extensions = "|".join(map(re.escape, self.traits.extensions))
        return re.compile(rf"(?<=[^/])(?:{extensions})(?:\.(?:gz|gzip|bz2|zst|zstd))?$", re.IGNORECASE)


def has_known_faults(layout: Layout) -> bool:
    """Whether the crawl has reported rows that cannot be read. A reader leaves those out, as the count does."""
    return any(note.kind == "unreadable" for note in layout.notes)
