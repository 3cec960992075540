"""Reads Parquet files into a pandas or GeoPandas frame, opening only the row groups that touch an area."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import geopandas
import numpy as np
import pandas
import pyarrow as pa

from lakecat_crawlers.common.partitions import typed_value
from lakecat_crawlers.formats.layout import LONGITUDE_LATITUDE, Geometry
from lakecat_crawlers.formats.parquet.file import ParquetFile
from lakecat_crawlers.formats.parquet.file_bounds import FileBounds
from lakecat_crawlers.formats.parquet.footer import Columns, columns_of
from lakecat_crawlers.formats.parquet.geo_metadata import Declared
from lakecat_crawlers.formats.statistics import is_number
from lakecat_crawlers.geo import boxes, shapes
from lakecat_crawlers.records import Box, FileRecord, SourceError
from lakecat_crawlers.rows.areas import as_geometry, frame_column, reprojected, touches
from lakecat_crawlers.rows.conversions import to_pandas
from lakecat_crawlers.rows.reader import StoredDataset
from lakecat_crawlers.stores.storage import Storage


class FrameReader:
    def __init__(self, storage: Storage, stored: StoredDataset, columns: Sequence[str] | None) -> None:
        self._storage, self._stored, self._types, self._columns = storage, stored, stored.types, columns
        self._extents = {one.column: one for one in as_geometry(stored.extents)}
        self._crs = {name: "OGC:CRS84" if one.crs_status == "mixed" else one.crs for name, one in self._extents.items()}
        self._primary = next((name for name, one in self._extents.items() if one.is_primary), None)
        self._in_frame = {name: frame_column(one, self._types) for name, one in self._extents.items()}

    def read(self, area: Box | None) -> Any:
        with ThreadPoolExecutor(max(2, self._storage.parallel_reads // 4)) as threads:
            frames = list(threads.map(lambda file: self._try(file, area), self._stored.files))
        names = list(self._columns or self._types)
        frames = [frame for frame in frames if len(frame)] or frames[:1] or [pandas.DataFrame(columns=names)]
        frame = pandas.concat(frames, ignore_index=True)
        if self._primary is None:
            return frame.reindex(columns=names)
        active = self._in_frame[self._primary]
        frame = frame.reindex(columns=list(dict.fromkeys([*names, active])))
        in_place = {name: crs for name, crs in self._crs.items() if self._in_frame[name] == name}
        for name, crs in {**in_place, active: self._crs[self._primary]}.items():
            if name in frame:
                frame[name] = geopandas.GeoSeries(frame[name].astype(object).where(frame[name].notna(), None), crs=crs)
        return geopandas.GeoDataFrame(frame, geometry=active)

    def _try(self, record: FileRecord, area: Box | None) -> Any:
        try:
            return self._read_file(record, area)
        except (OSError, ValueError, pa.ArrowException) as error:
            raise SourceError(f"Cannot read {record.path or 'the file'}: {error}") from error

    def _read_file(self, record: FileRecord, area: Box | None) -> Any:
        file = ParquetFile(self._storage, self._storage.stat(record.path))
        if file.has_encrypted_columns:
            raise ValueError("some of its columns are encrypted")
        described = columns_of(file)
        declared = list(self._geometries(file, described))
        groups = described.row_groups(file.metadata)
        if area:
            per_column = [FileBounds(file, column, described.leaves, groups).row_group_boxes() for column in declared]
            if all(found is not None for found in per_column):
                touching = (
                    any(box and boxes.intersects(box, area) for box in found) for found in zip(*per_column, strict=True)
                )
                groups = [group for group, is_near in zip(groups, touching, strict=False) if is_near]

        geometries = [column.geometry for column in declared]
        wanted = {
            *(self._columns or ()),
            *(described.leaves[leaf].path[0] for found in geometries for leaf in found.leaves),
        }
        leaves = [index for index, leaf in enumerate(described.leaves) if not self._columns or leaf.path[0] in wanted]
        table = file.table([group.number for group in groups], leaves).replace_schema_metadata()
        table = table.rename_columns(
            [field.name for field in described.schema if not self._columns or field.name in wanted]
        )
        decoded = {
            found: _decoded(table, found, [described.leaves[leaf].path for leaf in found.leaves])
            for found in geometries
        }
        if area:
            keep = np.any(
                [
                    np.zeros(len(table), bool),
                    *(
                        touches(values, found.crs, found.edges, area, self._stored.mask)
                        for found, values in decoded.items()
                    ),
                ],
                axis=0,
            )
            table, decoded = table.filter(pa.array(keep)), {found: values[keep] for found, values in decoded.items()}

        in_place = {found.name for found in decoded if self._in_frame[found.name] == found.name}
        frame = to_pandas(table.drop_columns([name for name in table.column_names if name in in_place]))
        for found, values in decoded.items():
            if found.name in in_place or found.name == self._primary:
                frame[self._in_frame[found.name]] = reprojected(values, found.crs, self._crs[found.name])
        stored = {field.name.casefold() for field in described.schema}
        for key, value in record.partition_values.items():
            if key.casefold() not in stored:
                frame[key] = typed_value(value, self._types.get(key) or "VARCHAR")
        return frame

    def _geometries(self, file: ParquetFile, described: Columns) -> Iterator[Declared]:
        """As the file describes them, unless the catalog knows better."""
        own = {column.geometry.name: column for column in described.geometries(file.metadata)[0]}
        places = {".".join(leaf.path): index for index, leaf in enumerate(described.leaves)}
        for name, extent in self._extents.items():
            paths = [name] if name in places else name.split(",")
            if found := own.get(name):
                crs = extent.crs if extent.is_overridden else found.geometry.crs
                yield found._replace(geometry=found.geometry._replace(crs=crs))
            elif (extent.encoding or extent.is_overridden) and set(paths) <= places.keys():
                leaves = tuple(places[path] for path in paths)
                encoding = LONGITUDE_LATITUDE if len(leaves) == 2 else extent.encoding or "wkb"
                has_ranges = len(leaves) == 2 and all(is_number(described.leaves[leaf].field) for leaf in leaves)
                geometry = Geometry(name, encoding, leaves, extent.crs, extent.crs_status)
                yield Declared(geometry, coordinates=leaves * 2 if has_ranges else None)


def _decoded(table: Any, geometry: Geometry, paths: Sequence[tuple[str, ...]]) -> Any:
    def column(path: tuple[str, ...]) -> Any:
        values = table.column(path[0]).combine_chunks()
        for name in path[1:]:
            values = values.flatten()[values.type.get_field_index(name)]
        return values

    if geometry.encoding == LONGITUDE_LATITUDE:
        return shapes.points(*map(column, paths))
    is_plain = geometry.encoding in ("wkb", "wkt", "h3")
    return shapes.decode(column(paths[0] if is_plain else paths[0][:1]), geometry.encoding)
