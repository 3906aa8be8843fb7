"""The wording of a comparison that all formats share. Names stand between backticks."""

from advisor.comparison.gate import format_change, in_full_text, part_name
from advisor.comparison.memory import MEMORY
from advisor.comparison.model import (
    Accepted,
    ComparisonReport,
    FindingChange,
    Pair,
    PartChange,
    State,
    Timing,
    TopChange,
)
from advisor.comparison.work import amount_of, noun_of
from advisor.core.text import plural, shorten
from advisor.core.units import format_size, format_time, format_time_range
from advisor.render.memory_phrases import PART_NAMES
from advisor.render.phrases import is_sampled
from advisor.report.model import Report, Saving

NOTHING, _BAR = "–", 12
_SAME_PEAK, _MOST_OF_A_CHANGE = 0.0005, 2 / 3


def signed(change: float) -> str:
    return ("-" if round(change, 3) < 0 else "+") + format_change(change)


def unit_of(comparison: ComparisonReport) -> str:
    """Names the work that the times are for. That is no step if another run's steps hold more or less."""
    items = next((pair.items for pair in comparison.runs if pair.items and pair.items.differ), None)
    if not items:
        return comparison.unit
    return noun_of(items) if items.before == 1 else amount_of(items)


def headline(comparison: ComparisonReport) -> str:
    if len(comparison.runs) > 1:
        adjusted = ", with the change adjusted for CPU speed" * any(map(host_matters, comparison.runs))
        return f"{len(comparison.runs) + 1} runs, each against the first{adjusted}"
    [pair] = comparison.runs
    if not (timing := pair.timing):
        return "the runs cannot be compared"
    subject, unit, count = f"the {comparison.unit}", str(comparison.unit), 1.0
    if pair.items and pair.items.differ:
        unit, count = noun_of(pair.items), pair.items.before
        subject = f"each {unit}"
    times = f"{format_time(timing.before_ns / count)} → {format_time(timing.after_ns / count)}"
    if pair.machine and pair.verdict == "unclear":
        return f"{subject} went {times}, but {pair.machine}"
    if pair.unprofiled and pair.verdict == "unclear":
        estimate = format_time(pair.unprofiled.before_ns / count), format_time(pair.unprofiled.after_ns / count)
        return f"{subject} went {times} under the profiler, and an estimated {' → '.join(estimate)} without it"
    if pair.in_full and pair.hides_a_slowdown and pair.verdict != "slower":
        return f"{subject} went {times}, but {in_full_text(pair.in_full)}"
    if pair.code and host_matters(pair):
        by_code = {
            "slower": f"is {format_change(pair.code.change)} slower",
            "faster": f"takes {format_change(pair.code.change)} less time",
        }
        said = by_code.get(pair.verdict, "shows no change beyond noise")
        return f"the code {said}; on CPUs of unequal speed {subject} went {times}"
    return {
        "slower": f"{subject} takes {format_change(timing.change)} longer, {times}",
        "faster": f"{subject} takes {format_change(timing.change)} less time, {times}",
        "unchanged": f"no change beyond noise, {times} per {unit}",
        "unclear": f"too noisy to tell, {times} per {unit}",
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
        else "by assumption, as the runs have no like steps"
    )
    if pair.host_change is None or pair.machine or interval(pair.code) == interval(pair.timing):
        lines = [("Change", f"{signed(pair.timing.change)}; 95% interval {interval(pair.timing)}, {how}.")]
    elif signed(pair.code.change) == signed(pair.timing.change) and abs(pair.host_change) > 0.02:
        how += " and allowing for a CPU whose speed may differ"
        lines = [("Change", f"{signed(pair.timing.change)}; 95% interval {interval(pair.code)}, {how}.")]
    else:
        lines = [
            (
                "Measured",
                f"{signed(pair.timing.change)}, while the same launch calls changed by {signed(pair.host_change)}.",
            ),
            (
                "The code",
                f"{signed(pair.code.change)} adjusted for CPU speed; 95% interval {interval(pair.code)}, {how}.",
            ),
        ]
    if pair.unprofiled:
        estimate = f"It slows one run more. Without it, the change is an estimated {signed(pair.unprofiled.change)}"
        lines.append(("Profiler", f"{estimate}, which the interval covers."))
    if pair.verdict == "slower":  # Otherwise the headline says it.
        lines += [("In full", line) for line in _hidden_slowdown(pair)]
    if startup := pair.startup:
        calls = ", ".join(f"`{shorten(name)}`" for name in startup.calls)
        pays = f"The fix pays after {plural(startup.pays_after, 'step' if pair.report.steps else 'such run')}."
        lines.append(("Start-up", f"It takes {format_time(startup.added_ns)} longer, in {calls}. {pays}"))
    return lines + [("Part", _part_line(part)) for part in pair.parts]


