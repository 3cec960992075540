"""Tells the format of files with no extension from their first bytes. Hive and Firehose write such files.

Most are Parquet, which is tried anyway. So that it costs those no second read, a folder's other new files are looked at
only if its largest is of another format.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from lakecat_crawlers.common import extras
from lakecat_crawlers.common.file_names import extension
from lakecat_crawlers.formats import HEAD_BYTES, all_formats, is_among
from lakecat_crawlers.lake.classification import Classification
from lakecat_crawlers.lake.state import KnownFiles, SourceState
from lakecat_crawlers.records import CrawlJob
from lakecat_crawlers.stores.storage import ArchivedError, CredentialsError, Entry, OutageError, Storage, StorageError
from lakecat_crawlers.workers.pool import in_threads

_USUAL, _USUAL_START = "parquet", b"PAR1"
# This format tells records from documents itself.
_JSON, _JSON_START = "json", re.compile(rb"\s*(?:\[\s*)?\{")
_NO_FORMAT = ""


class BareNames:
    def __init__(self, job: CrawlJob, storage: Storage, state: SourceState) -> None:
        self._job, self._storage, self._state = job, storage, state
        self._formats = [
            one
            for one in all_formats()
            if one.traits.may_lack_extension
            and one.traits.is_grouped
            and (not one.traits.library or extras.is_installed(one.traits.library))
        ]
        self._found: dict[Entry, str] = {}

    def sort(self, found: Classification, known: Sequence[KnownFiles]) -> None:
        """Moves each of them to the files of its format."""
        usual = found.to_group[_USUAL]
        bare = [entry for path, entry in usual.items() if not path.endswith(".parquet") and not extension(path)]
        bare += (entry for entry in found.others if entry.path.endswith(".gz") and not extension(entry.path[:-3]))
        with_files = [one for one in known if one.files]
        new = [entry for entry in bare if entry.path and not self._recall(entry, with_files) and entry.size]
        with suppress(OutageError, CredentialsError):  # the next step meets the same, and reports it
            self._look_into(new)

        moved = {entry: name for entry, name in self._found.items() if name not in (_USUAL, _NO_FORMAT)}
        for entry, name in moved.items():
            usual.pop(entry.path, None)
            found.to_group[name][entry.path] = entry
        found.others = [entry for entry in found.others if entry not in moved] if moved else found.others

    def remember(self, found: Classification) -> None:
        """Only the files that are in no dataset, so that an unchanged crawl opens none."""
        wanted, state = self._job.options.get("formats"), self._state
        state.bare_names = {path: one for path, one in state.bare_names.items() if not found.has_listed(path)} | {
            entry.path: [entry.fingerprint, name]
            for entry, name in self._found.items()
            if not name or entry.path in state.other_formats or not is_among(name, wanted)
        }

    def _recall(self, entry: Entry, known: Sequence[KnownFiles]) -> bool:
        """Notes the format that the file had, and says whether that settles it."""
        if owner := next((one for one in known if entry.path in one.files), None):
            if owner.format.name == _USUAL:
                return True
            self._found[entry] = owner.format.name
            return owner.files[entry.path].size_bytes == entry.size and not self._job.reread
        fingerprint, name = self._state.bare_names.get(entry.path, [None, _NO_FORMAT])
        if is_same := fingerprint == entry.fingerprint and not self._job.reread:
            self._found[entry] = name
        return is_same

    def _look_into(self, entries: Iterable[Entry]) -> None:
        by_folder = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: -entry.size):
            by_folder[entry.path.rpartition("/")[0]].append(entry)
        self._look_at([largest for largest, *_ in by_folder.values()])
        others = ((self._found.get(largest), one) for largest, *rest in by_folder.values() for one in rest)
        self._look_at([one for usual, one in others if usual != _USUAL or one in self._found])

    def _look_at(self, entries: Sequence[Entry]) -> None:
        for entry, name in zip(entries, in_threads(self._format, entries, self._storage.parallel_reads), strict=True):
            if name:
                self._found[entry] = name
                self._state.other_formats.pop(entry.path, None)
            elif name is not None:  # a damaged file stays what it was
                self._found.setdefault(entry, _NO_FORMAT)

    def _format(self, entry: Entry) -> str | None:
        try:
            head = self._storage.read(entry, 0, min(entry.size, HEAD_BYTES))
            if entry.path.endswith(".gz"):
                return _JSON if _JSON_START.match(zlib.decompressobj(31).decompress(head, HEAD_BYTES)) else _NO_FORMAT
        except OutageError:
            raise
        except ArchivedError:
            self._state.archived[entry.path] = entry.fingerprint
            return _NO_FORMAT
        except StorageError:
            return None
        except zlib.error:
            return _NO_FORMAT
        if head.startswith(_USUAL_START):
            return _USUAL
        fitting = (one.name for one in self._formats if one.recognises_content(head))
        return _JSON if _JSON_START.match(head) else next(fitting, _NO_FORMAT)
