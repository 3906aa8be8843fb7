"""Flags and output handling that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from advisor.core.text import printable, printable_lines
from advisor.core.units import parse_percent

Command = TypeVar("Command", bound=Callable[..., Any])
_FORMATS_BY_SUFFIX = {".json": "json", ".md": "markdown", ".html": "html", ".prom": "prometheus", ".csv": "csv"}
INTERRUPTED = 130
PATH = click.Path(path_type=Path, readable=False)


class _Percent(click.ParamType):  # type: ignore[type-arg]  # It is generic only since click 8.4.
    name = "percent"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_percent(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


PERCENT = _Percent()

output_option = click.option(
    "-o", "--output", type=PATH, is_eager=True, metavar="FILE", help="Write to this file instead of standard output."
)
nsys_option = click.option(
    "--nsys",
    type=PATH,
    metavar="PATH",
    help="The nsys program or its install folder. Default: NSYS_PATH, then a search.",
)
window_option = click.option(
    "--window",
    metavar="auto|all|NAME|FROM:TO",
    help="The steady state (default), everything, an NVTX range, or times such as 1.5s:2s.",
)
every_step_option = click.option(
    "--every-step", is_flag=True, help="Analyse all steps of a long run, and not a sample."
)
rules_option = click.option(
    "--rules", "rule_folders", type=PATH, metavar="DIR", multiple=True, help="Also load the rules in this folder."
)
ignore_option = click.option("--ignore", metavar="RULE", multiple=True, help="Turn this rule off.")
config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="Default: advisor.yaml, from the working folder upward."
)
ncu_report_option = click.option(
    "--ncu-report",
    "ncu_reports",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="Join Nsight Compute's diagnosis to the finding about its kernel.",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Analyse the ranks on this Dask cluster.")
telemetry_option = click.option(
    "--telemetry",
    metavar="SOURCE",
    multiple=True,
    help="The address of a Prometheus server with dcgm-exporter's series, or a log of nvidia-smi or dcgmi.",
)
eager_trace_option = click.option(
    "--eager-trace", type=PATH, metavar="FILE", help="A trace with shapes that names the kernels inside CUDA graphs."
)
show_command_option = click.option(
    "--show-command", is_flag=True, help="Show the profiled program's arguments, which may hold secrets."
)


def format_option(*formats: str) -> Callable[[Command], Command]:
    def by_suffix(context: click.Context, _: click.Parameter, chosen: str | None) -> str:
        output = context.params.get("output")
        implied = _FORMATS_BY_SUFFIX.get(output.suffix.lower()) if output else None
        return chosen or (implied if implied in formats else formats[0])

    about = f"Default: by the suffix of -o, or else {formats[0]}."
    return click.option("--format", "output_format", type=click.Choice(formats), callback=by_suffix, help=about)


def analysis_flags(*values: object) -> dict[str, object]:
    """Names the values of the flags that change the findings, and so cannot apply to a saved report."""
    flags = ("--window", "--every-step", "--rules", "--ignore", "--ncu-report", "--telemetry", "--eager-trace")
    return dict(zip(flags, values, strict=True))


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A spinner on standard error, if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda doing: status.update(Text(printable(doing)))


def complain(message: str) -> None:
    click.echo(f"advisor: {printable_lines(message)}", err=True)
