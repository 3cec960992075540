"""Finds what belongs to each data file: its companions, such as a world file, and the sidecars that may describe it."""

import json
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from lakecat_crawlers.common.file_names import extension
from lakecat_crawlers.common.paths import joined
from lakecat_crawlers.formats import FORMATS
from lakecat_crawlers.formats.file_set import existing
from lakecat_crawlers.formats.protocol import AnyFormat
from lakecat_crawlers.formats.sidecars import sidecar_paths
from lakecat_crawlers.lake.classification import Classification
from lakecat_crawlers.records import CrawlJob
from lakecat_crawlers.stores import Uri, open_storage
from lakecat_crawlers.stores.storage import Entry, Storage

_SIDECAR_ENDINGS = frozenset(map(extension, sidecar_paths("a.b")))
_OF_FOLDER = "metadata.xml"


class Companions:
    """They are read from `storage`, at `root`. For a source that is one file, that is the folder around it."""

    def __init__(self, job: CrawlJob, storage: Storage) -> None:
        self.storage, self.root, self.found = storage, job.uri, Classification("", {}, {})
        self._job, self._own_storage, self._name = job, storage, ""

    def attach(self, found: Classification, beside: Sequence[Entry]) -> None:
        """Fills `found` in. A grouped file's fingerprint then changes with those of the files that belong to it."""
        self.found = found
        formats = [(one, files) for name, files in found.to_group.items() if files and (one := FORMATS.get(name))]
        # The log of a table says all there is to say of it.
        standalone = {path: one.format for path, one in found.standalone.items() if not _has_log(one.format)}
        named = next((one for one, files in formats if found.scope in files), standalone.get(found.scope))
        if named and not named.traits.table_log:
            self._look_beside(found.scope, named)
        elif beside := [*beside, *(entry for path in standalone for entry in _own_documents(found, path))]:
            everything, documents = _Index(beside), _Index(e for e in beside if extension(e.path) in _SIDECAR_ENDINGS)
            for data_format, files in formats:
                if data_format.companions(next(iter(files))):
                    found.companions.update(everything.matching(files, data_format.companions))
                found.sidecars.update(documents.matching(files, sidecar_paths))
                if data_format.traits.is_tiled:
                    for path, entries in documents.of_folders(files):
                        own = found.sidecars.setdefault(path, [])
                        own += [entry for entry in entries if entry not in own]
            found.sidecars.update(documents.matching(standalone, sidecar_paths))
        for data_format, files in formats:
            if data_format.traits.needs_companion:
                for path in files.keys() - found.companions.keys():
                    del files[path]
                    found.skip(path, self._job.uri)
            for path in files.keys() & (found.companions.keys() | found.sidecars.keys()):
                files[path] = self._toggled(files[path])

    def to_inspect(self, batch: Sequence[Entry]) -> tuple[Storage, str, Sequence[Entry], dict[str, list[Entry]]]:
        """Where the files are, the files with their own fingerprints, and their companions."""
        companions = self.found.companions
        if companions or self.found.sidecars:
            batch = list(map(self._toggled, batch))
        if self._name and companions:
            return self.storage, self.root, [batch[0]._replace(path=self._name)], {self._name: companions[""]}
        beside = {entry.path: companions[entry.path] for entry in batch if entry.path in companions}
        return self._own_storage, self._job.uri, batch, beside

    def _toggled(self, entry: Entry) -> Entry:
        """Adds the fingerprints of what belongs to the file to its own, or takes them out again."""
        own = [*self.found.companions.get(entry.path, ()), *self.found.sidecars.get(entry.path, ())]
        return entry._replace(fingerprint=entry.fingerprint ^ fingerprint_of(own)) if own else entry

    def _look_beside(self, path: str, data_format: AnyFormat) -> None:
        """A file that was named was listed alone. A server is not asked for documents outside the source."""
        companions = data_format.companions if data_format.traits.is_grouped else lambda _: ()
        has_sidecars = bool(path) or Uri.parse(self.root).is_local
        if not path and (has_sidecars or companions(self.root)):
            folder, _, self._name = self.root.rpartition("/")
            self.root = folder or "/"
            self.storage = open_storage(self.root, self._job.options)
        shared = _of_folder(path.rpartition("/")[0]) if path and data_format.traits.is_tiled else []
        if own := existing(companions(path or self._name), self.storage):
            self.found.companions[path] = own
        if has_sidecars and (own := existing([*sidecar_paths(path or self._name), *shared], self.storage)):
            self.found.sidecars[path] = own


class _Index:
    """Finds files by name. Those that belong to a data file start as its name does, which rules most out at once."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {entry.path: entry for entry in entries}
        self._sorted = sorted(self._entries)

    def matching(
        self, paths: Iterable[str], names: Callable[[str], Sequence[str]]
    ) -> Iterator[tuple[str, list[Entry]]]:
        for path in paths if self._entries else ():
            dot = path.find(".", path.rfind("/") + 1)
            start = path[:dot] if dot > 0 else path
            at = bisect_left(self._sorted, start)
            if at < len(self._sorted) and self._sorted[at].startswith(start) and (own := self._among(names(path))):
                yield path, own

    def of_folders(self, paths: Iterable[str]) -> Iterator[tuple[str, list[Entry]]]:
        for path in paths if self._entries else ():
            if own := self._among(_of_folder(path.rpartition("/")[0])):
                yield path, own

    def _among(self, names: Sequence[str]) -> list[Entry]:
        return [self._entries[name] for name in names if name in self._entries]


def _of_folder(folder: str) -> list[str]:
    """The documents that describe all the tiles in a folder: `ortho/metadata.xml` and `ortho/ortho.xml`."""
    own = [f"{folder.rpartition('/')[2]}.xml"] if folder else []
    return list(map(partial(joined, folder), dict.fromkeys([_OF_FOLDER, *own])))


def _own_documents(found: Classification, path: str) -> Iterator[Entry]:
    """A Shapefile counts its sidecars among its parts."""
    one = found.standalone[path]
    return (
        entry
        for entry in one.entries[1:]
        if extension(entry.path) in _SIDECAR_ENDINGS and not one.format.traits.table_log
    )


def _has_log(data_format: AnyFormat) -> bool:
    return bool((log := data_format.traits.table_log) and log.folder)


def fingerprint_of(entries: Sequence[Entry]) -> int:
    """Zero for none, so that it changes no other fingerprint."""
    listed = sorted((entry.path.rpartition("/")[2].lower(), entry.size, entry.fingerprint) for entry in entries)
    return zlib.crc32(json.dumps(listed).encode()) if listed else 0
