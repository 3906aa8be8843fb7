"""A stretch of one rank's timeline as a model that, unedited, gives back the recorded times.

A time is the latest of its sources, each plus a lag. The source that came last in the recording keeps its recorded
lag; the others get at most a usual one. So the model is exact as recorded, whatever the trace does not show.
"""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import NEVER, Columns, Ints, Mask, find, pick, rows_by
from advisor.derive.dependencies.waits import Scope
from advisor.derive.timeline import Timeline
from advisor.trace import Direction, OpKind, Ops

SUBMIT_NS = 5_000  # the part of a blocking call that comes before its wait
_USUAL_LAG_NS = 3_000
_UNEXPLAINED_NS = 20_000
_ENGINES = 4  # compute, upload, download, network


@dataclass
class HostSteps(Columns):
    """A gap and the call after it. Row 0 is neither: it issues what was queued before the block began."""

    call_id: Ints
    gap_id: Ints
    lane: Ints
    previous: Ints
    gap: Ints
    gap_slot: Ints  # A gap that is a wait lasts until this slot's time plus `gap_lag`.
    gap_lag: Ints
    before: Ints  # the call's own time until it issues its operations or starts to wait
    wait_slot: Ints
    after: Ints  # its own time once the wait is over
    issued: Ints  # operations issued up to and including it


@dataclass
class GpuSteps(Columns):
    id: Ints
    node: Ints
    repeats: Mask  # It is the same kernel, or kind of copy, as the one before.
    duration: Ints
    launch_lag: Ints
    stream_slot: Ints
    stream_lag: Ints
    device_slot: Ints
    event_slot: Ints
    event_lag: Ints
    legacy_slot: Ints
    legacy_lag: Ints
    engine: Ints
    load: Ints  # the engine time that it takes
    engine_lag: Ints


@dataclass
class Block:
    """Slots hold the times that others wait for: the ends of the operations, of the calls, then the rest."""

    host: HostSteps
    gpu: GpuSteps
    slots: Ints
    lane_free: Ints
    leading: Mask
    finish: int
    run_up_slots: Ints  # of the calls and operations that only lead up to the stretch that is measured
    run_up_finish: int
    comms: Ints  # rows of the rank's comms that lie in the block
    comm_slots: Ints
    arrivals: Ints


class _Slots:
    def __init__(self, timeline: Timeline, ops: slice, nodes: slice) -> None:
        self._timeline, self._ops, self._nodes = timeline, ops, nodes
        self._op_count = ops.stop - ops.start
        self.times = [np.full(self._op_count + nodes.stop - nodes.start + 1, NEVER)]

    def add(self, times: Ints) -> Ints:
        first = sum(map(len, self.times))
        self.times.append(times)
        return np.arange(first, first + len(times))

    def _of(self, rows: Ints, own: slice, first_slot: int, recorded: Ints) -> Ints:
        """What lies outside the block keeps its recorded time."""
        slots = np.where(rows >= 0, rows - own.start + first_slot, -1)
        outside = (rows >= 0) & ((rows < own.start) | (rows >= own.stop))
        slots[outside] = self.add(recorded[rows[outside]])
        return slots

    def of_ops(self, rows: Ints) -> Ints:
        return self._of(rows, self._ops, 0, self._timeline.trace.ops.end)

    def of_nodes(self, rows: Ints) -> Ints:
        return self._of(rows, self._nodes, self._op_count + 1, self._timeline.nodes.end)


