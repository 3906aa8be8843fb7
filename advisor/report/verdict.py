"""Says in a sentence what a report comes to."""

from collections import Counter, defaultdict

from advisor.core.units import format_share, format_time
from advisor.report.model import Breakdown, Report, ShownSaving

_SURE_GAIN, _BUSY_SHARE, _MOST_KERNELS = 0.05, 0.85, 0.6
_NEAR_THE_FLOOR = 0.4  # Well-tuned training of large models reaches an MFU of 40 to 55%.
_LEAST_BOUND_SHARE, _SECOND_BOUND_SHARE = 1 - _BUSY_SHARE, 0.25
# By the labels of the step's bar.
_BOUNDS = {
    "kernels": "its kernels",
    "launching": "launch overhead",
    "restarting after syncs": "syncs",
    "allocating": "memory allocation",
    "queued but idle": "gaps between queued kernels",
    "other host time": "host code",
}
WORK_ON_THE_HOST = ("host-code", "kernel-time")  # the symptoms that are the work of a rank without a GPU


def _useful_ns(report: Report, row: Breakdown) -> int:
    if report.gpu_rows:
        return row.time_in("kernels")
    return sum(part.ns for part in row.parts if part.symptom in WORK_ON_THE_HOST)


def _useful_share(report: Report) -> float | None:
    """Returns the share of useful work on the GPU, or else the rank, that does least."""
    shares = (_useful_ns(report, row) / max(row.total_ns, 1) for row in report.gpu_rows or report.breakdown)
    return min((min(1, share / (1 - report.share(report.profiler_ns))) for share in shares), default=None)


def _is_incomplete(report: Report) -> bool:
    return report.damaged or report.too_little_work or bool(report.broken) or not report.rules_that_ran


def _has_sure_gain(report: Report) -> bool:
    sure = report.together.assured_ns if report.together else 0
    sure = max([sure, *(finding.saving.at_stake_ns or finding.saving.assured_ns for finding in report.findings)])
    return any(finding.policy for finding in report.findings) or report.share(sure) >= _SURE_GAIN


def is_healthy(report: Report) -> bool:
    """A healthy run is fully checked and busy, and has neither a sure gain nor a large loss outside its kernels."""
    lost = any(
        not finding.saving.assured_ns
        and not finding.subject.kernel
        and report.share(finding.saving.high_ns) > 1 - _BUSY_SHARE
        for finding in report.findings
    )
    return (
        not (_is_incomplete(report) or _has_sure_gain(report) or lost) and (_useful_share(report) or 0) >= _BUSY_SHARE
    )


def verdict_of(report: Report) -> str:
    if report.too_little_work:
        return "Too little GPU work to judge. Record the part of the program that keeps you waiting."
    if (useful := _useful_share(report)) is None and report.devices:
        return "No verdict: the capture has lost events, so a busy GPU may look idle."
    if useful is None and report.findings and report.findings[0].explains:
        return _outlook(report)  # The program itself has told why there is no GPU work.
    if useful is None:
        return (
            "No verdict: the capture holds no GPU work, MPI or OpenMP. `advisor doctor REPORT` says how to record it."
        )
    if is_healthy(report) and not report.findings:
        return _on_a_busy_run(report, _how_busy(report, useful))
    # The time of a cold start or of an idle server says nothing about what bounds the program.
    if report.findings and (first := report.findings[0]).policy and first.severity == "info" and first.explains:
        return _outlook(report)
    return f"{_bound_by(report)} {_outlook(report)}"


def _how_busy(report: Report, useful: float) -> str:
    """The kernels' share is the one that the bar shows, unless the profiler's cost makes that look idle."""
    if not report.gpu_rows:
        return f"the program computes for {format_share(useful)} of the time"
    shown = min(sum(share for kind, _, share in row.percentages() if kind == "kernels") for row in report.gpu_rows)
    if shown < round(100 * _BUSY_SHARE):
        return f"without the profiler, kernels would run for {format_share(useful)} of the time"
    if any(part.label == "graphics" for row in report.gpu_rows for part in row.parts):
        return f"kernels and graphics run for {shown}% of the time"
    return f"kernels run for {shown}% of the time"


