"""The figures by which one rank's capture is judged."""

from dataclasses import dataclass, field

import numpy as np

from advisor.derive.timeline import Timeline
from advisor.engine.completeness import launches_without_work
from advisor.summarize.totals import graph_time, profiler_start
from advisor.trace import CallKind, Capture, OpKind

_ENOUGH_STEPS, _ENOUGH_NS, _ENOUGH_WITHOUT_STEPS_NS = 20, 10**9, 10 * 10**9


@dataclass(frozen=True)
class CaptureFigures:
    """The defaults describe a capture with no events."""

    capture: Capture
    rank: int | None = None
    events: int = 0
    cuda_calls: int = 0
    launches: int = 0
    operations: int = 0
    kernels: int = 0
    graphs: int = 0
    mpi_calls: int = 0
    regions: int = 0
    ranges: int = 0
    samples: int = 0
    has_metrics: bool = False
    launches_lost: int = 0
    events_lost: bool = False
    warnings: list[str] = field(default_factory=list)
    steps: int = 0
    step_name: str = ""
    step_ns: int = 0
    window_start_ns: int = 0
    window_ns: int = 0
    busy_ns: int = 0
    graph_ns: int = 0
    marks_its_run: bool = False  # with cudaProfilerStart

    @property
    def length_ns(self) -> int:
        return self.capture.last_ns - self.capture.first_ns

    @property
    def start_up_ns(self) -> int:
        return self.window_start_ns - self.capture.first_ns

    @property
    def enough_ns(self) -> int:
        """How long a capture of the steady state needs to be."""
        return max(_ENOUGH_STEPS * self.step_ns, _ENOUGH_NS) if self.steps else _ENOUGH_WITHOUT_STEPS_NS


def figures_of(timelines: list[Timeline]) -> list[CaptureFigures]:
    return [_figures(timeline) for timeline in timelines]


def _figures(timeline: Timeline) -> CaptureFigures:
    trace, window = timeline.trace, timeline.window
    calls, ops = (
        np.bincount(trace.calls.kind, minlength=len(CallKind)),
        np.bincount(trace.ops.kind, minlength=len(OpKind)),
    )
    return CaptureFigures(
        capture=trace.capture,
        rank=timeline.peers.rank,
        events=sum(map(len, (trace.calls, trace.ops, trace.ranges, trace.os_calls))),
        cuda_calls=int(len(trace.calls) - calls[CallKind.MPI] - calls[CallKind.OPENMP]),
        launches=int(calls[CallKind.LAUNCH]),
        operations=len(trace.ops),
        kernels=int(ops[OpKind.KERNEL] + ops[OpKind.COLLECTIVE]),
        graphs=int(ops[OpKind.GRAPH]),
        mpi_calls=int(calls[CallKind.MPI]),
        regions=len(trace.regions),
        ranges=len(timeline.ranges.user.rows),
        samples=len(trace.samples),
        has_metrics=any(gpu.metrics for gpu in trace.gpus),
        launches_lost=launches_without_work(timeline),
        events_lost=trace.lost_gpu_events,
        warnings=trace.warnings,
        steps=len(window.step_starts),
        step_name=window.step_name,
        step_ns=window.usual_step,
        window_start_ns=window.start,
        window_ns=window.duration,
        busy_ns=timeline.busy.within(window.start, window.end),
        graph_ns=graph_time(timeline),
        marks_its_run=profiler_start(timeline) is not None,
    )
