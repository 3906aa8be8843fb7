"""The ranks of one run, and a way to apply a task to each one's timeline wherever its report is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from advisor.core.errors import AdvisorError
from advisor.derive.collectives.comms import Peers, Survey, survey
from advisor.derive.collectives.lateness import meet
from advisor.derive.collectives.pairing import AllComms
from advisor.derive.steps.window import on_shared_steps
from advisor.derive.timeline import Timeline
from advisor.execute.roster import Member, number_ranks, ranks_missing
from advisor.execute.workers import Workers, local_processes
from advisor.knowledge.model import Knowledge
from advisor.read.files import readers_for
from advisor.read.reader import Progress, Reader, silent
from advisor.replay.sampling import shared_samples

Result = TypeVar("Result")
Task = Callable[[list[Timeline]], list[Result]]
_READ_IN_PROCESS_BYTES = 16 * 2**20  # Below this, starting workers takes longer than the work.


def _surveyed(timeline: Timeline) -> tuple[Member, Survey]:
    return Member.of(timeline.trace), survey(timeline.trace, timeline.ranges, timeline.outline)


def _survey(reader: Reader, knowledge: Knowledge, window: str) -> list[tuple[Member, Survey]]:
    return [_surveyed(Timeline(trace, window)) for trace in reader.read(knowledge)]


def _apply(task: Task[Result], reader: Reader, knowledge: Knowledge, peers: list[Peers]) -> list[Result]:
    return task([Timeline(trace, peers=own) for trace, own in zip(reader.read(knowledge), peers, strict=True)])


class Run:
    """With `workers`, each report is read by one of them for each task. Without, all are read once, here."""

    def __init__(
        self, readers: Sequence[Reader], window: str, knowledge: Knowledge, workers: Workers | None = None,
        progress: Progress = silent,
    ) -> None:  # fmt: skip
        self.workers, self._readers, self._knowledge = workers or Workers(None, progress), readers, knowledge
        self._sources, self._timelines = [reader.source for reader in readers], None
        if workers:
            surveyed = workers.map(
                "Reading report", _survey, [(one, knowledge, window) for one in readers], self._sources
            )
        else:
            self._timelines = [[Timeline(trace, window) for trace in one.read(knowledge, progress)] for one in readers]
            surveyed = [[*map(_surveyed, timelines)] for timelines in self._timelines]
        members, surveys = zip(*(found for report in surveyed for found in report), strict=True)
        ranks = number_ranks(members)
        self._order = sorted(range(len(members)), key=lambda row: ranks[row] or 0)
        self.members, self.complete = [members[row] for row in self._order], not ranks_missing(members)
        peers = self._meet([replace(surveys[row], rank=ranks[row]) for row in self._order])
        in_given_order = (peers[place] for place in np.argsort(self._order))
        self._peers = [[next(in_given_order) for _ in report] for report in surveyed]
        for timelines, own in zip(self._timelines or (), self._peers, strict=False):
            timelines[:] = [timeline.among(one) for timeline, one in zip(timelines, own, strict=True)]

    def _meet(self, surveys: list[Survey]) -> list[Peers]:
        comms = AllComms(surveys)
        peers, self.sync_points = meet(comms, self.complete)
        self.first_comm, self.shift = comms.first, comms.shift  # What puts each rank's times on the first one's clock.
        self.ranks_meet = len(self.sync_points) > sum(len(own.sync_points) for own in peers)
        windows = on_shared_steps([one.outline.window for one in surveys], self.shift)
        outlines = [one.outline.within(window) for one, window in zip(surveys, windows, strict=True)]
        samples = shared_samples(outlines, self.shift) if self.ranks_meet else [None] * len(peers)
        return [
            replace(own, window=outline.window, sample=sample)
            for own, outline, sample in zip(peers, outlines, samples, strict=True)
        ]

    def map(self, doing: str, task: Task[Result]) -> list[Result]:
        """`task` gets the timelines of one report and gives a result for each. They come back in rank order."""
        if self._timelines is None:
            jobs = [
                (task, reader, self._knowledge, peers) for reader, peers in zip(self._readers, self._peers, strict=True)
            ]
            by_report: list[list[Result]] = self.workers.map(doing, _apply, jobs, self._sources)
        else:
            self.workers.progress(doing)
            by_report = [task(timelines) for timelines in self._timelines]
        results = [result for report in by_report for result in report]
        return [results[row] for row in self._order]


@contextmanager
def open_run(
    paths: Sequence[Path],
    window: str,
    knowledge: Knowledge,
    nsys: Path | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[Run]:
    readers = readers_for(paths, nsys)
    with ExitStack() as stack:
        if scheduler:
            try:
                from advisor.execute.cluster import dask_cluster
            except ImportError as error:
                raise AdvisorError(
                    "--scheduler needs Dask. Install advisor with its `cluster` extra, here and on the workers."
                ) from error
            yield Run(readers, window, knowledge, stack.enter_context(dask_cluster(scheduler, progress)))
        elif len(readers) > 1 and sum(reader.size for reader in readers) > _READ_IN_PROCESS_BYTES:
            yield Run(readers, window, knowledge, stack.enter_context(local_processes(len(readers), progress)))
        else:
            yield Run(readers, window, knowledge, progress=progress)
