"""A report for the terminal."""

import shlex

from rich.console import Console
from rich.text import Text

from advisor.core.text import plural
from advisor.render import phrases
from advisor.render.console import as_plain_text, command, paragraph, paragraphs, styled
from advisor.render.summary_tables import top_lines
from advisor.report.model import Breakdown, Finding, Report
from advisor.report.verdict import WORK_ON_THE_HOST

_COLUMN, _BAR = 13, 20
_LOOKS = {
    "kernels": ("█", "green"),
    "copies": ("▓", "blue"),
    "communication": ("▒", "magenta"),
    "idle": ("░", "yellow"),
}
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold"}


def plain_text(report: Report) -> str:
    return as_plain_text(lambda console: show_report(console, report))


def show_report(console: Console, report: Report) -> None:
    for warning in report.warnings:
        paragraph(console, Text("Warning", "bold yellow"), warning, _COLUMN)
    if report.verdict:
        paragraph(console, "", styled(report.verdict, "bold"), 0)
        console.print()
    paragraph(console, "", styled(" · ".join(phrases.overview(report)), "bold"), 0)
    paragraph(console, "Window", phrases.window_line(report), _COLUMN)
    _show_breakdown(console, report)
    paragraphs(console, "Phases", phrases.phase_lines(report), _COLUMN)
    paragraphs(console, "GPU time", top_lines(report), _COLUMN)
    for place, finding in enumerate(report.findings, 1):
        console.print()
        _show_finding(console, report, place, finding)
    console.print()
    if report.together:
        change = phrases.step_change(report, report.together)
        paragraph(
            console,
            "Together",
            f"All these fixes save {phrases.saving_text(report, report.together)}."
            + (f" Step: {change}." if change else ""),
            _COLUMN,
        )
    if any(not finding.policy for finding in report.findings):
        new = "NEW.nsys-rep" if report.setup.profiler == "Nsight Systems" else "NEW.json"
        sides = f"{shlex.quote(report.sources[0])} {new}" if len(report.sources) == 1 else "OLD_FOLDER NEW_FOLDER"
        command(console, "Verify", f"advisor compare {sides}", _COLUMN)
    hand_off = report.nsight_compute
    if hand_off.why:
        paragraph(console, "", Text.assemble(("Nsight Compute? ", "dim"), styled(hand_off.why)), 0)
    if hand_off.ncu and not any(finding.ncu for finding in report.findings):
        command(console, "", hand_off.ncu, _COLUMN)
    for label, lines in phrases.closing_notes(report):
        paragraphs(console, label, lines, _COLUMN)
    for entry in report.broken:
        paragraph(console, Text("Broken rule", "bold red"), f"{entry.rule} did not run.", _COLUMN)


def _bar(row: Breakdown) -> Text:
    bar, reached = Text(), 0
    for kind, label, share in phrases.percentages(row):
        reached += share
        glyph, colour = _LOOKS["kernels" if row.device is None and label in WORK_ON_THE_HOST else kind]
        bar.append(glyph * (round(reached * _BAR / 100) - len(bar)), colour)
    return bar


def _show_breakdown(console: Console, report: Report) -> None:
    rows, left_out = phrases.shown_breakdowns(report)
    alike: dict[str, list[Breakdown]] = {}
    for row in rows:
        alike.setdefault(phrases.breakdown_text(row), []).append(row)
    for text, same in alike.items():
        name = phrases.breakdown_name(report, same[0])
        others = "".join(f"; also {phrases.breakdown_name(report, row)}" for row in same[1:2]) + "".join(
            f", {row.rank if row.rank != same[0].rank else row.device}" for row in same[2:]
        )
        column = max(_COLUMN, len(name) + 1)
        paragraph(console, Text.assemble((name.ljust(column), "dim"), _bar(same[0])), text + others, column + _BAR + 1)
    if left_out:
        paragraph(console, "", f"{plural(left_out, 'more row')} in --format json.", _COLUMN)


def _show_finding(console: Console, report: Report, place: int, finding: Finding) -> None:
    title = styled(finding.title, "bold")
    title.append(f"  [{finding.rule}]", "not bold dim")
    paragraph(console, Text(f"{place}.", "bold"), title, 3 if place < 10 else 4)
    if finding.severity:
        paragraph(console, "   Severity", Text(finding.severity, _SEVERITY_STYLES[finding.severity]), _COLUMN)
    if not finding.policy:
        paragraph(console, "   Saves", Text(phrases.saving_text(report, finding.saving), "bold green"), _COLUMN)
    for label, lines in (
        ("Step", [phrases.step_change(report, finding.saving)]),
        ("Seen", [finding.message]),
        ("Code", [phrases.code_text(finding)]),
        ("Where", [phrases.evidence_text(report, finding)]),
        ("ncu says", phrases.advice_lines(finding)),
        ("Fix", [finding.fix]),
        ("Risk", [finding.risk]),
        ("Assumes", [finding.assumes]),
    ):
        paragraphs(console, f"   {label}", lines, _COLUMN)
    if finding.ncu and not finding.ncu_advice:
        command(console, "   Profile", finding.ncu, _COLUMN)
        paragraphs(
            console, "", [finding.ncu_note, "Then pass its report to `advisor explain` with --ncu-report."], _COLUMN
        )
    paragraphs(
        console, "   Or", (phrases.alternative_text(report, other) for other in phrases.alternatives(finding)), _COLUMN
    )
