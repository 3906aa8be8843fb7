"""When kernels and host code stood still for pages of unified memory, and which pages had moved before."""

from functools import cached_property

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.core.groups import group, previous_by
from advisor.core.intervals import Spans
from advisor.trace import Cause, Direction, Trace

_BETWEEN_FAULTS_NS = 200_000  # The driver takes most of a fault's time before the copy, and that leaves no row.


def on_demand(trace: Trace) -> Mask:
    """Whether each operation is a migration that is part of a kernel's or the host's time, and no work of its own."""
    demanded = np.zeros(len(trace.ops), bool)
    demanded[trace.migrations.op] = trace.migrations.cause != Cause.PREFETCH
    return demanded & (trace.ops.call < 0) if len(trace.migrations) else demanded


class Paging:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._moves = trace, trace.migrations

    def _stalls(self, of_host: bool) -> Spans:
        moves, faults = self._moves, self._trace.page_faults
        for_host = (moves.direction == Direction.DOWNLOAD) & (moves.cause != Cause.EVICTION)
        ops = self._trace.ops.take(moves.op[(for_host == of_host) & (moves.cause != Cause.PREFETCH)])
        faults = faults.take((faults.device < 0) == of_host)
        padded = Spans.union(np.r_[ops.start, faults.start], np.r_[ops.end, faults.end] + _BETWEEN_FAULTS_NS)
        return Spans.union(padded.start, padded.end - _BETWEEN_FAULTS_NS)

    @cached_property
    def of_kernels(self) -> Spans:
        return self._stalls(of_host=False)

    @cached_property
    def of_host(self) -> Spans:
        return self._stalls(of_host=True)

    @cached_property
    def comes_again(self) -> Mask:
        """Whether the pages of each migration had gone the same way before."""
        moves = self._moves
        earlier: Ints = previous_by(group(moves.address, moves.direction)[0])
        if moves.address.any():
            return earlier >= 0
        # Old exports have no addresses. Pages must come back once more have gone up than ever stayed there.
        up, down = (
            np.cumsum(self._trace.ops.bytes[moves.op] * (moves.direction == way))
            for way in (Direction.UPLOAD, Direction.DOWNLOAD)
        )
        again: Mask = (down > 0) & (up > np.maximum.accumulate(up - down)) & (earlier >= 0)
        return again
