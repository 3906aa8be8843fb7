"""The evidence of one finding, for the terminal and as JSON."""

import json
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from advisor.core.text import plural
from advisor.core.units import Dimension, format_amount, format_share, format_size, format_span, format_time
from advisor.render.console import COLUMN, command, paragraph, paragraphs, show_warnings
from advisor.render.terminal import show_finding
from advisor.render.what_if_text import bound_text
from advisor.report.finding_evidence import Check, Event, EventGroup, FindingEvidence, Strip
from advisor.report.model import Report


def evidence_as_json(evidence: FindingEvidence) -> str:
    """Returns compact JSON, with one field on each line and no defaults, as an agent pays for every byte."""
    fields = {"schema": evidence.schema_, **evidence.model_dump(mode="json", exclude_defaults=True)}
    lines = (f'"{name}": {json.dumps(value, separators=(",", ":"))}' for name, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def show_evidence(console: Console, report: Report, evidence: FindingEvidence) -> None:
    finding = evidence.finding
    show_finding(console, report, None if evidence.is_alternative else evidence.number, finding, verbose=True)
    console.print()
    show_warnings(console, evidence.warnings)
    paragraphs(console, "Also", _standing(evidence), COLUMN)
    paragraphs(console, "Why", [finding.why], COLUMN)
    if evidence.strips:
        paragraphs(console, "Fired on", _reasons(evidence), COLUMN)
    if evidence.events:
        paragraphs(console, "Events", [_count(report, evidence), *map(_group, _groups(evidence))], COLUMN)
    paragraphs(console, "Largest" if evidence.strips else "Densest", _largest(evidence.largest), COLUMN)
    for strip in evidence.strips:
        _show_strip(console, report, evidence, strip)
    if evidence.legend:
        legend = ", ".join(
            f"`{sign}` {meaning}" if len(sign) == 1 else f"{sign} {meaning}"
            for sign, meaning in evidence.legend.items()
        )
        paragraph(console, "", Text(legend, "dim"), COLUMN)
        console.print()
    paragraphs(console, "In replay", [" ".join(evidence.replayed)], COLUMN)
    paragraphs(console, "Afterwards", _afterwards(evidence), COLUMN)
    if evidence.query:
        command(console, "Go on with", evidence.query, COLUMN)
    if evidence.query and evidence.is_sampled:
        paragraph(console, "", "It reads every step and not only the sample, so it may list larger events.", COLUMN)


def _standing(evidence: FindingEvidence) -> Iterator[str]:
    if evidence.is_alternative:
        yield f"It is another way to win the time of finding {evidence.number}."
    if evidence.alternatives:
        yield f"Other ways to win this time: {', '.join(f'`--finding {rule}`' for rule in evidence.alternatives)}."
    if evidence.finding.waiver is not None:
        yield f"It is waived: {evidence.finding.waiver}"


def _amount(value: float, unit: Dimension) -> str:
    if unit == "number":
        return f"{value:,.0f}" if value.is_integer() else format_amount(value)
    return {"time": format_time, "size": format_size, "share": format_share}[unit](value)


def _check(check: Check) -> str:
    """A threshold's name says more to a reader than an expression does. The JSON has those."""
    least, most, limit = (_amount(value, check.unit) for value in (check.least, check.most, check.limit))
    measured = least if least == most else f"{least} to {most}"
    some = f", for {format_share(check.share_of_rows)} of the rows" if check.share_of_rows < 1 else ""
    column = f"`{check.measure}`: " * check.measure.isidentifier()
    threshold = f"{'from ' if check.formula else ''}`{check.threshold}`"
    return f"- {column}{measured} {check.operator} {limit} ({threshold}){some}. {check.about}"


def _reasons(evidence: FindingEvidence) -> Iterator[str]:
    """A comparison without a threshold is no check, and may be the one that matters most."""
    if evidence.filter:
        yield f"- Its events have `{evidence.filter}`."
    yield from map(_check, evidence.checks)
    yield f"- `advisor rules show {evidence.finding.rule}` prints all of its conditions."


def _count(report: Report, evidence: FindingEvidence) -> str:
    text = f"{evidence.events:,}"
    if evidence.is_sampled:
        text = f"About {format_amount(evidence.events)}, scaled up from a sample"
    if report.steps and report.steps.count > 1 and evidence.steps_with_events:
        steps = (
            f"{'about ' if evidence.is_sampled else ''}{evidence.steps_with_events:,} of {report.steps.count:,} steps"
        )
        in_all = evidence.steps_with_events == report.steps.count
        text += f", over all {report.steps.count:,} steps" if in_all else f", in {steps}"
    if evidence.rank is not None:
        text += f", on rank {evidence.rank}"
    if len(evidence.groups) == 1 and evidence.events > 1:
        return f"{text}. They last {format_time(evidence.groups[0].total_ns)} in all."
    return f"{text}. The main ones, with their time in all:" if _groups(evidence) else f"{text}."


def _groups(evidence: FindingEvidence) -> list[EventGroup]:
    """A lone group, or one for each of the largest events, would say nothing new."""
    return evidence.groups if len(evidence.groups) > 1 and evidence.events > len(evidence.largest) else []


def _named(one: Event | EventGroup) -> str:
    return f"{one.name} in `{one.where}`" if one.where else one.name


def _group(group: EventGroup) -> str:
    return f"- {format_time(group.total_ns)}: {group.count:,} x {_named(group)}"


def _largest(events: Sequence[Event]) -> Iterator[str]:
    for before, event in zip([None, *events], events, strict=False):
        step = "" if event.step is None else f" in step {event.step}"
        when = format_span(event.start_ns, event.start_ns + event.duration_ns)
        name = "the same" if before and _named(before) == _named(event) else _named(event)
        yield f"- {format_time(event.duration_ns)}{step}, at {when}: {name}"


def _heading(report: Report, evidence: FindingEvidence, strip: Strip) -> tuple[str, str]:
    events = f"{plural(strip.events, 'event') if strip.events else 'no event'} of this finding"
    about = (
        f"{format_time(strip.end_ns - strip.start_ns)} at {format_span(strip.start_ns, strip.end_ns)}, with {events}"
    )
    if strip.gpu_share is not None:
        about += f". The GPU works for {format_share(strip.gpu_share)} of it"
    if strip.shows == "close-up":
        return "Close-up", f"{about}."
    if strip.step is None or not report.steps:
        return "Window" if strip.shows == "window" else "A stretch", f"{about}. The run has no steps."
    if report.steps.count == 1:
        return f"Step {strip.step}", f"{about}."
    return f"Step {strip.step}", f"{about}. The median step takes {format_time(report.steps.median_ns)}."


def _show_strip(console: Console, report: Report, evidence: FindingEvidence, strip: Strip) -> None:
    console.print()
    paragraph(console, *_heading(report, evidence, strip), COLUMN)
    for lane in strip.lanes:
        command(console, lane.name.rjust(COLUMN - 1), lane.cells, COLUMN, "")
        if lane.marks:
            command(console, "", lane.marks, COLUMN, "bold red")


def _afterwards(evidence: FindingEvidence) -> Iterator[str]:
    if not evidence.bound_after:
        if evidence.bound_before:
            yield f"Replay cannot tell what would bound a larger step. Now: {bound_text(evidence.bound_before)}."
        return
    finding = evidence.finding
    if finding.certainty == "unknown":
        case = "If all of that time were won"
    else:
        case = "With this fix alone" + (", at its best" if finding.saving.estimate_ns is None else "")
    before, after = map(bound_text, (evidence.bound_before, evidence.bound_after))
    if before == after:
        yield f"{case}, the job would still be bound by {after}."
    else:
        yield f"{case}, the job would be bound by {after}. As recorded, its critical path is {before}."
