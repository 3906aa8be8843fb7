"""Allocations of GPU memory, as `--cuda-memory-usage=true` records them."""

import numpy as np

from advisor.core.groups import rows_by
from advisor.read.nsight.database import Database
from advisor.read.nsight.rows import timed
from advisor.read.rows import RawRows, size, take
from advisor.trace import Allocations

_TABLE = "CUDA_GPU_MEMORY_USAGE_EVENTS"
_ON_THE_GPU = "2, 3, 5"  # codes of memKind: device, array and static device memory


def read_memory_events(db: Database) -> RawRows:
    is_release = db.first_of(_TABLE, "memoryOperationType")
    selection = {
        **timed(db, _TABLE, "globalPid"),
        "device": (db.first_of(_TABLE, "deviceId"), np.int64),
        "address": (db.first_of(_TABLE, "address"), np.int64),
        "bytes": (f"{db.first_of(_TABLE, 'bytes')} * (1 - 2 * {is_release})", np.int64),
    }
    return db.scan(_TABLE, selection, f"{db.first_of(_TABLE, 'memKind')} IN ({_ON_THE_GPU})")


def allocations_of(rows: RawRows, from_the_start: bool) -> Allocations:
    """A capture that began late lacks what was allocated before, so its totals would be too low."""
    if not from_the_start:
        return Allocations.of([])
    rows, total = take(rows, np.argsort(rows["start"], kind="stable")), np.zeros(size(rows), np.int64)
    for own in rows_by(rows["device"]).values():
        total[own] = np.cumsum(rows["bytes"][own])
    return Allocations(rows["start"], np.full(size(rows), -1), rows["device"], rows["address"], rows["bytes"], total)
