"""Which source a location belongs to, and what that source is called."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from lakecat.errors import InputError
from lakecat.store.commit import Rows
from lakecat.store.format import Connection
from lakecat.store.ids import stable_id
from lakecat.store.trust import Trust
from lakecat.values import label
from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.records import RULE_KINDS, Location, LocationError, SourceError
from lakecat_crawlers.records.names import dotted
from lakecat_crawlers.stores import Uri

if TYPE_CHECKING:
    from lakecat_crawlers.connectors.protocol import ConnectorTraits

SOURCE_COLUMNS = "source_id, name, kind, uri, options, formats"


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    kind: str
    uri: str
    options: Mapping[str, Any]

    def row(self) -> Rows:
        return Rows(SOURCE_COLUMNS, [self.values()])

    def values(self) -> tuple[Any, ...]:
        """Those for `SOURCE_COLUMNS`."""
        others = dict(self.options)
        formats, options = others.pop("formats", None), json.dumps(others, sort_keys=True, ensure_ascii=False)
        return self.id, self.name, self.kind, self.uri, options, formats

    @cached_property
    def traits(self) -> "ConnectorTraits":
        from lakecat_crawlers.connectors.registry import source_traits

        return source_traits(self.kind)

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        return _spellings(self.uri)

    @property
    def asks(self) -> list[Any] | None:
        """What a user must have accepted before it is reached. A local path or a public bucket is given nothing."""
        uri = Uri.parse(self.uri)
        is_public = self.options.get("anonymous") and uri.store and uri.store.has_buckets
        if uri.is_local or (is_public and not self.options.get("settings")):
            return None
        return [self.uri, self.options.get("settings", {})]

    def require_accepted(self, trust: Trust) -> None:
        if self.asks and not trust.has(self.asks):
            raise SourceError(
                f"{self.uri} came with the catalog, and gets none of your credentials until you accept it. "
                f"See what it asks for with `lakecat accept`, then run: lakecat accept {shlex.quote(self.name)}"
            )

    def dataset_id(self, path: str) -> int:
        return stable_id(self.id, path)

    def dataset_name(self, path: str) -> str:
        name = dotted(self.name) if (separator := self.traits.name_separator) == "." else self.name
        return f"{name}{separator}{path}" if path else name


@dataclass(frozen=True)
class Request:
    """What the user asked of one crawl. `options` holds only those that were given."""

    location: Location
    name: str | None = None
    move: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    clear_rules: bool = False
    regroup: bool = False
    reread: bool = False
    allow_empty: bool = False
    exact: bool = False
    scheduler: str | None = None


class Target(NamedTuple):
    """The source as it is to be, as it was, and the path within it that is to be crawled."""

    source: Source
    before: Source | None
    scope: str


def known_sources(cursor: Connection | None) -> list[Source]:
    query = f"SELECT {SOURCE_COLUMNS} FROM lakecat_store.source WHERE valid_to IS NULL ORDER BY name"
    rows = cursor.execute(query).fetchall() if cursor else []
    return [source_of(row) for row in rows]


def source_of(row: Sequence[Any]) -> Source:
    id_, name, kind, uri, options, formats = row
    return Source(id_, name, kind, uri, json.loads(options) | ({"formats": formats} if formats else {}))


def find_target(request: Request, sources: Sequence[Source]) -> Target:
    location, name = request.location, request.name and label(request.name)
    if name is not None and (not name.strip() or "/" in name):
        raise InputError(f"A source's name cannot be empty or hold a slash, as {name!r} does.")
    scope, home = min(sources_around(location, sources), key=lambda found: len(found[0]), default=("", None))
    if scope and home and (request.move or name not in (None, home.name)):
        scope, home = "", None  # asked for by name, the folder becomes a source of its own

    name = name or (home.name if home else location.name)
    namesake = next((source for source in sources if source.name == name), None)
    if home and namesake not in (None, home):
        raise InputError(
            f"{location.uri} is already the source {home.name!r}, and the name {name!r} belongs to another source. "
            "Choose a different --name."
        )
    if home:
        source = replace(home, name=name)
    elif namesake and request.move:
        home, source = namesake, replace(namesake, uri=location.uri, kind=location.kind)
    elif namesake:
        raise InputError(
            f"There is already a source called {name!r}, at {namesake.uri}. Check the location {location.uri}. "
            "If it is right, crawl it with --name to give it another name, or --move if the source has moved there."
        )
    elif request.move:
        names = ", ".join(source.name for source in sources) or "none"
        raise InputError(f"There is no source called {name!r} to move. Say which with --name (known sources: {names}).")
    else:
        source = Source(_new_id(location.uri, sources), name, location.kind, location.uri, {})
    return Target(replace(source, options=_merged_options(source.options, request)), home, scope)


def sources_around(location: Location, sources: Sequence[Source]) -> list[tuple[str, Source]]:
    """Those that the location lies in, each after the location's path within it."""
    own = _spellings(location.uri)

    def scopes(source: Source) -> Iterator[str]:
        pairs = zip(own, source.spellings, strict=False)
        return (inner[len(outer) :].lstrip("/") for inner, outer in pairs if is_within(inner, outer))

    return [(scope, source) for source in sources if (scope := next(scopes(source), None)) is not None]


def _spellings(uri: str) -> tuple[str, ...]:
    """As it was given, and for a local path with its links followed."""
    return (uri, os.path.realpath(uri).replace(os.sep, "/")) if Uri.parse(uri).is_local else (uri,)


def _new_id(uri: str, sources: Sequence[Source]) -> int:
    """A source that began here and has moved away still has the first of these ids."""
    taken = {source.id for source in sources}
    return next(id_ for attempt in count() if (id_ := stable_id("source", uri, attempt)) not in taken)


def _merged_options(remembered: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """Globs add to the remembered ones, and a glob belongs to the option that it was last given to."""
    options = {**remembered, **request.options}
    given = {glob for kind in RULE_KINDS for glob in request.options.get(kind, ())}
    for kind in RULE_KINDS:
        kept = () if request.clear_rules else (glob for glob in remembered.get(kind, ()) if glob not in given)
        options[kind] = sorted({*kept, *request.options.get(kind, ())})
    if "formats" in request.options:
        options["formats"] = _formats(request.options["formats"])
    # So that giving the password again does not switch the certificate's check off. An empty value removes one.
    settings = {**remembered.get("settings", {}), **request.location.settings}
    options["settings"] = {name: value for name, value in settings.items() if value}
    return {name: value for name, value in options.items() if value}


def _formats(given: Sequence[str]) -> list[str]:
    from lakecat_crawlers.formats import ALL_FORMATS, format_names

    try:
        names = format_names(given)
    except LocationError as error:
        raise InputError(str(error)) from None
    return [] if names == [ALL_FORMATS] else names
