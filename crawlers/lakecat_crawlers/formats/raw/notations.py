"""The ways in which numbers, dates and times are written as text.

They are stricter than the inference of pyarrow, which makes 1234 of the postcode 01234.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from math import isfinite
from typing import Any, NamedTuple

from lakecat_crawlers.common.snippets import sql_string

# These mean "no value" among numbers and times. In text they are text: NA is Namibia.
NO_VALUE: tuple[str, ...] = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", r"\N", "-")
NO_VALUE += ("#DIV/0!", "#VALUE!", "#REF!")
# A longer run of digits is an id, and a DOUBLE would round it.
_WHOLE, _EXPONENT = r"(?:0|[1-9]\d{0,17})", r"(?:[eE][+-]?\d{1,2})?"
_NUMBER = rf"(?:[+-]?{_WHOLE}?\.\d+|-?{_WHOLE}){_EXPONENT}|-?[Ii]nf"
_DAY, _DAY_FIRST, _CLOCK = r"[12]\d{3}-\d\d-\d\d", r"\d\d\.\d\d\.[12]\d{3}", r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
_FIXED_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_AS_POINT = str.maketrans(",", ".", f". {_FIXED_SPACES}")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Notation(NamedTuple):
    """`parse` raises ValueError for a value that only looks right. `sql` turns the text `{}` into what DuckDB casts.

    Values in the notation that it `includes` are in this one too, and mean the same.
    """

    type: str
    pattern: str
    parse: Callable[[str], Any]
    sql: str = "{}"
    includes: str | None = None


def _grouped(mark: str) -> str:
    return rf"-?(?:{_WHOLE}|[1-9]\d{{0,2}}(?:[{mark}]\d{{3}}){{1,5}})"


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _day_first(text: str) -> datetime:
    return datetime.fromisoformat(f"{text[6:10]}-{text[3:5]}-{text[:2]}{text[10:]}")


_NO_COMMAS, _ISO_DAY = "replace({}, ',', '')", r"regexp_replace({}, '^(..)\.(..)\.(....)', '\3-\2-\1')"
DECIMAL_COMMA = "1.234,5"
# Of those that fit a column, the first is taken.
NOTATIONS = {
    "integer": Notation("BIGINT", r"-?(?:0|[1-9]\d{0,18})", int),
    "number": Notation("DOUBLE", _NUMBER, float, includes="integer"),
    "1,234": Notation("BIGINT", _grouped(","), lambda text: int(text.replace(",", "")), _NO_COMMAS, "integer"),
    "1,234.5": Notation(
        "DOUBLE", rf"{_grouped(',')}(?:\.\d+)?", lambda text: float(text.replace(",", "")), _NO_COMMAS, "number"
    ),
    DECIMAL_COMMA: Notation(
        "DOUBLE",
        # With plain spaces and no comma, it is more likely a telephone number.
        rf"{_grouped('.' + _FIXED_SPACES)}(?:,\d+{_EXPONENT})?|{_grouped(' ')},\d+",
        lambda text: float(text.translate(_AS_POINT)),
        r"replace(regexp_replace({}, '[.\pZ]', '', 'g'), ',', '.')",
        "integer",
    ),
    "boolean": Notation("BOOLEAN", "(?i:true|false)", len),
    "date": Notation("DATE", _DAY, datetime.fromisoformat),
    "timestamp": Notation("TIMESTAMP", f"{_DAY}(?:[T ]{_CLOCK})?", datetime.fromisoformat, includes="date"),
    "instant": Notation(
        "TIMESTAMP WITH TIME ZONE",
        rf"{_DAY}[T ]{_CLOCK}(?:Z| UTC|[+-]\d\d(?::?\d\d)?)?",
        _instant,
        includes="timestamp",
    ),
    "time": Notation("TIME", _CLOCK, lambda text: datetime.combine(_EPOCH, time.fromisoformat(text))),
    "2026/03/14": Notation("DATE", _DAY.replace("-", "/"), lambda text: datetime.fromisoformat(text.replace("/", "-"))),
    "14.03.2026": Notation("DATE", _DAY_FIRST, _day_first, _ISO_DAY),
    "14.03.2026 09:30": Notation("TIMESTAMP", f"{_DAY_FIRST}(?: {_CLOCK})?", _day_first, _ISO_DAY, "14.03.2026"),
}
ISO_TIMES = ("date", "timestamp", "instant")
NUMBERS = ("integer", "number", "1,234", "1,234.5", DECIMAL_COMMA)
# One match of all the values, a line each, is ten times as fast as one for each value.
_ALL_FIT = {name: re.compile(rf"(?:(?:{one.pattern})\n)*+", re.ASCII).fullmatch for name, one in NOTATIONS.items()}
_ANY_FITS = re.compile("|".join(one.pattern for one in NOTATIONS.values()), re.ASCII).fullmatch


def is_typed_value(text: str) -> bool:
    return bool(_ANY_FITS(text))


def parsed_in(notations: Collection[str], values: Collection[str]) -> dict[str, list[Any]]:
    """For each of those notations that all the values are in, what they stand for. Infinity is left out."""
    found: dict[str, list[Any]] = {}
    lines = "\n".join(values) + "\n"
    if not _ANY_FITS(next(iter(values))) or lines.count("\n") != len(values):
        return found
    for name in notations:
        if (notation := NOTATIONS[name]).includes in found:
            found[name] = found[notation.includes]
        elif _ALL_FIT[name](lines):
            with suppress(ValueError):
                parsed = list(map(notation.parse, values))
                if name != "integer" or max(map(abs, parsed)) < 2**63:
                    found[name] = list(filter(isfinite, parsed)) if name == "number" and "nf" in lines else parsed
    return found


def as_number(value: float | datetime, notation: str) -> float:
    """A parsed value's place in a range. A date counts days since 1970, and a time microseconds."""
    if not isinstance(value, datetime):
        return value
    elapsed = (value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH
    return elapsed.days if NOTATIONS[notation].type == "DATE" else elapsed // timedelta(microseconds=1)


def conversion(text: str, notation: str | None, data_type: str, is_tidy: bool = False) -> str:
    """SQL that turns the expression `text`, which is in that notation, into the dataset's type.

    Text `is_tidy` if it is known to hold nothing but such values and NULL.
    """
    if data_type == "VARCHAR":
        return text if is_tidy else f"nullif({text}, '')"
    if not is_tidy:
        text = f"CASE WHEN trim({text}) NOT IN ({', '.join(map(sql_string, NO_VALUE))}) THEN trim({text}) END"
    text = NOTATIONS[notation].sql.replace("{}", text) if notation else text
    if data_type == "BIGINT" and not is_tidy:
        # DuckDB would round a fraction that lies beyond the part of a file that was read. This makes it an error.
        text = f"replace({text}, '.', '?')"
    return f"CAST({text} AS {data_type})"
