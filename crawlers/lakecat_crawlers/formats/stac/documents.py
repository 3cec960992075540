"""What STAC's documents say: their kind, their links, and the metadata of a collection."""

import math
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import unquote

from lakecat_crawlers.common.decoding import decoded
from lakecat_crawlers.common.json_values import MalformedError, document
from lakecat_crawlers.common.licenses import spdx_id
from lakecat_crawlers.formats.sidecars.values import distinct, plain, span_of
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.records import Box, Metadata
from lakecat_crawlers.stores.storage import Entry, Storage

Document = dict[str, Any]
Kind = Literal["catalog", "collection", "item"]
LARGEST_DOCUMENT = 128 * 1024**2
_NO_LICENSE_ID = ("other", "proprietary", "various")


def loaded(storage: Storage, entry: Entry) -> Document:
    """Raises `MalformedError` for a file that is no STAC document."""
    if entry.size > LARGEST_DOCUMENT:
        raise MalformedError(f"It is over the limit of {LARGEST_DOCUMENT >> 20} MiB")
    found = document(decoded(storage.read(entry, 0, entry.size))).value
    if not isinstance(found, dict) or not found.keys() & {"stac_version", "geometry", "links"}:
        raise MalformedError("It is not a STAC document")
    return found


def kind_of(own: Document) -> Kind:
    """Before version 1.0, only an item had a type."""
    if own.get("type") == "Feature":
        return "item"
    return "collection" if own.get("type", "Collection") == "Collection" and "extent" in own else "catalog"


def member(value: Any, *keys: str) -> Any:
    """What is not shaped as the specification says counts as absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def links(own: Document, relation: str) -> list[Document]:
    return [link for link in listed(own.get("links")) if member(link, "rel") == relation and text(link.get("href"))]


def targets(own: Document, path: str, relation: str) -> Iterator[tuple[str, ...]]:
    """For each link, the paths in the source that it may mean. None, unless it is relative and stays within it."""
    for link in links(own, relation):
        href = link["href"].replace("\\", "/")
        # Writers differ on whether they escape a name.
        spellings = () if re.match(r"/|[A-Za-z][\w+.-]*:", href) else dict.fromkeys([href, unquote(href)])
        paths = (posixpath.normpath(posixpath.join(posixpath.dirname(path), one)) for one in spellings)
        yield tuple(one for one in paths if one.partition("/")[0] not in ("..", ""))


def metadata_of(own: Document) -> Metadata:
    providers = [one for one in listed(own.get("providers")) if text(member(one, "name"))]
    makers = [one for one in providers if any(role in ("licensor", "producer") for role in listed(one.get("roles")))]
    # Before version 0.8, an extent was just its numbers.
    intervals = member(own, "extent", "temporal", "interval") or member(own, "extent", "temporal")
    ranges = [(text(one[0]), text(one[1])) for one in _rows(intervals)[:1] if len(one) == 2]
    return Metadata(
        plain(text(own.get("title"))),
        plain(text(own.get("description"))),
        distinct(map(text, listed(own.get("keywords")))),
        license_of(own),
        "; ".join(distinct(one["name"] for one in makers or providers)) or None,
        *span_of(ranges),
        _summarised_gsd(own) or gsd_of(own, own.get("item_assets")),
    )


def license_of(own: Document) -> str | None:
    """The field holds an SPDX id or expression. Where it says that it has none, a link may still name one."""
    given = plain(text(own.get("license")))
    if given and given.lower() in _NO_LICENSE_ID:
        named = {spdx_id(link["href"]) or spdx_id(text(link.get("title"))) for link in links(own, "license")}
        return (named.pop() if len(named) == 1 else None) or given
    return (spdx_id(given) or given) if given and not re.search(" (OR|AND|WITH) ", given) else given


def gsd_of(properties: Any, assets: Any) -> float | None:
    """An item's ground sample distance is that of its best band."""
    of_assets = (member(asset, "gsd") for asset in assets.values()) if isinstance(assets, dict) else ()
    own = _lengths([member(properties, "gsd"), member(properties, "eo:gsd")])
    return min(own or _lengths(of_assets), default=None)


def declared_boxes(own: Document) -> list[Box]:
    """The first is the whole extent, and any others are its parts."""
    found = list(map(box_of, _rows(member(own, "extent", "spatial", "bbox") or member(own, "extent", "spatial"))))
    return [box for box in found if box] if all(found) else [box for box in found[:1] if box]


def box_of(numbers: Any) -> Box | None:
    """From four numbers, or six with heights."""
    with suppress(TypeError, ValueError, OverflowError):
        if len(values := [float(one) for one in listed(numbers)]) in (4, 6) and all(map(math.isfinite, values)):
            box = Box(*values[:2], *values[len(values) // 2 :][:2])
            return boxes.normalized(box) if boxes.is_on_globe(box) and box.south <= box.north else None
    return None


def _summarised_gsd(own: Document) -> float | None:
    summary = member(own, "summaries", "gsd") or member(own, "summaries", "eo:gsd")
    return max(_lengths([*listed(summary), member(summary, "maximum"), member(summary, "max")]), default=None)


def _lengths(values: Iterable[Any]) -> list[float]:
    return [float(one) for one in values if type(one) in (int, float) and 0 < one < 1e9]


def _rows(value: Any) -> list[list[Any]]:
    values = listed(value)
    return [listed(one) for one in values] if any(isinstance(one, list) for one in values) else [values]
