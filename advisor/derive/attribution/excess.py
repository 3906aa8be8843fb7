"""Shares extra time out among the events that caused it, as for a rank's lateness."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Columns, Floats, Ints, Mask, pick
from advisor.core.groups import group, largest_by, median_by, total_by
from advisor.trace import Events

_CLEARLY_LESS, _MATERIAL = 0.9, 0.1


@dataclass
class Activities(Events):
    """Gaps, calls and GPU operations in one table. `time` is the part of each that can hold the run up."""

    event: Ints
    time: Ints
    label: Ints  # equal for events that do the same thing
    on_gpu: Mask


@dataclass
class Excess(Columns):
    owner: Ints  # the comm or the step
    event: Ints
    time: Ints

    def totals(self, owners: int) -> Ints:
        return total_by(self.owner, self.time, owners)

    def culprits(self, owners: int, label: Ints) -> Ints:
        """For each owner, the longest event of the label that has most of its excess; -1 if it has none."""
        pair, firsts = group(self.owner, label)
        best = largest_by(self.owner[firsts], total_by(pair, self.time, len(firsts)), owners)
        return pick(self.event[largest_by(pair, self.time, len(firsts))], best, -1)


def share_out(owner: Ints, amount: Ints, layers: list[Ints]) -> Ints:
    """Give each owner's amount to its events: in proportion to the first layer's room, then the next one's."""
    given = np.zeros(len(owner), np.int64)
    for layer in layers:
        room = np.maximum(layer - given, 0)
        left = amount - total_by(owner, given, len(amount))
        given += (room * np.minimum(1, left / np.maximum(total_by(owner, room, len(amount)), 1))[owner]).astype(
            np.int64
        )
    return given


def cause_of_lateness(work: Activities, usual_share: Floats, since: Ints, arrival: Ints, late: Ints) -> Excess:
    """`usual_share` is how much of each event's time the other ranks spend on the same."""
    late_comms = np.flatnonzero(late)
    owner = np.r_[late_comms, -1][np.searchsorted(arrival[late_comms], work.end)]
    inside = (owner >= 0) & (work.end > since[owner])
    labels, firsts = group(work.label)
    own_usual = median_by(labels, work.time, len(firsts))[labels][inside]
    work, owner, usual_share = work.take(inside), owner[inside], usual_share[inside]
    time = np.minimum(work.time, work.end - since[owner])
    # Small differences from the usual are everywhere, and would dilute the cause.
    beyond_peers = (time * np.where(usual_share < _CLEARLY_LESS, 1 - usual_share, 0)).astype(np.int64)
    beyond_own = np.where(time - own_usual >= _MATERIAL * late[owner], time - own_usual, 0)
    on_host = time * ~work.on_gpu
    long_on_host = on_host * (time >= _MATERIAL * late[owner])
    given = share_out(owner, late, [beyond_peers, beyond_own, long_on_host, on_host, time])
    return Excess(owner, work.event, given).take(given > 0)
