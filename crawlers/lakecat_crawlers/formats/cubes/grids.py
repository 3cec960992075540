"""Places the variables of a cube by their coordinates and their grid mapping."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lakecat_crawlers.formats.cubes.variables import Cube, Variable
from lakecat_crawlers.formats.footprints import Footprint, horizontal
from lakecat_crawlers.formats.number_types import number_type
from lakecat_crawlers.geo import crs as crs_labels
from lakecat_crawlers.geo.crs import Crs
from lakecat_crawlers.geo.extents import INFERRED
from lakecat_crawlers.records import Box

# For each role, a pattern for the units, the standard name or the name of a variable that has it.
_ROLES = {
    "x": "projection_x_(?:angular_)?coordinate|grid_longitude|x|xc|rlon|easting",
    "y": "projection_y_(?:angular_)?coordinate|grid_latitude|y|yc|rlat|northing",
    "lon": "degrees?_?e(?:ast)?|longitude|lon|nav_lon|xlong",
    "lat": "degrees?_?n(?:orth)?|latitude|lat|nav_lat|xlat",
}
_DEFINITIONS = ("crs_wkt", "spatial_ref", "esri_pe_string", "proj:code", "proj:wkt2", "crs", "epsg_code", "proj4")
_BOUNDS = ("geospatial_lon_min", "geospatial_lat_min", "geospatial_lon_max", "geospatial_lat_max")


class Grid(NamedTuple):
    """`scale` takes its coordinates to the units of its CRS."""

    x: Variable
    y: Variable
    crs: Crs
    is_in_degrees: bool
    scale: float = 1

    @property
    def key(self) -> tuple[str, str, Crs]:
        return self.x.name, self.y.name, self.crs

    def footprint(self) -> Footprint:
        """To the outer edges of its cells. Stations and tracks have no cells."""
        x, y = self.x.numbers() * self.scale, self.y.numbers() * self.scale
        if self.is_in_degrees:
            x[np.abs(x) > 720], y[np.abs(y) > 91] = np.nan, np.nan
            x = _unwrapped(x)
        if np.isnan(x).all() or np.isnan(y).all():
            return Footprint(self.crs, None)
        margins, cell = [0.0, 0.0], None
        if x.ndim == y.ndim == 1 and self.x.dimensions != self.y.dimensions:
            steps = [_finite(np.abs(np.diff(values))) for values in (x, y)]
            margins = [float(own[[0, -1]].max()) / 2 if len(own) else 0 for own in steps]
            cell = (float(np.median(steps[0])), float(np.median(steps[1]))) if all(map(len, steps)) else None
        elif x.shape == y.shape and x.ndim > 1 and min(x.shape[-2:]) > 1:
            margins, cell = self._curved_cells(x, y)
        (west, east), (south, north) = (
            (float(np.nanmin(values)) - margin, float(np.nanmax(values)) + margin)
            for values, margin in zip((x, y), margins, strict=True)
        )
        if self.is_in_degrees:
            west, east = (-180.0, 180.0) if east - west > 360 and max(-west, east) > 360 else (west, east)
            turn = 360 * ((east > 360) - (west < -360))
            west, south, east, north = west - turn, max(south, -90.0), east - turn, min(north, 90.0)
        return Footprint(self.crs, Box(west, south, east, north), cell)

    def _curved_cells(self, x: Any, y: Any) -> tuple[list[float], tuple[float, float] | None]:
        """The margins and the cell of a grid or a swath that gives both coordinates for each of its cells."""
        margins, sides = [0.0, 0.0], []
        for axis in (-1, -2):
            across, up = np.diff(x, axis=axis), np.diff(y, axis=axis)
            across = (across + 180) % 360 - 180 if self.is_in_degrees else across
            for at, steps in enumerate((across, up)):
                margins[at] += float(_finite(np.abs(steps)).max(initial=0)) / 2
            narrowing = np.cos(np.radians(np.delete(y, 0, axis))) if self.is_in_degrees else 1
            sides += [float(np.median(own))] if len(own := _finite(np.hypot(across * narrowing, up))) else []
        return margins, (0, max(sides)) if sides else None


def _finite(values: Any) -> Any:
    return values[np.isfinite(values)]


def _unwrapped(longitudes: Any) -> Any:
    """Counted from -180 or from 0, whichever keeps them closer together."""
    if np.isnan(longitudes).all():
        return longitudes
    choices = longitudes, longitudes % 360, (longitudes + 180) % 360 - 180
    widths = [np.nanmax(own) - np.nanmin(own) for own in choices]
    return choices[int(np.argmin(widths))] if widths[0] > min(widths) + 90 else longitudes


def role_of(variable: Variable) -> str | None:
    """Units and standard names say more than a name does."""
    if number_type(variable.data_type) in ("VARCHAR", "TIMESTAMP") or re.search("bnds|bounds", variable.own_name):
        return None
    axis = variable.text("axis") if variable.is_axis else ""
    for text in (variable.text("standard_name"), variable.text("units"), variable.own_name, axis):
        for role, pattern in _ROLES.items():
            if re.fullmatch(pattern, text, re.IGNORECASE):
                return role
    return None


def grid_of(coordinates: Sequence[Variable], mapping: Variable | None, data: Variable, cube: Cube) -> Grid | None:
    roles = {role_of(one): one for one in reversed(coordinates) if one.is_small}
    if mapping is None:
        mapping = next((one for one in cube.variables if one.own_name in ("crs", "spatial_ref")), None)
    described = [mapping.attributes if mapping else {}, data.attributes, cube.attributes]
    units = roles["x"].text("units").lower() if "x" in roles else ""
    scale = 1000.0 if units.startswith(("km", "kilomet")) else 1.0
    crs = next(filter(lambda crs: crs.label, _declared_crs(described, scale)), crs_labels.UNKNOWN)
    is_plain = bool(crs.label) and _is_longitude_and_latitude(str(crs.label))
    has_x_and_y = "x" in roles and "y" in roles
    if has_x_and_y and crs.label and not is_plain:
        if units.startswith("rad"):  # the angles at which a geostationary satellite looks
            scale = float(described[0].get("perspective_point_height", 1))
        return Grid(roles["x"], roles["y"], crs, False, scale if scale == 1 else scale / _metres_per_unit(crs.label))
    if "lon" in roles and "lat" in roles:
        return Grid(roles["lon"], roles["lat"], crs if is_plain else INFERRED, True)
    return Grid(roles["x"], roles["y"], crs, is_plain) if has_x_and_y else None


def declared(attributes: Mapping[str, Any]) -> Footprint:
    """The bounds that a cube states of itself, for one whose coordinates give none."""
    with suppress(KeyError, TypeError, ValueError):
        box = Box(*(float(attributes[name]) for name in _BOUNDS))
        if all(map(math.isfinite, box)) and box.south <= box.north:
            return Footprint(crs_labels.DEFAULT, box)
    return Footprint(crs_labels.UNKNOWN, None)


def _declared_crs(described: Sequence[Mapping[str, Any]], scale: float) -> Iterator[Crs]:
    for attributes in described:
        of_gdal = attributes["_CRS"].get("wkt") if isinstance(attributes.get("_CRS"), dict) else None
        definitions = (of_gdal, *map(attributes.get, _DEFINITIONS))
        yield from (horizontal(text) for text in definitions if isinstance(text, str))
        if "grid_mapping_name" in attributes:
            yield _from_parameters(json.dumps(attributes, sort_keys=True), scale)


@lru_cache(maxsize=64)
def _from_parameters(attributes: str, scale: float) -> Crs:
    """CF gives the false origin in the units of the coordinates."""
    import pyproj

    parameters = {name: value for name, value in json.loads(attributes).items() if name not in _DEFINITIONS}
    try:
        parameters |= {name: float(parameters.get(name, 0)) * scale for name in ("false_easting", "false_northing")}
        return horizontal(pyproj.CRS.from_cf(parameters).to_wkt())
    except (pyproj.exceptions.CRSError, LookupError, TypeError, ValueError):
        return crs_labels.INVALID


@lru_cache(maxsize=64)
def _is_longitude_and_latitude(label: str) -> bool:
    """As opposed to a projection, or to a grid with a rotated pole."""
    import pyproj

    crs = pyproj.CRS(label)
    return crs.is_geographic and not (crs.source_crs if crs.is_bound and crs.source_crs else crs).is_derived


def _metres_per_unit(label: str) -> float:
    import pyproj

    return pyproj.CRS(label).axis_info[0].unit_conversion_factor
