"""Reads durations, instants, boxes and text as people type and save them."""

import difflib
import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from lakecat.errors import InputError
from lakecat_crawlers.common.credentials import without_credentials as without_credentials
from lakecat_crawlers.common.decoding import decoded as decoded
from lakecat_crawlers.common.errors import raise_if_interrupted as raise_if_interrupted
from lakecat_crawlers.common.extras import install_hint as install_hint
from lakecat_crawlers.common.text import TYPOGRAPHIC_QUOTES, figures, parse_instant
from lakecat_crawlers.common.text import trimmed as trimmed

_MOST_CHOICES = 50
_DAY = 86400
_UNITS = {
    name: seconds
    for names, seconds in {
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours hourly": 3600,
        "d day days daily nightly": _DAY,
        "w wk wks week weeks weekly": 7 * _DAY,
        # The longest of each, so that a feed that keeps to the calendar is never late.
        "mo month months monthly": 31 * _DAY,
        "quarter quarters quarterly": 92 * _DAY,
        "y yr yrs year years yearly annually": 366 * _DAY,
    }.items()
    for name in names.split()
}
_METRES = {"": 1, "cm": 0.01, "m": 1, "km": 1000, "mi": 1609.344, "nmi": 1852, "ft": 0.3048}
_CRON_NAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_LONGEST_SECONDS = 100 * _UNITS["y"]
_AMOUNT = r"\d+(?:\.\d+|,\d{1,2})?|\.\d+"
_TERM = re.compile(rf"({_AMOUNT}) ?([a-z]+)(?:,? and |, ?| )?")
_ISO_UNITS = ("y", "mo", "w", "d", "h", "m", "s")
_ISO = re.compile("p{0}y{1}{0}m{1}{0}w{1}{0}d{1}(?:t{0}h{1}{0}m{1}{0}s{1})?".format(f"(?:({_AMOUNT})", ")?"))


