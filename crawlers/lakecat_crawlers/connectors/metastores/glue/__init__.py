"""The AWS Glue Data Catalog."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from lakecat_crawlers.common import addresses
from lakecat_crawlers.connectors.metastores import Metastore
from lakecat_crawlers.connectors.metastores.state import State
from lakecat_crawlers.records import Location, LocationError
from lakecat_crawlers.records.lineage import Reference

if TYPE_CHECKING:
    from lakecat_crawlers.connectors.metastores.client import Client

_HOST = re.compile(r"(?:(\d{12})\.)?([a-z]{2,}(?:-[a-z]+)+-\d+)?")
_FORM = "A Glue location is glue://REGION or glue://ACCOUNT.REGION, and may go on with /DATABASE or /DATABASE/TABLE."
# What Athena calls an account's own catalog.
_ATHENA_CATALOG = "awsdatacatalog"


class Glue(Metastore):
    name = "glue"

    def locate(self, address: addresses.Address) -> Location:
        from lakecat_crawlers.connectors.metastores.glue.client import default_region

        if address.settings.keys() - {addresses.ORIGIN}:
            raise LocationError(f"{_FORM} Give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.")
        if not (host := _HOST.fullmatch(address.hosts)) or len(address.path) > 2:
            raise LocationError(_FORM)
        if not (region := host[2] or default_region()):
            raise LocationError("No AWS region is set. Name it, as in glue://eu-west-1.")
        hosts, path = ".".join(filter(None, [host[1], region])), tuple(map(str.lower, address.path))
        return address._replace(hosts=hosts, path=path).location(self.name)

    def connect(self, uri: str, settings: Mapping[str, str], time_limit: float) -> "Client":
        from lakecat_crawlers.connectors.metastores.glue.client import GlueClient

        return GlueClient(addresses.parse(uri), time_limit)

    def references(self, source_uri: str, memo: str | None, levels: Sequence[str]) -> Iterator[Reference]:
        """Athena's names do not say the account, and in them the catalog is always the caller's own."""
        hosts = addresses.parse(source_uri).hosts
        named_account, _, region = hosts.rpartition(".")
        yield Reference(tuple(levels), engine=self.name, place=hosts)
        if account := named_account or State.from_json(memo).identity:
            yield Reference(("/".join(["table", *levels]),), place=f"arn:aws:glue:{region}:{account}")
        if not named_account:
            yield Reference((_ATHENA_CATALOG, *levels), engine="awsathena", place=f"athena.{region}.amazonaws.com")
            yield from (Reference((_ATHENA_CATALOG, *levels), engine=engine) for engine in (None, "athena"))
