"""Finds the steps of a program that marks none, from the order of its calls."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Ints, group, order_by, pick
from advisor.derive.dependencies.threads import Threads, kind_is
from advisor.trace import CallKind, Trace

FEWEST_STEPS = 3
_ENOUGH_STEPS = 5
_LONG_REGION_NS = 1_000_000
_RAREST_TRIED, _MOST_TIMES_PER_STEP = 64, 4
_REGULAR_SHARE, _LENGTH_TOLERANCE = 0.7, 0.1


@dataclass(frozen=True)
class _Beat:
    marks: Ints  # places in the sequence of calls
    period: float
    once_a_step: bool

    @property
    def reach(self) -> float:
        return float(self.marks[-1] - self.marks[0]) + self.period


def infer_steps(trace: Trace, threads: Threads, start: int, end: int) -> tuple[Ints, int] | None:
    """The host times at which steps start, and the time at which the last ends."""
    calls = trace.calls
    first, last = np.searchsorted(calls.start, [start, end])
    paces = kind_is(
        calls, CallKind.LAUNCH, CallKind.COPY, CallKind.MEMSET, CallKind.SYNC, CallKind.MPI, CallKind.OPENMP
    )
    rows = np.flatnonzero((threads.team[first:last] == 0) & paces[first:last]) + first
    tokens = _tokens(trace)[rows]
    computed = np.r_[0, np.cumsum(trace.ops.kernel_time)][np.searchsorted(trace.ops.issued, calls.start[rows])]
    marks = _slowest_beat(tokens, computed)
    if marks is None:
        return None
    edges = marks + _steps_end_after(tokens, marks)
    period = edges[1] - edges[0]
    whole_first_step = (
        edges[0] >= period and np.mean(tokens[edges[0] - period : edges[0]] == tokens[edges[0] : edges[1]]) > 0.9
    )
    edges = np.r_[edges[0] - period, edges] if whole_first_step else edges
    if len(edges) <= FEWEST_STEPS:
        return None
    # A step starts when the last call of the one before returns, so it holds the host work that leads up to it.
    starts = calls.end[rows[edges[:-1] - 1]]
    lead = calls.start[rows[edges[1:-1]]] - starts[1:]
    earliest = max(start, int(starts[0])) if edges[0] else start
    usual_start = calls.start[rows[edges[0]]] - int(np.median(lead))
    starts[0] = max(earliest, usual_start)
    if len(starts) > FEWEST_STEPS and starts[0] - usual_start > _LENGTH_TOLERANCE * np.median(np.diff(starts)):
        starts = starts[1:]  # The first one's host work was not recorded.
    return np.maximum.accumulate(starts), int(calls.end[rows[edges[-1] - 1]])


def _tokens(trace: Trace) -> Ints:
    """What each call did: the operation that it launched, or else its own name."""
    ops, tokens = trace.ops, trace.calls.name.astype(np.int64)
    what = np.where(ops.config >= 0, pick(trace.configs.full_name, ops.config, 0), ops.name).astype(np.int64)
    sized = np.flatnonzero(ops.bytes)
    what[sized] |= np.log2(np.abs(ops.bytes[sized])).astype(np.int64) << 32
    launched = ops.call >= 0
    tokens[ops.call[launched]] = what[launched]
    # OpenMP regions have no names, so their length has to tell them apart.
    regions = trace.regions.call
    tokens[regions[trace.calls.end[regions] - trace.calls.start[regions] > _LONG_REGION_NS]] = -1
    return tokens


def _slowest_beat(tokens: Ints, computed: Ints) -> Ints | None:
    """The places of the rarest token that recurs evenly through most of the sequence.

    `computed` is the kernel time issued before each token: a loop that loads a model has many calls and none of that.
    """
    kinds, _ = group(tokens)
    counts = np.bincount(kinds)
    ends, order = np.cumsum(counts), order_by(kinds)
    tried = [kind for kind in np.argsort(counts, kind="stable") if counts[kind] >= FEWEST_STEPS][:_RAREST_TRIED]
    beats = []
    for kind in tried:
        places = order[ends[kind] - counts[kind] : ends[kind]]
        for stride in range(1, _MOST_TIMES_PER_STEP + 1):
            if (marks := _regular_part(places[::-stride][::-1])) is not None:
                beats.append(_Beat(marks, float(np.median(np.diff(marks))), once_a_step=stride == 1))
                break
    held = [computed[beat.marks[-1]] - computed[beat.marks[0]] for beat in beats]
    beats = [beat for beat, time in zip(beats, held, strict=True) if time >= 0.3 * max(held)]
    most = max((beat.reach for beat in beats), default=0)
    wide = [beat for beat in beats if beat.reach >= 0.8 * most]
    best = max(
        wide,
        key=lambda beat: (beat.once_a_step, len(beat.marks) >= _ENOUGH_STEPS, beat.period, len(beat.marks)),
        default=None,
    )
    return best.marks if best else None


def _regular_part(places: Ints) -> Ints | None:
    if len(places) < FEWEST_STEPS:
        return None
    lengths = np.diff(places)
    usual = np.median(lengths)
    even = np.flatnonzero(np.abs(lengths - usual) <= _LENGTH_TOLERANCE * usual)
    if len(even) < FEWEST_STEPS - 1 or len(even) < _REGULAR_SHARE * (even[-1] - even[0] + 1):
        return None
    marks = places[even[0] : even[-1] + 2]
    # Even beats between long uneven ones are an inner loop, or chance.
    return marks if lengths[even].sum() >= 0.5 * (marks[-1] - marks[0]) else None


def _steps_end_after(tokens: Ints, marks: Ints) -> int:
    """How many tokens from a mark its step ends: the last step stops repeating the one before just there."""
    last = tokens[marks[-1] : 2 * marks[-1] - marks[-2]]
    differs = np.flatnonzero(last != tokens[marks[-2] : marks[-2] + len(last)])
    return int(min(differs[0] if len(differs) else len(last), np.diff(marks).max()))
