"""Prints rows as a table, JSON or CSV."""

import json
import math
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import lakecat
from lakecat.cells import distinct_names, json_value, write_csv
from lakecat.cli import text
from lakecat.cli.shell import open_catalog, setting
from lakecat.output_files import replacing

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_GAP = "  "
_NARROWEST = 24


class Rows(NamedTuple):
    names: Sequence[str]
    values: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Any]]) -> "Rows":
        return cls(list(records[0] if records else ()), [list(record.values()) for record in records])

    def as_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.names, row, strict=True)) for row in self.values]


class Column(NamedTuple):
    """A column of a table for people: where its values come from, and how they are written."""

    name: str
    heading: str | None = None
    write: Callable[[Any], str] = text.plain


class Section(NamedTuple):
    heading: str
    rows: Rows
    columns: Sequence[Column]
    most_rows: int | None = None


def fetch(relation: "DuckDBPyRelation") -> Rows:
    import duckdb

    try:
        return Rows(distinct_names(relation.columns), relation.fetchall())
    except duckdb.Error as error:
        raise lakecat.InputError(str(error)) from error


def output_format() -> str:
    suffix = os.path.splitext(setting("output") or "")[1].lower()
    return str(setting("format") or {".json": "json", ".csv": "csv"}.get(suffix, "table"))


def print_rows(rows: Rows, columns: Sequence[Column] | None = None) -> None:
    """`columns` picks what a table shows. JSON and CSV always have everything."""
    with destination() as out:
        if output_format() == "json":
            _write_json(rows.as_dicts(), out)
        elif output_format() == "csv":
            write_csv((rows.names, *rows.values), out, text.printable if out.isatty() else str)
        else:
            write_table(rows, columns, out)


def print_record(record: Mapping[str, Any]) -> None:
    print_rows(Rows.of([record]))


def print_text(content: str | Iterable[str]) -> None:
    """A document for another program, whole or in pieces. Only a terminal gets its control characters escaped."""
    with destination() as out:
        pieces = [content] if isinstance(content, str) else content
        out.writelines(("\n".join(map(text.printable, one.split("\n"))) for one in pieces) if out.isatty() else pieces)


def print_lines(lines: Iterable[str]) -> None:
    with destination() as out:
        out.writelines(f"{text.printable(line)}\n" for line in lines)


@contextmanager
def destination() -> Iterator[TextIO]:
    path = setting("output")
    if path in (None, "-"):
        yield sys.stdout
        sys.stdout.flush()  # so that notes on stderr follow it in a log too
        return
    catalog = open_catalog().path
    if os.path.exists(path) and catalog.exists() and catalog.samefile(path):
        raise lakecat.InputError(f"{path} is the catalog itself. Give -o another file.")
    with replacing(Path(path)) as draft, draft.open("a", encoding="utf-8", newline="") as file:
        yield file


def print_page(
    title: str, facts: Iterable[tuple[str, str | None]], sections: Iterable[Section], definition: str | None = None
) -> None:
    """What `show` prints. Facts and sections that are empty are left out."""
    shown = [(label, value) for label, value in facts if value]
    width = max([12, *(len(label) for label, _ in shown)])
    with destination() as out:
        out.write(f"{bold(text.printable(title), out)}\n")
        out.writelines(f"  {label:{width}} {text.printable(value)}\n" for label, value in shown)
        for heading, rows, columns, most in (section for section in sections if section.rows.values):
            out.write(f"\n{bold(heading, out)}\n")
            write_table(rows._replace(values=rows.values[:most]), columns, out, indent="  ")
            if most and len(rows.values) > most:
                out.write(f"  ... and {len(rows.values) - most:,} more\n")
        if definition:
            out.write(f"\n{bold('Definition', out)}\n")
            out.writelines(f"  {text.printable(line.expandtabs(4))}\n" for line in definition.splitlines())


def _write_json(value: object, out: TextIO) -> None:
    is_unicode = (out.encoding or "utf").lower().startswith("utf")
    lines = json.dumps(json_value(value), indent=2, ensure_ascii=not is_unicode).split("\n")
    out.writelines(text.UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n" for line in lines)


def write_table(rows: Rows, columns: Sequence[Column] | None, out: TextIO, indent: str = "") -> None:
    """Plain aligned text. A terminal gets a bold heading, and cells wrapped to its width."""
    from rich.cells import cell_len, chop_cells

    cells, is_right = [], []
    for column in columns or map(Column, rows.names):
        index = rows.names.index(column.name)
        values = [row[index] for row in rows.values]
        if columns and values and all(value in (None, []) for value in values):
            continue
        written = ("" if value is None else column.write(value) for value in values)
        cells.append([text.printable(item) for item in (column.heading or column.name, *written)])
        is_right.append(any(type(value) in (int, float, Decimal) for value in values))

    widths = [max(map(cell_len, column)) for column in cells]
    room = (
        shutil.get_terminal_size().columns - len(indent) - len(_GAP) * (len(widths) - 1) if out.isatty() else math.inf
    )
    if sum(min(width, _NARROWEST) for width in widths) <= room:
        while sum(widths) > room:
            widths[widths.index(max(widths))] -= 1
    for number, row in enumerate(zip(*cells, strict=True)):
        pieces = [
            chop_cells(cell, width) if cell_len(cell) > width else [cell]
            for cell, width in zip(row, widths, strict=True)
        ]
        for depth in range(max(map(len, pieces))):
            parts = ("".join(piece[depth : depth + 1]) for piece in pieces)
            padded = (
                " " * (width - cell_len(part)) + part if right else part + " " * (width - cell_len(part))
                for part, width, right in zip(parts, widths, is_right, strict=True)
            )
            line = indent + _GAP.join(padded).rstrip()
            out.write(f"{bold(line, out) if number == 0 else line}\n")


def bold(line: str, out: TextIO) -> str:
    return f"\x1b[1m{line}\x1b[0m" if out.isatty() and not os.environ.get("NO_COLOR") else line
