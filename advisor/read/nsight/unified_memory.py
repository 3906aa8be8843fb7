"""The page faults of unified memory, and why and where pages moved."""

import numpy as np

from advisor.core.arrays import find, pick
from advisor.read.nsight.database import Database
from advisor.read.nsight.rows import stack, timed
from advisor.read.rows import RawRows, size
from advisor.trace import Cause, Direction, Migrations, Names, Ops

_COPIES, _ON_HOST, _ON_GPU = "CUPTI_ACTIVITY_KIND_MEMCPY", *(f"CUDA_UM_{at}_PAGE_FAULT_EVENTS" for at in ("CPU", "GPU"))
_TO_THE_GPU, _TO_THE_HOST = 11, 12  # codes of copyKind


def read_page_faults(db: Database, names: Names) -> RawRows:
    parts = []
    for table, device in ((_ON_HOST, -1), (_ON_GPU, 0)):
        columns = {
            "device": db.first_of(table, "deviceId", default=device),
            "address": db.first_of(table, "address"),
            "faults": db.first_of(table, "numberOfPageFaults", default=1),
            "function": db.first_of(table, "CpuInstruction", default=-1),
        }
        rows = db.scan(
            table, {**timed(db, table, "globalPid"), **{key: (sql, np.int64) for key, sql in columns.items()}}
        )
        rows["function"] = db.names(rows["function"], names) if device < 0 else np.zeros(size(rows), np.int32)
        parts.append(rows)
    return stack(parts)


def migrations_of(db: Database, process: int, ops: Ops) -> Migrations:
    """Few traces have any, so their columns are read apart from those of the other copies."""
    op = np.flatnonzero(ops.direction == int(Direction.MIGRATION))
    if not len(op):
        return Migrations.of([])
    columns = {
        key: (db.first_of(_COPIES, key), np.int64) for key in ("start", "copyKind", "migrationCause", "virtualAddress")
    }
    owner = db.first_of(_COPIES, "globalPid")
    rows = db.scan(_COPIES, columns, f"copyKind >= {_TO_THE_GPU} AND {owner} >> 24 IN (0, {process})")
    kind, cause, address = (pick(rows[key], find(rows["start"], ops.start[op]), 0) for key in list(columns)[1:])
    direction = np.select(
        [kind == _TO_THE_GPU, kind == _TO_THE_HOST], [Direction.UPLOAD, Direction.DOWNLOAD], Direction.PEER
    )
    return Migrations(op, direction, np.where((cause > 0) & (cause < len(Cause)), cause, 0), address)
