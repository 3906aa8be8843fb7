"""A stretch of a timeline as tasks, and the one table of edges between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from advisor.core.arrays import NEVER, Columns, Floats, Ints, Mask, find, pick
from advisor.core.groups import largest_by
from advisor.derive.collectives.sync_points import SyncPoints
from advisor.derive.dependencies.edges import EdgeKind, Edges

GAP, SUBMIT, RETURN, TASKS_OF_A_HOST_CALL = 0, 1, 2, 3
"""A host call is three tasks in a row: the gap before its call, the call until it waits, and the call after that."""
_USUAL_LAG_NS, _LONGEST_USUAL_LAG_NS = 3_000, 9_000


@dataclass
class Tasks(Columns):
    """Work that waits for nothing once it has started."""

    event: Ints  # the id of the gap, call or operation that it is a part of; -1 outside the window
    start: Ints  # as recorded
    end: Ints
    work: Ints  # how long it takes with its engine to itself
    engine: Ints  # the part of a GPU that it shares with other streams' work, or -1
    share: Floats  # how much of the engine it asks for
    leads: Mask  # The task must finish before the run ends.

    @staticmethod
    def plain(event: Ints, start: Ints, end: Ints, leads: Mask | bool) -> "Tasks":
        count = len(event)
        unshared = (np.full(count, -1, np.int32), np.zeros(count, np.float32))
        return Tasks(event.astype(np.int32), start, end, end - start, *unshared, np.full(count, leads))


@dataclass
class TimedEdges(Edges):
    """A task starts at the latest of its sources' ends, each plus its lag. Without sources it starts as recorded."""

    lag: Ints
    lag_if_observed_only: Ints  # when the inferred edges are left out

    @staticmethod
    def with_lag(edges: Edges, lag: Ints | int) -> "TimedEdges":
        lag = np.full(len(edges), lag, np.int64)
        return TimedEdges(edges.source, edges.target, edges.kind, edges.observed, lag, lag.copy())

    @staticmethod
    def fitted(tasks: Tasks, edges: Edges) -> "TimedEdges":
        """The source that came last keeps its recorded lag, and the others get at most a usual one."""
        slack = tasks.start[edges.target] - tasks.end[edges.source]
        timed = TimedEdges.with_lag(edges, _lags(edges, slack, len(tasks)))
        if not edges.observed.all():
            seen = edges.observed
            timed.lag_if_observed_only[seen] = _lags(edges.take(seen), slack[seen], len(tasks))
        return timed


def _least_slack(edges: Edges, slack: Ints, tasks: int) -> Ints:
    least = np.full(tasks, -NEVER)
    np.minimum.at(least, edges.target, slack)
    return least


def _lags(edges: Edges, slack: Ints, tasks: int) -> Ints:
    binds, usual = slack == _least_slack(edges, slack, tasks)[edges.target], np.zeros(len(EdgeKind), np.int64)
    for kind in range(EdgeKind.LAUNCH, len(EdgeKind)):
        lags = slack[binds & (edges.kind == kind)]
        usual[kind] = np.clip(np.median(lags), 0, _LONGEST_USUAL_LAG_NS) if len(lags) else _USUAL_LAG_NS
    return np.where(binds, slack, np.minimum(slack, usual[edges.kind]))


@dataclass
class Participants(Columns):
    """The comms in a graph. Each arrives, waits for the others, and then transfers."""

    comm: Ints
    arrival: Ints  # a task
    transfer: Ints


@dataclass
class Graph:
    tasks: Tasks
    edges: TimedEdges
    participants: Participants


