"""The GPU's time by kernel, by operator, and by the place in the program that launched it."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from advisor.core.arrays import Ints, find, pick
from advisor.core.groups import total_by
from advisor.core.text import shorten
from advisor.derive.attribution.code import PASSES
from advisor.report.summary import Cost, Product
from advisor.summarize.cost_table import CostTable, added
from advisor.trace import Gpu, OpKind

_LEAVES, _DEEPEST, _SMALLEST_BRANCH = 600, 12, 0.004
_ARITHMETIC = ("gemm", "convolution", "attention")
_HALF = ("fp16", "bf16")


class GpuCosts:
    def __init__(self, cost_table: CostTable) -> None:
        t = self._t = cost_table.timeline
        self._cost_table, self._ids = cost_table, np.arange(t.ids.op, t.ids.gap, dtype=np.int32)
        self._label = cost_table.events.readable_name(self._ids)
        self._operator = cost_table.events.operator_row(self._ids)

    def _by(self, name: Ints, rows: Ints | slice = slice(None)) -> list[Cost]:
        own = name[rows]
        return self._cost_table.rows(
            Cost, self._ids[rows], [own], lambda row: {"name": self._cost_table.name(own[row])}
        )

    def families(self) -> list[Cost]:
        ops = self._t.ops
        family = pick(self._t.trace.kernel_types.family, ops.config, 0)
        return self._by(
            np.where(family > 0, family, np.where(ops.kind == OpKind.COPY, self._t.names.code("copy"), ops.name))
        )

    def kernels(self) -> list[Cost]:
        return self._by(self._label, np.flatnonzero(self._t.ops.config >= 0))

    def operators(self) -> list[Cost]:
        return self._by(self._t.ranges.label_of(self._operator), np.flatnonzero(self._operator >= 0))

    def tree(self) -> list[Cost]:
        t, events, ids = self._t, self._cost_table.events, self._ids
        phase = t.phases.at(t.ops.issued) + 1 if t.phases.names else np.zeros(len(ids), np.int8)
        leaf = np.where(self._operator >= 0, t.ranges.label_of(self._operator), self._label)
        keys = [phase, self._passes(), pick(t.ranges.path, events.range_row(ids), 0), events.module(ids), leaf]

        def describe(row: int) -> dict[str, object]:
            ranges, modules = (t.names[key[row]].split("/") for key in keys[2:4])
            ranges = [name for name in ranges if name != t.window.step_name]
            above = [["", *t.phases.names][phase[row]], PASSES[keys[1][row]], *ranges, *modules]
            return {
                "name": self._cost_table.name(leaf[row]),
                "within": [shorten(name) for name in above if name][:_DEEPEST],
            }

        leaves = self._cost_table.rows(Cost, ids, [key for key in keys if key.any()] or keys, describe, most=_LEAVES)
        below: dict[tuple[str, ...], list[Cost]] = defaultdict(list)
        for row in leaves if any(row.within for row in leaves) else ():
            path = (*row.within, row.name)
            for depth in range(len(path)):
                below[path[: depth + 1]].append(row)
        least = _SMALLEST_BRANCH * sum(row.ns for row in leaves)
        branches = (
            added(rows).model_copy(update={"name": path[-1], "within": list(path[:-1])}) for path, rows in below.items()
        )
        return [row for row in branches if row.ns >= least or not row.within]

    def _passes(self) -> Ints:
        """Without operators: autograd launches from a thread of its own, and the updates follow it."""
        t = self._t
        if len(t.code.operators.rows):
            return self._cost_table.events.training_pass(self._ids)
        tasks = t.trace.kernel_types.task
        updates = pick(t.names.map(tasks, lambda task: task.endswith(("update", "foreach")), bool), t.ops.config, False)
        if not (t.trace.threads_take_turns and updates.any()):
            return np.zeros(len(t.ops), np.int8)
        thread = pick(t.calls.thread, t.call_of_op, -1)
        backward = (thread != thread[updates][0]) & (thread >= 0)
        run, place = np.cumsum(backward), np.arange(len(thread))
        last_update = np.full(run[-1] + 1, -1)
        last_update[run[updates]] = place[updates]
        kinds = [PASSES.index(name) for name in ("backward", "optimizer", "forward")]
        return np.select([~backward.any(), backward, place <= last_update[run], True], [0, *kinds]).astype(np.int8)

    @cached_property
    def _counted_by(self) -> Ints:
        """For each operation, the row of the trace's arithmetic that it is a part of."""
        t, known = self._t, self._t.trace.arithmetic
        counted = np.zeros(len(t.trace.ranges), bool)
        counted[known.range] = True
        return find(known.range, pick(t.code.operators.nearest(counted), self._operator, -1))

    def products_cover(self) -> float:
        t = self._t
        if not len(t.trace.arithmetic):
            return 1
        computes = t.names.map(t.trace.kernel_types.family, _ARITHMETIC.__contains__, bool)
        time = t.ops.duration * pick(computes, t.ops.config, False)
        return round(float(time[self._counted_by >= 0].sum() / time.sum()), 3) if time.any() else 1

    def products(self) -> list[Product]:
        t, known = self._t, self._t.trace.arithmetic
        if not len(known) or not t.trace.gpus:
            return []
        owner = self._counted_by
        rows = np.flatnonzero(owner >= 0)
        owner, duration = owner[rows], t.ops.duration[rows]
        # An operator may launch several kernels, such as conversions. Its work is shared out by their time.
        part = duration / np.maximum(total_by(owner, duration, len(known))[owner], 1)
        in_tf32 = pick(t.trace.kernel_types.precision, t.ops.config[rows], 0) == t.names.code("tf32")
        precision = np.where(np.bincount(owner, in_tf32, len(known)) > 0, t.names.code("tf32"), known.precision)[owner]
        gpu, operator = t.trace.gpus[0], known.range[owner]
        shapes = t.code.operand(t.trace.operands.shapes, operator)
        flops, size = known.flops[owner] * part, known.bytes[owner] * part
        sums = {
            "count": part,
            "flops": flops,
            "bytes": size,
            "arithmetic_at_peak_ns": flops
            / t.names.map(precision, lambda name: _peak(gpu, name) or np.inf, np.float64),
            "memory_at_peak_ns": size / (gpu.memory_rate or np.inf),
        }

        def describe(row: int) -> dict[str, object]:
            tensors = [shape.strip("[], ").replace(", ", "x") for shape in t.names[shapes[row]].split("]")]
            detail = " ".join([*[shape for shape in tensors if shape][:3], t.names[precision[row]]])
            return {"name": self._cost_table.name(t.ranges.label[operator[row]]), "detail": shorten(detail.strip())}

        return self._cost_table.rows(
            Product, self._ids[rows], [t.ranges.label[operator], shapes, precision], describe, sums
        )


def _peak(gpu: Gpu, precision: str) -> float:
    """FLOPs in a nanosecond; 0 if unknown."""
    return 1e3 * {"fp32": gpu.fp32, "tf32": gpu.tf32, "fp8": 2 * gpu.half, **dict.fromkeys(_HALF, gpu.half)}.get(
        precision, 0
    )
