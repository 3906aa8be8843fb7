"""The least time that each operator needs on its GPU, from its FLOPs and bytes and the GPU's peaks."""

import numpy as np

from advisor.core.arrays import Floats, Ints, find, marked, pick
from advisor.core.groups import group, largest_by
from advisor.derive.attribution.code import CodeIndex
from advisor.trace import Gpu, Ops, Trace

GEMM_LIKE = ("gemm", "convolution", "attention")


def peak_tflops(gpu: Gpu, precision: str) -> float:
    """0 if unknown."""
    peaks = {"fp64": gpu.fp64, "fp32": gpu.fp32, "tf32": gpu.tf32, "fp16": gpu.half, "bf16": gpu.half}
    return {**peaks, "fp8": 2 * gpu.half, "fp4": gpu.fp4}.get(precision, 0)


class Roofline:
    """Arrays with a row for each of `ops` whose operator has known shapes; `rows` are their places in `ops`.

    An operator may launch several kernels, such as a conversion and a GEMM. They share its work by their time, so
    each has the operator's share of the peak.
    """

    def __init__(self, trace: Trace, ops: Ops, code: CodeIndex) -> None:
        self._trace, self._ops, counted = trace, ops, trace.arithmetic
        launched = np.flatnonzero(ops.call >= 0) if len(counted) else np.zeros(0, np.intp)
        thread, start = trace.calls.thread[ops.call[launched]], trace.calls.start[ops.call[launched]]
        nearest = code.operators.nearest(marked(counted.range, len(trace.ranges)))
        owner = find(counted.range, pick(nearest, code.operator_at(thread, start, start), -1))
        self.rows, owner = launched[owner >= 0], owner[owner >= 0]
        self.duration = ops.end[self.rows] - ops.start[self.rows]
        self.operator, self.work = counted.range[owner], counted.work[owner]
        self.part: Floats = self.duration / np.maximum(np.bincount(owner, self.duration)[owner], 1)
        self.flops, self.bytes = counted.flops[owner] * self.part, counted.bytes[owner] * self.part
        self.precision = self._precision(owner)
        device = trace.streams.device[ops.stream[self.rows]]
        same, firsts = group(device, self.precision)
        peaks = [peak_tflops(trace.gpus[device[row]], trace.names[self.precision[row]]) for row in firsts]
        self.compute_ns = self._at_peak(self.flops, 1e3 * np.array(peaks, np.float64)[same])
        self.memory_ns = self._at_peak(self.bytes, np.array([gpu.memory_rate for gpu in trace.gpus])[device])

    def _precision(self, owner: Ints) -> Ints:
        """The type of the inputs. Only the longest kernel's name tells TF32 from FP32, or a type not recorded."""
        trace, code = self._trace, self._trace.names.code
        of_kernel = pick(trace.kernel_types.precision, self._ops.config[self.rows], 0)
        named = of_kernel[largest_by(owner, self.duration, len(trace.arithmetic))[owner]]
        recorded = trace.arithmetic.precision[owner]
        return np.where((recorded == 0) | ((recorded == code("fp32")) & (named == code("tf32"))), named, recorded)

    def _at_peak(self, amount: Floats, per_ns: Floats) -> Floats:
        """0 if the peak is unknown. Work that beats the peak, by a cache or by Winograd's method, sets its own."""
        at_peak: Floats = np.minimum(amount / np.where(per_ns > 0, per_ns, np.inf), self.duration)
        return at_peak

    @property
    def least_ns(self) -> Floats:
        """0 unless each peak that the work needs is known."""
        known = ((self.compute_ns > 0) | (self.flops == 0)) & (self.memory_ns > 0)
        least: Floats = np.maximum(self.compute_ns, self.memory_ns) * known
        return least

    def gemm_cover(self, with_peak: bool = False) -> float:
        """The share of the time in GEMMs, convolutions and attention whose FLOPs, and perhaps peak, are known."""
        trace, ops = self._trace, self._ops
        time = ops.duration * pick(
            trace.names.map(trace.kernel_types.family, GEMM_LIKE.__contains__, bool), ops.config, False
        )
        known = self.rows[(self.compute_ns if with_peak else self.flops) > 0]
        return float(time[known].sum() / time.sum()) if time.any() else 1
