"""Who waited for whom: the one place where the summaries of ranks meet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from advisor.core.arrays import NEVER, Ints
from advisor.core.groups import group, largest_by, previous_by, rows_by, total_by
from advisor.derive.collectives.comms import Lateness, Parallelism, Peers, Survey
from advisor.derive.collectives.groups import parallelism_of, rank_totals, usual_transfers
from advisor.derive.collectives.messages import Requests
from advisor.derive.collectives.pairing import PARTIAL, AllComms
from advisor.derive.collectives.sync_points import SyncPoints
from advisor.trace import CommKind

_TEST_PAUSE_NS, _MOST, _MORE = 200_000, 0.8, 1.05


def meet(run: AllComms, complete: bool) -> tuple[list[Peers], SyncPoints]:
    comms, surveys = run.comms, run.surveys
    lateness = Lateness.unknown(len(comms))
    requests = Requests(run)
    all_rounds = [rounds for rounds in run.collectives() if len(rounds)]
    posted, messages = list(requests.collectives()), requests.messages()
    lateness.polled = _find_polling(run, [messages, *(_last_posts(run, *tables) for tables in posted)])
    parts = [
        _messages(run, *messages, lateness),
        *(_collectives(run, rounds, lateness) for rounds in all_rounds),
        *(_partial_waits(run, rounds) for rounds in all_rounds if comms.kind[rounds[0, 0]] in PARTIAL),
        *(_posted_collectives(run, posts, waits, lateness) for posts, waits in posted),
    ]
    numbers = np.cumsum([0, *(int(part.point.max(initial=-1)) + 1 for part in parts)])
    points = SyncPoints.join(
        [replace(part, point=part.point + first) for part, first in zip(parts, numbers, strict=False)]
    )
    comm = points.comm
    arrival = np.where(points.awaited, comms.start[comm], NEVER)
    last = comm[largest_by(points.point, arrival, int(numbers[-1]))][points.point]
    slack = comms.start[last] - comms.start[comm]
    points.held &= comms.end[comm] + run.tolerance >= comms.start[last]
    ranks = np.array([-1 if survey.rank is None else survey.rank for survey in surveys])
    lateness.wait[comm] = 0
    waited = np.flatnonzero(points.held & (slack > run.tolerance))
    waited = waited[np.argsort(slack[waited], kind="stable")]  # Of several waits in one comm, the longest stands.
    lateness.wait[comm[waited]] = np.minimum(slack, comms.duration[comm])[waited]
    lateness.awaited[comm[waited]] = ranks[run.member[last[waited]]]
    _discount_inherited_lateness(run, lateness)
    _discount_other_groups(run, all_rounds, lateness)
    lateness.parallelism = parallelism_of(run)
    lateness.usual_transfer = usual_transfers(run, lateness)
    # The stages of a pipeline wait for each other by design.
    blameless = (lateness.late <= run.tolerance) | (lateness.parallelism == Parallelism.PIPELINE) | (not complete)
    lateness.late[blameless] = 0
    totals = rank_totals(run, lateness)
    spans_ranks = (np.bincount(points.point, run.member[comm] != run.member[last]) > 0)[points.point]
    within, usual = points.take(~spans_ranks), _usual_on_other_ranks(surveys)
    own_points = rows_by(run.member[within.comm])
    began = np.array([survey.outline.window.host_start for survey in surveys]) + run.shift
    hosts, gpus, loads = Counter(one.host for one in surveys), Counter(one.gpu for one in surveys), Counter[str]()
    for survey in surveys:
        loads[survey.gpu] += survey.kernel_time
    usual_kernels, peers = median_low(survey.kernels_per_step for survey in surveys), []
    for member, survey in enumerate(surveys):
        own = within.take(own_points.get(member, slice(0)))
        own_lateness = lateness.take(slice(*run.first[member : member + 2]))
        own_sync_points = replace(own, comm=own.comm - run.first[member])
        peers.append(Peers(survey.rank, len(surveys), own_lateness, usual[member], complete, totals, own_sync_points))
        peers[-1].late_start_ns = max(0, int(began[member] - np.median(began)))
        peers[-1].launches_more = survey.kernels_per_step > _MORE * usual_kernels
        peers[-1].on_its_host = hosts[survey.host] if survey.host else 1
        if survey.gpu:
            peers[-1].on_its_gpu = gpus[survey.gpu]
            peers[-1].load_of_its_gpu = loads[survey.gpu] / survey.outline.window.duration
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
    rooted, lateness.size[rounds] = np.isin(run.comms.kind[rounds], PARTIAL), size
    lateness.late[rounds] = np.where(rooted, np.minimum(late, stayed), late)
    return SyncPoints(np.repeat(np.arange(count), size), rounds.ravel(), *np.ones((2, rounds.size), bool))


def _posted_collectives(run: AllComms, posts: Ints, waits: Ints, lateness: Lateness) -> SyncPoints:
    """No rank's wait ends before all have posted."""
    arrivals, lateness.size[waits] = _collectives(run, posts, lateness), posts.shape[1]
    never = np.zeros(posts.size, bool)
    return SyncPoints.join([replace(arrivals, held=never), replace(arrivals, comm=waits.ravel(), awaited=never)])


