"""The commands that share a catalog: publish, pull, merge and accept."""

from typing import Any

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.output import Rows, output_format, print_record, print_rows
from lakecat.cli.shell import common_options, format_option, open_catalog, tell


def _pairs(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all(pair.rpartition("=")[0] for pair in given):
        raise click.BadParameter("Write it as OLD=NEW.")
    return {old: new for old, _, new in (pair.rpartition("=") for pair in given)}


_rename = click.option(
    "--rename",
    metavar="OLD=NEW",
    multiple=True,
    callback=_pairs,
    help="Rename a source of the other catalog, if one of yours has the same name. OLD is its name or URI.",
)


@click.command()
@click.argument("location", required=False)
@click.option("--role", help="Publish only what the policies allow this role to see.")
@click.option(
    "--overwrite", is_flag=True, help="Replace the catalog at LOCATION, and lose any changes that exist only there."
)
@common_options
def publish(location: str | None, **options: Any) -> None:
    """Publish a copy of the catalog to a path or a bucket.

    LOCATION is a path, or an s3://, gs://, az:// or abfss:// URL, and is remembered. If the published catalog has
    changes that this one has not seen, it is not replaced: run `lakecat pull` first.
    """
    report = open_catalog().publish(location, **options)
    outcome = f"published, {text.size(report.size_bytes)}" if report.is_uploaded else "already up to date"
    tell(f"{text.printable(report.location)}: {outcome}.")


@click.command()
@click.argument("location", required=False)
@_rename
@format_option
@common_options
def pull(location: str | None, rename: dict[str, str]) -> None:
    """Merge a published catalog into this one.

    LOCATION is a path, or an s3://, gs://, az://, abfss:// or https:// URL, and is remembered. If you have no catalog
    yet, this creates it.
    """
    _print(open_catalog().pull(location, rename=rename))


@click.command()
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@_rename
@format_option
@common_options
def merge(others: tuple[str, ...], rename: dict[str, str]) -> None:
    """Merge other catalogs into this one."""
    _print(open_catalog().merge(*others, rename=rename))


def _print(report: "lakecat.MergeReport") -> None:
    if output_format() != "table":
        print_record({"commits": report.commits, "conflicts": [one._asdict() for one in report.conflicts]})
        return
    click.echo(f"Took in {text.count(report.commits, 'commit')}." if report.commits else "Already up to date.")
    for one in report.conflicts:
        ours, theirs = ("nothing" if value is None else repr(value) for value in (one.ours, one.theirs))
        line = f"Conflict on {one.subject}, {one.attribute}: ours is {ours}, theirs is {theirs}."
        click.echo(text.printable(f"{line} Kept {one.kept}, which was edited later."))


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "is_all", is_flag=True, help="Accept all sources and channels.")
@format_option
@common_options
def accept(names: tuple[str, ...], is_all: bool) -> None:
    """Allow someone else's sources and channels to use your credentials.

    A source or channel that came with someone else's catalog gets none of your credentials until you accept it. Without
    a NAME, this lists the sources and channels, with the environment variables that each would get.
    """
    catalog = open_catalog()
    found = catalog.accept(*([one.name for one in catalog.accept()] if is_all else names))
    print_rows(Rows(lakecat.Destination._fields, found))
    if not found:
        tell("Nothing in this catalog asks for credentials.")
