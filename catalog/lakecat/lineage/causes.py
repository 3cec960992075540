"""Why a dataset is not as it should be: the symptoms upstream of it, those that nothing else explains first."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import product
from typing import NamedTuple

from lakecat.inventory.names import resolve
from lakecat.lineage.graph import lineage
from lakecat.store.focus import focus, needed_for
from lakecat.store.format import Connection, literal

Graph = Mapping[str, set[str]]
_WORST_FIRST = (
    "missing",
    "failed_run",
    "stale",
    "empty_run",
    "breaking_change",
    "volume_anomaly",
    "failed_check",
    "late",
    "unchecked",
)
# A change from well before the dataset's last rows has not stopped it.
_SYMPTOMS = """
    WITH concerned AS ({concerned})
    SELECT dataset, cause, message, since, coalesce(job_owner, owner)
    FROM symptoms JOIN concerned USING (dataset) JOIN datasets ON name = dataset
    WHERE cause != 'breaking_change' OR since >= (
        SELECT coalesce(last_seen, lakecat_store.present()) - INTERVAL 7 DAY FROM freshness WHERE dataset = {name}
    )"""
_MOST_IN_FOCUS = 200  # every row is compared with each of them
_STOPS_ITSELF = ("missing", "failed_run")
# A symptom of the first kind accounts for one of the others downstream.
_EXPLAINS = {
    "missing": ("failed_run", "stale", "late", "unchecked", "empty_run", "volume_anomaly"),
    "breaking_change": ("failed_run", "failed_check", "volume_anomaly"),
    "volume_anomaly": ("failed_check", "empty_run", "volume_anomaly"),
    **dict.fromkeys(
        ("failed_run", "failed_check", "empty_run", "stale", "late"),
        ("stale", "late", "unchecked", "empty_run", "volume_anomaly"),
    ),
}


class Cause(NamedTuple):
    """One problem that `why` found.

    `path` leads from `dataset` to the dataset that you asked about. `is_root` is true if no other problem explains this
    one.
    """

    rank: int
    dataset: str
    cause: str
    message: str
    since: datetime | None
    owner: str | None
    is_root: bool
    path: list[str]


def kinds() -> list[tuple[str, tuple[str, ...], bool]]:
    """The worst first, each with those that it accounts for downstream, and whether in its own dataset too."""
    return [(kind, _EXPLAINS.get(kind, ()), kind in _STOPS_ITSELF) for kind in _WORST_FIRST]


def causes(cursor: Connection, text: str) -> list[Cause]:
    name = resolve(cursor, text).name
    paths, below = {name: [name]}, defaultdict(set)
    for edge in lineage(cursor, name, "upstream", None, None).edges:
        paths.setdefault(edge.upstream, [edge.upstream, *paths[edge.downstream]])
        below[edge.upstream].add(edge.downstream)
    concerned = f"SELECT unnest([{', '.join(map(literal, paths))}]) AS dataset"
    if len(paths) <= _MOST_IN_FOCUS:
        ids = f"SELECT dataset_id FROM lakecat_store.valid_name WHERE dataset IN ({concerned})"
        focus(cursor, needed_for(cursor, ids))
    symptoms = cursor.execute(_SYMPTOMS.format(concerned=concerned, name=literal(name))).fetchall()
    explained = set(_explained([row[:2] for row in symptoms], below))

    def order(one: Cause) -> tuple[object, ...]:
        """Root causes by how bad they are, and the rest as the trouble has spread."""
        badness, distance = _WORST_FIRST.index(one.cause), -len(one.path)
        return not one.is_root, *((badness, distance) if one.is_root else (distance, badness)), one.dataset, one.message

    found = sorted((Cause._make((0, *row, row[:2] not in explained, paths[row[0]])) for row in symptoms), key=order)
    return [one._replace(rank=rank) for rank, one in enumerate(found, start=1)]


def _explained(symptoms: Sequence[tuple[str, str]], below: Graph) -> Iterator[tuple[str, str]]:
    """Each dataset and kind of symptom that these account for. Within a cycle, no dataset is above another."""
    component = _strong_components(below)
    for kind, effects in _EXPLAINS.items():
        own = {dataset for dataset, cause in symptoms if cause == kind}
        edges = ((parent, child) for parent in _reached(own, below) for child in below.get(parent, ()))
        lower = _reached({child for parent, child in edges if component[parent] != component[child]}, below)
        yield from product(lower | own if kind in _STOPS_ITSELF else lower, effects)


def _reached(starts: set[str], links: Graph, without: Container[str] = ()) -> set[str]:
    """With the starts themselves."""
    found, frontier = set(starts), starts
    while frontier := {one for node in frontier for one in links.get(node, ()) if one not in without} - found:
        found |= frontier
    return found


def _strong_components(below: Graph) -> dict[str, str]:
    """Kosaraju's algorithm. The datasets of one cycle are given the same name."""
    above: dict[str, set[str]] = defaultdict(set)
    finished, seen, stack = [], set(), [(node, False) for node in below]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            finished.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            for child in below.get(node, ()):
                above[child].add(node)
                stack.append((child, False))
    component: dict[str, str] = {}
    for node in reversed(finished):
        if node not in component:
            component |= dict.fromkeys(_reached({node}, above, without=component), node)
    return component
