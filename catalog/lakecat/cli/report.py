"""`lakecat report`, `lakecat findings` and `lakecat notify`."""

from collections import Counter
from typing import Any

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.output import (
    Column,
    Rows,
    bold,
    destination,
    fetch,
    output_format,
    print_record,
    print_rows,
    print_text,
    write_table,
)
from lakecat.cli.shell import (
    answer_options,
    answer_options_with,
    common_options,
    format_option,
    open_catalog,
    tell_blind_spots,
)

_SEVERITY = click.Choice(["info", "warning", "error"])
_SHARES = [
    Column("datasets", write="{:,}".format),
    Column("owned_share", "owned", text.percent),
    Column("described_share", "described", text.percent),
    Column("column_described_share", "columns", text.percent),
    Column("lineage_share", "lineage", text.percent),
    Column("quality_score", "score", "{:.2f}".format),
]
_DOMAIN = [Column("is_total", "scope", lambda is_total: "all" if is_total else "by domain"), Column("domain")]
_PARTS = {
    "coverage": [*_DOMAIN, *_SHARES],
    "quality": [
        *map(Column, ("dataset", "domain", "has_owner", "has_description", "has_lineage", "has_expectation")),
        _SHARES[3],
        _SHARES[5],
    ],
    "trend": [Column("measured_at"), *_DOMAIN, *_SHARES],
    "costs": [
        *map(Column, ("owner", "domain")),
        Column("size_bytes", "size", text.size),
        *(Column(name, name.replace("_", " "), "{:,.2f}".format) for name in ("storage_cost", "job_hours", "job_cost")),
        Column("currency"),
    ],
    "searches": [
        Column("is_total", "scope", lambda is_total: "all" if is_total else "words"),
        Column("words"),
        *(Column(name, name.replace("_", " "), "{:,}".format) for name in ("searches", "found_nothing", "no_click")),
    ],
    "pages": [
        Column("is_total", "scope", lambda is_total: "all" if is_total else "dataset"),
        Column("dataset"),
        *(Column(name, write="{:,}".format) for name in ("opened", "people")),
    ],
}
_ONLY_IF_RECORDED = ("searches", "pages")
_MOST_ROWS = 10


@click.command()
@click.argument("part", type=click.Choice(list(_PARTS)), required=False)
@answer_options_with("prometheus")
def report(part: Any) -> None:
    """Report on coverage, metadata quality, trends, costs and usage.

    Name one report to see all its rows. `trend` follows coverage and quality over time. `searches` and `pages` show
    what `serve --record-usage` has counted. --format prometheus prints freshness and crawl metrics instead.
    """
    catalog = open_catalog()
    if output_format() == "prometheus":
        print_text(catalog.prometheus())
        return
    names: list[Any] = [part] if part else list(_PARTS)[: 1 if output_format() == "csv" else None]
    parts = {name: fetch(catalog.report(name)) for name in names}
    parts = {name: rows for name, rows in parts.items() if part or rows.values or name not in _ONLY_IF_RECORDED}
    if len(parts) == 1:
        print_rows(parts[names[0]], _PARTS[names[0]])
    elif output_format() == "json":
        print_record({name: rows.as_dicts() for name, rows in parts.items()})
    else:
        parts["trend"] = parts["trend"]._replace(values=[row for row in parts["trend"].values if row[2]][-_MOST_ROWS:])
        with destination() as out:
            for name, rows in parts.items():
                is_cut = len(rows.values) > _MOST_ROWS
                out.write(
                    bold(name.title() + f" (the first {_MOST_ROWS}; see `lakecat report {name}`)" * is_cut, out) + "\n"
                )
                write_table(rows._replace(values=rows.values[:_MOST_ROWS]), _PARTS[name], out, indent="  ")
                out.write("\n")
    tell_blind_spots(catalog.blind_spots("report"))


@click.command()
@click.argument("datasets", metavar="[DATASET]...", nargs=-1)
@click.option("--owner", help="Only the findings for this owner, or for one of their teams.")
@click.option("--rule", help="Only the findings of this rule.")
@click.option("--severity", type=_SEVERITY, default="info", help="Only the findings that are at least this severe.")
@click.option("--waived", is_flag=True, help="List the waived findings instead of the open ones.")
@click.option("--strict", is_flag=True, help="Exit with 1 if there are any findings.")
@answer_options
def findings(datasets: tuple[str, ...], strict: bool, **filters: Any) -> None:
    """List the open problems, worst first."""
    rows = fetch(open_catalog().findings(*datasets, **filters))
    shown = [*map(Column, ("severity", "rule", "dataset")), Column("column_name", "column"), Column("owner")]
    print_rows(rows, [*shown, *map(Column, ("until", "reason") if filters["waived"] else ("message",))])
    if strict and rows.values:
        raise lakecat.CheckFailedError(f"There are findings: {len(rows.values):,}.")


@click.command()
@click.option("--dry-run", is_flag=True, help="List what would be sent, without sending it.")
@format_option
@common_options
def notify(dry_run: bool) -> None:
    """Notify owners of new findings, and of findings that have cleared.

    A channel that subscribes to changes also gets every change since its last delivery, as CloudEvents.
    """
    try:
        result = open_catalog().notify(dry_run=dry_run)
    except lakecat.IncompleteNotifyError as error:
        _print_notifications(error.report, False)
        raise
    _print_notifications(result, dry_run)


def _print_notifications(result: "lakecat.NotifyReport", is_listed: bool) -> None:
    if is_listed or output_format() != "table":
        rows = [(one.channel, None, "changes", None, None, str(one), one.error) for one in result.streams]
        fields = lakecat.Notification._fields
        print_rows(Rows(fields, [*rows, *result.notifications]), [*map(Column, fields)])
        return
    counts = Counter((one.channel, one.event) for one in result.notifications if not one.error)
    lines = [f"{one.channel}: {one}" for one in result.streams if one.changes or one.commits]
    lines += [f"{channel}: {number:,} {event}" for (channel, event), number in counts.items()]
    click.echo("\n".join(map(text.printable, lines)) or "Nothing was sent.")
