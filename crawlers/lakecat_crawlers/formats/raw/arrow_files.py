"""Arrow's own files and streams, Feather, and ORC. pyarrow reads them all."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError
from lakecat_crawlers.formats.protocol import FileSummary, Format, FormatTraits


class _Columnar(Format[DataFile]):
    @abstractmethod
    def _open(self, file: DataFile) -> tuple[Any, int | None]:
        """Its Arrow schema, and its number of rows if it states that."""

    @abstractmethod
    def _batches(self, file: DataFile, places: Sequence[int]) -> Iterable[Any]:
        """The columns at those places, in their order in the file."""

    def inspect(self, file: DataFile) -> FileSummary:
        from lakecat_crawlers.formats.raw import arrow_columns

        arrow_schema, row_count = self._open(file)
        schema = arrow_columns.schema_of(arrow_schema)
        places = arrow_columns.worth_reading(file, schema)
        batches = self._batches(file, places or [0]) if schema and (places or row_count is None) else ()
        found = arrow_columns.summarise(schema, row_count, places, batches)
        return found._replace(digest=arrow_columns.tail_digest(file))

    def read(self, file: DataFile, columns: Sequence[str]) -> Iterator[Any]:
        from lakecat_crawlers.formats.raw import arrow_columns

        names = [field.name for field in arrow_columns.schema_of(self._open(file)[0])]
        places = [at for at, name in enumerate(names) if name in columns] or [0][: len(names)]
        for batch in self._batches(file, places) if places else ():
            yield arrow_columns.plain(batch).rename_columns([names[at] for at in places])


class Orc(_Columnar):
    name = "orc"
    traits = FormatTraits(
        extensions=(".orc",),
        signature=rb"ORC[^A-Za-z,;\t ]",
        may_lack_extension=True,
        precedence=-5,
        is_secondary=True,
        can_prune=True,
        media_type="application/x-orc",
    )

    def _open(self, file: DataFile) -> tuple[Any, int]:
        from pyarrow import orc

        opened = orc.ORCFile(file.open())
        return opened.schema, opened.nrows

    def _batches(self, file: DataFile, places: Sequence[int]) -> Iterator[Any]:
        from pyarrow import orc

        opened = orc.ORCFile(file.open())
        names = [opened.schema.names[at] for at in places]
        return (opened.read_stripe(number, names) for number in range(opened.nstripes))


class Arrow(_Columnar):
    name = "arrow"
    traits = FormatTraits(
        extensions=(".arrow", ".feather", ".arrows", ".ipc", ".arrow_file", ".stream"),
        signature=b"ARROW1",
        precedence=-6,
        is_secondary=True,
        can_prune=True,
        shares_extension=True,
        media_type="application/vnd.apache.arrow.file",
    )

    def _open(self, file: DataFile) -> tuple[Any, None]:
        return self._reader(file).schema, None

    def _batches(self, file: DataFile, places: Sequence[int]) -> Iterator[Any]:
        reader = self._reader(file, places)
        if hasattr(reader, "get_batch"):
            return map(reader.get_batch, range(reader.num_record_batches))
        return iter(reader)

    def _reader(self, file: DataFile, places: Sequence[int] | None = None) -> Any:
        from pyarrow import ipc

        start = (opened := file.open()).peek(6)[:6]  # type: ignore[attr-defined]
        options = ipc.IpcReadOptions(included_fields=list(places) if places else None, use_threads=False)
        if start == b"ARROW1":
            return ipc.open_file(opened, options=options)
        if not start.startswith(b"\xff" * 4) and file.uri.lower().endswith((".stream", ".ipc")):
            raise OtherFormatError("It is neither an Arrow file nor an Arrow stream")
        return ipc.open_stream(opened, options=options)
