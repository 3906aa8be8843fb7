"""The host time that a profiler adds by recording each operator, frame and launch."""

import numpy as np

from advisor.core.arrays import Ints, find, pick
from advisor.core.groups import rows_by
from advisor.core.intervals import Spans
from advisor.derive.dependencies.host import HostCalls
from advisor.trace import CallKind, RangeKind, Trace

_MOST_OF_A_GAP, _MOST_OF_A_CALL = 0.75, 0.3
_HOST_SPEEDS = (0.4, 1.5)


def _host_slowness(trace: Trace) -> float:
    """An operator that does nothing lasts as long as recording it does, so it tells this host from the measured one."""
    costs = trace.capture.profiler.costs
    calibrates = np.array([text == costs.calibration for text in trace.range_texts], bool)[trace.ranges.text]
    if not calibrates.any():
        return 1
    durations = trace.ranges.duration[calibrates]
    # The mean, as old traces have whole microseconds.
    usual = durations[durations <= np.quantile(durations, 0.9)].mean()
    return float(np.clip(usual / costs.calibration_ns, *_HOST_SPEEDS))


def instrumentation(trace: Trace, host_calls: HostCalls) -> tuple[Ints, Ints] | None:
    """The profiler's part of each host call's gap, and of its call, if that is known."""
    if trace.capture.profiler.costs.launch:
        return _of_operators(trace, host_calls)
    if not trace.regions.profiler.any():
        return None
    region = find(trace.regions.call, host_calls.call)
    before = np.minimum(pick(trace.regions.profiler_before, region, 0), _MOST_OF_A_GAP * host_calls.gap)
    return before.astype(np.int64), pick(trace.regions.profiler, region, 0)


def _of_operators(trace: Trace, host_calls: HostCalls) -> tuple[Ints, Ints]:
    costs, ranges, frames = trace.capture.profiler.costs, trace.ranges, trace.frames
    has_shapes = pick(trace.operands.shapes, find(trace.operands.range, np.arange(len(ranges))), 0) > 0
    cost = np.r_[
        (ranges.kind == RangeKind.OPERATOR) * costs.operator + has_shapes * costs.shapes,
        np.full(len(frames), costs.frame),
    ]
    start, end, thread = (np.r_[getattr(ranges, key), getattr(frames, key)] for key in ("start", "end", "thread"))
    in_gap, by_thread = np.zeros(len(host_calls)), rows_by(thread)
    for rows in rows_by(host_calls.thread_group).values():
        own = np.concatenate(
            [by_thread.get(number, rows[:0]) for number in np.unique(host_calls.thread[rows]).tolist()]
        )
        times = np.r_[start[own], end[own]]
        order = np.argsort(times, kind="stable")
        spent = np.r_[0, np.cumsum(np.tile(cost[own] / 2, 2)[order])]
        before, after = (
            spent[np.searchsorted(times[order], edge[rows])] for edge in (host_calls.gap_start, host_calls.start)
        )
        in_gap[rows] = after - before
    slowness = _host_slowness(trace)
    launch = np.isin(host_calls.kind, (CallKind.LAUNCH, CallKind.COPY, CallKind.MEMSET)) * costs.launch * slowness
    in_call = np.minimum(launch, _MOST_OF_A_CALL * np.minimum(host_calls.duration, 2 * costs.launch))
    in_gap = np.minimum(in_gap * slowness + launch - in_call, _MOST_OF_A_GAP * host_calls.gap)
    pauses = Spans.union(trace.overheads.start, trace.overheads.end)
    return (
        np.minimum(in_gap + pauses.overlap(host_calls.gap_start, host_calls.start), host_calls.gap).astype(np.int64),
        np.minimum(in_call + pauses.overlap(host_calls.start, host_calls.end), host_calls.duration).astype(np.int64),
    )