class _Builder:
    def __init__(self, timeline: Timeline, nodes: slice, ops: slice) -> None:
        self.t, self.node_rows = timeline, nodes
        self.op_rows = slice(ops.start + timeline.first_op, ops.stop + timeline.first_op)
        self.nodes, self.ops = timeline.nodes.take(nodes), timeline.ops.take(ops)
        self.slots = _Slots(timeline, self.op_rows, nodes)
        self.device = timeline.device_of_op[ops].astype(np.int64)
        all_ops, streams = timeline.trace.ops, timeline.trace.streams
        self.begin = int(min(self.nodes.gap_start.min(initial=-NEVER), self.ops.issued.min(initial=-NEVER)))
        self.stream_done = np.full(len(streams), NEVER)
        for stream, rows in timeline.waits.by_stream.items():
            if earlier := np.searchsorted(rows, self.op_rows.start):
                self.stream_done[stream] = all_ops.end[rows[max(0, earlier - 64) : earlier]].max()
        device_done = np.full(len(timeline.trace.gpus), NEVER)
        np.maximum.at(device_done, streams.device, self.stream_done)
        self.stream_slots, self.device_slots = self.slots.add(self.stream_done), self.slots.add(device_done)
        launcher = timeline.node_of_op[ops] - nodes.start + 1
        latest = np.searchsorted(self.nodes.start, self.ops.issued, "right")
        self.node = np.maximum.accumulate(np.where((launcher > 0) & (launcher <= latest), launcher, latest))
        self.issued = np.cumsum(np.bincount(self.node, minlength=len(self.nodes) + 1))
        self.tail = self._stream_tails()

    def _stream_tails(self) -> Ints:
        tail = np.empty(len(self.ops), np.int64)
        for stream, rows in rows_by(self.ops.stream).items():
            tail[rows] = np.maximum.accumulate(np.r_[self.stream_done[stream], self.ops.end[rows[:-1]]])
        return tail

    def _issued_by_then(self, target: Ints, including_own: bool) -> Ints:
        """Drop a wait for an operation that the model issues only later."""
        limit = self.issued[1:] if including_own else self.issued[:-1]
        return np.where(target - self.op_rows.start < limit, target, -1)

    def _scope_done(self, scope: Ints, target: Ints, slot: Ints, done: Ints) -> None:
        """Let syncs wait for their whole stream or device, since an edit may change what ends last there."""
        all_ops, times = self.t.trace.ops, np.concatenate(self.slots.times)
        stream = pick(all_ops.stream, target, -1)
        for kind, member, own, slots in (
            (Scope.STREAM, stream, self.ops.stream, self.stream_slots),
            (Scope.DEVICE, pick(self.t.trace.streams.device, stream, -1), self.device, self.device_slots),
        ):
            for key, asking in rows_by(np.where(scope == kind, member, -1)).items():
                if key >= 0:
                    ends = np.maximum.accumulate(np.r_[times[slots[key]], np.where(own == key, self.ops.end, NEVER)])
                    agrees = asking[ends[self.issued[1:][asking]] == done[asking]]
                    slot[agrees] = slots[key]

    def host(self) -> HostSteps:
        t, nodes, rows, all_ops = self.t, self.nodes, self.node_rows, self.t.trace.ops
        target = self._issued_by_then(t.host_waits.target[rows], including_own=True)
        done, duration = pick(all_ops.end, target, NEVER), nodes.duration
        wait_slot = self.slots.of_ops(target)
        self._scope_done(t.host_waits.scope[rows], target, wait_slot, done)
        waited = done > nodes.start
        after = np.where(target >= 0, np.minimum(nodes.end - done, duration), 0)
        before = np.where(waited, np.minimum(np.minimum(SUBMIT_NS, done - nodes.start), duration), duration)
        # A copy from pageable memory stages its data before the GPU starts.
        own = np.flatnonzero(waited & (target - self.op_rows.start >= self.issued[:-1]))
        op = target[own] - self.op_rows.start
        prepared = np.clip(self.ops.start[op] - nodes.start[own], 0, duration[own])
        before[own] = np.where(self.tail[op] <= nodes.start[own] + SUBMIT_NS, prepared, np.minimum(prepared, SUBMIT_NS))
        gap_target, woken_by = self._issued_by_then(t.host_waits.gap_target[rows], including_own=False), nodes.woken_by
        gap_slot = np.where(gap_target >= 0, self.slots.of_ops(gap_target), self.slots.of_nodes(woken_by))
        woke = np.where(gap_target >= 0, pick(all_ops.end, gap_target, 0), pick(t.nodes.end, woken_by, 0))
        previous = np.where(nodes.previous >= rows.start, nodes.previous - rows.start + 1, -1)
        gap = nodes.start - np.where(previous > 0, nodes.end[np.maximum(previous - 1, 0)], nodes.gap_start)
        steps = HostSteps(
            call_id=np.where(nodes.call >= 0, nodes.call - t.first_call, -1),
            gap_id=np.arange(rows.start, rows.stop) + t.ids.gap,
            lane=nodes.lane + 1,
            previous=previous,
            gap=np.where(gap_slot >= 0, np.minimum(gap, 0), gap),
            gap_slot=gap_slot,
            gap_lag=np.where(gap_slot >= 0, nodes.start - woke, 0),
            before=before,
            wait_slot=wait_slot,
            after=after,
            issued=self.issued[1:],
        )
        return HostSteps.join([HostSteps.of([(-1, -1, 0, -1, 0, -1, 0, 0, -1, 0, self.issued[0])]), steps])

    def gpu(self, host: HostSteps) -> GpuSteps:
        ops, all_ops, own = self.ops, self.t.trace.ops, np.arange(self.op_rows.start, self.op_rows.stop)
        submitted = (np.r_[self.begin, self.nodes.start] + host.before)[self.node]
        event, legacy = (
            np.where(after[own] < own, after[own], -1)
            for after in (self.t.waits.by_event, self.t.waits.by_legacy_stream)
        )
        sources = np.array([submitted, self.tail, pick(all_ops.end, event, NEVER), pick(all_ops.end, legacy, NEVER)])
        # A late start just after other work ended is a wait that the trace does not name.
        by_end = np.argsort(ops.end, kind="stable")
        other = pick(by_end, np.searchsorted(ops.end[by_end], ops.start, "right") - 1, -1)
        hidden = (
            (ops.start - sources.max(axis=0, initial=NEVER) > _UNEXPLAINED_NS)
            & (other >= 0)
            & (other < np.arange(len(ops)))
        )
        hidden &= ops.start - ops.end[other] < _UNEXPLAINED_NS
        event[hidden], sources[2, hidden] = own[other[hidden]], ops.end[other[hidden]]
        slack = ops.start - sources
        binds = np.arange(4)[:, None] == slack.argmin(axis=0)
        usual = [
            min(int(np.median(lags[bound])), _USUAL_LAG_NS * 3) if bound.any() else _USUAL_LAG_NS
            for lags, bound in zip(slack, binds, strict=True)
        ]
        lag = np.where(binds, slack, np.minimum(slack, np.maximum(usual, 0)[:, None]))
        engine, load, engine_lag = self._engines()
        what = np.where(ops.config >= 0, pick(self.t.trace.configs.full_name, ops.config, 0), ops.name)
        return GpuSteps(
            id=own - self.t.first_op + self.t.ids.op,
            node=self.node,
            repeats=np.diff(what, prepend=-1) == 0,
            duration=ops.duration,
            launch_lag=lag[0],
            stream_slot=self.stream_slots[ops.stream],
            stream_lag=lag[1],
            device_slot=self.device_slots[self.device],
            event_slot=self.slots.of_ops(event),
            event_lag=lag[2],
            legacy_slot=self.slots.of_ops(legacy),
            legacy_lag=lag[3],
            engine=engine,
            load=load,
            engine_lag=engine_lag,
        )

    def _engines(self) -> tuple[Ints, Ints, Ints]:
        """Each GPU has a queue for each direction of copy, one for NCCL, and one for kernels, which may share it."""
        ops, trace = self.ops, self.t.trace
        two_ways = np.array([gpu.copy_engines != 1 for gpu in trace.gpus], bool)[self.device]
        engine = self.device * _ENGINES + np.select(
            [ops.direction == Direction.UPLOAD, ops.direction == Direction.DOWNLOAD, ops.kind == OpKind.NCCL],
            [1, 1 + two_ways, 3],
        )
        blocks, sms = (
            pick(trace.configs.blocks, ops.config, 0),
            np.array([gpu.sms for gpu in trace.gpus], np.int64)[self.device],
        )
        share = np.where((blocks > 0) & (sms > 0), np.minimum(1, blocks / np.maximum(sms, 1)), 1.0)
        share[ops.kind == OpKind.NCCL], share[ops.direction >= Direction.PEER] = 1, 0
        load, lag = np.zeros(len(ops), np.int64), np.zeros(len(ops), np.int64)
        for rows in rows_by(engine).values():
            load[rows] = _fair_load(ops.take(rows), share[rows])
            queued = np.cumsum(load[rows])
            lag[rows] = np.minimum(
                ops.end[rows] - queued - np.maximum.accumulate(ops.start[rows] - queued + load[rows]), 0
            )
        # What overtook work that was issued before it is not bound by that queue.
        return engine, load, np.where((lag < -ops.duration - _UNEXPLAINED_NS) | (share == 0), NEVER, lag)

    def block(self, measured_from: int) -> Block:
        host = self.host()
        gpu = self.gpu(host)
        lane_free = np.full(len(self.t.lanes.leading) + 1, NEVER)
        opening = np.flatnonzero(host.previous[1:] < 0)
        lane_free[0], lane_free[host.lane[1:][opening]] = self.begin, self.nodes.gap_start[opening]
        leading = np.r_[False, self.t.lanes.leading]
        ids = self.t.comm_ids
        place = np.maximum(_place(host.call_id, ids, len(gpu)), _place(gpu.id, ids, 0))
        comms = np.flatnonzero(place >= 0)
        last_calls = np.setdiff1d(np.flatnonzero(leading[host.lane]), host.previous) - 1
        finish = max(self.nodes.end[last_calls].max(initial=NEVER), self.ops.end.max(initial=NEVER))
        early_ops = np.flatnonzero(self.ops.issued < measured_from)
        early_calls = np.flatnonzero((self.nodes.start < measured_from) & leading[host.lane[1:]])
        return Block(
            host,
            gpu,
            np.concatenate(self.slots.times),
            lane_free,
            leading,
            int(finish),
            np.r_[early_ops, early_calls + len(gpu) + 1],
            int(np.r_[self.ops.end[early_ops], self.nodes.end[early_calls]].max(initial=NEVER)),
            comms,
            place[comms],
            self.t.all_comms.start[comms],
        )


def _place(ids: Ints, wanted: Ints, first: int) -> Ints:
    rows = find(ids, wanted)
    return np.where((rows >= 0) & (wanted >= 0), rows + first, -1)


def _fair_load(ops: Ops, share: np.ndarray) -> Ints:
    """Kernels that together asked for more than the GPU slowed each other, so each used less than it seems to."""
    times, place = np.unique(np.r_[ops.start, ops.end], return_inverse=True)
    asked = np.cumsum(np.bincount(place, np.r_[share, -share], len(times)))[:-1]
    served = np.r_[0, np.cumsum(np.diff(times) / np.maximum(asked, 1))]
    load: Ints = (share * (served[place[len(ops) :]] - served[place[: len(ops)]])).astype(np.int64)
    return load


def build_block(timeline: Timeline, nodes: slice, ops: slice, measured_from: int) -> Block:
    return _Builder(timeline, nodes, ops).block(measured_from)
