"""Sources that are declared in YAML. `apply` makes them known, and the next `crawl` reads them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from lakecat.declarations.store import Declaration
from lakecat.errors import InputError
from lakecat.governance.projects import Entry
from lakecat.inventory.removal import remove_source
from lakecat.inventory.scan_writer import save_source
from lakecat.inventory.sources import Request, find_target, known_sources
from lakecat.store.commit import Commit
from lakecat_crawlers.common import addresses
from lakecat_crawlers.common.location_spellings import respelled
from lakecat_crawlers.connectors import registry
from lakecat_crawlers.connectors.kafka import with_schema_registry
from lakecat_crawlers.records import Location, LocationError, SourceError

_OPTIONS = (
    "include",
    "exclude",
    "dataset",
    "split",
    "anonymous",
    "time_limit",
    "encoding",
    "formats",
    "dialects",
    "footprints",
)


def sync(commit: Commit, entries: Sequence[Entry], before: Mapping[tuple[str, str], Any]) -> list[Declaration]:
    """A source that leaves the files leaves the catalog, unless it was crawled before it was declared."""
    declarations = [_declare(commit, entry, before.get(entry.declaration[:2])) for entry in entries]
    names = {one.name for one in declarations}
    for source in known_sources(commit.connection):
        if source.name not in names and before.get(("source", source.name), {}).get("is_own"):
            remove_source(commit, source.id)
    return declarations


def _declare(commit: Commit, entry: Entry, before: Any) -> Declaration:
    _, name, body = entry.declaration
    sources = known_sources(commit.connection)
    try:
        location = _located(body, entry)
        options = {key: body.get(key) for key in _OPTIONS if key in body or key in (before or ())}
        has_moved = bool(before) and any(source.name == name and source.uri != location.uri for source in sources)
        options = {key: [] if value is None else value for key, value in options.items()}
        target = find_target(Request(location, name, has_moved, options, bool(before)), sources)
    except (InputError, LocationError, SourceError) as error:
        raise entry.error(str(error), "location") from None
    if target.scope:
        raise entry.error(f"The source {name!r} is at {target.source.uri}, and this is only a part of it.", "location")
    save_source(commit, target.source, target.before)
    kept = {key: value for key, value in body.items() if key != "schema_registry"}
    return Declaration(
        "source", name, kept | {"location": location.uri, "is_own": (before or {}).get("is_own", not target.before)}
    )


def _located(body: Mapping[str, Any], entry: Entry) -> Location:
    text = respelled(body["location"])
    is_path = not addresses.SCHEME.match(text) and not addresses.REFERENCE.match(text)
    location = registry.locate(os.path.join(entry.document.path.parent, os.path.expanduser(text)) if is_path else text)
    if "schema_registry" in body:
        [location] = with_schema_registry([location], body["schema_registry"])
    if location.secrets and addresses.ORIGIN not in location.settings:
        raise InputError("A password does not belong in this file. Name a variable, as in user:${DB_PASSWORD}@host.")
    if registry.source_traits(location.kind).has_databases and not addresses.parse(location.uri).path:
        raise InputError("Each database is a source of its own. End the location with its name.")
    return location
