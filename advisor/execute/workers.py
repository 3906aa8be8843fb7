"""Where the tasks of a run's ranks execute: here, or in local processes."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from advisor.core.allocator import tune_memory
from advisor.core.errors import AdvisorError
from advisor.read.reader import Progress

Result = TypeVar("Result")
_MOST_PROCESSES = 16
_PARENT_CHECKED_EVERY_S = 0.5
_ENVIRONMENT = {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # It would take the size of a trace for a leak, and warn.
    "OPENBLAS_NUM_THREADS": "1",  # Each worker would start a thread for each core, and they spin.
}


class Workers:
    """`submit` starts a task, and gives a function that waits for its result. Without it, tasks run here."""

    def __init__(self, submit: Callable[..., Callable[[], Any]] | None, progress: Progress, count: int = 1) -> None:
        self._submit, self.progress, self.count = submit or partial, progress, count

    def map(
        self, doing: str, task: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], names: Sequence[str]
    ) -> list[Result]:
        results = []
        for number, (result, name) in enumerate(zip([self._submit(task, *job) for job in jobs], names, strict=True)):
            self.progress(f"{doing} {number + 1} of {len(jobs)}" if len(jobs) > 1 else doing)
            try:
                results.append(result())
            except BrokenExecutor as error:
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


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_CHECKED_EVERY_S)
        os._exit(1)

    tune_memory()
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def local_processes(reports: int, progress: Progress) -> Iterator[Workers]:
    # Unlike the standard pool, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    count = _process_count(reports)
    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),), env=_ENVIRONMENT)
    try:
        yield Workers(lambda task, *job: pool.submit(task, *job).result, progress, count)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()
