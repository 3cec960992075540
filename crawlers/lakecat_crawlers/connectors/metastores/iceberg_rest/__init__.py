"""Catalogs that speak Apache Iceberg's REST protocol."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import quote

from lakecat_crawlers.common import addresses
from lakecat_crawlers.connectors.metastores import Metastore
from lakecat_crawlers.records import CrawlJob, Location, LocationError, Record, SourceError
from lakecat_crawlers.records.lineage import Reference

if TYPE_CHECKING:
    from lakecat_crawlers.connectors.metastores.client import Client

# Those with a hyphen or a dot have the names that Spark and pyiceberg give them.
_SETTINGS = (
    *("warehouse", "prefix", "token", "credential", "scope", "audience", "oauth2-server-uri", "rest-page-size"),
    *("rest.sigv4-enabled", "rest.signing-name", "rest.signing-region", "ssl_ca", "ssl_cert", "ssl_key"),
)
_FROM_THE_URL = ("user", "password", "driver_name", addresses.ORIGIN)
_HEADER = re.compile(r"header\.(?!.*(authorization|cookie))[\w-]+", re.IGNORECASE)


class IcebergRest(Metastore):
    """One server can have many warehouses, so a source's URI ends with its own: `iceberg://host/path/#warehouse`."""

    name = "iceberg"

    def locate(self, address: addresses.Address) -> Location:
        import_module("pyiceberg")  # so that its absence is a mistake in the command, and not a failed crawl
        settings = dict(address.settings)
        if not address.hosts or settings.get("driver_name", "https") not in ("http", "https"):
            raise LocationError("An Iceberg REST catalog is iceberg+https://host/path?warehouse=NAME, or iceberg+http.")
        if unknown := [
            key for key in settings if key not in (*_SETTINGS, *_FROM_THE_URL) and not _HEADER.fullmatch(key)
        ]:
            raise LocationError(f"An Iceberg catalog has no setting {unknown[0]!r}. It has: {', '.join(_SETTINGS)}.")
        base, warehouse = base_and_warehouse(address)
        warehouse = addresses.filled_in(settings.pop("warehouse", warehouse))
        name = re.split(r"[/:]", warehouse.rstrip("/"))[-1] or address._replace(path=()).location().name
        location = base._replace(settings=settings).location(name)
        return replace(location, uri=f"{location.uri}/#{quote(warehouse, ':')}") if warehouse else location

    def crawl(self, job: CrawlJob) -> Iterator[Record]:
        if job.scope:
            raise SourceError(
                f"{job.uri} is the source {job.name!r}. Choose among its tables with --include, "
                "or make another source of this location with --name."
            )
        return super().crawl(job)

    def connect(self, uri: str, settings: Mapping[str, str], time_limit: float) -> "Client":
        from lakecat_crawlers.connectors.metastores.iceberg_rest.client import RestClient

        return RestClient(uri, *base_and_warehouse(addresses.parse(uri)), settings, time_limit)

    def references(self, source_uri: str, memo: str | None, levels: Sequence[str]) -> Iterator[Reference]:
        """OpenLineage's Spark integration gives the catalog's URL as the namespace."""
        base = base_and_warehouse(addresses.parse(source_uri))[0]
        yield from (Reference(tuple(levels), place=base._replace(scheme=one).uri) for one in ("http", "https"))


def base_and_warehouse(address: addresses.Address) -> tuple[addresses.Address, str]:
    """People also paste the URL of a request, which goes on with /v1 or /v1/config."""
    path, warehouse = address.path, ""
    if path and path[-1].startswith("#"):
        path, warehouse = path[:-1], path[-1][1:]
    for ending in (("v1", "config"), ("v1",)):
        path = path[: -len(ending)] if path[-len(ending) :] == ending else path
    return address._replace(path=path), warehouse
