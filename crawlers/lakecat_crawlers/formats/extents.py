"""Works out a dataset's extents from the bounds of its files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from lakecat_crawlers.formats.layout import Geometry, Layout
from lakecat_crawlers.geo import boxes
from lakecat_crawlers.geo.crs import is_wgs84
from lakecat_crawlers.records import CrsStatus, ExtentRecord, FileBox

_STATUS_ORDER: tuple[CrsStatus, ...] = ("invalid", "unknown", "declared", "default", "inferred")


class FileWithBounds(Protocol):
    @property
    def row_count(self) -> int | None: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def boxes(self) -> Sequence[FileBox]: ...


class MeasuredFile(NamedTuple):
    row_count: int | None
    layout: Layout
    boxes: Sequence[FileBox]


def extents(files: Sequence[FileWithBounds], newest: Sequence[FileWithBounds]) -> Iterator[ExtentRecord]:
    if not any(file.layout.geometries for file in files):
        return
    # An empty file says nothing of where the data is, and its writer often knew no CRS to give it.
    files = [file for file in files if file.row_count != 0] or files
    layouts = Counter(file.layout for file in files)
    geometries = [geometry for layout in layouts for geometry in layout.geometries]
    latest = [geometry for file in newest for geometry in file.layout.geometries]
    primary = next((geometry.name for geometry in reversed(geometries + latest) if geometry.is_primary), None)
    for name in dict.fromkeys(geometry.name for geometry in geometries):
        own = [geometry for geometry in geometries if geometry.name == name]
        written = [geometry for geometry in latest if geometry.name == name]
        found = [box for file in files for box in file.boxes if box.column == name]
        crs, status = _crs(own)
        unplaced = sum(
            count
            for layout, count in layouts.items()
            if not next(
                (geometry.is_placed for geometry in layout.geometries if geometry.name == name),
                bool(layout.schema) and all(field.name != name for field in layout.schema),
            )
        )
        yield ExtentRecord(
            column=name,
            is_primary=name == primary,
            crs=crs,
            crs_status=status,
            geometry_types=_types(own),
            box=boxes.cover(box.box for box in found if box.box),
            native_box=boxes.envelope(box.native_box for box in found if box.native_box) if status != "mixed" else None,
            method=", ".join(sorted({geometry.method for geometry in own if geometry.method})) or None,
            edges=max(geometry.edges for geometry in own),
            unplaced=unplaced,
            is_written=bool(written),
            written_crs=(written[-1].crs or "unknown") if written and status == "mixed" else None,
            written_geometry_types=_types(written),
            systems=sorted({geometry.crs for geometry in own if geometry.crs}) if status == "mixed" else None,
            outliers=sum(n * one.outliers for it, n in layouts.items() for one in it.geometries if one.name == name),
        )


def _crs(geometries: Sequence[Geometry]) -> tuple[str | None, CrsStatus]:
    if len({"WGS 84" if is_wgs84(geometry.crs) else geometry.crs for geometry in geometries}) > 1:
        return None, "mixed"
    worst = min(geometries, key=lambda geometry: _STATUS_ORDER.index(geometry.crs_status))
    return worst.crs, worst.crs_status


def _types(geometries: Iterable[Geometry]) -> list[str] | None:
    return sorted({name for geometry in geometries for name in geometry.types or ()}) or None
