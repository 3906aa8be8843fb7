"""What each call, gap and GPU operation waited for."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from advisor.core.arrays import NEVER, Ints, Mask, find, is_sorted, last_before, pick, places, rows_by, running_argmax
from advisor.derive.dependencies.host import Nodes
from advisor.trace import CallKind, Direction, Memory, StreamKind, Trace

CLOCK_TOLERANCE_NS = 10_000  # between the GPU's timestamps and the host's
STAGED_UPLOAD_BYTES = 64 * 1024  # The driver buffers a pageable upload of this size and returns.
_FULL_QUEUE, _SLOW_LAUNCH = 256, 3
_SHORTEST_HIDDEN_WAIT_NS, _HIDDEN_WAKE_UP_NS = 200_000, 300_000


class Scope(IntEnum):
    """A call waits for one operation, or for all that was issued to that operation's stream or device."""

    OPERATION = 0
    STREAM = 1
    DEVICE = 2


@dataclass
class HostWaits:
    """For each node; rows of `trace.ops`, or -1."""

    target: Ints
    scope: Ints
    queue_full: Mask
    gap_target: Ints  # The thread slept, or spun, until the GPU had finished this.


class Waits:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.ops = trace, trace.ops

    @cached_property
    def device(self) -> Ints:
        return self.trace.streams.device.astype(np.int16)[self.ops.stream]

    @cached_property
    def by_stream(self) -> dict[int, Ints]:
        return rows_by(self.ops.stream)

    @cached_property
    def _by_end(self) -> tuple[Ints, Ints]:
        if is_sorted(self.ops.end):
            return np.arange(len(self.ops), dtype=np.int32), self.ops.end
        order = np.argsort(self.ops.end, kind="stable")
        return order, self.ops.end[order]

    @cached_property
    def _last_to_end_of_all(self) -> Ints:
        return running_argmax(self.ops.end)

    def _issued_before(self, times: Ints) -> Ints:
        return places(self.ops.issued, times)

    def _last_to_end(self, rows: Ints, issued_before: Ints) -> Ints:
        """Of the `rows` below each limit, the one that ends last."""
        if len(rows) == len(self.ops):
            return pick(self._last_to_end_of_all, issued_before - 1, -1)
        return pick(rows[running_argmax(self.ops.end[rows])], np.searchsorted(rows, issued_before) - 1, -1)

    def _last_in_group(self, groups: dict[int, Ints], member: Ints, issued_before: Ints) -> Ints:
        found = np.full(len(member), -1)
        for key, asking in rows_by(member).items():
            if key in groups:
                found[asking] = self._last_to_end(groups[key], issued_before[asking])
        return found

    def _just_finished(self, start: Ints, end: Ints) -> Ints:
        """The last operation to end before a call did, of those issued before it began."""
        if not len(start):
            return np.empty(0, np.int64)
        order, ends = self._by_end
        place = places(ends, end, "right") - 1
        for _ in range(16):  # Other threads' later work may have ended in between.
            if not (later := pick(self.ops.issued, pick(order, place, -1), NEVER) >= start).any():
                break
            place -= later
        found = pick(order, place, -1)
        return np.where(pick(self.ops.issued, found, NEVER) < start, found, -1)

    def _awaited_by_event(self, waiting: Ints) -> Ints:
        """The operation after which the event of each waiting call was last recorded."""
        if not len(waiting):
            return waiting
        calls, names = self.trace.calls, self.trace.names
        records = np.flatnonzero((calls.kind == CallKind.EVENT) & (calls.event >= 0))
        records = records[names.map(calls.name[records], lambda name: "Record" in name, bool)]
        keys = np.sort(calls.event[records].astype(np.int64) << 32 | records)
        key = last_before(keys, calls.event[waiting].astype(np.int64) << 32 | waiting)
        record = np.where((key >= 0) & (key >> 32 == calls.event[waiting]), key & 0xFFFFFFFF, -1)
        issued_before = self._issued_before(pick(calls.start, record, NEVER))
        return self._last_in_group(self.by_stream, pick(calls.stream, record, -1), issued_before)

    def of_host(self, nodes: Nodes) -> HostWaits:
        count = len(nodes)
        waits = HostWaits(
            np.full(count, -1, np.int32), np.zeros(count, np.int8), np.zeros(count, bool), np.full(count, -1, np.int32)
        )
        if len(self.ops):
            self._find_syncs(nodes, waits)
            self._find_blocking_copies(nodes, waits)
            self._find_full_queues(nodes, waits)
            self._find_hidden_waits(nodes, waits)
        return waits

    def _find_syncs(self, nodes: Nodes, waits: HostWaits) -> None:
        calls, names = self.trace.calls, self.trace.names
        rows = np.flatnonzero((nodes.kind == CallKind.SYNC) | (nodes.kind == CallKind.FREE))
        rows = rows[names.map(calls.name[nodes.call[rows]], lambda name: "Async" not in name, bool)]
        call, start, end = nodes.call[rows], nodes.start[rows], nodes.end[rows]
        scope = names.map(
            calls.name[call],
            lambda name: Scope.OPERATION if "Event" in name else Scope.STREAM if "Stream" in name else Scope.DEVICE,
        )
        stream, issued_before = calls.stream[call], self._issued_before(start)
        by_event = np.flatnonzero((scope == Scope.OPERATION) & (calls.event[call] >= 0))
        target = np.full(len(rows), -1)
        target[by_event] = self._awaited_by_event(call[by_event])
        # Where the trace does not name the stream, device or event, it is that of the work that just ended.
        unnamed = (target < 0) & ~((scope == Scope.STREAM) & (stream >= 0) & (stream < len(self.trace.streams)))
        target[unnamed] = self._just_finished(start[unnamed], end[unnamed] + CLOCK_TOLERANCE_NS)
        unused_stream = (stream == len(self.trace.streams)) & (pick(self.ops.end, target, NEVER) < start)
        target[unused_stream] = -1
        stream = np.where(unnamed, pick(self.ops.stream, target, -1), stream)
        for kind, member in ((Scope.STREAM, stream), (Scope.DEVICE, pick(self.device, target, 0))):
            if (asking := scope == kind).any():
                groups = self.by_stream if kind == Scope.STREAM else rows_by(self.device)
                target[asking] = self._last_in_group(groups, member[asking], issued_before[asking])
        unfinished = pick(self.ops.end, target, NEVER) > end + CLOCK_TOLERANCE_NS
        target[unfinished], scope[unfinished] = self._just_finished(start[unfinished], end[unfinished]), Scope.OPERATION
        waits.target[rows], waits.scope[rows] = target, scope

    def _find_blocking_copies(self, nodes: Nodes, waits: HostWaits) -> None:
        rows = np.flatnonzero(nodes.kind == CallKind.COPY)
        copies = np.flatnonzero(self.ops.direction)
        op = pick(copies, find(self.ops.call[copies], nodes.call[rows]), -1)
        rows, op = rows[op >= 0], op[op >= 0]
        asynchronous = self.trace.names.map(self.trace.calls.name[nodes.call[rows]], lambda name: "Async" in name, bool)
        pageable, end = self.ops.memory[op] == Memory.PAGEABLE, nodes.end[rows]
        staged = pageable & (self.ops.direction[op] == Direction.UPLOAD) & (self.ops.bytes[op] <= STAGED_UPLOAD_BYTES)
        with_host = np.isin(self.ops.direction[op], (Direction.UPLOAD, Direction.DOWNLOAD))
        may_block = with_host & (~asynchronous | (pageable & ~staged))
        blocks = may_block & np.where(staged, self.ops.end[op] <= end, self.ops.start[op] <= end + CLOCK_TOLERANCE_NS)
        waits.target[rows[blocks]] = op[blocks]

    def _find_full_queues(self, nodes: Nodes, waits: HostWaits) -> None:
        launches = (nodes.kind <= CallKind.MEMSET) & (nodes.kind >= CallKind.LAUNCH) & (waits.target < 0)
        if not launches.any():
            return
        duration = nodes.duration
        usual = np.percentile(duration[np.flatnonzero(launches)[:: max(1, len(duration) // 10_000)]], 25)
        rows = np.flatnonzero(launches & (duration > _SLOW_LAUNCH * usual))
        start = nodes.start[rows]
        # A capture that was cut lacks the operations that were still queued, but not their launches.
        last = np.searchsorted(nodes.start, self.ops.issued[-1], "right")
        unfinished = np.flatnonzero(nodes.kind[last:] == CallKind.LAUNCH) + last
        issued = self._issued_before(start) + np.searchsorted(unfinished, rows)
        rows = rows[issued - places(self._by_end[1], start) >= _FULL_QUEUE]
        target = self._just_finished(nodes.start[rows], nodes.end[rows])
        freed = pick(self.ops.end, target, NEVER) > nodes.start[rows]
        waits.target[rows[freed]], waits.queue_full[rows[freed]] = target[freed], True

    def _find_hidden_waits(self, nodes: Nodes, waits: HostWaits) -> None:
        rows = np.flatnonzero(nodes.gap >= _SHORTEST_HIDDEN_WAIT_NS)
        target = pick(self._last_to_end_of_all, self._issued_before(nodes.start[rows]) - 1, -1)
        idle = nodes.start[rows] - pick(self.ops.end, target, NEVER)
        gap = nodes.start[rows] - nodes.gap_start[rows]
        woken = (idle >= -2 * CLOCK_TOLERANCE_NS) & (idle <= np.minimum(gap // 10, _HIDDEN_WAKE_UP_NS))
        waits.gap_target[rows[woken]] = target[woken]

    @cached_property
    def by_event(self) -> Ints:
        """For each operation, the one on another stream that a stream-wait event held it back for."""
        calls, after = self.trace.calls, np.full(len(self.ops), -1, np.int32)
        waiting = np.flatnonzero((calls.kind == CallKind.EVENT) & (calls.event >= 0))
        waiting = waiting[self.trace.names.map(calls.name[waiting], lambda name: "Wait" in name, bool)]
        source, held = self._awaited_by_event(waiting), np.full(len(waiting), -1)
        for stream, own in rows_by(calls.stream[waiting]).items():
            rows = self.by_stream.get(stream, waiting[:0])
            held[own] = np.r_[rows, -1][np.searchsorted(rows, self._issued_before(calls.start[waiting[own]]))]
        known = (source >= 0) & (held >= 0)
        source, held = source[known], held[known]
        order = np.argsort(self.ops.end[source], kind="stable")
        after[held[order]] = source[order]
        return self._if_obeyed(after)

    @cached_property
    def by_legacy_stream(self) -> Ints:
        """The legacy default stream waits for every blocking stream of its device, and they for it."""
        after, kinds = np.full(len(self.ops), -1, np.int32), self.trace.streams.kind
        if StreamKind.LEGACY in kinds and StreamKind.BLOCKING in kinds:
            for rows in rows_by(self.device).values():
                kind = kinds[self.ops.stream[rows]]
                legacy, blocking = rows[kind == StreamKind.LEGACY], rows[kind == StreamKind.BLOCKING]
                after[legacy], after[blocking] = (
                    self._last_to_end(blocking, legacy),
                    self._last_to_end(legacy, blocking),
                )
        return self._if_obeyed(after)

    def _if_obeyed(self, after: Ints) -> Ints:
        rows = np.flatnonzero(after >= 0)
        after[rows[self.ops.end[after[rows]] > self.ops.start[rows] + CLOCK_TOLERANCE_NS]] = -1
        return after
