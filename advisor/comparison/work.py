"""Finds how much work each of two windows holds, so that time is compared for the same work.

Each measure of work gives a ratio. The ratio on which they agree decides; if others clearly say otherwise, none does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from advisor.comparison.measures import COUNTED, Measure, Shared, apart, measures_of, shared_kernels, step_count
from advisor.comparison.totals import activity_ns, unlisted_kernel_ns
from advisor.report.model import Report

_SAME, _ABOUT_AS_LONG = 0.02, 0.2  # as logarithms
_CLEAR_LEAD, _FEW_IN_COMMON = 1.5, 0.05
_ADVICE = "Put each step of both runs in an NVTX range of one name, and let a step do the same work in both."


@dataclass(frozen=True)
class Work:
    """How many steps of the earlier run each window holds. A run without steps counts as one."""

    before: float
    after: float
    basis: str
    doubt: str = ""
    as_a_whole: bool = False  # The steps of the two runs are not alike.

    def step_for_step(self, after: Report) -> bool:
        return not self.as_a_whole and apart(self.after, step_count(after)) < _SAME


class NotComparable(Exception):
    """Its message says why."""


def same_work(before: Report, after: Report) -> Work:
    """Raises NotComparable."""
    if (before.window, before.steps, before.kernels) == (after.window, after.steps, after.kernels):
        return Work(step_count(before), step_count(after), "One window.", "Both sides are the same recording.")
    shared = shared_kernels(before, after)
    _check_related(before, after, shared)
    measures = measures_of(before, after, shared)
    agreeing = _largest_agreement(measures)
    others = [measure for measure in measures if measure not in agreeing]
    if _weight(agreeing) < max(COUNTED, _CLEAR_LEAD * _weight(rivals := _largest_agreement(others))):
        views = (f"{group[0].ratio:.3g} times by {_names(group)}" for group in (agreeing, rivals) if group)
        raise NotComparable(f"It is unclear how much work the later run holds: {', but '.join(views)}. {_ADVICE}")
    deciding, steps = agreeing[0], step_count(before)
    amount = "as much" if apart(deciding.ratio, 1) < _SAME else f"{deciding.ratio:.3g} times as much"
    basis = f"The later window holds {amount} work, by {_names(agreeing)}."
    doubt = _doubt(before, after, shared, deciding, others)
    return Work(steps, steps * deciding.ratio, basis, doubt, as_a_whole=not deciding.is_exact)


def by_phases(before: Report, after: Report) -> Work:
    return Work(step_count(before), step_count(after), "Phase with phase.")


def _weight(measures: Sequence[Measure]) -> float:
    return sum(measure.weight for measure in measures)


def _largest_agreement(measures: Sequence[Measure]) -> list[Measure]:
    groups = ([other for other in measures if other.agrees_with(measure)] for measure in measures)
    return max(groups, key=_weight, default=[])


def _names(measures: Sequence[Measure]) -> str:
    *first, last = (measure.name for measure in measures)
    return f"{', '.join(first)} and {last}" if first else last


def _doubt(before: Report, after: Report, shared: Shared, deciding: Measure, others: Sequence[Measure]) -> str:
    check = "Check that both runs do the same work."
    if changed := [measure for measure in others if measure.weight >= COUNTED]:
        factors = (f"{measure.name} {measure.ratio / deciding.ratio:.2g}×" for measure in changed)
        return f"For the same work, these changed: {', '.join(factors)}. {check}"
    in_common = (
        sum(pair[side].total_ns for pair in shared) / max(activity_ns(report, "kernels"), 1)
        for side, report in enumerate((before, after))
    )
    if before.devices and max(in_common) < _FEW_IN_COMMON:
        return f"The main kernels differ, or a graph hides them. {check}"
    return ""


def _mostly_graphs(report: Report) -> bool:
    return unlisted_kernel_ns(report) > 0.5 * activity_ns(report, "kernels")


def _check_related(before: Report, after: Report, shared: Shared) -> None:
    """Many programs name their step "step", so that alone does not make two runs one program."""
    first, second = (
        {one.name for one in report.ranges} - {report.steps and report.steps.name} for report in (before, after)
    )
    if first & second or shared or not (before.devices or after.devices):
        return
    if not (before.devices and after.devices):
        raise NotComparable("Only one of the runs has GPU work. Record both with --trace=cuda,nvtx.")
    # A graph hides its kernels, but keeps their time.
    times = [max(activity_ns(report, "kernels"), 1) / step_count(report) for report in (before, after)]
    is_hidden = (_mostly_graphs(before) or _mostly_graphs(after)) and apart(*times) < _ABOUT_AS_LONG
    if not (is_hidden or {*before.fingerprint} & {*after.fingerprint}):
        raise NotComparable(
            "The runs share no kernel and no NVTX range inside a step, so they look like different programs. If they"
            " are one, mark a part of the step with the same NVTX range in both."
        )
