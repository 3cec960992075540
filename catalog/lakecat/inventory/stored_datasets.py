"""Opens the rows of a dataset in the catalog. Profiles, checks, metrics and `Dataset.read` all come through here."""

from dataclasses import replace
from typing import Any, Never

from lakecat.errors import InputError, UnavailableError
from lakecat.inventory.crawler_state import StoredCrawlerState
from lakecat.inventory.sources import Source, known_sources
from lakecat.store.file import CatalogFile
from lakecat.store.format import Connection
from lakecat_crawlers.common.addresses import completed
from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.connectors import registry
from lakecat_crawlers.formats import traits_of
from lakecat_crawlers.records import Box, ColumnRecord, ExtentRecord, SourceError
from lakecat_crawlers.rows.reader import RowReader, StoredDataset

TIME_LIMIT = 3600.0
_NAMED = """
    SELECT dataset_id, source_id, uri, status FROM lakecat_store.dataset
    WHERE valid_to IS NULL AND dataset_id IN (SELECT dataset_id FROM lakecat_store.valid_dataset WHERE name = ?)"""
_DATASET = """
    SELECT name, path, format, uri, row_count, row_count_is_exact
    FROM lakecat_store.dataset LEFT JOIN (FROM lakecat_store.measure WHERE valid_to IS NULL) USING (dataset_id)
    WHERE dataset.valid_to IS NULL AND dataset_id = ?"""
_COLUMNS = """
    SELECT column_name, data_type, position, parent, is_nullable, is_partition, is_written, written_type,
        written_nullable, null_count, min_value, max_value, native_type
    FROM lakecat_store.field LEFT JOIN lakecat_store.field_range USING (dataset_id, column_name)
    WHERE valid_to IS NULL AND dataset_id = ? ORDER BY position"""
_EXTENTS = """
    SELECT column_name, is_primary, crs, crs_status, geometry_types, [west, south, east, north],
        [xmin, ymin, xmax, ymax], method, edges, unplaced, is_written, written_crs, written_geometry_types, NULL,
        systems, coalesce(outliers, 0), coalesce(strays_at_origin, 0), encoding, is_overridden IS true
    FROM lakecat_store.extent WHERE valid_to IS NULL AND dataset_id = ? ORDER BY NOT is_primary, column_name"""


class MissingDatasetError(UnavailableError):
    """Its source no longer has it."""


def accepted_source(file: CatalogFile, source_id: int, uri: str) -> Source:
    """The source of the dataset at `uri`, if this user's credentials may go there."""
    source = next(source for source in known_sources(file.read()) if source.id == source_id)
    try:
        source.require_accepted(file.trust)
    except SourceError as error:
        raise UnavailableError(str(error)) from None
    # It is the source that was accepted, and a merged catalog could place one of its datasets on another host.
    # A metastore is asked again where a table is.
    if not (source.traits.is_metastore or is_within(uri, source.uri) or uri.startswith(f"{source.uri}#")):
        raise UnavailableError(f"{uri} is not within its source, {source.uri}. Crawl that again.")
    return source


def stored_dataset(file: CatalogFile, name: str, time_limit: float = TIME_LIMIT) -> StoredDataset:
    cursor = file.read()
    found = cursor.execute(_NAMED, [name]).fetchall()
    if not found or found[0][3] != "active":
        raise MissingDatasetError(f"{name} is missing or forgotten, so it has no rows. Crawl its source again.")
    [(id_, source_id, uri, _)] = found
    if source_id is None:
        raise InputError(f"{name} is only known from a pipeline. Crawl the place where it is.")
    source = accepted_source(file, source_id, uri)
    try:
        settings = completed(source.uri, source.options.get("settings", {}), {})
    except SourceError as error:
        raise UnavailableError(f"{name}: {error}") from None
    stored = catalogued(cursor, id_, source, StoredCrawlerState(cursor, source), time_limit)
    return replace(stored, name=name, settings=settings)


def catalogued(
    cursor: Connection, id_: int, source: Source, state: StoredCrawlerState, time_limit: float
) -> StoredDataset:
    """Without the settings that reach its source."""
    [(name, path, data_format, uri, row_count, is_exact)] = cursor.execute(_DATASET, [id_]).fetchall()
    is_counted = (traits := traits_of(data_format)).is_grouped and traits.has_rows
    return StoredDataset(
        name=name,
        format=data_format,
        uri=uri,
        row_count=row_count,
        columns=[ColumnRecord(*row) for row in cursor.execute(_COLUMNS, [id_]).fetchall()],
        extents=[_extent(*row) for row in cursor.execute(_EXTENTS, [id_]).fetchall()],
        # An archived file has no count, and gives no rows.
        files=sorted(file for file in state.files([path])[path] if file.row_count is not None or not is_counted),
        source_kind=source.kind,
        source_uri=source.uri,
        options=source.options,
        settings={},
        time_limit=time_limit,
        state=state.memos([path]).get(path),
        row_count_is_exact=bool(is_exact),
    )


def _extent(*fields: Any) -> ExtentRecord:
    extent = ExtentRecord(*fields)
    box, native = (None if not edges or None in edges else Box(*edges) for edges in (extent.box, extent.native_box))
    return extent._replace(box=box, native_box=native, cover=())


def open_rows(stored: StoredDataset) -> RowReader:
    """Nothing is opened until rows are asked for, so a dataset that gives none fails only then."""
    if why_no_rows(stored):
        return _NoRows(stored)
    return registry.connector_for(stored.source_kind).open_rows(stored)


def why_no_rows(stored: StoredDataset) -> str | None:
    if registry.has_rows(stored.source_kind, stored.format):
        return None
    if registry.source_traits(stored.source_kind).is_metastore:
        return "It is a view, or a table with no files that lakecat can read"
    if registry.source_traits(stored.source_kind).reads_files:
        return f"lakecat does not read the rows of {stored.format}, unless a plugin for that format is installed"
    return f"The {stored.source_kind} crawler gives no rows, so lakecat does not read them"


class _NoRows(RowReader):
    def read_batches(self, names: object) -> Never:
        raise SourceError(why_no_rows(self.stored))
