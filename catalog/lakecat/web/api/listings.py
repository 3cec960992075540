"""Views as paged lists. Any column of text or truth values can filter them."""

from collections.abc import Callable
from contextlib import nullcontext

from duckdb import ColumnExpression, ConstantExpression, DuckDBPyRelation, FunctionExpression
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from lakecat.api.core import full_name
from lakecat.sort_orders import SORT_ORDERS
from lakecat.web.api.request import PAGING, ApiRequest, Row, endpoint, is_among

_FILTER_TYPES = ("VARCHAR", "BOOLEAN", "UUID", "VARCHAR[]")


def listing(view: str, *, is_limited: bool = False) -> Callable[[ApiRequest], Row]:
    def answer(request: ApiRequest) -> Row:
        rows, datasets = _rows(request, view)
        types = {
            name: str(kind) for name, kind in zip(rows.columns, rows.types, strict=True) if str(kind) in _FILTER_TYPES
        }
        request.takes(*types, *PAGING)
        for column, kind in types.items():
            values = datasets if column == "dataset" else request.texts(column)
            if values and kind == "VARCHAR[]":
                rows = rows.filter(
                    FunctionExpression("list_has_any", ColumnExpression(column), ConstantExpression(values))
                )
            elif values:
                rows = rows.filter(is_among(column, values))
        # The rest of the columns follow, so that pages never overlap.
        order = ", ".join([SORT_ORDERS[view], *(f'"{name}"' for name in rows.columns)])
        return request.page_of(rows, order, is_limited=is_limited)

    return answer


async def changes(request: Request) -> Response:
    """Unless one dataset is named, this computes the whole history, so it is limited as users' SQL is."""
    is_whole = len(ApiRequest(request).texts("dataset")) != 1
    async with request.app.state.limiter.take() if is_whole else nullcontext():
        return await run_in_threadpool(endpoint(listing("changes", is_limited=is_whole)), request)


def _rows(request: ApiRequest, view: str) -> tuple[DuckDBPyRelation, list[str]]:
    """The rows, and the full names of the datasets to filter by. One dataset's history and failures are cheaper."""
    given = request.texts("dataset")
    if len(given) == 1 and view == "changes":
        return request.catalog.history(given[0]), []
    if len(given) == 1 and view == "schema_changes":
        return request.dataset(given[0]).schema_changes(), []
    if len(given) == 1 and view == "failures":
        return request.dataset(given[0]).failures(), []
    return request.view(view), [full_name(request.catalog, name) for name in given]
