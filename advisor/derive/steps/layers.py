"""Tells the equal layers of one pass through a model from the steps of a loop."""

import numpy as np

from advisor.core.arrays import pick
from advisor.derive.steps.window import Window
from advisor.trace import Scope, Trace

_MOST_LAYERS, _LARGEST_LAYER, _FEWEST_KINDS = 200, 100, 3


def is_one_pass(trace: Trace, steps: Window) -> bool:
    """Layers are small and never wait for the GPU, and kernels of other kinds, a stem and a head, lie around them.

    A recording of a whole process has its set-up and its end around any loop, so it cannot show that.
    """
    ops, calls, count = trace.ops, trace.calls, len(steps.step_starts)
    if not (trace.capture.delayed and steps.basis == "inferred steps" and count <= _MOST_LAYERS):
        return False
    edges = [steps.host_start, steps.host_end]
    waits = np.count_nonzero(calls.scope[slice(*np.searchsorted(calls.start, edges))] != Scope.NONE)
    before, inside, after = np.split(ops.config, np.searchsorted(ops.issued, edges))
    if 2 * waits > count or len(inside) > _LARGEST_LAYER * count:
        return False
    stem, layer, head = (set(pick(trace.configs.full_name, part, 0).tolist()) for part in (before, inside, after))
    families = {trace.names[code] for code in np.unique(pick(trace.kernel_types.family, inside, 0))}
    is_a_layer = len(layer) >= _FEWEST_KINDS and not families.isdisjoint({"attention", "convolution", "gemm"})
    return is_a_layer and bool(stem - layer) and bool(head - layer)
