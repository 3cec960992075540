"""The commands that take in lineage and answer from it."""

from collections import defaultdict
from collections.abc import Iterator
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
    print_lines,
    print_record,
    print_rows,
)
from lakecat.cli.shell import (
    answer_options,
    answer_options_with,
    common_options,
    encoding_option,
    format_option,
    open_catalog,
    tell,
    tell_blind_spots,
    warn,
)

_MOST_WARNINGS = 20
_NOUNS = {"queries": "query"}
_STATES = {"unknown": "of unknown freshness", "empty_run": "left empty by a run"}
_Node = tuple[str, str | None]


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--dialect",
    help="The SQL dialect of scripts and logs, such as postgres or snowflake. Default: the source's dialect.",
)
@click.option(
    "--source",
    help="The source in which to look for tables named without their database. If a script says only `orders`, "
    "`--source shop` looks for that table in the source shop.",
)
@encoding_option
@click.option("--python", is_flag=True, help="Also read the .py and .ipynb files in folders, without running them.")
@click.option("--strict", is_flag=True, help="Exit with 1 if anything could not be read.")
@format_option
@common_options
def ingest(paths: tuple[str, ...], **options: Any) -> None:
    """Read lineage from SQL, dbt, BI projects and other tools.

    PATH is a file or a folder. It can contain SQL, query logs, dbt's target folder, OpenLineage events, LookML,
    Superset, Power BI, Tableau or QGIS projects, Python, the output of DataHub's file sink, or results from Great
    Expectations and Soda. PATH can also be kafka://host:9092/topic, or a file from `lakecat export log`.
    """
    try:
        report = open_catalog().ingest(*paths, **options)
    except lakecat.StrictIngestError as error:
        _print_ingest(error.report)
        raise
    _print_ingest(report)


def _print_ingest(report: "lakecat.IngestReport") -> None:
    warn(*report.notices, *map(str, report.problems[:_MOST_WARNINGS]))
    if len(report.problems) > _MOST_WARNINGS:
        warn(f'{len(report.problems) - _MOST_WARNINGS:,} more. See: lakecat sql "FROM lineage_problems"')
    if output_format() != "table":
        facts = vars(report) | {"read": dict(report.read), "problems": [one._asdict() for one in report.problems]}
        print_record(facts)
        return
    counts = dict(report.read)
    skipped = counts.pop("skipped", 0)
    read = [text.count(number, _NOUNS.get(kind, kind.removesuffix("s"))) for kind, number in counts.items()]
    edges = f"{text.count(report.edges_added, 'edge')} added, {report.edges_closed:,} closed"
    problems = f", {text.count(len(report.problems), 'problem')}" if report.problems else ""
    click.echo(f"Read {', '.join(read) or 'nothing new'}{'' if 'commits' in report.read else f': {edges}'}{problems}.")
    if skipped:
        click.echo(f"Skipped {text.count(skipped, 'other file')}.")


@click.command()
@click.argument("dataset")
@click.option("--upstream", is_flag=True, help="Show only what the dataset is derived from.")
@click.option("--downstream", is_flag=True, help="Show only what is derived from the dataset.")
@click.option("--column", help="Show the lineage of this column.")
@click.option("--depth", type=click.IntRange(min=1), help="Stop after this many steps.")
@answer_options_with("mermaid", "dot")
def lineage(dataset: str, upstream: bool, downstream: bool, **options: Any) -> None:
    """Show what is upstream and downstream of a dataset or a column."""
    direction: Any = None if upstream == downstream else "upstream" if upstream else "downstream"
    catalog = open_catalog()
    _print_lineage(catalog.lineage(dataset, direction=direction, **options), direction)
    tell_blind_spots(catalog.blind_spots("lineage", dataset, direction=direction, **options))


