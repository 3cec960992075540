"""Crawls the formats that are not grouped: tables with a log, vector files and database files.

Each file or table is inspected whole whenever any part of it has changed, and gives its own records.
"""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from lakecat_crawlers.common import extras
from lakecat_crawlers.common.errors import raise_if_interrupted
from lakecat_crawlers.common.paths import is_within, joined
from lakecat_crawlers.common.text import first_line
from lakecat_crawlers.databases.inspection import InspectionRequest
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.formats import all_formats
from lakecat_crawlers.formats.data_file import OtherFormatError, UnreadableError
from lakecat_crawlers.formats.file_set import FileSet, companions_of
from lakecat_crawlers.formats.inspection import ARCHIVED, CrawlEndedError, why_unreadable
from lakecat_crawlers.formats.protocol import AnyFormat, FileSummary
from lakecat_crawlers.lake import vector_groups
from lakecat_crawlers.lake.classification import Classification, Standalone
from lakecat_crawlers.lake.companions import fingerprint_of
from lakecat_crawlers.lake.dialects import StatedDialects
from lakecat_crawlers.lake.inspector import Inspector
from lakecat_crawlers.lake.sidecars import Sidecars, described_records
from lakecat_crawlers.lake.state import SourceState
from lakecat_crawlers.records import (
    CrawlJob,
    DatasetRecord,
    Metadata,
    Notice,
    Problem,
    Record,
    RefusedError,
    Regrouped,
    SourceError,
    Tally,
    Unchanged,
)
from lakecat_crawlers.records.names import dotted
from lakecat_crawlers.stores import open_storage
from lakecat_crawlers.stores.storage import ArchivedError, CredentialsError, Storage


class _Outcome(NamedTuple):
    """`matched` holds the user's globs that matched a table inside a database."""

    records: list[Record]
    matched: frozenset[str] = frozenset()
    why_unreadable: str | None = None
    is_other_format: bool = False


_CRASHED = _Outcome([], why_unreadable="It is damaged: it crashes its reader")
_ARCHIVED = _Outcome([], why_unreadable=ARCHIVED.reason)


