"""Finds the table in rows of text cells, as a CSV file or a spreadsheet has them, and works out its columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import Any

from lakecat_crawlers.common.nested_columns import Path
from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.layout import Note, distinct_names
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.raw import headers
from lakecat_crawlers.formats.raw.headers import Row
from lakecat_crawlers.formats.raw.notations import DECIMAL_COMMA, NOTATIONS, conversion, is_typed_value
from lakecat_crawlers.formats.raw.ranges import Measure, summary_of
from lakecat_crawlers.formats.raw.text_column import TextColumn

SAMPLE_ROWS, _BATCH_CELLS = 100, 100_000
# A row's line in the file, and its cells or else why it has none.
NumberedRow = tuple[int, Row | str]
# Gives the next stretch of rows as an Arrow table, if they all have that many cells and the table passes that test.
BulkReader = Callable[[int, Callable[[Any], bool]], Any | None]


class Grid:
    """`dialect` may state `skip`, `header`, `footer` and `decimal`. The rest of those is filled in as it is found."""

    def __init__(
        self,
        rows: Iterable[NumberedRow],
        dialect: Mapping[str, Any],
        is_whole: bool = True,
        read_bulk: BulkReader = lambda width, is_regular: None,
    ) -> None:
        self.dialect, self._is_whole, self._rows, self._read_bulk = dict(dialect), is_whole, iter(rows), read_bulk
        self.first_fault: str | None = None
        self.fault_count, self.has_interruptions = 0, False
        numbered = list(islice(self._rows, SAMPLE_ROWS + dialect.get("skip", 0)))
        sample = [() if isinstance(row, str) else row for _, row in numbered]
        if "skip" not in dialect:
            start = headers.find_start(sample)
            self.dialect = {"skip": start.skip, "header": start.has_header} | self.dialect
        first, *body = sample[self.dialect["skip"] :] or [()]
        if "header" not in self.dialect:
            self.dialect["header"] = headers.is_header(first, body)
        self.header = first if self.dialect["header"] else None
        self.width = len(first) if self.header else headers.usual_width([first, *body]) * bool(first)
        self.names = self._names([first, *body])
        starts = [row[0].strip() for row in body[:-1][:9] if len(row) == self.width and row[0].strip()]
        self._first_is_typed = sum(map(is_typed_value, starts)) > 0.7 * len(starts)
        self._held = numbered[self.dialect["skip"] + bool(self.header) :]
        for line, row in numbered[: self.dialect["skip"]] if "skip" not in dialect else ():
            if isinstance(row, str):
                self._note_fault(f"Line {line:,} {row}")

    def _names(self, rows: Sequence[Row]) -> list[str]:
        """A delimiter at the end of each line makes no column."""
        count = self.width
        while count and not any(len(row) >= count and row[count - 1].strip() for row in rows):
            count -= 1
        count = count if self.header or count == self.width - 1 else self.width
        cells = self.header[:count] if self.header else [""] * count
        return distinct_names(" ".join(cell.replace("\0", "").split()) for cell in cells)

    def batches(self) -> Iterator[Any]:
        """The rows of data, as Arrow tables or as lists of rows. The last few wait, since they may be the footer."""
        held, size = self._held, max(SAMPLE_ROWS, _BATCH_CELLS // max(1, self.width))
        waiting = self.dialect.get("footer", 0) + SAMPLE_ROWS
        while self.names:
            if (table := self._read_bulk(self.width, self._is_regular)) is not None:
                yield from filter(None, [self._data(held), table.select(range(len(self.names)))])
                held = []
                continue
            held += (more := list(islice(self._rows, size)))
            is_last = len(more) < size
            end = self._end_of_data(held) if is_last else max(0, len(held) - waiting)
            yield from filter(None, [self._data(held[:end])])
            if is_last:
                return
            held = held[end:]

    def _is_regular(self, table: Any) -> bool:
        """Whether `_data` would keep all its rows as they are."""
        import pyarrow.compute as pc

        def has_row(cells: Row) -> bool:
            if not pc.any(pc.equal(table[0], cells[0])).as_py():
                return False
            return bool(pc.any(reduce(pc.and_, map(pc.equal, table.columns, cells))).as_py())

        beyond = table.columns[len(self.names) :]
        is_interrupted = has_row([""] * self.width) or (self.header and has_row(self.header))
        return not is_interrupted and all(pc.all(pc.equal(column, "")).as_py() for column in beyond)

    def _end_of_data(self, rows: Sequence[NumberedRow]) -> int:
        if not self._is_whole:
            return len(rows) - (bool(rows) and isinstance(rows[-1][1], str))  # a head may end between quotes
        # A row that cannot be split is no footer, and neither are those above it.
        cells = [["0"] * self.width if isinstance(row, str) else row for _, row in rows]
        if "footer" not in self.dialect:
            self.dialect["footer"] = headers.footer_length(cells, len(self.names), self._first_is_typed)
        if not (length := self.dialect["footer"]):
            return len(rows)
        filled = [at for at, row in enumerate(cells) if any(cell.strip() for cell in row)]
        return filled[-length] if length <= len(filled) else 0

    def _data(self, rows: Sequence[NumberedRow]) -> list[Row]:
        data, count, header = [], len(self.names), self.header
        for line, row in rows:
            if isinstance(row, str):
                self._note_fault(f"Line {line:,} {row}")
            elif not any(row):
                continue
            elif row == header or (len(row) < count and row[0].lstrip()[:1] in ("", "#") and not any(row[1:])):
                self.has_interruptions = True
            elif len(row) == count or (len(row) > count and not "".join(row[count:]).strip()):
                self.has_interruptions |= len(row) != self.width
                data.append(row)
            else:
                self._note_fault(f"Line {line:,} has {len(row):,} fields where the table has {count:,}")
        return data

    def _note_fault(self, message: str) -> None:
        self.fault_count += 1
        self.first_fault = self.first_fault or message

    def tables(self) -> Iterator[Any]:
        """The rows of data as Arrow tables of text, whose columns are called c0, c1 and so on."""
        import pyarrow as pa

        labels = [f"c{at}" for at in range(len(self.names))]
        for batch in self.batches():
            is_rows = isinstance(batch, list)
            columns = [pa.array(one, pa.string()) for one in self._columns(batch)] if is_rows else batch.columns
            yield pa.table(columns, names=labels)

    def conversions(self, types: Mapping[str, str], notations: Mapping[str, str]) -> dict[str, str]:
        """The SQL that makes those columns, of those types, from `tables`."""
        places = {name: at for at, name in enumerate(self.names)}
        if absent := types.keys() - places.keys():
            raise UnreadableError(f"it no longer has the column {min(absent)!r}")
        return {name: conversion(f"c{places[name]}", notations.get(name), kind) for name, kind in types.items()}

    def _columns(self, rows: Sequence[Row]) -> list[Sequence[str]]:
        return list(islice(zip(*rows, strict=False), len(self.names)))

    def summary(self) -> FileSummary:
        """It reads the rows. Afterwards the dialect also has the `notations` that DuckDB could not cast by itself."""
        columns, row_count = list(map(TextColumn, self.names)), 0
        for batch in self.batches():
            row_count += len(batch)
            is_rows = isinstance(batch, list)
            for column, values in zip(columns, self._columns(batch) if is_rows else batch.columns, strict=True):
                (column.add if is_rows else column.add_array)(values)
        notations = self._notations(columns)
        schema = tuple(column.field(notation) for column, notation in notations.items())
        seen = notations if self._is_whole else {}
        measured: dict[Path, Measure] = {(one.name,): one.measured(notation) for one, notation in seen.items()}
        if not self.header:  # with no names, nothing tells a price from a telephone number
            measured = {path: Measure(own.nulls) for path, own in measured.items()}
        found = summary_of(schema, row_count, measured)
        if not self.first_fault:
            return found
        others = f". In all, {self.fault_count:,} rows cannot be read" * (self.fault_count > 1)
        advice = "Fix the file, or describe it under the source's `dialects` in lakecat.yaml"
        note = Note("unreadable", f"{self.first_fault}{others}. {advice}.")
        return found._replace(notes=(*found.notes, note), is_exact=False)

    def _notations(self, columns: Sequence[TextColumn]) -> dict[TextColumn, str | None]:
        marks = {column.decimal_mark for column in columns} - {None}
        mark = self.dialect.get("decimal") or (marks.pop() if len(marks) == 1 else None)
        found = {column: column.notation(mark, self.dialect.get("delimiter") == ";") for column in columns}
        special = {one.name: own for one, own in found.items() if own and NOTATIONS[own].sql != "{}"}
        self.dialect["decimal"] = "," if DECIMAL_COMMA in special.values() else "."
        self.dialect["notations"] = special
        self.dialect["is_tidy"] = self._is_whole and all(one.is_tidy for one, own in found.items() if own)
        return found
