"""Estimates the weights that a decode step reads from its GEMMs' grids, as kernels in a graph have no shapes.

With a few rows, a GEMM's tiles stand side by side, so its blocks tell the width of its result, but not the depth of its
sums. In a transformer, a layer that is wider than the hidden state reads that state, which gives the depth. The hidden
size is the width of the last GEMM before the output layer, which is the widest:

    blocks x tile    128 x 128    40 x 128    272 x 128    40 x 128    15,520 x 16
    width            16,384       5,120       34,816       5,120       248,320
    layer            attention    its output  MLP          its output  output layer
    depth            5,120        unknown     5,120        unknown     5,120
"""

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.derive.timeline import Timeline
from advisor.report.summary import WeightReads

_FP4_BYTES = 0.5 + 1 / 16  # NVFP4 has a byte of scale for 16 weights.
_LEAST_COVER = 0.5  # of the GEMMs' time


def weight_reads(t: Timeline, decoding_gemms: Mask) -> WeightReads | None:
    """Returns None unless the grids fit that picture for most of the GEMMs' time."""
    gemms, types, configs = t.ops.take(decoding_gemms), t.trace.kernel_types, t.trace.configs
    if not len(gemms) or len(t.trace.gpus) != 1:
        return None
    sms, memory_rate = t.trace.gpus[0].sms, t.trace.gpus[0].memory_rate
    if not (sms and memory_rate):
        return None
    step, tile = t.window.step_at(gemms.issued), types.tile[gemms.config]
    requests = t.engine_steps.requests[step]
    blocks = configs.blocks[gemms.config] // np.maximum(configs.grid_z[gemms.config], 1)
    # A grid with a block for each SM is cut off there, and more requests need a second row of tiles.
    is_telling = (configs.blocks[gemms.config] % sms > 0) & (requests > 0) & (requests <= tile)
    width = blocks * tile * is_telling
    if not (hidden_size := _hidden_size(width, step)):
        return None
    element_bytes = np.where(types.precision == t.names.code("fp4"), _FP4_BYTES, types.element_bytes)
    is_wide = width > hidden_size
    read, time = (width * hidden_size * element_bytes[gemms.config])[is_wide], gemms.duration[is_wide]
    # A kernel that seems to beat the memory has another depth, as in a low-rank layer.
    if time.sum() < _LEAST_COVER * gemms.duration.sum() or (read > time * memory_rate).any():
        return None
    steps = len(np.unique(step))
    return WeightReads(
        hidden_size=hidden_size,
        ns=round(time.sum() / steps),
        bytes=round(read.sum() / steps),
        share_of_bandwidth=round(read.sum() / time.sum() / memory_rate, 3),
    )


def _hidden_size(width: Ints, step: Ints) -> int:
    """Returns 0 unless the widest GEMM is the last of each step, and always follows one of the same width."""
    last = np.flatnonzero(np.diff(step, append=-1))
    before = np.unique(width[last - 1])
    return int(before[0]) if len(before) == 1 and (width[last] == width.max()).all() else 0