def _hidden_slowdown(pair: Pair) -> list[str]:
    return [f"{_capitalized(in_full_text(pair.in_full))}."] if pair.in_full and pair.hides_a_slowdown else []


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def acceptances(comparison: ComparisonReport) -> list[str]:
    def what(one: Accepted) -> str:
        if one.part == MEMORY:
            return "more memory"
        return f"slower for `{shorten(one.part)}`" if one.part else f"slower for the {comparison.unit}"

    return [f"Up to {one.up_to:g}% {what(one)}: {one.reason}" for one in comparison.accepted]


def memory_lines(pair: Pair) -> list[str]:
    if not (memory := pair.memory):
        return []
    before, after = memory.before_bytes, memory.after_bytes
    if not after:
        return [f"Peak {format_size(before or 0)} before; the later run did not record it."]
    now = format_size(after) + (f" of {format_size(memory.total_bytes)}" if memory.total_bytes else "")
    if not before:
        return [f"Peak {now}; the earlier run did not record it."]
    if memory.change is None:
        return [f"Peak {now}. The earlier run's {format_size(before)} was counted in another way."]
    if abs(memory.change) < _SAME_PEAK:
        return [f"Peak {now}, as before."]
    line = f"Peak {format_size(before)} → {now} ({signed(memory.change)})"
    for name, grown in memory.parts.items():
        if name != "other" and grown / (after - before) > _MOST_OF_A_CHANGE:
            return [f"{line}, mostly in {PART_NAMES[name]}."]
    return [f"{line}."]


def sampling_note(comparison: ComparisonReport) -> list[str]:
    sampled = [is_sampled(report) for report in (comparison.baseline, *(pair.report for pair in comparison.runs))]
    if not any(sampled):
        return []
    if len(sampled) == 2:
        runs = "both runs" if all(sampled) else "the run before" if sampled[0] else "the run after"
    else:
        runs = "each run" if all(sampled) else f"{sum(sampled)} of the runs"
    return [
        f"Findings, ranges and calls are scaled from a sample of {runs}."
        f" The {comparison.unit}'s time is that of the whole run."
    ]


def _part_line(part: PartChange) -> str:
    name, limit = part_name(part), "" if part.fail_above is None else f" The limit is {part.fail_above:g}%."
    name = _capitalized(name)
    if not (part.timing and part.code):
        return f"{name} is not in both runs."
    times = f"{format_time(part.timing.before_ns)} → {format_time(part.timing.after_ns)}"
    if (part.kind, part.name) == ("serving", "tokens_per_s"):
        times += " ({:,.0f} → {:,.0f} tokens/s)".format(
            *(1e9 / max(ns, 1) for ns in (part.timing.before_ns, part.timing.after_ns))
        )
    return f"{name}: {times}; the code explains {signed(part.code.change)} ({interval(part.code)}).{limit}"


def saving_text(saving: Saving | None) -> str:
    if saving is None or saving.unbounded:
        return NOTHING
    if saving.estimate_ns is None:
        return (
            format_time_range(saving.low_ns, saving.high_ns)
            if saving.low_ns
            else f"up to {format_time(saving.high_ns)}"
        )
    return format_time(saving.estimate_ns)


def cost_text(comparison: ComparisonReport, change: FindingChange) -> str:
    costs = " → ".join(
        saving_text(saving) for saving in (change.before, change.after) if saving and not saving.unbounded
    )
    return costs and f"{costs} per {unit_of(comparison)}"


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
    if pair.verdict == "slower" and not pair.machine and not pair.in_state("new", "grown"):
        return "No finding is new or has grown, so no rule knows the cause."
    return "No finding changed." if pair.timing and not listed(pair) else ""


def prediction(comparison: ComparisonReport, pair: Pair) -> str:
    """The step shows only what all changes achieved together, so that is not split between findings."""
    states: list[State] = ["gone"] if pair.verdict == "slower" else ["gone", "shrunk"]
    fixed = [change for change in pair.in_state(*states) if change.before and not change.before.unbounded]
    fixed.sort(key=lambda change: -change.before.expected_ns if change.before else 0)
    if not fixed or not pair.timing or (pair.machine and pair.verdict == "unclear"):
        return ""
    promises = [_promise(change.finding.rule, change.before) for change in fixed[:3] if change.before]
    promises += [f"and {len(fixed) - 3} more"] * (len(fixed) > 3)
    achieved = format_time(pair.timing.saved_ns) if pair.verdict == "faster" else "no saving beyond noise"
    together = ", by all changes together" if len(listed(pair)) > 1 else ""
    return f"Predicted per {unit_of(comparison)}: {'; '.join(promises)}. Achieved: {achieved}{together}."


