"""The figures by which people judge an LLM server."""

import numpy as np

from advisor.core.arrays import Ints, Mask, pick
from advisor.core.intervals import doubled
from advisor.derive.serving import graph_share
from advisor.derive.timeline import Timeline
from advisor.report.summary import Serving
from advisor.summarize.totals import thinned
from advisor.summarize.weight_reads import weight_reads
from advisor.trace import SERVING_PHASES

_MOST_OF_ITS_KIND = 0.5


def serving_of(t: Timeline) -> Serving | None:
    if not len(steps := t.engine_steps):
        return None
    seconds, counts = t.window.duration / 1e9, np.bincount(steps.serves, minlength=len(SERVING_PHASES)).tolist()
    prefill, output = _total(steps.prefill_tokens), _total(steps.decode_requests)
    # A decoding request gets its next token from the next step that decodes.
    decoding = np.flatnonzero(steps.decode_requests > 0)
    waits = np.diff(np.r_[t.window.step_bounds[decoding[:1]], t.window.step_bounds[decoding + 1]])
    tpot = [
        int(np.quantile(waits, share, weights=steps.decode_requests[decoding], method="inverted_cdf"))
        if len(decoding)
        else None
        for share in (0.5, 0.99)
    ]
    decodes = steps.serves[np.maximum(t.window.step_at(t.ops.issued), 0)] == SERVING_PHASES.index("decode")
    gemm_ns, gemm_bytes = _decode_gemms(t, decodes)
    return Serving(
        steps={phase: count for phase, count in zip(SERVING_PHASES, counts, strict=True) if count},
        prefill_tokens=prefill,
        output_tokens=output,
        prefill_tokens_per_s=None if prefill is None else round(prefill / seconds, 1),
        output_tokens_per_s=None if output is None else round(output / seconds, 1),
        tpot_p50_ns=tpot[0],
        tpot_p99_ns=tpot[1],
        batch_sizes=thinned(np.maximum(steps.requests, 0)),
        steps_in_graphs=round(float(np.mean(graph_share(t) > 0.5)), 3),
        decode_bandwidth=_decode_bandwidth(t, decodes),
        decode_gemm_ns=gemm_ns or None,
        decode_gemm_bytes=gemm_bytes or None,
        weight_reads=weight_reads(t, decodes & _of_family(t, "gemm")),
    )


def _total(counts: Ints) -> int | None:
    return int(counts.sum()) if (counts >= 0).all() else None


def _of_family(t: Timeline, family: str) -> Mask:
    return pick(t.trace.kernel_types.family == t.names.code(family), t.ops.config, False)


def _decode_gemms(t: Timeline, decodes: Mask) -> tuple[int, int]:
    """Returns the GEMMs' time in the mean decode step, and the bytes that the memory can deliver in it."""
    gemms = t.ops.take(decodes & _of_family(t, "gemm"))
    if not len(gemms) or len(t.trace.gpus) != 1:
        return 0, 0
    time = (gemms.duration - doubled(np.zeros(len(gemms), np.int32), gemms.start, gemms.end)).sum()
    per_step = time / len(np.unique(t.window.step_at(gemms.issued)))
    return round(per_step), round(per_step * t.trace.gpus[0].memory_rate)


def _decode_bandwidth(t: Timeline, decodes: Mask) -> dict[str, float]:
    """Only for a kind of kernel of which most have known shapes."""
    roofline, shares = t.roofline, {}
    for work in ("gemm", "attention"):
        own = (roofline.work == t.names.code(work)) & decodes[roofline.rows] & (roofline.memory_ns > 0)
        time = roofline.duration[own].sum()
        if own.any() and time >= _MOST_OF_ITS_KIND * t.ops.duration[decodes & _of_family(t, work)].sum():
            shares[work] = round(float(roofline.memory_ns[own].sum() / time), 3)
    return shares
