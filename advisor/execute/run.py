"""The ranks of one run, and a way to apply a task to each one's timeline wherever its report is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from advisor.core.errors import AdvisorError
from advisor.derive.collectives.comms import Peers, Survey, survey
from advisor.derive.collectives.sync_points import SyncPoints, meet
from advisor.derive.timeline import Timeline
from advisor.execute.roster import Member, number_ranks, ranks_missing
from advisor.execute.workers import Progress, Workers, local_processes
from advisor.read.nsight.export import read_export
from advisor.read.nsight.exporter import sqlite_export
from advisor.read.nsight.formats import report_files
from advisor.trace import Trace

Result = TypeVar("Result")
_READ_IN_PROCESS_BYTES = 16 * 2**20  # Below this, starting workers takes longer than the work.


def silent(_: str) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class ReportFile:
    path: Path  # absolute, for workers in another folder
    given: Path
    nsys: Path | None

    def read(self, progress: Progress = silent) -> list[Trace]:
        if not self.path.exists():
            raise AdvisorError(
                f"{self.given}: a worker cannot see {self.path}. Put the reports on a file system that all workers"
                " share."
            )
        export = sqlite_export(self.path, self.nsys, progress)
        progress(f"Reading {self.given.name}")
        return read_export(export, self.given)


def _survey_file(file: ReportFile) -> list[tuple[Member, Survey]]:
    return [(Member.of(trace), survey(trace)) for trace in file.read()]


def _apply_to_file(
    task: Callable[[list[Timeline]], list[Result]], file: ReportFile, window: str, peers: list[Peers]
) -> list[Result]:
    return task([Timeline(trace, window, own) for trace, own in zip(file.read(), peers, strict=True)])


class Run:
    """`reports` are files for the workers to read, or the traces of reports that are read already."""

    def __init__(
        self, reports: Sequence[ReportFile] | Sequence[list[Trace]], window: str, workers: Workers | None = None
    ) -> None:
        self.window, self.workers = window, workers or Workers(None, silent)
        self._files = [report for report in reports if isinstance(report, ReportFile)]
        self._traces = [report for report in reports if isinstance(report, list)]
        self._names = [str(file.given) for file in self._files]
        alone = [len(traces) for traces in self._traces] == [1]
        surveyed: list[Sequence[tuple[Member, Survey | None]]] = [
            [(Member.of(trace), None if alone else survey(trace)) for trace in traces] for traces in self._traces
        ]
        surveyed += self.workers.map("Reading report", _survey_file, [(file,) for file in self._files], self._names)
        members = [member for report in surveyed for member, _ in report]
        ranks = number_ranks(members)
        self._order = sorted(range(len(members)), key=lambda row: ranks[row] or 0)
        self.members = [members[row] for row in self._order]
        self.complete = not ranks_missing(members)
        peers, self.sync_points = self._meet([found for report in surveyed for _, found in report], ranks)
        self._peers = [[peers.pop(0) for _ in report] for report in surveyed]

    def _meet(self, surveys: list[Survey | None], ranks: list[int | None]) -> tuple[list[Peers], SyncPoints | None]:
        ordered = [found for row in self._order if (found := surveys[row])]
        if len(ordered) < 2:
            return [Peers(ranks[0], complete=self.complete)], None
        for found, row in zip(ordered, self._order, strict=True):
            found.rank = ranks[row]
        peers, sync_points = meet(ordered, self.complete)
        return [peers[self._order.index(row)] for row in range(len(peers))], sync_points

    @cached_property
    def _timelines(self) -> list[list[Timeline]]:
        return [
            [Timeline(trace, self.window, own) for trace, own in zip(traces, peers, strict=True)]
            for traces, peers in zip(self._traces, self._peers, strict=False)
        ]

    def map(self, doing: str, task: Callable[[list[Timeline]], list[Result]]) -> list[Result]:
        """`task` gets the timelines of one report and gives a result for each. They come back in rank order."""
        if self._files:
            jobs = [(task, file, self.window, peers) for file, peers in zip(self._files, self._peers, strict=True)]
            by_report: list[list[Result]] = self.workers.map(doing, _apply_to_file, jobs, self._names)
        else:
            self.workers.progress(doing)
            by_report = [task(timelines) for timelines in self._timelines]
        results = [result for report in by_report for result in report]
        return [results[row] for row in self._order]


@contextmanager
def open_run(
    paths: Sequence[Path],
    window: str,
    nsys: Path | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[Run]:
    files = [ReportFile(path.absolute(), path, nsys) for path in report_files(paths)]
    with ExitStack() as stack:
        if scheduler:
            try:
                from advisor.execute.cluster import dask_cluster
            except ImportError as error:
                raise AdvisorError(
                    "--scheduler needs Dask. Install advisor with its `cluster` extra, here and on the workers."
                ) from error
            yield Run(files, window, stack.enter_context(dask_cluster(scheduler, progress)))
        elif len(files) > 1 and sum(file.path.stat().st_size for file in files) > _READ_IN_PROCESS_BYTES:
            yield Run(files, window, stack.enter_context(local_processes(len(files), progress)))
        else:
            yield Run([file.read(progress) for file in files], window, Workers(None, progress))
