"""One label for a coordinate reference system, however a file spells it."""

import json
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from lakecat_crawlers.records import Box, CrsStatus

# Coordinates are always taken as x, y, so these all mean longitude and latitude on WGS 84.
_WGS84_LABELS = frozenset({"OGC:CRS84", "OGC:CRS84h", "EPSG:4326", "EPSG:4979"})
_UNDEFINED_NAMES = ("undefined geographic srs", "undefined cartesian srs")


class Crs(NamedTuple):
    """`label` is an authority code such as EPSG:27700, or WKT where there is no code."""

    label: str | None
    status: CrsStatus


DEFAULT = Crs("OGC:CRS84", "default")
UNKNOWN = Crs(None, "unknown")
INVALID = Crs(None, "invalid")


def is_wgs84(label: str | None) -> bool:
    return label in _WGS84_LABELS


class Properties(NamedTuple):
    """`degrees_per_unit` is None for a projected CRS. `horizontal` is the label without any height."""

    degrees_per_unit: float | None
    area_of_use: Box | None
    horizontal: str


@lru_cache(maxsize=1024)
def properties(label: str) -> Properties:
    if is_wgs84(label):
        return Properties(1.0, None, "EPSG:4326" if label == "EPSG:4979" else label.removesuffix("h"))
    import pyproj

    try:
        crs = pyproj.CRS(label)
        flat = crs.to_2d() if len(crs.axis_info) > 2 else crs
    except pyproj.exceptions.CRSError:  # from a plugin, or from a newer PROJ than this one
        return Properties(None, None, label)
    # A definition that has a code may still lack the area that goes with it.
    horizontal = label if flat is crs else identify(flat.to_wkt()).label or label
    area = flat.area_of_use or pyproj.CRS(horizontal).area_of_use
    degrees = round(math.degrees(flat.axis_info[0].unit_conversion_factor), 12) if flat.is_geographic else None
    return Properties(degrees, Box(*area.bounds) if area else None, horizontal)


def is_same(one: str, other: str) -> bool:
    """Of two labels. WKT may change a little each time that it is read and written."""
    if one == other or (is_wgs84(one) and is_wgs84(other)):
        return True
    import pyproj

    return "[" in one + other and pyproj.CRS(one).equals(other, ignore_axis_order=True)


def identify(definition: Any) -> Crs:
    """Label PROJJSON, WKT, a PROJ string, a code or an SRID."""
    if definition is None:
        return UNKNOWN
    # Most files carry a code, and parsing their whole definition would cost more than reading the footer.
    code = _code_in(definition) if isinstance(definition, dict) else None
    if code and (by_code := _identify_text(code)) != INVALID:
        return by_code
    return _identify_text(definition if isinstance(definition, str) else json.dumps(definition))


def first_valid(definitions: Iterable[str | None]) -> Crs:
    """A database's table of reference systems has a code and a text or two for each, and any of them may be wrong."""
    found = (identify(definition) for definition in definitions if definition and definition.strip())
    return next((crs for crs in found if crs != INVALID), INVALID)


def _code_in(projjson: dict[str, Any]) -> str | None:
    identifiers = projjson.get("ids")
    identifier = projjson.get("id") or (identifiers[0] if isinstance(identifiers, list) and identifiers else None)
    if isinstance(identifier, dict) and "authority" in identifier and "code" in identifier:
        return f"{identifier['authority']}:{identifier['code']}"
    return None


@lru_cache(maxsize=1024)
def _identify_text(text: str) -> Crs:
    text = text.strip()
    number = text.lower().removeprefix("srid:")
    if number in ("", "0", "-1"):
        return UNKNOWN
    if number.isdecimal():
        text = f"EPSG:{number}"
    if is_wgs84(text):
        return Crs(text, "declared")

    import pyproj

    try:
        parsed = pyproj.CRS(text)
    except (pyproj.exceptions.CRSError, ValueError):
        return INVALID
    if parsed.is_engineering or parsed.name.lower() in _UNDEFINED_NAMES:
        return UNKNOWN
    if not (parsed.is_geographic or parsed.is_projected):
        return INVALID
    code = _code_in(parsed.to_json_dict()) or ":".join(parsed.to_authority(min_confidence=100) or ())
    return Crs(code if code and _is_registered(code) else parsed.to_wkt(), "declared")


def _is_registered(code: str) -> bool:
    import pyproj

    try:
        pyproj.CRS(code)
    except pyproj.exceptions.CRSError:
        return False
    return True
