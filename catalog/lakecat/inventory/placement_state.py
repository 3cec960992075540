"""What the catalog keeps on a dataset that it has placed otherwise than its crawler did, so that it can undo that."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from lakecat.store.format import Connection
from lakecat_crawlers.common.versioned_json import VersionedJson
from lakecat_crawlers.records import Box, ExtentRecord, FileBox, Problem

COLUMNS = "dataset_id, declared, seconds_tried, state"
NO_COORDINATES = "none"
_STATE = VersionedJson()
_WAS_DECLARED = "FROM lakecat_store.statement WHERE attribute IN ('crs', 'coordinates') LIMIT 1"
_DECLARED = """SELECT dataset_id, coalesce(column_name, ''), attribute, value FROM lakecat_store.effective_annotation
    WHERE attribute IN ('crs', 'coordinates') ORDER BY ALL"""
_STATES = "SELECT dataset_id, state FROM lakecat_store.placement WHERE dataset_id IN (SELECT unnest(?::BIGINT[]))"


class Declared(NamedTuple):
    """What people say of where a dataset lies. `crs` is by column, and has that of the whole dataset under ''."""

    coordinates: str | None = None
    crs: Mapping[str, str] = {}

    @property
    def text(self) -> str | None:
        return json.dumps(self, sort_keys=True) if any(self) else None


class Placement(NamedTuple):
    """Where a dataset lies: its extents, the boxes of its files by their paths, and why any of it is unplaced."""

    extents: Sequence[ExtentRecord]
    boxes: Mapping[str, Sequence[FileBox]]
    problems: Sequence[Problem]


class State(NamedTuple):
    """`found` is what the crawler said, and `readings` what has been measured from the rows since."""

    found: Placement
    readings: Mapping[str, Any]

    def as_json(self, source_uri: str) -> str:
        """Covers are left out: they are many, and those of sensitive locations must not be kept."""
        extents, boxes, problems = self.found
        document = {
            "extents": [extent._replace(cover=())._asdict() for extent in extents],
            "boxes": {path: [box[:3] for box in own] for path, own in boxes.items()},
            # The source may move. A metastore's files lie outside it.
            "problems": [(uri.startswith(source_uri), uri.removeprefix(source_uri), why) for _, uri, why in problems],
        }
        return _STATE.dumps({**document, "readings": self.readings})


def declarations(cursor: Connection) -> dict[int, Declared]:
    """By the id of the dataset."""
    found: dict[int, Declared] = {}
    for id_, column, attribute, value in (
        cursor.execute(_DECLARED).fetchall() if cursor.execute(_WAS_DECLARED).fetchall() else ()
    ):
        own = found.get(id_, Declared())
        is_crs = attribute == "crs"
        found[id_] = own._replace(crs={**own.crs, column: value}) if is_crs else own._replace(coordinates=value)
    return found


def states(cursor: Connection, ids: Collection[int], source_uri: str) -> dict[int, State]:
    """Of those datasets of one source that have one."""
    return {id_: _state(text, source_uri) for id_, text in cursor.execute(_STATES, [list(ids)]).fetchall()}


def _state(text: str, source_uri: str) -> State:
    def box(edges: Sequence[float] | None) -> Box | None:
        return Box(*edges) if edges else None

    saved = _STATE.loads(text)
    extents = (ExtentRecord(**fields) for fields in saved["extents"])
    found = Placement(
        [one._replace(box=box(one.box), native_box=box(one.native_box), cover=()) for one in extents],
        {path: [FileBox(name, box(a), box(b)) for name, a, b in own] for path, own in saved["boxes"].items()},
        [Problem("unplaced", source_uri * is_within + rest, why) for is_within, rest, why in saved["problems"]],
    )
    return State(found, saved["readings"])
