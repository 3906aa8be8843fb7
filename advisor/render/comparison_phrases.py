"""The wording of a comparison that all formats share. Names stand between backticks."""

from advisor.comparison.gate import part_name
from advisor.comparison.model import ComparisonReport, FindingChange, Pair, PartChange, State, Timing, TopChange
from advisor.core.text import plural, shorten
from advisor.core.units import format_share, format_time, format_time_range
from advisor.report.model import Report, Saving

NOTHING = "–"


def percent(change: float) -> str:
    """With a decimal where gates are usually set, so that a figure does not seem to contradict one."""
    return f"{abs(change):.1%}" if abs(change) < 0.1995 else f"{abs(change):,.0%}"


def signed(change: float) -> str:
    return ("-" if round(change, 3) < 0 else "+") + percent(change)


def headline(comparison: ComparisonReport) -> str:
    if len(comparison.runs) > 1:
        return f"{len(comparison.runs) + 1} runs, each against the first"
    [pair] = comparison.runs
    if not (timing := pair.timing):
        return "the runs cannot be compared"
    times = f"{format_time(timing.before_ns)} → {format_time(timing.after_ns)}"
    if pair.code and host_matters(pair):
        by_code = {
            "slower": f"is {percent(pair.code.change)} slower",
            "faster": f"takes {percent(pair.code.change)} less time",
        }
        said = by_code.get(pair.verdict, "shows no change beyond noise")
        return f"the code {said}; on unequal hosts the {comparison.unit} went {times}"
    return {
        "slower": f"the {comparison.unit} takes {percent(timing.change)} longer, {times}",
        "faster": f"the {comparison.unit} takes {percent(timing.change)} less time, {times}",
        "unchanged": f"no change beyond noise, {times} per {comparison.unit}",
        "unclear": f"too noisy to tell, {times} per {comparison.unit}",
    }[pair.verdict]


def interval(timing: Timing) -> str:
    return f"{signed(timing.low)} to {signed(timing.high)}"


def host_matters(pair: Pair) -> bool:
    return bool(pair.timing and pair.code and abs((1 + pair.timing.change) / (1 + pair.code.change + 1e-9) - 1) > 0.02)


def change_lines(pair: Pair) -> list[tuple[str, str]]:
    if not (pair.timing and pair.code):
        return []
    how = (
        f"by the spread of {pair.recordings[0]} and {pair.recordings[1]} recordings"
        if pair.recordings != (1, 1)
        else "by the spread of the steps"
        if pair.timing.noise_measured
        else "by assumption: a run has no steps to show noise"
    )
    lines = [("Change", f"{signed(pair.timing.change)}; noise allows {interval(pair.timing)}, {how}.")]
    if pair.host_change is not None and (pair.code.low, pair.code.high) != (pair.timing.low, pair.timing.high):
        lines = [
            (
                "Measured",
                f"{signed(pair.timing.change)}, while the same launch calls changed by {signed(pair.host_change)}.",
            ),
            ("The code", f"{signed(pair.code.change)} on equal hosts; noise allows {interval(pair.code)}, {how}."),
        ]
    return lines + [("Part", _part_line(part)) for part in pair.parts]


def _part_line(part: PartChange) -> str:
    name, limit = part_name(part), "" if part.fail_above is None else f" The limit is {part.fail_above:g}%."
    name = name[0].upper() + name[1:]
    if not (part.timing and part.code):
        return f"{name} is not in both runs."
    times = f"{format_time(part.timing.before_ns)} → {format_time(part.timing.after_ns)}"
    return f"{name}: {times}; the code explains {signed(part.code.change)} ({interval(part.code)}).{limit}"


def saving_text(saving: Saving | None) -> str:
    if saving is None:
        return NOTHING
    if saving.estimate_ns is None:
        return format_time_range(saving.low_ns, saving.high_ns)
    return format_time(saving.estimate_ns)


def listed(pair: Pair) -> list[FindingChange]:
    """What changed, and the errors that fail the gate whether they changed or not."""
    return [
        change
        for change in pair.findings
        if change.state not in ("unchanged", "not compared") or change.finding.severity == "error"
    ]


def needs_fix(change: FindingChange) -> bool:
    return change.state in ("new", "grown") or (change.finding.severity == "error" and change.state != "gone")


