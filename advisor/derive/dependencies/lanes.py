"""The host as lanes: sequences of calls that follow one another. Threads that take turns share a lane."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from advisor.core.arrays import Ints, Mask, rows_by, running_argmax
from advisor.core.intervals import Spans
from advisor.trace import CallKind, Calls, Trace

_PART_OF_A_GAP = (CallKind.OTHER, CallKind.EVENT, CallKind.POLL)
_SLOW_MINOR_CALL_NS = 100_000
_POLLS_IN_A_WAIT, _SHORTEST_POLLED_WAIT_NS, _LONGEST_POLL_PAUSE_NS = 4, 100_000, 5_000_000
_COLLISIONS_OF_TURN_TAKERS = 0.02
_MOST_THREADS_IN_A_LANE = 16
_SHARE_OF_A_LEADING_LANE = 0.1


@dataclass
class Lanes:
    lane: Ints  # of each call; -1 for a call that replay leaves out
    outer: Ints | None  # the call that each call is nested in, or itself; None if none is nested
    leading: Mask  # for each lane, whether it sets the pace or only runs beside those that do
    main_threads: list[int]  # the threads of lane 0


def kind_is(calls: Calls, *kinds: CallKind) -> Mask:
    is_any: Mask = reduce(or_, (calls.kind == int(kind) for kind in kinds))
    return is_any


def find_lanes(trace: Trace) -> Lanes:
    calls = trace.calls
    _turn_polling_into_waits(trace)
    launches = np.zeros(len(calls), bool)
    launches[trace.ops.call[trace.ops.call >= 0]] = True
    works = launches | kind_is(calls, CallKind.MPI, CallKind.OPENMP, CallKind.LAUNCH)
    counts = works | ~kind_is(calls, *_PART_OF_A_GAP) | (calls.duration > _SLOW_MINOR_CALL_NS)
    threads, outer = rows_by(calls.thread), None
    if (calls.start[1:] < calls.end[:-1]).any():
        outer = _outer_calls(calls, threads, counts)
        counts &= outer == np.arange(len(calls))
    work = {thread: int(works[rows].sum()) for thread, rows in threads.items()}
    lane = np.full(len(calls), -1, np.int32)
    lane_work: list[int] = []
    main_threads: list[int] = []
    for thread in sorted(threads, key=lambda thread: -work[thread]):
        rows = threads[thread][counts[threads[thread]]]
        if lane_work and not work[thread] and not (calls.kind[rows] == CallKind.SYNC).any():
            continue
        if not lane_work or (
            len(main_threads) < _MOST_THREADS_IN_A_LANE and (outer is None or _takes_turns(calls, rows, lane == 0))
        ):
            lane[rows] = 0
            main_threads.append(thread)
            lane_work[:1] = [sum(work[member] for member in main_threads)]
        elif work[thread]:
            lane[rows] = len(lane_work)
            lane_work.append(work[thread])
    return Lanes(lane, outer, _leading(trace, lane, np.array(lane_work or [0])), main_threads)


def _leading(trace: Trace, lane: Ints, work: Ints) -> Mask:
    leading: Mask = work >= _SHARE_OF_A_LEADING_LANE * work.max()
    if not leading.all():
        ops = trace.ops.take(trace.ops.call >= 0)
        gpu_time = np.bincount(lane[ops.call] + 1, ops.duration, len(work) + 1)[1:]
        leading |= gpu_time > 0.5 * gpu_time.max()
    return leading


def _takes_turns(calls: Calls, rows: Ints, in_lane: Mask) -> bool:
    overlap = Spans.union(calls.start[in_lane], calls.end[in_lane]).overlap(calls.start[rows], calls.end[rows])
    return bool(np.count_nonzero(overlap) <= _COLLISIONS_OF_TURN_TAKERS * len(rows))


def _outer_calls(calls: Calls, threads: dict[int, Ints], counts: Mask) -> Ints:
    outer = np.arange(len(calls))
    for rows in threads.values():
        # An OpenMP region that drives the GPU or calls MPI stands back for the calls inside it.
        is_region, others = (
            calls.kind[rows] == CallKind.OPENMP,
            rows[counts[rows] & (calls.kind[rows] != CallKind.OPENMP)],
        )
        regions = rows[is_region]
        inside = np.searchsorted(calls.start[others], calls.end[regions]) - np.searchsorted(
            calls.start[others], calls.start[regions]
        )
        counts[regions[inside > 0]] = False
        rows = rows[counts[rows] | ~is_region]
        open_call = rows[running_argmax(calls.end[rows])][:-1]
        nested = (calls.end[rows[1:]] <= calls.end[open_call]) & (calls.start[rows[1:]] < calls.end[open_call])
        outer[rows[1:][nested]] = open_call[nested]
    counts[outer[counts]] = True
    return outer


def _turn_polling_into_waits(trace: Trace) -> None:
    """A loop on cudaEventQuery blocks as a sync does. Its first call is stretched over the loop."""
    calls = trace.calls
    polling = np.unique(calls.thread[calls.kind == CallKind.POLL])
    op_ends = np.sort(trace.ops.end) if len(polling) else trace.ops.end
    for thread in polling:
        rows = np.flatnonzero(calls.thread == thread)
        polls = calls.kind[rows] == CallKind.POLL
        goes_on = polls[1:] & polls[:-1] & (calls.start[rows[1:]] - calls.end[rows[:-1]] < _LONGEST_POLL_PAUSE_NS)
        edges = np.flatnonzero(np.diff(np.r_[False, goes_on, False])).reshape(-1, 2)
        first, last = edges[edges[:, 1] - edges[:, 0] >= _POLLS_IN_A_WAIT - 1].T
        end = calls.end[rows[last]]
        ended_by_gpu = np.searchsorted(op_ends, end, "right") > np.searchsorted(
            op_ends, calls.start[rows[last - 1]] - 20_000
        )
        waits = ended_by_gpu & (end - calls.start[rows[first]] >= _SHORTEST_POLLED_WAIT_NS)
        calls.kind[rows[first[waits]]], calls.end[rows[first[waits]]] = CallKind.SYNC, end[waits]
