"""File formats. Each has a module or folder here, and is found by its entry point like a third party's."""

import re
from collections.abc import Collection, Iterable

from lakecat_crawlers.common.registry import Registry
from lakecat_crawlers.formats.protocol import AnyFormat, FormatTraits
from lakecat_crawlers.records import LocationError

HEAD_BYTES = 4096
ALL_FORMATS = "all"
FORMATS: Registry[AnyFormat] = Registry("lakecat.formats", lambda format_class: format_class())
_UNKNOWN = FormatTraits(is_grouped=False, has_rows=False)


def all_formats() -> list[AnyFormat]:
    """The installed formats, the highest precedence first."""
    return sorted(FORMATS.all(), key=lambda one: -one.traits.precedence)


def traits_of(name: str | None) -> FormatTraits:
    """The traits of a dataset's format. A database's engine, or a format that is not installed, can do nothing."""
    found = FORMATS.get(name)
    return found.traits if found else _UNKNOWN


def format_by_name(path: str) -> AnyFormat | None:
    return next((one for one in all_formats() if one.recognises(path)), None)


def format_by_content(head: bytes, by_name: AnyFormat | None = None) -> AnyFormat | None:
    """For a file that a user has named. `roads.json` may be GeoJSON, so a secondary format's extension is a hint."""
    if by_name and by_name.recognises_content(head):
        return by_name
    fitting = (one for one in all_formats() if one.recognises_content(head))
    return next((one for one in fitting if not (by_name and one.traits.is_secondary)), by_name)


def is_among(name: str, chosen: Collection[str] | None) -> bool:
    """Whether a source with those `formats` takes this one."""
    return not chosen or ALL_FORMATS in chosen or name in chosen


def format_names(given: Iterable[str]) -> list[str]:
    """The names in a value of --formats, which may be typed with commas, or as extensions."""
    known, names = {one.name for one in all_formats()} | {ALL_FORMATS}, set()
    for word in re.findall(r"[^\s,]+", " ".join(given).lower()):
        if word in known:
            names |= {word, traits_of(word).found_by or word}
        elif by_extension := format_by_name(f"file.{word.lstrip('.')}"):
            names.add(by_extension.name)
        else:
            raise LocationError(f"There is no format {word!r}. Choose from: {', '.join(sorted(known))}.")
    return sorted(names)
