"""Crawls the collections of a STAC API, and reads their items as rows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from lakecat_crawlers.common.addresses import uri_below
from lakecat_crawlers.common.text import parse_instant
from lakecat_crawlers.connectors.stac_api.client import Client
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.formats.stac.documents import Document, member, text
from lakecat_crawlers.formats.stac.items import Items, item_tables, last_changed
from lakecat_crawlers.records import CrawlJob, DatasetRecord, Notice, Problem, Record, SourceError, Tally, Unchanged
from lakecat_crawlers.records.names import dotted
from lakecat_crawlers.rows.reader import RowReader

# Public APIs have collections of tens of millions.
MOST_ITEMS = 10_000
_NEVER = datetime.fromtimestamp(0, UTC)


def crawl(job: CrawlJob) -> Iterator[Record]:
    client, selection = Client(job.uri, job.settings), Selection(job.options, [dotted(job.name)])
    listed = {name: one for one in client.collections() if (name := text(one.get("id")))}
    wanted = {
        "" if client.collection else dotted(name): one for name, one in listed.items() if selection.selects([name])
    }
    known = {path for path, one in job.memory.datasets().items() if one.is_active}
    memos, catalogued = job.memory.memos(known), 0
    for done, (path, collection) in enumerate(wanted.items()):
        job.progress(done, len(wanted))
        place = "" if client.collection else uri_below("collections", collection["id"])
        uri = f"{job.uri}/{place}".removesuffix("/")
        try:
            yield from _records(job, client, collection, path, place, memos.get(path))
            catalogued += 1
        except SourceError as error:
            problem = Problem("unreadable", uri, f"Its items cannot be listed: {error}")
            yield from (
                (problem, Unchanged(path, True)) if path in known else [_declared(collection, path, uri, problem)]
            )
    yield from selection.notices()
    yield Tally(len(listed), len(wanted), catalogued)


def _records(
    job: CrawlJob, client: Client, collection: Document, path: str, place: str, memo: str | None
) -> Iterator[Record]:
    """Some of a collection's items would place it wrongly, so one with too many keeps only its own extent."""
    most, uri = int(job.settings.get("max_items") or MOST_ITEMS), f"{job.uri}/{place}".removesuffix("/")
    items, seen, stamps = Items(collection), set[str](), []
    for page in client.item_pages(collection["id"]):
        matched = page.get("numberMatched", member(page, "context", "matched"))
        matched = matched if type(matched) is int and 0 <= matched < 2**63 else None
        if max(matched or 0, len(seen | {str(one.get("id")) for one in page["features"]})) > most:
            yield replace(_declared(collection, path, uri), row_count=matched, row_count_is_exact=False)
            advice = "Raise ?max_items=, or narrow it with ?bbox= or ?datetime="
            yield Notice(f"{uri} has more than {most:,} items, so it is placed by its own extent. {advice}.")
            return
        for item in page["features"]:
            # An item comes twice if others are added while its collection is being paged through.
            if (name := str(item.get("id"))) not in seen:
                seen.add(name)
                stamps.append(stamp := last_changed(item))
                written_at = stamp or parse_instant(text(member(item, "properties", "datetime"))) or _NEVER
                items.add(item, uri_below(f"{place}/items".lstrip("/"), name), len(json.dumps(item)), written_at)
    now, is_new = datetime.now(UTC), items.files and memo != str(items.digest)
    latest = max((min(stamp, now) for stamp in stamps if stamp), default=None)
    arrived_at = latest or (now if memo else None)
    record = replace(items.record(path, "stac", uri), modified_at=latest)
    if not items.files and client.is_filtered:  # the collection's own extent is then known to be wrong
        record = replace(record, extents=[])
    yield replace(record, arrivals=[arrived_at] if is_new and arrived_at else [])


def _declared(collection: Document, path: str, uri: str, *problems: Problem) -> DatasetRecord:
    """What the collection says of itself. Its items' properties are not known."""
    return replace(Items(collection).record(path, "stac", uri, problems), row_count=None, file_count=None)


class ApiRows(RowReader):
    def read_batches(self, names: Sequence[str]) -> Iterator[Any]:
        return item_tables(self._items(), self.types, names)

    def _items(self) -> Iterator[Document]:
        stored, seen = self.stored, set[str]()
        most = int(stored.settings.get("max_items") or MOST_ITEMS)
        for page in Client(stored.source_uri, stored.settings).item_pages(unquote(stored.uri.rpartition("/")[2])):
            fresh = {name: item for item in page["features"] if (name := str(item.get("id"))) not in seen}
            seen |= fresh.keys()
            if max(len(seen), stored.row_count or 0) > most:
                raise SourceError(f"It has more than {most:,} items. Crawl its source with a higher ?max_items=")
            yield from fresh.values()