class StandaloneDatasets:
    """Files and tables are keyed by their path in the source. A database file has many datasets, and any other one."""

    def __init__(
        self,
        job: CrawlJob,
        storage: Storage,
        found: Classification,
        state: SourceState,
        archived: Mapping[str, int],
        sidecars: Sidecars,
    ) -> None:
        self._sidecars = sidecars
        self.matched_globs: set[str] = set()
        self.files_catalogued = 0
        self.database_tally: Tally | None = None
        self._job, self._storage, self._found, self._before = job, storage, found, state.standalone
        self._after = state.standalone = {path: one for path, one in self._before.items() if not found.has_listed(path)}
        self._archived_before, self._archived = archived, state.archived
        self._dialects = StatedDialects(job)
        self._stems: dict[str, str] = {}
        self._active: dict[str, list[str]] = defaultdict(list)
        formats = {one.name for one in all_formats() if not one.traits.is_grouped}
        for path, known in job.memory.datasets().items():
            if known.format in formats:
                place, self._stems[place] = self._origin(path, known.uri[len(job.uri) :].removeprefix("/"))
                self._active[place] += [path] if known.is_active else []

    def _origin(self, path: str, place: str) -> tuple[str, str]:
        """The file and the stem of a known dataset. A file's name may hold a # too."""
        for mark in (index for index, letter in enumerate(place) if letter == "#"):
            for table in (dotted(place[mark + 1 :]), place[mark + 1 :]):
                if f".{path}".endswith(f".{table}") and place[:mark] in (*self._found.standalone, *self._before, ""):
                    return place[:mark], path[: -len(table)].removesuffix(".")
        return place, path

    def taken_paths(self) -> set[str]:
        return {*self._tables(), *chain.from_iterable(self._active[path] for path in self._found.standalone)}

    def reserved_paths(self, grouped_paths: Collection[str]) -> set[str]:
        """The names that a secondary format must leave to these files."""
        found, stems = self._found.standalone, self._all_stems(grouped_paths)
        return {stem for path, stem in stems.items() if not found[path].format.traits.is_secondary}

    def has_lost_any(self) -> bool:
        return any(paths and self._is_gone(place) for place, paths in self._active.items())

    def has_any_within(self, folder: str) -> bool:
        return any(paths and is_within(place, folder) for place, paths in self._active.items())

    def records(self, inspector: Inspector, grouped_paths: Collection[str]) -> Iterator[Record]:
        job = self._job
        for place, paths in self._active.items():
            if place not in self._found.standalone and not self._is_gone(place):
                yield from (Unchanged(path, is_unread=place in self._found.broken) for path in paths)
        stems, due = self._all_stems(grouped_paths), []
        for path, one in sorted(self._found.standalone.items()):
            files, data_format = self._file_set(path, one, stems[path]), one.format
            state = [self._fingerprint(files), len(self._active[path])]
            yield from (Regrouped(dataset) for member in one.members for dataset in self._active[member])
            if state == self._before.get(path) and not (job.reread or job.exact or not path):
                self._note(files, state)
                yield from map(Unchanged, self._active[path])
            elif state[0] == self._archived_before.get(path):
                yield from self._records_of(data_format, files, _ARCHIVED)
            else:
                due.append((type(data_format), files))
        memos = job.memory.memos([dataset for _, files in due for dataset in self._active[files.path]]) if due else {}
        for _, files in due:
            files.request.memos.update({dataset: memos.get(dataset, "") for dataset in self._active[files.path]})
        parts = {files.path: self._parts(files) for _, files in due}
        tasks = [(format_class, part) for format_class, files in due for part in parts[files.path]]
        said = self._sidecars.read(part.path for _, part in tasks)
        outcomes = inspector.each(_inspect, tasks)
        for format_class, files in due:
            own = [_described(next(outcomes) or _CRASHED, said.get(part.path)) for part in parts[files.path]]
            is_group = self._found.standalone[files.path].members
            yield from self._records_of(
                format_class(), files, _joined(files, parts[files.path], own) if is_group else own[0]
            )
            if any(part.path in self._sidecars.to_retry for part in parts[files.path]):
                self._after.pop(files.path, None)

    def _parts(self, files: FileSet) -> list[FileSet]:
        """What is inspected one at a time: the members of a group, or else the files as a whole."""
        stem = files.request.stem
        members = [self._file_set(path, one, stem) for path, one in self._found.standalone[files.path].members.items()]
        memos = vector_groups.memos_of_members(files.request.memos.get(stem)) if members else {}
        for member in members:
            member.request.memos.update({stem: memos[member.path]} if member.path in memos else {})
        return members or [files]

    def _fingerprint(self, files: FileSet) -> int:
        paths = self._found.standalone[files.path].members or [files.path]
        sidecars = [entry for path in paths for entry in self._found.sidecars.get(path, ())]
        return _fingerprint(files, self._job) ^ fingerprint_of(sidecars)

    def _tables(self) -> list[str]:
        return [path for path, one in self._found.standalone.items() if one.format.traits.table_log]

    def _is_gone(self, place: str) -> bool:
        found = self._found
        return found.has_listed(place) and place not in found.standalone and place not in found.broken

    def _all_stems(self, grouped_paths: Collection[str]) -> dict[str, str]:
        """A file loses its extension, unless that would clash. A name once given stays."""
        found = self._found.standalone
        stems = {path: path for path in self._tables()} | {
            path: stem
            for path, stem in self._stems.items()
            if path in found and (stem not in grouped_paths or found[path].format.traits.is_database)
        }
        taken = {*grouped_paths, *stems.values()}
        claims = {
            path: (one.format.traits.is_secondary, one.format.stem(path) if one.name is None else one.name)
            for path, one in found.items()
            if path not in stems
        }
        wanted = Counter(claims.values())
        for path in sorted(claims, key=lambda path: (claims[path][0], path)):
            short = claims[path][1:] * (wanted[claims[path]] == 1)
            choices = chain(short, [path], (f"{path}~{number}" for number in count(2)))
            stems[path] = next(choice for choice in choices if choice not in taken)
            taken.add(stems[path])
        return stems

    def _file_set(self, path: str, found: Standalone, stem: str) -> FileSet:
        job, storage, root = self._job, self._storage, self._job.uri
        data_format, entries = found.format, found.entries
        if path == self._found.scope and not data_format.traits.table_log:
            # A file that was named was listed alone, without its companions.
            root, _, name = joined(job.uri, path).rpartition("/")
            root = root or "/"
            storage = open_storage(root, job.options)
            entries = [entries[0]._replace(path=name), *companions_of(name, data_format, storage)]
        # In a folder, --include chooses files.
        globs = {"exclude": job.options.get("exclude", ())} if path else job.options
        request = InspectionRequest(
            uri=joined(job.uri, path),
            selection=Selection(globs, [stem, f"{job.name}/{stem}"] if stem else [dotted(job.name)]),
            memos={},
            time_columns={name: column for name, column in job.memory.time_columns().items() if name.startswith(stem)},
            stem=stem,
            is_file=True,
            exact=job.exact,
            reread=job.reread,
        )
        return FileSet(
            storage,
            root,
            entries[0],
            job.options.get("encoding"),
            dialect=self._dialects.of(path),
            path=path,
            entries=entries,
            request=request,
            time_limit=job.time_limit,
        )

    def _records_of(self, data_format: AnyFormat, files: FileSet, outcome: _Outcome) -> Iterator[Record]:
        known, uri, why = self._active[files.path], files.request.uri, outcome.why_unreadable
        traits = data_format.traits
        if why and not files.path and (outcome.is_other_format or traits.is_database):
            raise SourceError(f"{uri}: {why.rstrip('.')}.")
        if outcome == _ARCHIVED:
            self._archived[files.path] = self._fingerprint(files)
            if not (known or traits.is_database):
                yield files.as_listed(data_format)
        if why and (known or not outcome.is_other_format):
            yield Problem("unreadable", uri, f"{why.rstrip('.')}.")
            yield from (Unchanged(path, is_unread=True) for path in known)
            return
        self.matched_globs |= outcome.matched
        datasets = [record for record in outcome.records if isinstance(record, DatasetRecord)]
        self._note(files, [self._fingerprint(files), len(datasets)])
        # What was read only in part is tried again next time, unless its format can do no better.
        is_partial = any(problem.kind == "partial" for dataset in datasets for problem in dataset.problems)
        can_do_better = is_partial and (traits.has_rows or traits.library)
        if can_do_better or any(isinstance(record, Problem) for record in outcome.records):
            del self._after[files.path]
        for record in outcome.records:
            if not isinstance(record, Tally):
                yield record
            elif not files.path:
                self.database_tally = record

    def _note(self, files: FileSet, state: list[int]) -> None:
        self._after[files.path] = state
        if state[1]:
            self.files_catalogued += len(self._found.standalone[files.path].entries)
        else:
            self._found.skip(files.path, files.request.uri)


