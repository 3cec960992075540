"""Packs Natural Earth's countries and cities for `lakecat search --place` and the map.

npm pack world-atlas@2.0.2 && tar xf world-atlas-2.0.2.tgz
apt-get download libmagics++-data && dpkg-deb -x libmagics++-data_*.deb magics
python tools/build_places.py package magics/usr/share/magics/10m/ne_10m_populated_places_simple.shp
"""

import json
import sys
import zipfile
from functools import reduce
from pathlib import Path

import geopandas
import numpy as np
import shapely

from lakecat.discovery.places import ARCHIVE, key
from lakecat_crawlers.geo.buffers import widened

SEARCH_TOLERANCE, MAP_TOLERANCE = 0.01, 0.04
# The outlines are drawn at 1:10 million, so a border may be a kilometre or two from where they have it. A territorial
# sea is 22 km wide. The atlas lacks many atolls, so that of a nation of small islands is taken to be far wider.
BORDER_METRES, SEA_METRES, ATOLL_METRES = 3500, (8000, 16_000, 30_000), 150_000
LARGEST_SMALL_ISLAND = 0.05  # in square degrees
# The atlas has names as they fit on a map.
ABBREVIATIONS = {
    "Dem. Rep. ": "Democratic Republic of the ",
    "Rep.": "Republic",
    "Is.": "Islands",
    " I.": " Island",
    "Herz.": "Herzegovina",
    "Eq.": "Equatorial",
    "Fr.": "French",
    "W. ": "Western ",
    "N. ": "Northern ",
    "S. Sudan": "South Sudan",
    "Barb.": "Barbuda",
    "Vin. and Gren.": "Vincent and the Grenadines",
    "Ter.": "Territory",
    "Br.": "British",
}
OTHER_NAMES = {
    "United States of America": ["United States", "US", "USA"],
    "United Kingdom": ["UK", "Great Britain", "Britain"],
    "Macedonia": ["North Macedonia"],
    "Turkey": ["Türkiye"],
    "Myanmar": ["Burma"],
    "Russia": ["Russian Federation"],
    "United Arab Emirates": ["UAE"],
    "Democratic Republic of the Congo": ["DRC", "DR Congo"],
    "Congo": ["Republic of the Congo"],
    "Vatican": ["Vatican City", "Holy See"],
    "Vietnam": ["Viet Nam"],
    "Faeroe Islands": ["Faroe Islands"],
}


def flat(ring: shapely.LinearRing) -> shapely.Geometry:
    """The atlas is spherical: a ring may cross the antimeridian, or go round the south pole."""
    points = shapely.get_coordinates(ring)
    points[:, 0] = np.unwrap(points[:, 0], period=360)
    if abs(points[0, 0] - points[-1, 0]) > 180:
        points = np.vstack([points, [points[-1, 0], -90], [points[0, 0], -90]])
    whole = shapely.make_valid(shapely.Polygon(points))
    turned = (shapely.affinity.translate(whole, turn) for turn in (-360, 0, 360))
    return shapely.union_all([one.intersection(shapely.box(-180, -90, 180, 90)) for one in turned])


def countries(path: Path, tolerance: float) -> dict[str, shapely.Geometry]:
    found = {}
    for name, shape in geopandas.read_file(path, layer="countries")[["name", "geometry"]].values:
        for short, long in ABBREVIATIONS.items():
            name = name.replace(short, long)
        # Which ring is the hole depends on the side of the sphere, so a point is inside if an odd number surround it.
        rings = [shapely.get_rings(part) for part in shapely.get_parts(shape) if not part.is_empty]
        parts = [reduce(shapely.symmetric_difference, map(flat, some)) for some in rings]
        if parts:
            found[name] = shapely.union_all(parts).simplify(tolerance)
    return found


