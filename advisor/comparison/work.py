"""Finds how much work each of two windows holds, so that time is compared for the same work."""

import math
from dataclasses import dataclass
from statistics import median

from advisor.comparison.totals import activity_ns, is_collective, twins, unlisted_kernel_ns
from advisor.core.text import plural, shorten
from advisor.report.model import Report, Total

_SAME, _NEARLY, _ROUGHLY = 0.02, 0.1, 0.25
_RELATED_SHARE, _ANCHOR_SHARE, _MAJORITY = 0.05, 0.2, 0.6
_MANY_KERNELS, _MUCH_FINER = 3, 4
_MANY_GRIDS, _SOME_GRIDS = 8, 0.25
_HALF_MORE, _TWICE = math.log(1.5), math.log(2)
_OTHER_KERNELS = "The steps launch other kernels, or another number. Check that a step still does the same work."
_ADVICE = "Put each step of both runs in an NVTX range of one name, or all the work in one and pass --window NAME."


@dataclass(frozen=True)
class Work:
    """How many steps of the earlier run each window holds. A run without steps counts as one."""

    before: float
    after: float
    basis: str
    doubt: str = ""
    as_a_whole: bool = False  # The steps of the two runs are not alike.

    def step_for_step(self, after: Report) -> bool:
        return not self.as_a_whole and _apart(self.after, step_count(after)) < _SAME


class NotComparable(Exception):
    """Its message says why."""


@dataclass(frozen=True)
class _Shared:
    """A kernel of both runs, with its share of each one's kernel time."""

    before: Total
    after: Total
    shares: tuple[float, float]

    @property
    def ratio(self) -> float:
        return self.after.count / self.before.count

    @property
    def weight(self) -> float:
        return min(self.shares)


def step_count(report: Report) -> int:
    return max(report.steps.count, 1) if report.steps else 1


def same_work(before: Report, after: Report) -> Work:
    """Raises NotComparable."""
    if (before.window, before.steps, before.kernels) == (after.window, after.steps, after.kernels):
        return Work(step_count(before), step_count(after), "One window.", "Both sides are the same recording.")
    shared = _shared_kernels(before, after)
    try:
        _check_related(before, after, shared)
        return (
            _in_other_chunks(before, after, shared)
            or _by_marks(before, after, shared)
            or _by_rounds(before, after, shared)
            or _by_graph_time(before, after)
            or _by_kernels(before, after, shared)
        )
    except NotComparable:
        if before.window.basis == after.window.basis == "range":
            doubt = "Only --window says that the two ranges hold the same work."
            return Work(step_count(before), step_count(before), "The chosen NVTX range, as a whole.", doubt)
        if _are_one_program(before, after) and (work := _after_a_real_fix(before, after, shared)):
            return work
        raise


def by_phases(before: Report, after: Report) -> Work:
    return Work(step_count(before), step_count(after), "Phase with phase.")


def _are_one_program(before: Report, after: Report) -> bool:
    """Many kernels with the same grids mean the same model and the same shapes, whatever else changed."""
    common = len({*before.fingerprint} & {*after.fingerprint})
    return common >= max(_MANY_GRIDS, _SOME_GRIDS * min(len(before.fingerprint), len(after.fingerprint)))


def _work_of_a_step(before: Report, after: Report, shared: list[_Shared]) -> float:
    """How many times as much work a later step holds, by the blocks of the middle kernel, or else by kernel time."""
    steps = step_count(before) / step_count(after)
    ratios = [one.after.blocks / one.before.blocks for one in shared if one.before.blocks and one.after.blocks]
    if len(ratios) >= _MANY_KERNELS and not (_mostly_graphs(before) or _mostly_graphs(after)):
        return median(ratios) * steps
    return activity_ns(after, "kernels") / max(activity_ns(before, "kernels"), 1) * steps


def _by_rounds(before: Report, after: Report, shared: list[_Shared]) -> Work | None:
    """Micro-batches became one batch, or a loop one graph. The program's own step is then a round of the small ones."""
    if not (before.steps and after.steps) or before.steps.in_a_round == after.steps.in_a_round:
        return None
    rounds, work = before.steps.in_a_round / after.steps.in_a_round, _work_of_a_step(before, after, shared)
    if _apart(work, rounds) > min(_apart(work, 1), _TWICE):
        return None
    sizes = (plural(report.in_a_round, "step") for report in (before.steps, after.steps))
    basis = "The program's round of {} before, and of {} after, which hold about as much work.".format(*sizes)
    return Work(step_count(before), step_count(after) * rounds, basis)


