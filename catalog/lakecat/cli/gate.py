"""The schema gate's commands."""

import textwrap
from collections.abc import Sequence
from typing import Any

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.output import Rows, output_format, print_lines, print_rows, print_text
from lakecat.cli.shell import (
    by_option,
    common_options,
    format_option_with,
    open_catalog,
    output_option,
    setting,
    tell,
    tell_blind_spots,
    together,
    warn,
)

_against = together(
    click.option(
        "--against",
        metavar="X",
        multiple=True,
        help="The proposed change: a dbt project, migrations, contracts or a BI project. If you name one DATASET, it "
        "can also be that dataset's new files or table. Repeat the option if the change has several parts.",
    ),
    click.option("--source", help="The source that the migrations run on. Default: the source that has their tables."),
    click.option("--dialect", help="The SQL dialect of the migrations. Default: the source's dialect."),
)
_mode = click.option(
    "--mode",
    type=click.Choice(["backward", "forward", "full"]),
    default="backward",
    help="The compatibility to require. backward: today's readers must keep working. forward: the opposite change "
    "must be safe. full: both.",
)


@click.command()
@click.argument("dataset", required=False)
@_against
@click.option(
    "--against-catalog", metavar="FILE", help="Compare with another catalog, which has the new schemas of all datasets."
)
@_mode
@format_option_with("markdown")
@output_option
@common_options
def diff(dataset: str | None, **options: Any) -> None:
    """Check what a schema change would break, before you make it.

    Without a DATASET, every dataset that the change touches is checked. The exit status is 1 until each breaking change
    is acknowledged by the dataset's owner and by the owners of the affected datasets.
    """
    is_markdown = (setting("format") or (setting("output") or "").lower()).endswith(("markdown", ".md"))
    try:
        result = open_catalog().diff(dataset, **options)
    except lakecat.CatalogError as error:
        if is_markdown:  # a later step of CI posts it, whatever has happened
            print_text(f"### Schema gate: could not run\n\n{textwrap.indent(str(error), '    ')}\n")
        raise
    warn(*result.notices)
    if is_markdown:
        print_text(result.to_markdown())
    elif output_format() != "table":
        rows = [one._replace(affected=[hit._asdict() for hit in one.affected]) for one in result.changes]  # type: ignore[misc]
        print_rows(Rows(lakecat.SchemaChange._fields, rows))
    else:
        lines = [line for one in result.changes for line in _lines(one, result.mended.get(one.change_id, ()))]
        print_lines(lines or ["No changes."])
    tell_blind_spots(result.blind_spots)
    if result.is_blocked:
        ids = " ".join(one.change_id for one in result.changes if one.waiting_for)
        raise lakecat.CheckFailedError(f"Blocked until those owners have run: lakecat ack {ids}")


def _lines(change: "lakecat.SchemaChange", mended: Sequence[str]) -> list[str]:
    types = " -> ".join(dict.fromkeys(filter(None, [change.old_type, change.new_type])))
    settled = "fixed" if mended and not change.affected else "acknowledged"
    verdict = "safe" if not change.is_breaking else "BREAKING" if change.waiting_for else settled
    head = f"{verdict:12} {text.qualified(*change[1:3])}: {change.change.replace('_', ' ')} {types}".rstrip()
    notes = [f"perhaps renamed to {change.renamed_to}"] * bool(change.renamed_to)
    notes += (f"affects {text.qualified(*hit[:2])} ({hit.owner or 'no owner'})" for hit in change.affected)
    notes += (f"fixes {name}" for name in mended)
    notes += [f"{change.change_id} must be acknowledged by {', '.join(change.waiting_for)}"] * bool(change.waiting_for)
    return [head, *(f"{'':12} {note}" for note in notes)]


@click.command()
@click.argument("changes", metavar="[CHANGE]...", nargs=-1)
@_against
@_mode
@by_option("Who acknowledges the change")
@click.option("--reason", help="Why the change may go ahead.")
@common_options
def ack(changes: tuple[str, ...], **options: Any) -> None:
    """Acknowledge a breaking change.

    CHANGE is an id from `lakecat diff` or from a finding.

    CHANGE can also be a dataset. `lakecat ack orders` acknowledges the changes that crawls have found in orders. With
    --against, it acknowledges the proposed changes to orders instead. With --against and no CHANGE, every proposed
    change is acknowledged.
    """
    if not changes and not options["against"]:
        raise click.UsageError("Name a change or a dataset, or give --against.")
    tell(f"Acknowledged {', '.join(open_catalog().ack(*changes, **options)) or 'nothing: no change is breaking'}.")
