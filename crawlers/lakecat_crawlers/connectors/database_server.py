"""The base of the connectors for database servers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from lakecat_crawlers.common import addresses, extras
from lakecat_crawlers.common.retries import with_retries
from lakecat_crawlers.connectors.protocol import Connector, ConnectorTraits
from lakecat_crawlers.records import CrawlJob, Record

if TYPE_CHECKING:
    from lakecat_crawlers.databases.engine import Engine, Levels
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset


class DatabaseServer(Connector, ABC):
    traits = ConnectorTraits(can_crawl=True, can_crawl_one_dataset=True, has_rows=True, has_databases=True)

    @abstractmethod
    def connect(self, address: addresses.Address, time_limit: float) -> "Engine":
        """Import the driver here, so that the traits can be asked for without it."""

    def crawl(self, job: CrawlJob) -> Iterator[Record]:
        from lakecat_crawlers.databases import inspection, servers

        return servers.crawl(job, self.connect, inspection.inspect)

    def open_rows(self, dataset: "StoredDataset") -> "RowReader":
        from lakecat_crawlers.databases.rows import DatabaseRows

        return DatabaseRows(dataset, self._connect_to_table)

    def _connect_to_table(self, dataset: "StoredDataset", _: ExitStack) -> "tuple[Engine, Levels]":
        address = addresses.parse(dataset.uri)._replace(settings=dataset.settings)
        try:
            return with_retries(lambda: self.connect(address, dataset.time_limit)), address.path[1:]
        except ImportError as error:
            raise extras.lacking(error, f"{dataset.source_kind}://") from None
