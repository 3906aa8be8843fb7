"""Who waited for whom: the one place where the summaries of ranks meet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advisor.core.arrays import Ints, group, largest_by, previous_by, rows_by, total_by
from advisor.derive.collectives.comms import Lateness, Parallelism, Peers, Survey
from advisor.derive.collectives.groups import parallelism_of, rank_totals, usual_transfers
from advisor.derive.collectives.pairing import AllComms
from advisor.derive.collectives.sync_points import SyncPoints
from advisor.trace import CommKind


def meet(run: AllComms, complete: bool) -> tuple[list[Peers], SyncPoints]:
    comms, surveys = run.comms, run.surveys
    lateness = Lateness.unknown(len(comms))
    all_rounds = list(run.collectives())
    parts = [_messages(run, lateness), *(_collectives(run, rounds, lateness) for rounds in all_rounds)]
    numbers = np.cumsum([0, *(int(part.point.max(initial=-1)) + 1 for part in parts)])
    points = SyncPoints.join(
        [replace(part, point=part.point + first) for part, first in zip(parts, numbers, strict=False)]
    )
    comm = points.comm
    last = comm[largest_by(points.point, comms.start[comm], int(numbers[-1]))][points.point]
    slack = comms.start[last] - comms.start[comm]
    points.held &= comms.end[comm] + run.tolerance >= comms.start[last]
    ranks = np.array([-1 if survey.rank is None else survey.rank for survey in surveys])
    lateness.wait[comm] = 0
    waited = points.held & (slack > run.tolerance)
    lateness.wait[comm[waited]] = np.minimum(slack, comms.duration[comm])[waited]
    lateness.awaited[comm[waited]] = ranks[run.member[last[waited]]]
    _discount_inherited_lateness(run, lateness)
    _discount_other_groups(run, all_rounds, lateness)
    lateness.parallelism, lateness.usual_transfer = parallelism_of(run), usual_transfers(run, lateness)
    # The stages of a pipeline wait for each other by design.
    blameless = (lateness.late <= run.tolerance) | (lateness.parallelism == Parallelism.PIPELINE) | (not complete)
    lateness.late[blameless] = 0
    totals = rank_totals(run, lateness)
    spans_ranks = (np.bincount(points.point, run.member[comm] != run.member[last]) > 0)[points.point]
    within, usual = points.take(~spans_ranks), _usual_on_other_ranks(surveys)
    own_points = rows_by(run.member[within.comm])
    peers = []
    for member, survey in enumerate(surveys):
        own = within.take(own_points.get(member, slice(0)))
        own_lateness = lateness.take(slice(*run.first[member : member + 2]))
        own_sync_points = replace(own, comm=own.comm - run.first[member])
        peers.append(Peers(survey.rank, len(surveys), own_lateness, usual[member], complete, totals, own_sync_points))
    return peers, points


def _collectives(run: AllComms, rounds: Ints, lateness: Lateness) -> SyncPoints:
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
    rooted, lateness.size[rounds] = run.comms.kind[rounds] == CommKind.ROOTED, size
    lateness.late[rounds] = np.where(rooted, np.minimum(late, stayed), late)
    return SyncPoints(np.repeat(np.arange(count), size), rounds.ravel(), np.ones(rounds.size, bool))


def _messages(run: AllComms, lateness: Lateness) -> SyncPoints:
    waiter, source = run.messages()
    waiters, point = np.unique(waiter, return_inverse=True)
    # A rank with no GPU that waits for one with a GPU has another role, and is no measure for it.
    has_gpu = np.array([survey.has_gpu for survey in run.surveys])[run.member]
    alike = has_gpu[waiter] == has_gpu[source]
    np.maximum.at(lateness.late, source[alike], (run.comms.start[source] - run.comms.start[waiter])[alike])
    held = np.arange(len(waiters) + len(source)) < len(waiters)
    return SyncPoints(np.r_[np.arange(len(waiters)), point], np.r_[waiters, source], held)


def _discount_inherited_lateness(run: AllComms, lateness: Lateness) -> None:
    """A sender that waits as much as the others do only passes a delay on, or takes turns with them."""
    waits = np.maximum(lateness.wait, 0)
    if not waits.any() or len(run.surveys) == 1:
        return
    # A few waits at start-up can outweigh all the steps.
    waits = np.minimum(waits, np.percentile(waits[waits > 0], 90, method="lower"))
    totals = total_by(run.member, waits, len(run.surveys))
    own_fault = np.clip(1 - totals / max(np.median(np.sort(totals)[1:]), 1), 0, 1)
    point_to_point = run.comms.kind >= CommKind.SEND
    lateness.late[point_to_point] = (lateness.late * own_fault[run.member])[point_to_point]


def _discount_other_groups(run: AllComms, all_rounds: list[Ints], lateness: Lateness) -> None:
    """A rank that waited in one group, or was late there already, only carries that delay into its next group."""
    comms = run.comms
    if len(np.unique(comms.group)) == 1 and len({rounds.shape[1] for rounds in all_rounds}) < 2:
        return
    order = np.argsort(run.participant, kind="stable")
    delay, before = np.maximum(lateness.wait, 0) + lateness.late, np.empty(len(comms), np.int64)
    before[order] = np.cumsum(delay[order]) - delay[order]
    previous = previous_by(group(run.participant, comms.group, lateness.size)[0])
    opening = np.minimum.reduceat(before[order], np.searchsorted(run.participant[order], np.unique(run.participant)))
    carried = before - np.where(previous >= 0, (before + delay)[previous], opening[run.participant])
    for rounds in all_rounds:
        beyond_peers = carried[rounds] - np.quantile(carried[rounds], 0.5, axis=1, keepdims=True, method="lower")
        lateness.late[rounds] = np.maximum(lateness.late[rounds] - np.maximum(beyond_peers, 0), 0)


def _usual_on_other_ranks(surveys: Sequence[Survey]) -> list[dict[str, float]]:
    """A rank is held against those that run the same kernels or, if it is the only one that does, against all."""
    by_job: dict[frozenset[str], list[Survey]] = {}
    for survey in surveys:
        by_job.setdefault(survey.job, []).append(survey)
    of_all, of_job = _usual(surveys), {job: _usual(alike) for job, alike in by_job.items() if len(alike) > 1}
    return [
        {name: of_job.get(survey.job, of_all)[name] / max(own, 1) for name, own in survey.usual.items()}
        for survey in surveys
    ]


def _usual(surveys: Sequence[Survey]) -> dict[str, int]:
    durations: dict[str, list[int]] = {}
    for survey in surveys:
        for name, duration in survey.usual.items():
            durations.setdefault(name, []).append(duration)
    # What most ranks lack is all extra on those that have it.
    return {
        name: sorted(found)[(len(found) - 1) // 2] if 2 * len(found) > len(surveys) else 0
        for name, found in durations.items()
    }
