"""Text, times, lengths and licences, as people and programs write them in metadata."""

import html
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from lakecat_crawlers.common.credentials import without_credentials
from lakecat_crawlers.common.licenses import spdx_id
from lakecat_crawlers.common.text import figures, parse_instant
from lakecat_crawlers.geo.boxes import METRES_PER_DEGREE

Span = tuple[datetime | None, datetime | None]

_BLOCKS = "p|div|br|li|ul|ol|tr|table|h[1-6]|hr|blockquote"
_INLINE = "a|b|i|u|em|strong|span|font|sub|sup|img|td|th|tbody|thead|html|head|body|meta|code|pre|small|o:p"
_TAG = re.compile(rf"</?(?:({_BLOCKS})|{_INLINE})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_HIDDEN = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_LINK = re.compile(r"""href\s*=\s*["']([^"']+)""", re.IGNORECASE)
# ArcGIS fills a new document with instructions.
_PLACEHOLDER = re.compile(r"REQUIRED:.*|(?i:none|n/?a|-+|(?:conditions )?unknown|not (?:specified|applicable))\.?")
_RESTRICTION = re.compile(
    r"(?:non|no|not for)\W?commercial|internal use|confidential|prohibited|not be (?:re)?(?:distribut|publish|shar)",
    re.IGNORECASE,
)
_UNITS = {
    r"m|met(?:er|re)s?|9001": 1.0,
    r"km|kilomet(?:er|re)s?|9036": 1000.0,
    r"dm": 0.1,
    r"cm|centimet(?:er|re)s?": 0.01,
    r"mm|millimet(?:er|re)s?": 0.001,
    r"ft(?:_i|_us)?|f(?:oo|ee)t(?:_us)?|900[23]": 0.3048,
    r"deg|degrees?|9102|9122": METRES_PER_DEGREE,
    r"arc_?min(?:utes?)?|9103": METRES_PER_DEGREE / 60,
    r"arc_?sec(?:onds?)?|9104": METRES_PER_DEGREE / 3600,
}


def plain(text: str | None) -> str | None:
    """Without HTML, and with a line for each paragraph. None for text that says nothing."""
    text = without_credentials(text or "")  # while the ends of lines still show where a secret ends
    if _TAG.search(text):
        text = _TAG.sub(lambda tag: "\n" * bool(tag[1]), " ".join(_HIDDEN.sub("", text).split()))
    else:
        text = re.sub(r"(?<=\S)[ \t]*\n[ \t]*(?=[^\s*•-])", " ", text)  # lines that were only wrapped
    text = re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    return text if text and not _PLACEHOLDER.fullmatch(text) else None


def distinct(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(plain, texts))))


def keywords_in(text: str) -> tuple[str, ...]:
    # A secret is known by the words around it, which the split would part from it.
    return distinct(re.split("[,;]", without_credentials(text)))


def license_in(statements: Iterable[str]) -> str | None:
    """The SPDX id of the one licence that some terms of use name or link to, or else those terms."""
    ids, others, texts = set(), [], []
    for statement in statements:
        text = plain(statement) or ""
        if found := spdx_id(text) or spdx_id(" ".join([text, *_LINK.findall(statement)])):
            ids.add(found)
        else:
            others.append(text)
        texts.append(text or found)
    # One statement may give the version that another leaves out.
    ids -= {re.sub(r"-[\d.]+$|$", "", one) for one in ids if one[-1].isdigit()}
    if len(ids) == 1 and not any(map(_RESTRICTION.search, others)):
        return ids.pop()
    return "\n".join(dict.fromkeys(filter(None, texts))) or None


def period(text: str | None) -> Span:
    """The first and last instant of a year, a month, a day or a time. Both are None for "present" or "unknown"."""
    text = figures(text or "")
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"(\d{4})(?:[-/]?(\d\d))?(?:00)?Z?", text):
            year, month = int(match[1]), int(match[2] or 0)
            after = datetime(year + (month in (0, 12)), month % 12 + 1, 1, tzinfo=UTC)
            return datetime(year, month or 1, 1, tzinfo=UTC), after - timedelta(microseconds=1)
        start = parse_instant(re.sub(r"^(\d{4}-\d\d-\d\d)[+-]\d\d:\d\d$", r"\1", text))
        is_day = not re.search(r"\d[T ]\d", text.upper())
        return start, start + timedelta(days=1, microseconds=-1) if start and is_day else start
    return None, None


def span_of(ranges: Iterable[tuple[str | None, str | None]]) -> Span:
    """From the first start to the last end. An end that one of them leaves open stays open."""
    spans = [span for start, end in ranges if any(span := (period(start)[0], period(end)[1]))]
    spans = [(start, end) for start, end in spans if not (start and end and start > end)]
    starts, ends = [start for start, _ in spans if start], [end for _, end in spans if end]
    return (
        min(starts, default=None) if len(starts) == len(spans) else None,
        max(ends, default=None) if len(ends) == len(spans) else None,
    )


def coarsest(lengths: Iterable[tuple[str | None, str | None]]) -> float | None:
    """In metres, of numbers with their units. A unit may be a word, a code or an address that ends in one."""
    found = []
    for number, unit in lengths:
        word = "".join(re.findall(r"\w+", re.sub(r"(?<=arc)\W", "", (unit or "").lower()))[-1:])
        factors = (factor for pattern, factor in _UNITS.items() if re.fullmatch(pattern, word))
        with suppress(ValueError):
            found.append(float(re.sub(r",(?!\d{3}$)|(?<=^0),", ".", figures(number or ""))) * next(factors, 0))
    return max((metres for metres in found if 0 < metres < math.inf), default=None)
