"""What one process did, in terms that belong to no profiler. Every reader produces this.

Times are integer nanoseconds on the profiler's timeline. Text columns hold codes of `Trace.names`.
A column that points at a row of another table holds -1 for none.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from advisor.core.arrays import Column, Columns, Ints, Mask


class Names:
    """Interned text. Code 0 is the empty text, which tables show as NULL."""

    def __init__(self) -> None:
        self.texts = [""]
        self._codes = {"": 0}

    def __getitem__(self, code: int | np.integer[Any]) -> str:
        return self.texts[code]

    def __len__(self) -> int:
        return len(self.texts)

    def code(self, text: str) -> int:
        if text not in self._codes:
            self._codes[text] = len(self.texts)
            self.texts.append(text)
        return self._codes[text]

    def codes(self, texts: Iterable[str]) -> Ints:
        return np.array([self.code(text) for text in texts], np.int32)

    def used(self, codes: Ints) -> Ints:
        used = np.zeros(len(self), bool)
        used[codes] = True
        return np.flatnonzero(used)

    def map(self, codes: Ints, function: Callable[[str], float], dtype: type = np.int32) -> Column:
        """`function` of each code's text, called once for each distinct text."""
        used = self.used(codes)
        results: Column = np.zeros(len(self), dtype)
        results[used] = [function(self.texts[code]) for code in used]
        return results[codes]


class CallKind(IntEnum):
    OTHER = 0
    LAUNCH = 1
    COPY = 2
    MEMSET = 3
    SYNC = 4
    POLL = 5
    ALLOC = 6
    FREE = 7
    EVENT = 8
    SETUP = 9
    MPI = 10
    OPENMP = 11
    PROFILER = 12
    IO = 13


class Scope(IntEnum):
    """What must finish before a call returns."""

    NONE = 0
    COPY = 1  # its own
    EVENT = 2
    STREAM = 3
    DEVICE = 4


class Effect(IntEnum):
    NONE = 0
    RECORDS_EVENT = 1
    HOLDS_STREAM = 2  # until an event
    POLLS = 3  # It tests its scope, and does not wait for it.
    CALLS_BACK = 4  # A host function runs once the stream gets here.
    BEGINS_CAPTURE = 5
    ENDS_CAPTURE = 6
    STARTS_PROFILER = 7


class CommKind(IntEnum):
    OTHER = 0
    COLLECTIVE = 1  # No rank leaves before all have come.
    ROOTED = 2
    SEND = 3
    RECEIVE = 4
    EXCHANGE = 5
    POST_SEND = 6
    POST_RECEIVE = 7
    WAIT = 8
    POST_COLLECTIVE = 9
    START = 10  # of requests that were set up before
    NEIGHBOURS = 11  # A collective in which each rank waits only for some.


class OsWait(IntEnum):
    """What a thread waits for in a call to the operating system."""

    NONE = 0
    THREAD = 1  # another thread, or the driver
    TIME = 2
    NETWORK = 3
    FILE = 4
    FILE_LOCK = 5


class OpKind(IntEnum):
    KERNEL = 0
    COPY = 1
    MEMSET = 2
    GRAPH = 3
    COLLECTIVE = 4


class Direction(IntEnum):
    NONE = 0
    UPLOAD = 1
    DOWNLOAD = 2
    DEVICE = 3
    PEER = 4
    HOST = 5
    MIGRATION = 6


class Memory(IntEnum):
    """The host side of a copy."""

    NONE = 0
    PAGEABLE = 1
    PINNED = 2
    MANAGED = 3


class Cause(IntEnum):
    """Of a page migration."""

    NONE = 0
    PREFETCH = 1
    FAULT = 2
    READ_AHEAD = 3
    EVICTION = 4
    ACCESS_COUNTS = 5


class StreamKind(IntEnum):
    NON_BLOCKING = 0
    BLOCKING = 1
    LEGACY = 2
    UNKNOWN = 3


class RangeKind(IntEnum):
    USER = 0
    OPERATOR = 1
    LIBRARY = 2


class FrameKind(IntEnum):
    OWN = 0
    INSTALLED = 1
    MODULE = 2


