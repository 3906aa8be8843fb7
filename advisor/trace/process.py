"""One process: its tables, its GPUs, and how it was recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from advisor.core.arrays import Column, Ints
from advisor.trace.names import Names
from advisor.trace.program import ProgramFacts
from advisor.trace.rows import (
    Allocations,
    Arithmetic,
    Calls,
    Collectives,
    Configs,
    Drawing,
    EngineSteps,
    Frames,
    KernelTypes,
    Messages,
    Migrations,
    Operands,
    Ops,
    OsCalls,
    Overheads,
    PageFaults,
    Ranges,
    Regions,
    Samples,
    Streams,
    TrainingMarks,
    Workers,
)


@dataclass(frozen=True)
class Series:
    """Samples, sorted by time. Those of GPU metrics are in percent of their peak."""

    time: Ints
    value: Column


OLDER_THAN_THE_DRIVER = (
    "The nsys that recorded this is older than the CUDA driver, which may be why events are missing."
)
WORKERS_MISSING = (
    "Workers are missing: this process exchanges data with other GPUs, and no other process has CUDA events. If they"
    " were forked, record with `advisor record` or with --trace-fork-before-exec=true."
)
METRICS = ("sm_active", "sm_issue", "tensor_active", "warps", "dram_read", "dram_write")

TELEMETRY = {
    "sm_clock_mhz": "The clock of the SMs.",
    "max_sm_clock_mhz": "The highest that it can be.",
    "clock_reasons": "NVML's bit mask of what holds the clock down.",
    "power_w": "The power that the GPU draws.",
    "power_limit_w": "The limit in force.",
    "default_power_limit_w": "The limit that the GPU comes with.",
    "temperature_c": "The GPU's temperature.",
    "memory_used_mib": "The memory in use, by all processes.",
    "processes": "How many processes have a context on the GPU.",
    "cpu_wait_percent": "The time for which the program was ready to run and had no core.",
}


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
    memory_bytes: int = 0
    generation: float = 0
    metrics: dict[str, Series] = field(default_factory=dict)
    telemetry: dict[str, Series] = field(default_factory=dict)  # by the keys of TELEMETRY
    max_clock_mhz: float = 0
    in_the_machine: int = 0  # how many GPUs the recording lists
    # The rest comes from the knowledge files, which explain it.
    vendor: str = ""
    words: Mapping[str, str] = field(default_factory=dict)
    link: str = ""
    link_rate: float = 0  # bytes per nanosecond of a large pinned copy
    memory_rate: float = 0
    fabric: float = 0
    fp64: float = 0
    fp32: float = 0
    tf32: float = 0
    half: float = 0
    fp4: float = 0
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
    calibration: str = ""  # an operator that does no work
    calibration_ns: int = 0  # how long it lasted on the host that was measured


@dataclass(frozen=True)
class Profiler:
    name: str
    remedies: Mapping[str, str]  # for each kind of data, why it may be missing and how to record it
    step_mark: str = ""  # the range that it puts around each step itself
    costs: Costs = Costs()


class SlowPath(NamedTuple):
    """An entry of the knowledge files, which explain its fields."""

    name: str
    kind: str
    matches: str
    beside: str
    reach: int
    title: str
    why: str
    fix: str
    risk: str
    min_ns: float
    at_worst: float
    likely: float | None
    at_best: float
    recipe: str = ""
    same_work: bool = False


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
    cores: int = 0
    utc_offset_s: int | None = None  # of the host's local time
    variables: dict[str, str] = field(default_factory=dict)  # only those of read/variables.py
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
    drawing: Drawing = field(default_factory=lambda: Drawing.of([]))
    engine_steps: EngineSteps = field(default_factory=lambda: EngineSteps.of([]))
    operands: Operands = field(default_factory=lambda: Operands.of([]))
    arithmetic: Arithmetic = field(default_factory=lambda: Arithmetic.of([]))
    frames: Frames = field(default_factory=lambda: Frames.of([]))
    collectives: Collectives = field(default_factory=lambda: Collectives.of([]))
    allocations: Allocations = field(default_factory=lambda: Allocations.of([]))
    training: TrainingMarks = field(default_factory=TrainingMarks)
    program: ProgramFacts = field(default_factory=ProgramFacts)
    call_operations: dict[int, int] = field(default_factory=dict)  # by the name of a call that communicates
    slow_paths: list[SlowPath] = field(default_factory=list)
    eager: "Trace | None" = None  # of the same model without graphs, if the user gave one
    framework: str = "default"
    stacks: list[str] = field(default_factory=list)  # from the most specific on
    threads_take_turns: bool = False
    in_python: bool = False
    pid: int = 0
    rank: int | None = None
    world_size: int | None = None
    warnings: list[str] = field(default_factory=list)
    is_partial: bool = False  # Only some stretches of a long run were read.
    lost_gpu_events: bool = False
    died: str = ""  # what shows that the program did not finish
    lost_rows: int = 0  # left out for their impossible times
