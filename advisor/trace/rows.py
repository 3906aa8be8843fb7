"""The tables of a trace. A column that points at a row of another table holds -1 for none."""

from dataclasses import dataclass, field

import numpy as np

from advisor.core.arrays import Columns, Floats, Ints, Mask, is_one_of, pick
from advisor.trace.kinds import (
    OpKind,
)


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
        time *= ~is_one_of(self.kind, OpKind.COPY, OpKind.MEMSET)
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
    grid_z: Ints  # A GEMM splits its sums, or its batch, along this axis.

    def full_name_or(self, config: Ints, name: Ints) -> Ints:
        """For operations: a kernel's full name, or else their own `name`."""
        return np.where(config >= 0, pick(self.full_name, config, 0), name)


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
    element_bytes: Ints  # by the type in its name, or else 4
    tile: Ints  # the side of the square that each block of a GEMM computes, or 0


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
class Frames(Ranges):
    """Calls of Python functions and modules. `text` is a name's code, and `kind` a FrameKind."""

    instance: Ints  # It tells the modules of one class apart.


@dataclass
class EngineSteps(Columns):
    """The ranges that an LLM server has put around its steps, sorted by `range`. A count is -1 if unknown."""

    range: Ints
    serves: Ints  # a place in SERVING_PHASES
    requests: Ints
    prefill_tokens: Ints
    decode_requests: Ints  # Each gets one token, or several with speculative decoding.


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
    read_share: Floats  # of a GEMM's result, if later operators only take slices of it; otherwise 0
    flops: Ints
    elements: Ints  # of its inputs and results, each moved once
    element_bytes: Ints  # of its first input; 0 if the trace has no types
    precision: Ints  # of its first input
    work: Ints  # what kind it is, such as a GEMM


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
    """GPU memory that was allocated or released, by CUDA or from a framework's pool. Sorted by start."""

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


@dataclass
class Drawing(Events):
    """A graphics API kept a GPU busy during each of these."""

    gpu: Ints  # a row of `Trace.gpus`


def _no_rows() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class TrainingMarks:
    """The names that show a training program's passes, as rows of `Trace.range_texts` or, for kernels, of `Configs`."""

    backward_operators: Ints = field(default_factory=_no_rows)
    gradient_accumulators: Ints = field(default_factory=_no_rows)
    optimizer_ranges: Ints = field(default_factory=_no_rows)
    optimizer_steps: Ints = field(default_factory=_no_rows)
    layers: Ints = field(default_factory=_no_rows)  # They take their data and then their weights.
    embeddings: Ints = field(default_factory=_no_rows)  # They take their weights and then their data.
    backward_kernels: Ints = field(default_factory=_no_rows)
