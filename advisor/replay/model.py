"""One rank's replay. A long window is cut into units of whole steps, and only some of them are replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from advisor.core.arrays import NEVER, Floats, Ints, Mask, is_sorted
from advisor.derive.events import EventIndex
from advisor.derive.timeline import Timeline
from advisor.replay.block import Block, build_block
from advisor.replay.edits import CUTS, Change, Edited
from advisor.replay.simulate import simulate

REPLAYED_WHOLE = 60_000  # calls and operations
_UNIT, _LARGEST_UNIT = 4_000, 30_000
_SPREAD_UNITS, _LONGEST_UNITS = 4, 3
_ALIKE = 1.3
Key = TypeVar("Key")


@dataclass
class Gains:
    """How much sooner the rank reaches each of its comms, and its end."""

    at_comms: Ints
    at_end: int


@dataclass
class _Plan:
    changes: list[Change]
    weight: Floats  # the matched time in each unit
    weight_before_comms: Floats


class Model(Generic[Key]):
    """Holds the sampled blocks and nothing else of the trace, so it is small enough to pass between processes."""

    def __init__(self, timeline: Timeline, events: EventIndex, plans: Mapping[Key, Sequence[Change]]) -> None:
        cuts = _unit_starts(timeline)
        units = _Units(timeline, events, cuts)
        self._comm_unit = units.comm_unit
        self._plans = {key: units.weigh(changes) for key, changes in plans.items()}
        lengths = np.diff(np.r_[timeline.window.host_start, cuts, timeline.window.host_end])
        chosen = _choose(lengths, [plan.weight for plan in self._plans.values()])
        edges, with_run_ups = np.r_[NEVER, cuts, -NEVER], [*chosen, *(unit - 1 for unit in chosen)]
        self._blocks = {unit: _with_run_up(timeline, edges, unit) for unit in chosen}
        self._lengths = lengths
        self.replayed_share = (
            float(lengths[chosen].sum() / max(lengths.sum(), 1)) if len(chosen) < len(lengths) else 1.0
        )
        for plan in self._plans.values():
            plan.changes = [units.trim(change, with_run_ups) for change in plan.changes]

    def unedited_errors(self) -> list[int]:
        """By how much each block misses its recorded end when nothing is changed. All are zero."""
        return [simulate(Edited(block, []))[0] for block in self._blocks.values()]

    def replay(self, keys: Sequence[Key]) -> Gains:
        """The gains of making all these changes at once."""
        plans = [self._plans[key] for key in keys if key in self._plans]
        changes = [change for plan in plans for change in plan.changes]
        gain, replayed_comms = np.zeros(len(self._lengths)), {}
        for unit, block in self._blocks.items():
            if any(plan.weight[unit] for plan in plans):
                gain[unit], replayed_comms[unit] = simulate(Edited(block, changes))
        if not replayed_comms:
            return Gains(np.zeros(len(self._comm_unit), np.int64), 0)
        weight = np.sum([plan.weight for plan in plans], axis=0)
        known = np.array(sorted(replayed_comms, key=lambda unit: weight[unit]))
        rate = _rates(weight, self._lengths, known, gain[known] / weight[known])
        gain = np.where(np.isin(np.arange(len(gain)), known), gain, rate * weight)
        gain_before, weight_before = np.cumsum(gain) - gain, np.cumsum(weight) - weight
        into_unit = np.sum([plan.weight_before_comms for plan in plans], axis=0) - weight_before[self._comm_unit]
        at_comms = gain_before[self._comm_unit] + rate[self._comm_unit] * into_unit
        for unit, gains in replayed_comms.items():
            comms = self._blocks[unit].comms
            own = self._comm_unit[comms] == unit
            at_comms[comms[own]] = gain_before[unit] + gains[own]
        return Gains(at_comms.astype(np.int64), int(gain.sum()))


def _with_run_up(timeline: Timeline, edges: Ints, unit: int) -> Block:
    """A unit and the step before it, as a fix there may let the host run ahead into the unit."""
    start = edges[unit]
    earlier = np.r_[edges[:unit], timeline.window.step_starts]
    times = [earlier[earlier < start].max(initial=NEVER), edges[unit + 1]]
    nodes, ops = (slice(*np.searchsorted(issued, times)) for issued in (timeline.nodes.start, timeline.ops.issued))
    return build_block(timeline, nodes, ops, start)


def _alike(weight: Floats, other: float) -> Mask:
    return (weight <= other * _ALIKE) & (other <= weight * _ALIKE)


def _rates(weight: Floats, length: Ints, known: Ints, rate: Floats) -> Floats:
    """Each unit gains at the rate of replayed ones that matched about as much time, and took about as long.

    So what a fix wins from one rare stall is not won again in the ordinary units. `known` rises by weight.
    """
    rates, by_length = np.zeros(len(weight)), np.argsort(length[known], kind="stable")
    for unit in known:
        peers = by_length[_alike(weight[known[by_length]], weight[unit])]
        nearness = np.interp(weight, weight[known], known == unit)
        rates += nearness * np.interp(length, length[known[peers]], rate[peers])
    return rates


def _unit_starts(timeline: Timeline) -> Ints:
    """The host times at which the second and later units start."""
    nodes, ops, steps = timeline.nodes.start, timeline.ops.issued, timeline.window.step_starts
    if len(nodes) + len(ops) <= REPLAYED_WHOLE:
        return np.empty(0, np.int64)

    def events_before(times: Ints) -> Ints:
        return np.searchsorted(nodes, times) + np.searchsorted(ops, times)

    usual = int(np.median(np.diff(events_before(steps)))) if len(steps) > 1 else 0
    cuts = steps[:: -(-_UNIT // max(usual, 1))][1:] if usual else steps[:0]
    # A giant step, or a window without steps, is cut by count.
    extra = max(nodes, ops, key=len)[::_UNIT][1:]
    sizes = np.diff(np.r_[0, events_before(cuts), len(nodes) + len(ops)])
    return np.unique(np.r_[cuts, extra[sizes[np.searchsorted(cuts, extra, "right")] > _LARGEST_UNIT]])


class _Units:
    def __init__(self, timeline: Timeline, events: EventIndex, cuts: Ints) -> None:
        self._events, self._count = events, len(cuts) + 1
        ids, comms = timeline.ids, timeline.all_comms
        kinds = ((0, timeline.calls.start), (ids.op, timeline.ops.issued), (ids.gap, timeline.nodes.start))
        self._id_cuts = np.concatenate([first + np.r_[0, np.searchsorted(times, cuts)] for first, times in kinds])
        self._comm_times = (
            np.where(comms.op >= 0, timeline.trace.ops.issued[comms.op], comms.start)
            if len(timeline.trace.ops)
            else comms.start
        )
        self.comm_unit = np.searchsorted(cuts, self._comm_times, "right")

    def _places(self, ids: Ints) -> Ints:
        """Where each unit's calls, then its operations, then its gaps begin among the sorted `ids`."""
        places: Ints = np.searchsorted(ids, self._id_cuts.astype(ids.dtype))
        return places

    def weigh(self, changes: Sequence[Change]) -> _Plan:
        changes = [change if is_sorted(change.ids) else change.only(np.argsort(change.ids)) for change in changes]
        weight, before_comms = np.zeros(self._count), np.zeros(len(self._comm_times))
        for change in changes:
            time = (change.amount if change.action in CUTS else self._events.duration(change.ids)) + 1.0
            if change.action == "scale":
                time *= np.abs(1 - change.amount) + 1e-9
            places = self._places(change.ids)
            filled = np.flatnonzero(np.diff(places, append=len(time)))
            weight += np.bincount(filled % self._count, np.add.reduceat(time, places[filled]), self._count)
            if len(before_comms):
                issued = self._events.issued(change.ids)
                order = np.argsort(issued, kind="stable")
                before_comms += np.r_[0, np.cumsum(time[order])][np.searchsorted(issued[order], self._comm_times)]
        return _Plan(changes, weight, before_comms)

    def trim(self, change: Change, chosen: list[int]) -> Change:
        def kept(ids: Ints) -> Mask:
            in_chosen = np.tile(np.isin(np.arange(self._count), chosen), 3)
            return np.repeat(in_chosen, np.diff(self._places(ids), append=len(ids)))

        spared = np.sort(change.spared)
        return replace(change.only(kept(change.ids)), spared=spared[kept(spared)])


def _choose(lengths: Ints, weights: list[Floats]) -> list[int]:
    """Units from short to long, the longest ones, and for each plan its heaviest and a typical one."""
    by_length = np.argsort(lengths, kind="stable")
    chosen = {*by_length[((np.arange(_SPREAD_UNITS) + 0.5) * len(lengths) / _SPREAD_UNITS).astype(int)].tolist()}
    longest = by_length[-_LONGEST_UNITS:]
    chosen.update(longest[lengths[longest] > _ALIKE * np.median(lengths)].tolist())
    for weight in weights:
        matched = np.sort(weight[weight > 0])
        for wanted in matched[[len(matched) // 2, -1]] if len(matched) else ():
            peers = by_length[_alike(weight[by_length], wanted)].tolist()
            # The longest of them may hold a stall, and so cannot stand for the rest.
            if chosen.isdisjoint(peers[: len(peers) * 3 // 4 + 1]):
                chosen.add(peers[(len(peers) - 1) // 2])
    return sorted(chosen)
