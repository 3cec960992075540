"""`lakecat demo`."""

import io
import os
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import click

import lakecat
from lakecat.cli import text
from lakecat.cli.output import fetch, print_rows
from lakecat.cli.shell import common_options, open_catalog, setting, tell

# With its answers, this fits a screen of 40 lines and 100 columns. `lakecat list` would be too wide.
_OVERVIEW = {
    "What is here?": ['sql "SELECT name, format, row_count, owner FROM datasets WHERE file_count > 0 ORDER BY 1"'],
    "Where is it? These have data around Vienna's main station, whatever their CRS.": [
        "search --bbox 16.36,48.18,16.39,48.19 --limit 4"
    ],
    "Is it fresh, and if not, why?": ["freshness --status stale", "why air_quality_dashboard | head -6"],
}
_SENSITIVE = "SELECT dataset, column_name, depth FROM sensitive_columns WHERE tag = 'pii:email' ORDER BY depth"
_TOUR = {
    "What is here?": ["list"],
    "What lies around Vienna's main station, whatever its CRS?": ["search --bbox 16.36,48.18,16.39,48.19"],
    "What covers the district Nord, in 2023, at 10 m or better, that I may publish? (This needs the extra `raster`.)": [
        "search --place Nord --during 2023 --resolution 10m --license open"
    ],
    "Is it fresh?": ["freshness"],
    "Why is the dashboard stale?": ["why air_quality_dashboard"],
    "Where does this number come from?": ["lineage marts.revenue --column revenue --upstream"],
    "What changed?": ["history customers --schema | head -3"],
    "Does the data keep its contract?": ["check customers"],
    "The next export drops a column. May it be published?": ["diff customers --against {proposal}"],
    "Both owners agree, so the change may go ahead.": [
        "ack customers --against {proposal} --by crm@city.example",
        "ack customers --against {proposal} --by marketing@city.example",
        "diff customers --against {proposal}",
    ],
    "A migration drops a column of the app's database. Whose dashboard would that break?": [
        "diff --against {migrations}"
    ],
    "No one has tagged anything as personal. What did lakecat find?": [
        "sql \"SELECT column_name, tag, reason FROM classifications WHERE dataset = 'city/crm/customers' ORDER BY 1\""
    ],
    "Where do the e-mail addresses end up?": [f'sql "{_SENSITIVE}"'],
    "A member asks to be forgotten. Where are they, and where could lakecat not look?": [
        "locate --tag pii:email Member7@mail.example --reference DSR-1"
    ],
    "A policy masks the addresses for analysts, wherever they end up.": ["policy explain marts.newsletter --user ana"],
    "Compile it, and read as Ana.": ["policy compile --target duckdb --user ana -o {script}"],
}
_AS_ANA = 'SELECT customer_id, email FROM lakecat_ana."city/crm/customers" ORDER BY 1 LIMIT 2'


@click.command()
@click.argument("folder", type=click.Path(file_okay=False), default="lakecat-demo")
@click.option(
    "--tour", is_flag=True, help="Also show lineage, contracts, a blocked change, a deletion request and policies."
)
@common_options
@click.pass_context
def demo(ctx: click.Context, folder: str, tour: bool) -> None:
    """Make up a small city data lake and database in FOLDER, crawl it, and show some answers."""
    catalog = open_catalog()
    tell(f"Writing a city's data to {folder} and crawling it into {os.path.basename(catalog.path)} ...")
    lakecat.make_demo(catalog, folder)
    if tour:
        _give_tour(ctx.find_root(), Path(folder))
    else:
        _answer(ctx.find_root(), _OVERVIEW)
        _comment("Next, try `lakecat serve` to see it in a browser, or `lakecat demo --tour` for more.")


def _give_tour(root: click.Context, folder: Path) -> None:
    import duckdb

    staging = (folder / "staging").expanduser()
    script = staging / "ana.sql"
    migrations = staging.with_name("migrations")
    _answer(root, _TOUR, proposal=staging / "customers.parquet", script=script, migrations=migrations)
    _show(shlex.join(["duckdb", "-init", str(script), "-c", _AS_ANA]))
    with duckdb.connect() as connection:
        print_rows(fetch(connection.execute(script.read_text(encoding="utf-8")).sql(_AS_ANA)))
    _comment(f"The rules are in {folder / 'lakecat.yaml'}. Next, try `lakecat serve`.")


def _answer(root: click.Context, questions: dict[str, list[str]], **paths: Path) -> None:
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    catalog_option = f" -c {shlex.quote(setting('catalog'))}" if setting("catalog") else ""
    for question, lines in questions.items():
        _comment(question)
        for line in lines:
            _show(f"lakecat{catalog_option} {line.format(**quoted)}")
            command, _, count = line.partition(" | head -")
            if count:
                with redirect_stdout(io.StringIO()) as whole:
                    _run(root, command.format(**quoted))
                click.echo("\n".join(whole.getvalue().splitlines()[: int(count)]))
            else:
                _run(root, command.format(**quoted))


def _comment(line: str) -> None:
    click.secho(f"\n# {text.printable(line)}", dim=True)


def _show(line: str) -> None:
    click.secho(text.printable(f"$ {line}"), bold=True)


def _run(root: click.Context, line: str) -> None:
    assert isinstance(root.command, click.Group)
    name, *arguments = shlex.split(line)
    command = root.command.commands[name]
    settings = dict(root.meta)
    try:
        with command.make_context(name, arguments, parent=root) as asked:
            command.invoke(asked)
    except lakecat.CheckFailedError as error:
        click.echo(text.printable(f"{error} (exit status 1)"))
    except lakecat.UnavailableError as error:
        if name != "locate":  # the demo's marts are known only from their SQL, and cannot be searched
            raise
        click.echo(text.printable(f"{error} (exit status 3)"))
    finally:
        # An option such as -o is for that line alone.
        root.meta.clear()
        root.meta.update(settings)
