"""Crawls a lake: lists it to the disk, divides it into parts that fit in memory, and adds up what their crawls find."""

import shlex
from collections.abc import Iterator
from contextlib import closing

from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.formats import all_formats, traits_of
from lakecat_crawlers.lake import dialects, sidecars, spark_sinks, vector_groups
from lakecat_crawlers.lake.checkpoint import Checkpoint
from lakecat_crawlers.lake.documents import Documents
from lakecat_crawlers.lake.listing import PathFilter, list_files
from lakecat_crawlers.lake.part_runner import PartRunner
from lakecat_crawlers.lake.parts import Lake
from lakecat_crawlers.lake.rules import Rules
from lakecat_crawlers.lake.spill_file import SpillFile
from lakecat_crawlers.lake.state import Failures, SourceState, of_formats_not_installed
from lakecat_crawlers.lake.totals import Totals
from lakecat_crawlers.records import CrawlJob, Notice, Problem, Record, SourceError
from lakecat_crawlers.stores import AbsentError, Uri, open_storage
from lakecat_crawlers.stores.storage import Storage
from lakecat_crawlers.workers.pool import LocalPool, Pool


def crawl(job: CrawlJob) -> Iterator[Record]:
    checkpoint = Checkpoint(job.saved_progress, is_local=Uri.parse(job.uri).is_local and not job.scheduler)
    storage = open_storage(job.uri, job.options)
    with closing(_pool(job)) as pool, closing(SpillFile()) as spill_file:
        try:
            yield from _Crawl(job, storage, pool, checkpoint, spill_file).records()
        except BaseException:
            checkpoint.flush()
            raise


def _pool(job: CrawlJob) -> Pool:
    if job.scheduler:
        from lakecat_crawlers.workers.cluster import ClusterPool

        return ClusterPool(job.scheduler)
    pool = LocalPool([module for one in all_formats() for module in one.traits.preloads])
    if not job.memory.datasets():
        pool.warm_up()
    return pool


class _Crawl:
    def __init__(
        self, job: CrawlJob, storage: Storage, pool: Pool, checkpoint: Checkpoint, spill_file: SpillFile
    ) -> None:
        self._job, self._storage, self._pool, self._checkpoint = job, storage, pool, checkpoint
        self._rules, self._failures = Rules(job.options, job.name, job.uri), Failures(job.uri)
        self._state = SourceState.from_json(job.memory.source_memo())
        self._paths, self._documents = PathFilter(self._rules), Documents(job, storage, self._state)
        self._lake = Lake(job, self._paths, spill_file)

    def records(self) -> Iterator[Record]:
        job, state, scope = self._job, self._state, self._scope()
        spared = [] if job.regroup and not scope else state.rules_for_tables
        state.rules_for_tables = [rule for rule in spared if rule in self._rules.names()]
        totals = Totals(SourceState(state.rules, state.rules_for_tables))

        self._list(scope)
        yield from self._crawl_parts(scope, totals)

        if scope and totals.has_lost_data and not (totals.listed or totals.unlisted or job.allow_empty):
            place = self._failures.uri(scope)
            raise SourceError(f"{place} is suddenly empty or gone. If the data was deleted, pass --allow-empty.")
        for path, reason in totals.unlisted.items():
            self._failures.add_folder(path, reason)
        yield from self._failures.problems
        for folder, message in totals.skipped.by_folder(scope, totals.data_extensions):
            yield Problem("skipped", self._failures.uri(folder), message)
        yield from self._notices(scope, totals)
        if not totals.unlisted:
            totals.state.rules = self._rules.names()
        yield totals.tally()

    def _scope(self) -> str:
        """The path to crawl: the one asked for, widened to all of any table, sink or collection that it cuts."""
        datasets, scope = self._job.memory.datasets(), self._job.scope
        around = (path for path, one in datasets.items() if scope and one.is_active and is_within(scope, path))
        scope = next((path for path in around if traits_of(datasets[path].format).table_log), scope)
        scope = spark_sinks.whole(vector_groups.whole(scope, self._job), self._state)
        return self._documents.whole(self._lake.recovery.whole(scope))

    def _list(self, scope: str) -> None:
        job = self._job
        try:
            for page in list_files(self._storage, scope, self._paths, self._pool if job.scheduler else None):
                self._lake.add_page(page)
        except AbsentError as error:
            if not job.allow_empty:
                advice = "If it was deleted, pass --allow-empty" if job.memory.datasets() else "Check the address"
                raise SourceError(f"{error} {advice}.") from None
        for batch in self._checkpoint.batches():
            self._lake.add_resumed(batch)

    def _crawl_parts(self, scope: str, totals: Totals) -> Iterator[Record]:
        lake, runner = self._lake, PartRunner(self._job, self._storage, self._pool, self._checkpoint)
        division = lake.divided(runner.part_size(lake.file_count), self._documents)
        parts, new_files = lake.parts(division, scope, self._state), [*map(lake.new_files, division)]
        for records, own in runner.run(parts, new_files, first_alone=lake.may_have_lost_a_mount):
            totals.add(own)
            lake.unlisted |= own.unlisted  # the later parts must know of a lost mount
            records.reverse()
            while records:  # popped, so that each is freed once the caller is done with it
                yield records.pop()

    def _notices(self, scope: str, totals: Totals) -> Iterator[Notice]:
        if scope and not (totals.listed or totals.unlisted or totals.has_lost_data or self._job.allow_empty):
            advice = "To crawl by a glob, use --include" if "*" in scope else "Check the spelling, and its case"
            yield Notice(f"No file was found in {self._failures.uri(scope)}. {advice}.")
        for rule in () if totals.unlisted or scope else self._rules.unmatched(()):
            if rule not in self._state.rules and rule not in totals.matched_rules:
                yield Notice(f"{rule} matches nothing. Globs start at {self._job.uri}.")
        for name in sorted({one.format for one in of_formats_not_installed(self._job).values() if one.is_active}):
            yield Notice(f"No plugin for the format {name} is installed, so its datasets were left as they were.")
        if totals.left_out:
            files = ", ".join(f"{count:,} {name}" for name, count in sorted(totals.left_out.items()))
            command = f"lakecat crawl {shlex.quote(self._job.name)} --formats all"
            yield Notice(f"The source's formats leave out these files: {files}. To add them: {command}")
        yield from dialects.advice_on(totals.guesses)
        yield from totals.notices
        yield from sidecars.notices_of(totals.unread_sidecars)
        if totals.resumed:
            yield Notice(
                f"An earlier crawl was interrupted. The {totals.resumed:,} footers that it had read were used."
            )
