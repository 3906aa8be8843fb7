"""Joins the ranks' gains into the run's: a rank that comes sooner helps only until another is the last."""

from collections.abc import Sequence

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.derive.collectives.sync_points import SyncPoints
from advisor.replay.model import Gains


def run_savings(
    gains: Sequence[Sequence[Gains]],
    sync_points: SyncPoints | None,
    in_window: Sequence[Mask],
    exposed: Sequence[Mask],
    ends: Ints,
) -> Ints:
    """The saving of each scenario. `gains` has a row for each rank; `ends` is when each one's window ends."""
    at_end = np.array([[one.at_end for one in rank] for rank in gains], np.int64)
    if sync_points is not None and len(sync_points.comm):
        at_comms = np.concatenate([np.array([one.at_comms for one in rank], np.int64).T for rank in gains])
        member = np.repeat(np.arange(len(gains)), [len(mask) for mask in in_window])
        at_end += _pass_on(
            at_comms, member, sync_points, np.concatenate(in_window), np.concatenate(exposed), len(gains)
        )
    savings: Ints = (at_end + (ends.max() - ends)[:, None]).min(axis=0)
    return savings


def _pass_on(at_comms: Ints, member: Ints, sync_points: SyncPoints, in_window: Mask, exposed: Mask, ranks: int) -> Ints:
    """What each rank wins or loses through the others, beyond its own gains."""
    meeting = np.repeat(np.arange(len(sync_points.first) - 1), np.diff(sync_points.first))
    counted = np.bincount(meeting, ~in_window[sync_points.comm]) == 0
    # Communication that runs beside kernels does not hold its rank.
    held = sync_points.held & exposed[sync_points.comm] & counted[meeting]
    if counted.any() and (np.bincount(meeting, held)[counted] == ranks).all():
        return _pass_on_in_lockstep(at_comms, sync_points, counted[meeting], ranks)
    holds = np.unique(sync_points.comm[held])

    def last_hold_before(comms: Ints, members: Ints) -> Ints:
        earlier = np.r_[holds, -1][np.searchsorted(holds, comms) - 1]
        return np.where((earlier >= 0) & (member[earlier] == members), earlier, -1)

    previous = last_hold_before(sync_points.comm, member[sync_points.comm])
    carried = np.zeros((len(at_comms) + 1, at_comms.shape[1]), np.int64)  # The last row stays zero.
    for number in np.flatnonzero(np.bincount(meeting, held)).tolist():
        seats = slice(sync_points.first[number], sync_points.first[number + 1])
        comms = sync_points.comm[seats]
        sooner = (at_comms[comms] + carried[previous[seats]] + sync_points.slack[seats, None]).min(axis=0)
        carried[comms[held[seats]]] = sooner - at_comms[comms[held[seats]]]
    every_rank = np.arange(ranks)
    passed_on: Ints = carried[last_hold_before(np.searchsorted(member, every_rank, "right"), every_rank)]
    return passed_on


def _pass_on_in_lockstep(at_comms: Ints, sync_points: SyncPoints, seats: Mask, ranks: int) -> Ints:
    """Where every meeting holds every rank, each stretch gains what its slowest rank does, with no loop."""
    comms, slack = sync_points.comm[seats].reshape(-1, ranks), sync_points.slack[seats].reshape(-1, ranks)
    by_rank = np.argsort(comms, axis=1)
    comms, slack = np.take_along_axis(comms, by_rank, 1), np.take_along_axis(slack, by_rank, 1)
    won = [(np.diff(gains[comms], axis=0, prepend=0) + slack).min(axis=1).sum() for gains in at_comms.T]
    passed_on: Ints = np.array(won) - at_comms[comms[-1]]
    return passed_on
