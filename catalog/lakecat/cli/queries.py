"""The commands that answer questions."""

import sys
from typing import Any

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.dataset_page import print_dataset
from lakecat.cli.entity import print_entity
from lakecat.cli.output import Column, fetch, print_rows
from lakecat.cli.shell import answer_options, open_catalog
from lakecat.values import decoded

_ROWS = Column("row_count", "rows", "{:,}".format)
_ESTIMATES = Column("row_count_is_exact", "count", lambda is_exact: "exact" if is_exact else "estimate")


@click.command("list")
@click.argument("pattern", required=False)
@click.option("--source", help="Only the datasets of this source.")
@click.option("--owner", help="Only the datasets with this owner.")
@click.option("--tag", help="Only the datasets with this tag.")
@click.option(
    "--status",
    type=click.Choice(["active", "missing"]),
    help="Only the datasets that still exist (active), or that have disappeared (missing).",
)
@answer_options
def list_(pattern: str | None, **filters: Any) -> None:
    """List the datasets.

    PATTERN is a glob such as 'lake/raw/*', or any part of a name.
    """
    rows = fetch(open_catalog().list(pattern, **filters))
    datasets = rows.as_dicts()
    has_missing = any(one["status"] != "active" for one in datasets)
    has_estimates = any(one["row_count_is_exact"] is False for one in datasets)
    columns = [Column("name"), Column("format"), _ROWS, *[_ESTIMATES] * has_estimates]
    columns += [Column("file_count", "files", "{:,}".format), Column("size_bytes", "size", text.size)]
    columns += [Column("partition_keys", "partitions"), Column("owner")]
    print_rows(rows, columns + [Column("status")] * has_missing)


@click.command()
@click.argument("dataset")
@answer_options
def show(dataset: str) -> None:
    """Show everything that is known about a dataset or an entity.

    DATASET is a name such as lake/raw/orders, a unique ending such as orders, a URI or a path. For the name of an
    entity, such as Customer, this shows which datasets hold it and how to join them.
    """
    found = open_catalog().find(dataset)
    if isinstance(found, lakecat.Entity):
        print_entity(found)
    else:
        print_dataset(found)


@click.command()
@click.argument("query")
@answer_options
def sql(query: str) -> None:
    """Run a read-only query on the catalog's views.

    QUERY is in DuckDB's SQL dialect. Give - to read it from stdin.
    """
    print_rows(fetch(open_catalog().sql(decoded(sys.stdin.buffer.read(), "The query") if query == "-" else query)))


@click.command()
@click.argument("datasets", metavar="[DATASET]...", nargs=-1)
@click.option(
    "--status",
    multiple=True,
    type=click.Choice(["fresh", "late", "stale", "empty_run", "unchecked", "unknown"]),
    help="Only the datasets in this state.",
)
@answer_options
def freshness(datasets: tuple[str, ...], status: tuple[str, ...]) -> None:
    """Show whether rows arrive as often as expected, worst first."""
    columns = [Column("dataset"), Column("status"), Column("score", write="{:.2f}".format), Column("last_seen")]
    columns += [Column("expected_interval_seconds", "every", text.duration), Column("interval_origin", "origin")]
    columns += [Column("lag_seconds", "overdue", text.duration), Column("row_count_delta", "change", "{:+,}".format)]
    print_rows(fetch(open_catalog().freshness(*datasets, status=status)), columns)
