"""OpenMP parallel regions, and how much each of their threads worked."""

import numpy as np

from advisor.core.arrays import Ints, find, pick
from advisor.core.groups import total_by
from advisor.core.intervals import shared
from advisor.read.nsight.database import Database
from advisor.read.nsight.rows import timed
from advisor.read.rows import RawRows, size, take
from advisor.trace import Names

_PREFIX = "OPENMP_EVENT_KIND_"
_BARRIERS = "kind IN (1, 2, 3, 4, 8, 9, 10)"
_EXPLICIT_TASK = 4
_MOST_FOR_AN_EVENT_NS = 3000


def _scan(db: Database, name: str, where: str = "1") -> RawRows:
    table = _PREFIX + name
    ids = {
        key: (db.first_of(table, column), np.int64)
        for key, column in (("region", "parallelId"), ("task", "taskId"), ("kind", "kind"))
    }
    rows = db.scan(table, {**timed(db, table), **ids}, where if db.has(table, "kind") else "1")
    # Ids count from 1 in each process.
    for key in ("region", "task"):
        rows[key] = (rows["owner"] >> 24 & 0xFFFFFF) << 38 | rows[key] & (2**38 - 1)
    return rows


def read_regions(db: Database, names: Names) -> tuple[RawRows, RawRows]:
    """The regions, and each thread's part of them."""
    regions, tasks, loops = _scan(db, "PARALLEL"), _scan(db, "TASK"), _scan(db, "WORKSHARE")
    barriers = _scan(db, "SYNC_REGION" if db.has(_PREFIX + "SYNC_REGION") else "SYNC_REGION_WAIT", _BARRIERS)
    # Threads run explicit tasks while they stand in a barrier, so there a barrier is no sign of idleness.
    uses_tasks = (tasks["kind"] & _EXPLICIT_TASK).any()
    tasks["of"] = find(regions["region"], tasks["region"])
    tasks = take(tasks, (tasks["of"] >= 0) & (tasks["kind"] & _EXPLICIT_TASK == 0))
    # A worker's last barrier is closed only when the next region wakes it.
    tasks["end"] = np.minimum(tasks["end"], regions["end"][tasks["of"]])
    opening = take(tasks, tasks["owner"] == regions["owner"][tasks["of"]])
    # The first two events of a region lie about as far apart as it takes to record one.
    apart = opening["start"] - regions["start"][opening["of"]]
    event = min(int(np.median(apart)), _MOST_FOR_AN_EVENT_NS) if len(apart) else 0
    work = tasks["end"] - tasks["start"] if uses_tasks else _work(tasks, loops, barriers, event)
    threads = np.bincount(tasks["of"], minlength=size(regions))
    longest = np.zeros(size(regions), np.int64)
    np.maximum.at(longest, tasks["of"], work)
    duration = regions["end"] - regions["start"]
    within, before = _recording_cost(regions, opening, [loops, barriers], event)
    mean = total_by(tasks["of"], work, size(regions)) // np.maximum(threads, 1)
    longest, mean = (np.minimum(np.where(threads > 1, time, duration), duration - within) for time in (longest, mean))
    columns = {"threads": threads, "longest_work": longest, "mean_work": mean}
    calls = {key: regions[key] for key in ("start", "end", "owner")}
    calls["name"] = np.full(size(regions), names.code("omp parallel"), np.int32)
    return {**calls, **columns, "profiler": within, "profiler_before": before}, _workers(tasks, barriers)


def _recording_cost(regions: RawRows, own: RawRows, inner: list[RawRows], event: int) -> tuple[Ints, Ints]:
    """What recording costs the thread that opens each region, within it and before it.

    It records the beginning and the end of the region, of its `own` task, and of each loop and barrier in that.
    """
    of_inner = np.concatenate([pick(own["of"], find(own["task"], rows["task"]), -1) for rows in inner])
    events = 2 * (2 + np.bincount(of_inner + 1, minlength=size(regions) + 1)[1:])
    within = np.minimum((events - 1) * event, (regions["end"] - regions["start"]) * 3 // 4)
    return within, events * event - within


def _workers(tasks: RawRows, barriers: RawRows) -> RawRows:
    task, last_barrier = find(tasks["task"], barriers["task"]), np.zeros(size(tasks), np.int64)
    np.maximum.at(last_barrier, task[task >= 0], barriers["start"][task >= 0])
    end = np.where(last_barrier > tasks["start"], np.minimum(last_barrier, tasks["end"]), tasks["end"])
    return {"start": tasks["start"], "end": np.maximum(end, tasks["start"]), "owner": tasks["owner"]}


def _work(tasks: RawRows, loops: RawRows, barriers: RawRows, event: int) -> Ints:
    """Each thread's time outside barriers, less what the profiler took to record the events in it."""
    barrier_task, loop_task = (find(tasks["task"], rows["task"]) for rows in (barriers, loops))
    barriers, barrier_task = take(barriers, barrier_task >= 0), barrier_task[barrier_task >= 0]
    waited = shared(barriers["start"], barriers["end"], tasks["start"][barrier_task], tasks["end"][barrier_task])
    loop_count = np.bincount(loop_task[loop_task >= 0], minlength=size(tasks))
    events = np.bincount(barrier_task, minlength=size(tasks)) + 2 * loop_count
    # Nothing but the recording of one event lies between the end of a loop and the barrier after it.
    loop = find(loop_task, barrier_task)
    pauses = (barriers["start"] - pick(loops["end"], loop, 0))[(loop >= 0) & (loop_count[barrier_task] == 1)]
    event_cost = min(int(np.median(pauses[pauses > 0])), _MOST_FOR_AN_EVENT_NS) if (pauses > 0).any() else event
    work: Ints = tasks["end"] - tasks["start"] - total_by(barrier_task, waited, size(tasks)) - events * event_cost
    return np.maximum(work, 0)
