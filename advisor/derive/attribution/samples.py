"""Names calls and gaps by the samples that hit them. One without a sample takes the name of a similar one."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Columns, Ints, pick
from advisor.core.groups import group, rows_by
from advisor.trace import Trace


@dataclass
class SampledCode(Columns):
    function: Ints
    stack: Ints


def places_in_the_program(trace: Trace, time: Ints, *more: Ints) -> Ints:
    """Equal for moments between the same operations, which the same code most likely issued."""
    ops = trace.ops
    what = np.pad(np.where(ops.config >= 0, ops.config + len(trace.names), ops.name), 2)
    following = np.searchsorted(ops.issued, time)
    return group(*(what[following + shift] for shift in range(4)), *more)[0]


def like_their_kind(sampled: SampledCode, place: Ints) -> SampledCode:
    """Those without a sample take turns among the samples of their place, so all keep their proportions."""
    hit = np.flatnonzero(sampled.function)
    hit = hit[np.argsort(place[hit], kind="stable")]
    count = np.bincount(place[hit], minlength=int(place.max(initial=0)) + 1)
    missed = np.flatnonzero((sampled.function == 0) & (count[place] > 0))
    row = np.arange(len(place))
    row[missed] = hit[(np.cumsum(count) - count)[place[missed]] + np.arange(len(missed)) % count[place[missed]]]
    return sampled.take(row)


def sampled_calls(trace: Trace) -> SampledCode:
    calls, samples = trace.calls, trace.samples.take(trace.samples.function > 0)
    found = SampledCode(np.zeros(len(calls), np.int32), np.zeros(len(calls), np.int32))
    for thread, own in rows_by(samples.thread).items():
        rows = np.flatnonzero(calls.thread == thread)
        call = pick(rows, np.searchsorted(calls.start[rows], samples.time[own], "right") - 1, -1)
        inside = (call >= 0) & (samples.time[own] <= pick(calls.end, call, 0))
        found.function[call[inside]], found.stack[call[inside]] = (
            samples.function[own[inside]],
            samples.stack[own[inside]],
        )
    if not (found.function.any() and len(trace.ops)):
        return found
    return like_their_kind(found, places_in_the_program(trace, calls.start, calls.name))
