"""Rows as they come from an export, before they are dealt out to processes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from advisor.core.arrays import Ints
from advisor.core.groups import rows_by
from advisor.read.nsight.database import ColumnSpecs, Database
from advisor.read.rows import RawRows, size, take

_LOW_24_BITS = 0xFFFFFF


def process_of(global_id: int) -> int:
    return global_id >> 24


def pid_of(process: int) -> int:
    return process & _LOW_24_BITS


def threads_of(rows: RawRows) -> Ints:
    return (rows["owner"] & _LOW_24_BITS).astype(np.int32)


def timed(db: Database, table: str, owner: str = "globalTid") -> ColumnSpecs:
    """The columns that every table of events has. An event with no end is an instant."""
    return {
        "start": ("start", np.int64),
        "end": (db.first_of(table, "end", default="start"), np.int64),
        "owner": (db.first_of(table, owner), np.int64),
    }


def stack(parts: Sequence[RawRows]) -> RawRows:
    """All the rows, with zeros in the columns that a part lacks. The parts are emptied, to save memory."""
    dtypes = {name: column.dtype for part in parts for name, column in part.items()}
    sizes = [size(part) for part in parts]
    stacked = {}
    for name, dtype in dtypes.items():
        columns = [part.pop(name, np.zeros(count, dtype)) for part, count in zip(parts, sizes, strict=True) if count]
        stacked[name] = columns[0] if len(columns) == 1 else np.concatenate([np.empty(0, dtype), *columns])
    return stacked


def by_process(rows: RawRows) -> defaultdict[int, RawRows]:
    """The rows of each process; none for any other."""
    nothing = {name: column[:0].copy() for name, column in rows.items()}
    split: defaultdict[int, RawRows] = defaultdict(lambda: dict(nothing))
    if size(rows) and process_of(int(rows["owner"].min())) == process_of(int(rows["owner"].max())):
        split[process_of(int(rows["owner"][0]))] = rows
    else:
        split.update({process: take(rows, own) for process, own in rows_by(rows["owner"] >> 24).items()})
    return split
