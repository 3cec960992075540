"""The web as a store. It cannot be listed, so a location is one file, or a catalog to download."""

import re
import shutil
from pathlib import Path
from urllib.parse import quote

from lakecat_crawlers.common.credentials import name_without_credentials
from lakecat_crawlers.common.retries import PassingError
from lakecat_crawlers.records import LocationError
from lakecat_crawlers.stores import Store, Uri, canonical_uri, main_spelling, shown
from lakecat_crawlers.stores.web import answers
from lakecat_crawlers.stores.web.storage import ONE_FILE, WebStorage

_CATALOG_TIMEOUT_SECONDS = 20
_SERVER = re.compile(r"(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?")


def _download(url: str, target: Path, known_version: str | None) -> str | None:
    kind, _, value = (known_version or "").partition(" ")
    headers = {{"etag": "If-None-Match", "time": "If-Modified-Since"}[kind]: value} if value else {}
    with answers.get(url, headers, _CATALOG_TIMEOUT_SECONDS) as answer:
        if answer.status == 304:
            return None
        with target.open("wb") as file:
            shutil.copyfileobj(answer, file)
        if answer.length:
            raise PassingError(f"The download of {shown(url)} broke off.")
        return f"etag {etag}" if (etag := answer.headers["ETag"]) else f"time {answer.headers['Last-Modified'] or ''}"


def _respell(uri: Uri) -> Uri:
    host = uri.host.lower().removesuffix(":443" if uri.scheme == "https" else ":80")
    return Uri(uri.scheme, host, quote(uri.path, answers.URL_MARKS))


def _locate(uri: Uri) -> Uri:
    """An address in a cloud is crawled as its bucket, if that store takes the signature that it may have."""
    plain = Uri.parse(shown(str(uri).strip()).partition("#")[0])
    cloud = Uri.parse(main_spelling(str(plain)))
    if cloud.store and cloud.store.has_buckets and cloud.store.locate:
        return Uri.parse(canonical_uri(str(cloud)))
    found = _respell(plain)
    if not found.path.strip("/"):
        raise LocationError(f"{ONE_FILE}.")
    if "?" in uri.host or not _SERVER.fullmatch(found.host) or name_without_credentials(str(found)) != str(found):
        raise LocationError(
            f"The location must be {uri.scheme}://host/path, with no secret before its query. "
            "In a password, write / as %2F and ? as %3F."
        )
    return found


HTTP, HTTPS = (
    Store(
        scheme,
        WebStorage,
        has_native_readers=True,
        gdal_prefix=f"/vsicurl/{scheme}://",
        download=_download,
        respell=_respell,
        locate=_locate,
        has_buckets=False,
    )
    for scheme in ("http", "https")
)
