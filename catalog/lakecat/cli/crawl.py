"""`lakecat crawl`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.crawl_summary import print_report
from lakecat.cli.shell import common_options, encoding_option, format_option, open_catalog


@click.command()
@click.argument("locations", metavar="[LOCATION]...", nargs=-1, type=click.Path(readable=False))
@click.option("--name", help="The source's name. Default: the last part of its location.")
@click.option("--move", is_flag=True, help="The source of this name has moved here. Its history stays.")
@click.option("--dataset", metavar="GLOB", multiple=True, help="Make each matching folder one dataset. Remembered.")
@click.option(
    "--split",
    metavar="GLOB",
    multiple=True,
    help="Make each matching file, or each thing in a matching folder, a dataset. Remembered.",
)
@click.option(
    "--include",
    metavar="GLOB",
    multiple=True,
    help="Take only matching folders, files, schemas, tables or topics. Remembered.",
)
@click.option("--exclude", metavar="GLOB", multiple=True, help="Leave out those that match. Remembered.")
@click.option(
    "--formats", metavar="NAMES", multiple=True, help="Take only these, as in parquet,csv, or all. Remembered."
)
@click.option("--clear-rules", is_flag=True, help="Drop the remembered globs, and regroup.")
@click.option("--regroup", is_flag=True, help="Group all files afresh. This may rename and split datasets.")
@click.option("--reread", is_flag=True, help="Read even files that look unchanged, and infer their types afresh.")
@click.option("--allow-empty", is_flag=True, help="Accept that a source is now empty, and mark its datasets missing.")
@click.option("--anonymous/--no-anonymous", default=None, help="Read a public bucket without credentials. Remembered.")
@click.option(
    "--footprints/--no-footprints", default=None, help="Read geometries and masks, for finer area searches. Remembered."
)
@click.option("--exact", is_flag=True, help="Count the rows of large files, tables and views, instead of estimating.")
@click.option(
    "--time-limit", metavar="DURATION", help="For each query on rows, or request to a store. Default: 30s. Remembered."
)
@encoding_option
@click.option("--schema-registry", metavar="URL", help="Where the schemas of Kafka topics are. Remembered.")
@click.option("--scheduler", metavar="ADDRESS", help="List and read files on this Dask cluster: tcp://host:8786.")
@click.option("--strict", is_flag=True, help="Exit with 1 if any file or table could not be read in full.")
@format_option
@common_options
def crawl(locations: tuple[str, ...], **options: Any) -> None:
    """Catalog a folder, a file, a bucket, a database, a metastore or Kafka.

    LOCATION is a path, a bucket (s3://, gs://, az:// or abfss://), one file at an https:// address, or a URL such as
    postgresql://user@host/database, mysql://..., kafka://host:9092, glue://region, iceberg+https://host?warehouse=name
    or ducklake:file. With none, crawl every known source again. A part of a known source refreshes just that part.
    """
    try:
        with _progress_bar() as progress:
            report = open_catalog().crawl(*locations, progress=progress, **options)
    except (lakecat.IncompleteCrawlError, lakecat.StrictCrawlError) as error:
        print_report(error.report)
        raise
    print_report(report)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Listing", total=None)
        yield lambda source, done, total: bar.update(
            task, description=f"Reading {text.printable(source)}", completed=done, total=total
        )
