"""Leaves out rows whose times cannot be true. One such row would otherwise become the largest finding."""

from dataclasses import replace

import numpy as np

from advisor.core.arrays import NEVER, Ints, Mask, marked, pick
from advisor.core.groups import previous_by
from advisor.core.text import plural
from advisor.trace import CallKind, Scope, Trace

_BEYOND_SKEW_NS = 1_000_000
_MOST_ROWS, _MOST_SHARE = 3, 0.01  # More than this is a clock that is off, and no broken row.


def drop_impossible_rows(trace: Trace) -> None:
    ops, calls = trace.ops, trace.calls
    overlong, wrong = (
        _few(_outlasts_its_thread(trace)),
        _few(_starts_before_its_call(trace) | _outlasts_its_stream(trace)),
    )
    if not len(overlong) and not len(wrong):
        return
    calls.end[overlong] = calls.start[overlong]
    calls.kind[ops.call[wrong][ops.call[wrong] >= 0]] = CallKind.OTHER
    trace.ops = ops.take(np.delete(np.arange(len(ops)), wrong))
    for name in ("collectives", "migrations"):
        about_ops = getattr(trace, name)
        kept = about_ops.take(~np.isin(about_ops.op, wrong))
        setattr(trace, name, replace(kept, op=kept.op - np.searchsorted(wrong, kept.op)))
    trace.lost_rows = len(overlong) + len(wrong)
    trace.warnings.append(
        f"Left out {plural(trace.lost_rows, 'event')} with times that the work around shows to be wrong."
    )


def _few(found: Mask) -> Ints:
    rows = np.flatnonzero(found)
    return rows if len(rows) <= max(_MOST_ROWS, _MOST_SHARE * len(found)) else rows[:0]


def _starts_before_its_call(trace: Trace) -> Mask:
    early: Mask = trace.ops.start < trace.ops.issued - _BEYOND_SKEW_NS
    return early


def _outlasts_its_stream(trace: Trace) -> Mask:
    """It ends long after the next operation of its stream has, or after a sync of its whole GPU."""
    ops, calls, wrong = trace.ops, trace.calls, np.zeros(len(trace.ops), bool)
    previous = previous_by(ops.stream)
    overtakes = np.flatnonzero(pick(ops.end, previous, NEVER) > ops.end + _BEYOND_SKEW_NS)
    # The nodes of a graph, and work that two threads issue at once, may be listed in another order than they ran.
    overtakes = overtakes[
        ~ops.in_graph[overtakes] & (ops.issued[previous[overtakes]] < ops.issued[overtakes] - _BEYOND_SKEW_NS // 1000)
    ]
    threads = (pick(calls.thread, ops.call[rows], -1) for rows in (overtakes, previous[overtakes]))
    wrong[
        previous[
            overtakes[
                np.equal(*threads)
                & (ops.call[overtakes] >= 0)
                & (ops.start[overtakes] >= ops.issued[overtakes] - _BEYOND_SKEW_NS)
            ]
        ]
    ] = True
    if len(trace.gpus) == 1:
        syncs = calls.take(np.flatnonzero((calls.kind == CallKind.SYNC) & (calls.scope == Scope.DEVICE)))
        last = np.flatnonzero(~marked(previous, len(ops)))
        wrong[last] |= (
            ops.end[last]
            > np.r_[syncs.end, -NEVER][np.searchsorted(syncs.start, ops.issued[last], "right")] + _BEYOND_SKEW_NS
        )
    return wrong


def _outlasts_its_thread(trace: Trace) -> Mask:
    """A call may hold others, but none that do what it does."""
    calls, wrong = trace.calls, np.zeros(len(trace.calls), bool)
    for row in np.flatnonzero(calls.end[:-1] > calls.end[1:] + _BEYOND_SKEW_NS)[:1000] if len(calls) else ():
        inside = calls.take(slice(row + 1, np.searchsorted(calls.start, calls.end[row] - _BEYOND_SKEW_NS)))
        is_simple = CallKind.LAUNCH <= calls.kind[row] <= CallKind.SYNC
        wrong[row] = (
            is_simple
            and ((inside.name[:10_000] == calls.name[row]) & (inside.thread[:10_000] == calls.thread[row])).any()
        )
    return wrong
