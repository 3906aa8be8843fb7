"""`advisor query`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from advisor.cli import shared
from advisor.cli.output import check_output, emit, show_text
from advisor.core.errors import AdvisorError, did_you_mean
from advisor.core.text import plural

if TYPE_CHECKING:
    from advisor.authoring.reference import Described
    from advisor.render.listing import Row

_ROWS_ON_SCREEN = 200
_LINE_LENGTH = 80  # Where lines are longer, the screen gets as much text in fewer rows.


def _named(tables: "list[Described]", arguments: tuple[str, ...]) -> "list[Described]":
    """Returns the tables that the arguments name. A report or a query among them changes nothing."""
    by_name = {table[0]: table for table in tables}
    names = [
        word for word in arguments if word.lower() in by_name or (word.isidentifier() and not Path(word[:255]).exists())
    ]
    for name in names:
        if name.lower() not in by_name:
            raise AdvisorError(f"There is no table or view named {name}. {did_you_mean(name, by_name)}")
    return [by_name[name.lower()] for name in names]


def _for_the_screen(columns: list[str], rows: "list[Row]") -> "list[Row]":
    from advisor.render.listing import as_table

    width = max(map(len, as_table(columns, rows).splitlines()))
    return rows[: max(1, _ROWS_ON_SCREEN * _LINE_LENGTH // max(width, 1))]


@click.command()
@click.argument("arguments", nargs=-1, metavar="REPORT... SQL", type=click.Path(readable=False))
@click.option(
    "--tables", "list_tables", is_flag=True, help="List the tables, or the columns and units of those that you name."
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="ROWS",
    help=f"0 is no limit. Default: {_ROWS_ON_SCREEN} for a table, or fewer if it is wide; none for CSV, JSON and -o.",
)
@click.option("--across-ranks", is_flag=True, help="Run it once, over the rows of all ranks.")
@shared.format_option("table", "csv", "json")
@shared.output_option
@shared.window_option
@shared.rules_option
@shared.config_option
@shared.telemetry_option
@shared.eager_trace_option
@shared.nsys_option
def query(
    arguments: tuple[str, ...],
    list_tables: bool,
    limit: int | None,
    across_ranks: bool,
    output_format: str,
    output: Path | None,
    window: str | None,
    rule_folders: tuple[Path, ...],
    config: Path | None,
    telemetry: tuple[str, ...],
    eager_trace: Path | None,
    nsys: Path | None,
) -> None:
    """Explore the tables that rules see, with one SELECT in DuckDB's dialect.

    The query runs on each rank, over the events of the window. Times are in nanoseconds.

    \b
    Examples:
      advisor query --tables
      advisor query --tables copies
      advisor query report.nsys-rep "SELECT name, count(*) FROM calls GROUP BY name"
      advisor query report.nsys-rep "SELECT * FROM copies" --window all --format csv
      advisor query ranks/ --across-ranks "SELECT awaited_rank, sum(wait_ns) FROM comms GROUP BY 1"
    """
    from advisor.authoring.reference import described_tables
    from advisor.engine.query import check_query, query_across_ranks, query_run
    from advisor.execute.run import open_run
    from advisor.read.companions import Companions
    from advisor.render import listing
    from advisor.rules import config as configuration
    from advisor.rules.loader import load_knowledge_and_views

    render = {"table": listing.as_table, "csv": listing.as_csv, "json": listing.as_json}[output_format]
    settings, document = configuration.read_config(config)
    known = load_knowledge_and_views([*configuration.rule_folders(settings, document), *rule_folders])
    if list_tables or not arguments or (len(arguments) == 1 and Path(arguments[0][:255]).exists()):
        check_output(output, [])
        named = _named(described_tables(known), arguments if list_tables else ())
        tables = named or described_tables(known)
        if output_format == "table":
            show = listing.show_tables if named or output else listing.show_table_names
            show_text(lambda console: show(console, tables), output)
        else:
            fields = [(name, *column) for name, _, columns in tables for column in columns]
            emit(render(("table", "column", "type", "meaning"), fields), output)
        return
    if len(arguments) == 1:
        raise AdvisorError('Give a report and then a query, as in: advisor query report.nsys-rep "SELECT * FROM steps"')
    reports, sql = [Path(argument) for argument in arguments[:-1]], arguments[-1]
    check_output(output, reports)
    checked, companions = check_query(sql, known), Companions(telemetry, eager_trace)
    with (
        shared.progress_line() as progress,
        open_run(reports, window or settings.window, known.knowledge, nsys, None, progress, companions) as run,
    ):
        result = (query_across_ranks if across_ranks else query_run)(run, checked)
    # Programs read CSV, JSON and files, and would not notice a missing row. So only --limit cuts those.
    if limit is None and output_format == "table" and not output:
        rows = _for_the_screen(result.column_names, listing.rows_of(result.slice(0, _ROWS_ON_SCREEN)))
    else:
        rows = listing.rows_of(result.slice(0, min(limit or len(result), len(result))))
    emit(render(result.column_names, rows), output)
    if len(rows) < len(result):
        shared.complain(f"Only {len(rows):,} of {plural(len(result), 'row')} are shown. --limit 0 gives all.")
