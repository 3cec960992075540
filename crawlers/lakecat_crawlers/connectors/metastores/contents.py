"""Finds which files a metastore's table has now, and in which format."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from lakecat_crawlers.common.partitions import partition_values
from lakecat_crawlers.common.paths import is_within
from lakecat_crawlers.connectors.metastores.client import Client, Partition, Table
from lakecat_crawlers.databases.inspection import InspectionRequest
from lakecat_crawlers.databases.selection import Selection
from lakecat_crawlers.formats import all_formats, traits_of
from lakecat_crawlers.formats.data_file import UnreadableError
from lakecat_crawlers.formats.file_set import FileSet
from lakecat_crawlers.records.names import dotted
from lakecat_crawlers.stores.any_storage import AnyStorage
from lakecat_crawlers.stores.storage import Entry
from lakecat_crawlers.workers.pool import in_threads

if TYPE_CHECKING:
    from lakecat_crawlers.formats.iceberg.metadata import MetadataFile

_LISTINGS_AT_ONCE = 8


@dataclass(frozen=True)
class Contents:
    """The `entries` of a table with a log are its whole folder. Those of a Hive table are its data, by whole URIs.

    `strays` counts the files in its folder that are in none of its partitions.
    """

    table: Table
    format: str
    storage: AnyStorage = field(repr=False)
    entries: Sequence[Entry] = ()
    partition_values: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    strays: int = 0

    @cached_property
    def fingerprint(self) -> int:
        """An Iceberg table has a new metadata file after each change."""
        return zlib.crc32(repr(self).encode(errors="replace"))

    def file_set(self, memos: Mapping[str, str], time_limit: float) -> FileSet:
        """The table as a lake crawl would hand it to its format."""
        root, path = self.storage.root, dotted(*self.table.levels)
        own = {path: memos[path]} if path in memos else {}
        request = InspectionRequest(root, Selection({}, []), own, {}, stem=path)
        return FileSet(
            self.storage,
            root,
            Entry("", 0, 0, 0),
            path="",
            entries=self.entries,
            request=request,
            time_limit=time_limit,
        )

    def metadata_file(self) -> "MetadataFile":
        from lakecat_crawlers.formats.iceberg.metadata import MetadataFile, text_of

        table = self.table
        location = table.metadata_location or ""
        if table.metadata:
            return MetadataFile(location, table.metadata)
        entry = self.storage.stat(location)
        return MetadataFile(location, text_of(self.storage.read(entry, 0, entry.size)))


def find(table: Table, client: Client, storage: AnyStorage) -> Contents:
    storage = storage.at(table.location or "")
    if table.storages:
        storage = replace(storage, opened={**table.storages})
    if table.metadata_location:
        return Contents(table, table.format, storage)
    entries = sorted(storage.list("", lambda _: True).entries)
    # A metastore often calls a Delta table's files plain Parquet, and then their sum would be wrong.
    for data_format in all_formats():
        if (log := data_format.traits.table_log) and any(
            log.table_of(entry.path) == "" for entry in entries if entry.path.startswith(log.folder)
        ):
            return Contents(table, data_format.name, storage, entries)
    if traits_of(table.format).table_log:
        raise UnreadableError(f"There is no {table.format.title()} log at {storage.root}. Correct the table's location")
    return _of_hive_table(table, client, storage, entries)


def _of_hive_table(table: Table, client: Client, storage: AnyStorage, listed: Sequence[Entry]) -> Contents:
    entries = {storage.uri(entry.path): entry for entry in listed if _is_data(entry, "")}
    if not table.has_partition_list:
        values = {uri: _values_in_path(table, entry.path) for uri, entry in entries.items()}
    else:
        partitions = {one.location: one for one in client.partitions(table)}
        outside = [folder for folder in partitions if not is_within(folder, storage.root)]
        listings = in_threads(lambda folder: storage.list(folder, lambda _: True), outside, _LISTINGS_AT_ONCE)
        for folder, listing in zip(outside, listings, strict=True):
            entries |= {entry.path: entry for entry in listing.entries if _is_data(entry, folder)}
        values = {uri: found.values for uri in entries if (found := _partition_around(uri, partitions))}
    values = dict(sorted(values.items()))
    own = [entries[uri]._replace(path=uri) for uri in values]
    return Contents(table, table.format, storage, own, values, strays=len(entries) - len(own))


def _is_data(entry: Entry, folder: str) -> bool:
    """Hive passes over names that start with a dot or an underscore, except for partitions."""
    parts = entry.path[len(folder) :].split("/")
    return entry.size > 0 and not any(part.startswith((".", "_")) and "=" not in part for part in parts)


def _values_in_path(table: Table, path: str) -> Mapping[str, str | None]:
    """Folders such as `2026/03/02` name no keys, and give their values only if there is one for each."""
    found = partition_values(path, "")
    if "=" not in path and len(folders := path.split("/")[:-1]) == len(table.partition_keys):
        return dict(zip(table.partition_keys, folders, strict=True))
    by_key = {key.lower(): value for key, value in found.items()} if "=" in path else {}
    return {key: by_key.get(key.lower()) for key in table.partition_keys}


def _partition_around(uri: str, partitions: Mapping[str, Partition]) -> Partition | None:
    while uri and uri not in partitions:
        uri = uri.rpartition("/")[0]
    return partitions.get(uri)
