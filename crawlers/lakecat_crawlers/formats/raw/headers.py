"""Tells a header from a title above it and from a first row of data, and a footer from the last rows of data.

A wrong guess that a row is a header would put values of the data into the catalog, so it takes a positive sign.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lakecat_crawlers.formats.raw.notations import NO_VALUE, is_typed_value

Row = Sequence[str]
MOST_TITLE_ROWS, MOST_FOOTER_ROWS = 30, 10
_LONGEST_NAME, _ROWS_TO_JUDGE_BY = 300, 50
# An e-mail address, a URL, digits with signs between them, a hash, an id with a prefix, JSON, or WKT.
_VALUE = re.compile(
    r"[^\s@]+@[^\s@]+\.\w+|\w+://\S+|[\W_]*\d[\d\W_]*|[0-9a-f-]{16,}|[A-Z]{0,4}[-_ ]?\d{5,}.*|[\[{]\".*"
    r"|(?:SRID=\d+;)?[A-Z]{5,}[ ZM]*\([ (]*-?[\d.]+ -?[\d.]+.*"
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:\D.*)?|\d\d?[./]\d\d?[./]\d{2,4}")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_IDENTIFIER = re.compile(
    r"[a-z]+(?:_[a-z]+\d?)+|[A-Z]+(?:_[A-Z]+\d?)+|[a-z]+(?:[A-Z][a-z]+)+|(?i:col|c|f|v|x|field)_?\d+"
)
# Names of columns end in these words. The second kind is a name only alone: Kansas City is a value.
_USUAL_ENDINGS = re.compile(
    "address|amount|author|category|class|code|col|column|comments?|contact|country|currency|customer|date|desc|"
    "description|email|field|first|headers?|id|item|key|kind|label|language|last|lat|latitude|level|link|location|"
    "login|lon|longitude|mail|message|name|notes?|number|owner|phone|postcode|price|product|role|source|status|subject|"
    "surname|tags?|target|text|time|title|type|unit|url|user|username|value|version|zip"
)
_USUAL_NAMES = re.compile(
    "city|company|department|district|group|region|state|street|team|town|"
    "adresse|bezeichnung|datum|kunde|land|nachname|nummer|ort|plz|stadt|straße|vorname|wert|"
    "nom|pays|prénom|valeur|ville|apellido|ciudad|correo|nombre|país|valor|città|cognome|nome|naam|plaats"
)
_UNKNOWN = frozenset({*map(str.lower, NO_VALUE), "unknown", "missing", "tbd", "?"})
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum(?:me)?:?|gesamt(?:summe)?:?", re.IGNORECASE)
_REMARK = re.compile(
    r"[#*©]|-{3}|\(?\d+ (?:rows?|records?)\b|(?:notes?|source|quelle|generated|exported|created|end of|eof|total)\b",
    re.IGNORECASE,
)


class Start(NamedTuple):
    """`skip` counts the rows above the header, or above the first row of data if there is no header."""

    skip: int
    has_header: bool


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells in a row of the table, whatever lies above and below it."""
    widths = Counter(map(len, rows))
    filled = len(rows) - widths[0]
    del widths[0], widths[1]
    is_table = widths and widths.total() >= 0.3 * filled
    return max(widths, key=lambda width: (widths[width], width)) if is_table else 1


