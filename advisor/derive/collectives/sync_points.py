"""Who waited for whom: the one place where the summaries of ranks meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Ints, Mask, largest_by, total_by
from advisor.derive.collectives.comms import CommKind, Lateness, Peers, Survey
from advisor.derive.collectives.pairing import AllComms


@dataclass
class SyncPoints:
    """Points that some comms cannot pass before others have started, in order of time.

    The seats of meeting `m` are the rows `first[m]:first[m + 1]` of the other columns.
    """

    first: Ints
    comm: Ints  # numbered through all ranks
    slack: Ints  # how long before the last one it started
    held: Mask  # whether it had to wait for all the others
    shift: Ints  # for each rank, what puts its times on the first rank's clock


def meet(surveys: Sequence[Survey], complete: bool) -> tuple[list[Peers], SyncPoints]:
    run = AllComms(surveys)
    comms = run.comms
    lateness = Lateness.unknown(len(comms))
    seats = [_messages(run, lateness), *(_collectives(run, rounds, lateness) for rounds in run.collectives())]
    numbers = np.cumsum([0, *(int(meeting.max(initial=-1)) + 1 for meeting, _, _ in seats)])
    meeting = np.concatenate([part[0] + offset for part, offset in zip(seats, numbers, strict=False)])
    comm, held = np.concatenate([part[1] for part in seats]), np.concatenate([part[2] for part in seats])
    last = comm[largest_by(meeting, comms.start[comm], int(numbers[-1]))][meeting]
    slack = comms.start[last] - comms.start[comm]
    held &= comms.end[comm] + run.tolerance >= comms.start[last]
    ranks = np.array([-1 if survey.rank is None else survey.rank for survey in surveys])
    lateness.wait[comm] = 0
    waited = held & (slack > run.tolerance)
    lateness.wait[comm[waited]] = np.minimum(slack, comms.duration[comm])[waited]
    lateness.awaited[comm[waited]] = ranks[run.member[last[waited]]]
    _discount_inherited_lateness(run, lateness)
    lateness.late[(lateness.late <= run.tolerance) | (not complete)] = 0
    order = np.lexsort((meeting, comms.start[last]))
    first = np.flatnonzero(np.r_[True, np.diff(meeting[order]) != 0, True]) if len(order) else np.zeros(1, np.int64)
    usual = _usual_on_other_ranks(surveys)
    peers = [
        Peers(survey.rank, len(surveys), lateness.take(slice(*run.first[member : member + 2])), usual[member], complete)
        for member, survey in enumerate(surveys)
    ]
    return peers, SyncPoints(first, comm[order], slack[order], held[order], run.shift)


def _collectives(run: AllComms, rounds: Ints, lateness: Lateness) -> tuple[Ints, Ints, Mask]:
    """A rank is late by how long after the median of the others it came, if they were still waiting."""
    count, size = rounds.shape
    arrival = run.comms.start[rounds]
    ordered = np.sort(arrival, axis=1)
    lower, upper = ordered[:, [(size - 2) // 2]], ordered[:, [(size - 1) // 2]]
    stayed = (
        np.median(run.comms.duration[rounds], axis=1, keepdims=True)
        if size > 2
        else run.comms.duration[rounds][:, ::-1]
    )
    late = np.where(arrival > upper, arrival - (lower + upper) // 2, 0)
    rooted = run.comms.kind[rounds] == CommKind.ROOTED
    lateness.late[rounds] = np.where(rooted, np.minimum(late, stayed), late)
    return np.repeat(np.arange(count), size), rounds.ravel(), np.ones(rounds.size, bool)


def _messages(run: AllComms, lateness: Lateness) -> tuple[Ints, Ints, Mask]:
    waiter, source = run.messages()
    waiters, meeting = np.unique(waiter, return_inverse=True)
    # A rank with no GPU that waits for one with a GPU has another role, and is no measure for it.
    has_gpu = np.array([survey.has_gpu for survey in run.surveys])[run.member]
    alike = has_gpu[waiter] == has_gpu[source]
    np.maximum.at(lateness.late, source[alike], (run.comms.start[source] - run.comms.start[waiter])[alike])
    held = np.arange(len(waiters) + len(source)) < len(waiters)
    return np.r_[np.arange(len(waiters)), meeting], np.r_[waiters, source], held


def _discount_inherited_lateness(run: AllComms, lateness: Lateness) -> None:
    """A sender that waits as much as the others do only passes a delay on, or takes turns with them."""
    waits = np.maximum(lateness.wait, 0)
    if not waits.any():
        return
    # A few waits at start-up can outweigh all the steps.
    waits = np.minimum(waits, np.percentile(waits[waits > 0], 90, method="lower"))
    totals = total_by(run.member, waits, len(run.surveys))
    own_fault = np.clip(1 - totals / max(np.median(np.sort(totals)[1:]), 1), 0, 1)
    point_to_point = run.comms.kind >= CommKind.SEND
    lateness.late[point_to_point] = (lateness.late * own_fault[run.member])[point_to_point]


def _usual_on_other_ranks(surveys: Sequence[Survey]) -> list[dict[str, float]]:
    durations: dict[str, list[int]] = {}
    for survey in surveys:
        for name, duration in survey.usual.items():
            durations.setdefault(name, []).append(duration)
    # What most ranks lack is all extra on those that have it.
    usual = {
        name: sorted(found)[(len(found) - 1) // 2] if 2 * len(found) > len(surveys) else 0
        for name, found in durations.items()
    }
    return [{name: usual[name] / max(own, 1) for name, own in survey.usual.items()} for survey in surveys]