def no_cause(pair: Pair) -> str:
    if pair.verdict == "slower" and not pair.in_state("new", "grown"):
        return "No finding is new or has grown, so no rule knows the cause."
    return "No finding changed." if pair.timing and not listed(pair) else ""


def prediction(comparison: ComparisonReport, pair: Pair) -> str:
    """The step shows only what all changes achieved together, so that is not split between findings."""
    states: list[State] = ["gone"] if pair.verdict == "slower" else ["gone", "shrunk"]
    fixed = [change for change in pair.in_state(*states) if change.before]
    fixed.sort(key=lambda change: -change.before.expected_ns if change.before else 0)
    if not fixed or not pair.timing:
        return ""
    promises = [_promise(change.finding.rule, change.before) for change in fixed[:3] if change.before]
    promises += [f"and {len(fixed) - 3} more"] * (len(fixed) > 3)
    achieved = format_time(pair.timing.saved_ns) if pair.verdict == "faster" else "no saving beyond noise"
    together = ", by all changes together" if len(listed(pair)) > 1 else ""
    return f"Predicted per {comparison.unit}: {'; '.join(promises)}. Achieved: {achieved}{together}."


def _promise(rule: str, saving: Saving) -> str:
    span = "" if saving.estimate_ns is None else f" ({format_time_range(saving.low_ns, saving.high_ns)})"
    return f"{saving_text(saving)}{span} for {rule}"


def other_findings(pair: Pair) -> list[tuple[str, str]]:
    """Labelled lines on what `listed` leaves out."""
    rest = [change for change in pair.in_state("unchanged", "not compared") if change.finding.severity != "error"]
    rules_of: dict[str, dict[str, None]] = {}
    for change in rest:
        rules_of.setdefault(change.why, {})[change.finding.rule] = None
    return [
        *(("Unchanged", change.finding.title) for change in rest if not change.why),
        *(("Not compared", f"{', '.join(rules)}: {why}.") for why, rules in rules_of.items() if why),
    ]


def top_change_cells(top_change: TopChange, length: int = 60) -> list[str]:
    name = (
        top_change.name if top_change.kind == "activity" else f"{top_change.kind} `{shorten(top_change.name, length)}`"
    )
    old, new = top_change.before_count, top_change.after_count
    if old and new and abs(new - old) > 0.03 * old:
        name += f" ({old:,g} → {new:,g} times)"
    times = [NOTHING if ns is None else format_time(ns) for ns in (top_change.before_ns, top_change.after_ns)]
    return [name, *times, ("+" if top_change.change_ns > 0 else "") + format_time(top_change.change_ns)]


def side_by_side(comparison: ComparisonReport) -> list[tuple[Report, list[str]]]:
    """For each run: its time, the change, the noise, how busy the GPU is, and the first finding."""
    first = comparison.baseline
    own_ns = first.steps.mean_ns if first.steps else first.window.duration_ns
    before_ns = next((pair.timing.before_ns for pair in comparison.runs if pair.timing), own_ns)
    rows = [(first, [format_time(before_ns), "", ""])]
    for pair in comparison.runs:
        cells = [NOTHING, pair.verdict, ""]
        if pair.timing and (code := pair.code):
            cells = [format_time(pair.timing.after_ns), f"{signed(code.change)} ({pair.verdict})", interval(code)]
        rows.append((pair.report, cells))
    return [
        (report, [*cells, _busy(report), report.findings[0].rule if report.findings else NOTHING])
        for report, cells in rows
    ]


def _busy(report: Report) -> str:
    return format_share(report.share(max(one.busy_ns for one in report.devices))) if report.devices else NOTHING


def warnings(comparison: ComparisonReport, most: int = 12) -> list[str]:
    if len(comparison.runs) == 1:
        lines = comparison.runs[0].warnings
    else:
        runs_of: dict[str, list[str]] = {}
        for number, pair in enumerate(comparison.runs, 2):
            for line in (*pair.warnings, *([] if pair.timing else [pair.basis])):
                runs_of.setdefault(line, []).append(str(number))
        lines = [f"Run {', '.join(numbers)} against run 1. {line}" for line, numbers in runs_of.items()]
    return lines[:most] + [f"{plural(len(lines) - most, 'more warning')} in --format json."] * (len(lines) > most)