def find_start(rows: Sequence[Row]) -> Start:
    width, top = usual_width(rows), rows[:MOST_TITLE_ROWS]
    is_full = bool(rows) and _filled(rows[0]) >= width
    fullest = width if is_full else max((_filled(row) for row in rows if len(row) >= width), default=0)
    first = next((at for at, row in enumerate(top) if not _is_title(row, width, fullest)), 0)
    if rows and is_header(rows[first], rows[first + 1 :]):
        return Start(first, True)
    # What looked like a title may be a header with few names, or a row of data with few values.
    whole = (at for at, row in enumerate(top[:first]) if len(row) >= width and any(row) and row[0][:1] != "#")
    sparse = next(whole, None)
    if sparse is None:
        return Start(first, False)
    if _filled(rows[sparse]) > 1 and is_header(rows[sparse], rows[sparse + 1 :]):
        return Start(sparse, True)
    return Start(first if _filled(rows[sparse]) == 1 and not any(rows[first - 1]) else sparse, False)


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _first_filled(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _is_title(row: Row, width: int, fullest: int) -> bool:
    if not (filled := _filled(row)) or (row[0].startswith("#") and (filled == 1 or len(row) != width)):
        return True
    is_sparse = filled * 2 <= fullest and (len(row) < width or filled <= 2) and (width > 2 or bool(row[0].strip()))
    return is_sparse and (len(row) < width or not _is_value(_first_filled(row)))


def _is_value(text: str) -> bool:
    return len(text) > _LONGEST_NAME or bool(_VALUE.fullmatch(text)) or is_typed_value(text)


def is_header(row: Row, following: Sequence[Row]) -> bool:
    cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
    names = {at: cell for at, cell in cells.items() if not _is_value(cell)}
    narrowest = min(2, len(row))
    body = [one for one in following[:_ROWS_TO_JUDGE_BY] if len(one) >= narrowest and any(one) and one != row]

    def below(at: int) -> list[str]:
        return [cell for one in body if len(one) > at and (cell := one[at].strip())]

    if len(names) < len(cells):
        periods = {at: below(at) for at in cells.keys() - names.keys() if _PERIOD.fullmatch(cells[at])}
        is_by_period = len(names) + len(periods) == len(cells) and not any(map(_could_be_periods, periods.values()))
        return is_by_period and (len(periods) > 1 or _count_of_names(row) > 0)
    if any(_is_unlike(name, below(at)) for at, name in names.items()):
        return True
    if not names or any(name in below(at) for at, name in names.items()):
        return False
    is_lettered = all(len(name) == 1 for name in names.values()) and all(a < b for a, b in pairwise(names.values()))
    return is_lettered or _count_of_names(row) > max(map(_count_of_names, body[:10]), default=0)


def _could_be_periods(cells: Sequence[str]) -> bool:
    """A table may have a column for each year or day. Those columns then hold no years or days."""
    return all(map(_PERIOD.fullmatch, cells))


def _is_unlike(name: str, cells: Sequence[str]) -> bool:
    """Whether a word stands above numbers, addresses, codes or categories. "Unknown" may stand for one of them."""
    cells = [cell for cell in cells if cell.lower() not in _UNKNOWN]
    if not cells or name.lower() in _UNKNOWN or name in cells:
        return False
    if all(map(_is_value, cells[:5])) or sum(map(_is_value, cells)) > 0.8 * len(cells):
        return True
    are_numbered = all(re.search(r"\d", cell) for cell in cells) and not re.search(r"\d", name)
    are_capitals = all(map(str.isupper, cells)) and not name.isupper()
    are_categories = len(cells) >= 10 and min(Counter(cells).values()) > 2
    return (len(cells) >= 4 and (are_numbered or are_capitals)) or are_categories


def _count_of_names(row: Row) -> int:
    """How many of the cells are written as the names of columns are."""

    def is_name(cell: str) -> bool:
        if len(cell) >= 40 or not (words := _WORDS.findall(cell)):
            return False
        is_short = len(words) <= 3 and not re.search(r"\d{2}|@", cell)
        is_usual = _USUAL_NAMES.fullmatch(cell.lower()) or (is_short and _USUAL_ENDINGS.fullmatch(words[-1].lower()))
        return bool(is_usual or _IDENTIFIER.fullmatch(cell))

    return sum(is_name(cell.strip()) for cell in row)


def footer_length(last_rows: Sequence[Row], width: int, first_is_typed: bool) -> int:
    """How many of the last rows that are not blank are totals or remarks. A row that is cut short is neither."""
    length = count = 0
    for at in reversed(range(len(last_rows))):
        if not (filled := _filled(row := last_rows[at])):
            continue
        count, first = count + 1, _first_filled(row)
        is_sparse = filled * 2 <= width or len(row) < width
        is_words = width > 1 and (filled == 1 or filled * 2 <= width) and not _is_value(first)
        follows_blank = at > 0 and not any(last_rows[at - 1])
        is_apart = follows_blank or first_is_typed or (len(row) < width and filled == 1 and " " in first)
        is_remark = _REMARK.match(first) and (is_sparse or first_is_typed)
        if is_remark or (width > 1 and _TOTAL.fullmatch(first)) or (is_words and is_apart and row[0].strip()):
            length = count
        elif not (is_words and filled == 1):  # which may be a later line of a remark
            break
        if count == MOST_FOOTER_ROWS:
            break
    return length
