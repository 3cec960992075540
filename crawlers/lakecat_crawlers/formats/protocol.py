"""What a file format has to provide, and the traits that other code asks it for in place of its name."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from lakecat_crawlers.common.snippets import Snippet, SnippetFile, SnippetTarget, python_string, sql_string
from lakecat_crawlers.formats.data_file import DataFile, UnreadableError
from lakecat_crawlers.formats.layout import Geometry, Note, Schema
from lakecat_crawlers.formats.statistics import Statistics
from lakecat_crawlers.records import NO_METADATA, Box, FileBox, Metadata, Record

if TYPE_CHECKING:
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset

File = TypeVar("File", bound=DataFile)


class TableLog(NamedTuple):
    """The folder that makes its parent a table. `file_name` is a regular expression for a file that proves it.

    With no `folder`, that file lies in the table's own folder, and `markers` has the names that it may have.
    """

    folder: str
    file_name: str
    data_folder: str = ""
    subfolders: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    own_files: str = "(?!)"
    """A regular expression for the names of its other files, where they have extensions."""

    def table_of(self, path: str) -> str | None:
        """The table's folder, if this path is that of a file in its log."""
        match = re.search(f"(?:^|/){re.escape(self.folder and f'{self.folder}/')}(?:{self.file_name})$", path)
        return match and path[: match.start()]


@dataclass(frozen=True, kw_only=True)
class FormatTraits:
    """What a format is like, and what it can do."""

    extensions: tuple[str, ...] = ()
    """With their dots and in lower case, the usual one first."""
    signature: bytes | None = None
    """A regular expression for the first bytes, for a file with an unusual name that is crawled alone."""
    may_lack_extension: bool = False
    """Whether files with no extension are worth trying."""
    shares_extension: bool = False
    """Whether files that are no data have its extensions too. For those, `inspect` raises `OtherFormatError`."""
    needs_companion: bool = False
    """Whether a file is data only with one of its companions beside it, as a picture is with a world file."""
    found_by: str | None = None
    """The format whose extension its files have, if it has none of its own. To ask for it is to ask for both."""
    precedence: int = 0
    """Where two formats want one file, or one name for a dataset, the higher precedence wins."""
    is_secondary: bool = False
    """Whether it gives way to the other formats. A name that fits datasets of both kinds means the other one, and a
    file that cannot be read fails a strict crawl only if the source's `formats` name this one."""

    is_grouped: bool = True
    """Whether lakecat groups its files into datasets, by their folders, names and schemas."""
    is_tiled: bool = False
    """Whether its files are tiles or scenes, whose columns say little. They are grouped by their names and places, and
    so can be listed even without the format's library."""
    table_log: TableLog | None = None
    """Set for a format whose dataset is a whole folder with a log."""
    is_database: bool = False
    """Whether one file holds tables, which have `file#table` as their URI."""
    has_layers: bool = False
    """Whether one file may hold several datasets, which then have `file#layer` as their URI."""

    has_statistics: bool = False
    """Whether the null counts and ranges that it reports are exact, so that a check can use them."""
    can_prune: bool = False
    """Whether its rows can be read file by file, so that files outside an area can be left out."""
    has_rows: bool = True
    """Whether its rows can be read at all."""
    has_typed_columns: bool = True
    """Whether a column holds only values of its declared type."""
    infers_types: bool = False
    """Whether its files declare no types, so that those of today's values are taken. It then has a dialect."""

    media_type: str | None = None
    duckdb_reader: str | None = None
    """The table function that reads it in DuckDB."""
    load_snippets: Mapping[str, str] = field(default_factory=dict)
    """Code that loads a dataset at `{uri}`, by tool. That for DuckDB is SQL, and any other is Python."""
    library: str | None = None
    """A module that it needs, and that may not be installed."""
    preloads: tuple[str, ...] = ()
    """Modules that a worker process imports while the lake is still being listed."""


class FileSummary(NamedTuple):
    """What one file of a grouped format holds.

    `digest` tells a rewritten file from one that was only touched. Without it, every touch counts as an arrival.
    `is_exact` is false for an estimate, and if some rows could not be read. `dialect` is a JSON object.
    `time` is the first and last instant of its data by its metadata. That of its columns comes from `statistics`.
    A time in `metadata` is less sure, and gives way to that of a sidecar. `descriptions` pairs columns with texts.
    A format with no rows has no `row_count`.
    """

    schema: Schema
    row_count: int | None
    statistics: Statistics | None = None
    geometries: tuple[Geometry, ...] = ()
    boxes: tuple[FileBox, ...] = ()
    notes: tuple[Note, ...] = ()
    digest: int | None = None
    is_exact: bool = True
    dialect: str = ""
    time: tuple[datetime, datetime] | None = None
    metadata: Metadata = NO_METADATA
    descriptions: tuple[tuple[str, str], ...] = ()


class Format(ABC, Generic[File]):
    """A file format. Register the class under the entry point group `lakecat.formats`, by its `name`.

    `inspect` runs in worker processes, on a new instance for each batch of files. Import heavy libraries there.
    """

    name: ClassVar[str]
    traits: ClassVar[FormatTraits]

    def recognises(self, path: str) -> bool:
        """Whether the file at this path is one to inspect."""
        return bool(self._ending.search(path))

    def recognises_content(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes is of this format."""
        return bool(self.traits.signature and re.match(self.traits.signature, head, re.DOTALL))

    @abstractmethod
    def inspect(self, file: File) -> FileSummary | Iterable[Record]:
        """Describe a file. A grouped format gives a summary, and any other the records of the file's datasets."""

    def read(self, file: File, columns: Sequence[str]) -> Iterable[Any]:
        """The rows of a file as Arrow batches, with at least those of the columns that it has. Geometry is WKB."""
        raise UnreadableError(f"lakecat does not read the rows of {self.name}")

    def open_rows(self, dataset: "StoredDataset") -> "RowReader | None":
        """A reader of a whole dataset, if the format has a better way than calling `read` for each file."""
        return None

    def duckdb_query(self, files: Sequence[SnippetFile], state: str, types: Mapping[str, str | None]) -> str | None:
        """A SELECT that gives a dataset's rows in stock DuckDB, where a call of `duckdb_reader` would not."""
        return None

    def cover(self, file: File) -> Sequence[Box] | None:
        """Boxes in WGS 84 that hold all of a file's data, for a format that has no geometries to find them from."""
        return None

    def companions(self, path: str) -> Sequence[str]:
        """The paths of the files that belong to this one, if they exist. A change to one has it inspected again."""
        return ()

    def stem(self, name: str) -> str:
        """A name without this format's extension."""
        return self._ending.sub("", name) or name

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        for tool, template in self.traits.load_snippets.items():
            language, quote = ("sql", sql_string) if tool == "DuckDB" else ("python", python_string)
            yield Snippet(tool, language, template.replace("{uri}", quote(target.uri)))

    @cached_property
    def _ending(self) -> re.Pattern[str]:
        choices = "|".join(map(re.escape, self.traits.extensions)) or "(?!)"
        return re.compile(f"(?<=[^/])(?:{choices})$", re.IGNORECASE)


AnyFormat = Format[Any]
