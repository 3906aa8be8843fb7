"""Tells which kinds of data a rank's capture has, which it can do without, and how to record the rest."""

from collections.abc import Iterable

import numpy as np

from advisor.core.arrays import is_one_of
from advisor.derive.timeline import Timeline
from advisor.tables.needs import RESTS_ON_GPU, Need
from advisor.trace import CallKind, Direction, FrameKind, OpKind, Ops, Profiler, StreamKind

_FEW_CALLS, _WORTH_MEASURING, _FILLING = 3, 0.1, 0.05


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
        "passes": timeline.has_operators or timeline.passes.of_ops.any(),
        "stacks": len(trace.samples) or timeline.code.has_frames or trace.calls.site.any() or trace.operands.site.any(),
        "modules": FrameKind.MODULE in trace.frames.kind,
        "shapes": (timeline.has_operators and trace.operands.shapes.any()) or len(timeline.roofline.rows),
        "memory": trace.allocations.total.any(),
        "os_calls": len(trace.os_calls),
        "telemetry": any(state.usual.keys() - {"max_sm_clock_mhz"} for state in timeline.gpu_states),
        "engine_steps": len(timeline.engine_steps),
        "program": trace.program.facts or len(trace.program.steps),
    }
    return {need for need, present in has.items() if present}


def _copies_are_described(timeline: Timeline) -> bool:
    """A program that makes no copies lacks nothing."""
    ops, calls = timeline.trace.ops, timeline.calls
    if (copies := ops.kind == OpKind.COPY).any():
        return bool(ops.bytes[copies].any() and ops.direction[copies].any())
    return int(np.count_nonzero(calls.kind == CallKind.COPY)) < _FEW_CALLS


def _host_memory_is_known(ops: Ops) -> bool:
    return bool(ops.memory.any()) or not is_one_of(ops.direction, Direction.UPLOAD, Direction.DOWNLOAD).any()


def beside_the_point(timeline: Timeline, has: set[Need]) -> set[Need]:
    """Returns the missing data that nothing suggests this program to have, or to need."""
    trace, window, types = timeline.trace, timeline.window, timeline.trace.kernel_types
    own_kernels = timeline.kernels.total[(types.library == 0) & (types.comm == 0)]
    is_parallel = "comms" in has or timeline.peers.count > 1 or (trace.world_size or 1) > 1
    without_gpu = "cuda" not in has and CallKind.LAUNCH not in trace.calls.kind and bool({"comms", "openmp"} & has)
    needless: dict[Need, object] = {
        **dict.fromkeys(RESTS_ON_GPU | {"gpu_specs", "streams"}, without_gpu),
        "openmp": trace.framework != "default" or 2 * window.time_in(timeline.busy) > window.duration,
        "comms": not is_parallel,
        "engine_steps": "server" not in trace.stacks,
        "ranks": not is_parallel,
        "program": True,  # Most recordings lack it, and the symptoms still show where their time goes.
        **dict.fromkeys(("operators", "shapes"), trace.framework != "pytorch"),
        "passes": trace.framework != "pytorch" or (len(trace.program.steps) and not trace.program.steps.trains.any()),
        "gpu_metrics": bool(trace.capture.profiler.step_mark)
        or own_kernels.max(initial=0) < _WORTH_MEASURING * window.duration,
    }
    return {need for need, is_needless in needless.items() if is_needless and need not in has}


def why_not_checked(needs: Iterable[Need], has: set[Need], lost_gpu_events: bool, profiler: Profiler) -> str | None:
    needs = list(needs)
    if lost_gpu_events and (RESTS_ON_GPU.intersection(needs) or "steps" in needs):
        return profiler.remedies["lost_events"]
    missing = next((need for need in needs if need not in has), None)
    return profiler.remedies["cuda" if missing in RESTS_ON_GPU and "cuda" not in has else missing] if missing else None


def what_to_record(timeline: Timeline) -> dict[str, str]:
    """Returns the sentences with which a rule asks for more. They ask only for what the capture lacks."""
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


def ended_before_computing(timeline: Timeline) -> bool:
    """A program that only measures its link also has no kernels, but it keeps the link busy."""
    ops, window = timeline.trace.ops, timeline.window
    if not len(ops) or Direction.DOWNLOAD in ops.direction:
        return False
    # Tensors may be filled before the loading begins.
    time = ops.kernel_time
    only_loads = not time[len(ops) // 2 :].any() and time.sum() <= _FILLING * ops.duration.sum()
    return bool(only_loads and 2 * window.time_in(timeline.busy) < window.duration)
