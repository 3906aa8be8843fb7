"""`advisor compare`."""

import sys
from pathlib import Path
from typing import TextIO

import click

from advisor.cli import shared
from advisor.cli.output import check_output, emit, errors_join_the_output, show_text
from advisor.core.units import Quantity, parse_growth_or_size


def _sides(runs: tuple[Path, ...], before: tuple[Path, ...], after: tuple[Path, ...]) -> list[list[list[Path]]]:
    from advisor.read.recordings import by_name

    if before and after and not runs:
        return [by_name(before), by_name(after)]
    if before or after or len(runs) < 2:
        raise click.UsageError("Give two or more runs, or else both --before and --after.")
    # A shell's pattern gives all the ranks of each run. Ranks of a single run are compared with each other.
    grouped = by_name(runs) if len(set(runs)) == len(runs) else []
    return [[files] for files in (grouped if len(grouped) > 1 else [[path] for path in runs])]


@click.command()
@click.argument("runs", nargs=-1, type=shared.PATH, metavar="[BEFORE AFTER [MORE]...]")
@click.option(
    "--before", type=shared.PATH, metavar="RUN", multiple=True, help="A recording of the old code. Repeat it."
)
@click.option("--after", type=shared.PATH, metavar="RUN", multiple=True, help="A recording of the new code. Repeat it.")
@shared.format_option("text", "markdown", "json")
@shared.output_option
@click.option(
    "--fail-above",
    type=shared.PERCENT,
    help="Exit with 1 if the code makes the step slower by more than this, beyond noise.",
)
@click.option(
    "--fail-memory-above",
    type=parse_growth_or_size,
    metavar="PERCENT|SIZE",
    help="Exit with 1 if the peak of GPU memory grows by more than this, such as 10%, or passes a size, such as 70GiB.",
)
@click.option(
    "--accept",
    metavar="'PERCENT: REASON'",
    multiple=True,
    help="Let an intended slowdown of up to this much pass. 'PERCENT for NAME: REASON' is for a phase or another part.",
)
@click.option(
    "--accept-from",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE",
    help="Accept what the `Accept-Slowdown:` lines of this pull request's description say. - is standard input.",
)
@shared.window_option
@shared.every_step_option
@shared.rules_option
@shared.ignore_option
@shared.config_option
@shared.telemetry_option
@shared.show_command_option
@shared.nsys_option
@shared.scheduler_option
def compare(
    runs: tuple[Path, ...],
    before: tuple[Path, ...],
    after: tuple[Path, ...],
    output_format: str,
    output: Path | None,
    fail_above: float | None,
    fail_memory_above: Quantity | None,
    accept: tuple[str, ...],
    accept_from: TextIO | None,
    window: str | None,
    every_step: bool,
    rule_folders: tuple[Path, ...],
    ignore: tuple[str, ...],
    config: Path | None,
    telemetry: tuple[str, ...],
    show_command: bool,
    nsys: Path | None,
    scheduler: str | None,
) -> None:
    """Say whether the step got slower, why, and what to do.

    Each run is a report, a folder, a name that was given to `advisor record -o`, or a report saved as JSON. More
    than two runs give one table, each against the first. With several recordings of each side, the noise is
    measured between them.

    \b
    Examples:
      advisor compare before.nsys-rep after.nsys-rep
      advisor compare --before a1.json --before a2.json --after b1.nsys-rep --after b2.nsys-rep
      advisor compare main.json ranks/ --format markdown -o comment.md --fail-above 5
      advisor compare main.json new.nsys-rep --fail-above 5 --accept '12%: the new loss needs a second pass'
      advisor compare batch32.nsys-rep batch64.nsys-rep batch128.nsys-rep

    Exit status: 0 done, 1 the gate failed, 2 bad input, 3 the gate could not tell.
    """
    from advisor.api.comparing import Comparer
    from advisor.comparison.acceptance import acceptances_in
    from advisor.read.companions import Companions
    from advisor.render.comparison_markdown import render_comparison
    from advisor.render.comparison_terminal import show_comparison
    from advisor.report.store import to_json
    from advisor.rules.config import load_settings

    sides = _sides(runs, before, after)
    check_output(output, [*runs, *before, *after, *map(Path, telemetry)])
    settings = load_settings(config, rule_folders, ignore, window, every_step)
    flags = {
        "--window": window,
        "--every-step": every_step,
        "--rules": rule_folders,
        "--ignore": ignore,
        "--telemetry": telemetry,
    }
    accepted = [*accept, *acceptances_in(accept_from.read() if accept_from else "")]
    with shared.progress_line() as progress:
        comparison = Comparer(settings, flags, nsys, scheduler, progress, Companions(telemetry)).compare(
            sides, fail_above, accepted, fail_memory_above
        )
    if output_format == "json":
        emit(to_json(comparison), output)
    elif output_format == "markdown":
        emit(render_comparison(comparison, show_command=show_command), output)
    else:
        show_text(lambda console: show_comparison(console, comparison), output)
    reports = (comparison.baseline, *(pair.report for pair in comparison.runs))
    for why in dict.fromkeys(entry.why for report in reports for entry in report.broken):
        shared.complain(why)
    # The text ends with the gate's line, so a terminal or a log would show it twice.
    if comparison.gate and (output or output_format != "text" or not errors_join_the_output()):
        shared.complain(comparison.gate)
    sys.exit(comparison.status)
