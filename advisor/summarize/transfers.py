"""Copies by direction, and collectives by group, each by size."""

import numpy as np

from advisor.core.arrays import Ints
from advisor.core.groups import rows_by
from advisor.core.text import shorten
from advisor.core.units import format_size
from advisor.derive.collectives.comms import Parallelism, bus_bytes
from advisor.report.summary import Transfer
from advisor.summarize.cost_table import CostTable
from advisor.trace import Memory, OpKind


def _size_class(size: Ints) -> Ints:
    """Bandwidth depends on size, so sizes go together only within a factor of four."""
    return np.where(size > 0, np.log2(np.maximum(size, 1)) // 2 + 1, 0).astype(np.int64)


def _sizes(size_class: int) -> str:
    return f"{format_size(4 ** (size_class - 1))} to {format_size(4**size_class)}" if size_class else ""


def copies(cost_table: CostTable) -> list[Transfer]:
    t = cost_table.timeline
    rows = np.flatnonzero(t.ops.kind == int(OpKind.COPY))
    ops, overlapped = t.ops.take(rows), np.zeros(len(rows), np.int64)
    for gpu, own in rows_by(t.device_of_op[rows]).items():
        overlapped[own] = t.computing_by_gpu[gpu].overlap(ops.start[own], ops.end[own])
    size = _size_class(ops.bytes)

    def describe(row: int) -> dict[str, object]:
        memory = Memory(ops.memory[row]).name.lower() if ops.memory[row] else ""
        return {"name": t.names[ops.name[row]], "detail": ", ".join(filter(None, [memory, _sizes(int(size[row]))]))}

    sums = {"bytes": ops.bytes, "bus_bytes": ops.bytes, "overlapped_ns": overlapped}
    return cost_table.rows(Transfer, rows + t.ids.op, [ops.name, ops.memory, size], describe, sums)


def collectives(cost_table: CostTable) -> list[Transfer]:
    t, inside = cost_table.timeline, cost_table.timeline.comm_ids >= 0
    comms, lateness = t.all_comms.take(inside), t.lateness.take(inside)
    name = np.where((comms.op >= 0) & (comms.operation > 0), comms.operation, comms.name)
    ranks, size = np.maximum(comms.size, lateness.size), _size_class(comms.bytes)

    def describe(row: int) -> dict[str, object]:
        kind = f"{Parallelism(lateness.parallelism[row]).name.lower()} parallel" * bool(lateness.parallelism[row])
        members = (
            f"ranks {t.names[comms.members[row]]}" if comms.members[row] else f"{ranks[row]} ranks" * bool(ranks[row])
        )
        detail = ", ".join(filter(None, [kind, shorten(members, 30), _sizes(int(size[row]))]))
        return {"name": cost_table.name(name[row]), "detail": detail}

    sums = {
        "bytes": comms.bytes,
        "bus_bytes": bus_bytes(comms, ranks, t.names),
        "waiting_ns": np.maximum(lateness.wait, 0),
        "overlapped_ns": t.comm_overlap[inside],
    }
    keys = [name, lateness.parallelism, comms.members, ranks, size]
    return [
        row.model_copy(update={"communicates": True})
        for row in cost_table.rows(Transfer, t.comm_ids[inside], keys, describe, sums)
    ]
