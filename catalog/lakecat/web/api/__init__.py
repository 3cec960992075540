"""The JSON API, which docs/reference/web.md describes."""

from starlette.routing import Route

from lakecat.sort_orders import SORT_ORDERS
from lakecat.web.api import datasets, editing, lineage, listings, overview, search, sql
from lakecat.web.api.request import endpoint

_ANSWERS = {
    "": overview.catalog,
    "/health": overview.health,
    "/blind_spots": overview.blind_spots,
    "/views": overview.views,
    "/search": search.search,
    "/dataset": datasets.dataset,
    "/snippets": datasets.snippets,
    "/timeline": datasets.timeline,
    "/footprints": datasets.footprints,
    "/related": datasets.related,
    "/meanings": datasets.meanings,
    "/lineage": lineage.lineage,
    "/hubs": lineage.hubs,
    "/impact": lineage.impact,
    "/why": lineage.why,
    **{f"/{view}": listings.listing(view) for view in SORT_ORDERS if view != "changes"},
}
ROUTES = [
    *(Route(f"/api/v1{path}", endpoint(answer)) for path, answer in _ANSWERS.items()),
    Route("/api/v1/changes", listings.changes),
    Route("/api/v1/outlines", overview.outlines),
    Route("/api/v1/sql", sql.sql, methods=["GET", "POST"]),
    *editing.ROUTES,
]
