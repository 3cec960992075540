"""Crawls a lake in six steps: list, classify, compare, inspect, group and summarise."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from lakecat_crawlers.common import extras
from lakecat_crawlers.common.file_names import extension
from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.formats import all_formats, traits_of
from lakecat_crawlers.formats.inspection import ARCHIVED
from lakecat_crawlers.formats.layout import Note
from lakecat_crawlers.lake import vector_groups
from lakecat_crawlers.lake.bare_names import BareNames
from lakecat_crawlers.lake.checkpoint import Checkpoint
from lakecat_crawlers.lake.classification import Classification, classify, keep_formats
from lakecat_crawlers.lake.companions import Companions
from lakecat_crawlers.lake.comparison import Difference, compare, has_lost_data, note_listing_failures
from lakecat_crawlers.lake.dialects import StatedDialects
from lakecat_crawlers.lake.documents import Documents
from lakecat_crawlers.lake.grouping import TakenNames
from lakecat_crawlers.lake.inspector import Inspector
from lakecat_crawlers.lake.listing import PathFilter, list_files
from lakecat_crawlers.lake.manifest import ManifestEntry
from lakecat_crawlers.lake.membership import Membership
from lakecat_crawlers.lake.rules import Rules
from lakecat_crawlers.lake.sidecars import Sidecars
from lakecat_crawlers.lake.spark_sinks import SparkSinks
from lakecat_crawlers.lake.spill_file import SpillFile
from lakecat_crawlers.lake.standalone import StandaloneDatasets
from lakecat_crawlers.lake.state import Failures, KnownFiles, SourceState
from lakecat_crawlers.lake.summary import summarise
from lakecat_crawlers.records import (
    CrawlJob,
    DatasetRecord,
    KnownDataset,
    Notice,
    Problem,
    Record,
    Regrouped,
    SourceError,
    Tally,
    Unchanged,
)
from lakecat_crawlers.stores import AbsentError, Uri, open_storage
from lakecat_crawlers.stores.storage import Entry, Listing, Storage
from lakecat_crawlers.workers.pool import LocalPool, Pool

_ONLY_LISTED = 0x5EED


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


def _as_only_listed(entry: Entry) -> Entry:
    """With a fingerprint that does not match, so that the file is read as soon as its library is there."""
    return entry._replace(fingerprint=entry.fingerprint ^ _ONLY_LISTED)


def _has_only_listed(known: KnownFiles, entry: Entry) -> bool:
    file = known.files.get(entry.path)
    return file is not None and file[1:] == (entry.size, _as_only_listed(entry).fingerprint)


def _has_as_it_is(known: KnownFiles, entry: Entry) -> bool:
    """Whether the file is unchanged since it was listed, or since a colleague who has the library read it."""
    file = known.files.get(entry.path)
    return _has_only_listed(known, entry) or (file is not None and file[1:] == (entry.size, entry.fingerprint))


class _Crawl:
    def __init__(
        self, job: CrawlJob, storage: Storage, pool: Pool, checkpoint: Checkpoint, spill_file: SpillFile
    ) -> None:
        self._job, self._storage, self._spill_file = job, storage, spill_file
        self._cluster = pool if job.scheduler else None
        self._rules, self._failures = Rules(job.options, job.name, job.uri), Failures(job.uri)
        self._state = SourceState.from_json(job.memory.source_memo())
        self._companions = Companions(job, storage)
        self._sidecars = Sidecars(job, pool, self._companions, self._state)
        self._inspector = Inspector(job, storage, pool, checkpoint, spill_file, self._sidecars)
        self._sinks = SparkSinks(storage, self._state, self._failures)
        self._documents = Documents(job, storage, self._state)
        self._bare_names = BareNames(job, storage, self._state)
        self._dialects = StatedDialects(job)
        self._archived: dict[str, int] = {}

    def records(self) -> Iterator[Record]:
        job, state = self._job, self._state
        known = [KnownFiles(job, one) for one in all_formats() if one.traits.is_grouped]

        found = self._list_and_classify(self._documents.whole(self._scope(known)), known)
        self._documents.reserve(found)
        self._archived = {} if job.reread else state.archived
        state.archived = {path: one for path, one in state.archived.items() if not found.has_listed(path)}
        standalone = StandaloneDatasets(job, self._storage, found, state, self._archived, self._sidecars)
        note_listing_failures(found, known, standalone, self._failures)

        differences = {one: compare(one, found, state.other_formats, job.reread) for one in known}
        if standalone.has_lost_any() or any(has_lost_data(one, differences[one], found.scope) for one in known):
            self._refuse_sudden_emptiness(found)
        state.other_formats = {
            path: one for path, one in state.other_formats.items() if not is_within(path, found.scope)
        }

        present: set[str] = set()
        of_data: set[str] = set()
        catalogued, not_installed = 0, self._of_formats_not_installed()
        taken = {path for one in known for path in one.datasets} | not_installed.keys()
        for one in known:
            if not (one.datasets or found.to_group[one.format.name]):
                continue
            inspected = self._inspect(one, differences[one], found)
            reserved = standalone.reserved_paths(present) if one.format.traits.is_secondary else set()
            names = TakenNames(standalone.taken_paths(), by_other_formats=(taken | reserved) - one.datasets.keys())
            members = self._group(one, inspected, differences.pop(one), found, names)
            self._note_unread(one, members, found)
            listed = found.to_group[one.format.name]
            catalogued += len(listed) - len(listed.keys() & {*self._failures.files, *state.other_formats})
            # Free the listing first: summarising a million files needs the memory.
            inspected.clear()
            listed.clear()
            one.files = {}
            for record in self._summarise(one, members, names.by_standalone):
                if not isinstance(record, Regrouped):
                    present.add(record.path)
                    of_data.update(one.format.traits.extensions)
                yield record
            taken |= present

        self._bare_names.remember(found)
        self._documents.settle(found, self._failures)
        yield from standalone.records(self._inspector, present | not_installed.keys())
        yield from (Unchanged(path) for path, dataset in not_installed.items() if dataset.is_active)
        yield from self._failures.problems
        catalogued += self._count_others(found)
        for folder, message in found.skipped.by_folder(found.scope, of_data | {*map(extension, found.standalone)}):
            yield Problem("skipped", self._failures.uri(folder), message)
        yield from self._notices(found, standalone, not_installed)
        catalogued += standalone.files_catalogued
        skipped = found.skipped.by_extension()
        tally = standalone.database_tally or Tally(found.listed, self._inspector.files_read, catalogued, skipped)
        yield tally._replace(memo=state.as_json())

    def _scope(self, known: Sequence[KnownFiles]) -> str:
        """The part of the source to crawl. A part of a table means nothing without the table's log."""
        datasets, scope = self._job.memory.datasets(), self._job.scope
        around = (path for path, one in datasets.items() if scope and one.is_active and is_within(scope, path))
        scope = next((path for path in around if traits_of(datasets[path].format).table_log), scope)
        scope = self._sinks.whole(vector_groups.whole(scope, self._job))
        return min((one.recovery.whole(scope) for one in known), key=len, default=scope)

    def _list_and_classify(self, scope: str, known: Sequence[KnownFiles]) -> Classification:
        paths = PathFilter(self._rules, filter(None, (one.traits.table_log for one in all_formats())))
        try:
            listing = list_files(self._storage, scope, paths, self._cluster)
        except AbsentError as error:
            if not self._job.allow_empty:
                advice = "If it was deleted, pass --allow-empty" if self._job.memory.datasets() else "Check the address"
                raise SourceError(f"{error} {advice}.") from None
            listing = Listing()
        found = classify(listing, scope, paths, self._storage, self._job.uri)
        self._bare_names.sort(found, known)
        self._companions.attach(found, listing.entries if self._rules.selects_files else found.others)
        keep_formats(found, self._job.options.get("formats", ()), self._job.uri)
        spared = [] if self._job.regroup and not scope else self._state.rules_for_tables
        self._state.rules_for_tables = [rule for rule in spared if rule in self._rules.names()]
        vector_groups.gather(found, self._rules, self._state.rules_for_tables)
        self._sinks.drop_uncommitted(listing.entries, found)
        for name in [name for name in found.to_group if traits_of(name).infers_types]:
            found.to_group[name] = {
                path: self._dialects.fingerprinted(one) for path, one in found.to_group[name].items()
            }
        return found

    def _count_others(self, found: Classification) -> int:
        """Counts the files of no format as skipped, but for those that belong to data. Returns how many do."""
        claimed = {entry.path for own in found.companions.values() for entry in own} | self._sidecars.settled()
        skipped = [entry.path for entry in found.others if entry.path not in claimed]
        for path in skipped:
            found.skipped.add(path, self._job.uri)
        return len(found.others) - len(skipped)

    def _refuse_sudden_emptiness(self, found: Classification) -> None:
        if found.scope and not (found.listed or found.unlisted or self._job.allow_empty):
            place = self._failures.uri(found.scope)
            raise SourceError(f"{place} is suddenly empty or gone. If the data was deleted, pass --allow-empty.")

    def _of_formats_not_installed(self) -> dict[str, KnownDataset]:
        """A colleague's plugin has found these. They are not missing just because nothing here can read them."""
        datasets = self._job.memory.datasets()
        absent = {one.format for one in datasets.values()} - {one.name for one in all_formats()}
        return {path: one for path, one in datasets.items() if one.format in absent}

    def _inspect(self, known: KnownFiles, difference: Difference, found: Classification) -> dict[str, ManifestEntry]:
        archived = {one: ARCHIVED for one in difference.to_inspect if self._archived.get(one.path) == one.fingerprint}
        due = [entry for entry in difference.to_inspect if entry not in archived] if archived else difference.to_inspect
        traits = known.format.traits
        if traits.is_tiled and traits.library and not (self._cluster or extras.is_installed(traits.library)):
            due = [entry for entry in due if not _has_as_it_is(known, entry)]
        inspected, unreadable = self._inspector.inspect(known.format, due)
        others = list(difference.still_other_format)
        for entry, outcome in (unreadable | archived).items():
            is_named = known.format.recognises(self._failures.uri(entry.path))
            was_a_guess = entry.path not in known.files and (not is_named or traits.shares_extension)
            if outcome.is_other_format and (was_a_guess or _has_only_listed(known, entry)):
                others.append(entry)
            elif outcome.lacks_library and traits.is_tiled:
                if not _has_as_it_is(known, entry):
                    hint = Note("partial", outcome.reason)
                    inspected[entry.path] = self._inspector.listed(_as_only_listed(entry), hint)
            elif outcome == ARCHIVED and not was_a_guess:
                # One that was read before it was archived keeps its facts.
                if entry.path not in known.files or known.files[entry.path][1:] != (entry.size, entry.fingerprint):
                    inspected[entry.path] = self._inspector.listed(entry, Note("unreadable", ARCHIVED.reason))
            else:
                self._failures.add_file(entry.path, outcome.reason)
                if outcome == ARCHIVED:
                    self._state.archived[entry.path] = entry.fingerprint
        for entry in others:
            self._state.other_formats[entry.path] = entry.fingerprint
            if not self._documents.take(entry, unreadable.get(entry)):
                found.skip(entry.path, self._job.uri)
            if entry.path in known.files:  # it was listed while its library was lacking
                del found.to_group[known.format.name][entry.path]
                difference.vanished.append(entry.path)
        return inspected

    def _group(
        self,
        known: KnownFiles,
        inspected: dict[str, ManifestEntry],
        difference: Difference,
        found: Classification,
        names: TakenNames,
    ) -> Membership:
        members, failed = Membership(self._job, known, found, self._rules), self._failures.files
        members.update(inspected, difference.vanished, failed, self._state.rules, names)
        lacking = [file for path in sorted(members.changed) for file in members.manifests[path].lacking_statistics()]
        files, listed = (
            {file.path: file for file in lacking if file.path not in failed},
            found.to_group[known.format.name],
        )
        archived = set()
        for entry, outcome in self._inspector.restore_statistics(known.format, files, listed).items():
            if outcome == ARCHIVED:
                archived.add(entry.path)
            else:
                self._failures.add_file(entry.path, outcome.reason)
        for file in lacking:
            if file.statistics is None and file.path not in archived:
                file.fingerprint = None  # so that the next crawl reads it
        return members

    def _note_unread(self, known: KnownFiles, members: Membership, found: Classification) -> None:
        listed, state = found.to_group[known.format.name], self._state
        files = [
            path
            for path in self._failures.files | self._sinks.in_doubt
            if path in listed or path in known.files or known.format.recognises(path)
        ]
        others = {path: unread for path, unread in state.unread.items() if path not in known.datasets}
        state.unread = others | members.with_unread(files, state.unread)

    def _summarise(
        self, known: KnownFiles, members: Membership, superseded: set[str]
    ) -> Iterator[DatasetRecord | Unchanged | Regrouped]:
        active = {path for path, dataset in known.datasets.items() if dataset.is_active}
        unread = self._state.unread
        yield from (Unchanged(path, path in unread) for path in active - members.changed - superseded)
        for path in sorted(members.changed - superseded):
            if (manifest := members.manifests.pop(path)).files:
                manifest.fill_blocks(self._spill_file)
                record = summarise(manifest, known.format, self._job.uri, path in unread)
                if path not in active:
                    self._dialects.note_guesses(record, record.files[-1].path)
                yield known.recovery.without_old_news(record)
            elif path in members.emptied_by_moves:
                yield Regrouped(path)

    def _notices(
        self, found: Classification, standalone: StandaloneDatasets, not_installed: Mapping[str, KnownDataset]
    ) -> Iterator[Notice]:
        if not found.unlisted:
            for rule in self._rules.unmatched(standalone.matched_globs):
                if rule not in self._state.rules and not found.scope:
                    yield Notice(f"{rule} matches nothing. Globs start at {self._job.uri}.")
            self._state.rules = self._rules.names()
        for name in sorted({one.format for one in not_installed.values() if one.is_active}):
            yield Notice(f"No plugin for the format {name} is installed, so its datasets were left as they were.")
        if found.left_out:
            files = ", ".join(f"{count:,} {name}" for name, count in sorted(found.left_out.items()))
            command = f"lakecat crawl {shlex.quote(self._job.name)} --formats all"
            yield Notice(f"The source's formats leave out these files: {files}. To add them: {command}")
        yield from self._dialects.notices()
        yield from self._sinks.notices
        yield from self._sidecars.notices()
        if resumed := self._inspector.files_resumed:
            yield Notice(f"An earlier crawl was interrupted. The {resumed:,} footers that it had read were used.")
