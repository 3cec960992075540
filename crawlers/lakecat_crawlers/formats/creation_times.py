"""The time of a raster or a point cloud that does not say when it was taken."""

from datetime import UTC, datetime

from lakecat_crawlers.common.file_names import is_dated, scene_day
from lakecat_crawlers.formats.data_file import DataFile
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.sidecars.values import period

# Writers with no clock leave 1970, or 1980 if they count in GPS time.
_EARLIEST = datetime(1981, 1, 1, tzinfo=UTC)


def with_likely_time(summary: FileSummary, file: DataFile, created_on: str | None = None) -> FileSummary:
    """The day in the name of its scene's folder. Only where its path has no date does the day of its creation count.

    The catalog itself reads the dates in the names of files and in partitions.
    """
    if summary.time or summary.metadata.time_start or summary.metadata.time_end:
        return summary
    *folders, name = filter(None, [file.root.rpartition("/")[2] or "/", *file.entry.path.split("/")])
    day = None if scene_day(name) else next(filter(None, map(scene_day, reversed(folders))), None)
    if not (day or created_on) or (not day and any(map(is_dated, (*folders, name)))):
        return summary
    start, end = period(day or created_on)
    if not (start and end and (day or _EARLIEST <= start <= datetime.now(UTC))):
        return summary
    return summary._replace(metadata=summary.metadata._replace(time_start=start, time_end=end))
