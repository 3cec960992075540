"""Reads the rows of text files. Each is read in the dialect that its crawl found, and DuckDB casts the values."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lakecat_crawlers.formats.blocks import blocks_from_json
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.file_rows import FileRows
from lakecat_crawlers.formats.layout import Layout
from lakecat_crawlers.formats.raw.text_stream import TextStream
from lakecat_crawlers.rows.reader import connect, held_as

if TYPE_CHECKING:
    from lakecat_crawlers.formats.raw.text_files import TextFormat


class TextRows(FileRows):
    format: "TextFormat"

    def read_batches(self, names: Sequence[str]) -> Iterator[Any]:
        with connect() as self._connection:
            yield from super().read_batches(names)

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        blocks = blocks_from_json(self.stored.state)[0]
        return {file.path: blocks[file.block or 0].layout for file in self.stored.files}

    def _read_file(self, file: DataFile, names: Sequence[str]) -> Iterator[Any]:
        layout, wanted = self._layouts[file.entry.path], set(names)
        if own := [field.name for field in layout.schema]:
            types = {name: held_as(self.types.get(name)) for name in [one for one in own if one in wanted] or own[:1]}
            encoding = json.loads(layout.dialect)["encoding"]
            # A head that is plain ASCII has not shown what the rest is in.
            stream = TextStream(file, True, None if encoding == "utf-8" and not layout.is_exact else encoding)
            yield from self.format.read_text(stream, layout, types).typed(self._connection)
