"""Plays a rule test's timeline into traces, as a second reader beside Nsight's."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from dataclasses import replace

import numpy as np

from advisor.core.errors import AdvisorError
from advisor.read.nsight.api_names import kind_of
from advisor.read.synthetic.program import Action, Program
from advisor.trace import (
    METRICS,
    CallKind,
    Calls,
    Capture,
    Configs,
    Direction,
    Gpu,
    Memory,
    Messages,
    Names,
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
)  # fmt: skip

_H100 = Gpu(0, "", "NVIDIA H100", "", 132, 64, 32, 65536, 233472, 3, 9.0)
_THREAD, _LAG_NS, _BYTES_PER_NS, _METRIC_PERIOD_NS, _MOST_METRIC_SAMPLES = 1, 1000, 50, 100_000, 100_000
Arrivals = dict[tuple[object, ...], int]
Playing = Generator[None, None, None]


class _Player:
    def __init__(self, rank: int, ranks: int, arrivals: Arrivals) -> None:
        self.rank, self.ranks, self.arrivals = rank, ranks, arrivals
        self.names, self.now = Names(), 0
        self.rows: dict[type, list[tuple[int, ...]]] = defaultdict(list)
        self.configs: dict[tuple[int, ...], int] = {}
        self.stream_done: dict[int, int] = {}
        self.metrics: list[tuple[int, int, Action]] = []
        self.rounds: Counter[object] = Counter()

    def play(self, actions: Iterable[Action], round_number: int = 0) -> Playing:
        """Yields whenever it has to wait for another rank."""
        for action in actions:
            on_rank = round_number % self.ranks if action.rank == "rotating" else action.rank
            if on_rank not in (None, self.rank) or (round_number + 1) % action.every:
                continue
            for repeat in range(action.repeat):
                start = self.now
                yield from self._act(action, repeat if action.repeat > 1 else round_number)
                if action.range:
                    self.rows[Ranges].append((start, self.now, _THREAD, self.names.code(action.range), RangeKind.USER))

    def _act(self, action: Action, round_number: int) -> Playing:
        if action.do is not None:
            yield from self.play(action.do, round_number)
        elif action.host is not None:
            self._work(action, action.host)
        elif action.sync:
            stream = self._stream(action) if action.sync == "stream" else -1
            done = self.stream_done[action.stream] if stream >= 0 else max(self.stream_done.values(), default=0)
            self._call(
                action, f"cuda{action.sync.title()}Synchronize", max(self.now, done) + 2 * _LAG_NS, stream=stream
            )
        elif action.call is not None and action.name:
            waits = kind_of(action.name) == CallKind.FREE and "Async" not in action.name
            self._call(
                action, action.name, max([self.now, *(self.stream_done.values() if waits else ())]) + action.call
            )
        elif action.mpi is not None:
            name = action.name or "MPI_Allreduce"
            last = yield from self._meet(name, self.now, action.peer)
            self.rows[Messages].append(
                (len(self.rows[Calls]), 0, self.rank, -1 if action.peer is None else action.peer, action.bytes or 0, -1)
            )
            self._call(action, name, last + action.mpi, CallKind.MPI)
        elif action.parallel:
            work = action.parallel
            self.rows[Regions].append((len(self.rows[Calls]), len(work), max(work), sum(work) // len(work)))
            self._call(action, "omp parallel", self.now + action.cost + max(work), CallKind.OPENMP)
        else:
            yield from self._launch(action)

    def _work(self, action: Action, time: int) -> None:
        if action.function:
            frames = action.function.split(" < ")
            self.rows[Samples].append(
                (self.now + time // 2, _THREAD, self.names.code(frames[0]), self.names.code(action.function))
            )
        if action.os_call:
            self.rows[OsCalls].append((self.now, self.now + time, _THREAD, self.names.code(action.os_call)))
        self.now += time

    def _call(self, action: Action, name: str, end: int, kind: CallKind | None = None, stream: int = -1) -> None:
        site = self.names.code(action.function or "")
        self.rows[Calls].append(
            (self.now, end, _THREAD, self.names.code(name), kind or kind_of(name), stream, -1, site)
        )
        self.now = end

    def _stream(self, action: Action) -> int:
        self.stream_done.setdefault(action.stream, 0)
        return list(self.stream_done).index(action.stream)

    def _meet(self, name: str, arrival: int, peer: int | None) -> Generator[None, None, int]:
        """The time at which the last rank that this one needs has come."""
        channel = name if peer is None else frozenset((self.rank, peer))
        self.rounds[channel] += 1
        self.arrivals[channel, self.rounds[channel], self.rank] = arrival
        others = range(self.ranks) if peer is None else () if name == "MPI_Send" or self.ranks == 1 else (peer,)
        needed = [(channel, self.rounds[channel], rank) for rank in others]
        while not all(key in self.arrivals for key in needed):
            yield
        return max([arrival, *(self.arrivals[key] for key in needed)])

    def _launch(self, action: Action) -> Playing:
        what = next(
            name
            for name in ("kernel", "graph", "upload", "download", "memset", "nccl")
            if getattr(action, name) is not None
        )
        duration, stream = getattr(action, what), self._stream(action)
        ahead = (done for number, done in self.stream_done.items() if action.stream in (number, 0) or number == 0)
        start = max(self.now + action.cost, *ahead) + _LAG_NS
        default_name = {"nccl": "ncclDevKernel_AllReduce", "graph": "CUDA graph"}.get(what, what)
        full_name = action.name or default_name
        name = self.names.code(full_name.split("(")[0].split("<")[0].split("::")[-1].removeprefix("void "))
        end = duration + ((yield from self._meet(full_name, start, None)) if what == "nccl" else start)
        self.stream_done[action.stream] = end
        config, size, direction, memory, returns = -1, 0, Direction.NONE, Memory.NONE, self.now + action.cost
        if what in ("kernel", "nccl"):
            key = (
                name,
                self.names.code(full_name),
                0,
                0,
                action.blocks,
                action.threads,
                action.registers,
                action.shared,
            )
            config, api, kind = (
                self.configs.setdefault(key, len(self.configs)),
                "cudaLaunchKernel",
                OpKind[what.upper()],
            )
            self.metrics += [(start, end, action)] * bool(action.metrics)
        elif what in ("upload", "download"):
            size, direction, memory = (
                action.bytes or duration * _BYTES_PER_NS,
                Direction[what.upper()],
                Memory[action.memory.upper()],
            )
            api, kind = "cudaMemcpy" if action.blocking else "cudaMemcpyAsync", OpKind.COPY
            if action.blocking or (memory == Memory.PAGEABLE and (what == "download" or size > 2**16)):
                returns = end + _LAG_NS
        else:
            api, kind = "cudaGraphLaunch" if what == "graph" else "cudaMemsetAsync", OpKind[what.upper()]
        self.rows[Ops].append(
            (start, end, len(self.rows[Calls]), self.now, kind, name, stream, config, size, direction, memory, False)
        )
        self._call(action, api, returns)

    def _sampled(self, last: int) -> dict[str, Series]:
        time = np.arange(0, last + 1, max(_METRIC_PERIOD_NS, last // _MOST_METRIC_SAMPLES))
        series = {name: Series(time, np.zeros(len(time), np.int32)) for name in METRICS if self.metrics}
        for start, end, action in self.metrics:
            for name, share in {"sm_active": 1, **action.metrics}.items():
                series[name].value[slice(*np.searchsorted(time, [start, end], "right"))] = round(100 * share)
        return series

    def trace(self, source: str, last: int) -> Trace:
        ops, ranges = Ops.of(self.rows[Ops]), Ranges.of(self.rows[Ranges])
        ops.in_graph = ops.in_graph.astype(bool)
        return Trace(
            capture=Capture(source=source, command=["./app"], last_ns=last),
            names=self.names,
            calls=Calls.of(self.rows[Calls]),
            ops=ops,
            configs=Configs.of(self.configs),
            streams=Streams.of(
                (0, number, StreamKind.BLOCKING if number else StreamKind.LEGACY) for number in self.stream_done
            ),
            gpus=[replace(_H100, card=f"card {self.rank}", metrics=self._sampled(last))] if self.stream_done else [],
            ranges=ranges.take(np.lexsort((-np.arange(len(ranges)), -ranges.end, ranges.start))),
            range_texts=list(self.names.texts),
            messages=Messages.of(self.rows[Messages]),
            regions=Regions.of(self.rows[Regions]),
            samples=Samples.of(self.rows[Samples]),
            os_calls=OsCalls.of(self.rows[OsCalls]),
            pid=self.rank,
            rank=self.rank if self.ranks > 1 else None,
        )


def play(program: Program, source: str = "timeline") -> list[Trace]:
    arrivals: Arrivals = {}
    players = [_Player(rank, program.ranks, arrivals) for rank in range(program.ranks)]
    playing = [player.play(program.timeline) for player in players]
    while playing:
        before = (len(arrivals), len(playing))
        playing = [one for one in playing if next(one, "done") != "done"]
        if playing and before == (len(arrivals), len(playing)):
            raise AdvisorError(
                "the ranks wait for each other for ever. Check `peer`, and that every rank calls each collective."
            )
    last = max(time for player in players for time in (player.now, *player.stream_done.values()))
    return [player.trace(source, last) for player in players]