def _described(outcome: _Outcome, said: Metadata | None) -> _Outcome:
    return outcome._replace(records=described_records(outcome.records, said)) if said else outcome


def _joined(group: FileSet, members: Sequence[FileSet], outcomes: Sequence[_Outcome]) -> _Outcome:
    """A member that cannot be read costs only itself."""
    datasets, others = {}, list[Record]()
    for member, outcome in zip(members, outcomes, strict=True):
        own = [record for record in outcome.records if isinstance(record, DatasetRecord)]
        others += (record for record in outcome.records if isinstance(record, Problem | Notice))
        if len(own) == 1:
            datasets[member.path] = own[0]
        elif own or (outcome.why_unreadable and not outcome.is_other_format):
            why = outcome.why_unreadable or "It has several layers, so --dataset cannot join it to other files"
            others.append(Problem("unreadable", member.request.uri, f"{why.rstrip('.')}."))
    is_whole = not any(isinstance(record, Problem) for record in others)
    if not datasets:
        return _Outcome(others + [Unchanged(path, is_unread=True) for path in group.request.memos if not is_whole])
    return _Outcome([vector_groups.joined_record(group.request, datasets, is_whole), *others])


def _inspect(task: tuple[type[AnyFormat], FileSet]) -> _Outcome:
    """This runs in the worker processes."""
    data_format, files = task[0](), task[1]
    try:
        if (library := data_format.traits.library) and not extras.is_installed(library):
            return _Outcome([files.unread(data_format, extras.how_to_get(library))])
        if isinstance(records := data_format.inspect(files), FileSummary):
            raise UnreadableError(f"The format {data_format.name} is not grouped, so it must return records")
        return _Outcome(list(records), frozenset(files.request.selection.matched))
    except CrawlEndedError:
        raise
    except CredentialsError as error:
        raise CrawlEndedError(f"No more files can be read: {error}.") from None
    except ArchivedError:
        return _ARCHIVED
    except (OSError, RefusedError) as error:
        return _Outcome([], why_unreadable=f"It cannot be read: {first_line(error)}")
    except Exception as error:
        raise_if_interrupted(error)
        return _Outcome([], why_unreadable=why_unreadable(error), is_other_format=isinstance(error, OtherFormatError))


def _fingerprint(files: FileSet, job: CrawlJob) -> int:
    """A number that changes with the files, and with any option that decides what is made of them."""
    listed = sorted((one.path.rpartition("/")[2], one.size, one.fingerprint) for one in files.entries if one.size)
    asked = [job.options.get("exclude"), job.time_limit, files.request.time_columns, files.request.stem]
    asked += filter(None, [files.encoding, files.dialect])
    return zlib.crc32(json.dumps([listed, asked]).encode())
