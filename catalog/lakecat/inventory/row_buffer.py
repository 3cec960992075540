"""Holds a crawl's rows until they are written. Those of a large one wait in a temporary file."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO

from lakecat.inventory.dataset_rows import Row, rows_of
from lakecat.inventory.sources import Source
from lakecat_crawlers.records import DatasetRecord, SourceError

ROWS_IN_A_BATCH = 150_000
# Rows by dataset id and then by table. They are plain tuples, which are quicker to pickle than a crawler's records.
Batch = dict[int, dict[str, list[Row]]]


class RowBuffer:
    def __init__(self) -> None:
        self.paths: set[str] = set()
        self._batch: Batch = {}
        self._rows = self._spilled = 0
        self._file: IO[bytes] | None = None

    def append(self, source: Source, record: DatasetRecord) -> None:
        self.paths.add(record.path)
        self._batch[source.dataset_id(record.path)] = rows = rows_of(source, record)
        self._rows += _count(rows)
        if self._rows >= ROWS_IN_A_BATCH:
            try:
                self._spill()
            except OSError as error:
                raise SourceError(
                    f"Cannot write a temporary file: {error.strerror}. Make room, or set TMPDIR."
                ) from None

    def batches(self) -> Iterator[Batch]:
        if self._file:
            self._file.seek(0)
            yield from (pickle.load(self._file) for _ in range(self._spilled))
        if self._batch:
            yield self._batch

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the buffer
            weakref.finalize(self, self._file.close)
        pickle.dump(self._batch, self._file)
        self._file.flush()
        self._batch, self._rows, self._spilled = {}, 0, self._spilled + 1


def batches_of(buffers: Iterable[RowBuffer]) -> Iterator[Batch]:
    """Joins small batches into larger ones. To save memory, each is emptied when the next is asked for."""
    together: Batch = {}
    rows = 0
    for buffer in buffers:
        for batch in buffer.batches():
            together |= batch
            rows += sum(map(_count, batch.values()))
            del batch
            if rows >= ROWS_IN_A_BATCH:
                yield together
                together.clear()
                rows = 0
    if together:
        yield together


def _count(rows: dict[str, list[Row]]) -> int:
    return sum(map(len, rows.values()))
