"""Which kinds of data a rank's capture has."""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from advisor.core.arrays import is_one_of
from advisor.derive.timeline import Timeline
from advisor.engine.completeness import ended_before_computing
from advisor.rules.loaded import LoadedRule
from advisor.rules.model import Need
from advisor.trace import METRICS, TELEMETRY, CallKind, Direction, FrameKind, OpKind, Ops, Profiler, StreamKind

_RESTS_ON_GPU: set[Need] = {"cuda", "computing", "kernels", "copies"}
_TABLE_NEEDS: dict[str, Need] = {
    "calls": "calls",
    "gaps": "calls",
    "operations": "cuda",
    "kernels": "kernels",
    "kernel_totals": "kernels",
    "copies": "copies",
    "comms": "comms",
    "regions": "openmp",
    "migrations": "copies",
    "steps": "steps",
    "ranges": "nvtx",
    "operators": "operators",
    "frames": "samples",
    "edges": "calls",
    "critical_path": "calls",
    "roofline": "shapes",
    "peak_memory": "memory",
    "telemetry": "telemetry",
    "engine_steps": "engine_steps",
}
_COLUMN_NEEDS: dict[Need, tuple[str, ...]] = {
    "nvtx": ("range", "range_path", "culprit_range"),
    "stacks": ("function", "stack", "culprit_function"),
    "modules": ("module",),
    "operators": ("operator", "pass", "launched_by"),
    "shapes": ("shapes", "types", "arguments", "flops", "moved_bytes"),
    "host_memory": ("memory", "pinned_ns"),
    "streams": ("on_default_stream", "default_stream_wait_ns"),
    "gpu_specs": ("sms", "occupancy", "limiter", "generation"),
    "gpu_metrics": METRICS,
    "ranks": ("wait_ns", "awaited_rank", "late_ns", "gpu_slowdown"),
    "telemetry": (*TELEMETRY, "throttled_by", "clock_fall"),
    "os_calls": ("os_call", "os_wait", "os_ns", "locked_ns", "file_ns"),
}
_OF_THE_LAUNCH: set[Need] = {"stacks", "modules", "operators", "shapes"}  # A kernel in a graph has none of its own.
_AGAINST_PEAKS = {"share_of_peak", "share_of_bandwidth", "roofline_ns", "bound"}
DETAIL: set[Need] = {
    *_OF_THE_LAUNCH,
    "nvtx",
    "steps",
    "samples",
    "gpu_metrics",
    "memory",
    "os_calls",
    "openmp",
    "telemetry",
    "engine_steps",
}
"""A usual recording lacks these, so a gate does not ask for them on behalf of a built-in rule."""
_IN_WORDS: dict[Need, str] = {
    **dict.fromkeys(("cuda", "computing"), "GPU work"),
    **dict.fromkeys(("samples", "stacks"), "source lines"),
    "host_memory": "kinds of host memory",
    "calls": "CUDA calls",
    "nvtx": "ranges",
    "gpu_specs": "the GPU's properties",
    "gpu_metrics": "GPU metrics",
    "comms": "communication",
    "ranks": "all ranks",
    "openmp": "OpenMP",
    "os_calls": "OS calls",
    "telemetry": "clocks",
    "engine_steps": "the server's steps",
}
_NEARLY_ALL = 0.9
_FEW_CALLS, _WORTH_MEASURING = 3, 0.1


def _copies_are_described(timeline: Timeline) -> bool:
    """A program that makes no copies lacks nothing."""
    ops, calls = timeline.trace.ops, timeline.calls
    if (copies := ops.kind == OpKind.COPY).any():
        return bool(ops.bytes[copies].any() and ops.direction[copies].any())
    return int(np.count_nonzero(calls.kind == CallKind.COPY)) < _FEW_CALLS


def _host_memory_is_known(ops: Ops) -> bool:
    return bool(ops.memory.any()) or not is_one_of(ops.direction, Direction.UPLOAD, Direction.DOWNLOAD).any()


def beside_the_point(timeline: Timeline, has: set[Need]) -> set[Need]:
    """Data that nothing suggests this program to have, or to need."""
    trace, window, types = timeline.trace, timeline.window, timeline.trace.kernel_types
    own_kernels = timeline.kernels.total[(types.library == 0) & (types.comm == 0)]
    is_parallel = "comms" in has or timeline.peers.count > 1 or (trace.world_size or 1) > 1
    without_gpu = "cuda" not in has and CallKind.LAUNCH not in trace.calls.kind and bool({"comms", "openmp"} & has)
    needless: dict[Need, object] = {
        **dict.fromkeys(_RESTS_ON_GPU | {"gpu_specs", "streams"}, without_gpu),
        "openmp": trace.framework != "default" or 2 * timeline.busy.within(window.start, window.end) > window.duration,
        "comms": not is_parallel,
        "engine_steps": "server" not in trace.stacks,
        "ranks": not is_parallel,
        **dict.fromkeys(("operators", "shapes"), trace.framework != "pytorch"),
        "gpu_metrics": bool(trace.capture.profiler.step_mark)
        or own_kernels.max(initial=0) < _WORTH_MEASURING * window.duration,
    }
    return {need for need, is_needless in needless.items() if is_needless and need not in has}


