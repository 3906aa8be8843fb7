"""When each task of a graph ends: the longest path to it, stretched where operations share an engine."""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import heappop, heappush

import numpy as np

from advisor.core.arrays import NEVER, Ints, marked
from advisor.derive.dependencies.graph import Graph

_ROUNDS_OF_MENDING = 12


@dataclass(slots=True)
class _Engine:
    """Running tasks share it in proportion. `served` is the work that a task which always ran would have done."""

    clock: float = NEVER
    served: float = 0
    asked: float = 0
    next_end: float | None = None
    running: list[tuple[float, int]] = field(default_factory=list)  # each task with the `served` at which it ends


class _Engines:
    def __init__(self, engine: list[int], share: list[float], work: list[int]) -> None:
        self._engine, self._share, self._work = engine, share, work
        self._engines: dict[int, _Engine] = defaultdict(_Engine)
        self._agenda: list[tuple[float, int, int]] = []  # the time, the task that starts or -1 for an end, the engine

    def submit(self, task: int, time: int) -> None:
        heappush(self._agenda, (time, task, self._engine[task]))

    def next_to_end(self) -> tuple[int, int] | None:
        while self._agenda:
            time, task, number = heappop(self._agenda)
            engine, starts = self._engines[number], task >= 0
            if not starts and time != engine.next_end:
                continue
            running, asked = engine.running, engine.asked
            if starts and not running and self._share[task] <= 1 and time >= engine.clock:
                end = time + self._work[task]
                if not self._agenda or end < self._agenda[0][0]:  # Most have the engine to themselves.
                    engine.clock = end
                    return task, round(end)
            if time > engine.clock:
                engine.served = engine.served + (time - engine.clock) / (asked if asked > 1 else 1) if running else 0
                engine.clock = time
            if starts:
                heappush(running, (engine.served + self._work[task] - (engine.clock - time), task))
            else:
                task = heappop(running)[1]
            engine.asked = asked = asked + self._share[task] if starts else asked - self._share[task]
            engine.next_end = None
            if running:
                engine.next_end = end = engine.clock + (running[0][0] - engine.served) * (asked if asked > 1 else 1)
                heappush(self._agenda, (end, -1, number))
            if not starts:
                return task, round(time)
        return None


def task_ends(graph: Graph, *, observed_only: bool = False) -> Ints:
    tasks, edges = graph.tasks, graph.edges.take(graph.edges.observed) if observed_only else graph.edges
    lag = edges.lag_if_observed_only if observed_only else edges.lag
    # Times are floats inside an engine, so they are counted from the start of the graph.
    origin, shared = int(tasks.start.min(initial=-NEVER)), tasks.engine >= 0
    own, sources = np.where(shared, 0, tasks.work), np.bincount(edges.target, minlength=len(tasks))
    # Most tasks only follow the one before them. They are folded into it, which leaves few for the loop.
    folds = (sources[edges.target] == 1) & (edges.source == edges.target - 1) & ~shared[edges.target]
    is_head, after_head = np.ones(len(tasks), bool), np.zeros(len(tasks), np.int64)
    folded = edges.target[folds]
    is_head[folded], after_head[folded] = False, lag[folds] + own[folded]
    heads, head = np.flatnonzero(is_head), np.cumsum(is_head) - 1
    np.cumsum(after_head, out=after_head)
    after_head -= after_head[heads][head]
    rest = np.flatnonzero(~folds)
    rest = rest[np.argsort(edges.source[rest], kind="stable")]
    source, target = edges.source[rest], edges.target[rest]
    delays, as_recorded = after_head[source] + lag[rest] + own[target], (tasks.start + own - origin)[heads]
    source, target = head[source], head[target]
    if not shared.any() and (order := _sources_first(source, target, tasks.start[heads])) is not None:
        ends = np.where(sources[heads] == 0, as_recorded, NEVER).tolist()
        for first, second, delay in zip(*(column[order].data for column in (source, target, delays)), strict=True):
            if (end := ends[first] + delay) > ends[second]:
                ends[second] = end
    else:
        ends = _visit(
            first_edge=np.searchsorted(source, np.arange(len(heads) + 1)).tolist(),
            targets=target.tolist(),
            delays=delays.tolist(),
            waiting=sources[heads].tolist(),
            as_recorded=as_recorded,
            engine=tasks.engine[heads].tolist(),
            engines=_Engines(*(column[heads].tolist() for column in (tasks.engine, tasks.share, tasks.work))),
        )
    task_end: Ints = np.array(ends, np.int64)[head] + after_head + origin
    return task_end


def inference_matters(graph: Graph, ends: Ints) -> bool:
    """Whether the `ends` of its tasks rest on an inferred edge: one holds a task back, or changes another's lag."""
    edges, inferred = graph.edges, ~graph.edges.observed
    if not inferred.any():
        return False
    rivals = edges.take(marked(edges.target[inferred], len(ends)).take(edges.target))
    ready, ready_as_observed = ends[rivals.source] + rivals.lag, np.full(len(ends), NEVER)
    np.maximum.at(ready_as_observed, rivals.target[rivals.observed], ready[rivals.observed])
    other_lags = (edges.lag != edges.lag_if_observed_only) & edges.observed
    return bool(other_lags.any() or (ready > ready_as_observed[rivals.target]).any())


def _sources_first(source: Ints, target: Ints, start: Ints) -> Ints | None:
    """An order of the edges in which one pass is enough. The recorded times nearly give it."""
    turn = np.empty(len(start), np.int64)
    turn[np.argsort(start, kind="stable")] = np.arange(len(start)) * _ROUNDS_OF_MENDING
    for _ in range(_ROUNDS_OF_MENDING):
        if not len(early := np.flatnonzero(turn[target] <= turn[source])):
            return np.argsort(turn[source], kind="stable")
        np.maximum.at(turn, target[early], turn[source[early]] + 1)
    return None


def _visit(
    first_edge: list[int], targets: list[int], delays: list[int], waiting: list[int], as_recorded: Ints,
    engine: list[int], engines: _Engines,
) -> list[int]:  # fmt: skip
    """Takes each task once all its sources have ended. `time` is its end or, until its engine has run it, its start."""
    free = np.array(waiting, np.int64) == 0
    time: list[int] = np.where(free, as_recorded, NEVER).tolist()
    ready, in_order = np.flatnonzero(free).tolist(), iter(np.argsort(as_recorded, kind="stable"))
    while True:
        while ready:
            task = ready.pop()
            if engine[task] >= 0:
                engines.submit(task, time[task])
                continue
            end = time[task]
            for edge in range(first_edge[task], first_edge[task + 1]):
                target = targets[edge]
                if end + delays[edge] > time[target] and waiting[target] > 0:
                    time[target] = end + delays[edge]
                waiting[target] -= 1
                if not waiting[target]:
                    ready.append(target)
        if served := engines.next_to_end():
            task, time[served[0]] = served
            engine[task] = -1
        elif max(waiting, default=0) <= 0:
            return time
        else:  # Times that contradict each other made a cycle. Its first task starts no sooner than it did.
            task = int(next(task for task in in_order if waiting[task] > 0))
            time[task], waiting[task] = max(time[task], int(as_recorded[task])), 0
        ready.append(task)