def with_waters(land: shapely.Geometry, others: shapely.STRtree) -> shapely.Geometry:
    """Each belt of sea keeps away from the land of other countries by half its width."""
    parts = [part.simplify(SEARCH_TOLERANCE) for part in shapely.get_parts(polygons(land))]
    is_atolls = all(part.area < LARGEST_SMALL_ISLAND for part in parts)
    belts = [widened(shapely.union_all(parts), BORDER_METRES)]
    for metres in (*SEA_METRES, *[ATOLL_METRES] * is_atolls):
        belt = widened(belts[0].simplify(SEARCH_TOLERANCE), metres - BORDER_METRES)
        near = [one for one in others.geometries[others.query(belt.buffer(1))] if one is not land]
        foreign = shapely.union_all([one.intersection(belt.envelope.buffer(1)) for one in near])
        belts.append(belt.difference(foreign.simplify(SEARCH_TOLERANCE).buffer(metres / 222_000, quad_segs=2)))
    # What lies beyond a neighbour is that neighbour's sea.
    pieces = shapely.get_parts(shapely.union_all(belts))
    return shapely.MultiPolygon([one for one in pieces if one.intersects(land)]).simplify(SEARCH_TOLERANCE / 2)


def rounded(shape: shapely.Geometry, digits: int) -> shapely.Geometry:
    return shapely.transform(shape, lambda points: points.round(digits))


def build(atlas: Path, populated_places: Path) -> dict[str, bytes | str]:
    detailed = countries(atlas / "countries-10m.json", SEARCH_TOLERANCE)
    cities = geopandas.read_file(populated_places).fillna("").sort_values(["pop_max", "name"], ascending=False)
    cities["country"] = shapely.STRtree(list(detailed.values())).query_nearest(cities.geometry, all_matches=False)[1]
    numbers = {key(one): n for n, name in enumerate(detailed) for one in (name, *OTHER_NAMES.get(name, ()))}
    # The cities know their countries' codes, and other names for them.
    for name, group in cities.groupby("adm0name"):
        number = numbers.setdefault(key(name), int(group["country"].mode()[0]))
        cities.loc[group.index, "country"] = number
        if key(list(detailed)[number]) == key(name) or (cities["country"] == number).sum() == len(group):
            for code in (group["iso_a2"].mode()[0], group["adm0_a3"].mode()[0]):
                if code.isalpha():
                    numbers.setdefault(key(code), number)
    rows = [
        [
            list(
                dict.fromkeys(
                    filter(None, map(key, [city.name, city.nameascii, city.namepar, *city.namealt.split("|")]))
                )
            ),
            city.country,
            key(city.adm1name),
            round(city.geometry.x, 3),
            round(city.geometry.y, 3),
            max(0, int(city.pop_max)),
        ]
        for city in cities.itertuples()
    ]
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": rounded(polygons(shape), 2).__geo_interface__}
        for name, shape in countries(atlas / "countries-50m.json", MAP_TOLERANCE).items()
    ]
    documents = {
        "countries.json": numbers,
        "cities.json": rows,
        "outlines.geojson": {"type": "FeatureCollection", "features": features},
    }
    members: dict[str, bytes | str] = {name: json.dumps(one, separators=(",", ":")) for name, one in documents.items()}
    # Multiples of 1/1024 have few bits, and so compress well.
    all_land = shapely.STRtree(list(detailed.values()))
    for number, land in enumerate(all_land.geometries):
        shape = with_waters(land, all_land)
        members[f"countries/{number}.wkb"] = shapely.transform(shape, lambda xy: (xy * 1024).round() / 1024).wkb
    return members | {"LICENSE.world-atlas": (atlas / "LICENSE").read_bytes()}


def polygons(shape: shapely.Geometry) -> shapely.MultiPolygon:
    return shapely.MultiPolygon([part for part in shapely.get_parts(shape) if part.geom_type == "Polygon"])


if __name__ == "__main__":
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for name, content in build(*map(Path, sys.argv[1:])).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
