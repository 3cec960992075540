"""What a crawl remembers of a layer, so that it can be found, read and loaded again."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Address(NamedTuple):
    """Where a layer is within its file. Each part is empty if the file is no archive, or its format has one layer."""

    member: str = ""
    layer: str = ""

    @property
    def short_name(self) -> str:
        return " ".join((self.layer or self.member.rpartition("/")[2].rpartition(".")[0]).split()) or "layer"

    @property
    def full_name(self) -> str:
        return " ".join("/".join(filter(None, self)).split()) or "layer"


class Memo(NamedTuple):
    """`content` changes with the features. With `options`, if any will do, GDAL reads the file as a crawl does."""

    content: Sequence[Any] = ()
    options: Mapping[str, Any] | None = None
    address: Address = Address()
    name: str = ""

    @classmethod
    def of(cls, text: str | None) -> "Memo":
        """The parts after the content were added one by one, so an older memo lacks some."""
        parts = json.loads(text or "[]")
        return cls(parts[:3], *parts[3:4], *(Address(*one) for one in parts[4:5]), *parts[5:])

    def as_json(self) -> str:
        return json.dumps([*self.content, *self[1:]])

    def file_of(self, uri: str) -> str:
        return uri.removesuffix(f"#{self.name}") if self.name else uri
