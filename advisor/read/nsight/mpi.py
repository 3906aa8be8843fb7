"""MPI calls, their arguments and the ranks that made them."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Columns, Ints
from advisor.core.groups import rows_by
from advisor.read.nsight.database import Database
from advisor.read.nsight.nvtx import Annotations
from advisor.read.nsight.rows import process_of, stack, timed
from advisor.read.rows import RawRows, size, take
from advisor.trace import Messages, Names

_TABLES = ("MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS", "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS")
_COMMUNICATORS = "MPI_COMMUNICATORS"
_ARGUMENTS = {
    "handle": "commHandle",
    "uid": "commUid",
    "peer": "remoteRank",
    "bytes": "size",
    "request": "requestHandle",
}


@dataclass
class _Communicators(Columns):
    created: Ints
    handle: Ints
    local_rank: Ints
    group: Ints


def read_mpi(db: Database, annotations: Annotations, names: Names) -> RawRows:
    parts, last = [], max((int(ns or 0) for (ns,) in db.rows("ANALYSIS_DETAILS", "duration")), default=0)
    for table in _TABLES:
        arguments = {name: (db.first_of(table, column, default=-1), np.int64) for name, column in _ARGUMENTS.items()}
        # A call that never returned lasts until the capture ends.
        end = db.first_of(table, "end", default=f"max(start, {last})" if db.has(table, "end") else "start")
        times = {**timed(db, table), "end": (end, np.int64)}
        rows = db.scan(table, {**times, "name": (db.first_of(table, "textId"), np.int64), **arguments})
        parts.append({**rows, "name": db.names(rows["name"], names)})
    old = annotations.mpi_calls
    parts.append({
        **{key: old[key] for key in ("start", "end", "owner")},
        **{key: np.full(size(old), -1) for key in _ARGUMENTS},
        "name": names.codes(annotations.texts[text] for text in old["text"]),
    })  # fmt: skip
    return stack(parts)


def recorded_ranks(db: Database) -> dict[int, int]:
    return {process_of(owner): rank for owner, rank in db.rows("MPI_RANKS", "globalTid", "rank") if owner is not None}


def world_size(db: Database) -> int | None:
    return max((members for (members,) in db.rows(_COMMUNICATORS, "size") if members), default=None)


def as_calls(rows: RawRows, names: Names) -> tuple[RawRows, RawRows]:
    """One call for the rows of one MPI_Sendrecv or MPI_Waitall, and the rows with the number of their call."""
    rows = take(rows, np.lexsort((rows["request"], rows["end"], rows["start"], rows["owner"])))
    start, end = rows["start"], rows["end"]
    exchange = names.map(rows["name"], lambda name: name.startswith("MPI_Sendrecv"), bool)
    first = np.ones(size(rows), bool)
    first[1:] = (rows["owner"][1:] != rows["owner"][:-1]) | (rows["name"][1:] != rows["name"][:-1])
    first[1:] |= (start[1:] != start[:-1]) & ~(exchange[1:] & (start[1:] == end[:-1]))
    calls = {key: rows[key][first] for key in ("start", "owner", "name")}
    calls["end"] = np.maximum.reduceat(end, np.flatnonzero(first)) if len(end) else end
    return calls, {**rows, "call": np.cumsum(first) - 1}


def messages(db: Database, rows: RawRows, call: Ints, rank: int | None) -> Messages:
    group, local_rank = np.maximum(rows["uid"], 0), np.full(size(rows), -1 if rank is None else rank)
    columns = ("rank", "timestamp", "commHandle", "localRank", "groupRoot", "groupRootUid")
    communicators = _Communicators.of(
        (created or 0, handle, -1 if local is None else local, 0 if root is None else (root + 1) << 32 | (uid or 0))
        for owner, created, handle, local, root, uid in db.rows(_COMMUNICATORS, *columns)
        if owner == rank and handle is not None
    )
    communicators = communicators.take(np.argsort(communicators.created, kind="stable"))
    # MPI gives the handle of a freed communicator to a new one.
    for handle, same in rows_by(communicators.handle).items():
        calls = np.flatnonzero((rows["handle"] == handle) & (rows["start"] >= communicators.created[same[0]]))
        latest = same[np.searchsorted(communicators.created[same], rows["start"][calls], "right") - 1]
        local_rank[calls] = communicators.local_rank[latest]
        group[calls] = np.where(rows["uid"][calls] < 0, communicators.group[latest], group[calls])
    messages = Messages(call, group, local_rank, rows["peer"], rows["bytes"], rows["request"])
    return messages.take(np.argsort(call, kind="stable"))
