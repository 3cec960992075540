"""Counts the files that no format reads, by folder and extension, so that answers can say what they lack."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import takewhile

from lakecat_crawlers.common.file_names import NO_EXTENSION, extension
from lakecat_crawlers.common.partitions import is_partition

# Beyond this many, the deepest folders are counted with their parents.
_MOST_GROUPS = 1000


class SkippedFiles:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._left_out: set[str] = set()

    def add(self, path: str, name: str = "", *, is_left_out: bool = False) -> None:
        """`name` is for a file that is a source of its own, whose path is empty."""
        self._counts[path.rpartition("/")[0], ending := extension(path or name) or NO_EXTENSION] += 1
        if is_left_out:
            self._left_out.add(ending)

    def update(self, other: "SkippedFiles") -> None:
        self._counts.update(other._counts)
        self._left_out |= other._left_out

    def by_extension(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (_, ending), count in self._counts.items():
            counts[ending] += count
        return counts

    def by_folder(self, scope: str, of_data: Collection[str] = ()) -> Iterator[tuple[str, str]]:
        """Each folder with a message. Partitions count with the folder that holds them, within the scope.

        `of_data` are the extensions that data files have too, so that no one is advised to exclude them.
        """
        shallowest = len(scope.split("/")) if scope else 0
        depth = max((folder.count("/") + 1 for folder, _ in self._counts), default=0)
        groups = self._grouped(self._counts, shallowest, depth)
        while len(groups) > _MOST_GROUPS and depth > shallowest:
            groups = self._grouped(groups, shallowest, depth := depth - 1)
        for (folder, ending), count in sorted(groups.items()):
            files = f"{count:,} {{}}file{'s' * (count > 1)}"
            what = f"{files.format('')} with no extension" if ending == NO_EXTENSION else files.format(f"{ending} ")
            why = ", though other files with that extension were" * (ending in of_data)
            why = ", because of the source's formats" if ending in self._left_out else why
            yield folder, f"{what} {'were' if count > 1 else 'was'} not catalogued{why}."

    @staticmethod
    def _grouped(counts: Counter[tuple[str, str]], shallowest: int, deepest: int) -> Counter[tuple[str, str]]:
        groups: Counter[tuple[str, str]] = Counter()
        for (folder, ending), count in counts.items():
            parts = folder.split("/")[:deepest]
            below = takewhile(lambda part: not is_partition(part), parts[shallowest:])
            groups["/".join([*parts[:shallowest], *below]), ending] += count
        return groups
