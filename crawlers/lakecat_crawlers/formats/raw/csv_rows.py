"""Splits the lines of a CSV file into rows.

pyarrow reads the bulk of a file. Its start and end, and any stretch with an odd row, go to the standard library's
reader, which passes on the rows that do not fit, such as titles and totals, and knows the line that each is on.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from lakecat_crawlers.formats.raw.grid import SAMPLE_ROWS, NumberedRow
from lakecat_crawlers.formats.raw.headers import usual_width
from lakecat_crawlers.formats.raw.limits import LONGEST_LINE, MOST_COLUMNS, over_limit

# Of two that fit equally well the comma loses, since it is also the decimal mark.
_DELIMITERS = "\t;|,"
_SAMPLE_LINES, _LEAST_BULK_LINES, _MOST_PENDING_CHUNKS = 60, 500, 32
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?\s*|\s*")
_LAST_CELL = "\x03"


class CsvRows:
    """`dialect` is the stated one, with `delimiter` and `escape` added where they had to be found."""

    def __init__(self, line_blocks: Iterable[list[str]], stated: Mapping[str, Any]) -> None:
        self._blocks, self._pending, self._lines_in_bulk = iter(line_blocks), deque[str](), 0
        self._fill(_SAMPLE_LINES)
        head = list(islice(self._pending, _SAMPLE_LINES))
        self.dialect = _delimiters(head, stated) | dict(stated)
        self.has_mixed_endings = len({line[len(line.rstrip("\r\n")) :] for line in head} - {""}) > 1

    def __iter__(self) -> Iterator[NumberedRow]:
        for line, row in _split(self._lines(), self.dialect):
            if len(row) > MOST_COLUMNS:
                raise over_limit(f"Line {line + self._lines_in_bulk:,} has more than {MOST_COLUMNS:,} columns")
            yield line + self._lines_in_bulk, row

    def read_bulk(self, width: int, is_regular: Callable[[Any], bool]) -> Any | None:
        """The next chunk's rows, except for those that may be near the end of the file."""
        if self.dialect.get("is_spaced"):  # pyarrow takes a quote after a space for text
            return None
        kept_back = self.dialect.get("footer", 0) + SAMPLE_ROWS
        self._fill(kept_back + _LEAST_BULK_LINES)
        if (count := len(self._pending) - kept_back) < _LEAST_BULK_LINES:
            return None
        lines = list(self._pending)
        table = _as_table(lines[:count], width, self.dialect)
        if table is None or not is_regular(table):
            return None
        self._pending.clear()
        self._pending.extend(lines[count:])
        self._lines_in_bulk += count
        return table

    def _lines(self) -> Iterator[str]:
        while self._pending or self._fill(1):
            yield self._pending.popleft()

    def _fill(self, count: int) -> bool:
        """Read on until that many lines are pending, unless they are very long."""
        for _ in range(_MOST_PENDING_CHUNKS):
            if len(self._pending) >= count or (block := next(self._blocks, None)) is None:
                break
            self._pending.extend(block)
        return bool(self._pending)


def _as_table(lines: Sequence[str], width: int, dialect: Mapping[str, Any]) -> Any | None:
    """None unless all rows have that width. A row is added to show whether the lines end between quotes."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    delimiter, names = dialect["delimiter"], [f"c{at}" for at in range(width)]
    content = "".join([*lines, delimiter * (width - 1), _LAST_CELL]).encode(errors="replace")
    quoting = {"quote_char": dialect.get("quote", '"') or False, "escape_char": dialect.get("escape", False)}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, **quoting),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except ValueError:
        return None
    return table[:-1] if table[-1][-1].as_py() == _LAST_CELL else None


def _split(lines: Iterable[str], dialect: Mapping[str, Any]) -> Iterator[NumberedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    quote = dialect.get("quote", '"') or None
    reader = csv.reader(
        lines,
        delimiter=dialect["delimiter"],
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        escapechar=dialect.get("escape"),
        skipinitialspace=dialect.get("is_spaced", False),
        strict=True,
    )
    line = 1
    while True:
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
            return
        except csv.Error as error:
            is_open = "end of data" in str(error) or "field limit" in str(error)
            yield line, "opens a quote that is never closed" if is_open else "has a quote in the middle of a field"
            line = reader.line_num + 1


def _delimiters(head: Sequence[str], stated: Mapping[str, Any]) -> dict[str, Any]:
    """Of the delimiters and ways of quoting that the text suggests, those that give most rows one width."""
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        return {"delimiter": hint[1], "skip": 1}
    if head[1:] and "," not in head[0] and all(map(_DECIMAL_COMMA.fullmatch, head[1:])) and "," in "".join(head):
        return {"delimiter": ";"}  # one column, with decimal commas
    text, choices = "".join(head), list[dict[str, Any]]()
    for delimiter in stated.get("delimiter") or [one for one in _DELIMITERS if one in text]:
        plain = {"delimiter": delimiter}
        choices += [plain]
        choices += [plain | {"escape": "\\"}] * ('\\"' in text)
        choices += [plain | {"is_spaced": True}] * (f'{delimiter} "' in text)
        choices += [plain | {"quote": ""}] * (delimiter == "\t" and '"' in text)

    def fit(choice: Mapping[str, Any]) -> int:
        """In lines, so that a quoted line break does not count against quotes."""
        rows = [row for _, row in _split(head, choice) if not isinstance(row, str)]
        width = usual_width(rows)
        return sum(1 + "".join(row).count("\n") for row in rows if len(row) == width) if width > 1 else 0

    if choices in ([], [{"delimiter": ","}]):
        return {"delimiter": ","}
    best = max(choices, key=fit)
    return best if fit(best) else {"delimiter": ","}