def joined(graphs: Sequence[Graph], first_comm: Sequence[int], shift: Sequence[int], points: SyncPoints) -> Graph:
    """The graphs of several ranks on one clock, with a task for each synchronisation point that lies wholly in them.

    `points` numbers the comms through all ranks. A wait for a rank that is not here stays as long as it was.
    """
    first_task = np.cumsum([0, *(len(graph.tasks) for graph in graphs)]).tolist()
    first_engine = np.cumsum([0, *(int(graph.tasks.engine.max(initial=0)) + 1 for graph in graphs)]).tolist()
    moved = [_moved(*parts) for parts in zip(graphs, first_task, first_engine, first_comm, shift, strict=False)]
    tasks, present = Tasks.join([one.tasks for one in moved]), Participants.join([one.participants for one in moved])
    edges, row = TimedEdges.join([one.edges for one in moved]), find(present.comm, points.comm)
    whole = (np.bincount(points.point, row < 0) == 0)[points.point]
    point = np.unique(points.point[whole], return_inverse=True)[1]
    own, held, awaited = present.take(row[whole]), points.held[whole], points.awaited[whole]
    arrived = np.where(awaited, tasks.end[own.arrival], NEVER)
    last = own.arrival[largest_by(point, arrived, int(point.max(initial=-1)) + 1)]
    waiting = np.isin(edges.target, own.transfer[held]) & (edges.kind == EdgeKind.COLLECTIVE)
    edges.lag[waiting] = edges.lag_if_observed_only[waiting] = 0
    # Clocks differ a little, so a rank may seem to leave before the last one has come.
    early = np.minimum(tasks.start[own.transfer] - tasks.end[last][point], 0)
    arrivals = Edges.between(own.arrival[awaited], point[awaited] + len(tasks), EdgeKind.COLLECTIVE)
    releases = Edges.between(point[held] + len(tasks), own.transfer[held], EdgeKind.COLLECTIVE)
    return Graph(
        Tasks.join([tasks, Tasks.plain(tasks.event[last], tasks.end[last], tasks.end[last], leads=False)]),
        TimedEdges.join([edges, TimedEdges.with_lag(arrivals, 0), TimedEdges.with_lag(releases, early[held])]),
        present,
    )


def _moved(graph: Graph, first_task: int, first_engine: int, first_comm: int, shift: int) -> Graph:
    tasks, edges, own = graph.tasks, graph.edges, graph.participants
    engine = np.where(tasks.engine >= 0, tasks.engine + first_engine, -1)
    return Graph(
        replace(tasks, start=tasks.start + shift, end=tasks.end + shift, engine=engine),
        replace(
            edges,
            source=edges.source + first_task,
            target=edges.target + first_task,
            lag=edges.lag.copy(),
            lag_if_observed_only=edges.lag_if_observed_only.copy(),
        ),
        Participants(own.comm + first_comm, own.arrival + first_task, own.transfer + first_task),
    )


def critical_edges(graph: Graph, ends: Ints | None = None) -> tuple[Ints, Ints]:
    """The tasks on the longest path, in order, and the edge into each; -1 for the first. `ends` are a replay's."""
    tasks, edges = graph.tasks if ends is None else replace(graph.tasks, end=ends), graph.edges
    slack = tasks.start[edges.target] - tasks.end[edges.source] if ends is None else -ends[edges.source] - edges.lag
    binding = np.flatnonzero(slack == _least_slack(edges, slack, len(tasks))[edges.target])
    into = np.full(len(tasks), -1)
    into[edges.target[binding]] = (
        binding  # Of equal sources the one listed last stands, and that is not the thread's own.
    )
    source, number = pick(edges.source, into, -1), np.arange(len(tasks))
    run_start = np.maximum.accumulate(np.where(source == number - 1, 0, number))
    runs, seen = [number[:0]], set()
    task = len(tasks) - 1 - int(np.argmax(np.where(tasks.leads, tasks.end, NEVER)[::-1])) if len(tasks) else -1
    while task >= 0 and task not in seen:  # Times that contradict each other can make a cycle.
        seen.add(task)
        runs.append(number[run_start[task] : task + 1])
        task = int(source[run_start[task]])
    path = np.concatenate(runs[::-1])
    return path, into[path]


def critical_times(graph: Graph, start: int, end: int, ends: Ints | None = None) -> tuple[Ints, Ints, Ints]:
    """The same, with each task's part of the time between `start` and `end`. That holds the lag before it."""
    path, into = critical_edges(graph, ends)
    reached = np.clip(np.maximum.accumulate((graph.tasks.end if ends is None else ends)[path]), start, end)
    return path, into, np.diff(reached, prepend=start)