def _on_a_busy_run(report: Report, works: str) -> str:
    """Only a step that is shown to be near its floor is called healthy. A library's name on a kernel is no proof."""
    if not report.devices or not (summary := report.summary):
        return f"No time is lost to waiting: {works}. This trace cannot show whether the code is efficient."
    reached = f"{format_share(summary.floor_share)} of the GPU's peak"
    if summary.floor_share >= _NEAR_THE_FLOOR:
        ending = "No finding is left." if report.small_losses or report.waived else "Nothing to fix."
        return f"Healthy: {works}, and reach at least {reached}. {ending}"
    if summary.floor_cover >= _MOST_KERNELS:
        return f"No time is lost to waiting: {works}. They are shown to reach only {reached}."
    if (summary.efficient_share or 0) >= _MOST_KERNELS:
        works += ", mostly tuned ones"
    return f"No time is lost to waiting: {works}. This trace cannot show whether the kernels are efficient."


def _bound_by(report: Report) -> str:
    """Idle time counts as one, under the name of its largest part.

    The profiler's cost is only an estimate, so it stays in the idle time when the bounds are put in order. It names
    no bound, and idle time that is little without it names none either.
    """
    by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    recorded = Counter[str]()
    for part in (part for row in report.gpu_rows or report.breakdown for part in row.parts):
        kind = part.kind if report.devices else part.label
        recorded[kind] += part.ns
        if part.label != "profiler":
            by_kind[kind][_BOUNDS.get(part.label, part.label)] += part.ns
    whole = sum(map(Counter.total, by_kind.values()))
    large = [kind for kind in by_kind if by_kind[kind].total() >= _LEAST_BOUND_SHARE * whole] or [*by_kind]
    first, *others = sorted(large, key=lambda kind: -recorded[kind])
    named = [first, *(kind for kind in others[:1] if by_kind[kind].total() >= _SECOND_BOUND_SHARE * whole)]
    return f"Bound by {' and '.join(_largest(by_kind[kind]) for kind in named)}."


def _largest(parts: Counter[str]) -> str:
    """All other idle time is the host's, so gaps between queued kernels name it only if they are most of it."""
    queued = _BOUNDS["queued but idle"]
    return max(parts, key=lambda name: (name != queued or 2 * parts[name] > parts.total(), parts[name]))


def _outlook(report: Report) -> str:
    if not report.findings:
        if _is_incomplete(report):
            return "No findings, but not all could be checked."
        return "The findings are waived." if report.waived else "No single fix would shorten it much."
    if (first := report.findings[0]).policy:
        return f"{first.title.rstrip('.')}."
    saving = report.saving_of_all
    if not saving or not (shown := saving.shown):
        return "The trace shows where the time goes, but no cause with a known fix."
    if first.only_says_where:
        return f"The largest loss has no known cause. {_gain(report, shown)}"
    return _gain(report, shown)


def _gain(report: Report, shown: ShownSaving) -> str:
    def after(share: float) -> str:
        return f"{format_time(shown.before_ns * (1 - share))} (-{format_share(share)})"

    recorded = report.steps.mean_ns if report.steps and shown.per == "step" else report.window.duration_ns
    span, fixes = "a step" if shown.per == "step" else "the window", "the fixes" if report.fixes[1:] else "the fix"
    if report.findings[0].only_says_where:
        fixes = f"{fixes} for the rest"
    if shown.per == "step" and any(one.larger_steps for one in report.fixes):
        span = "the work of a step"
    would = "would" if shown.share is not None else "could"
    start = f"{fixes.capitalize()} {would} take {span} from {format_time(shown.before_ns)} to"
    if format_time(recorded) != format_time(shown.before_ns):
        unprofiled = f"Without the profiler {span} takes an estimated {format_time(shown.before_ns)}"
        start = f"{unprofiled}; {fixes} {would} make that"
    # One fix may uncover time for another, as when kernels and the host's work hide each other.
    apart = sum(report.share(one.saving.high_ns) for one in report.fixes)
    end = ", as each uncovers time for another." if (shown.share or shown.high_share) > apart + _SURE_GAIN else "."
    if shown.share is not None:
        return f"{start} about {after(shown.share)}{end}"
    if shown.low_share:
        return f"{start} between {after(shown.low_share)} and {after(shown.high_share)}{end}"
    return f"{start} {after(shown.high_share)} at best{end}"
