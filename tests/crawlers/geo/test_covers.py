"""A cover holds every shape, in any CRS, and little else."""

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from lakecat.discovery import places
from lakecat_crawlers.geo import covers
from lakecat_crawlers.geo.buffers import widened
from lakecat_crawlers.geo.covers import Cover

# The CRS, and a square of its coordinates that is on Earth. Two hold the antimeridian, and one the pole.
SQUARES = [
    ("OGC:CRS84", (-80, -80, 160)),
    ("EPSG:4326", (170, -20, 20)),
    ("EPSG:3857", (1e6, 5e6, 3e6)),
    ("EPSG:27700", (3e5, 2e5, 5e3)),
    ("EPSG:3832", (2.5e6, -2e6, 2e6)),
    ("EPSG:3413", (-1e6, -1e6, 2e6)),
]
PLACE = st.tuples(st.floats(0, 1), st.floats(0, 1))
SHAPE = st.one_of(
    st.builds(shapely.Point, PLACE),
    st.builds(shapely.LineString, st.lists(PLACE, min_size=2, max_size=5)),
    st.builds(shapely.Polygon, st.lists(PLACE, min_size=3, max_size=6)),
    st.builds(shapely.Point, st.floats(0.1, 0.9), st.floats(0.1, 0.9)).map(lambda at: at.buffer(0.1) - at.buffer(0.05)),
)


def cover_of(*batches, crs="OGC:CRS84"):
    cover = Cover(crs)
    for batch in batches:
        cover.add(batch)
    return shapely.box(*np.reshape(cover.boxes(), (-1, 4)).T)


@settings(max_examples=30)
@given(st.sampled_from(SQUARES), st.lists(st.lists(SHAPE, min_size=1, max_size=3), min_size=1, max_size=2))
def test_no_point_of_any_shape_is_outside_the_cover(square, batches):
    crs, (x, y, side) = square
    batches = [shapely.transform(batch, lambda points: points * side + [x, y]) for batch in batches]
    shapes, inside = np.concatenate(batches), np.random.default_rng(1).random((2000, 2)) * side + [x, y]
    is_inside = np.any([shapely.intersects_xy(shape, *inside.T) for shape in shapes], axis=0)
    along = shapely.segmentize(shapes[shapely.length(shapes) > 0], side / 300)
    points = np.vstack([inside[is_inside], shapely.get_coordinates([*shapes, *along])])
    longitudes, latitudes = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True).transform(*points.T)
    on_earth = shapely.points(np.where(longitudes > 180, longitudes - 360, longitudes), latitudes)
    found = shapely.STRtree(cover_of(*batches, crs=crs)).query(on_earth, predicate="intersects")[0]
    assert len(set(found)) == len(points)


@pytest.mark.slow
def test_a_search_on_land_finds_the_right_countries():
    countries = [shapely.geometry.shape(one["geometry"]) for one in places.outlines()["features"]]
    west, south = np.random.default_rng(1).uniform((-180, -60), (179.8, 80), (30_000, 2)).T
    asked = shapely.STRtree(shapely.box(west, south, west + 0.2, south + 0.2))
    right = set(map(tuple, asked.query(countries, predicate="intersects").T))
    on_land = {box for _, box in right}
    found = {
        (at, box) for at, one in enumerate(countries) for box in on_land.intersection(asked.query(cover_of([one]))[1])
    }
    assert right <= found
    assert len(right) / len(found) >= 0.97


def test_a_cover_has_few_boxes_and_none_that_points_to_a_house(monkeypatch):
    monkeypatch.setattr(covers, "_MOST_HELD", 1000)
    homes = shapely.points(np.random.default_rng(1).normal((16, 48), 0.5, (3, 2000, 2)))
    cover = cover_of(*homes)
    sides = np.diff(shapely.bounds(cover).reshape(-1, 2, 2), axis=1)
    assert (len(cover) <= covers.MOST_BOXES, round(sides.min(), 9)) == (True, 0.01)
    assert shapely.union_all(cover).contains(shapely.MultiPoint(homes.ravel()))


def test_what_is_not_on_earth_has_no_cover():
    assert [len(cover_of(batch)) for batch in ([None, shapely.Point()], [shapely.Point(500_000, 200_000)])] == [0, 0]


@given(st.floats(-180, 180), st.floats(-90, 90), st.floats(1, 2e6), st.floats(0, 360))
def test_a_widened_shape_holds_all_within_that_distance(longitude, latitude, metres, bearing):
    x, y, _ = pyproj.Geod(ellps="WGS84").fwd(longitude, latitude, bearing, metres)
    area = widened(shapely.LineString([(longitude, latitude), (longitude, latitude / 2)]), metres)
    assert any(area.intersects(shapely.Point(x + turn, y)) for turn in (-360, 0, 360))
