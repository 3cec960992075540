"""What every route shares: reading parameters, running queries, and paging."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

from duckdb import ColumnExpression, ConstantExpression, DuckDBPyRelation, Expression
from starlette.requests import Request
from starlette.responses import JSONResponse

import lakecat
from lakecat.api.core import cursor_of
from lakecat.cells import json_value, rows_of
from lakecat.web.api.cache import Currency
from lakecat.web.identity import catalog_for

Row = dict[str, Any]
MOST_ROWS = 10_000
PAGING = ("limit", "offset")
# DuckDB computes each of these in full, whatever the filter, so a copy is cached.
_COPIED_VIEWS = ("freshness", "findings", "coverage")


class ApiRequest:
    def __init__(self, request: Request) -> None:
        self.state, self._given = request.app.state, request.query_params
        self.http, self.catalog = request, catalog_for(request, self.text("as_of"))
        self.currency = Currency(self.catalog.path)

    def takes(self, *names: str) -> None:
        require_known(self._given, (*names, "as_of"))

    def text(self, name: str) -> str | None:
        if len(given := self.texts(name)) > 1:
            raise lakecat.InputError(f"Give {name} only once.")
        return given[0] if given else None

    def texts(self, name: str) -> list[str]:
        return [value for value in self._given.getlist(name) if value]

    def required(self, name: str) -> str:
        if (value := self.text(name)) is None:
            raise lakecat.InputError(f"The parameter {name} is missing. Add ?{name}=... to the URL.")
        return value

    def number(self, name: str, default: int, most: int) -> int:
        return whole_number(name, self.text(name) or default, most)

    @property
    def limit(self) -> int:
        return self.number("limit", 100, MOST_ROWS)

    @property
    def offset(self) -> int:
        return self.number("offset", 0, 10**9)

    def dataset(self, name: str) -> "lakecat.Dataset":
        """Cached, since a page asks several things about one dataset at once."""
        found: lakecat.Dataset = self._kept(("dataset", name), lambda: self.catalog.dataset(name))
        return found

    def sql(self, query: str, parameters: Sequence[object] | None = None) -> DuckDBPyRelation:
        return cursor_of(self.catalog).sql(query, params=parameters)

    def view(self, name: str) -> DuckDBPyRelation:
        if name not in _COPIED_VIEWS:
            return self.sql(f"FROM {name}")
        database = self.currency.use(self.state.cache.copy_of(self.catalog, name), follows_clock=True)
        relation: DuckDBPyRelation = database.cursor().sql(f"FROM {name}")
        return relation

    def cached_rows(self, query: str) -> list[Row]:
        """The rows of a query that reads the whole catalog however little it returns."""
        rows: list[Row] = self._kept(query, lambda: rows_of(cursor_of(self.catalog).execute(query)))
        return rows

    def _kept(self, key: Hashable, work: Callable[[], Any]) -> Any:
        return self.currency.use(self.state.cache.get(self.catalog, key, work))

    def page(self, items: Collection[Any], total: int) -> Row:
        end = self.offset + len(items)
        return {"items": items, "total": total, "next_offset": end if items and end < total else None}

    def page_among(self, everything: Sequence[Any]) -> Row:
        return self.page(everything[self.offset : self.offset + self.limit], len(everything))

    def page_of(self, relation: DuckDBPyRelation, order: str = "", *, is_limited: bool = False) -> Row:
        """With `is_limited`, the query runs in the sandbox, as users' SQL does. Rows are counted unsorted."""
        fetch = self._limited_rows_of if is_limited else rows_of
        items = fetch((relation.order(order) if order else relation).limit(self.limit, self.offset))
        if len(items) < self.limit and (items or not self.offset):
            return self.page(items, self.offset + len(items))
        return self.page(items, fetch(relation.aggregate("count(*) AS total"))[0]["total"])

    def _limited_rows_of(self, relation: DuckDBPyRelation) -> list[Row]:
        answer = self.catalog.limited_sql(relation.sql_query(), limit=MOST_ROWS)
        return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]


def ending(spots: "lakecat.BlindSpots") -> Row:
    """What an answer could not see, as the commands print it."""
    return {"blind_spots": [spot._asdict() | {"text": str(spot)} for spot in spots.brief()]}


def require_known(given: Iterable[str], known: Collection[str]) -> None:
    """A misspelt filter would otherwise give a wrong answer that looks right."""
    if unknown := [name for name in given if name not in known]:
        raise lakecat.InputError(f"There is no parameter {unknown[0]!r} here. There are: {', '.join(known)}.")


def whole_number(name: str, value: object, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", str(value)) or int(str(value)) > most:
        raise lakecat.InputError(f"{name} must be a whole number from 0 to {most}.")
    return int(str(value))


def is_among(column: str, values: Collection[str]) -> Expression:
    return ColumnExpression(column).cast("VARCHAR").isin(*map(ConstantExpression, values))


def endpoint(answer: Callable[[ApiRequest], object]) -> Callable[[Request], JSONResponse]:
    def respond(request: Request) -> JSONResponse:
        asked = ApiRequest(request)
        return JSONResponse(json_value(answer(asked)), headers=asked.currency.headers())

    return respond
