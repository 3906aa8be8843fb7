"""Names calls and gaps by the samples that hit them. One without a sample takes the name of a similar one."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Columns, Ints, Mask, pick
from advisor.core.groups import group, rows_by
from advisor.derive.dependencies.host import HostCalls
from advisor.trace import Trace
from advisor.trace.names import Names

_FRAME_SEPARATOR = " < "
_RESERVED = re.compile(r"__[a-z][\w@.]*")
_MOST_SAMPLES_READ = 256  # This many from one gap give each share to within a few percent.
_MANY_SAMPLES = 20  # By chance alone, calls that are due so many would hardly ever get fewer than five.
_FEWEST_LENDERS = 5  # Fewer hits may agree by chance, and each would stand for dozens of rows.


@dataclass
class SampledCode(Columns):
    function: Ints
    stack: Ints


def _places_in_the_program(trace: Trace, time: Ints, *more: Ints) -> Ints:
    """Returns the same number for moments between the same operations, which most likely lie in the same code."""
    ops = trace.ops
    what = np.pad(np.where(ops.config >= 0, ops.config + len(trace.names), ops.name), 2)
    following = np.searchsorted(ops.issued, time)
    return group(*(what[following + shift] for shift in range(4)), *more)[0]


def _like_their_kind(sampled: SampledCode, is_hit: Mask, place: Ints, kind: Ints) -> SampledCode:
    """Rows without a sample take turns among the samples of their place, so all keep their proportions.

    A kind of row that only a few samples have hit lends none.
    """
    hit = np.flatnonzero(is_hit)
    hit = hit[np.bincount(kind[hit])[kind[hit]] >= _FEWEST_LENDERS]
    hit = hit[np.argsort(place[hit], kind="stable")]
    count = np.bincount(place[hit], minlength=int(place.max(initial=0)) + 1)
    missed = np.flatnonzero(~is_hit & (count[place] > 0))
    row = np.arange(len(place))
    row[missed] = hit[(np.cumsum(count) - count)[place[missed]] + np.arange(len(missed)) % count[place[missed]]]
    return sampled.take(row)


def sampled_calls(trace: Trace) -> SampledCode:
    calls, samples = trace.calls, trace.samples
    found = SampledCode(np.zeros(len(calls), np.int32), np.zeros(len(calls), np.int32))
    is_hit = np.zeros(len(calls), bool)  # Samples without a name count too.
    for thread, own in rows_by(samples.thread).items():
        rows = np.flatnonzero(calls.thread == thread)
        call = pick(rows, np.searchsorted(calls.start[rows], samples.time[own], "right") - 1, -1)
        inside = (call >= 0) & (samples.time[own] <= pick(calls.end, call, 0))
        is_hit[call[inside]] = True
        found.function[call[inside]], found.stack[call[inside]] = (
            samples.function[own[inside]],
            samples.stack[own[inside]],
        )
    # A reserved name, such as __pthread_mutex_lock, is the C library's work inside the call, and not its caller.
    inner = [code for code in np.unique(found.function).tolist() if _RESERVED.fullmatch(trace.names[code])]
    found.function[np.isin(found.function, inner)] = 0
    if not (found.function.any() and len(trace.ops)):
        return found
    found = _like_their_kind(found, is_hit, _places_in_the_program(trace, calls.start, calls.name), calls.name)
    _name_the_unreachable(trace, found.function, is_hit)
    return found


def _name_the_unreachable(trace: Trace, function: Ints, is_hit: Mask) -> None:
    """Gives a call that no sample can hit the line of the calls on both sides of it, if they are close and agree.

    A sampler in Python cannot run while a call holds Python's lock, as the read in `counts[index] += 1` does. Such
    calls take the time of many samples, and get none.
    """
    calls, period = trace.calls, _sampling_period(trace)
    hits, time = (np.bincount(calls.name, weight) for weight in (is_hit, calls.duration))
    is_unreachable = ((hits < _FEWEST_LENDERS) & (time / period > _MANY_SAMPLES))[calls.name] & (function == 0)
    if not is_unreachable.any():
        return
    is_a_line = trace.names.map(function, trace.names.frames.__contains__, bool)
    for own in rows_by(calls.thread).values():
        named, unnamed = own[is_a_line[own]], own[is_unreachable[own]]
        after = np.searchsorted(named, unnamed)
        is_between = (after > 0) & (after < len(named))
        last, following = named[after[is_between] - 1], named[after[is_between]]
        same = (function[last] == function[following]) & (calls.start[following] - calls.end[last] < period)
        function[unnamed[is_between][same]] = function[last[same]]


def sampled_gaps(trace: Trace, host_calls: HostCalls, gap_of_sample: Ints) -> SampledCode:
    """Names each gap by what its own samples agree on. Only a gap too short to be hit borrows from its like."""
    samples, count = trace.samples, len(host_calls)
    found = SampledCode(np.zeros(count, np.int32), np.zeros(count, np.int32))
    inside = np.flatnonzero(gap_of_sample >= 0)
    hits = np.bincount(gap_of_sample[inside], minlength=count)
    due = host_calls.gap // _sampling_period(trace)
    found.function[gap_of_sample[inside]] = samples.function[inside]
    found.stack[gap_of_sample[inside]] = samples.stack[inside]
    several = inside[hits[gap_of_sample[inside]] > 1]
    for gap, own in rows_by(gap_of_sample[several]).items():
        rows = several[own[:: len(own) // _MOST_SAMPLES_READ + 1]]
        found.function[gap] = _main_function(trace.names, samples.function[rows])
        found.stack[gap] = _common_stack(trace.names, samples.stack[rows])
    # A blocked thread gets no CPU samples, so the few that it has do not show where its time went.
    found.function[4 * hits < due] = 0
    if not len(trace.ops):
        return found
    place = _places_in_the_program(trace, host_calls.start, np.log2(host_calls.gap + 1).astype(np.int8))
    borrowed, may_borrow = (
        _like_their_kind(found, found.function > 0, place, np.zeros_like(place)),
        (hits == 0) & (due < 4),
    )
    return SampledCode(
        np.where(may_borrow, borrowed.function, found.function), np.where(may_borrow, borrowed.stack, found.stack)
    )


def _sampling_period(trace: Trace) -> int:
    samples = trace.samples
    intervals = np.concatenate([np.diff(samples.time[own]) for own in rows_by(samples.thread).values()])
    return max(int(np.median(intervals)), 1) if len(intervals) else np.iinfo(np.int64).max


def _without_line(frame: str) -> str:
    return frame.rpartition(":")[0] if ".py:" in frame else frame


def _main_function(names: Names, functions: Ints) -> int:
    """Returns the busiest line of the function that has a third of the samples, the unnamed ones included, or 0."""
    lines = Counter(functions[functions > 0].tolist())
    totals: Counter[str] = Counter()
    for code, hits in lines.items():
        totals[_without_line(names[code])] += hits
    for function, hits in totals.most_common(1):
        if 3 * hits >= len(functions):
            return int(next(code for code, _ in lines.most_common() if _without_line(names[code]) == function))
    return 0


def _common_stack(names: Names, stacks: Ints) -> int:
    """Returns the frames that at least half of the samples have, innermost first.

    With `pad < tokenize < encode` in one sample and `linear < forward < encode` in four, the first has no say.
    """
    hits = Counter(stacks.tolist())
    frames = {code: names[code].split(_FRAME_SEPARATOR) for code in hits}
    functions = {code: set(map(_without_line, own)) for code, own in frames.items()}
    totals: Counter[str] = Counter()
    for code, own in functions.items():
        totals.update(dict.fromkeys(own, hits[code]))
    common = {function for function, total in totals.items() if function and 2 * total >= len(stacks)}
    typical = max(hits, key=lambda code: (len(functions[code] & common), hits[code]))
    return names.code(_FRAME_SEPARATOR.join(frame for frame in frames[typical] if _without_line(frame) in common))