def _last_posts(run: AllComms, posts: Ints, waits: Ints) -> tuple[Ints, Ints]:
    last = posts[np.arange(len(posts)), run.comms.start[posts].argmax(axis=1)]
    return waits.ravel(), np.repeat(last, posts.shape[1])


def _partial_waits(run: AllComms, rounds: Ints) -> SyncPoints:
    """A rank that left before the last had come is taken to have waited for the latest one before that."""
    start, end = run.comms.start[rounds], run.comms.end[rounds]
    order = np.argsort(np.c_[start, end], axis=1, kind="stable")
    is_start, places = order < rounds.shape[1], np.arange(order.shape[1])
    latest = np.take_along_axis(order, np.maximum.accumulate(places * is_start, axis=1), axis=1)
    row, column = np.nonzero(~is_start)
    waiter, source = rounds[row, order[row, column] - rounds.shape[1]], rounds[row, latest[row, column]]
    left_early = (run.comms.end[waiter] < start.max(axis=1)[row]) & (waiter != source)
    return _pairs(waiter[left_early], source[left_early])


def _pairs(waiter: Ints, source: Ints) -> SyncPoints:
    waiters, point = np.unique(waiter, return_inverse=True)
    held = np.arange(len(waiters) + len(source)) < len(waiters)
    return SyncPoints(np.r_[np.arange(len(waiters)), point], np.r_[waiters, source], held, ~held)


def _messages(run: AllComms, waiter: Ints, source: Ints, lateness: Lateness) -> SyncPoints:
    # A rank with no GPU that waits for one with a GPU has another role, and is no measure for it.
    has_gpu = np.array([survey.has_gpu for survey in run.surveys])[run.member]
    alike = has_gpu[waiter] == has_gpu[source]
    np.maximum.at(lateness.late, source[alike], (run.comms.start[source] - run.comms.start[waiter])[alike])
    return _pairs(waiter, source)


def _find_polling(run: AllComms, pairs: Sequence[tuple[Ints, Ints]]) -> Ints:
    """nsys records only the test that succeeds. If a rank's mostly do so just as they can, it was testing in a loop."""
    comms, possible = run.comms, np.full(len(run.comms), NEVER)
    for waiter, source in pairs:
        np.maximum.at(possible, waiter, comms.start[source])
    before = comms.start - comms.free_since
    could_not = (possible > comms.free_since) & (before > 0)
    at_once = could_not & (comms.start - possible < np.minimum(before // 10, _TEST_PAUSE_NS) + run.tolerance)
    loops = np.bincount(run.member, at_once) >= _MOST * np.bincount(run.member, could_not)
    polled: Ints = before * (at_once & loops[run.member])
    comms.start = comms.start - polled
    return polled


def _discount_inherited_lateness(run: AllComms, lateness: Lateness) -> None:
    """A sender that waits as much as the others do only passes a delay on, or takes turns with them."""
    waits = np.maximum(lateness.wait, 0)
    if not waits.any() or len(run.surveys) == 1:
        return
    # A few waits at start-up can outweigh all the steps.
    waits = np.minimum(waits, np.percentile(waits[waits > 0], 90, method="lower"))
    totals = total_by(run.member, waits, len(run.surveys))
    own_fault = np.clip(1 - totals / max(np.median(np.sort(totals)[1:]), 1), 0, 1)
    point_to_point = (run.comms.kind >= CommKind.SEND) & (lateness.size == 0)
    point_to_point |= run.comms.kind == CommKind.EXCHANGE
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
