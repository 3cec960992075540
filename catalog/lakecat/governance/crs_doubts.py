"""Finds the extents whose coordinates do not look like those of their CRS. It takes PROJ, so a view cannot."""

from functools import cache
from typing import Any

from lakecat.store import schema
from lakecat.store.commit import Commit, Rows
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.crs import Crs, properties
from lakecat_crawlers.geo.extents import Piece, on_earth
from lakecat_crawlers.records import Box

_CHANGED = "SELECT DISTINCT dataset_id FROM lakecat_store.extent WHERE greatest(valid_from, valid_to) >= ?"
_EXTENTS = """SELECT dataset_id, column_name, crs, west, south, east, north, xmin, ymin, xmax, ymax
    FROM lakecat_store.extent
    WHERE valid_to IS NULL AND crs IS NOT NULL AND xmin IS NOT NULL AND dataset_id IN (SELECT unnest(?::BIGINT[]))"""
# A country's one zone of UTM is often stretched over all of it, so only a part that lies much farther out counts.
_NEAR_DEGREES, _FAR_DEGREES = 1.0, 20.0
_LARGEST_LOCAL_DEGREES, _OFFSHORE_DEGREES, _ANTARCTIC = 10.0, 1.0, -60.0


def derive_crs_doubts(commit: Commit) -> None:
    if not (since := commit.changes_since(schema.EXTENT)):
        return
    ids = [id_ for (id_,) in commit.rows(_CHANGED, [since])]
    rows = [
        (id_, column, *doubt)
        for id_, column, crs, *edges in commit.rows(_EXTENTS, [ids])
        if (doubt := doubt_of(crs, None if edges[0] is None else Box(*edges[:4]), Box(*edges[4:])))
    ]
    commit.sync(schema.CRS_DOUBT, {"dataset_id": ids}, Rows("dataset_id, column_name, rule, message", rows))


def doubt_of(crs: str, box: Box | None, native: Box) -> tuple[str, str] | None:
    """The likeliest mistake, as a rule and its message. `box` is in WGS 84, and None if it is nowhere."""
    degrees, area, _ = properties(crs)
    name, swapped = crs if len(crs) < 40 else "its CRS", Box(native.south, native.west, native.north, native.east)
    if not any(native):
        return None
    if not degrees and (_is_in_degrees(native) or _is_in_degrees(swapped)):
        return "degrees_as_metres", f"Its coordinates look like degrees, but {name} is projected."
    if box is None:
        why = "its latitudes are out of range, and its longitudes are not"
        return _swapped(why) if degrees and _is_in_degrees(swapped) else None
    if area and not boxes.intersects(box, _widened(area, _NEAR_DEGREES)):
        other = on_earth(Piece(Crs(crs, "declared"), swapped))
        if other and boxes.intersects(other, area):
            return _swapped(f"only then would it lie in the area of use of {name}")
        return "outside_crs_area", f"It lies outside the area of use of {name}."
    if area and not _holds(_widened(area, _FAR_DEGREES), box):
        return "outside_crs_area", f"Some of it lies far outside the area of use of {name}."
    if degrees == 1 and _is_in_degrees(swapped) and _is_ashore_only_if_swapped(native, swapped):
        return _swapped("it lies far from inhabited land, and would then lie on it")
    return None


def _swapped(why: str) -> tuple[str, str]:
    return "swapped_axes", f"Its x and y are likely swapped: {why}."


def _is_in_degrees(box: Box) -> bool:
    return max(abs(box.west), abs(box.east)) <= 180 and max(abs(box.south), abs(box.north)) <= 90


def _widened(box: Box, by: float) -> Box:
    return boxes.normalized(Box(box.west - by, box.south - by, box.west + boxes.width(box) + by, box.north + by))


def _holds(outer: Box, inner: Box) -> bool:
    is_between = boxes.width(outer) >= 360 or (inner.west - outer.west) % 360 + boxes.width(inner) <= boxes.width(outer)
    return is_between and outer.south <= inner.south and inner.north <= outer.north


def _is_ashore_only_if_swapped(box: Box, swapped: Box) -> bool:
    if max(boxes.width(box), box.north - box.south) > _LARGEST_LOCAL_DEGREES:
        return False
    import shapely

    def is_near_land(own: Box, degrees: float) -> bool:
        return len(_inhabited_land().query(shapely.box(*_widened(own, degrees)), predicate="intersects")) > 0

    return not is_near_land(box, _OFFSHORE_DEGREES) and is_near_land(swapped, _OFFSHORE_DEGREES / 10)


@cache
def _inhabited_land() -> Any:
    import shapely

    from lakecat.discovery.places import outlines

    parts = shapely.get_parts([shapely.geometry.shape(one["geometry"]) for one in outlines()["features"]])
    return shapely.STRtree(parts[shapely.bounds(parts)[:, 3] > _ANTARCTIC])
