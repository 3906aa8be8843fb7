"""What the host was doing in each gap between calls."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import NEVER, Ints, find, pick, places, sparse_zeros
from advisor.core.groups import group, largest_by, rows_by, total_by
from advisor.core.intervals import Spans, shared
from advisor.derive.attribution.ranges import RangeIndex
from advisor.derive.dependencies.host import Nodes
from advisor.derive.dependencies.threads import Threads
from advisor.trace import CallKind, Effect, Trace

_DEEPEST_CLIMB = 64


def range_at(ranges: RangeIndex, threads: Threads, thread: Ints, time: Ints) -> Ints:
    """The innermost range of each thread, or else of a thread that it takes turns with, as autograd does."""
    lending = [other for other in threads.main_threads if other in ranges.user.threads]
    if ranges.user.threads == lending[:1] and len(threads.work) == 1:
        return ranges.user.on_thread(lending[0], time) if lending else np.full(len(time), -1, np.int32)
    found = ranges.user.at(thread, time)
    for other in lending:
        missing = np.flatnonzero(found < 0)
        missing = missing[np.isin(thread[missing], threads.main_threads)]
        found[missing] = ranges.user.on_thread(other, time[missing])
    return found


def gap_ranges(trace: Trace, threads: Threads, ranges: RangeIndex, nodes: Nodes) -> Ints:
    """The innermost range that covers most of each gap, or else the longest one in it that takes a fair part."""
    owner = range_at(ranges, threads, nodes.thread, nodes.gap_start)
    if len(mixed := np.flatnonzero(ranges.user.changes_between(nodes.gap_start, nodes.start))):
        owner[mixed] = _owners_among_several(trace, threads, ranges, nodes.take(mixed))
    return owner


def _owners_among_several(trace: Trace, threads: Threads, ranges: RangeIndex, nodes: Nodes) -> Ints:
    start, end, spans = nodes.gap_start, nodes.start, trace.ranges
    owner = range_at(ranges, threads, nodes.thread, (start + end) // 2)
    climbing = np.flatnonzero(owner >= 0)
    for _ in range(_DEEPEST_CLIMB):
        covered = shared(start[climbing], end[climbing], spans.start[owner[climbing]], spans.end[owner[climbing]])
        climbing = climbing[2 * covered < end[climbing] - start[climbing]]
        owner[climbing] = ranges.user.parent[owner[climbing]]
        if not len(climbing := climbing[owner[climbing] >= 0]):
            break
    if not len(main := np.flatnonzero(nodes.team == 0)):
        return owner
    rows = ranges.user.rows[np.isin(spans.thread[ranges.user.rows], threads.main_threads)]
    gap = main[np.minimum(places(end[main], spans.end[rows]), len(main) - 1)]
    inside = (
        (spans.start[rows] >= start[gap])
        & (spans.end[rows] <= end[gap])
        & (4 * spans.duration[rows] >= end[gap] - start[gap])
    )
    rows, gap = rows[inside], gap[inside]
    # The owner found so far may be the step itself, with several parts in the gap.
    direct = ranges.user.parent[rows] == owner[gap]
    rows, gap = rows[direct], gap[direct]
    order = np.argsort(spans.duration[rows], kind="stable")
    owner[gap[order]] = rows[order]
    return owner


def profiler_time(trace: Trace, nodes: Nodes) -> Ints:
    """The part of each gap that the profiler took for itself, or in which it was not recording."""
    taken = sparse_zeros(len(nodes), np.int64)
    for thread, own in rows_by(trace.overheads.thread).items():
        spans = Spans.union(trace.overheads.start[own], trace.overheads.end[own])
        rows = np.flatnonzero(nodes.thread == thread)
        edges = np.r_[np.searchsorted(nodes.start, spans.start, "right"), np.searchsorted(nodes.start, spans.end)]
        touched = np.unique(np.searchsorted(rows, edges))
        rows = rows[touched[touched < len(rows)]]
        taken[rows] = spans.overlap(nodes.gap_start[rows], nodes.start[rows])
    switches = np.flatnonzero(nodes.kind == CallKind.PROFILER)
    resumed = switches[trace.calls.effect[nodes.call[switches]] == Effect.STARTS_PROFILER]
    paused = np.r_[resumed, np.flatnonzero(np.isin(nodes.previous, np.setdiff1d(switches, resumed)))]
    taken[paused] = nodes.start[paused] - nodes.gap_start[paused]
    return taken


@dataclass
class GapActivity:
    function: Ints
    stack: Ints
    os_call: Ints
    os_wait: Ints
    os_time: Ints


def gap_activity(trace: Trace, nodes: Nodes) -> GapActivity:
    """The function with most samples in each gap, and the OS call that took most of it."""
    count, samples, os_calls = len(nodes), trace.samples, trace.os_calls
    activity = GapActivity(*(sparse_zeros(count, dtype) for dtype in (np.int32, np.int32, np.int32, np.int8, np.int64)))
    sampled = np.flatnonzero(samples.function)
    gap = _gap_at(nodes, samples.thread[sampled], samples.time[sampled])
    sampled, gap = sampled[gap >= 0], gap[gap >= 0]
    best, _ = _heaviest(gap, samples.function[sampled], np.ones(len(gap), np.int64))
    activity.function[gap[best]], activity.stack[gap[best]] = (
        samples.function[sampled[best]],
        samples.stack[sampled[best]],
    )
    gap = _gap_at(nodes, os_calls.thread, (os_calls.start + os_calls.end) // 2)
    os_calls, gap = os_calls.take(gap >= 0), gap[gap >= 0]
    best, time = _heaviest(
        gap, os_calls.name, shared(os_calls.start, os_calls.end, nodes.gap_start[gap], nodes.start[gap])
    )
    activity.os_call[gap[best]], activity.os_time[gap[best]] = os_calls.name[best], time
    activity.os_wait[gap[best]] = os_calls.waits_for[best]
    return activity


def region_functions(trace: Trace) -> Ints:
    """The function with most samples in each OpenMP region or, if it has none, in the regions of about its length."""
    regions, samples = trace.calls.take(trace.regions.call), trace.samples.take(trace.samples.function > 0)
    region = np.searchsorted(regions.start, samples.time, "right") - 1
    inside = samples.time <= pick(regions.end, region, NEVER)
    region, function, found = region[inside], samples.function[inside], np.zeros(len(regions), np.int32)
    for key in (np.log2(regions.duration + 1).astype(np.int64), np.arange(len(regions))):
        best, _ = _heaviest(key[region], function, np.ones(len(region), np.int64))
        row = find(key[region[best]], key)
        found[row >= 0] = function[best][row[row >= 0]]
    return found


def _gap_at(nodes: Nodes, thread: Ints, time: Ints) -> Ints:
    found = np.full(len(time), -1)
    for number, own in rows_by(thread).items():
        rows = np.flatnonzero(nodes.thread == number)
        gap = np.r_[rows, -1][np.searchsorted(nodes.start[rows], time[own])]
        found[own] = np.where(pick(nodes.gap_start, gap, 0) <= time[own], gap, -1)
    return found


def _heaviest(gap: Ints, name: Ints, weight: Ints) -> tuple[Ints, Ints]:
    """For each gap, a row with the name that weighs most in it, and that weight."""
    pair, firsts = group(gap, name)
    totals = total_by(pair, weight, len(firsts))
    which, gaps = group(gap[firsts])
    best = largest_by(which, totals, len(gaps))
    return firsts[best], totals[best]
