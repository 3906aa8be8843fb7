"""What is known about each way of launching a kernel: its family, its occupancy and the GPU metrics it caused."""

import re
from functools import cached_property

import numpy as np

from advisor.core.arrays import NEVER, Floats, Ints, Mask, group, pick, total_by
from advisor.core.intervals import concurrent
from advisor.trace import METRICS, Ops, Series, Trace

FAMILIES = {
    "collective": r"^(void )?nccl|nvshmem|deep_ep|cross_device_reduce|(one|two)_shot_all_reduce",
    "attention": r"flash|fmha|sdpa|attention|attn",
    "convolution": r"conv(?!ert)|fprop|dgrad|wgrad|winograd|scudnn",
    "gemm": r"gemm|gemv|nvjet|matmul|^triton_tem_",
    "fused": r"^triton_\w+_fused|fusion|multi_tensor_apply",
    "elementwise": (
        r"at::native::.*elementwise_kernel|^cupy_\w+__\w+_\w+$|^cupy_(copy|multiply|add|subtract|true_divide)"
    ),
    "reduction": r"reduce|softmax|norm|^cupy_(sum|mean|max|min)",
}
LIMITERS = ("", "registers", "shared memory", "block size")
_TUNED = re.compile(
    r"nvjet|xmma|cutlass|cublas|cudnn|cufft|cusparse|cusolver|magma|\bcub::|flash::|flash_(fwd|bwd)|flashinfer|fmha|marlin|"
    r"gemv[2xNT]|gemmk1|gemmSN|splitKreduce|(regular|vector)_fft|implicit_convolve|^triton_tem_|^gemm_fusion|"
    r"^(void )?(maxwell|pascal|volta|turing|ampere|hopper|blackwell|sm\d+)_",
    re.IGNORECASE,
)
_FRAMEWORKS = {
    "pytorch": r"at::native|^triton_(poi|red|per|tem)_",
    "jax": r"^(loop|input|wrapped|gemm)_\w*fusion|^wrapped_\w+$|xla::",
    "cupy": r"^cupy_",
}
_FEWEST_SAMPLES = 3


def framework_of(trace: Trace) -> str:
    kernels = "\n".join(trace.names[code] for code in np.unique(trace.configs.full_name))
    return next((name for name, pattern in _FRAMEWORKS.items() if re.search(pattern, kernels, re.MULTILINE)), "default")


def _family_of(name: str) -> int:
    # What follows the first bracket is arguments, or a functor that may hold any word.
    head = re.split(r"[(]", name.replace("(anonymous namespace)", ""))[0]
    head = head.split("<")[0] if "at::native" in head.split("<")[0] and "<unnamed>" not in head else head
    return next(
        (number for number, pattern in enumerate(FAMILIES.values()) if re.search(pattern, head, re.IGNORECASE)),
        len(FAMILIES),
    )


