"""Downloads a catalog from whichever store holds it. Errors never repeat a URL's login or query."""

from pathlib import Path

from lakecat_crawlers.records import LocationError, SourceError
from lakecat_crawlers.stores.locations import Uri, shown


class AbsentError(SourceError):
    """There is no such file."""


class OutdatedError(SourceError):
    """The file is no longer the version that was to be replaced."""


def download(url: str, target: Path, known_version: str | None) -> str | None:
    """Makes one request. Returns the version that is now in `target`, or None if it is still the known one.

    `PassingError` means that the store cannot be reached.
    """
    uri = Uri.parse(url)
    if not (uri.store and uri.store.download) or shown(url) != url.partition("?")[0]:
        raise LocationError(
            "A catalog is a local file, or an s3://, gs://, az://, abfss:// or https:// URL with no login in it."
        )
    return uri.store.download(url, target, known_version)
