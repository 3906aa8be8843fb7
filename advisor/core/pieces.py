"""Work on long columns, shared among threads. numpy works outside the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

THREADS = min(8, os.cpu_count() or 1)
PIECE = 1 << 16
MANY_ROWS = 4 * PIECE  # Fewer pieces are too few to share among threads.
Item = TypeVar("Item")
Result = TypeVar("Result")


def piecewise(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)`, where each row of the result depends on the same row of the columns alone.

    It is done in pieces, which fit the processor's cache.
    """
    count = len(columns[0])
    if count < MANY_ROWS:
        return function(*columns)
    result = np.empty(count, function(*(column[:1] for column in columns)).dtype)
    firsts = iter(range(0, count, PIECE))

    def fill() -> None:
        for first in firsts:
            result[first : first + PIECE] = function(*(column[first : first + PIECE] for column in columns))

    with ThreadPoolExecutor(THREADS) as pool:
        helpers = [pool.submit(fill) for _ in range(THREADS - 1)]
        fill()
    for helper in helpers:
        helper.result()
    return result


class _Done(Future[Result]):
    """Unlike other futures, it can be sent to another process."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.set_result(result)

    def __reduce__(self) -> tuple[type, tuple[Result]]:
        return _Done, (self.result(),)


class _AtOnce(Executor):
    def submit(self, work: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        return _Done(work(*arguments, **keywords))


def one_ahead(helper: Executor, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, where the helper works on the next item while the caller uses a result."""
    pending: list[Future[Result]] = []
    for item in items:
        pending.append(helper.submit(function, item))
        if len(pending) > 1:
            yield pending.pop(0).result()
    if pending:
        yield pending.pop().result()


class shared_property(cached_property[Result]):
    """Worked out once, even if several threads ask. Since Python 3.12, a `cached_property` is not."""

    def __init__(self, function: Callable[[Any], Result]) -> None:
        lock = threading.RLock()

        @wraps(function)
        def once(instance: Any) -> Result:
            with lock:
                if function.__name__ not in vars(instance):
                    vars(instance)[function.__name__] = function(instance)
                return cast(Result, vars(instance)[function.__name__])

        super().__init__(once)


class _Helpers(ThreadPoolExecutor):
    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """An error, or Ctrl-C, waits for no work that has not begun."""
        self.shutdown(cancel_futures=error is not None)


def helper_threads(rows: int, count: int = 1) -> Executor:
    """For work beside the caller's. With few `rows`, the caller does it at once."""
    return _Helpers(count) if rows >= MANY_ROWS else _AtOnce()
