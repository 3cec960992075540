"""Reads a YAML file, and remembers the line of each key, so that any mistake can be pointed at."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

import pydantic
import yaml

from lakecat.errors import InputError
from lakecat.values import decoded, nearest, require_text, without_credentials

Model = TypeVar("Model", bound=pydantic.BaseModel)
Place = tuple[str | int, ...]

LARGEST_FILE = 8 * 1024 * 1024
DEEPEST, MOST_VALUES = 64, 1_000_000
_MOST_ERRORS = 10
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass
class Document:
    """Every value in `data` is the text that was typed, or None: `no`, `1.10` and dates are for a model to read."""

    path: Path
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)

    def message(self, place: Sequence[str | int], text: str) -> str:
        known = next(
            tuple(place[:end]) for end in range(len(place), -1, -1) if tuple(place[:end]) in self.lines or not end
        )
        keys = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in known).removeprefix(".")
        return f"{self.path}:{self.lines.get(known, 1)}: {f'{keys}: ' if keys else ''}{text}"

    def error(self, place: Sequence[str | int], text: str) -> InputError:
        return InputError(self.message(place, text))

    def absolute(self, path: str) -> str:
        """A relative path is taken from this file's folder."""
        return os.path.abspath(self.path.parent / os.path.expanduser(path))

    def validated(self, model: type[Model]) -> Model:
        try:
            return model.model_validate({} if self.data is None else self.data, context={"folder": self.path.parent})
        except pydantic.ValidationError as error:
            messages = dict.fromkeys(self.message(one["loc"], _explained(one, model)) for one in error.errors())
            raise InputError(without_credentials("\n".join(list(messages)[:_MOST_ERRORS]))) from None


def read(path: Path, encoding: str | None = None) -> list[Document]:
    """One for each document in the file."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path} is over the limit of {LARGEST_FILE >> 20} MiB. Split it, and use `include`.")
    # A tab at the end of a line cannot be seen, and would stop the parser.
    text = re.sub(r"(?m)(?<![ \t])[ \t]++$", "", decoded(content, str(path), encoding))
    # YAML takes a no-break space for a letter, so a line that is indented with one would silently mean something else.
    if match := re.search(r"(?m)^[ -]*+(?:[\w./-]+:)?\xa0", text):
        number = text.count("\n", 0, match.start()) + 1
        raise InputError(f"{path}:{number}: The line has a no-break space, as text from a web page may. Retype it.")
    try:
        return _Builder(path).documents(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise InputError(f"{path}:{line + 1}: It is not valid YAML: {error.problem}. {_advice(text, line)}") from None
    except yaml.YAMLError as error:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0))
        raise InputError(f"{path}:{line + 1}: It is not valid YAML: it has a control character.") from None


def _advice(text: str, number: int) -> str:
    line = "".join(text.splitlines()[number : number + 1])
    if re.match(r" *\t", line):
        return "Indent with spaces, not tabs."
    return "Check the indentation, and put quotes around a value that has ': ' or starts with * @ or {."


class _Builder:
    """From the parser's events, so that limits hold before anything deep or large has been built."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def documents(self, events: Iterable[Any]) -> list[Document]:
        self._events, found = iter(events), []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(document := Document(self._path))
                document.data = self._value(next(self._events), document, ())
        return found or [Document(self._path)]

    def _value(self, event: Any, document: Document, place: Place) -> Any:
        document.lines.setdefault(place, event.start_mark.line + 1)
        before = self._values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise document.error(place, f"There is no anchor &{event.anchor}. If it is a glob, put it in quotes.")
            value, size = self._anchors[str(event.anchor)]
            self._values += size
        elif len(place) > DEEPEST:
            raise document.error(place[:3], f"It is nested more than {DEEPEST} levels deep.")
        else:
            self._values += 1
            value = self._content(event, document, place)
            if event.anchor:
                self._anchors[event.anchor] = value, self._values - before
        if self._values > MOST_VALUES:
            raise document.error(place, f"With its aliases written out, the file has over {MOST_VALUES:,} values.")
        return value

    def _content(self, event: Any, document: Document, place: Place) -> Any:
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise document.error(place, f"YAML takes {event.tag} for a tag. Put quotes around the value.")
        if isinstance(event, yaml.ScalarEvent):
            require_text(event.value)
            return None if not event.style and event.value in _NULLS else event.value
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[Any] = []
            while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
                items.append(self._value(event, document, (*place, len(items))))
            return items
        members: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError(f"{self._path}:{line}: A key must be text. If it is a glob, put it in quotes.")
            first, document.lines[*place, event.value] = document.lines.get((*place, event.value)), line
            if event.value in members:
                raise document.error(
                    (*place, event.value), f"This key is already on line {first}. Merge the two entries."
                )
            members[event.value] = self._value(next(self._events), document, (*place, event.value))
        merged = members.pop("<<", [])
        bases = [base for base in (merged if isinstance(merged, list) else [merged]) if isinstance(base, dict)]
        return {key: value for base in (*reversed(bases), members) for key, value in base.items()}


def _explained(error: Any, model: type[pydantic.BaseModel]) -> str:
    kind, last = error["type"], str(error["loc"][-1]) if error["loc"] else ""
    if kind == "extra_forbidden":
        return f"There is no such key. {nearest(last, _keys_at(model, error['loc'][:-1]))}"
    if kind == "missing":
        return f"The key {last!r} is missing."
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"{error['input']!r} is not valid. {nearest(str(error['input']), choices)}"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    wanted = next((words for start, words in _WANTED.items() if kind.startswith(start)), None)
    return f"This must be {wanted}." if wanted else f"{error['msg'].replace('Input', 'It')}."


_WANTED = {"string_type": "one text", "list": "a list", "bool": "true or false", "date": "a date such as 2026-03-01"}
_WANTED |= {"float": "a number", "int": "a whole number"}
_WANTED |= dict.fromkeys(("dict", "model"), "a mapping of `key: value` lines. Check the indentation")


def _keys_at(model: type[pydantic.BaseModel], place: Sequence[str | int]) -> list[str]:
    def model_in(annotation: Any) -> Any:
        is_model = isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel)
        return annotation if is_model else next(filter(None, map(model_in, get_args(annotation))), None)

    is_name = False
    for part in place:
        fields = {one.alias or name: one for name, one in model.model_fields.items()}
        if not is_name and part in fields and (inner := model_in(fields[str(part)].annotation)):
            model, is_name = inner, "dict[" in str(fields[str(part)].annotation)
        else:
            is_name = False
    return [one.alias or name for name, one in model.model_fields.items()]
