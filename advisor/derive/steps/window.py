"""Chooses the stretch of the trace to judge, and cuts it into steps."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from advisor.core.arrays import NEVER, Ints, count_up_to, pick, places, rows_by
from advisor.core.errors import AdvisorError, did_you_mean
from advisor.core.intervals import Spans
from advisor.core.text import shorten
from advisor.core.units import format_span, parse_as
from advisor.derive.attribution.ranges import RangeIndex
from advisor.derive.dependencies.threads import Threads
from advisor.derive.steps.inference import FEWEST_STEPS, infer_steps
from advisor.report.model import Basis
from advisor.trace import CallKind, Effect, Trace

_STEPS_COVER = 0.8
_STEP_NAME = re.compile(r"(train(ing)?[_ ]?)?(step|iter|iteration|batch)[\W_]*N?", re.IGNORECASE)
_MATERIAL = 0.05
_MOST_WORK = 0.65
_SLOW_START, _MOST_WARM_UP_STEPS = 1.75, 20
_ENOUGH_MARKED, _ENOUGH_INFERRED, _LEAST_MARKED = 0.2, 0.5, 0.05


@dataclass(frozen=True)
class Window:
    """Events belong to the window, and to a step, by when the host issued them: `host_start`, `step_starts`.

    Time is counted between `start` and `end`, and between `step_bounds`, which wait for the GPU to catch up.
    """

    start: int
    end: int
    host_start: int
    host_end: int
    basis: Basis
    step_starts: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    step_bounds: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    step_name: str = ""
    warm_up_steps: int = 0
    work_share: float = 1.0
    marking_threads: list[int] = field(default_factory=list)  # those that carry the marks of the steps

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def step_durations(self) -> Ints:
        return np.diff(self.step_bounds)

    @property
    def usual_step(self) -> int:
        return int(np.median(self.step_durations)) if len(self.step_starts) else self.duration

    def step_at(self, times: Ints) -> Ints:
        """The step in which the host was at each time; -1 if there are no steps."""
        return count_up_to(self.step_starts, times).astype(np.int32, copy=False) - 1


def parse_times(choice: str) -> tuple[int, int] | None:
    """FROM:TO as nanoseconds; None if the choice is a name."""
    if not re.fullmatch(r"\s*(-?[\d.]+\s*[\wµ]*)?\s*:\s*(-?[\d.]+\s*[\wµ]*)?\s*", choice):
        return None
    try:
        first, last = (side.strip() for side in choice.split(":"))
        start, end = (
            round(parse_as(side, "time")) if side else edge for side, edge in ((first, NEVER), (last, -NEVER))
        )
    except ValueError as error:
        raise AdvisorError(f"Window {choice}: {error}, as in 1.5s:2s.") from error
    if start >= end:
        raise AdvisorError(f"Window {choice} ends before it starts. Write FROM:TO, as in 1.5s:2s.")
    return start, end


class WindowFinder:
    def __init__(self, trace: Trace, threads: Threads, ranges: RangeIndex) -> None:
        self.trace, self.threads, self.ranges = trace, threads, ranges
        ops, calls = trace.ops, trace.calls
        self._gpu_done = np.maximum.accumulate(ops.end)
        paces = np.isin(calls.kind, (CallKind.MPI, CallKind.OPENMP, CallKind.LAUNCH)) if not len(ops) else slice(0)
        self._work_issued, self._work_end = (
            (ops.issued, ops.end) if len(ops) else (calls.start[paces], calls.end[paces])
        )
        # Loading or saving a model can take longer than running it, so where there are kernels only they count.
        work = ops.kernel_time if len(ops) else self._work_end - self._work_issued
        work = work if work.any() or not len(ops) else ops.duration
        self._work_before = np.r_[0, np.cumsum(work)]

    def find(self, choice: str) -> Window:
        first, last = self.trace.capture.first_ns, max(self.trace.capture.last_ns, self.trace.capture.first_ns + 1)
        if choice == "auto":
            window = self._steady_state(first, last)
        elif choice == "all":
            window = self._between(first, last, "all")
        elif times := parse_times(choice):
            if times[0] >= last or times[1] <= first:
                raise AdvisorError(
                    f"{self.trace.capture.source}: window {choice} holds no events. They lie in"
                    f" {format_span(first, last)}."
                )
            window = self._between(max(times[0], first), min(times[1], last), "times")
        else:
            window = self._named(choice)
        marks = self.trace.names.map(self.ranges.label, lambda label: label == window.step_name != "", bool)
        window = replace(window, marking_threads=np.unique(self.trace.ranges.thread[marks]).tolist())
        return replace(
            window, end=max(window.end, window.start + 1), work_share=self._share(window.host_start, window.host_end)
        )

    def _share(self, start: int, end: int) -> float:
        """How much of the run's work was issued between these host times."""
        low, high = np.searchsorted(self._work_issued, [start, end])
        total = int(self._work_before[-1])
        return float(self._work_before[high] - self._work_before[low]) / total if total else 1.0

    def _holds(self, window: Window, enough: float) -> bool:
        return self._share(window.host_start, window.host_end) >= enough

    def _done(self, host_times: Ints) -> Ints:
        """When both the host and the GPU had finished all that was issued before each time."""
        issued = np.searchsorted(self.trace.ops.issued, host_times) - 1
        done: Ints = np.maximum(host_times, pick(self._gpu_done, issued, NEVER))
        return done

    def _steady_state(self, first: int, last: int) -> Window:
        begun, stopped = self._of_interest(first, last)
        attempts: tuple[tuple[Callable[[], Window | None], float], ...] = (
            (lambda: self._marked_steps(first, last), _ENOUGH_MARKED),
            (lambda: self._inferred_steps(begun, stopped), _ENOUGH_INFERRED * self._share(begun, stopped)),
            (lambda: self._marked_steps(first, last, filled=0), _ENOUGH_INFERRED),
            (lambda: self._marked_steps(first, last), _LEAST_MARKED),
        )
        for find_steps, enough in attempts:
            if (window := find_steps()) and self._holds(window, enough):
                steady = self._without_warm_up(window)
                # One of several threads may issue all its work before the GPU has begun it.
                if window.step_name or self.threads.leading([]).sum() < 2 or self._holds(steady, enough):
                    return steady
        begun = max(self._capture_start(first, last), self._compiled(first))
        issued = self._work_issued[self._work_issued >= begun]
        if not len(issued):
            return self._bare(first, last, "all")
        return self._bare(int(issued[0]), int(self._work_end.max()), "activity")

    def _compiled(self, first: int) -> int:
        """The end of the last set-up call that most of the work follows."""
        ends = self.trace.calls.end[self.trace.calls.kind == CallKind.SETUP]
        done_before = self._work_before[np.searchsorted(self._work_issued, ends)]
        return int(ends[done_before <= (1 - _ENOUGH_INFERRED) * self._work_before[-1]].max(initial=first))

    def _capture_start(self, first: int, last: int) -> int:
        switches = self.trace.calls.take(np.flatnonzero(self.trace.calls.kind == CallKind.PROFILER)[:1])
        started = len(switches) and switches.effect[0] == Effect.STARTS_PROFILER
        return int(switches.end[0]) if started and self._share(int(switches.end[0]), last) >= _LEAST_MARKED else first

    def _of_interest(self, first: int, last: int) -> tuple[int, int]:
        """What the program marked as its run: a range that holds most of the work, or cudaProfilerStart."""
        ranges, rows = self.trace.ranges, self.ranges.user.rows
        low, high = (places(self._work_issued, edge[rows]) for edge in (ranges.start, ranges.end))
        rows = rows[self._work_before[high] - self._work_before[low] > _MOST_WORK * self._work_before[-1]]
        if len(rows):
            return int(ranges.start[rows[-1]]), int(ranges.end[rows[-1]])
        return self._capture_start(first, last), last

    def _bare(self, start: int, end: int, basis: Basis) -> Window:
        """The host's part ends with its last event; after that the GPU only drains its queue."""
        events = (self.trace.calls, self.trace.ranges)
        last_on_host = max((int(some.end.max()) for some in events if len(some)), default=end)
        last_issued = int(self.trace.ops.issued[-1]) + 1 if len(self.trace.ops) else start
        return Window(start, end, start, max(start, min(end, max(last_on_host, last_issued))), basis)

    def _between(self, start: int, end: int, basis: Basis) -> Window:
        """A window that the user chose, with the steps inside it if they fill it."""
        window = self._bare(start, end, basis)
        for find_steps in (self._marked_steps, self._inferred_steps):
            if (steps := find_steps(start, end)) and steps.duration >= _STEPS_COVER * (end - start):
                bounds = np.clip(np.r_[start, steps.step_bounds[1:-1], end], start, end)
                return replace(
                    window,
                    step_starts=np.r_[start, steps.step_starts[1:]],
                    step_bounds=bounds,
                    step_name=steps.step_name,
                )
        return window

    def _named(self, name: str) -> Window:
        ranges, names, texts = self.trace.ranges, self.trace.names, self.trace.range_texts
        exact = np.array([text == name for text in texts], bool)[ranges.text]
        family = names.map(
            self.ranges.label, lambda label: name in (label, label.removesuffix("N").rstrip(" _-#:=")), bool
        )
        rows = np.flatnonzero(exact if exact.any() else family)
        if not len(rows):
            known = {shorten(names[code]) for code in np.unique(self.ranges.label)[:1000]}
            raise AdvisorError(
                f"{self.trace.capture.source}: no NVTX range is named {name}. {did_you_mean(name, known)} "
                "A window can also be auto, all, or FROM:TO as in 1.5s:2s."
            )
        starts, end = self._outermost(rows)
        if len(starts) > 1:
            return self._of_steps(starts, end, "steps", names[self.ranges.label[rows[0]]])
        return self._between(int(starts[0]), int(self._done(np.array([end]))[0]), "range")

    def _outermost(self, rows: Ints) -> tuple[Ints, int]:
        """The starts of the ranges on the thread that has most of them, less those inside another."""
        rows = rows[max(rows_by(self.trace.ranges.thread[rows]).values(), key=len)]
        start, end = self.trace.ranges.start[rows], np.maximum.accumulate(self.trace.ranges.end[rows])
        return start[np.r_[True, start[1:] >= end[:-1]]], int(end[-1])

    def _marked_steps(self, first: int, last: int, filled: float = _STEPS_COVER) -> Window | None:
        """Steps are the ranges of the outermost name that repeats and fills its span."""
        ranges, label, rows = self.trace.ranges, self.ranges.label, self.ranges.user.rows
        rows = rows[(ranges.start[rows] >= first) & (ranges.end[rows] <= last)]
        rows = rows[np.bincount(label[rows], minlength=1)[label[rows]] >= FEWEST_STEPS]
        candidates, outer_labels = {}, {}
        for name, own in rows_by(label[rows]).items():
            own = rows[own]
            starts, end = self._outermost(own)
            if len(starts) >= FEWEST_STEPS and Spans.union(ranges.start[own], ranges.end[own]).total >= filled * (
                end - starts[0]
            ):
                candidates[name] = (round(self._share(int(starts[0]), end), 1), starts, end)
                outer_labels[name] = set(np.unique(self.ranges.label_of(self.ranges.user.parent[own])).tolist()) - {
                    name
                }
        if not candidates:
            return None
        best = max(
            candidates, key=lambda name: (candidates[name][0], -len(candidates[name][1]), -candidates[name][1][0])
        )
        # Warm-up may run the parts of a step without the range around them.
        while outer := [
            name for name in outer_labels.pop(best) if name in outer_labels and candidates[name][0] >= _ENOUGH_MARKED
        ]:
            best = max(outer, key=lambda name: candidates[name][0])
        # Epochs repeat too, but what the program calls a step is the better unit.
        called_so = [name for name in candidates if _STEP_NAME.fullmatch(self.trace.names[name])]
        best = min(
            (name for name in called_so if candidates[name][0] >= _STEPS_COVER * candidates[best][0]),
            key=lambda name: len(candidates[name][1]),
            default=best,
        )
        return self._of_steps(*candidates[best][1:], "steps", self.trace.names[best])

    def _inferred_steps(self, first: int, last: int) -> Window | None:
        found = infer_steps(self.trace, self.threads, first, last)
        return self._of_steps(*found, "inferred steps", "") if found else None

    def _of_steps(self, starts: Ints, end: int, basis: Basis, name: str) -> Window:
        bounds = self._done(np.r_[starts, end])
        return Window(int(bounds[0]), int(bounds[-1]), int(starts[0]), end, basis, starts, bounds, name)

    def _without_warm_up(self, window: Window) -> Window:
        durations = window.step_durations
        later = durations[len(durations) // 2 :]
        slow = durations > _SLOW_START * np.median(later)
        # A loop with a slow step every so often has it early on too, and that is no warm-up.
        early = durations[: min(max(3, len(durations) // 4), _MOST_WARM_UP_STEPS)]
        stands_out = early > max(_SLOW_START * durations[len(early) :].max(initial=0), _MATERIAL * window.duration)
        dropped = int(np.flatnonzero(np.r_[True, stands_out])[-1])
        while dropped < len(slow) and slow[dropped]:
            dropped += 1
        dropped = min(dropped, len(slow) // 2)
        kept = self._of_steps(window.step_starts[dropped:], window.host_end, window.basis, window.step_name)
        return replace(kept, warm_up_steps=dropped)
