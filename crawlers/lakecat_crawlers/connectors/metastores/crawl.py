"""Crawls a metastore: lists its tables, and reads the files of those that have changed."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from lakecat_crawlers.common.addresses import uri_below
from lakecat_crawlers.common.errors import raise_if_interrupted
from lakecat_crawlers.common.text import first_line
from lakecat_crawlers.connectors.metastores import contents, records
from lakecat_crawlers.connectors.metastores.client import Client, GoneError, Table
from lakecat_crawlers.connectors.metastores.contents import Contents
from lakecat_crawlers.connectors.metastores.hive_tables import HiveTables
from lakecat_crawlers.connectors.metastores.state import State
from lakecat_crawlers.databases.engine import Levels
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.formats.inspection import why_unreadable
from lakecat_crawlers.records import (
    CrawlJob,
    DatasetRecord,
    Notice,
    Problem,
    Record,
    RefusedError,
    SourceError,
    Tally,
    Unchanged,
)
from lakecat_crawlers.records.names import dotted, undotted
from lakecat_crawlers.stores.any_storage import AnyStorage
from lakecat_crawlers.workers.pool import in_threads

# The listings of one batch are all in memory at once.
_TABLES_AT_ONCE, _TABLES_IN_A_BATCH = 8, 64
_DEEPEST_NAMESPACE = 16


def crawl(job: CrawlJob, client: Client) -> Iterator[Record]:
    with closing(HiveTables(job)) as hive_tables:
        yield from _Crawl(job, client, hive_tables).records()


class _Found(NamedTuple):
    """How far the look at one table got. With no `table` and no `why_unread`, it is gone."""

    table: Table | None = None
    contents: Contents | None = None
    record: DatasetRecord | None = None
    why_unread: str | None = None


class _Crawl:
    def __init__(self, job: CrawlJob, client: Client, hive_tables: HiveTables) -> None:
        self._job, self._client, self._hive_tables = job, client, hive_tables
        self._selection, self._storage = Selection(job.options, [dotted(job.name)]), AnyStorage(job.options)
        self._known = {path: one for path, one in job.memory.datasets().items() if one.is_active}
        self._memos = job.memory.memos([path for path, one in self._known.items() if traits_of(one.format).table_log])
        before = State.from_json(job.memory.source_memo())
        self._state = replace(before, fingerprints={p: n for p, n in before.fingerprints.items() if p in self._known})
        self._read = self._catalogued = 0

    def records(self) -> Iterator[Record]:
        job, client, listed = self._job, self._client, []
        refusals: dict[Levels, RefusedError] = {}
        for namespace in self._namespaces((), refusals):
            try:
                listed += client.tables(namespace)
            except RefusedError as error:
                refusals[namespace] = error
        for namespace, refusal in refusals.items():
            if self._selection.selects(namespace) and not isinstance(refusal, GoneError):
                message = f"The namespace cannot be listed: {refusal}."
                yield Problem("unreadable", uri_below(client.uri, *namespace), message)

        yield from (Unchanged(path) for path in self._known if not self._is_in_scope(undotted(path)))
        # A listing leaves out what the user may no longer see, so a table is asked for before it counts as gone.
        unlisted = () if job.allow_empty else map(undotted, self._known)
        wanted = sorted(one for one in {*listed, *unlisted} if self._is_in_scope(one) and self._selection.selects(one))
        count = 0
        for start in range(0, len(wanted), _TABLES_IN_A_BATCH):
            job.progress(start, len(wanted))
            batch = wanted[start : start + _TABLES_IN_A_BATCH]
            for levels, found in zip(batch, in_threads(self._look_at, batch, _TABLES_AT_ONCE), strict=True):
                count += bool(found.table or found.why_unread)
                yield from self._records_of(levels, found)

        if not client.scope:
            yield from self._selection.notices()
        elif not count:
            yield Notice(f"No table was found in {uri_below(client.uri, *client.scope)}. Check the spelling.")
        self._state.identity = client.identity() or self._state.identity
        yield Tally(count, self._read, self._catalogued, memo=self._state.as_json())

    def _is_in_scope(self, levels: Levels) -> bool:
        """True for a namespace that holds the scope, too."""
        return all(one == other for one, other in zip(levels, self._client.scope, strict=False))

    def _namespaces(self, parent: Levels, refusals: dict[Levels, RefusedError]) -> list[Levels]:
        try:
            inner = self._client.namespaces(parent) if len(parent) < _DEEPEST_NAMESPACE else []
        except RefusedError as error:
            if not parent:
                raise SourceError(f"{self._client.uri} cannot be listed: {error}.") from None
            inner, refusals[parent] = [], error
        return [found for one in filter(self._is_in_scope, inner) for found in (one, *self._namespaces(one, refusals))]

    def _look_at(self, levels: Levels) -> _Found:
        """This runs in threads. Plain files are left for the worker processes to read."""
        try:
            table = self._client.table(levels)
        except GoneError:
            return _Found()
        except RefusedError as error:
            return _Found(why_unread=f"The table cannot be read: {error}.")
        if not table.location:
            return _Found(table, record=records.declared(table, self._client.uri))
        try:
            found = contents.find(table, self._client, self._storage)
            if self._is_unchanged(dotted(*levels), found) or not traits_of(found.format).table_log:
                return _Found(table, found)
            return _Found(table, found, records.of_logged_table(found, self._memos, self._job.time_limit))
        except Exception as error:
            return _Found(table, why_unread=_cause(error))

    def _is_unchanged(self, path: str, found: Contents) -> bool:
        return self._state.fingerprints.get(path) == found.fingerprint and not (self._job.reread or self._job.exact)

    def _records_of(self, levels: Levels, found: _Found) -> Iterator[Record]:
        path, fingerprints, (table, files, record, why) = dotted(*levels), self._state.fingerprints, found
        if files and self._is_unchanged(path, files):
            self._catalogued += 1
            yield Unchanged(path)
            return
        if files and not record:
            try:
                record = self._hive_tables.record(files)
            except Exception as error:
                why = _cause(error)
        if why and table and path not in fingerprints:
            record = records.declared(table, self._client.uri)
            record = replace(record, problems=[Problem("partial", record.uri, f"Its files are not read. {why}")])
        elif why:
            known = self._known.get(path)
            yield Problem("unreadable", known.uri if known else uri_below(self._client.uri, *levels), why)
            yield from [Unchanged(path, is_unread=True)] if known else []
            fingerprints |= {path: None} if path in fingerprints else {}
        elif files and record:
            is_whole = all(problem.kind != "unreadable" for problem in record.problems)
            fingerprints[path] = files.fingerprint if is_whole else None
            self._read += 1
        else:
            fingerprints.pop(path, None)
        if record and table:
            self._catalogued += 1
            yield records.described(record, table)


def _cause(error: Exception) -> str:
    """A table's files can fail in any way, and must cost no more than that table."""
    raise_if_interrupted(error)
    is_plain = isinstance(error, OSError | RefusedError)
    return (f"It cannot be read: {first_line(error)}" if is_plain else why_unreadable(error)).rstrip(".") + "."
