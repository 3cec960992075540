"""Areas that are more than a box: WKT, GeoJSON, a vector file, or a geometry in Python."""

import os
import re
import warnings
from typing import Any

import numpy as np
import shapely

from lakecat.discovery.areas import Area
from lakecat.errors import InputError
from lakecat_crawlers.common.decoding import decoded
from lakecat_crawlers.common.text import figures
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.buffers import widened
from lakecat_crawlers.geo.parts import single_parts
from lakecat_crawlers.records import Box

_WKT = re.compile(r"\s*(?:SRID=(\d+);)?\s*([A-Z][A-Z\s]*(?:\(.*|EMPTY))\s*", re.IGNORECASE | re.DOTALL)
_VECTOR_FILES = (".gpkg", ".shp", ".fgb", ".geojson", ".json", ".kml", ".gpx", ".zip")
_PARQUET_FILES = (".parquet", ".geoparquet")


def read(given: Any) -> Any:
    """A shapely geometry in WGS 84."""
    if hasattr(given, "to_crs"):
        return _of_frame(given, "The frame")
    if isinstance(given, str) and os.path.isfile(path := os.path.expanduser(given)):
        return _of_file(path)
    try:
        if not isinstance(given, str):
            return shapely.geometry.shape(given)
        if given.lstrip().startswith("{"):
            return shapely.from_geojson(given)
        if wkt := _WKT.fullmatch(figures(given)):
            return _of_wkt(*wkt.groups())
    except (shapely.errors.ShapelyError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The geometry cannot be read: {error}. Give WKT, as in POINT (16.37 48.21).") from error
    raise InputError(f"{given[:80]!r} is neither WKT nor a file. Give one such as POINT (16.37 48.21) or area.gpkg.")


def _of_wkt(srid: str | None, text: str) -> Any:
    if srid is None:
        return shapely.from_wkt(text)
    import geopandas

    return _of_frame(geopandas.GeoSeries.from_wkt([text], crs=int(srid)), "The geometry")


def _of_file(path: str) -> Any:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".wkt", ".txt"):
        with open(path, "rb") as file:
            text = figures(decoded(file.read()))
        if not _WKT.fullmatch(text):
            raise InputError(f"{path} does not hold WKT. Give one geometry, as in POINT (16.37 48.21).")
        return read(text)
    # GDAL also reads formats that only point elsewhere, such as to a server.
    if suffix not in _VECTOR_FILES + _PARQUET_FILES:
        raise InputError(f"{path} is not a vector file. Give one of: {', '.join(_VECTOR_FILES + _PARQUET_FILES)}.")
    import geopandas
    import pyogrio

    from lakecat_crawlers.formats.vector.features import geojson_shapes

    try:
        with warnings.catch_warnings(action="ignore"):
            if suffix in _PARQUET_FILES:
                frames = [geopandas.read_parquet(path)]
            elif suffix in (".geojson", ".json"):
                frames = [geojson_shapes(path)]
            else:
                layers = [name for name, kind in pyogrio.list_layers(path) if kind]
                frames = [pyogrio.read_dataframe(path, layer=name, columns=[]) for name in layers]
    except (OSError, RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path} cannot be read as a vector file: {error}") from error
    return shapely.GeometryCollection([_of_frame(frame, path) for frame in frames if len(frame)])


def _of_frame(frame: Any, label: str) -> Any:
    shapes = frame.geometry.dropna()
    if shapes.crs is not None and len(shapes := shapes[~shapes.is_empty]):
        if not shapes.crs.is_geographic:  # a straight edge bends when it is reprojected
            piece = max(np.ptp(shapes.total_bounds.reshape(2, 2), axis=0).max() / 100, 1)
            shapes = shapes.make_valid(method="structure").segmentize(piece)
        try:
            moved = shapes.to_crs("OGC:CRS84")
        except RuntimeError as error:
            raise InputError(f"{label} has a CRS that is not on Earth. Give it in WGS 84.") from error
        shapes = moved if shapes.crs.is_geographic else moved.map(_unwrapped)
    return shapely.GeometryCollection(list(shapes))


def _unwrapped(shape: Any) -> Any:
    """A projected shape that lay across the antimeridian comes back with its two sides at the ends of the map."""
    longitudes = shapely.get_coordinates(shape)[:, 0]
    if not (np.abs(np.diff(longitudes)) > 180).any():
        return shape
    return shapely.transform(shape, lambda points: points + (points[:, :1] < 0) * [360, 0])


def area_within(shape: Any, metres: float = 0) -> Area:
    """The shape, and all within that distance of it."""
    parts = single_parts([shape])
    parts = parts[~shapely.is_empty(parts)]
    if not len(parts):
        raise InputError("The geometry is empty. Give one with at least a point.")
    bounds = [Box(*edges) for edges in shapely.bounds(parts).tolist()]
    if not np.isfinite(shapely.get_coordinates(parts)).all() or not all(map(boxes.is_on_globe, bounds)):
        raise InputError("The geometry is not in degrees. Give it in WGS 84, or as SRID=27700;POINT (530000 180000).")
    parts = shapely.make_valid(parts)
    if metres:
        return area_within(widened(shapely.union_all(parts), metres))
    box = boxes.cover(map(boxes.normalized, bounds)) or boxes.WORLD
    shapely.prepare(parts)
    # A shape may reach past 180, where the boxes are a turn away.
    turns = [0] + [360] * any(one.east > 180 for one in bounds) + [-360] * any(one.west < -180 for one in bounds)

    def touches(west: Any, south: Any, east: Any, north: Any) -> Any:
        is_touched = np.zeros(len(west), bool)
        pad = 1e-9  # the box of a single point must still be a polygon
        for turn in turns:
            tree = shapely.STRtree(shapely.box(west + turn - pad, south - pad, east + turn + pad, north + pad))
            is_touched[tree.query(parts, predicate="intersects")[1]] = True
        return is_touched

    return Area(box, touches, lambda: shapely.GeometryCollection(list(parts)))
