"""Sorts a trace's events into columns of numbers. Times are nanoseconds as recorded; texts are numbered."""

import json
import re
import struct
from array import array
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from msgspec.structs import replace

from advisor.core.arrays import Ints
from advisor.read.program_facts import is_fact
from advisor.read.pytorch.schema import Args, Event, whole
from advisor.read.rows import RawRows

_NO_ARGS = Args()
_TIMED = ("start", "end", "thread")
_ON_GPU = ("start", "end", "correlation", "device", "stream")
_COLUMNS = {
    "calls": (*_TIMED, "name", "correlation", "launch"),
    "ops": (*_ON_GPU, "what", "bytes", "collective", "lane", "rank"),
    "ranges": (*_TIMED, "name", "operands", "sequence"),
    "frames": (*_TIMED, "name"),
    "facts": ("start", "thread", "name"),
    "syncs": ("correlation", "device", "stream", "awaited_stream", "awaited_record"),
    "overheads": ("start", "end", "name"),
    "memory": ("start", "thread", "device", "address", "bytes", "total"),
}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_CUDA_DEVICE = 1
_TEXTS_REMEMBERED = 2**14


class Numbering(dict[Any, int]):
    """Gives each key the next number when it is first looked up."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


@lru_cache(_TEXTS_REMEMBERED)
def _count(text: bytes, first_axis: int = 0) -> int:
    """Returns the size of a grid or a block, given as JSON, from this axis on."""
    extents = json.loads(text) if text else None
    return min(prod(whole(extent, 0) for extent in extents[first_axis:3]), 2**62) if isinstance(extents, list) else 0


@lru_cache(_TEXTS_REMEMBERED)
def _without_address(name: str) -> str:
    return _ADDRESS.sub("", name) if name.endswith(">") else name


def _text(value: object) -> str:
    return "" if value is None else str(value)


class EventColumns:
    def __init__(self) -> None:
        self.threads, self.texts, self.operands, self.launches = Numbering(), Numbering(), Numbering(), Numbering()
        self.operations, self.collectives, self.lanes = Numbering(), Numbering(), Numbering()
        self.named_launches_ran = False  # The capture of a graph runs no kernels, but shows which the graph will.
        self.counts_only = False  # It holds hardware counters in place of kernels.
        self._tables = {table: array("q") for table in _COLUMNS}
        # A list grows several times as fast as an array, so each piece's rows go there first.
        self._rows: dict[str, list[int]] = {table: [] for table in _COLUMNS}
        takers: dict[Callable[[Event, Args, int, int], None], tuple[str, ...]] = {
            self._call: ("cuda_runtime", "cuda_driver", "Runtime", "runtime"),
            self._operation: ("kernel", "Kernel", "gpu_memcpy", "Memcpy", "gpu_memset", "Memset", "memcpy", "memset"),
            self._range: ("cpu_op", "user_annotation", "Operator", "operator"),
            self._frame: ("python_function",),
            self._sync: ("cuda_sync",),
            self._overhead: ("overhead",),
            self._counters: ("cuda_profiler_range",),
        }
        self._takers: dict[str | None, Any] = {name: take for take, names in takers.items() for name in names}

    def add(self, events: Iterable[Event], earlier_ns: int = 0) -> None:
        """Raises ArithmeticError, ValueError or struct.error for a time that is none."""
        takers = self._takers
        for event in events:
            if event.ts is None:
                continue
            if event.ph == "X" and (take := takers.get(event.cat)):
                start = int(event.ts * 1000) - earlier_ns
                take(
                    event,
                    event.args or _NO_ARGS,
                    start,
                    start + round(event.dur * 1000) if event.dur and event.dur > 0 else start,
                )
            elif event.name == "[memory]" and event.args and event.args.device_type == _CUDA_DEVICE:
                sizes = (event.args.device_id, event.args.address, event.args.allocated, event.args.total_allocated)
                self._rows["memory"].extend(
                    (int(event.ts * 1000) - earlier_ns, self.threads[event.pid, event.tid], *map(whole, sizes))
                )
        for table, rows in self._rows.items():
            self._tables[table].frombytes(struct.pack(f"{len(rows)}q", *rows))
            rows.clear()

    def take(self, table: str) -> RawRows:
        rows = np.frombuffer(self._tables.pop(table), np.int64).reshape(-1, len(_COLUMNS[table]))
        return {name: rows[:, number].copy() for number, name in enumerate(_COLUMNS[table])}

    def thread_ids(self) -> Ints:
        """Returns the system's id of each of `threads`, or else a number that no other has."""
        ids = [whole(thread) for _, thread in self.threads]
        usable = all(0 <= number < 2**31 for number in ids) and len(set(ids)) == len(ids)
        return np.array(ids if usable else range(len(ids)), np.int32)

    def process_ids(self) -> Ints:
        """Returns the id of the process of each of `threads`, or 0."""
        return np.array([max(whole(process), 0) for process, _ in self.threads], np.int64)

    def _call(self, event: Event, args: Args, start: int, end: int) -> None:
        # On ROCm it is the call that has the grid of a kernel, and the size and direction of a copy.
        launch = (_count(bytes(args.grid)), _count(bytes(args.block)), whole(args.bytes, 0), whole(args.copy_kind))
        row = (self.texts[event.name or ""], whole(args.correlation), self.launches[launch])
        self._rows["calls"].extend((start, end, self.threads[event.pid, event.tid], *row))
        if self.named_launches_ran and isinstance(args.kernel, str):
            self._operation(replace(event, cat="kernel", name=args.kernel, pid=0), args, end, end + 1)

    def _operation(self, event: Event, args: Args, start: int, end: int) -> None:
        shape = (
            _count(bytes(args.grid)),
            _count(bytes(args.block)),
            whole(args.registers, 0),
            whole(args.shared_bytes, 0),
            _count(bytes(args.grid), 2),
        )
        device = whole(args.device, whole(args.in_device, whole(event.pid, 0)))
        collective = -1
        if args.collective is not None:
            sizes = (whole(args.elements_in, 0), whole(args.elements_out, 0), whole(args.group_size, 0))
            texts = map(_text, (args.collective, args.dtype, args.group_name, args.group_ranks))
            collective = self.collectives[*texts, *sizes]
        name = event.name or ""
        if args.direction is not None:
            name += f" {args.direction} " + f"{args.source_memory} {args.target_memory}".title()
        what = self.operations[event.cat, name, device, *shape]
        place = (whole(args.correlation), device, whole(args.stream, whole(event.tid, 0)))
        owner = (self.lanes[event.pid], whole(args.rank))
        self._rows["ops"].extend((start, end, *place, what, whole(args.bytes, 0), collective, *owner))

    def _range(self, event: Event, args: Args, start: int, end: int) -> None:
        if event.name and is_fact(event.name):
            self._rows["facts"].extend((start, self.threads[event.pid, event.tid], self.texts[event.name]))
            return
        operands = -1
        if (shapes := args.shapes or args.old_shapes) or args.call_stack:
            operands = self.operands[bytes(shapes), bytes(args.types), bytes(args.arguments), _text(args.call_stack)]
        row = (self.texts[event.name or "", event.cat == "user_annotation"], operands, whole(args.sequence))
        self._rows["ranges"].extend((start, end, self.threads[event.pid, event.tid], *row))

    def _frame(self, event: Event, args: Args, start: int, end: int) -> None:
        name = _without_address(event.name or "")
        self._rows["frames"].extend((start, end, self.threads[event.pid, event.tid], self.texts[name]))

    def _sync(self, event: Event, args: Args, start: int, end: int) -> None:
        named = (args.correlation, args.device, args.stream, args.awaited_stream, args.awaited_record)
        self._rows["syncs"].extend(map(whole, named))

    def _overhead(self, event: Event, args: Args, start: int, end: int) -> None:
        self._rows["overheads"].extend((start, end, self.texts[event.name or ""]))

    def _counters(self, event: Event, args: Args, start: int, end: int) -> None:
        self.counts_only = True
