"""Infers the type of a column of text from the notation that all its values are in."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from lakecat_crawlers.common.duck_types import NULL_TYPE
from lakecat_crawlers.formats.layout import Field
from lakecat_crawlers.formats.raw.notations import DECIMAL_COMMA, NO_VALUE, NOTATIONS, NUMBERS, as_number, parsed_in
from lakecat_crawlers.formats.raw.ranges import Measure, Range, most_degrees


class TextColumn:
    """Narrows down the notations of a column, batch by batch, and keeps its range in each that still fits.

    It `is_tidy` for as long as no value has spaces around it, and no word stands for a missing value.
    """

    def __init__(self, name: str, notations: Iterable[str] = NOTATIONS, no_value: Collection[str] = NO_VALUE) -> None:
        self.name, self.is_tidy, self._no_value = name, True, no_value
        self._fitting: dict[str, Range | None] = dict.fromkeys(notations)
        self._empty = self._without_value = self._count = 0

    def add(self, values: Sequence[str]) -> None:
        self._count += len(values)
        self._empty += values.count("")
        if not self._fitting:
            return
        distinct = set(values)
        if " " in "".join(distinct) and (trimmed := {value.strip(" ") for value in distinct}) != distinct:
            self.is_tidy, distinct, values = False, trimmed, [value.strip(" ") for value in values]
        if blanks := distinct.intersection(self._no_value):
            self._without_value += sum(map(values.count, blanks))
            self.is_tidy &= blanks == {""}
        # The outliers of a coordinate are counted, so it needs every value.
        self._narrow([one for one in values if one not in blanks] if most_degrees(self.name) else distinct - blanks)

    def add_array(self, values: Any) -> None:
        """The same for an Arrow array, of which only a few values have to become Python's."""
        import pyarrow as pa
        import pyarrow.compute as pc

        self._count += len(values)
        self._empty += (empty := pc.sum(pc.equal(values, "")).as_py())
        if self._fitting:
            trimmed = pc.utf8_trim(values, " ")
            filled = trimmed.filter(pc.invert(pc.is_in(trimmed, pa.array(self._no_value))))
            self._without_value += len(values) - len(filled)
            self.is_tidy &= len(values) - len(filled) == empty and trimmed.equals(values)
            self._narrow(
                self._extremes(filled) or (filled if most_degrees(self.name) else pc.unique(filled)).to_pylist()
            )

    def _extremes(self, values: Any) -> set[str] | None:
        """The lowest and highest value, if the others are in the likeliest notation too and so say nothing new."""
        import pyarrow as pa
        import pyarrow.compute as pc

        likeliest = next(iter(self._fitting))
        arrow_type = {"integer": pa.int64(), "number": pa.float64(), "date": pa.date32()}
        arrow_type |= {"timestamp": pa.timestamp("us"), "instant": pa.timestamp("us", "UTC")}
        if likeliest not in arrow_type or (likeliest == "number" and DECIMAL_COMMA in self._fitting):
            return None
        if not pc.all(pc.match_substring_regex(values, f"^(?:{NOTATIONS[likeliest].pattern})$")).as_py():
            return None
        try:
            typed = values.cast(arrow_type[likeliest])
        except pa.ArrowInvalid:
            return None
        ends = {values[pc.index(typed, end).as_py()].as_py() for end in pc.min_max(typed).values()}
        limit = most_degrees(self.name) or 2**63
        return None if likeliest in NUMBERS and not all(abs(float(end)) <= limit for end in ends) else ends

    def _narrow(self, distinct: Collection[str]) -> None:
        if not distinct:
            return
        fitting: dict[str, Range | None] = {}
        for name, values in parsed_in(self._fitting, distinct).items():
            own = fitting[name] = self._fitting[name] or Range(self.name)
            if own.most_degrees and name in NUMBERS:
                own.add(values)
            elif values:
                own.add((as_number(min(values), name), as_number(max(values), name)))
        self._fitting = fitting

    @property
    def decimal_mark(self) -> str | None:
        """The mark that its values leave no doubt of."""
        marks = {"," if name == DECIMAL_COMMA else "." for name in self._fitting if name in NUMBERS}
        return marks.pop() if len(marks) == 1 else None

    def notation(self, decimal_mark: str | None = None, is_comma_likely: bool = False) -> str | None:
        """None for text. 1,234 and 1.234 fit two notations, and what is known of the file decides between them."""
        fitting = self._fitting
        prefers_comma = decimal_mark == "," or (is_comma_likely and not decimal_mark and "number" not in fitting)
        if prefers_comma and DECIMAL_COMMA in fitting and "integer" not in fitting:
            return DECIMAL_COMMA
        return next(iter(fitting), None)

    def field(self, notation: str | None) -> Field:
        if self._count == (self._without_value if notation else self._empty):
            return Field(self.name, NULL_TYPE)
        data_type = NOTATIONS[notation].type if notation else "VARCHAR"
        return Field(self.name, data_type, scale=6 if data_type.startswith("TIME") else 0)

    def measured(self, notation: str | None) -> Measure:
        if not notation:
            return Measure(self._empty)
        return Measure(self._without_value, None if notation == "boolean" else self._fitting[notation])
