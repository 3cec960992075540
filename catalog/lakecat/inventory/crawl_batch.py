"""Scans sources one after the other, and saves those that were quick in one commit: it costs more than a small scan."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import duckdb

from lakecat.errors import CatalogError, InputError
from lakecat.inventory.checkpoints import discard_progress, progress_folder
from lakecat.inventory.crawler_state import StoredCrawlerState
from lakecat.inventory.placer import has_work_after, place_unread
from lakecat.inventory.report import CrawlProblem, SourceReport
from lakecat.inventory.scan import Scan, run_scan
from lakecat.inventory.scan_writer import record_scans
from lakecat.inventory.sources import Request, Source, find_target, known_sources, sources_around
from lakecat.store.commit import Commit
from lakecat.store.commit_kinds import CommitKind
from lakecat.store.file import CatalogFile
from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.connectors import registry
from lakecat_crawlers.records import Location, SourceError

Progress = Callable[[str, int, int], None]
WHAT_TO_NAME = "Name a folder, a file, s3://bucket/prefix, or a server as in postgresql://user@host/database."
# Once the scans that wait have taken this long, they are saved before the next one starts.
SAVE_AFTER_SECONDS = 20.0
# The commit of a scan of this many files tries each of these limits on DuckDB's memory, in megabytes, until one works.
LARGE_SCAN, MEMORY_LIMITS = 100_000, (150, 250, 1000)


def crawl_sources(
    file: CatalogFile, requests: Sequence[Request], progress: Progress, typed: Collection[str] = ()
) -> list[SourceReport]:
    """`typed` has the locations that the user has spelled out. After an error or an interrupt, the scans that were
    finished are still saved.
    """
    batch = _Batch(file, progress)
    try:
        with registry.crawling_several():
            for request in requests:
                batch.scan(request, any(is_within(request.location.uri, uri) for uri in typed))
    finally:
        batch.save()
    return [batch.reports[request.location] for request in requests]


@dataclass
class _Waiting:
    """`revision` says what the catalog had of the source when it was scanned."""

    request: Request
    scan: Scan
    revision: object
    saved_progress: Path


class _Batch:
    def __init__(self, file: CatalogFile, progress: Progress) -> None:
        self.reports: dict[Location, SourceReport] = {}
        self._file, self._progress = file, progress
        self._waiting: list[_Waiting] = []
        self._known: list[Source] = []

    def scan(self, request: Request, is_typed: bool) -> None:
        unsaved_seconds = sum(one.scan.duration_seconds for one in self._waiting)
        if unsaved_seconds >= SAVE_AFTER_SECONDS or self._depends_on_waiting(request):
            self.save()
        cursor = self._file.read() if self._file.exists() else None
        if not self._waiting:
            self._known = known_sources(cursor)
        target = find_target(request, self._known)
        source, before, _ = target
        # A location that the user has typed is accepted, unless it comes with settings that are someone else's.
        if before and not (
            is_typed and source.options.get("settings", {}).items() <= request.location.settings.items()
        ):
            try:
                before.require_accepted(self._file.trust)
            except SourceError as error:
                self.reports[request.location] = never_reached(source.name, source.kind, source.uri, str(error))
                return
        memory = StoredCrawlerState(cursor, source)
        revision, saved_progress = memory.revision(), progress_folder(self._file.sidecar, request, target)
        scan = run_scan(request, target, memory, saved_progress, partial(self._progress, source.name))
        if before is None and os.path.isfile(source.uri) and scan.tally and scan.tally.skipped:
            raise InputError(f"{source.uri} is no kind of data that lakecat reads. {WHAT_TO_NAME}")
        if scan.error and before is None:
            self.reports[request.location] = never_reached(source.name, source.kind, scan.uri, scan.error)
        else:
            scan.notices += _overlaps(scan, self._known) if before is None else ()
            self._waiting.append(_Waiting(request, scan, revision, saved_progress))

    def save(self) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            self._save(waiting)
        except Exception as error:
            if len(waiting) == 1 or isinstance(error, CatalogError) or waiting[0].request.location in self.reports:
                raise
            # What one plugin has found may be impossible to store. The sources before it are still saved.
            for one in waiting:
                self._save([one])

    def _depends_on_waiting(self, request: Request) -> bool:
        """Whether its scan, or its report, depends on what waits. A metastore's tables hide the datasets of lakes."""
        sources = [one.scan.target.source for one in self._waiting]
        kinds = {request.location.kind, *(one.kind for one in sources)}
        is_metastore = any(registry.source_traits(kind).is_metastore for kind in kinds)
        return is_metastore or bool(sources_around(request.location, sources))

    def _save(self, waiting: Sequence[_Waiting]) -> None:
        if not waiting:
            return
        file, (reports, may_be_placed) = self._file, self._commit_within_memory(waiting)
        self.reports |= {one.request.location: report for one, report in zip(waiting, reports, strict=True)}
        for one in (one for one in waiting if not one.scan.error):
            source, report = one.scan.target.source, self.reports[one.request.location]
            discard_progress(one.saved_progress)
            if may_be_placed:
                place_unread(file, source, one.scan.placements)
                report = _without_mended_problems(file, report)
            if source.options.get("footprints"):
                report = _with_footprints(file, one.request, report)
            self.reports[one.request.location] = report

    def _commit_within_memory(self, waiting: Sequence[_Waiting]) -> tuple[list[SourceReport], bool]:
        """Some of DuckDB's steps cannot spill. If one of those needs more, the write starts again with more."""
        is_large = sum(one.scan.size for one in waiting) >= LARGE_SCAN
        for megabytes in MEMORY_LIMITS if is_large else ():
            with suppress(duckdb.OutOfMemoryException):
                return self._commit(waiting, megabytes)
        return self._commit(waiting, None)

    def _commit(self, waiting: Sequence[_Waiting], megabytes: int | None) -> tuple[list[SourceReport], bool]:
        """Returns the reports, and whether any dataset may be left to place."""
        with self._file.write(CommitKind.CRAWL, *_arguments([one.request for one in waiting])) as commit:
            commit.limit_memory(megabytes)
            self._catch_up(commit, waiting)
            self._file.trust.add(filter(None, [one.scan.target.source.asks for one in waiting]))
            reports = record_scans(commit, [one.scan for one in waiting])
            self._file.derive(commit)
            return reports, has_work_after(commit)

    def _catch_up(self, commit: Commit, waiting: Sequence[_Waiting]) -> None:
        """If someone else got in first, starting from their result is quick. Under the lock it cannot happen twice."""
        sources = known_sources(commit.connection)
        for one in waiting:
            target = find_target(one.request, sources)
            memory = StoredCrawlerState(commit.connection, target.source)
            if (target, memory.revision()) != (one.scan.target, one.revision):
                progress = partial(self._progress, target.source.name)
                one.scan = run_scan(one.request, target, memory, one.saved_progress, progress)
                one.revision = memory.revision()


