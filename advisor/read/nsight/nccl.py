"""The calls of NCCL, whose NVTX ranges carry their arguments as a payload."""

import struct
from collections import defaultdict

import numpy as np

from advisor.core.arrays import pick
from advisor.core.groups import rows_by, total_by
from advisor.read.nsight.database import Database
from advisor.read.nsight.rows import threads_of, timed
from advisor.read.rows import RawRows, size, take
from advisor.trace import Collectives, Names, OpKind, Trace

_TABLE, _ENTRIES = "NVTX_EVENTS", "NVTX_PAYLOAD_SCHEMA_ENTRIES"
_HEADER = struct.Struct("<QQQQ")  # the domain, the schema, and the size and place of the payload
_FIELDS = {"NCCL communicator ID": ("group", 7), "Message size [bytes]": ("bytes", 7), "No. of ranks": ("ranks", 4)}
_GIVEN_FOR_ONE_RANK = ("AllGather", "ReduceScatter", "AlltoAll", "Gather", "Scatter")
_HAVE_ONLY_A_SIZE = ("ncclAllGather", "ncclAlltoAll")
Layout = dict[str, tuple[int, int]]  # the place and the width of each field


def _layouts(db: Database) -> dict[tuple[int, int], Layout]:
    layouts: dict[tuple[int, int], Layout] = defaultdict(dict)
    for domain, schema, name, offset in db.rows(_ENTRIES, "domainId", "schemaId", "name", "offset"):
        if name in _FIELDS:
            layouts[domain, schema][_FIELDS[name][0]] = (offset or 0, _FIELDS[name][1])
    return layouts


def _likely_layout(call: str, payload_bytes: int) -> Layout:
    """For an export without schemas. Up to NCCL 2.24 the size comes first; later the communicator stands before it."""
    if call.startswith("ncclComm"):
        return {}
    has_communicator = payload_bytes >= (16 if call in _HAVE_ONLY_A_SIZE else 24)
    return {"group": (0, 7), "bytes": (8, 7)} if has_communicator else {"bytes": (0, 7)}


def read_nccl_calls(db: Database, names: Names) -> RawRows:
    calls = {
        int(key): str(name) for key, name in db.query("SELECT id, value FROM StringIds WHERE value GLOB 'nccl[A-Z]*'")
    }
    table = _TABLE if calls and db.has(_TABLE, "binaryData", "textId") else ""
    selection = {**timed(db, _TABLE), "name": ("textId", np.int64), "payload": ("substr(binaryData, 1, 96)", object)}
    rows = db.scan(table, selection, f"textId IN ({','.join(map(str, calls))}) AND length(binaryData) > {_HEADER.size}")
    keys, layouts = list(zip(rows["name"].tolist(), rows.pop("payload").tolist(), strict=True)), _layouts(db)
    decoded = {}
    for name, payload in set(keys):
        domain, schema, _, _ = _HEADER.unpack_from(payload)
        body = payload[_HEADER.size :]
        layout = layouts.get((domain, schema)) or _likely_layout(calls[name], len(body))
        values = {key: int.from_bytes(body[place : place + width], "little") for key, (place, width) in layout.items()}
        decoded[name, payload] = (names.code(calls[name]), *(values.get(key, 0) for key in ("group", "bytes", "ranks")))
    rows["name"], rows["group"], rows["bytes"], rows["ranks"] = (
        np.array([decoded[key] for key in keys], np.int64).reshape(-1, 4).T
    )
    return rows


def nccl_collectives(trace: Trace, rows: RawRows) -> Collectives:
    """A group of calls launches one kernel after the last has returned, so each call goes with the next kernel."""
    if not size(rows):
        return trace.collectives
    names, rows = trace.names, take(rows, np.argsort(rows["start"], kind="stable"))
    sizes = dict(zip(*(rows[key][rows["ranks"] > 0].tolist() for key in ("group", "ranks")), strict=True))
    rows = take(rows, ~names.map(rows["name"], lambda name: name.startswith(("ncclComm", "ncclGroup")), bool))
    is_nccl = names.map(trace.ops.name, lambda name: name.startswith("nccl"), bool)
    ops = np.flatnonzero(is_nccl & (trace.ops.kind != OpKind.COPY) & (trace.ops.call >= 0))
    launched_by, kernel = rows_by(trace.calls.thread[trace.ops.call[ops]]), np.full(size(rows), -1)
    for thread, own in rows_by(threads_of(rows)).items():
        launched = launched_by.get(thread, np.arange(len(ops)))
        kernel[own] = np.r_[launched, -1][np.searchsorted(trace.ops.issued[ops[launched]], rows["start"][own])]
    rows, kernel = take(rows, kernel >= 0), kernel[kernel >= 0]
    last = np.full(len(ops), -1)
    last[kernel] = np.arange(len(kernel))
    # One thread may make the calls of all its GPUs in a group, which then launches a kernel on each.
    source = np.maximum.accumulate(np.where(last >= 0, np.arange(len(ops)), -1))
    followers = np.maximum(np.bincount(source + 1, minlength=len(ops) + 1)[source + 1], 1)
    last, total = pick(last, source, -1), pick(total_by(kernel, rows["bytes"], len(ops)), source, 0) // followers
    group, name = pick(rows["group"], last, 0), pick(rows["name"], last, 0)
    ranks = np.array([sizes.get(key, 0) for key in group.tolist()], np.int64)
    for_one = names.map(name, lambda text: text.endswith(_GIVEN_FOR_ONE_RANK), bool)
    total = total * np.where(for_one, np.where(ranks > 0, ranks, trace.world_size or 1), 1)
    return Collectives(ops, group, name, total, ranks, *np.zeros((2, len(ops)), np.int64))
