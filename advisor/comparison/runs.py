"""From reports to their comparison."""

from collections.abc import Iterator, Sequence

from advisor.comparison.findings import Side, finding_changes
from advisor.comparison.gate import judge_runs
from advisor.comparison.model import ComparisonReport, FindingChange, Pair
from advisor.comparison.movers import movers_of
from advisor.comparison.timing import outcome_of, time_change
from advisor.comparison.work import NotComparable, same_work
from advisor.core.text import shorten
from advisor.report.model import Report

_CHOSEN_WINDOWS = {"all": "all", "times": "FROM:TO", "range": "one NVTX range"}


def compare_reports(before: Report, later: Sequence[Report], fail_above: float | None = None) -> ComparisonReport:
    pairs = [_pair(before, after) for after in later]
    gate = judge_runs(before, pairs, fail_above)
    return ComparisonReport(
        status=int(gate.status),
        gate=gate.why,
        fail_above=fail_above,
        sources=before.sources,
        unit="step" if before.steps else "run",
        runs=pairs,
        baseline=before,
    )


def _pair(before: Report, after: Report) -> Pair:
    warnings = [*_setup_differences(before, after), *_own_warnings(before, after)]
    try:
        work = same_work(before, after)
    except NotComparable as reason:
        errors = [
            FindingChange(state="not compared", why="the runs cannot be compared", finding=finding)
            for finding in after.all_findings
            if finding.severity == "error"
        ]
        return Pair(
            sources=after.sources,
            verdict="not comparable",
            basis=str(reason),
            warnings=warnings,
            findings=errors,
            report=after,
        )
    timing, notes = time_change(before, after, work)
    sides = Side("before", before, work.before), Side("after", after, work.after)
    return Pair(
        sources=after.sources,
        verdict=outcome_of(timing),
        basis=work.basis,
        timing=timing,
        warnings=[*warnings, *filter(None, [work.doubt]), *notes],
        findings=finding_changes(*sides),
        movers=movers_of(*sides),
        report=after,
    )


def _setup(report: Report) -> dict[str, str]:
    return {
        "The GPU differs": ", ".join(report.setup.gpus),
        "The driver differs": report.setup.driver,
        "The CUDA version differs": report.setup.cuda,
        "The capture options differ, and with them the profiler's cost": ", ".join(report.setup.options),
        "The window was chosen differently": _CHOSEN_WINDOWS.get(report.window.basis, "steps or activity"),
        "The number of ranks differs": str(len(report.ranks) or ""),
    }


def _setup_differences(before: Report, after: Report) -> Iterator[str]:
    for (what, old), new in zip(_setup(before).items(), _setup(after).values(), strict=True):
        if old and new and old != new:
            yield f"{what}: `{shorten(old, 100)}` before, `{shorten(new, 100)}` after."


def _own_warnings(before: Report, after: Report) -> Iterator[str]:
    first, second = (
        [*report.warnings, *(f"The broken rule `{shorten(entry.rule)}` did not run." for entry in report.broken)]
        for report in (before, after)
    )
    for warning in dict.fromkeys([*first, *second]):
        side = "After" if warning not in first else "Both runs" if warning in second else "Before"
        yield f"{side}: {warning}"
