"""The stored closures give what a walk of the edges gives, on any graph and at any time."""

import json
import random

import networkx
import pytest

import lakecat
from events import dataset, event, ingest
from helpers import apply, rows, value, values
from lakecat.lineage import causes, closure

STORED = "SELECT graph FROM lakecat_store.closure_graph WHERE is_stored ORDER BY 1"


def job(name, parents):
    """Column a is made from each parent's a, and column b from the first parent's a and b."""
    inputs = {"a": [(one, "a") for one in parents], "b": [(parents[0], "a"), (parents[0], "b")]}
    fields = {
        column: {"inputFields": [dataset(one) | {"field": field} for one, field in used]}
        for column, used in inputs.items()
    }
    return event(f"make {name}", parents, [dataset(name) | {"facets": {"columnLineage": {"fields": fields}}}])


def closures(catalog):
    return [sorted(rows(catalog, f"FROM {view}")) for view in ("lineage_closure", "column_lineage_closure")]


def expected(catalog):
    def pairs(edges):
        lengths = networkx.all_pairs_shortest_path_length(networkx.DiGraph(edges))
        return sorted((*start, *end, depth) for start, ends in lengths for end, depth in ends.items() if depth)

    columns = rows(catalog, "SELECT upstream, upstream_column, downstream, downstream_column FROM column_lineage")
    tables = rows(catalog, "SELECT upstream, downstream FROM lineage_edges")
    return [pairs([(one[:1], one[1:]) for one in tables]), pairs([(one[:2], one[2:]) for one in columns])]


def test_a_graph_with_cycles_and_many_blocks_now_and_in_the_past(catalog):
    chance, names = random.Random(1), [f"t{n}" for n in range(150)]
    ingest(catalog, *(job(name, chance.sample(names, chance.randint(1, 2))) for name in names))
    first, then = closures(catalog), value(catalog, "SELECT max(committed_at) FROM commits")
    assert first == expected(catalog)
    ingest(catalog, *(job(name, ["source"]) for name in names[:40]))
    assert closures(catalog) == expected(catalog) != first
    assert values(catalog, STORED) == ["columns", "tables", "tags"]
    assert closures(lakecat.open(catalog.path, as_of=then)) == first


def test_only_the_components_that_change_are_stored_again(catalog, monkeypatch):
    chance, names = random.Random(3), [f"t{n}" for n in range(60)]
    ingest(catalog, *(job(f"still{n + 1}", [f"still{n}"]) for n in range(5)))
    untouched = """SELECT graph, node, dataset_id, column_name
        FROM lakecat_store.closure_node JOIN lakecat_store.valid_name USING (dataset_id)
        WHERE dataset LIKE '%still%' ORDER BY ALL"""
    before, walk, walked = rows(catalog, untouched), closure._walk, set()

    def watched_walk(commit, room):
        walked.update(commit.rows("SELECT dataset_id FROM temp.graph_node SEMI JOIN temp.graph_order USING (id)"))
        return walk(commit, room)

    monkeypatch.setattr(closure, "_walk", watched_walk)
    for _ in range(8):  # components come, join and split
        ingest(catalog, *(job(name, [chance.choice(names)]) for name in chance.sample(names, 12)))
        assert closures(catalog) == expected(catalog)
    assert rows(catalog, untouched) == before != []
    assert walked
    assert walked.isdisjoint((dataset_id,) for _, _, dataset_id, _ in before)


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_DEPTH"])
def test_past_a_limit_the_views_walk_until_the_graph_has_shrunk(catalog, monkeypatch, limit):
    monkeypatch.setattr(closure, limit, {"MOST_ROWS": 40, "MOST_DEPTH": 5}[limit])
    ingest(catalog, *(job(f"t{n + 1}", [f"t{n}"]) for n in range(12)))
    assert (values(catalog, STORED), closures(catalog)) == (["tags"], expected(catalog))
    ingest(catalog, *(event(f"make t{n + 1}", ["source"], ["sink"]) for n in range(2, 12)))
    assert "tables" in values(catalog, STORED)
    assert closures(catalog) == expected(catalog)


def test_a_finding_needs_only_the_nearest_origin_of_a_tag(catalog):
    chance, names = random.Random(2), [f"t{n}" for n in range(40)]
    ingest(catalog, *(job(name, chance.sample(names, 2)) for name in names))
    tagged = {name: {"columns": {"a": {"tags": ["pii"]}}} for name in names[:3]}
    apply(catalog, json.dumps({"datasets": tagged | {"t9": {"columns": {"a": {"rejected_tags": ["pii"]}}}}}))
    nearest = """SELECT dataset, column_name, arg_min(from_dataset || '.' || from_column, (depth, from_dataset))
        FROM sensitive_columns WHERE NOT is_tagged GROUP BY ALL"""
    found = catalog.findings(rule="untagged_sensitive").project("dataset, column_name, message").fetchall()
    assert len(found) > 40
    assert sorted((*one[:2], one[2].split()[4].rstrip(",")) for one in found) == sorted(rows(catalog, nearest))


def test_failures_reach_as_far_now_as_a_walk_finds(catalog):
    chance, names = random.Random(5), [f"t{n}" for n in range(40)]
    events = [job(name, chance.sample(names, chance.randint(1, 2))) for name in names]
    ingest(catalog, *(one | {"eventType": "FAIL"} if number % 4 == 0 else one for number, one in enumerate(events)))
    query = "SELECT dataset, failed_dataset, depth, rule FROM failures ORDER BY ALL"
    walked = rows(lakecat.open(catalog.path, as_of=value(catalog, "SELECT max(committed_at) FROM commits")), query)
    assert rows(catalog, query) == walked
    assert max(depth for _, _, depth, _ in walked) > 2


def test_stored_sensitive_columns_are_those_that_a_walk_finds(catalog):
    chance, names = random.Random(4), [f"t{n}" for n in range(40)]

    def check():
        query, now = "FROM sensitive_columns ORDER BY ALL", value(catalog, "SELECT max(committed_at) FROM commits")
        assert rows(catalog, query) == rows(lakecat.open(catalog.path, as_of=now), query)

    for _ in range(3):
        ingest(catalog, *(job(name, chance.sample(names, chance.randint(1, 2))) for name in names))
        check()
        said = {
            name: {"columns": {chance.choice("ab"): {key: [chance.choice(["pii", "phi"])]}}}
            for name, key in zip(chance.sample(names, 12), ["tags", "tags", "rejected_tags"] * 4, strict=True)
        }
        apply(catalog, json.dumps({"datasets": said}))
        check()
    assert "tags" in values(catalog, STORED)
    assert value(catalog, "SELECT max(depth) FROM sensitive_columns") > 2


def test_a_root_cause_has_no_failure_above_it_but_those_of_its_own_cycle():
    for seed in range(100):
        graph = networkx.gnm_random_graph(14, 17, seed=seed, directed=True)
        failed = random.Random(seed).sample(list(graph), 3)
        explained = causes._explained([(one, "stale") for one in failed], {one: set(graph[one]) for one in graph})
        lower = [networkx.descendants(graph, one) - networkx.ancestors(graph, one) for one in failed]
        assert {one for one, kind in explained if kind == "stale"} == set().union(*lower)