def what_to_record(timeline: Timeline) -> dict[str, str]:
    """Facts for templates. Only what the report lacks is asked for."""
    trace, remedies = timeline.trace, timeline.trace.capture.profiler.remedies
    has_ranges = len(np.unique(timeline.ranges.label[timeline.ranges.user.rows])) > bool(timeline.window.step_name)
    in_python = trace.in_python
    has_samples = "python samples" in trace.capture.options if in_python else len(trace.samples) > 0
    lacking = {"see_ranges": not has_ranges, "see_python" if in_python else "see_samples": not has_samples}
    ways = [remedies[way] for way, is_lacking in lacking.items() if is_lacking]
    lacks_shapes = trace.framework == "pytorch" and not trace.operands.shapes.any()
    return {
        "to_see_the_code": f"To see which code it is, {', or '.join(ways)}." if ways else "",
        "to_see_the_shapes": f"To see the operators and their shapes, {remedies['see_shapes']}." * lacks_shapes,
        "to_see_the_waits": remedies["see_waits"],
    }


def available(timeline: Timeline) -> set[Need]:
    trace = timeline.trace
    has: dict[Need, object] = {
        "cuda": len(trace.ops),
        "computing": not ended_before_computing(timeline),
        "copies": len(trace.ops) and _copies_are_described(timeline),
        "host_memory": _host_memory_is_known(trace.ops),
        "streams": len(trace.streams) < 2 or (trace.streams.kind != StreamKind.UNKNOWN).any(),
        "kernels": is_one_of(trace.ops.kind, OpKind.KERNEL, OpKind.COLLECTIVE).any(),
        "calls": len(trace.calls),
        "nvtx": len(trace.ranges),
        "steps": len(timeline.window.step_starts),
        "gpu_specs": any(gpu.sms for gpu in trace.gpus),
        "gpu_metrics": any(gpu.metrics for gpu in trace.gpus),
        "comms": len(timeline.all_comms),
        "ranks": (timeline.peers.count > 1 or len(timeline.peers.sync_points)) and timeline.peers.complete,
        "openmp": len(trace.regions),
        "samples": len(trace.samples) or timeline.code.has_frames,
        "operators": timeline.has_operators,
        "stacks": len(trace.samples) or timeline.code.has_frames or trace.calls.site.any() or trace.operands.site.any(),
        "modules": FrameKind.MODULE in trace.frames.kind,
        "shapes": (timeline.has_operators and trace.operands.shapes.any()) or len(timeline.roofline.rows),
        "memory": trace.allocations.total.any(),
        "os_calls": len(trace.os_calls),
        "telemetry": any(state.usual.keys() - {"max_sm_clock_mhz"} for state in timeline.gpu_states),
        "engine_steps": len(timeline.engine_steps),
    }
    return {need for need, present in has.items() if present}


def needs_of(loaded: LoadedRule) -> list[Need]:
    """A rule that states no needs has those of the tables that it reads."""
    if "needs" in loaded.rule.model_fields_set:
        return loaded.rule.needs
    return [need for table, need in _TABLE_NEEDS.items() if table in loaded.query.tables]


def in_words(missing: set[Need]) -> str:
    """The most basic kind of data that is missing."""
    return next((_IN_WORDS.get(need, need) for need in get_args(Need) if need in missing), "")


def why_not_checked(needs: Iterable[Need], has: set[Need], lost_gpu_events: bool, profiler: Profiler) -> str | None:
    needs = list(needs)
    if lost_gpu_events and (_RESTS_ON_GPU.intersection(needs) or "steps" in needs):
        return profiler.remedies["lost_events"]
    missing = next((need for need in needs if need not in has), None)
    return profiler.remedies["cuda" if missing in _RESTS_ON_GPU and "cuda" not in has else missing] if missing else None


def why_partly_blind(loaded: LoadedRule, timeline: Timeline, has: set[Need]) -> str | None:
    """Why a rule may miss what it looks for, by the tables and columns that it reads."""
    query, ops, remedies = loaded.query, timeline.ops, timeline.trace.capture.profiler.remedies
    tested = {name for _, name in query.columns} & query.tested
    wanted = {need for need, names in _COLUMN_NEEDS.items() if tested.intersection(names)}
    wanted |= {need for table, need in _TABLE_NEEDS.items() if table in query.tables and need in DETAIL}
    # Calls have a function only with backtraces or frames. Samples name the gaps.
    if (
        "stacks" in wanted
        and "gaps" not in query.tables
        and not (timeline.code.has_frames or timeline.calls.site.any())
    ):
        return remedies["stacks"]
    for need in sorted(wanted - has):
        return remedies[need]
    if query.tables & {"kernels", "kernel_totals", "roofline"} and OpKind.GRAPH in ops.kind:
        return f"Kernels ran inside CUDA graphs; {remedies['graph_nodes']}"
    if wanted & _OF_THE_LAUNCH and query.tables & {"kernels", "operations", "operators"} and ops.in_graph.any():
        return "Kernels in a CUDA graph have no operator, module or shapes. Record a few steps without graphs."
    if "roofline" in query.tables and timeline.roofline.gemm_cover(bool(tested & _AGAINST_PEAKS)) < _NEARLY_ALL:
        return "Some GEMMs have no known shapes, or the GPU no known peak. A knowledge file can give both."
    return None
