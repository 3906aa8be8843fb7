"""How operations on different streams share a GPU."""

import numpy as np

from advisor.core.arrays import Floats, Ints, pick
from advisor.core.groups import rows_by
from advisor.trace import Direction, OpKind, Ops, Trace

_ENGINES = 3  # of each GPU: for kernels, uploads and downloads


def demands(trace: Trace, ops: Ops) -> tuple[Ints, Floats]:
    """Each operation's engine, and the share of it that it asks for. A kernel takes an SM for each block."""
    device = trace.streams.device[ops.stream]
    two_ways = np.array([gpu.copy_engines != 1 for gpu in trace.gpus], bool)[device]
    own = np.select([ops.direction == Direction.UPLOAD, ops.direction == Direction.DOWNLOAD], [1, 1 + two_ways])
    blocks, sms = pick(trace.configs.blocks, ops.config, 0), np.array([gpu.sms for gpu in trace.gpus], np.int64)[device]
    share = np.where((blocks > 0) & (sms > 0), np.minimum(1, blocks / np.maximum(sms, 1)), 1.0)
    elsewhere = (ops.kind == OpKind.COLLECTIVE) | (ops.direction >= Direction.PEER)
    return np.where(elsewhere, -1, device * _ENGINES + own), share


def work_alone(start: Ints, end: Ints, engine: Ints, share: Floats) -> Ints:
    """Operations that together asked for more than their engine slowed each other, so each is shorter alone."""
    work = end - start
    for number, rows in rows_by(engine).items():
        if number >= 0:
            times, place = np.unique(np.r_[start[rows], end[rows]], return_inverse=True)
            asked = np.cumsum(np.bincount(place, np.r_[share[rows], -share[rows]], len(times)))[:-1]
            served = np.r_[0, np.cumsum(np.diff(times) / np.maximum(asked, 1))]
            work[rows] = np.rint(served[place[len(rows) :]] - served[place[: len(rows)]])
    return work
