"""Infers the types of JSON values. An object is a struct, unless its keys are data: then it is a map."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import isfinite
from typing import Any

from lakecat_crawlers.common.duck_types import NULL_TYPE
from lakecat_crawlers.common.nested_columns import LIST, MAP, STRUCT, Path
from lakecat_crawlers.formats.layout import Field
from lakecat_crawlers.formats.raw.limits import MOST_COLUMNS, require_depth
from lakecat_crawlers.formats.raw.notations import ISO_TIMES
from lakecat_crawlers.formats.raw.ranges import Measure, Range
from lakecat_crawlers.formats.raw.text_column import TextColumn

_MOST_KEYS = 2000
# Addresses, paths, dates, and ids with or without a prefix. A field's name may end in a small number, or in a year.
_DATA_KEY = re.compile(
    r".@.|://|^/|^[\W_]*\d[\d\W_]*$|\d{5}|\d{4}-\d\d|(?=[a-f]*\d[a-f]*\d)[0-9a-f]{8}|.{120}", re.DOTALL | re.IGNORECASE
)
_YEAR = re.compile(r"(?:19|20)\d\d")


class Shape:
    """All the values that one field has had."""

    def __init__(self, name: str = "", parent: "Shape | None" = None) -> None:
        self.name = name
        self._depth: int = parent._depth + 1 if parent else 0
        self._root: Shape = parent._root if parent else self
        require_depth(self._depth)
        self._kinds: set[type] = set()
        self._range, self._text = Range(name), TextColumn(name, ISO_TIMES, ())
        self._items: Shape | None = None
        self._members: dict[str, Shape] = {}
        self._is_map, self._count, self._count_with_nulls, self._field_count = False, 0, 0, 0

    def add(self, values: Sequence[Any]) -> None:
        self._count_with_nulls += len(values)
        values = [value for value in values if value is not None]
        self._count += len(values)
        self._kinds |= set(map(type, values))
        if not values or self._is_mixed:
            return
        if self._kinds <= {int, float}:
            self._range.add([value for value in values if isinstance(value, int) or isfinite(value)])
        elif self._kinds == {str}:
            self._text.add(values)
        elif self._kinds == {list}:
            self._inner().add(list(chain.from_iterable(values)))
        elif self._kinds == {dict}:
            self._add_objects(values)

    def _inner(self) -> "Shape":
        self._items = self._items or Shape("", self)
        return self._items

    def _add_objects(self, objects: Sequence[dict[str, Any]]) -> None:
        by_key: dict[str, list[Any]] = defaultdict(list)
        for one in () if self._is_map else objects:
            for key, value in one.items():
                by_key[key].append(value)
        if not self._is_map and self._are_data(by_key):
            if self._members:  # the earlier values are gone, so the map's values can be anything
                self._inner()._kinds |= {dict, str}
            self._is_map, self._members = True, {}
        if self._is_map:
            self._inner().add([value for one in objects for value in one.values()])
            return
        for key, values in by_key.items():
            if key not in self._members:
                self._members[key] = Shape(key, self)
                self._root._field_count += 1
            self._members[key].add(values)

    def _are_data(self, by_key: Mapping[str, Sequence[Any]]) -> bool:
        if not (new := [key for key in by_key if key not in self._members]):
            return False
        if len(self._members) + len(new) > _MOST_KEYS or self._root._field_count + len(new) > MOST_COLUMNS:
            return True
        # A record may have a column for each year, beside others.
        is_record = not self._depth and not all(map(_DATA_KEY.search, by_key))
        if any(_DATA_KEY.search(key) and not (is_record and _YEAR.fullmatch(key)) for key in new):
            return True
        if self._members or len(by_key) < 2:
            return False
        # Fields come again from one object to the next. Names of people and things seldom do.
        counts = [len(values) for values in by_key.values()]
        is_sparse = self._count >= 2 and sum(counts) < 1.5 * len(counts) and max(counts) <= self._count / 2
        is_wide = len(counts) >= 30 and max(counts) < 0.2 * self._count
        is_numbered = len({re.sub(r"\d+", "0", key) for key in by_key}) == 1 and len(counts) > 2
        return is_wide or (self._depth > 0 and is_numbered) or (is_sparse and (self._depth > 0 or self._count > 4))

    @property
    def _is_mixed(self) -> bool:
        return len(self._kinds) > 1 and self._kinds != {int, float}

    def field(self) -> Field:
        if self._is_mixed:
            return Field(self.name, "JSON" if self._kinds & {list, dict} else "VARCHAR")
        if self._kinds == {list}:
            return Field(self.name, LIST, children=(self._inner().field(),))
        if self._is_map:
            return Field(self.name, MAP, children=(Field("", "VARCHAR", False), self._inner().field()))
        if self._kinds == {dict}:
            return self._struct()
        if self._kinds == {str}:
            return self._text.field(notation) if (notation := self._text.notation()) else Field(self.name, "VARCHAR")
        if self._kinds == {int}:
            fits = self._range.low >= -(2**63) and self._range.high < 2**63
            return Field(self.name, "BIGINT" if fits else "VARCHAR")
        return Field(self.name, "DOUBLE" if float in self._kinds else "BOOLEAN" if self._kinds else NULL_TYPE)

    def _struct(self) -> Field:
        """DuckDB has no struct without fields, and none with two names that differ only in case."""
        if self._depth and len({key.casefold() for key in self._members} - {""}) < len(self._members):
            return Field(self.name, "JSON")
        members = tuple(
            member.field()._replace(is_optional=member._count_with_nulls < self._count)
            for member in self._members.values()
        )
        return Field(self.name, STRUCT if members else NULL_TYPE, children=members)

    def measured(self, rows: int, path: Path = ()) -> Iterator[tuple[Path, Measure]]:
        """The nulls and the range of each field that is in no list or map."""
        for key, member in () if self._is_mixed else self._members.items():
            own = member._range if member._kinds and member._kinds <= {int, float} else None
            if member._kinds == {str}:
                own = member._text.measured(member._text.notation()).range
            yield (*path, key), Measure(rows - member._count, own if member.field().type != "VARCHAR" else None)
            yield from member.measured(rows, (*path, key))
