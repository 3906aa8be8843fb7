"""Collects what one rank of a played program does, and makes a trace of it."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from advisor.core.arrays import Ints
from advisor.knowledge.gpus import described_gpu
from advisor.knowledge.model import Knowledge
from advisor.read.meaning import complete, kernel_types, typed_calls, typed_os_calls, vendor_of
from advisor.read.nsight.remedies import NSIGHT
from advisor.read.program_facts import PREFIX, Mark, read_program_facts
from advisor.read.synthetic.program import Action, Program
from advisor.read.variables import performance_variables
from advisor.trace import (
    METRICS,
    Allocations,
    CallKind,
    Capture,
    Cause,
    Collectives,
    CommKind,
    Configs,
    Direction,
    FrameKind,
    Frames,
    Gpu,
    Messages,
    Migrations,
    Names,
    Operands,
    OpKind,
    Ops,
    OsCalls,
    RangeKind,
    Ranges,
    Regions,
    Samples,
    Series,
    StreamKind,
    Streams,
    Trace,
    Workers,
)  # fmt: skip

_H100 = Gpu(warps_per_sm=64, blocks_per_sm=32, registers_per_sm=65536, shared_bytes_per_sm=233472, copy_engines=3)
_METRIC_PERIOD_NS, _MOST_METRIC_SAMPLES = 100_000, 100_000
_WORKERS, _MIGRATION_STREAM, _MIGRATED_PER_NS = 100, 999, 5
_STREAM_KINDS = {0: StreamKind.LEGACY, _MIGRATION_STREAM: StreamKind.NON_BLOCKING}
Stream = tuple[int, int]  # the GPU, and the number on it


def _outermost_first(ranges: Ranges) -> Ints:
    """An order by start. Of two ranges with the same span, the one that was added later is the outer."""
    return np.lexsort((-np.arange(len(ranges)), -ranges.end, ranges.start))


_TELEMETRY_SAMPLES, _CORES = 200, 16


class Recorder:
    def __init__(self, program: Program, rank: int) -> None:
        self.program, self.rank, self.names = program, rank, Names()
        self.calls: list[list[int]] = []  # start, end, thread, name, stream, event and site
        self.rows: dict[type, list[list[int]]] = defaultdict(list)
        self.metrics: list[tuple[int, int, Action]] = []
        self._configs: dict[tuple[int, ...], int] = {}
        self._streams: dict[Stream, int] = {}
        self._frames: list[list[int]] = []
        self._allocated: Counter[int] = Counter()
        self._step_marks: dict[int, Mark] = {}  # by their time

    def stream_row(self, stream: Stream) -> int:
        return self._streams.setdefault(stream, len(self._streams))

    def config_row(self, action: Action, name: int, full_name: str) -> int:
        shape = (action.gpu, action.blocks, action.threads, action.registers, action.shared, 1)
        return self._configs.setdefault((name, self.names.code(full_name), 0, *shape), len(self._configs))

    def add_ranges(self, action: Action, start: int, end: int, thread: int) -> None:
        """The operator, range, module and function around one repeat of an action, from the innermost on."""
        code, ranges = self.names.code, self.rows[Ranges]
        if action.shapes:
            types = action.dtype * len(action.shapes) if len(action.dtype) == 1 else action.dtype
            texts = (json.dumps(values) if values else "" for values in (action.shapes, types, action.arguments))
            self.rows[Operands].append([len(ranges), -1, *map(code, texts), 0])
        for text, kind in ((action.operator, RangeKind.OPERATOR), (action.range, RangeKind.USER)):
            ranges += [[start, end, thread, code(text), kind]] if text else []
        function = (action.function or "").split(" < ")[0]
        for text, frame in ((function, FrameKind.OWN), (action.module, FrameKind.MODULE)):
            self._frames += [[start, end, thread, code(text), frame, 0]] if text else []

    def add_step(self, action: Action, start: int, end: int, thread: int) -> None:
        """Marks both ends of a step. As in a real recording, the later mark holds its samples and tokens."""
        self._step_marks.setdefault(start, Mark(PREFIX + json.dumps({"kind": "step"}), start, thread))
        self._step_marks[end] = Mark(PREFIX + json.dumps({"kind": "step", **action.work}), end, thread)

    def add_allocation(self, action: Action, time: int, thread: int) -> None:
        size = action.allocate or -(action.free or 0)
        self._allocated[action.gpu] += size
        # A release names no allocation, so it stands for the last of its size.
        self.rows[Allocations].append([time, thread, action.gpu, abs(size), size, self._allocated[action.gpu]])

    def add_region(self, start: int, thread: int, work: list[int], function: str | None) -> None:
        self.rows[Regions].append([len(self.calls), len(work), max(work), sum(work) // len(work), 0, 0])
        self.rows[Workers] += [[start, start + time, thread + number * _WORKERS] for number, time in enumerate(work)]
        if function:
            self.rows[Samples].append([start + work[0] // 2, thread, *self.names.codes([function] * 2).tolist()])

    def add_migration(self, action: Action, start: int, time: int, direction: Direction) -> None:
        size, stream = action.bytes or time * _MIGRATED_PER_NS, self.stream_row((action.gpu, _MIGRATION_STREAM))
        address = (action.page or len(self.rows[Ops]) + 2**20) << 32
        for way, cause in [(direction, Cause.FAULT), *[(Direction.DOWNLOAD, Cause.EVICTION)] * action.evicts]:
            self.rows[Migrations].append([len(self.rows[Ops]), way, cause, address])
            copy = [OpKind.COPY, self.names.code("page migration"), stream, -1, size, Direction.MIGRATION, 0, False]
            self.rows[Ops].append([start, start + time, -1, start, *copy])

    def _sampled(self, gpu: int, last: int) -> dict[str, Series]:
        time = np.arange(0, last + 1, max(_METRIC_PERIOD_NS, last // _MOST_METRIC_SAMPLES))
        series = {name: Series(time, np.zeros(len(time), np.int32)) for name in METRICS if self.metrics}
        for start, end, action in self.metrics:
            for name, share in {"sm_active": 1, **action.metrics}.items() if action.gpu == gpu else ():
                series[name].value[slice(*np.searchsorted(time, [start, end], "right"))] = round(100 * share)
        return series

    def _gpu(self, knowledge: Knowledge, number: int, last: int) -> Gpu:
        card = replace(_H100, ordinal=number, card=f"card {self.rank}.{number}", metrics=self._sampled(number, last))
        time = np.linspace(0, last, _TELEMETRY_SAMPLES).astype(np.int64)
        readings = {key: Series(time, np.full(len(time), value)) for key, value in self.program.telemetry.items()}
        card = replace(card, **self.program.card.model_dump(), telemetry=readings)
        card = replace(card, uuid="shared", in_the_machine=8) if self.program.share_a_gpu else card
        vendor = vendor_of(knowledge, self.names, self.names.codes([]), card.name)
        return replace(described_gpu(knowledge, card, vendor), queue_depth=self.program.queue_depth)

    def trace(self, knowledge: Knowledge, source: str, last: int) -> Trace:
        ops, ranges, configs = Ops.of(self.rows[Ops]), Ranges.of(self.rows[Ranges]), Configs.of(self._configs)
        order, operands = _outermost_first(ranges), Operands.of(self.rows[Operands])
        operands.range = np.argsort(order)[operands.range]
        # Modules come with Python frames. Without them, functions are known from samples and backtraces.
        frames = Frames.of(self._frames)
        frames = frames if FrameKind.MODULE in frames.kind else Frames.of([])
        ops.in_graph = ops.in_graph.astype(bool)
        start, end, thread, name, stream, event, site = np.array(self.calls, np.int64).reshape(-1, 7).T
        calls = replace(
            typed_calls(knowledge, self.names, start, end, thread, name), stream=stream, event=event, site=site
        )
        types, messages = (
            kernel_types(knowledge, self.names, configs.name, configs.full_name),
            Messages.of(self.rows[Messages]),
        )
        # The program says what communicates, whatever it calls it.
        calls.kind[messages.call[calls.kind[messages.call] != CallKind.IO]] = CallKind.MPI
        unknown = np.setdiff1d(ops.config[ops.kind == OpKind.COLLECTIVE], np.flatnonzero(types.comm))
        types.comm[unknown], types.comm_library[unknown] = CommKind.COLLECTIVE, self.names.code("NCCL")
        variables = performance_variables(self.program.variables)
        said = [Mark(PREFIX + one.model_dump_json()) for one in self.program.program]
        trace = Trace(
            Capture(NSIGHT, source=source, command=["./app"], last_ns=last, cores=_CORES, variables=variables),
            self.names,
            calls,
            ops,
            configs,
            types,
            Streams.of((gpu, number, _STREAM_KINDS.get(number, StreamKind.BLOCKING)) for gpu, number in self._streams),
            gpus=[self._gpu(knowledge, number, last) for number in range(self.program.gpus if self._streams else 0)],
            ranges=ranges.take(order),
            operands=operands.take(np.argsort(operands.range)),
            frames=frames.take(_outermost_first(frames)),
            allocations=Allocations.of(self.rows[Allocations]),
            range_texts=list(self.names.texts),
            messages=messages,
            regions=Regions.of(self.rows[Regions]),
            workers=Workers.of(self.rows[Workers]),
            migrations=Migrations.of(self.rows[Migrations]),
            samples=Samples.of(sorted(self.rows[Samples])),
            os_calls=typed_os_calls(knowledge, self.names, *np.array(self.rows[OsCalls], np.int64).reshape(-1, 4).T),
            collectives=Collectives.of(self.rows[Collectives]),
            program=read_program_facts([*said, *self._step_marks.values()], knowledge, self.names),
            pid=self.rank,
            rank=self.rank if self.program.ranks > 1 else None,
        )
        return complete(knowledge, trace)
