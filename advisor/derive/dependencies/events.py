"""What a stream that was told to wait for an event waited for."""

from functools import cached_property

import numpy as np

from advisor.core.arrays import NEVER, Ints, Mask, find, last_before, pick
from advisor.core.groups import group, rows_by
from advisor.derive.dependencies.edges import CLOCK_TOLERANCE_NS, GPU_REACTS_NS, NO_EDGES, EdgeKind, Edges
from advisor.derive.dependencies.streams import StreamOrder
from advisor.trace import CallKind, Effect, Scope

_MOST_STREAMS, _MOST_RELAYS = 64, 4
_BINDS, _JUST_RECORDED = 1 << 41, 1 << 40  # Ranks of a candidate, above any row.


class EventWaits:
    def __init__(self, order: StreamOrder) -> None:
        self._order, self._ops, self._calls = order, order.ops, order.trace.calls
        self._records = np.flatnonzero(self._calls.effect == Effect.RECORDS_EVENT)

    def _record_of(self, waiting: Ints) -> Ints:
        """The call that recorded each waiting call's event; -1 if the trace does not tell."""
        calls = self._calls
        records = self._records[(calls.event[self._records] > 0) & (calls.stream[self._records] >= 0)]
        return _last_with_key(records, calls.event, calls.event[waiting], waiting)

    def recorded_after(self, waiting: Ints) -> tuple[Ints, Mask]:
        """The operation after which each waiting call's event was recorded, and whether the trace tells."""
        calls, record = self._calls, self._record_of(waiting)
        limits = self._order.issued_before(pick(calls.start, record, NEVER))
        return self._order.last_in_group(self._order.by_stream, pick(calls.stream, record, -1), limits), record >= 0

    def _relayed(self, holds: Ints, held: Ints) -> tuple[Ints, Ints]:
        """Pairs of a wait, and one that its event's stream had pending with no operation after it."""
        calls, pairs = self._calls, [np.empty((2, 0), np.int64)]
        own, record = np.arange(len(holds)), self._record_of(holds)
        before = record
        for _ in range(_MOST_RELAYS):
            earlier = find(holds, _last_with_key(holds, calls.stream, pick(calls.stream, record, -1), before))
            pending = (
                (record >= 0) & (earlier >= 0) & (pick(self._ops.issued, held[earlier], -NEVER) > calls.start[record])
            )
            own, earlier, record = own[pending], earlier[pending], record[pending]
            pairs.append(np.array([own, earlier]))
            # Next come the wait before that one, and those that its own event stands for.
            onward = self._record_of(holds[earlier])
            own, record, before = np.r_[own, own], np.r_[record, onward], np.r_[holds[earlier], onward]
        waits, relays = np.concatenate(pairs, axis=1)
        return waits, relays

    @property
    def to_operations(self) -> Edges:
        return self._edges[0]

    @property
    def to_syncs(self) -> Edges:
        """From operations to the calls that synchronize a stream which has only the wait in it."""
        return self._edges[1]

    @cached_property
    def _edges(self) -> tuple[Edges, Edges]:
        calls, ops = self._calls, self._ops
        holds = np.flatnonzero(calls.effect == Effect.HOLDS_STREAM)
        if not len(holds) or not len(ops):
            return NO_EDGES, NO_EDGES
        stream = np.where(calls.stream[holds] >= 0, calls.stream[holds], self._next_stream_of_thread(holds))
        held, sync = self._next_on_stream(holds, stream)
        deadline = np.minimum(pick(ops.start, held, -NEVER), pick(calls.end, sync, -NEVER))
        source, observed = self.recorded_after(holds)
        if len(unknown := np.flatnonzero(~observed & (deadline < -NEVER))):
            source[unknown] = self._infer(holds[unknown], stream[unknown], held[unknown], deadline[unknown])
        waits, relays = self._relayed(holds, held)
        source, observed = np.r_[source, source[relays]], np.r_[observed, observed[relays]]
        held, sync, deadline = (np.r_[column, column[waits]] for column in (held, sync, deadline))
        source[pick(ops.end, source, NEVER) > deadline + CLOCK_TOLERANCE_NS] = -1
        return Edges.between(source, held, EdgeKind.EVENT, observed), Edges.between(
            source, sync, EdgeKind.EVENT_SYNC, observed
        )

    def _next_stream_of_thread(self, holds: Ints) -> Ints:
        calls, ops, stream = self._calls, self._ops, np.full(len(holds), -1)
        if (calls.stream[holds] < 0).any():
            by_thread = rows_by(pick(calls.thread, ops.call, -1))
            for thread, own in rows_by(calls.thread[holds]).items():
                stream[own] = pick(ops.stream, self._next_among(by_thread.get(thread, holds[:0]), holds[own]), -1)
        return stream

    def _next_among(self, rows: Ints, calls: Ints) -> Ints:
        following: Ints = np.r_[rows, -1][np.searchsorted(rows, self._order.issued_before(self._calls.start[calls]))]
        return following

    def _next_on_stream(self, holds: Ints, stream: Ints) -> tuple[Ints, Ints]:
        """The operation that each call holds back, and the sync of that stream if one comes before it."""
        calls, (held, sync) = self._calls, np.full((2, len(holds)), -1)
        syncs = np.flatnonzero((calls.kind == CallKind.SYNC) & (calls.scope == Scope.STREAM))
        syncs_by_stream = rows_by(calls.stream[syncs])
        for number, own in rows_by(stream).items():
            held[own] = self._next_among(self._order.by_stream.get(number, holds[:0]), holds[own])
            rows = syncs[syncs_by_stream.get(number, holds[:0])] if number >= 0 else syncs[:0]
            sync[own] = np.r_[rows, -1][np.searchsorted(rows, holds[own])]
        sync[pick(calls.start, sync, 0) > pick(self._ops.issued, held, -NEVER)] = -1
        return held, sync

    def _infer(self, holds: Ints, stream: Ints, held: Ints, deadline: Ints) -> Ints:
        """Each other stream offers its last recorded operation that was done in time; n waits take the best n.

        Best is a stream that is seen to hold this place in the program back; then one whose operation came right
        before a record; then the one used last.
        """
        ops, calls = self._ops, self._calls
        waiter, firsts = group(stream, deadline)
        count = np.bincount(waiter)
        last_hold = holds[np.argsort(waiter, kind="stable")[np.cumsum(count) - 1]]
        # Some profilers leave the records out.
        record = last_before(self._records, last_hold) if len(self._records) else last_hold
        limit = self._order.issued_before(pick(calls.start, record, NEVER))
        stream, deadline = stream[firsts], deadline[firsts]
        site = group(stream, pick(ops.name, held[firsts], 0))[0]
        before_record = self._order.issued_before(calls.start[self._records]) - 1
        fresh_from = self._order.last_in_group(self._order.by_stream, stream, limit)
        candidates, ranks = [], []
        for number, rows in self._recorded_operations():
            in_time = np.searchsorted(np.maximum.accumulate(ops.end[rows]), deadline + CLOCK_TOLERANCE_NS, "right")
            candidate = pick(rows, np.minimum(np.searchsorted(rows, limit), in_time) - 1, -1)
            candidate[stream == number] = -1
            binds = deadline - pick(ops.end, candidate, NEVER) < GPU_REACTS_NS
            just_recorded = np.isin(candidate, before_record) & (candidate > fresh_from)
            rank = _BINDS * (np.bincount(site, binds)[site] >= 2) + _JUST_RECORDED * just_recorded + candidate
            candidates.append(candidate)
            ranks.append(np.where(candidate >= 0, rank, -1))
        if not candidates:
            return np.full(len(holds), -1)
        best = np.take_along_axis(np.array(candidates), np.argsort(-np.array(ranks), axis=0, kind="stable"), axis=0)
        nth = np.empty(len(holds), np.int64)
        nth[np.argsort(waiter, kind="stable")] = np.arange(len(holds)) - np.repeat(np.cumsum(count) - count, count)
        return np.where(nth < len(best), best[np.minimum(nth, len(best) - 1), waiter], -1)

    def _recorded_operations(self) -> list[tuple[int, Ints]]:
        """For each stream, those that were its last when a thread that launches there recorded some event."""
        ops, calls, found = self._ops, self._calls, []
        times, recording = calls.start[self._records], np.unique(calls.thread[self._records])
        for number, rows in self._order.by_stream.items():
            if len(times):
                records_before = np.searchsorted(times, ops.issued[rows])
                is_last = np.diff(records_before, append=len(times)) > 0
                own = np.isin(pick(calls.thread, ops.call[rows], -1), recording)
                rows = rows[is_last & own]
            found += [(number, rows)] * bool(len(rows))
        return sorted(found, key=lambda entry: -len(entry[1]))[:_MOST_STREAMS]


def _last_with_key(rows: Ints, key: Ints, wanted: Ints, limits: Ints) -> Ints:
    """The last of `rows` below each limit that has the wanted key, or -1."""
    found = last_before(
        np.sort(key[rows].astype(np.int64) << 32 | rows), wanted.astype(np.int64) << 32 | np.maximum(limits, 0)
    )
    return np.where((found >= 0) & (found >> 32 == wanted), found & 0xFFFFFFFF, -1)
