"""What `explain` says of the GPU's work, in every format."""

import re
from collections.abc import Sequence
from typing import TypeVar

from advisor.core.text import shorten, sparkline
from advisor.core.units import format_share, format_size, format_time
from advisor.render.summary_tables import communication_line, work_overlaps
from advisor.report.model import Report
from advisor.report.summary import BANDWIDTH, OTHERS, Cost, Layer, Serving, Summary

Row = TypeVar("Row", bound=Cost)
_LARGE_SHARE, _TOP, _WORTH_A_LINE, _NEARLY_ALL = 0.15, 3, 0.01, 0.9
_BUSY, _LARGE_LAYER = 0.4, 0.08  # of the step
_NOT_COMPUTING = ("copy", "collective")


def serving_lines(summary: Summary | None) -> list[str]:
    if not summary or not (serving := summary.serving):
        return []
    rates = {"output": serving.output_tokens_per_s, "prefill": serving.prefill_tokens_per_s}
    speed = [f"{rate:,.0f} {kind} tokens/s" for kind, rate in rates.items() if rate]
    if serving.tpot_p50_ns and serving.tpot_p99_ns:
        speed.append(f"{format_time(serving.tpot_p50_ns)} per output token (p99 {format_time(serving.tpot_p99_ns)})")
    steps = [f"Steps: {', '.join(f'{count:,} {phase}' for phase, count in serving.steps.items())}"]
    if any(sizes := serving.batch_sizes):
        steps.append(
            f"batch size {max(sizes)}"
            if min(sizes) == max(sizes)
            else f"batch size {min(sizes)}-{max(sizes)} {sparkline(sizes)}"
        )
    steps.append(f"{format_share(serving.steps_in_graphs)} in graphs")
    reached = [f"{format_share(share)} in {work}" for work, share in serving.decode_bandwidth.items()]
    bandwidth = f"Of the memory's bandwidth, decoding reaches {' and '.join(reached)}" * bool(reached)
    return [f"{line}." for line in (", ".join(speed), "; ".join(steps), bandwidth.replace("gemm", "GEMMs")) if line]


def _longest(summary: Summary, costs: Sequence[Row]) -> list[Row]:
    large = (one for one in costs if one.name != OTHERS and summary.share_of(one) >= _WORTH_A_LINE)
    return sorted(large, key=summary.share_of, reverse=True)[:_TOP]


def _operators_tell_more(summary: Summary) -> bool:
    """Kernels in a graph have no operator, and a wrapper such as `CompiledFunction` does not say what runs."""
    in_operators, in_kernels = (sum(one.ns for one in costs) for costs in (summary.operators, summary.kernels))
    are_registered = all(re.fullmatch(r"\w+::\w+", one.name) for one in _longest(summary, summary.operators))
    return in_operators >= _NEARLY_ALL * in_kernels and are_registered


def _counts_all_arithmetic(summary: Summary) -> bool:
    """A kernel of no known family may be a GEMM or attention under another name, whose FLOPs nobody has counted."""
    unknown = sum(summary.share_of(one) for one in summary.families if one.name == "other")
    with_peaks = sum(one.flops for one in summary.products if one.arithmetic_at_peak_ns)
    covers = (summary.products_cover, with_peaks / max(summary.flops, 1), 1 - unknown)
    return min(covers) >= _NEARLY_ALL


def _with_large_work(report: Report) -> Summary | None:
    """Returns the summary, unless the GPU's work is too small a part of the step to matter."""
    summary = report.summary
    if not summary or not report.gpu_rows:
        return None
    computing = sum(summary.share_of(one) for one in summary.families if one.name not in _NOT_COMPUTING)
    largest = max(map(summary.share_of, summary.families), default=0)
    return summary if largest >= _LARGE_SHARE or computing >= _BUSY else None


def top_lines(report: Report) -> list[str]:
    """Names the GPU's longest work for `explain`."""
    if not (summary := _with_large_work(report)):
        return []

    def listed(costs: Sequence[Cost], mark: str) -> str:
        top = _longest(summary, costs)
        return ", ".join(f"{mark}{shorten(one.name, 40)}{mark} {format_share(summary.share_of(one))}" for one in top)

    named = listed(summary.operators if _operators_tell_more(summary) else summary.kernels, "`")
    if named and len(summary.families) > 1:
        beside = ", partly side by side" if work_overlaps(summary) else ""
        named += f" (by family: {listed(summary.families, '')}{beside})"
    return [line for line in (named and f"{named}.", communication_line(summary)) if line]


def floor_lines(report: Report) -> list[str]:
    """Says how near the kernels are to the GPU's peaks, and for how much of the step that is known."""
    if not (summary := _with_large_work(report)):
        return []
    said = [_floor(summary)] if summary.floor_cover >= _LARGE_SHARE else []
    most = report.saving_of_all
    if said and most and 1 - report.share(most.high_ns) < summary.floor_share:
        said.append("A fix can go below that by doing less work, or in a narrower type.")
    serving = summary.serving
    if serving and serving.decode_gemm_bytes and "gemm" not in serving.decode_bandwidth:
        said.append(_decoding_without_shapes(serving))
    elif summary.share_of_peak and _counts_all_arithmetic(summary):
        said.append(f"The MFU is {format_share(summary.share_of_peak)}.")
    return [" ".join(said)] if said else []


def _decoding_without_shapes(serving: Serving) -> str:
    time, size = format_time(serving.decode_gemm_ns or 0), format_size(serving.decode_gemm_bytes or 0)
    if not (reads := serving.weight_reads):
        return (
            f"No shapes tell what a decode step's GEMMs read. In their {time} the memory can deliver {size}, so they"
            " are at their floor if the weights in use are about that large."
        )
    return (
        f"A decode step's GEMMs take {time}. Those with {format_time(reads.ns)} of that reach about"
        f" {format_share(reads.share_of_bandwidth)} of the memory's bandwidth: by their grids they read"
        f" {format_size(reads.bytes)} of weights, if the model's hidden size is about {reads.hidden_size:,}."
    )


def _floor(summary: Summary) -> str:
    main = max(summary.limits, key=lambda limit: limit.ns)
    peak = "the GPU's peak arithmetic or bandwidth"
    if summary.share_of(main) >= _NEARLY_ALL * summary.floor_cover:
        peak = "the memory's bandwidth" if main.name == BANDWIDTH else "the GPU's peak arithmetic"
    return (
        f"Kernels with {format_share(summary.floor_cover)} of the {summary.unit} reach"
        f" {format_share(summary.floor_share / summary.floor_cover)} of {peak}. At the peak, the same work in the same"
        f" precision would take {format_time(summary.floor_share * summary.step_ns)}."
    )


def layer_lines(report: Report) -> list[str]:
    """Names the few layers that hold most of a busy GPU's time."""
    summary = _with_large_work(report)
    if not summary or sum(map(summary.share_of, summary.layers)) < _BUSY:
        return []
    return [_layer(summary, one) for one in _longest(summary, summary.layers) if summary.share_of(one) >= _LARGE_LAYER]


def _layer(summary: Summary, layer: Layer) -> str:
    line = f"{format_share(summary.share_of(layer))} in `{layer.name}`"
    if layer.counted_ns >= _NEARLY_ALL * layer.ns:
        line += f", at {format_share(layer.least_ns / layer.counted_ns)} of peak"
    if not layer.detail:
        return f"{line}."
    if layer.in_detail_ns >= _NEARLY_ALL * layer.ns:
        return f"{line}: `{layer.detail}`."
    return f"{line}; {format_share(layer.in_detail_ns / layer.ns)} of that is `{layer.detail}`."
