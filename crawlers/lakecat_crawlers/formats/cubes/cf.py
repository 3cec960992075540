"""Describes a cube by the CF conventions: which variables are data, and which say where and when that is."""

from collections.abc import Iterator, Mapping

from lakecat_crawlers.formats import footprints, tags
from lakecat_crawlers.formats.cubes import grids, times
from lakecat_crawlers.formats.cubes.variables import Cube, Variable
from lakecat_crawlers.formats.layout import Field, distinct_names
from lakecat_crawlers.formats.number_types import number_type
from lakecat_crawlers.formats.protocol import FileSummary
from lakecat_crawlers.formats.sidecars.values import plain

_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping")
_MOST_GRIDS = 16


def summarise(cube: Cube) -> FileSummary:
    by_name = {one.name: one for one in cube.variables}
    referred = {other.name for one in cube.variables for name in _REFERENCES for other in _named(one, name, by_name)}
    helpers = {one.name: one for one in cube.variables if one.name in referred or _is_coordinate(one)}
    data = [one for one in cube.variables if one.name not in helpers and one.shape] or list(cube.variables)

    # Variables that share their dimensions and their references are on one grid.
    kinds = {(one.name.rpartition("/")[0], one.dimensions, *map(one.text, _REFERENCES)): one for one in data}
    coordinates = [(one, list(_coordinates(one, by_name, helpers))) for one in kinds.values()]
    found = (
        grids.grid_of(own, next(_named(one, "grid_mapping", by_name), None), one, cube) for one, own in coordinates
    )
    distinct = list({grid.key: grid for grid in found if grid}.values())
    places = [grid.footprint() for grid in distinct] if len(distinct) <= _MOST_GRIDS else []
    places = [place for place in places if place.box]

    metadata = tags.metadata_in(cube.attributes)
    axes = {axis.name: axis for _, own in coordinates if (axis := times.axis_among(own))}.values()
    spans = [span for axis in axes if (span := times.span(axis, _bounds(axis, by_name)))]
    time = (min(start for start, _ in spans), max(end for _, end in spans)) if spans else tags.time_in(metadata)
    if time:
        metadata = metadata._replace(time_start=None, time_end=None)

    names = distinct_names(one.name for one in data)
    texts = ((name, _description(one)) for name, one in zip(names, data, strict=True))
    summary = FileSummary(
        tuple(map(Field, names, map(_type, data))),
        None,
        time=time,
        metadata=metadata,
        descriptions=tuple((name, text) for name, text in texts if text),
    )
    return footprints.placed(summary, places or [grids.declared(cube.attributes)])


def _is_coordinate(variable: Variable) -> bool:
    is_time = variable.own_name.lower() == "time" and times.is_time(variable)
    return variable.is_axis or is_time or grids.role_of(variable) is not None


def _named(variable: Variable, attribute: str, by_name: Mapping[str, Variable]) -> Iterator[Variable]:
    names = (name.rstrip(":") for name in variable.text(attribute).split())
    return filter(None, (_nearest(name, variable, by_name) for name in names))


def _nearest(name: str, variable: Variable, by_name: Mapping[str, Variable]) -> Variable | None:
    """A name is looked for in the variable's group, and then in those around it."""
    groups = variable.name.split("/")[:-1]
    paths = ("/".join([*groups[:depth], name.lstrip("/")]) for depth in range(len(groups), -1, -1))
    return next((by_name[path] for path in paths if path in by_name), None)


def _coordinates(
    variable: Variable, by_name: Mapping[str, Variable], helpers: Mapping[str, Variable]
) -> Iterator[Variable]:
    """Its own first. Many files do not say which those are, so the others in its group and above it follow."""
    yield from filter(None, (_nearest(name, variable, by_name) for name in variable.dimensions))
    yield from _named(variable, "coordinates", by_name)
    for other in helpers.values():
        if not other.is_axis and variable.name.startswith(other.name.removesuffix(other.own_name)):
            yield from [other] if _is_coordinate(other) else ()


def _bounds(axis: Variable, by_name: Mapping[str, Variable]) -> Variable | None:
    return next((one for name in ("bounds", "climatology") for one in _named(axis, name, by_name)), None)


def _type(variable: Variable) -> str:
    """That of its values once they are unpacked."""
    own = number_type(variable.data_type)
    return "DOUBLE" if "INT" in own and variable.attributes.get("scale_factor", 1) != 1 else own


def _description(variable: Variable) -> str | None:
    name, units = variable.text("long_name") or variable.text("standard_name").replace("_", " "), variable.text("units")
    return plain(f"{name} ({units})" if units and units != "1" else name)
