"""Splits a rank's window into kernels, copies, communication and idle time by cause."""

from collections.abc import Sequence

import numpy as np

from advisor.core.arrays import Ints, is_one_of, pick
from advisor.core.groups import total_by
from advisor.core.intervals import Spans
from advisor.derive.timeline import Timeline
from advisor.report.model import Breakdown, Part, Phase
from advisor.summarize.totals import thinned
from advisor.trace import CallKind, OpKind

_TRANSFER, _RANKS, _PROFILER, _OTHER = "communication", "waiting for other ranks", "profiler", "other host time"
_CAUSES = {
    CallKind.LAUNCH: "launching",
    CallKind.MEMSET: "launching",
    CallKind.COPY: "copy calls",
    CallKind.SYNC: "restarting after syncs",
    CallKind.ALLOC: "allocating",
    CallKind.FREE: "allocating",
    CallKind.SETUP: "set-up calls",
    CallKind.MPI: _TRANSFER,
    CallKind.OPENMP: "OpenMP regions",
    CallKind.PROFILER: _PROFILER,
    CallKind.IO: "file I/O",
}


def breakdowns(timeline: Timeline, claims: Sequence[tuple[str, Ints]]) -> list[Breakdown]:
    """`claims` are the gaps that rules have given a cause."""
    window, rank = timeline.window, timeline.peers.rank
    if not timeline.trace.gpus:
        parts = _idle_parts(timeline, timeline.idle, 0, window.duration, claims) if len(timeline.calls) else []
        return [Breakdown(rank=rank, total_ns=window.duration, parts=parts)] if parts else []
    return [_of_gpu(timeline, number, claims) for number in range(len(timeline.trace.gpus))]


def _of_gpu(timeline: Timeline, number: int, claims: Sequence[tuple[str, Ints]]) -> Breakdown:
    window, ops, comms = timeline.window, timeline.trace.ops, timeline.all_comms
    computing, busy = timeline.computing_by_gpu[number], timeline.busy_by_gpu[number]
    on_gpu = (comms.op >= 0) & (timeline.order.device[comms.op] == number)
    arrived = comms.start[on_gpu] + np.maximum(timeline.lateness.wait[on_gpu], 0)
    transferring = computing | Spans.union(arrived, comms.end[on_gpu])
    communicating = transferring | Spans.union(comms.start[on_gpu], arrived)
    # Each layer counts only where none before it runs.
    layers = [spans.within(window.start, window.end) for spans in (computing, transferring, communicating, busy)]
    kernels, transfer, waiting, copies = np.diff([0, *layers]).tolist()
    own_thread_groups = (
        pick(
            timeline.host_calls.thread_group,
            timeline.host_call_of_op[(timeline.device_of_op == number) & (timeline.ops.kind != OpKind.MEMSET)],
            0,
        )
        if len(timeline.leading) > 1
        else ops.kind[:0]
    )
    idle = timeline.idle if len(timeline.trace.gpus) == 1 else timeline.idle_in_host_calls(busy)
    parts = [
        Part(kind="kernels", label="kernels", ns=kernels),
        Part(kind="copies", label="copies", ns=copies),
        Part(kind="communication", label=_TRANSFER, ns=transfer),
        Part(kind="communication", label=_RANKS, ns=waiting),
        *_idle_parts(
            timeline,
            idle,
            int(np.bincount(own_thread_groups, minlength=1).argmax()),
            window.duration - layers[-1],
            claims,
        ),
    ]
    merged: dict[str, Part] = {}
    for part in sorted(parts, key=lambda part: part.kind == "idle"):
        merged[part.label] = (
            part.model_copy(update={"ns": part.ns + merged[part.label].ns}) if part.label in merged else part
        )
    return Breakdown(
        rank=timeline.peers.rank,
        device=timeline.trace.gpus[number].ordinal,
        total_ns=window.duration,
        parts=[part for part in merged.values() if part.ns],
    )


