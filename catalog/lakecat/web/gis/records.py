"""OGC API Records: one collection, with a record for each dataset that `lakecat search` finds."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException

import lakecat
from lakecat.web.api.request import ending
from lakecat.web.gis.request import GEOJSON, Document, GisRequest, link
from lakecat.web.gis.service import AREA_AND_TIME, FEATURES, Operation, Service, limit, text, texts

_PATH = "/collections/datasets"
_RECORDS_A_PAGE, _LONGEST_TEXT, _MOST_ALTERNATIVES = 10, 500, 10
# The options of `lakecat search`. Only those in the first group can be given more than once.
_FILTERS = ("license", "source", "owner", "tag", "domain", "format", "column", "crs", "status")
_SCOPES = ("resolution", "during", "place", "radius")
# A GIS has a box for words and no other fields, so an option can stand among the words, as in license:open.
_OPTION = re.compile(
    rf'(?<![^\s,])({"|".join((*_FILTERS, *_SCOPES, "licence"))}):(?:"([^"]+)"|([^\s,]+))', re.IGNORECASE
)
_PARAMETERS = {
    "q": text("Words, with commas between alternatives. Any option can stand among them, as in license:open."),
    **AREA_AND_TIME,
    **{name: text(f"As --{name} of `lakecat search`.") for name in (*_FILTERS, *_SCOPES)},
    "type": texts("Every record is of the type dataset."),
    "ids": texts("The ids of records."),
    "externalIds": texts("The full names of datasets."),
    "limit": limit(_RECORDS_A_PAGE),
    "offset": {"type": "integer", "minimum": 0, "default": 0, "description": "How many records to skip."},
    "startindex": {"type": "integer", "minimum": 0, "description": "What older clients call offset."},
}
_DESCRIPTION = "The datasets in a lakecat catalog: what they are, where and when they are from, and their licences."


def _landing_page(request: GisRequest) -> Document:
    return SERVICE.landing_page(request) | {"description": _DESCRIPTION}


def _collections(request: GisRequest) -> Document:
    return {"collections": [_collection(request)], "links": [link("self", f"{request.root}/collections")]}


def _collection(request: GisRequest) -> Document:
    url = request.root + _PATH
    return {
        "id": "datasets",
        "type": "Collection",
        "itemType": "record",
        "title": "Datasets",
        "description": _DESCRIPTION,
        "extent": {"spatial": {"bbox": [[-180, -90, 180, 90]]}},
        "links": [link("self", url), link("root", request.root), link("items", f"{url}/items", GEOJSON)],
    }


def _records(request: GisRequest) -> Document:
    size, offset = request.limit(_RECORDS_A_PAGE), request.number("offset", 0) or request.number("startindex", 0) or 0
    names, total, unseen = _found(request, size, offset)
    features = [_linked(request, record) for record in request.catalog.ogc_records(names)]
    links = [request.page_link("self", GEOJSON), link("collection", request.root + _PATH)]
    if offset + size < total:
        links.append(request.page_link("next", GEOJSON, offset=offset + size, startindex=None))
    if offset:
        links.append(request.page_link("prev", GEOJSON, offset=max(0, offset - size), startindex=None))
    counts = {"numberMatched": total, "numberReturned": len(features)}
    return {"type": "FeatureCollection", "features": features, **counts, "links": links, **ending(unseen)}


def _record(request: GisRequest) -> Document:
    if not (found := request.catalog.ogc_records(id_ := request.path_parameters["recordId"])):
        raise HTTPException(404, f"There is no record {id_!r}. {request.root}{_PATH}/items lists them.")
    return _linked(request, found[0])


def _found(request: GisRequest, size: int, offset: int) -> tuple[list[str], int, "lakecat.BlindSpots"]:
    """The names on the page, how many match, and what the search could not see."""
    alternatives, options = _search_of(request)
    allowed = list(_narrowings(request, "place" in options))
    if len(alternatives) == 1 and not allowed:
        results = request.catalog.search(alternatives[0], **options, limit=size, offset=offset)
        return [hit.dataset for hit in results], results.total, results.blind_spots
    # The standard asks for more here than one search can do, so whole results are joined and narrowed.
    searches = [request.catalog.search(words, **options) for words in alternatives]
    hits = sorted((hit for results in searches for hit in results), key=lambda hit: (-hit.score, hit.dataset))
    names = list(dict.fromkeys(hit.dataset for hit in hits if all(hit.dataset in some for some in allowed)))
    return names[offset : offset + size], len(names), searches[0].blind_spots


def _narrowings(request: GisRequest, has_place: bool) -> Iterator[set[str]]:
    """For each filter that a search cannot take, the names that pass it."""
    for name in ("ids", "externalIds"):
        if given := request.texts(name):
            yield {record["properties"]["dataset"] for record in request.catalog.ogc_records(given)}
    if "dataset" not in (request.texts("type") or ["dataset"]):
        yield set()
    if has_place and request.bbox:  # a search has one area, and a GIS adds the box of its map
        yield {hit.dataset for hit in request.catalog.search(bbox=request.bbox)}


def _search_of(request: GisRequest) -> tuple[list[str], dict[str, Any]]:
    """The texts of which any may match, and the other arguments of `Catalog.search`."""
    words = request.text("q") or ""
    alternatives = [one.strip() for one in _OPTION.sub(" ", words[:_LONGEST_TEXT]).split(",") if one.strip()]
    if len(words) > _LONGEST_TEXT or len(alternatives) > _MOST_ALTERNATIVES:
        raise lakecat.InputError(
            f"q is over the limit of {_LONGEST_TEXT} characters or {_MOST_ALTERNATIVES} alternatives. Give a few words."
        )
    given = {name: request.all(name) for name in (*_FILTERS, *_SCOPES)}
    for name, quoted, plain in _OPTION.findall(words):
        given[name.lower().replace("licence", "license")].append(quoted or plain)
    given["during"] += filter(None, [request.during(takes_dates=True)])
    if repeated := [name for name in _SCOPES if len(given[name]) > 1]:
        raise lakecat.InputError(f"Give {repeated[0].replace('during', 'during or datetime')} only once.")
    options = {name: some[0] if name in _SCOPES else some for name, some in given.items() if some}
    options |= {"data_format": options.pop("format", None), "bbox": None if "place" in options else request.bbox}
    return alternatives or [""], options


def _linked(request: GisRequest, record: Document) -> Document:
    links = [
        link("self", f"{request.root}{_PATH}/items/{record['id']}", GEOJSON),
        link("collection", request.root + _PATH),
        link(
            "alternate", f"{request.site}/dataset?{urlencode({'name': record['properties']['dataset']})}", "text/html"
        ),
    ]
    return record | {"links": [*links, *record["links"]]}


SERVICE = Service(
    "/records",
    "lakecat",
    [
        *(
            f"http://www.opengis.net/spec/ogcapi-records-1/1.0/conf/{name}"
            for name in (
                "record-core",
                "record-collection",
                "record-core-query-parameters",
                "record-api",
                "searchable-catalog",
                "json",
                "oas30",
            )
        ),
        *FEATURES,
    ],
    [
        Operation("/", "The landing page.", _landing_page),
        Operation("/collections", "The one collection of records.", _collections),
        Operation(_PATH, "The collection of all datasets.", _collection),
        Operation(f"{_PATH}/items", "The datasets that match, the best first.", _records, GEOJSON, _PARAMETERS),
        Operation(f"{_PATH}/items/{{recordId}}", "One dataset.", _record, GEOJSON),
    ],
)
