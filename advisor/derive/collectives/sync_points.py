"""Points that some comms cannot pass before others have started."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Columns, Ints, Mask


@dataclass
class SyncPoints(Columns):
    """A row for each participant of each point."""

    point: Ints
    comm: Ints  # numbered through all ranks
    held: Mask  # whether it had to wait for the point
    awaited: Mask  # whether the point had to wait for it

    def among(self, comms: Ints) -> "SyncPoints":
        """The points whose participants are all among these comms."""
        return self.take((np.bincount(self.point, ~np.isin(self.comm, comms)) == 0)[self.point])


NO_SYNC_POINTS = SyncPoints(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool), np.empty(0, bool))
