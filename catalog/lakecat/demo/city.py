"""Writes the demo's files. The place is Vienna, and everything in it is made up."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import shapely

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_CITY = (16.28, 48.15, 16.48, 48.27)
_DISTRICTS = ("Südwest", "Süd", "Südost", "Nordwest", "Nord", "Nordost")


class City:
    def __init__(self, lake: Path) -> None:
        self._lake = lake
        self._random = np.random.default_rng(1)
        # On the hour, so that a second demo's arrivals fall in step with the first one's.
        self.now = (datetime.now(UTC) - timedelta(minutes=1)).replace(minute=0, second=0, microsecond=0)
        self._midnight = self.now.replace(hour=0)

    def write_history(self) -> None:
        for age in range(14, 0, -1):
            self._trips(self._midnight - age * _DAY)
        for age in range(30, 6, -1):  # and then the sensors went quiet
            self._air_quality(self.now - age * _HOUR)
        self._land()
        for age in range(7, 0, -1):
            self._signups(self._midnight - age * _DAY)
        self._customers(range(400), self._midnight - _DAY, has_phone=True)

    def write_today(self) -> None:
        self._trips(self._midnight)
        self._signups(self._midnight)
        self._customers(range(400, 425), self._midnight, has_phone=False)

    def write_proposal(self, folder: Path) -> None:
        """The next export of the customers, which has lost a column."""
        latest = pq.read_table(max((self._lake / "crm/customers").iterdir()))
        folder.mkdir(exist_ok=True)
        pq.write_table(latest.drop_columns("joined_on"), folder / "customers.parquet")

    def _trips(self, loaded_at: datetime) -> None:
        day = loaded_at - _DAY
        count = int(self._random.integers(900, 1200) * (0.6 if day.weekday() > 4 else 1))
        seconds = np.sort(self._random.normal(14, 4, count).clip(0, 23.9) * 3600).astype(int)
        longitude, latitude = self._points(count, _CITY)
        columns = {
            "trip_id": day.toordinal() * 10_000 + np.arange(count),
            "customer_id": self._random.integers(0, 400, count),
            "started_at": pa.array([day + timedelta(seconds=int(second)) for second in seconds]),
            "minutes": self._random.gamma(3, 5, count).round(1),
            "fare_cents": self._random.integers(1, 12, count) * 75,
            "start_lon": longitude,
            "start_lat": latitude,
        }
        self._write(f"mobility/trips/day={day.date()}/part-0.parquet", pa.table(columns), loaded_at)

    def _air_quality(self, hour: datetime) -> None:
        sensors = 12
        columns = {
            "sensor_id": [f"AQ-{number:02}" for number in range(sensors)],
            "measured_at": pa.array([hour] * sensors),
            "pm25": self._random.gamma(4, 3, sensors).round(1),
            "no2": self._random.gamma(5, 5, sensors).round(1),
        }
        places = shapely.points(np.linspace(16.40, 16.47, sensors), np.linspace(48.26, 48.21, sensors))
        table = _with_geometry(columns, places, "OGC:CRS84")
        self._write(f"environment/air_quality/{hour:%Y/%m/%d}/readings_{hour:%Y%m%dT%H}.parquet", table, hour)

    def _land(self) -> None:
        west, south, east, north = _CITY
        width, height = (east - west) / 3, (north - south) / 2
        corners = [(west + number % 3 * width, south + number // 3 * height) for number in range(len(_DISTRICTS))]
        areas = [(x, y, x + width, y + height) for x, y in corners]
        surveyed_at = self._midnight - 40 * _DAY
        columns: dict[str, Any] = {"name": _DISTRICTS, "population": self._random.integers(90_000, 260_000, len(areas))}
        districts = _with_geometry(columns, shapely.box(*np.transpose(areas)), "EPSG:3857")
        self._write("land/districts.parquet", districts, surveyed_at)
        for number, (name, area) in enumerate(zip(_DISTRICTS, areas, strict=True)):
            x, y = self._points(250, area)
            columns = {
                "parcel_id": number * 1000 + np.arange(len(x)),
                "land_use": self._random.choice(
                    ["housing", "business", "park", "transport"], len(x), p=[0.6, 0.2, 0.1, 0.1]
                ),
                "area_m2": self._random.integers(300, 2400, len(x)),
            }
            parcels = _with_geometry(columns, shapely.box(x, y, x + 0.0005, y + 0.0003), "EPSG:31256")
            self._write(f"land/parcels/district={name}/part-0.parquet", parcels, surveyed_at)

    def _customers(self, ids: range, exported_at: datetime, *, has_phone: bool) -> None:
        columns = {
            "customer_id": pa.array(ids, pa.int32() if has_phone else pa.int64()),
            "email": [f"member{number}@mail.example" for number in ids],
            "plan": self._random.choice(["annual", "monthly", "casual"], len(ids)),
            "joined_on": [
                exported_at.date() - timedelta(days=int(age) * has_phone)
                for age in self._random.integers(0, 900, len(ids))
            ],
        }
        if has_phone:
            columns["phone"] = [f"+43 1 555 {number:04}" for number in ids]
        self._write(f"crm/customers/part-{ids.start:05}.parquet", pa.table(columns), exported_at)

    def _signups(self, delivered_at: datetime) -> None:
        """A partner's feed, as its spreadsheet saves it."""
        day = (delivered_at - _DAY).date()
        lines = [f"Sign-ups of {day};;;", "contact_email;postcode;plan;deposit"]
        for number in range(day.toordinal() % 1000 * 10, day.toordinal() % 1000 * 10 + 8):
            lines.append(f"guest{number}@mail.example;{1010 + number % 23 * 10};monthly;{number % 4 * 5},50")
        (path := self._lake / f"raw/signups/signups_{day}.csv").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\r\n".join([*lines, ""]), encoding="utf-8-sig", newline="")
        os.utime(path, (delivered_at.timestamp(),) * 2)

    def _points(self, count: int, area: tuple[float, ...]) -> tuple[Any, Any]:
        west, south, east, north = area
        return self._random.uniform(west, east, count).round(5), self._random.uniform(south, north, count).round(5)

    def _write(self, path: str, table: Any, written_at: datetime) -> None:
        target = self._lake / path
        target.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, target)
        os.utime(target, (written_at.timestamp(), written_at.timestamp()))


def _with_geometry(columns: dict[str, Any], in_degrees: Any, crs: str) -> Any:
    project = pyproj.Transformer.from_crs("OGC:CRS84", crs, always_xy=True).transform
    shapes = shapely.transform(in_degrees, project, interleaved=False)
    column = {
        "encoding": "WKB",
        "geometry_types": [shapes[0].geom_type],
        "crs": pyproj.CRS(crs).to_json_dict(),
        "bbox": shapely.total_bounds(shapes).tolist(),
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    return pa.table({**columns, "geometry": shapely.to_wkb(shapes)}, metadata={"geo": json.dumps(geo)})