@dataclass
class Events(Columns):
    start: Ints
    end: Ints

    @property
    def duration(self) -> Ints:
        return self.end - self.start


@dataclass
class Calls(Events):
    """GPU and MPI calls and OpenMP regions, sorted by start."""

    thread: Ints
    name: Ints
    kind: Ints
    scope: Ints
    effect: Ints
    comm: Ints
    stream: Ints  # that a sync waits for, or that an event is recorded on or awaited by
    event: Ints  # that the call records or waits for; 0 if unknown
    site: Ints  # the calling function, from a backtrace


@dataclass
class Ops(Events):
    """GPU operations, in the order in which they were issued."""

    call: Ints
    issued: Ints  # the start of the call or, without one, the latest possible time
    kind: Ints
    name: Ints
    stream: Ints
    config: Ints
    bytes: Ints
    direction: Ints
    memory: Ints
    in_graph: Mask

    @property
    def kernel_time(self) -> Ints:
        """Each one's duration, or 0 for a copy or a memset."""
        time = self.duration
        time[(self.kind == int(OpKind.COPY)) | (self.kind == int(OpKind.MEMSET))] = 0
        return time


@dataclass
class Configs(Columns):
    """The distinct ways in which kernels were launched."""

    name: Ints
    full_name: Ints
    mangled_name: Ints
    device: Ints
    blocks: Ints
    threads: Ints
    registers: Ints
    shared_bytes: Ints


@dataclass
class KernelTypes(Columns):
    """What each row of `Configs` is."""

    label: Ints  # what its user calls it
    family: Ints
    task: Ints
    precision: Ints
    library: Ints  # the tuned library that it comes from
    comm: Ints  # a CommKind, if it waits for other GPUs
    comm_library: Ints


@dataclass
class Streams(Columns):
    device: Ints
    number: Ints
    kind: Ints


@dataclass
class Ranges(Events):
    thread: Ints
    text: Ints  # a row of Trace.range_texts
    kind: Ints


@dataclass
class Operands(Columns):
    """What is known of operators, sorted by `range`. Shapes, types and arguments are JSON lists."""

    range: Ints
    sequence: Ints  # A backward operator has that of its forward one; -1 for none.
    shapes: Ints
    types: Ints
    arguments: Ints
    site: Ints  # the calling function


@dataclass
class Arithmetic(Columns):
    """The operators whose work follows from their shapes, sorted by `range`."""

    range: Ints
    flops: Ints
    bytes: Ints  # of its inputs and results, each moved once
    precision: Ints  # of its first input


@dataclass
class Collectives(Columns):
    """What is known of the operations that communicate, sorted by `op`. Zero stands for unknown."""

    op: Ints
    group: Ints  # the same number on each of its ranks
    operation: Ints
    bytes: Ints  # the larger of its input and its output
    size: Ints  # of the group
    members: Ints
    comm: Ints  # a CommKind


@dataclass
class Allocations(Columns):
    """What a framework took from its pool of GPU memory, or gave back."""

    start: Ints
    thread: Ints
    device: Ints
    address: Ints
    bytes: Ints  # negative for a release
    total: Ints


@dataclass
class Messages(Columns):
    """The arguments of MPI calls. A call has a row for each message or request, and none if they are unknown."""

    call: Ints
    group: Ints  # the communicator, the same number on every rank
    local_rank: Ints
    peer: Ints  # within the communicator
    bytes: Ints
    request: Ints


@dataclass
class Regions(Columns):
    """What the threads of each OpenMP parallel region did."""

    call: Ints
    threads: Ints
    longest_work: Ints
    mean_work: Ints
    profiler: Ints  # what recording it cost, within the region
    profiler_before: Ints


@dataclass
class Workers(Events):
    """Each thread's part of a region, from its start until the barrier at its end."""

    thread: Ints


@dataclass
class Migrations(Columns):
    """What is known of the operations that move pages of unified memory, sorted by `op`."""

    op: Ints
    direction: Ints
    cause: Ints
    address: Ints


@dataclass
class PageFaults(Events):
    """One on the host is an instant."""

    device: Ints  # the ordinal, or -1 for the host
    address: Ints
    faults: Ints
    function: Ints


@dataclass
class Samples(Columns):
    time: Ints
    thread: Ints
    function: Ints
    stack: Ints


