"""Where the tasks of a run's ranks execute: here, in local processes, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager
from typing import Any, TypeVar

from advisor.allocator import tune_memory
from advisor.errors import AdvisorError

Result = TypeVar("Result")
Progress = Callable[[str], None]
_MOST_PROCESSES = 16
_CONNECT_S = 30
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # It would take the size of a trace for a leak, and warn.


class Workers:
    def __init__(
        self, submit: Callable[..., Future[Any]] | None, progress: Progress, lost: tuple[type[BaseException], ...] = ()
    ) -> None:
        self._submit, self.progress, self._lost = submit, progress, lost

    @property
    def local(self) -> bool:
        return self._submit is None

    def map(
        self, doing: str, task: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], names: Sequence[str]
    ) -> list[Result]:
        futures = [self._submit(task, *job) for job in jobs] if self._submit else []
        results = []
        for number, (job, name) in enumerate(zip(jobs, names, strict=True)):
            self.progress(f"{doing} {number + 1} of {len(jobs)}" if len(jobs) > 1 else doing)
            try:
                results.append(futures[number].result() if futures else task(*job))
            except self._lost as error:
                raise AdvisorError(
                    f"{name}: the worker that had it was lost, perhaps for lack of memory. "
                    "Give each worker more memory, or use fewer workers (ADVISOR_WORKERS)."
                ) from error
        return results


def _process_count(reports: int) -> int:
    from loky import cpu_count

    chosen = os.environ.get("ADVISOR_WORKERS", "")
    if chosen and not (chosen.isdecimal() and int(chosen)):
        raise AdvisorError(f"ADVISOR_WORKERS is {chosen!r}. Set it to a number of processes, such as 4.")
    return min(reports, int(chosen) if chosen else min(cpu_count(), _MOST_PROCESSES))


@contextmanager
def local_processes(reports: int, progress: Progress) -> Iterator[Workers]:
    # Unlike the standard pool, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(_process_count(reports), initializer=tune_memory, env=_NO_LEAK_CHECK)
    try:
        yield Workers(pool.submit, progress, (BrokenExecutor,))
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


@contextmanager
def dask_cluster(address: str, progress: Progress) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise AdvisorError(
            "--scheduler needs Dask. Install advisor with its `cluster` extra, here and on the workers."
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AdvisorError(
            f"No Dask scheduler answers at {address}. Check the address that `dask scheduler` printed."
        ) from error
    with client:
        progress("Waiting for a Dask worker")
        client.wait_for_workers(1)
        # Not pure: the same path may hold another report than on the last run.
        yield Workers(
            lambda task, *job: client.submit(task, *job, pure=False), progress, (KilledWorker, CancelledError)
        )
