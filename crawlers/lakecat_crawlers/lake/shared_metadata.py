"""What can be said of a dataset, from what is said of each of its files."""

from collections import Counter
from collections.abc import Iterable

from lakecat_crawlers.records import Metadata

_MOST_KEYWORDS, _MOST_CREDITS = 100, 10


def shared_metadata(of_files: Iterable[Metadata]) -> Metadata:
    counts = Counter(of_files)

    def stated(name: str) -> Counter[str]:
        found: Counter[str] = Counter()
        for metadata, files in counts.items():
            found.update({value: files} if (value := getattr(metadata, name)) else ())
        return found

    def of_most(name: str) -> str | None:
        """One tile's title is not that of the whole."""
        found = stated(name)
        return next((value for value, files in found.most_common(1) if 2 * files > found.total()), None)

    keywords = Counter(word for metadata in counts for word in metadata.keywords)
    timed = [metadata for metadata in counts if metadata.time_start or metadata.time_end]
    starts = [metadata.time_start for metadata in timed if metadata.time_start]
    ends = [metadata.time_end for metadata in timed if metadata.time_end]
    return Metadata(
        title=of_most("title"),
        abstract=of_most("abstract"),
        keywords=tuple(word for word, _ in keywords.most_common(_MOST_KEYWORDS)),
        # Whoever uses all of it is bound by each.
        license=" AND ".join(sorted(stated("license"))) or None,
        attribution="; ".join(sorted(text for text, _ in stated("attribution").most_common(_MOST_CREDITS))) or None,
        time_start=min(starts, default=None) if len(starts) == len(timed) else None,
        time_end=max(ends, default=None) if len(ends) == len(timed) else None,
        resolution_metres=max(filter(None, (metadata.resolution_metres for metadata in counts)), default=None),
    )