def _after_a_real_fix(before: Report, after: Report, shared: list[_Shared]) -> Work | None:
    """The main kernels were replaced, or hidden in a graph. The small ones that stayed tell if the steps are alike."""
    steps = step_count(after) / step_count(before)
    if before.steps and after.steps:
        stayed = sum(_apart(kernel.ratio, steps) < _NEARLY for kernel in shared)
        if stayed >= max(_MANY_KERNELS, len(shared) / 2):
            return _step_for_step(before, after, f"with as many launches of {stayed} of their kernels in each")
        if (_mostly_graphs(before) or _mostly_graphs(after)) and _apart(
            _work_of_a_step(before, after, []), 1
        ) < _HALF_MORE:
            return _step_for_step(before, after, "with about as much kernel time in each")
    if min(shares := [report.window.work_share for report in (before, after)]) < _MAJORITY:
        return None
    basis = "All the work: the steps cannot be matched, but most kernels and their grids show one program."
    doubt = "That holds only if both recordings cover the same run, from its start to its end."
    return Work(step_count(before), step_count(before) * shares[1] / shares[0], basis, doubt, as_a_whole=True)


def _apart(first: float, second: float) -> float:
    return abs(math.log(first / second)) if first > 0 and second > 0 else math.inf


def _shared_kernels(before: Report, after: Report) -> list[_Shared]:
    # Unrelated programs share NCCL's kernels, whose time is mostly waiting.
    own = [
        [kernel for kernel in report.kernels if kernel.count > 0 and not is_collective(kernel.short_name)]
        or [kernel for kernel in report.kernels or report.calls if kernel.count > 0]
        for report in (before, after)
    ]
    first, second = (max(1, sum(kernel.total_ns for kernel in kernels)) for kernels in own)
    return [_Shared(old, new, (old.total_ns / first, new.total_ns / second)) for old, new in twins(*own) if old and new]


def _shares(kernels: list[_Shared]) -> list[float]:
    return [sum(kernel.shares[side] for kernel in kernels) for side in (0, 1)]


def _mostly_graphs(report: Report) -> bool:
    return unlisted_kernel_ns(report) > 0.5 * activity_ns(report, "kernels")


def _step_name(report: Report) -> str | None:
    return report.steps.name if report.steps else None


def _check_related(before: Report, after: Report, shared: list[_Shared]) -> None:
    """Many programs name their step "step", so that alone does not make two runs one program."""
    first, second = ({one.name for one in report.ranges} - {_step_name(report)} for report in (before, after))
    if first & second or max(_shares(shared)) >= _RELATED_SHARE or not (before.devices or after.devices):
        return
    if not (before.devices and after.devices):
        raise NotComparable("Only one of the runs has GPU work. Record both with --trace=cuda,nvtx.")
    if (before.kernels or after.kernels) and not (_mostly_graphs(before) or _mostly_graphs(after)):
        raise NotComparable(
            "The runs share no kernel that matters and no NVTX range inside a step, so they look like different "
            "programs. If they are one, mark a part of the step with the same NVTX range in both."
        )


def _in_other_chunks(before: Report, after: Report, shared: list[_Shared]) -> Work | None:
    """The same data in more or fewer pieces. A piece of the one run is then no measure for a piece of the other."""
    main = max(shared, key=lambda kernel: kernel.weight, default=None)
    if not main or main.weight < _ANCHOR_SHARE or _apart(main.ratio, 1) < _ROUGHLY:
        return None
    if before.steps and after.steps and _apart(step_count(before), step_count(after)) < _ROUGHLY:
        return None
    shares = [max(report.window.work_share, 0.01) for report in (before, after)]
    for what, (old, new) in (
        ("bytes copied", (before.copied_bytes, after.copied_bytes)),
        ("blocks", (main.before.blocks, main.after.blocks)),
    ):
        if _apart(old / shares[0], new / shares[1]) < _NEARLY:
            basis = (
                f"All the work: `{shorten(main.after.short_name)}` runs in {main.after.count:,.0f} launches in place of"
                f" {main.before.count:,.0f}, with as many {what}."
            )
            return Work(step_count(before), step_count(before) * shares[1] / shares[0], basis, as_a_whole=True)
    # A kernel that loops over its chunk has one grid for any size.
    is_the_step = not (_step_name(before) or _step_name(after)) and max(len(before.kernels), len(after.kernels)) == 1
    if is_the_step and _apart(main.before.total_ns / shares[0], main.after.total_ns / shares[1]) < _NEARLY:
        raise NotComparable(
            f"`{shorten(main.after.short_name)}` takes as long in all, in another number of launches. That may be other"
            f" chunks of the same work, or a recording of a fixed length. {_ADVICE}"
        )
    return None


def _by_marks(before: Report, after: Report, shared: list[_Shared]) -> Work | None:
    """The range that is the step of one run may lie inside or around the step of the other."""
    for name in filter(None, map(_step_name, (before, after))):
        first, second = (
            step_count(report) if _step_name(report) == name else _range_count(report, name)
            for report in (before, after)
        )
        if first and second:
            basis = f"The range `{shorten(name)}`: {first:,.0f} before, {second:,.0f} after."
            doubt = "" if _kernels_agree(before, after, shared, second / first) else _OTHER_KERNELS
            return Work(step_count(before), step_count(before) * second / first, basis, doubt)
    return None


