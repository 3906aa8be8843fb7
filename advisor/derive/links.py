"""How fast the link between host and GPU is, in bytes per nanosecond."""

import numpy as np

from advisor.trace import Memory, Trace

_LARGE_COPY_BYTES = 2**20


def measured_rate(trace: Trace) -> float | None:
    ops = trace.ops
    large = np.flatnonzero(ops.bytes >= _LARGE_COPY_BYTES)
    pinned = large[(ops.memory[large] == Memory.PINNED) & (ops.end[large] > ops.start[large])]
    return float(np.median(ops.bytes[pinned] / (ops.end[pinned] - ops.start[pinned]))) if len(pinned) else None


def pinned_rate(trace: Trace) -> float:
    return measured_rate(trace) or min((gpu.link_rate for gpu in trace.gpus), default=np.nan)
