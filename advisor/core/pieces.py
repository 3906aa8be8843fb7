"""Row-by-row work on long columns, done in pieces: they fit the processor's cache, and threads can share them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS = min(8, os.cpu_count() or 1)
PIECE = 1 << 16
_FEWEST_PIECES = 4


def piecewise(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)`, where each row of the result depends on the same row of the columns alone."""
    count = len(columns[0])
    if count < _FEWEST_PIECES * PIECE:
        return function(*columns)
    result = np.empty(count, function(*(column[:1] for column in columns)).dtype)

    def fill(firsts: NDArray[Any]) -> None:
        for first in firsts:
            result[first : first + PIECE] = function(*(column[first : first + PIECE] for column in columns))

    with ThreadPoolExecutor(THREADS) as pool:  # numpy works outside the interpreter's lock.
        list(pool.map(fill, np.array_split(np.arange(0, count, PIECE), THREADS)))
    return result
