"""Stores who descends from whom, since DuckDB pushes no filter into a recursion and so would walk from every node.

Nodes are numbered so that those which are reached together have numbers that are close, and each 64 numbers make a
block. A stored row has a node, a depth, a block, and a bit for each node of that block which it reaches at that depth.
Each connected component is known by a digest of its edges, and is walked again only when that changes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, filterfalse

from lakecat.store import schema
from lakecat.store.commit import Commit, Query, Rows
from lakecat.store.format import sql_text

# Past either limit a graph is not stored, and its view walks the edges.
MOST_ROWS, MOST_DEPTH = 8_000_000, 200
_BLOCK = 64
# Each graph's edges, and the tables that they come from. A node of `tags` is a column with one sensitive tag.
_GRAPHS = {
    "tables": (
        """SELECT upstream_id, NULL::VARCHAR AS upstream_column, downstream_id, NULL::VARCHAR AS downstream_column,
            NULL::VARCHAR AS tag
        FROM lakecat_store.edge WHERE valid_to IS NULL""",
        (schema.EDGE,),
    ),
    "columns": (
        """SELECT DISTINCT upstream_id, upstream_column, downstream_id, downstream_column, NULL::VARCHAR AS tag
        FROM lakecat_store.column_edge WHERE valid_to IS NULL AND downstream_column IS NOT NULL""",
        (schema.COLUMN_EDGE,),
    ),
    "tags": (sql_text("derived/tag_edge"), (schema.COLUMN_EDGE, schema.RESOLUTION, schema.SPELLING, schema.DATASET)),
}
_HAS_NEW_TAGS = """FROM lakecat_store.statement
    WHERE attribute IN ('tag', 'rejected_tag') AND column_name IS NOT NULL AND greatest(valid_from, valid_to) >= ?
    LIMIT 1"""
_HAS_COLUMN_EDGES = "FROM lakecat_store.column_edge WHERE valid_to IS NULL LIMIT 1"
_NUMBER_EDGES = """
    CREATE OR REPLACE TEMP TABLE graph_node AS
    SELECT *, row_number() OVER (ORDER BY dataset_id, column_name, tag)::INTEGER AS id
    FROM (
        SELECT upstream_id AS dataset_id, upstream_column AS column_name, tag FROM temp.graph_edge
        UNION
        SELECT downstream_id, downstream_column, tag FROM temp.graph_edge
    );
    CREATE OR REPLACE TEMP TABLE graph_step AS
    SELECT above.id AS parent, below.id AS child, md5_number_lower(to_json(graph_edge)) AS digest
    FROM temp.graph_edge
    JOIN temp.graph_node AS above
        ON above.dataset_id = upstream_id AND above.column_name IS NOT DISTINCT FROM upstream_column
        AND above.tag IS NOT DISTINCT FROM graph_edge.tag
    JOIN temp.graph_node AS below
        ON below.dataset_id = downstream_id AND below.column_name IS NOT DISTINCT FROM downstream_column
        AND below.tag IS NOT DISTINCT FROM graph_edge.tag;
    FROM temp.graph_step ORDER BY ALL"""
# At depth 0 each node reaches itself. That is not stored, and keeps a cycle from adding it later.
_START = f"""
    CREATE OR REPLACE TEMP TABLE graph_step AS
    SELECT above.node AS parent, below.node AS child
    FROM temp.graph_step
    JOIN temp.graph_order AS above ON above.id = parent
    JOIN temp.graph_order AS below ON below.id = child;
    CREATE OR REPLACE TEMP TABLE reached AS
    SELECT node, 0 AS depth, node // {_BLOCK} AS block, 1::UBIGINT << (node % {_BLOCK})::UBIGINT AS bits
    FROM temp.graph_order"""
_JOINED = "temp.reached JOIN temp.graph_step ON child = node WHERE depth = {depth} - 1"
_STEP = f"""
    INSERT INTO temp.reached
    WITH next AS MATERIALIZED (SELECT parent AS node, block, bit_or(bits) AS bits FROM {_JOINED} GROUP BY ALL),
    known AS (
        SELECT node, block, bit_or(bits) AS bits FROM temp.reached SEMI JOIN next USING (node, block) GROUP BY ALL
    )
    SELECT node, {{depth}}, block, next.bits & ~coalesce(known.bits, 0) AS new_bits
    FROM next LEFT JOIN known USING (node, block)
    WHERE new_bits != 0
    ORDER BY ~new_bits = 0, node, block  -- full blocks compress well if they are together"""
_NODES = f"""SELECT ? AS graph, node, node // {_BLOCK} AS block, component, dataset_id, column_name, tag
    FROM temp.graph_node JOIN temp.graph_order USING (id) ORDER BY node"""
_KEPT = """
    SELECT list(DISTINCT component), list(node), (SELECT count(*) FROM lakecat_store.closure_block WHERE graph = $1)
    FROM lakecat_store.closure_node WHERE graph = $1"""
_DROP = "DROP TABLE graph_edge; DROP TABLE graph_node; DROP TABLE graph_step; DROP TABLE IF EXISTS reached"


def derive_closures(commit: Commit) -> None:
    states = {graph: state for graph, *state in commit.rows(f"FROM {schema.CLOSURE_GRAPH}")}
    for graph, (edges, tables) in _GRAPHS.items():
        if graph in states and not (commit.has_changed(*tables) or (graph == "tags" and _has_new_tags(commit))):
            continue
        edge_count = 0
        if graph == "tables" or commit.rows(_HAS_COLUMN_EDGES):  # the tags' edges are slow to plan
            [(edge_count,)] = commit.rows(f"CREATE OR REPLACE TEMP TABLE graph_edge AS {edges}")
        count_before, was_stored = states.get(graph, (0, True))
        # To find out again that a graph is too large would cost each write seconds.
        if was_stored or edge_count < 0.9 * count_before:
            is_stored = not edge_count or _store(commit, graph)
            if not (edge_count and is_stored):
                _keep_only(commit, graph, [])
            state = Rows.one(graph=graph, edge_count=edge_count, is_stored=is_stored)
            commit.replace(schema.CLOSURE_GRAPH, {"graph": graph}, state)


def _has_new_tags(commit: Commit) -> bool:
    return commit.has_changed(schema.ANNOTATION) and bool(commit.rows(_HAS_NEW_TAGS, [commit.since]))


def _store(commit: Commit, graph: str) -> bool:
    components = _components(commit.rows(_NUMBER_EDGES))
    _keep_only(commit, graph, list(components))
    [(kept, taken, kept_rows)] = commit.rows(_KEPT, [graph])
    for digest in kept or ():
        del components[digest]
    nodes = ((id_, digest) for digest, ids in components.items() for id_ in ids)
    free_numbers = filterfalse(set(taken or ()).__contains__, count())
    numbered = ((number, *node) for node, number in zip(nodes, free_numbers, strict=False))
    commit.temporary("graph_order", "node INTEGER, id INTEGER, component BIGINT", numbered)
    if is_whole := _walk(commit, room=MOST_ROWS - kept_rows):
        commit.insert(schema.CLOSURE_NODE, Query(_NODES, [graph]))
        commit.insert(schema.CLOSURE_BLOCK, Query("SELECT ? AS graph, * FROM temp.reached WHERE depth > 0", [graph]))
    commit.rows(_DROP)
    return is_whole


def _keep_only(commit: Commit, graph: str, components: list[int]) -> None:
    commit.delete(
        schema.CLOSURE_NODE, "graph = ? AND component NOT IN (SELECT unnest(?::BIGINT[]))", [graph, components]
    )
    kept_nodes = f"SELECT node FROM {schema.CLOSURE_NODE} WHERE graph = $1"
    commit.delete(schema.CLOSURE_BLOCK, f"graph = $1 AND node NOT IN ({kept_nodes})", [graph])


def _walk(commit: Commit, room: int) -> bool:
    """A breadth-first search from all nodes at once. Returns whether it ended within the limits."""
    commit.rows(_START)
    for depth in range(1, MOST_DEPTH + 2):
        # One step through a hub can be larger than all the rest.
        [(candidates,)] = commit.rows(f"SELECT count(*) FROM {_JOINED.format(depth=depth)}")
        if candidates > MOST_ROWS:
            return False
        [(added,)] = commit.rows(_STEP.format(depth=depth)) if candidates else [(0,)]
        if not added or (room := room - added) < 0:
            return not added
    return False


def _components(edges: Sequence[tuple[int, int, int]]) -> dict[int, list[int]]:
    """The nodes of each, by its digest. They are in order of distance from the sources, with neighbours together."""
    children: dict[int, list[int]] = defaultdict(list)
    neighbours: dict[int, list[int]] = defaultdict(list)
    digests: Counter[int] = Counter()
    for parent, child, digest in edges:
        children[parent].append(child)
        neighbours[parent].append(child)
        neighbours[child].append(parent)
        digests[child] += digest
    levels = _distances(neighbours.keys() - digests.keys(), children)
    components, seen = {}, set[int]()
    for node in neighbours:
        if node not in seen:
            seen.update(nodes := sorted(_distances([node], neighbours), key=lambda one: levels.get(one, 0)))
            components[sum(digests[one] for one in nodes) % 2**63] = nodes
    return components


def _distances(starts: Iterable[int], links: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """In the order of a breadth-first search."""
    found = dict.fromkeys(starts, 0)
    for node in (queue := list(found)):
        for other in links.get(node, ()):
            if other not in found:
                found[other] = found[node] + 1
                queue.append(other)
    return found
