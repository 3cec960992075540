"""Drafts a contract in the Open Data Contract Standard 3.1 from what was crawled."""

import re
import uuid
from collections.abc import Sequence
from typing import Any

import yaml

from lakecat.cells import json_value, rows_of
from lakecat.inventory.names import resolve
from lakecat.quality.contracts.types import logical_type
from lakecat.store.format import Connection
from lakecat_crawlers.common import addresses
from lakecat_crawlers.stores import Uri

_DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306}
# The standard has no keys of its own for these columns of `datasets`.
_CUSTOM = {
    "license": "license",
    "attribution": "attribution",
    "keywords": "keywords",
    "timeStart": "time_start",
    "timeEnd": "time_end",
    "resolutionMetres": "resolution_metres",
}


def as_odcs(cursor: Connection, text: str) -> str:
    name = resolve(cursor, text).name

    def rows(query: str) -> list[dict[str, Any]]:
        return rows_of(cursor.execute(query, [name]))

    [dataset] = rows(
        "FROM datasets JOIN (SELECT dataset AS name, * EXCLUDE (status) FROM freshness) USING (name) WHERE name = ?"
    )
    columns = rows(
        "FROM columns WHERE dataset = ? AND (newest_type IS NOT NULL OR data_type IS NULL) ORDER BY position"
    )
    keys = rows("FROM relationships WHERE dataset = ? ORDER BY kind, column_names")
    extents = {row["column_name"]: row for row in rows("FROM spatial_extents WHERE dataset = ?")}
    for column in columns:
        column |= {"keys": keys, "extent": extents.get(column["column_name"])}
    own = {
        "name": _last_part(name),
        "businessName": dataset["title"],
        "logicalType": "object",
        "physicalType": dataset["kind"] if dataset["kind"] != "files" else "file",
        "description": dataset["description"],
        "tags": dataset["tags"],
        "properties": _properties(columns, None),
        "relationships": [_relationship(_last_part(name), key) for key in keys if _is_expressible(name, key)],
    }
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, dataset["uri"] or name)),
        "name": name,
        "version": "0.1.0",
        "status": "draft",
        "domain": dataset["domain"],
        "servers": [{"server": dataset["source"], **_server(dataset)}] if dataset["source"] else None,
        "schema": [own],
        "team": dataset["owner"] and {"members": [{"username": dataset["owner"], "role": "owner"}]},
        "slaProperties": _promises(dataset),
        "customProperties": [
            {"property": key, "value": json_value(dataset[column])}
            for key, column in _CUSTOM.items()
            if dataset[column]
        ],
    }
    return yaml.safe_dump(_pruned(contract), sort_keys=False, allow_unicode=True, width=120)


def _last_part(name: str) -> str:
    return next(filter(None, reversed(re.split(r'"([^"]*)"$|[/.]', name))), name)


def _properties(columns: Sequence[dict[str, Any]], parent: str | None) -> list[dict[str, Any]]:
    found = []
    for column in (column for column in columns if column["parent"] == parent):
        name, data_type, extent = column["column_name"], column["data_type"], column["extent"]
        primary = [one for key in column["keys"] if key["kind"] == "primary" for one in key["column_names"]]
        geometry = {"crs": extent["crs"], "geometryType": extent["geometry_types"]} if extent else {}
        found.append(
            {
                "name": name.removeprefix(f"{parent}.") if parent else name,
                **_shape(data_type, _properties(columns, name)),
                "physicalType": column["native_type"] or (data_type if "STRUCT(" not in (data_type or "") else None),
                "description": column["description"],
                "required": column["is_nullable"] is False or None,
                "unique": any(key["kind"] == "unique" and key["column_names"] == [name] for key in column["keys"])
                or None,
                "primaryKey": name in primary or None,
                "primaryKeyPosition": primary.index(name) + 1 if name in primary else None,
                "partitioned": column["is_partition"] or None,
                "tags": column["tags"],
                "customProperties": [{"property": key, "value": value} for key, value in geometry.items() if value],
            }
        )
    return found


def _shape(data_type: str | None, members: list[dict[str, Any]]) -> dict[str, Any]:
    logical = logical_type(data_type)
    if logical == "array":
        return {"logicalType": logical, "items": _shape(str(data_type).rpartition("[")[0], members)}
    return {"logicalType": logical, "properties": members if str(data_type).startswith("STRUCT") else None}


def _is_expressible(name: str, key: dict[str, Any]) -> bool:
    """The standard's short references allow only plain names."""
    if key["kind"] != "foreign" or not key["referenced_columns"]:
        return False
    names = _last_part(name), _last_part(key["referenced_dataset"]), *key["column_names"], *key["referenced_columns"]
    return all(re.fullmatch(r"[A-Za-z_]\w*", one, re.ASCII) for one in names)


def _relationship(own: str, key: dict[str, Any]) -> dict[str, Any]:
    other = _last_part(key["referenced_dataset"])
    return {
        "from": [f"{own}.{column}" for column in key["column_names"]],
        "to": [f"{other}.{column}" for column in key["referenced_columns"]],
    }


def _server(dataset: dict[str, Any]) -> dict[str, Any]:
    uri, data_format = dataset["uri"], dataset["format"]
    if store := (place := Uri.parse(uri)).store:
        return {"type": store.odcs_type, "path" if place.is_local else "location": uri, "format": data_format}
    address = addresses.parse(uri)
    (host, port), levels = address.endpoints[0], dict(zip(("database", "schema"), address.path[:-1], strict=False))
    if data_format == "kafka":
        return {"type": "kafka", "host": address.hosts}
    kind = data_format if data_format in _DEFAULT_PORTS else "custom"
    return {"type": kind, "host": host or "localhost", "port": port or _DEFAULT_PORTS.get(kind), **levels}


def _promises(dataset: dict[str, Any]) -> list[dict[str, Any]]:
    if dataset["interval_origin"] != "declared" or not (seconds := dataset["expected_interval_seconds"]):
        return []
    unit, size = next(((unit, n) for unit, n in (("d", 86400), ("h", 3600), ("min", 60)) if not seconds % n), ("s", 1))
    return [{"property": "frequency", "value": round(seconds / size), "unit": unit}]


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: inner for key, item in value.items() if (inner := _pruned(item)) not in (None, [], {})}
    return [_pruned(item) for item in value] if isinstance(value, list) else value