def _print_lineage(graph: "lakecat.Lineage", direction: str | None) -> None:
    if output_format() in ("json", "csv"):
        print_rows(Rows(lakecat.LineageEdge._fields, graph.edges))
        return
    with destination() as out:
        if output_format() != "table":
            out.write(graph.to_mermaid() if output_format() == "mermaid" else graph.to_dot())
            return
        out.write(f"{bold(text.printable(text.qualified(graph.dataset, graph.column)), out)}\n")
        for way in [direction] if direction else ["upstream", "downstream"]:
            lines = list(_tree(graph, way))
            out.write(f"{way}:\n" if lines else f"{way}: nothing known\n")
            out.writelines(f"{text.printable(line)}\n" for line in lines)


def _tree(graph: "lakecat.Lineage", direction: str) -> Iterator[str]:
    """A node that several paths reach is expanded only once, on the shortest."""
    children: dict[_Node, list[tuple[_Node, lakecat.LineageEdge]]] = defaultdict(list)
    openers: dict[_Node, lakecat.LineageEdge | None] = {(graph.dataset, graph.column): None}
    for edge in (edge for edge in graph.edges if edge.direction == direction):
        ends = (edge.upstream, edge.upstream_column), (edge.downstream, edge.downstream_column)
        far, near = ends if direction == "upstream" else reversed(ends)
        children[near].append((far, edge))
        openers.setdefault(far, edge)

    def below(node: _Node, indent: str) -> list[tuple[_Node, "lakecat.LineageEdge", str, bool]]:
        return [(*child, indent, number == 0) for number, child in enumerate(reversed(children[node]))]

    stack = below((graph.dataset, graph.column), "")
    while stack:
        node, edge, indent, is_last = stack.pop()
        is_open = openers[node] is edge
        is_copy = edge.expression in (None, edge.upstream_column)
        notes = [edge.job or edge.origin, edge.kind != "direct" and edge.kind, not is_copy and edge.expression]
        notes.append(not is_open and bool(children[node]) and "shown elsewhere")
        note = "; ".join(str(one) for one in notes if one)
        yield f"{indent}{'└─' if is_last else '├─'} {text.qualified(*node)}{f'  ({note})' if note else ''}"
        stack += below(node, indent + ("   " if is_last else "│  ")) if is_open else []


@click.command()
@click.argument("dataset")
@click.option("--column", help="List only what depends on this column.")
@answer_options
def impact(dataset: str, column: str | None) -> None:
    """List everything that a change would affect, and whom to tell."""
    from lakecat.api.lineage import people_to_tell

    catalog = open_catalog()
    rows = fetch(catalog.impact(dataset, column=column))
    shown = [
        Column("dataset"),
        Column("column_name", "column"),
        *map(Column, ("depth", "dependency", "kind", "owner", "contacts")),
    ]
    print_rows(rows, shown)
    people = people_to_tell(catalog, rows.as_dicts())
    if output_format() == "table" and (people or not rows.values):
        tell(text.printable(f"Tell: {', '.join(people)}") if people else "Nothing is known to depend on it.")
    tell_blind_spots(catalog.blind_spots("impact", dataset, column=column))


@click.command()
@click.argument("dataset")
@answer_options
def why(dataset: str) -> None:
    """Explain why a dataset is stale or broken, root causes first."""
    catalog = open_catalog()
    causes = catalog.why(dataset)
    if output_format() != "table":
        print_rows(Rows(lakecat.Cause._fields, causes))
    else:
        _print_causes(fetch(catalog.freshness(dataset)).as_dicts()[0], causes)
    tell_blind_spots(catalog.blind_spots("why", dataset))


def _print_causes(state: dict[str, Any], causes: "list[lakecat.Cause]") -> None:
    status = _STATES.get(state["status"], state["status"])
    lines = [f"{state['dataset']} is {status}." + ("" if causes else " Nothing is known to be wrong upstream.")]
    for cause in causes:
        head = f"{cause.rank}. {cause.dataset}: {cause.cause.replace('_', ' ')}{' (root cause)' * cause.is_root}"
        lines += ["", head, f"   {cause.message}", f"   Owner: {cause.owner or 'no one'}"]
        lines += [f"   Path:  {' -> '.join(cause.path)}"] * (len(cause.path) > 1)
    print_lines(lines)
