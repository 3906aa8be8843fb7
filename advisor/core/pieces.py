"""Work on long columns, shared among threads. numpy works outside the interpreter's lock."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

THREADS = min(8, os.cpu_count() or 1)
PIECE = 1 << 16
_FEWEST_PIECES = 4
Result = TypeVar("Result")


def piecewise(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)`, where each row of the result depends on the same row of the columns alone.

    It is done in pieces, which fit the processor's cache.
    """
    count = len(columns[0])
    if count < _FEWEST_PIECES * PIECE:
        return function(*columns)
    result = np.empty(count, function(*(column[:1] for column in columns)).dtype)

    def fill(firsts: NDArray[Any]) -> None:
        for first in firsts:
            result[first : first + PIECE] = function(*(column[first : first + PIECE] for column in columns))

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, np.array_split(np.arange(0, count, PIECE), THREADS)))
    return result


@contextmanager
def meanwhile(work: Callable[[], Result], rows: int) -> Iterator[Callable[[], Result]]:
    """Gives a way to get the result. With many `rows`, the work is done beside the block."""
    if rows < _FEWEST_PIECES * PIECE:
        yield work
    else:
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(work).result