@dataclass
class OsCalls(Events):
    thread: Ints
    name: Ints
    waits_for: Ints


@dataclass
class Overheads(Events):
    thread: Ints


@dataclass(frozen=True)
class Series:
    """A sampled GPU metric, sorted by time, in percent of its peak."""

    time: Ints
    value: Ints


METRICS = ("sm_active", "sm_issue", "tensor_active", "warps", "dram_read", "dram_write")


@dataclass
class Gpu:
    """Zero and the empty text stand for unknown."""

    ordinal: int = 0
    card: str = ""  # equal for two processes of one report only if they use the same card
    name: str = ""
    uuid: str = ""
    sms: int = 0
    warps_per_sm: int = 0
    blocks_per_sm: int = 0
    registers_per_sm: int = 0
    shared_bytes_per_sm: int = 0
    copy_engines: int = 0
    generation: float = 0
    metrics: dict[str, Series] = field(default_factory=dict)
    # The rest comes from the knowledge files, which explain it.
    vendor: str = ""
    words: Mapping[str, str] = field(default_factory=dict)
    link: str = ""
    link_rate: float = 0  # bytes per nanosecond of a large pinned copy
    memory_rate: float = 0
    fp32: float = 0
    tf32: float = 0
    half: float = 0
    warp_size: int = 0
    register_unit: int = 0
    register_files: int = 0
    shared_unit: int = 0
    reserved_shared_bytes: int = 0
    queue_depth: int = 0


@dataclass(frozen=True)
class Costs:
    """The nanoseconds that recording each event adds to the host's time."""

    operator: int = 0
    shapes: int = 0
    frame: int = 0
    launch: int = 0
    yardstick: str = ""  # an operator that does no work
    yardstick_ns: int = 0  # how long it lasted on the host that was measured


@dataclass(frozen=True)
class Profiler:
    name: str
    remedies: Mapping[str, str]  # for each kind of data, why it may be missing and how to record it
    step_mark: str = ""  # the range that it puts around each step itself
    costs: Costs = Costs()


@dataclass
class Capture:
    """How the report was recorded."""

    profiler: Profiler
    source: str = ""
    session: str = ""
    epoch_ns: int = 0
    host: str = ""  # a digest: the name itself stays in the report
    command: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    driver: str = ""
    cuda: str = ""
    delayed: bool = False  # The program had been running for a while when the capture began.
    processes: int = 1
    first_ns: int = 0
    last_ns: int = 0


@dataclass
class Trace:
    capture: Capture
    names: Names
    calls: Calls
    ops: Ops
    configs: Configs
    kernel_types: KernelTypes
    streams: Streams
    gpus: list[Gpu]
    ranges: Ranges
    range_texts: list[str]
    messages: Messages = field(default_factory=lambda: Messages.of([]))
    regions: Regions = field(default_factory=lambda: Regions.of([]))
    workers: Workers = field(default_factory=lambda: Workers.of([]))
    migrations: Migrations = field(default_factory=lambda: Migrations.of([]))
    page_faults: PageFaults = field(default_factory=lambda: PageFaults.of([]))
    samples: Samples = field(default_factory=lambda: Samples.of([]))
    os_calls: OsCalls = field(default_factory=lambda: OsCalls.of([]))
    overheads: Overheads = field(default_factory=lambda: Overheads.of([]))
    operands: Operands = field(default_factory=lambda: Operands.of([]))
    arithmetic: Arithmetic = field(default_factory=lambda: Arithmetic.of([]))
    frames: Ranges = field(default_factory=lambda: Ranges.of([]))  # `text` is a name's code, and `kind` a FrameKind
    collectives: Collectives = field(default_factory=lambda: Collectives.of([]))
    allocations: Allocations = field(default_factory=lambda: Allocations.of([]))
    call_operations: dict[int, int] = field(default_factory=dict)  # by the name of a call that communicates
    framework: str = "default"
    threads_take_turns: bool = False
    in_python: bool = False
    pid: int = 0
    rank: int | None = None
    world_size: int | None = None
    warnings: list[str] = field(default_factory=list)
    lost_gpu_events: bool = False
    lost_rows: int = 0  # left out for their impossible times
