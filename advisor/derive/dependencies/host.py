"""The host's side of the window: the calls that replay follows, and the gap before each."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Ints, Mask, pick, previous_by, running_argmax
from advisor.derive.dependencies.lanes import Lanes
from advisor.derive.steps.window import Window
from advisor.trace import CallKind, Events, Trace

_SLEEP_NS, _WAKE_UP_NS = 100_000, 300_000


@dataclass
class Nodes(Events):
    """The last node is no call: it marks the end of the window on lane 0, so that the last gap has an end."""

    call: Ints
    kind: Ints
    thread: Ints
    lane: Ints
    previous: Ints
    gap_start: Ints
    woken_by: Ints  # a node of another lane whose end the gap waits for

    @property
    def gap(self) -> Ints:
        return self.start - self.gap_start


def host_nodes(trace: Trace, lanes: Lanes, window: Window, rows: slice) -> Nodes:
    calls = trace.calls
    call = (np.flatnonzero(lanes.lane[rows] >= 0) + rows.start).astype(np.int32)
    lane = np.append(lanes.lane[call], np.int32(0))
    previous = previous_by(lane)
    last = call[previous[-1]] if previous[-1] >= 0 else -1
    closing = max(window.host_end, int(calls.end[last]) if last >= 0 else window.host_end)
    start, end = np.append(calls.start[call], closing), np.append(calls.end[call], closing)
    gap_start = pick(end, previous, window.host_start)
    # A call that began before the window may reach into it.
    if len(earlier := np.flatnonzero(lanes.lane[: rows.start] == 0)[-1:]):
        opening = np.flatnonzero((previous < 0) & (lane == 0))
        gap_start[opening] = np.maximum(gap_start[opening], calls.end[earlier])
    thread = np.append(calls.thread[call], calls.thread[last] if last >= 0 else lanes.main_threads[:1] or [0])
    kind = np.append(calls.kind[call], np.int8(CallKind.OTHER))
    nodes = Nodes(
        start,
        end,
        np.append(call, np.int32(-1)),
        kind,
        thread,
        lane,
        previous,
        np.minimum(gap_start, start),
        np.full(len(lane), -1, np.int32),
    )
    if lane.any():
        _find_hand_overs(nodes, lanes.leading)
    return nodes


def _find_hand_overs(nodes: Nodes, leading: Mask) -> None:
    """A thread that wakes just after another has gone quiet was waiting for it. Minor lanes always are."""
    leaders = np.flatnonzero(leading[nodes.lane[:-1]])
    by_end = leaders[np.argsort(nodes.end[leaders], kind="stable")]
    latest = pick(by_end, np.searchsorted(nodes.end[by_end], nodes.start, "right") - 1, -1)
    next_gap = np.full(len(nodes), _SLEEP_NS)
    next_gap[nodes.previous[nodes.previous >= 0]] = nodes.gap[nodes.previous >= 0]
    possible = (latest >= 0) & (latest < np.arange(len(nodes))) & (nodes.lane[latest] != nodes.lane)
    woken = (nodes.gap >= _SLEEP_NS) & (nodes.end[latest] > nodes.gap_start) & (next_gap[latest] >= _SLEEP_NS)
    woken &= (nodes.start - nodes.end[latest] < _WAKE_UP_NS) | (nodes.previous < 0)
    nodes.woken_by = np.where(possible & (woken | ~leading[nodes.lane]), latest, -1).astype(np.int32)
    if len(leaders) and nodes.lane[last := leaders[running_argmax(nodes.end[leaders])[-1]]] != 0:
        nodes.woken_by[-1] = last