def _overlaps(scan: Scan, known: Sequence[Source]) -> Iterator[str]:
    """A notice for each known source whose files the new source has too."""
    new = scan.target.source
    for inner in (one for one in known if is_within(one.uri, new.uri) and new.traits.reads_files):
        folder = inner.uri[len(new.uri) :].lstrip("/")
        if any(is_within(path, folder) for path in scan.datasets.paths):
            yield (
                f"{folder} is also the source {inner.name!r}, so its datasets are in the catalog twice. "
                "Remove one of the two sources with `lakecat forget`."
            )


def _without_mended_problems(file: CatalogFile, report: SourceReport) -> SourceReport:
    """A glob in the YAML gives a new dataset its CRS only as the write ends."""
    query = "SELECT uri FROM lakecat_store.problem WHERE valid_to IS NULL AND kind = 'unplaced'"
    uris = {uri for (uri,) in file.read().execute(query).fetchall()}
    return replace(report, problems=tuple(one for one in report.problems if one.kind != "unplaced" or one.uri in uris))


def _with_footprints(file: CatalogFile, request: Request, report: SourceReport) -> SourceReport:
    """It may take long, so the crawl has been saved first."""
    from lakecat.inventory.footprints import find_footprints

    if (found := find_footprints(file, source=report.source)).rows:
        with file.write(CommitKind.PROFILE, request.location.uri, "--footprints") as commit:
            found.record(commit)
    failures = (f"{name} has no cover, so a search goes by its boxes: {why}" for name, why in found.failed.items())
    return replace(report, notices=(*report.notices, *failures))


def never_reached(name: str, kind: str, uri: str, error: str) -> SourceReport:
    """A mistyped bucket does not become a source, and so does not take the name that the right one needs."""
    problems = (CrawlProblem("listing", uri, error),)
    return SourceReport(name, kind, uri, "failed", 0, (), (), (), (), 0, 0, 0, {}, problems, (), 0)


def _arguments(requests: Sequence[Request]) -> list[str]:
    """Built from the parsed requests, which share their options, so that nothing else typed can get into the file."""
    request = requests[0]
    switches = {
        name: getattr(request, name)
        for name in ("name", "move", "regroup", "reread", "allow_empty", "exact", "clear_rules")
    }
    words = [one.location.uri for one in requests]
    for name, value in {**request.options, **switches}.items():
        flag = f"--{name.replace('_', '-')}"
        for item in value if isinstance(value, list) else [value]:
            words += [flag] if item is True else [flag, str(item)] if item else []
    return words