def _promise(rule: str, saving: Saving) -> str:
    span = "" if saving.estimate_ns is None else f" ({format_time_range(saving.low_ns, saving.high_ns)})"
    return f"{saving_text(saving)}{span} for {rule}"


def other_findings(pair: Pair) -> list[tuple[str, str]]:
    """Labelled lines on what `listed` leaves out."""
    rest = [change for change in pair.in_state("unchanged", "not compared") if change.finding.severity != "error"]
    titles_of: dict[str, dict[str, str]] = {}
    for change in rest:
        titles_of.setdefault(change.why, {}).setdefault(change.finding.rule, change.finding.title)

    def named(titles: dict[str, str]) -> str:
        (rule, title), *more = titles.items()
        return ", ".join(titles) if more else f"{title} [{rule}]"

    return [
        *(("Unchanged", change.finding.title) for change in rest if not change.why),
        *(("Not compared", f"{named(titles)}: {why}.") for why, titles in titles_of.items() if why),
    ]


def top_change_cells(top_change: TopChange, length: int = 60) -> list[str]:
    kind = "GPU time in" if top_change.kind == "place" else top_change.kind
    name = top_change.name if kind == "activity" else f"{kind} `{shorten(top_change.name, length)}`"
    old, new = top_change.before_count, top_change.after_count
    if old and new and abs(new - old) > 0.03 * old:
        name += f" ({old:,g} → {new:,g} times)"
    times = [NOTHING if ns is None else format_time(ns) for ns in (top_change.before_ns, top_change.after_ns)]
    return [name, *times, ("+" if top_change.change_ns > 0 else "") + format_time(top_change.change_ns)]


def side_by_side(comparison: ComparisonReport) -> list[tuple[Report, list[str]]]:
    """Gives each run's date, commit and time, the change with its interval, and that change as a bar."""
    first = comparison.baseline
    before_ns = next((pair.timing.before_ns for pair in comparison.runs if pair.timing), _own_time(first))
    widest = max((abs(pair.code.change) for pair in comparison.runs if pair.code), default=0) or 1
    rows = [(first, [format_time(before_ns), "", "", ""])]
    for pair in comparison.runs:
        cells = [format_time(_own_time(pair.report)), NOTHING, "other work", ""]
        if pair.timing and (code := pair.code):
            bar = ("█" if code.change > 0 else "░") * round(_BAR * abs(code.change) / widest)
            cells = [format_time(pair.timing.after_ns), signed(code.change), interval(code), bar]
        rows.append((pair.report, cells))
    for (_, cells), peak in zip(rows, _peaks(comparison), strict=False):
        cells.append(format_size(peak) if peak else NOTHING)
    return [
        (report, [f"{report.recorded_at:%Y-%m-%d}" if report.recorded_at else "", report.commit[:7], *cells])
        for report, cells in rows
    ]


def _peaks(comparison: ComparisonReport) -> list[int | None]:
    """Gives each run's peak of memory, or nothing if no run has one."""
    changes = [pair.memory for pair in comparison.runs]
    if not any(changes):
        return []
    return [next(filter(None, changes)).before_bytes, *(one.after_bytes if one else None for one in changes)]


def side_by_side_header(comparison: ComparisonReport) -> list[str]:
    header = ["Date", "Commit", f"Per {unit_of(comparison)}", "Change", "95% interval", "Drift"]
    return [*header, "Memory"] if _peaks(comparison) else header


def _own_time(report: Report) -> int:
    return report.steps.mean_ns if report.steps else report.window.duration_ns


def _warnings_of(pair: Pair) -> list[str]:
    return [f"{_capitalized(pair.machine)}.", *pair.warnings] if pair.machine else pair.warnings


def warnings(comparison: ComparisonReport, most: int = 12) -> list[str]:
    if len(comparison.runs) == 1:
        lines = _warnings_of(comparison.runs[0])
    else:
        runs_of: dict[str, list[str]] = {}
        for number, pair in enumerate(comparison.runs, 2):
            for line in (*_warnings_of(pair), *(_hidden_slowdown(pair) if pair.timing else [pair.basis])):
                runs_of.setdefault(line, []).append(str(number))
        lines = [f"Run {', '.join(numbers)} against run 1. {line}" for line, numbers in runs_of.items()]
    return lines[:most] + [f"{plural(len(lines) - most, 'more warning')} in --format json."] * (len(lines) > most)
