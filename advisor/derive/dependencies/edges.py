"""The kinds of dependency, and the table that holds them."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from advisor.core.arrays import Columns, Ints, Mask

CLOCK_TOLERANCE_NS = 10_000  # between the GPU's timestamps and the host's
GPU_REACTS_NS = 20_000  # An operation starts within this of the last thing that it waits for.
WAKE_UP_NS = 300_000  # A thread that slept runs within this of being woken.


class EdgeKind(IntEnum):
    THREAD = 0
    HAND_OVER = 1
    WAKE_UP = 2
    SYNC = 3
    EVENT_SYNC = 4
    BLOCKING_COPY = 5
    QUEUE = 6
    COLLECTIVE = 7
    # The rest hold back the start of a GPU operation.
    LAUNCH = 8
    STREAM = 9
    EVENT = 10
    DEFAULT_STREAM = 11
    CAPACITY = 12
    TIMING = 13


@dataclass
class Edges(Columns):
    """The target cannot start until the source has ended."""

    source: Ints
    target: Ints
    kind: Ints
    observed: Mask  # from an id, or from what a call or the hardware must do; otherwise it is inferred from timing

    @staticmethod
    def between(source: Ints, target: Ints, kind: Ints | int, observed: Mask | bool = True) -> "Edges":
        """Pairs with a -1 in them are left out."""
        kept = (source >= 0) & (target >= 0)
        kind, observed = (np.broadcast_to(column, len(kept))[kept] for column in (kind, observed))
        return Edges(source[kept].astype(np.int32), target[kept].astype(np.int32), kind.astype(np.int8), observed)


NO_EDGES = Edges.between(np.empty(0, np.int32), np.empty(0, np.int32), EdgeKind.THREAD)
