"""Turns the outside world into plain typed records. The names here are those that a plugin may rely on."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lakecat_crawlers.common.addresses import Address
    from lakecat_crawlers.common.json_values import MalformedError
    from lakecat_crawlers.connectors.input_files import IngestJob, InputFile
    from lakecat_crawlers.connectors.protocol import Connector, ConnectorTraits
    from lakecat_crawlers.formats.data_file import DataFile, OtherFormatError, UnreadableError
    from lakecat_crawlers.formats.layout import Field, Geometry
    from lakecat_crawlers.formats.protocol import FileSummary, Format, FormatTraits
    from lakecat_crawlers.formats.statistics import Statistics
    from lakecat_crawlers.records import (
        Box,
        ColumnRecord,
        CrawlJob,
        DatasetRecord,
        ExtentRecord,
        FileBox,
        FileTime,
        KeyRecord,
        LocationError,
        Metadata,
        Notice,
        Problem,
        Record,
        SourceError,
        Tally,
        Unchanged,
    )
    from lakecat_crawlers.records.lineage import Annotation, CheckResult, Claim, Job, Link, RunDataset, RunEvent
    from lakecat_crawlers.records.names import dotted
    from lakecat_crawlers.references import parse_reference
    from lakecat_crawlers.rows.reader import RowReader, StoredDataset
    from lakecat_crawlers.stores import Store, Uri
    from lakecat_crawlers.stores.object_storage import ObjectStorage

__all__ = [
    "Address",
    "Annotation",
    "Box",
    "CheckResult",
    "Claim",
    "ColumnRecord",
    "Connector",
    "ConnectorTraits",
    "CrawlJob",
    "DataFile",
    "DatasetRecord",
    "ExtentRecord",
    "Field",
    "FileBox",
    "FileSummary",
    "FileTime",
    "Format",
    "FormatTraits",
    "Geometry",
    "IngestJob",
    "InputFile",
    "Job",
    "KeyRecord",
    "Link",
    "LocationError",
    "MalformedError",
    "Metadata",
    "Notice",
    "ObjectStorage",
    "OtherFormatError",
    "Problem",
    "Record",
    "RowReader",
    "RunDataset",
    "RunEvent",
    "SourceError",
    "Statistics",
    "Store",
    "StoredDataset",
    "Tally",
    "Unchanged",
    "UnreadableError",
    "Uri",
    "dotted",
    "parse_reference",
]

# Each is loaded on first use, so that importing one module of this package does not import them all.
_HOMES = {
    "common.addresses": ("Address",),
    "common.json_values": ("MalformedError",),
    "connectors.input_files": ("IngestJob", "InputFile"),
    "connectors.protocol": ("Connector", "ConnectorTraits"),
    "formats.data_file": ("DataFile", "OtherFormatError", "UnreadableError"),
    "formats.layout": ("Field", "Geometry"),
    "formats.protocol": ("FileSummary", "Format", "FormatTraits"),
    "formats.statistics": ("Statistics",),
    "records": (
        "Box",
        "ColumnRecord",
        "CrawlJob",
        "DatasetRecord",
        "ExtentRecord",
        "FileBox",
        "FileTime",
        "KeyRecord",
        "LocationError",
        "Metadata",
        "Notice",
        "Problem",
        "Record",
        "SourceError",
        "Tally",
        "Unchanged",
    ),
    "records.lineage": ("Annotation", "CheckResult", "Claim", "Job", "Link", "RunDataset", "RunEvent"),
    "records.names": ("dotted",),
    "references": ("parse_reference",),
    "rows.reader": ("RowReader", "StoredDataset"),
    "stores": ("Store", "Uri"),
    "stores.object_storage": ("ObjectStorage",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