class KernelFacts:
    """Arrays with a row for each of `trace.configs`, over the kernels in `ops`."""

    def __init__(self, trace: Trace, ops: Ops) -> None:
        self._trace, self._ops, configs = trace, ops, trace.configs
        self._size = len(configs)
        self.count = np.bincount(ops.config + 1, minlength=self._size + 1)[1:]
        self.total = self._sum(ops.duration)
        self.family = trace.names.map(configs.full_name, _family_of, np.int8)
        self.tuned: Mask = trace.names.map(configs.full_name, lambda name: bool(_TUNED.search(name)), bool)
        self.sms = self._of_gpu("sms")
        same_kernel, firsts = group(configs.full_name, configs.device)
        self.kernel_total = total_by(same_kernel, self.total, len(firsts))[same_kernel]
        self.occupancy, self.limiter = self._occupancy()

    def _sum(self, values: Ints) -> Ints:
        return total_by(self._ops.config + 1, values, self._size + 1)[1:]

    def _of_gpu(self, limit: str) -> Ints:
        by_ordinal = {gpu.ordinal: getattr(gpu, limit) for gpu in self._trace.gpus}
        return np.array([by_ordinal.get(ordinal, 0) for ordinal in self._trace.configs.device.tolist()], np.int64)

    def _occupancy(self) -> tuple[Floats, Ints]:
        """The share of an SM's warps that the launch can keep resident, and what stops it having more."""
        configs, most_warps = self._trace.configs, self._of_gpu("warps_per_sm")
        warps, unlimited = np.maximum(-(-configs.threads // 32), 1), 1 << 20
        # Registers are given out per warp in units of 256, from four equal files.
        warp_registers = np.maximum(-(-configs.registers * 32 // 256) * 256, 1)
        by_registers = self._of_gpu("registers_per_sm") // 4 // warp_registers * 4 // warps
        reserved = np.where(self._of_gpu("generation") >= 8, 1024, 0)
        shared = -(-(configs.shared_bytes + reserved) // 128) * 128
        by_shared = np.where(
            configs.shared_bytes > 0, self._of_gpu("shared_bytes_per_sm") // np.maximum(shared, 1), unlimited
        )
        limits = np.array([most_warps // warps, by_registers, by_shared, self._of_gpu("blocks_per_sm")])
        limits[1:][limits[1:] == 0] = unlimited  # a limit that the report does not give
        known = (most_warps > 0) & (configs.threads > 0)
        return (
            np.where(known, limits.min(axis=0) * warps / np.maximum(most_warps, 1), np.nan),
            limits.argmin(axis=0) * known,
        )

    @cached_property
    def streams(self) -> Ints:
        _, firsts = group(self._ops.config, self._ops.stream)
        return np.bincount(self._ops.config[firsts] + 1, minlength=self._size + 1)[1:]

    @cached_property
    def beside_others(self) -> Ints:
        """The time for which each ran beside another kernel."""
        ops, shared = self._ops, np.zeros(len(self._ops), np.int64)
        if len(self._trace.streams) > 1:
            for rows in self._by_gpu:
                shared[rows] = concurrent(ops.start[rows], ops.end[rows]).overlap(ops.start[rows], ops.end[rows])
        return self._sum(shared)

    @cached_property
    def _by_gpu(self) -> list[Ints]:
        device = self._trace.streams.device[self._ops.stream]
        return [np.flatnonzero((device == number) & (self._ops.config >= 0)) for number in range(len(self._trace.gpus))]

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        """The mean of each metric as a share of its peak; NaN without enough samples."""
        means = {name: np.full(self._size, np.nan) for name in METRICS}
        for number, gpu in enumerate(self._trace.gpus):
            for name, series in gpu.metrics.items():
                config = self._sampled_config(number, series)
                seen = config >= 0
                samples = np.bincount(config[seen], minlength=self._size)
                totals = np.bincount(config[seen], series.value[seen], self._size)
                enough = samples >= _FEWEST_SAMPLES
                means[name][enough] = totals[enough] / samples[enough] / 100
        return means

    def _sampled_config(self, gpu: int, series: Series) -> Ints:
        """A sample covers the whole GPU since the one before. It counts for a kernel that ran alone all that time."""
        rows = self._by_gpu[gpu]
        rows = rows[np.argsort(self._ops.start[rows], kind="stable")]
        start, end, config = self._ops.start[rows], self._ops.end[rows], self._ops.config[rows]
        if len(series.time) < 2 or not len(rows):
            return np.full(len(series.time), -1)
        period = int(np.median(np.diff(series.time)))
        # Launches of one kernel that follow closely count as one.
        begins = np.r_[True, (config[1:] != config[:-1]) | (start[1:] - end[:-1] > (end - start)[:-1] // 10)]
        run = np.searchsorted(start[begins], series.time - period, "right") - 1
        inside = series.time <= pick(np.maximum.reduceat(end, np.flatnonzero(begins)), run, NEVER)
        alone = concurrent(start, end).overlap(series.time - period, series.time) <= period // 10
        return np.where(inside & alone, pick(config[begins], run, -1), -1)
