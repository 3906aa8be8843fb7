"""The one budget of time: each moment of the window goes to one symptom, and to the event that it was spent in.

No rule has a say in it. The step's bar adds it up, and the findings explain it.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from advisor.core.arrays import NEVER, Columns, Ints, find, is_one_of, pick
from advisor.core.groups import total_by
from advisor.core.intervals import NO_SPANS, Spans
from advisor.derive.timeline import Timeline
from advisor.trace import CallKind, OpKind

_LAUNCH_GAP_NS = 200_000  # An interpreter gets from one launch to the next in less. A longer gap does something else.
_LAUNCH_LATENCY_NS = 50_000  # An idle GPU starts a launch within this time.


class Symptom(IntEnum):
    KERNEL_TIME = 0
    EXPOSED_COPIES = 1
    EXPOSED_COMMUNICATION = 2
    WAITING_FOR_RANKS = 3
    DELAYED_STARTS = 4
    HOST_CODE = 5
    LAUNCH_OVERHEAD = 6
    SYNC_OVERHEAD = 7
    RUNTIME_CALLS = 8
    SETUP_CALLS = 9
    FILE_IO = 10
    WAITING_THREADS = 11
    PROFILER = 12  # It is not the program's time, so no rule stands for it.

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")


_OF_CALLS = {
    CallKind.LAUNCH: Symptom.LAUNCH_OVERHEAD,
    CallKind.MEMSET: Symptom.LAUNCH_OVERHEAD,
    CallKind.COPY: Symptom.EXPOSED_COPIES,
    CallKind.SYNC: Symptom.SYNC_OVERHEAD,
    CallKind.ALLOC: Symptom.RUNTIME_CALLS,
    CallKind.FREE: Symptom.RUNTIME_CALLS,
    CallKind.SETUP: Symptom.SETUP_CALLS,
    CallKind.MPI: Symptom.EXPOSED_COMMUNICATION,
    CallKind.IO: Symptom.FILE_IO,
    CallKind.PROFILER: Symptom.PROFILER,
}


@dataclass
class Entries(Columns):
    event: Ints  # -1 for time that belongs to no single event of the window
    symptom: Ints
    ns: Ints

    @staticmethod
    def where_spent(event: Ints, symptom: Ints | Symptom, ns: Ints) -> "Entries":
        rows = np.flatnonzero(ns > 0)
        symptoms = np.broadcast_to(np.asarray(symptom, np.int8), len(ns))
        return Entries(event[rows].astype(np.int32, copy=False), symptoms[rows], ns[rows])

    @property
    def totals(self) -> Ints:
        """The time of each symptom."""
        return total_by(self.symptom, self.ns, len(Symptom))


@dataclass
class Budget:
    """The window of one GPU, or of a rank without any."""

    on_gpu: Entries
    on_host: Entries  # what the host was in while the GPU had nothing to do


def budgets_of(timeline: Timeline) -> list[Budget]:
    if not timeline.trace.gpus:
        return [Budget(Entries.of([]), _on_host(timeline, NO_SPANS, 0))] if len(timeline.calls) else []
    return [_of_gpu(timeline, number) for number in range(len(timeline.trace.gpus))]


def _whole(symptom: Symptom, ns: int) -> Entries:
    return Entries.where_spent(np.array([-1]), symptom, np.array([ns]))


def _of_gpu(t: Timeline, number: int) -> Budget:
    ops, comms, covered = t.trace.ops, t.all_comms, t.computing_by_gpu[number]
    entries = [_whole(Symptom.KERNEL_TIME, covered.within(t.window.start, t.window.end))]
    own = np.flatnonzero((comms.op >= 0) & (t.order.device[comms.op] == number))
    arrived = comms.start[own] + np.maximum(t.lateness.wait[own], 0)
    copies = np.flatnonzero(is_one_of(ops.kind, OpKind.COPY, OpKind.MEMSET) & (t.order.device == number))
    copy_ids = np.where((copies >= t.first_op) & (copies < t.first_op + len(t.ops)), copies - t.first_op + t.ids.op, -1)
    # Each layer gets only the time that those before it leave.
    for symptom, ids, start, end in (
        (Symptom.EXPOSED_COMMUNICATION, t.comm_ids[own], arrived, comms.end[own]),
        (Symptom.WAITING_FOR_RANKS, t.comm_ids[own], comms.start[own], arrived),
        (Symptom.EXPOSED_COPIES, copy_ids, ops.start[copies], ops.end[copies]),
        (Symptom.DELAYED_STARTS, *_queued(t, number)),
    ):
        start, end = (np.clip(times, t.window.start, t.window.end) for times in (start, end))
        entries.append(Entries.where_spent(ids, symptom, covered.uncovered(start, end)))
        covered |= Spans.union(start, end)
    launched = t.host_call_of_op[(t.device_of_op == number) & (t.ops.kind != OpKind.MEMSET)]
    feeding = int(np.bincount(pick(t.host_calls.thread_group, launched, 0), minlength=1).argmax())
    return Budget(Entries.join(entries), _on_host(t, covered, feeding))


def _queued(t: Timeline, number: int) -> tuple[Ints, Ints, Ints]:
    """The operations that the GPU had been given and did not start, and from when until when."""
    rows = np.flatnonzero(t.device_of_op == number)
    delay, start = t.start_delays[rows], t.ops.start[rows]
    was_in_line = pick(t.calls.end, t.call_of_op[rows], -NEVER) < start - delay
    late = np.flatnonzero((delay > _LAUNCH_LATENCY_NS) | (was_in_line & (delay > 0)))
    return rows[late] + t.ids.op, start[late] - delay[late], start[late]


def _on_host(t: Timeline, covered: Spans, thread_group: int) -> Entries:
    """Gives the time outside `covered` to the gaps and calls of the thread group that feeds the GPU."""

    def idle_until(times: Ints) -> Ints:
        times = np.clip(times, t.window.start, t.window.end)
        return times - covered.until(times)

    rows = np.flatnonzero(t.host_calls.thread_group == thread_group).astype(np.int32)
    # The threads of a group may overlap a little. The earlier call keeps that time.
    at_end = idle_until(np.r_[NEVER, np.maximum.accumulate(t.host_calls.end[rows]), -NEVER])
    at_start = np.maximum(idle_until(t.host_calls.start[rows]), at_end[:-2])
    in_gap, in_call = at_start - at_end[:-2], at_end[1:-1] - at_start
    gap_cost, call_cost = (cost[rows] for cost in t.instrumentation) if t.instrumentation else (0, 0)
    gap_cost = gap_cost + t.profiler_time[rows]
    own_gap, own_call = np.maximum(in_gap - gap_cost, 0), np.maximum(in_call - call_cost, 0)
    return Entries.join(
        [
            Entries.where_spent(rows + t.ids.gap, _symptom_of_gaps(t, rows, gap_cost), own_gap),
            _in_calls(t, rows, own_call),
            _whole(Symptom.PROFILER, in_gap.sum() + in_call.sum() - own_gap.sum() - own_call.sum()),
            _whole(Symptom.HOST_CODE, at_end[-1] - at_end[-2]),
        ]
    )


def _symptom_of_gaps(t: Timeline, rows: Ints, profiler_ns: Ints) -> Ints:
    host_calls, symptom = t.host_calls, np.full(len(rows), Symptom.HOST_CODE, np.int8)
    if t.trace.gpus:
        is_short = host_calls.gap[rows] - profiler_ns < _LAUNCH_GAP_NS
        symptom[is_short] = Symptom.LAUNCH_OVERHEAD
        symptom[is_short & pick(t.blocks, host_calls.previous[rows], False)] = Symptom.SYNC_OVERHEAD
        symptom[np.isin(rows, t.host_waits.wake_ups.target)] = Symptom.SYNC_OVERHEAD
    return symptom


def _in_calls(t: Timeline, rows: Ints, idle: Ints) -> Entries:
    rows, idle = rows[idle > 0], idle[idle > 0]
    calls, regions = t.host_calls.call[rows], t.trace.regions
    ids = np.maximum(calls - t.first_call, -1)
    symptom = np.array([_OF_CALLS.get(kind, Symptom.HOST_CODE) for kind in CallKind], np.int8)[t.host_calls.kind[rows]]
    waiting = np.clip(pick(t.lateness.wait, find(t.all_comms.call, calls), 0), 0, idle) * (calls >= 0)
    entries = [Entries.where_spent(ids, Symptom.WAITING_FOR_RANKS, waiting)]
    if len(regions) and not t.trace.gpus:  # Without a GPU, the work in parallel regions is what kernels are otherwise.
        region = find(regions.call, calls)
        working = np.minimum(pick(regions.mean_work, region, 0), idle)
        entries.append(Entries.where_spent(ids, Symptom.KERNEL_TIME, working))
        symptom[region >= 0], idle = Symptom.WAITING_THREADS, idle - working
    return Entries.join([*entries, Entries.where_spent(ids, symptom, idle - waiting)])
