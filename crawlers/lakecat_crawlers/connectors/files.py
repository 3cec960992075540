"""Folders, buckets and single files. What is in them is up to the formats, and how to reach them up to the stores."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import unquote

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.connectors.protocol import Connector, ConnectorTraits
from lakecat_crawlers.formats import FORMATS, HEAD_BYTES, all_formats, format_by_content, format_by_name
from lakecat_crawlers.formats.raw.json_documents import SAMPLE_BYTES, STAC_CATALOG, kind_of_text
from lakecat_crawlers.records import Box, CrawlJob, Location, Record, SourceError
from lakecat_crawlers.stores import Uri, canonical_uri

if TYPE_CHECKING:
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class Lake(Connector):
    """A store finds its source's settings among the options, with their variables and secrets filled in."""

    name = "lake"
    traits = ConnectorTraits(
        can_crawl=True,
        can_crawl_one_dataset=True,
        has_rows=True,
        reads_files=True,
        name_separator="/",
    )

    def crawl(self, job: CrawlJob) -> Iterator[Record]:
        from lakecat_crawlers.lake.crawl import crawl

        return crawl(replace(job, options={**job.options, "settings": job.settings}))

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.formats.file_rows import FileRows

        if not (data_format := FORMATS.get(dataset.format)):
            raise SourceError(f"No plugin for the format {dataset.format} is installed")
        dataset = replace(dataset, options={**dataset.options, "settings": dataset.settings})
        return data_format.open_rows(dataset) or FileRows(dataset, data_format)

    def cover(self, dataset: "StoredDataset") -> Sequence[Box]:
        from lakecat_crawlers.formats.covers import cover_of_file

        dataset = replace(dataset, options={**dataset.options, "settings": dataset.settings})
        return cover_of_file(dataset, data_format) if (data_format := FORMATS.get(dataset.format)) else ()

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        return data_format.snippets(target) if (data_format := FORMATS.get(target.format)) else iter(())


class DatabaseFile(Lake):
    """A source that is one database file. Its tables are named as those of a server are."""

    name = "database"
    traits = replace(Lake.traits, name_separator=".")


def locate_files(text: str) -> Location:
    """The source that a path or a store's URL stands for, and the name that it suggests."""
    uri = _whole(canonical_uri(text))
    name = _last_name(Uri.parse(uri))
    data_format = format_by_name(name)
    # Hive ends the name of a database's folder in .db.
    is_folder = os.path.isdir(uri) or (not Uri.parse(uri).is_local and name.lower().endswith(".db"))
    if data_format and is_folder and (data_format.traits.is_secondary or not data_format.traits.is_grouped):
        data_format = None
    elif (not data_format or data_format.traits.is_secondary) and os.path.isfile(uri):
        with suppress(OSError), open(uri, "rb") as file:
            data_format = format_by_content(file.read(HEAD_BYTES), data_format)
        name = os.path.splitext(name)[0] if data_format and not data_format.recognises(name) else name
    connector = DatabaseFile if data_format and data_format.traits.is_database else Lake
    return Location(connector.name, uri, (data_format.stem(name) if data_format else name) or "root")


def _last_name(uri: Uri) -> str:
    name = uri.path.rstrip("/").rpartition("/")[2] or uri.host.partition("@")[0]
    return unquote(name).replace("/", "_") if uri.store and not uri.store.has_buckets else name


def _whole(uri: str) -> str:
    """A table's log stands for the table, a table or a layer for its file, and a STAC catalog for its folder."""
    file = uri.rpartition("#")[0]
    if (found := format_by_name(file)) and not os.path.lexists(uri):
        traits = found.traits
        if (traits.is_database and os.path.isfile(file)) or (traits.has_layers and os.path.exists(file)):
            return file
    if uri.lower().endswith(".json") and os.path.isfile(uri):
        with suppress(OSError), open(uri, "rb") as document:
            if kind_of_text(document.read(SAMPLE_BYTES)) == STAC_CATALOG:
                return uri.rpartition("/")[0] or "/"
    for log in filter(None, (one.traits.table_log for one in all_formats())):
        if (table := log.table_of(uri)) is not None:
            return table
        if log.folder.startswith("_") and uri.endswith(f"/{log.folder}"):
            return uri.rpartition("/")[0]
    return uri