def _idle_parts(
    timeline: Timeline, idle: tuple[Ints, Ints], thread_group: int, total: int, claims: Sequence[tuple[str, Ints]]
) -> list[Part]:
    """Idle time goes to whatever the thread group that feeds the GPU was doing meanwhile."""
    host_calls = timeline.host_calls
    in_gap, in_call = (
        (times * (host_calls.thread_group == thread_group) for times in idle) if len(timeline.leading) > 1 else idle
    )
    labels = list(dict.fromkeys([_OTHER, *_CAUSES.values(), _RANKS, *(label for label, _ in claims)]))
    of_call = np.array([labels.index(_CAUSES.get(kind, _OTHER)) for kind in CallKind], np.int16)[host_calls.kind]
    # The host code between launches is part of launching; so is the first stretch after a sync part of the restart.
    issues = is_one_of(host_calls.kind, CallKind.LAUNCH, CallKind.COPY, CallKind.MEMSET, CallKind.SYNC)
    after_sync = pick(timeline.blocks, host_calls.previous, False)
    of_gap = np.where(
        issues & pick(issues, host_calls.previous, False),
        np.where(after_sync, labels.index(_CAUSES[CallKind.SYNC]), labels.index(_CAUSES[CallKind.LAUNCH])),
        0,
    )
    for label, ids in reversed(claims):
        of_gap[ids[(ids >= timeline.ids.gap) & (ids < timeline.ids.step)] - timeline.ids.gap] = labels.index(label)
    gap_cost, call_cost = timeline.instrumentation or (0, 0)
    profiler = np.minimum(timeline.profiler_time + gap_cost, in_gap)
    in_regions = (
        np.minimum(call_cost, in_call) * (host_calls.kind == CallKind.OPENMP) if timeline.instrumentation else 0
    )
    times = total_by(of_call, in_call - in_regions, len(labels)) + total_by(of_gap, in_gap - profiler, len(labels))
    times[labels.index(_PROFILER)] += profiler.sum() + np.sum(in_regions)
    is_mpi = (timeline.comm_ids >= 0) & (timeline.comm_ids < timeline.ids.op)
    mpi_idle = pick(in_call, timeline.host_call_of_call[timeline.comm_ids[is_mpi]], 0)
    waiting = min(np.clip(timeline.lateness.wait[is_mpi], 0, mpi_idle).sum(), times[labels.index(_TRANSFER)])
    times[[labels.index(_TRANSFER), labels.index(_RANKS)]] += [-waiting, waiting]
    if times.sum() > total:  # Threads that share a thread group may overlap a little.
        times = (times * (total / times.sum())).astype(np.int64)
    times[0] += total - times.sum()
    parts = [
        Part(kind="communication" if label in (_TRANSFER, _RANKS) else "idle", label=label, ns=int(time))
        for label, time in zip(labels, times, strict=True)
        if time
    ]
    return sorted(parts, key=lambda part: (part.kind == "idle", -part.ns))


def phase_summaries(timeline: Timeline) -> list[Phase]:
    phases, gpus, summaries = timeline.phases, len(timeline.trace.gpus), []
    for number, name in enumerate(phases.names):
        own = np.flatnonzero(phases.phase == number)
        start, end = phases.bounds[own], phases.bounds[own + 1]
        computing, busy = (
            sum(int(spans.overlap(start, end).sum()) for spans in by_gpu) // gpus
            for by_gpu in (timeline.computing_by_gpu, timeline.busy_by_gpu)
        )
        summaries.append(
            Phase(
                name=name,
                count=len(own),
                are_steps=phases.are_steps,
                median_ns=int(np.median(end - start)),
                total_ns=int((end - start).sum()),
                kernels_ns=computing,
                idle_ns=int((end - start).sum()) - busy,
                durations_ns=thinned(end - start),
            )
        )
    return summaries
