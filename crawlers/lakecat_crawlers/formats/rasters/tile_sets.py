"""Describes a set of web map tiles from its TileJSON, as MBTiles and PMTiles both hold it."""

import math
from collections.abc import Mapping
from typing import Any

from lakecat_crawlers.common.nested_columns import STRUCT
from lakecat_crawlers.formats import footprints, tags
from lakecat_crawlers.formats.footprints import Footprint
from lakecat_crawlers.formats.layout import Field, Schema, distinct_names
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.rasters import bands
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.records import Box, Metadata

WEB_MERCATOR = Crs("EPSG:3857", "declared")
_RADIUS, _LAST_LATITUDE, _TILE_PIXELS = 6_378_137, 85.0511287798066, 256
HALF_MAP = math.pi * _RADIUS
_TYPES = {"Number": "DOUBLE", "Boolean": "BOOLEAN"}


def metadata_of(document: Mapping[str, Any]) -> Metadata:
    return tags.metadata_in({"title": document.get("name"), **document})


def summarise(document: Mapping[str, Any], is_vector: bool, box: Box | None, deepest_zoom: int | None) -> FileSummary:
    """`box` is in Web Mercator. The columns of vector tiles are their layers, and they have no resolution."""
    colours = [bands.Band("uint8", colour) for colour in bands.COLOURS]
    summary = FileSummary(_layers(document), None) if is_vector else bands.summary_of(colours)
    pixel = None if is_vector or deepest_zoom is None else 2 * HALF_MAP / _TILE_PIXELS / 2**deepest_zoom
    footprint = Footprint(WEB_MERCATOR, box, (pixel, pixel) if pixel else None)
    return footprints.placed(summary._replace(metadata=metadata_of(document)), [footprint])


def on_map(degrees: Box) -> Box | None:
    west, south, east, north = degrees
    if not (all(map(math.isfinite, degrees)) and south <= north and any(degrees)):
        return None
    latitudes = (max(-_LAST_LATITUDE, min(_LAST_LATITUDE, edge)) for edge in (south, north))
    bottom, top = (_RADIUS * math.asinh(math.tan(math.radians(edge))) for edge in latitudes)
    return Box(_RADIUS * math.radians(west), bottom, _RADIUS * math.radians(east + 360 * (west > east)), top)


def _layers(document: Mapping[str, Any]) -> Schema:
    listed = document.get("vector_layers")
    layers = [layer for layer in (listed if isinstance(listed, list) else ()) if isinstance(layer, dict)]
    names = distinct_names(str(layer.get("id") or "") for layer in layers)
    return tuple(Field(name, STRUCT, children=_fields(layer)) for name, layer in zip(names, layers, strict=True))


def _fields(layer: Mapping[str, Any]) -> Schema:
    kinds = layer["fields"] if isinstance(layer.get("fields"), dict) else {}
    types = ["GEOMETRY", *(_TYPES.get(str(kind), "VARCHAR") for kind in kinds.values())]
    return tuple(map(Field, distinct_names(["geometry", *kinds]), types))
