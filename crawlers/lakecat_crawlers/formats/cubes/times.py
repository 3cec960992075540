"""The first and last instant on a cube's axis of time, in any of CF's calendars."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import cftime
import numpy as np

from lakecat_crawlers.formats.cubes.variables import Variable

_UNITS = re.compile(r"(\w+)\s+since\s+(.+)", re.IGNORECASE)
_MONTHS = {"month": 1, "year": 12}
_CALENDARS = {"": "standard", "360": "360_day", "365": "365_day"}
_AN_INSTANT = timedelta(microseconds=1)


def is_time(variable: Variable) -> bool:
    return variable.data_type.startswith("datetime64") or bool(_UNITS.fullmatch(variable.text("units")))


def axis_among(coordinates: Sequence[Variable]) -> Variable | None:
    """The time for which a forecast holds comes before that at which it was made."""
    return min(filter(is_time, coordinates), key=lambda one: "reference" in one.text("standard_name"), default=None)


def span(axis: Variable, bounds: Variable | None) -> tuple[datetime, datetime] | None:
    """By the bounds of its steps, if it has them. The last bound is the first instant after the data."""
    has_bounds = bounds is not None and bounds.shape[:-1] == axis.shape
    values = _values(bounds if bounds and has_bounds else axis, axis.is_axis)
    if has_bounds and not len(values):
        return span(axis, None)
    with suppress(ValueError, OverflowError, TypeError):  # no values, or a time that no calendar has
        start, end = (_instant(float(value), axis) for value in (values.min(), values.max()))
        return start, max(start, end - _AN_INSTANT) if has_bounds else end
    return None


def _values(variable: Variable, is_ordered: bool) -> Any:
    """The ends of an axis will do. Its steps may lie all over the file."""
    if not variable.is_small:
        return np.empty(0)
    if is_ordered and variable.shape:
        ends = np.concatenate([variable.numbers(at, at + 1).ravel() for at in (0, variable.shape[0] - 1)])
        if np.isfinite(ends).all():
            return ends
    return (values := variable.numbers())[np.isfinite(values)]


def _instant(value: float, axis: Variable) -> datetime:
    units = _UNITS.fullmatch(axis.text("units"))
    is_counted = units and not axis.data_type.startswith("datetime64")
    unit, origin = (units[1].lower(), units[2]) if units and is_counted else ("microseconds", "1970-01-01")
    kind, months = axis.text("calendar").lower(), _MONTHS.get(unit.removesuffix("s"))
    if unit in ("nanoseconds", "ns"):
        unit, value = "microseconds", value / 1000
    found = cftime.num2date(
        0 if months else value, f"{'days' if months else unit} since {origin}", _CALENDARS.get(kind, kind)
    )
    year, month = divmod(found.year * 12 + found.month - 1 + int(np.floor(value * (months or 0))), 12)
    # A model's February may have 30 days.
    day = min(found.day, calendar.monthrange(year, month + 1)[1])
    return datetime(year, month + 1, day, found.hour, found.minute, found.second, tzinfo=UTC)
