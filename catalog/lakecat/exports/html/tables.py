"""The rows that the pages show. Each table is one query for all datasets, where the server has one for each."""

from collections.abc import Iterable, Sequence

import lakecat
from lakecat.cells import json_value
from lakecat.discovery.sections import other_attributes
from lakecat.discovery.snippets import all_snippets
from lakecat.exports.html.document import Table
from lakecat.lineage import causes
from lakecat.sort_orders import SORT_ORDERS
from lakecat.store.format import Connection, sql_text
from lakecat_crawlers.common import licenses

# A long list is cut at the same length for every dataset: the greatest at which they hold this many rows together.
MOST_ROWS, _LEAST_LENGTH = 20_000, 5
_CUT = """
    WITH listed AS MATERIALIZED (
        SELECT
            *, row_number() OVER (PARTITION BY {group} ORDER BY {order}) AS place,
            count(*) OVER (PARTITION BY {group}) AS places
        FROM ({query})
    ),
    cut AS (
        SELECT max(place) AS last_place
        FROM (SELECT place, sum(count(*)) OVER (ORDER BY place) AS held FROM listed GROUP BY place)
        WHERE held <= {most} OR place <= {least}
    )
    SELECT listed.* EXCLUDE (place, places), CASE place WHEN last_place THEN places - place ELSE 0 END AS left_out
    FROM listed JOIN cut ON place <= last_place
    ORDER BY {order}"""


def _in_order(view: str, condition: str = "true") -> str:
    """As the server lists it."""
    return f"FROM {view} WHERE {condition} ORDER BY {SORT_ORDERS[view]}, COLUMNS(*)"


_LISTED = ("datasets", "freshness", "findings", "dataset_notes", "coverage", "profiles", "spatial_extents")
_WHOLE = {
    **{view: _in_order(view) for view in (*_LISTED, "terms", "term_links")},
    "failures": _in_order("failures", "depth = 0"),
    "check_results": _in_order("check_results", "is_latest"),
    "sources": "SELECT name, last_crawl_status FROM sources",
    "relationships": "FROM relationships ORDER BY dataset, list_position(['primary', 'unique'], kind), column_names",
    "people": "FROM lakecat_store.person_called ORDER BY spelling",
    "search_places": "FROM lakecat_store.search_place ORDER BY place",
    "small_words": "FROM lakecat_store.search_small_words",
    "symptoms": "FROM symptoms ORDER BY dataset, message",
    "edges": """SELECT
            upstream, downstream, string_agg(DISTINCT job, ', ' ORDER BY job) AS job,
            string_agg(DISTINCT origin, ', ' ORDER BY origin) AS origin
        FROM lineage_edges GROUP BY ALL ORDER BY ALL""",
}
_WRITTEN = """
    SELECT dataset, modified_at, sum(sum(row_count)) OVER (PARTITION BY dataset ORDER BY modified_at) AS row_count
    FROM files
    WHERE modified_at IS NOT NULL AND row_count IS NOT NULL
    GROUP BY dataset, modified_at"""
# Each with what there is a list for, and its order.
_LONG = {
    "files": ("SELECT dataset, uri, row_count, size_bytes, modified_at FROM files", "dataset", "dataset, uri"),
    "partitions": ("FROM partitions", "dataset", SORT_ORDERS["partitions"]),
    "arrivals": ("SELECT dataset, arrived_at FROM arrivals", "dataset", "dataset, arrived_at DESC"),
    "sizes": ("SELECT dataset, measured_at, row_count FROM size_history", "dataset", "dataset, measured_at DESC"),
    "written": (_WRITTEN, "dataset", "dataset, modified_at DESC"),
    "schema_changes": (
        "FROM schema_changes SEMI JOIN datasets ON name = dataset",
        "dataset",
        "dataset, changed_at DESC, column_name, change",
    ),
    "changes": (
        "FROM changes SEMI JOIN datasets ON name = dataset",
        "dataset",
        "dataset, committed_at DESC, attribute, old_value, new_value, column_name",
    ),
    "crawl_runs": ("FROM crawl_runs", "source", "started_at DESC, source"),
    "crawl_problems": ("FROM crawl_problems", "dataset", "source, uri, message"),
}
# These are in sql/html.
_WRITTEN_OUT = ("columns", "meanings", "column_steps", "blind_spots", "entries", "words")
_FACTS = "SELECT max(committed_at), EXISTS (FROM spatial_extents WHERE west IS NOT NULL) FROM commits"
_ATTRIBUTES = """
    SELECT dataset, list((attribute, value) ORDER BY attribute, value)
    FROM lakecat_store.effective_annotation JOIN lakecat_store.valid_name USING (dataset_id)
    WHERE column_name IS NULL
    GROUP BY dataset
    ORDER BY dataset"""


def catalog_tables(cursor: Connection, location: str, **facts: object) -> dict[str, Table]:
    queries = _WHOLE | {name: sql_text(f"html/{name}") for name in _WRITTEN_OUT}
    for name, (query, group, order) in _LONG.items():
        queries[name] = _CUT.format(query=query, group=group, order=order, most=MOST_ROWS, least=_LEAST_LENGTH)
    [(committed_at, has_extents)] = cursor.execute(_FACTS).fetchall()
    facts |= {"lakecat_version": lakecat.__version__, "committed_at": committed_at, "has_extents": has_extents}
    annotations = cursor.execute(_ATTRIBUTES).fetchall()
    attributes = [(name, *one) for name, some in annotations for one in other_attributes(some).items()]
    snippets = [(name, *one) for name, some in all_snippets(cursor, location) for one in some]
    return {name: queried(cursor, query) for name, query in queries.items()} | {
        "catalog": table_of(facts, [list(facts.values())]),
        "attributes": table_of(("dataset", "name", "value"), attributes),
        "snippets": table_of(("dataset", "tool", "language", "code"), snippets),
        "causes": table_of(("cause", "explains", "stops_itself"), causes.kinds()),
        "open_licenses": {"pattern": licenses.meant_by("open")},
    }


def queried(cursor: Connection, query: str) -> Table:
    rows = cursor.execute(query).fetchall()
    return table_of([column[0] for column in cursor.description], rows)


def table_of(names: Iterable[str], rows: Sequence[Sequence[object]]) -> Table:
    return {name: [json_value(row[index]) for row in rows] for index, name in enumerate(names)}
