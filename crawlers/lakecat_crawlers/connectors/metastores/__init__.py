"""Metastores: services that name tables, and say where their files are. The formats read those files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from lakecat_crawlers.common.snippets import Snippet, SnippetTarget
from lakecat_crawlers.connectors.protocol import Connector, ConnectorTraits
from lakecat_crawlers.formats import FORMATS
from lakecat_crawlers.records import CrawlJob, Record

if TYPE_CHECKING:
    from lakecat_crawlers.connectors.metastores.client import Client
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class Metastore(Connector, ABC):
    traits = ConnectorTraits(can_crawl=True, has_rows=True, is_metastore=True)

    @abstractmethod
    def connect(self, uri: str, settings: Mapping[str, str], time_limit: float) -> "Client":
        """Import its library here, so that the traits can be asked for without it."""

    def crawl(self, job: CrawlJob) -> Iterator[Record]:
        from lakecat_crawlers.connectors.metastores.crawl import crawl

        uri = f"{job.uri}/{job.scope}".rstrip("/")
        return crawl(job, self.connect(uri, job.settings, job.time_limit))

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.connectors.metastores.rows import MetastoreRows

        return MetastoreRows(dataset, self.connect)

    def snippets(self, target: SnippetTarget) -> Iterator[Snippet]:
        """Plain files lack the names, types and partitions that only the metastore has, so no other tool gets them."""
        data_format = FORMATS.get(target.format)
        return data_format.snippets(target) if data_format and data_format.traits.table_log else iter(())
