"""The dialects that a source states for some of its files, and advice on those that had to be guessed."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lakecat_crawlers.common.decoding import encoding_notice, is_unicode
from lakecat_crawlers.common.paths import with_ancestors
from lakecat_crawlers.lake.rules import Glob
from lakecat_crawlers.records import CrawlJob, DatasetRecord, Notice
from lakecat_crawlers.stores.storage import Entry


class StatedDialects:
    def __init__(self, job: CrawlJob) -> None:
        stated = sorted(job.options.get("dialects", {}).items(), key=lambda item: len(item[0]))
        self._stated = [(Glob(text, job.name, job.uri), dialect) for text, dialect in stated]
        self._encoding, self._file_name = job.options.get("encoding"), job.uri.rpartition("/")[2]
        # Advice with a gap for a dataset's URI, and the URI.
        self.guesses: list[tuple[str, str]] = []

    def of(self, path: str) -> dict[str, Any]:
        """A glob may match the file or a folder above it. Where two disagree, the longer one holds."""
        if not self._stated:
            return {}
        places = with_ancestors(path or self._file_name)
        return {
            key: value for glob, own in self._stated if any(map(glob.matches, places)) for key, value in own.items()
        }

    def fingerprinted(self, entry: Entry) -> Entry:
        """So that the file is read again when what is stated of it changes."""
        if not ((dialect := self.of(entry.path)) or self._encoding):
            return entry
        stated = json.dumps([dialect, self._encoding], sort_keys=True)
        return entry._replace(fingerprint=entry.fingerprint ^ zlib.crc32(stated.encode()))

    def note_guesses(self, record: DatasetRecord, path: str) -> None:
        """`path` is that of one of the dataset's files."""
        dialect, stated = record.dialect or {}, self.of(path)
        if dialect.get("header") is False and "header" not in stated:
            advice = (
                "{} seems to have no header, so its columns are numbered. "
                "If it has one, set `header: true` under the source's `dialects` in lakecat.yaml."
            )
            self.guesses.append((advice, record.uri))
        if not (is_unicode(encoding := dialect.get("encoding", "utf-8")) or self._encoding or "encoding" in stated):
            self.guesses.append((encoding_notice("{}", encoding), record.uri))


def advice_on(guesses: Iterable[tuple[str, str]]) -> Iterator[Notice]:
    by_advice = defaultdict(list)
    for advice, uri in sorted(guesses):
        by_advice[advice].append(uri)
    for advice, (first, *others) in by_advice.items():
        yield Notice(advice.format(first + f" (like {len(others):,} more)" * bool(others)))
