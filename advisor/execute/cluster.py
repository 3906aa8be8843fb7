"""Workers on a Dask cluster. This module needs the `cluster` extra."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from advisor.core.errors import AdvisorError
from advisor.execute.workers import Workers
from advisor.read.reader import Progress

WITHOUT_WORKERS_S = 300
_CONNECT_S, _POLL_S = 30, 2


class _Cluster:
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError) or self._client.status != "running":
                raise AdvisorError(
                    f"The Dask scheduler at {self._address} was lost. Start it again, or leave out --scheduler."
                ) from error
            raise

    def await_a_worker(self) -> None:
        with self._connected():
            try:
                self._client.wait_for_workers(1, timeout=WITHOUT_WORKERS_S)
            except TimeoutError as error:
                raise AdvisorError(
                    f"The Dask scheduler at {self._address} has had no worker for {WITHOUT_WORKERS_S} s. "
                    f"Start one with `dask worker {self._address}`."
                ) from error

    def threads(self) -> int:
        with self._connected():
            return sum(self._client.nthreads().values())

    def submit(self, task: Callable[..., Any], *job: object) -> Callable[[], Any]:
        with self._connected():
            # Not pure: the same path may hold another report than on the last run.
            return partial(self._result, self._client.submit(task, *job, pure=False))

    def _result(self, future: Future) -> Any:
        with self._connected():
            while not future.done():
                try:
                    future.exception(timeout=_POLL_S)
                except TimeoutError:
                    self.await_a_worker()
            try:
                return future.result()
            except KilledWorker as error:
                raise BrokenExecutor from error  # as a local pool does


@contextmanager
def dask_cluster(address: str, progress: Progress) -> Iterator[Workers]:
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AdvisorError(
            f"No Dask scheduler answers at {address}. Check the address that `dask scheduler` printed."
        ) from error
    with client:
        cluster = _Cluster(client, address)
        progress("Waiting for a Dask worker")
        cluster.await_a_worker()
        yield Workers(cluster.submit, progress, cluster.threads())