def _kernels_agree(before: Report, after: Report, shared: list[_Shared], ratio: float) -> bool:
    """Whether the kernels bear out that the later run does `ratio` times the work."""
    if _mostly_graphs(before) or _mostly_graphs(after):
        return _apart(activity_ns(before, "kernels") * ratio, activity_ns(after, "kernels")) < _ROUGHLY
    kept = [kernel for kernel in shared if _apart(kernel.ratio, ratio) < _NEARLY]
    return not (before.kernels and after.kernels) or max(_shares(kept)) >= _ANCHOR_SHARE


def _range_count(report: Report, name: str) -> float:
    return next((one.count for one in report.ranges if one.name == name), 0)


def _by_graph_time(before: Report, after: Report) -> Work | None:
    """A graph hides its kernels, but keeps their time."""
    if not (_mostly_graphs(before) or _mostly_graphs(after)):
        return None
    first, second = (activity_ns(report, "kernels") / step_count(report) for report in (before, after))
    if before.steps and after.steps and _apart(first, second) < _NEARLY:
        doubt = "A graph hides its kernels, so only their time says that the steps do the same work."
        return _step_for_step(before, after, "with the same kernel time in each", doubt)
    raise NotComparable(
        f"A graph hides its kernels, so nothing shows that the steps do the same work. {_ADVICE} "
        "Or record with --cuda-graph-trace=node."
    )


def _step_for_step(before: Report, after: Report, how: str, doubt: str = "") -> Work:
    first, second = step_count(before), step_count(after)
    return Work(first, second, f"{first:,} steps before and {second:,} after, {how}.", doubt)


def _anchors(shared: list[_Shared]) -> list[_Shared]:
    """The kernels whose counts changed by one factor, if they outweigh the others; the longest first."""
    agreeing = max(
        ([other for other in shared if _apart(other.ratio, kernel.ratio) < _SAME] for kernel in shared),
        key=lambda kernels: sum(kernel.weight for kernel in kernels),
        default=[],
    )
    outweigh = sum(kernel.weight for kernel in agreeing) >= _MAJORITY * sum(kernel.weight for kernel in shared)
    if not outweigh or max(_shares(agreeing)) < _ANCHOR_SHARE or min(_shares(agreeing)) < _RELATED_SHARE:
        raise NotComparable(f"The runs mark no common step, and no kernel of both measures their work. {_ADVICE}")
    return sorted(agreeing, key=lambda kernel: -kernel.weight)


def _by_kernels(before: Report, after: Report, shared: list[_Shared]) -> Work:
    """A change can alter how steps are inferred, or the launches in a step. What stayed decides."""
    anchors = _anchors(shared)
    main, steps_ratio = anchors[0], step_count(after) / step_count(before)
    name, stepped = f"`{shorten(main.after.short_name)}`", bool(before.steps and after.steps)
    launches = f"{main.before.count:,.0f} before, {main.after.count:,.0f} after"
    by_launches = (step_count(before), step_count(before) * main.ratio, f"Launches of {name}: {launches}.")
    per_step = (main.before.count / step_count(before), main.after.count / step_count(after))
    changed = f"Launches of {name} in a step went from {per_step[0]:.3g} to {per_step[1]:.3g}."

    if stepped and _apart(*per_step) < _SAME:
        return _step_for_step(before, after, f"with as many launches of {name} in each")
    if _apart(main.ratio, 1) < min(_NEARLY, _apart(steps_ratio, 1) if stepped else _NEARLY):
        return Work(*by_launches)
    if stepped and (_apart(steps_ratio, 1) < _NEARLY or _apart(*per_step) < _ROUGHLY):
        return _step_for_step(before, after, "taken as alike", f"{changed} Check that a step does the same work.")
    if len(anchors) >= _MANY_KERNELS or (stepped and _step_is_one_launch(main, per_step)):
        return Work(*by_launches, f"The steps do not match, so each launch of {name} is taken as the same work.")
    what = changed if stepped else f"A run has no steps, and the launches of {name} differ ({launches})."
    raise NotComparable(f"{what} That may be the change itself, or another amount of work. {_ADVICE}")


def _step_is_one_launch(kernel: _Shared, per_step: tuple[float, float]) -> bool:
    """A wait after every launch makes each look like a step."""
    durations = (total.total_ns / total.count for total in (kernel.before, kernel.after))
    return (
        _apart(min(per_step), 1) < _NEARLY and max(per_step) > _MUCH_FINER - _ROUGHLY and _apart(*durations) < _NEARLY
    )
