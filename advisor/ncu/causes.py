"""The causes inside a kernel that Nsight Compute measures and has no verdict on."""

from collections.abc import Callable, Iterator

from advisor.core.units import format_share
from advisor.report.model import Advice

_MATERIAL, _MOST = 0.3, 0.99


def measured_causes(metric: Callable[[str], float]) -> Iterator[Advice]:
    """`metric` gives 0 for one that was not collected."""
    computing, streaming = (
        metric(f"{unit}throughput.avg.pct_of_peak_sustained_elapsed") / 100 for unit in ("sm__", "gpu__dram_")
    )
    local, global_ = (
        sum(metric(f"l1tex__t_sectors_pipe_lsu_mem_{space}_op_{access}.sum") for access in ("ld", "st"))
        for space in ("local", "global")
    )
    # The kernel gets no faster than its arithmetic allows.
    if (gain := min(local / max(local + global_, 1), 1 - computing, _MOST)) >= _MATERIAL:
        text = f"{format_share(local / (local + global_))} of its memory traffic is local memory."
        yield Advice(title="Register spills", text=text, speedup=gain, cause="spills")
    # Atomics on one address all go to one slice of the L2 cache.
    busiest = metric("lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed") / 100
    if busiest >= _MATERIAL and (gain := min(1 - max(computing, streaming), _MOST)) >= _MATERIAL:
        text = f"Atomics keep a slice of the L2 cache busy for {format_share(busiest)} of the time."
        yield Advice(title="Contended atomics", text=text, speedup=gain, cause="atomics")
