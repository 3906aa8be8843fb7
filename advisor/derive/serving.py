"""What an LLM server's steps have in common, whichever engine runs them."""

import numpy as np

from advisor.core.arrays import Floats
from advisor.derive.timeline import Timeline
from advisor.trace import OpKind


def graph_share(t: Timeline) -> Floats:
    """For each step, the part of its kernels' time that ran in CUDA graphs."""
    ops, time = t.ops, t.ops.kernel_time
    in_graphs = t.per_step(ops.issued, time * (ops.in_graph | (ops.kind == OpKind.GRAPH)))
    share: Floats = in_graphs / np.maximum(t.per_step(ops.issued, time), 1)
    return share