def duration_seconds(value: str | timedelta) -> float:
    """From `90m`, `1h 30m`, `1 day`, `daily`, `every 2 hours` or `PT1H`."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else _parse_duration(str(value))
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise InputError(f"The interval {str(value)!r} is out of range. Give one from a second to 100 years.")
    return seconds


def expectation(value: str | timedelta, timezone: str | None = None) -> str:
    """An interval as seconds, or a cron schedule as its five fields and a time zone."""
    words = [] if isinstance(value, timedelta) else figures(str(value)).split()
    zones = [re.sub(r"^(CRON_)?TZ=", "", word) for word in words if re.match(r"(CRON_)?TZ=", word)]
    words = [word for word in words if "TZ=" not in word]
    words[:1] = _CRON_NAMES.get("".join(words[:1]).lower(), "".join(words[:1])).split()
    if not re.fullmatch(r"([\d*,/-]+ ){2}\S+ \S+ \S+( \S+)?", " ".join(words)):
        if timezone is not None:
            raise InputError("--timezone goes with a cron schedule of five fields, as in --expect '0 6 * * 1-5'.")
        if "*" in str(value):
            raise InputError(f"{value!r} is not a cron schedule. Give five fields, and optionally a time zone.")
        return f"{duration_seconds(value):.12g}"

    from zoneinfo import available_timezones

    from cronsim import CronSim, CronSimError

    expression, zone = " ".join(words[:5]).replace("?", "*"), next(iter([*words[5:], *zones]), timezone or "UTC")
    try:
        next(CronSim(expression, datetime(2001, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise InputError(f"{expression!r} is not a cron schedule: {str(error).lower() or 'it never comes'}.") from None
    known = {name.lower(): name for name in ("UTC", *available_timezones())}
    if zone.lower() not in known:
        raise InputError(f"{zone!r} is not a time zone. Give one such as Europe/Vienna or UTC.")
    return f"{expression} {known[zone.lower()]}"


def time_limit(value: str | float | timedelta) -> float:
    """A bare number is seconds. More than a day is taken as a day."""
    if re.fullmatch(_AMOUNT, text := str(value).strip()) and (seconds := float(text.replace(",", "."))):
        return min(_DAY, seconds)
    return min(_DAY, duration_seconds(value if isinstance(value, timedelta) else text))


def _parse_duration(original: str) -> float:
    text = figures(original).lower().removeprefix("every ")
    terms = _TERM.findall(text)
    if text in _UNITS and len(text) > 2:
        terms = [("1", text)]
    elif iso := _ISO.fullmatch(text):
        terms = [(amount, unit) for amount, unit in zip(iso.groups(), _ISO_UNITS, strict=True) if amount]
    elif re.fullmatch(r"\s*\d+\s*M\s*", original):
        raise InputError(f"{original!r} could be minutes or months. Write `min` or `months`.")
    elif _TERM.sub("", text):
        terms = []
    if not terms or any(unit not in _UNITS for _, unit in terms):
        raise InputError(
            f"{original!r} is not a duration. Give a number and a unit, as in 90m, 1h, 2 days, daily or PT1H."
        )
    return sum(float(amount.replace(",", ".")) * _UNITS[unit] for amount, unit in terms)


def instant(value: str | date | datetime) -> datetime:
    """A date or time with no zone is UTC."""
    if isinstance(value, str):
        if found := parse_instant(value):
            return found
        raise InputError(f"{value!r} is not a time. Write it as 2026-03-01, or 2026-03-01T09:30+01:00.")
    if not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def period(moment: str | int | date) -> tuple[datetime, datetime | None]:
    """The start of a year, a month, a day or an instant, and the first instant after it, if there is one."""
    text = moment.isoformat() if isinstance(moment, date) else str(moment).strip()
    if re.fullmatch(r"(?!0000)\d{4}(-(0[1-9]|1[0-2]))?", text):
        start = instant(f"{text}-01-01"[:10])
        year, month = divmod(start.year * 12 + start.month - 1 + (12 if len(text) == 4 else 1), 12)
        return start, datetime(year, month + 1, 1, tzinfo=UTC) if year <= date.max.year else None
    start = instant(text)
    length = timedelta(days=1) if len(text) <= len("2026-03-01") else timedelta.resolution
    return start, start + length if start.date() < date.max else None


def metres(distance: str | float) -> float:
    match = re.fullmatch(r"(\d{1,30}(?:\.\d*|,\d{1,2})?|\.\d+) *([a-z]*)", figures(str(distance)).lower())
    if not match or match[2] not in _METRES:
        raise InputError(f"{distance!r} is not a distance. Give a number and cm, m, km, mi, nmi or ft, as in 5km.")
    return float(match[1].replace(",", ".")) * _METRES[match[2]]


def numbers(given: str | Iterable[float]) -> list[float]:
    """From `1, 2`, `[1 2]` or `1;2`. Empty unless all are finite numbers."""
    parts = re.split(r" ?[,;] ?| ", figures(given).strip(" []()")) if isinstance(given, str) else given
    try:
        found = [float(part) for part in parts]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def bounding_box(value: str | Iterable[float]) -> tuple[float, float, float, float]:
    """West, south, east and north in degrees. West may be greater than east, across the antimeridian."""
    if len(edges := numbers(value)) != 4:
        raise InputError(
            f"{value!r} is not a box. Give west,south,east,north with decimal points, as in 16.1,48.1,16.6,48.3."
        )
    west, south, east, north = edges
    if max(abs(west), abs(east)) > 360 or max(abs(south), abs(north)) > 90.0001:
        raise InputError(
            f"The box {value!r} is not in degrees. Give west,south,east,north: longitude first, in WGS 84."
        )
    if south > north:
        raise InputError(f"In the box {value!r} south is greater than north. The order is west,south,east,north.")
    return west, south, east, north


def label(text: str) -> str:
    """An owner, a tag or the like. What a word processor puts round one would become part of it."""
    text = trimmed(text)
    if re.fullmatch(r"[\u201c-\u201e].*|[\u2018-\u201a].*[\u2018\u2019]", text):
        raise InputError(f"{text} has typographic quotes. Replace them with straight ones.")
    if re.match(r"[\u2013\u2014\u2022]\s", text):
        raise InputError(f"{text[0]} does not start an item of a list. Replace it with a hyphen.")
    return text


def encoding(name: str | None) -> str | None:
    """The name of a text encoding that Python knows."""
    try:
        b"a".decode(name or "utf-8", errors="replace")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {name!r}. Give one such as cp1250, koi8-r or shift_jis.") from None
    return name or None


def require_straight_quotes(sql: str) -> None:
    """A parser takes typographic ones for part of a name."""
    if not set(re.sub(r"""'[^']*'|"[^"]*"|--.*""", "", sql)).isdisjoint(TYPOGRAPHIC_QUOTES):
        raise InputError("The SQL has typographic quotes. Replace them with straight ones.")


def require_text(*values: object) -> None:
    """Bytes that are not UTF-8 reach Python as lone surrogates, which no catalog can hold."""
    for value in values:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise InputError(
                f"{without_credentials(value)!a} is not valid UTF-8. Check the terminal's encoding, or rename the file."
            )


def nearest(text: str, choices: Iterable[str]) -> str:
    """A sentence to end a message with."""
    choices = sorted(set(choices))
    close = difflib.get_close_matches(text.lower(), choices, n=1, cutoff=0.55)
    if close:
        return f"Did you mean {close[0]!r}?"
    more = f", and {len(choices) - _MOST_CHOICES:,} more" * (len(choices) > _MOST_CHOICES)
    return f"Choose from: {', '.join(choices[:_MOST_CHOICES]) or 'nothing yet'}{more}."
