"""What a crawl asks of a metastore."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from lakecat_crawlers.common.nested_columns import Column
from lakecat_crawlers.databases.engine import Levels
from lakecat_crawlers.records import RefusedError
from lakecat_crawlers.stores.storage import Storage

DENIED = "the user may not read it. Grant that right, or leave it out with --exclude"


class GoneError(RefusedError):
    """The metastore has no such table or namespace."""


class Partition(NamedTuple):
    location: str
    values: Mapping[str, str | None]


@dataclass(frozen=True)
class Table:
    """What a metastore says of a table or a view. The `format` of a view is the engine whose SQL it is in.

    An Iceberg table has a `metadata_location`, and may come with the text of that file. `storages` are for buckets to
    which the metastore has handed out keys. `has_partition_list` is false where every folder is a partition.
    `dialect` says how files of delimited text are written.
    """

    levels: Levels
    format: str
    native_kind: str = "table"
    location: str | None = None
    columns: Sequence[Column] = ()
    partition_keys: Sequence[str] = ()
    has_partition_list: bool = False
    dialect: Mapping[str, Any] = field(default_factory=dict)
    description: str | None = None
    owner: str | None = None
    definition: str | None = None
    estimated_rows: int | None = None
    modified_at: datetime | None = None
    metadata_location: str | None = None
    metadata: str | None = field(default=None, repr=False)
    storages: Mapping[str, Storage] = field(default_factory=dict, repr=False)


class Client(ABC):
    """Its methods are called from several threads. They raise `RefusedError` for a fault of one namespace or table,
    and `SourceError` for one of the whole metastore.
    """

    uri: str
    """That of the whole metastore."""
    scope: Levels = ()
    """The namespace or table that the user has named after it."""

    @abstractmethod
    def namespaces(self, parent: Levels) -> list[Levels]:
        """Those directly within another, or for `()` the outermost."""

    @abstractmethod
    def tables(self, namespace: Levels) -> list[Levels]:
        """The tables and views directly within a namespace."""

    @abstractmethod
    def table(self, levels: Levels) -> Table: ...

    def partitions(self, table: Table) -> list[Partition]:
        """Of a table that `has_partition_list`."""
        raise NotImplementedError

    def identity(self) -> str | None:
        """What pipelines know the metastore by, if its URI does not say. It is asked for after the crawl."""
        return None
