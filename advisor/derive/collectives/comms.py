"""A rank's MPI calls and collective kernels, and the small summary of them that meets the other ranks'."""

from dataclasses import dataclass, field

import numpy as np

from advisor.core.arrays import Columns, Ints, find, median_by, pick, total_by
from advisor.derive.attribution.ranges import RangeIndex
from advisor.derive.collectives.sync_points import NO_SYNC_POINTS, SyncPoints
from advisor.derive.steps.window import Window
from advisor.trace import CallKind, Events, Messages, OpKind, Trace

_NAMES_COMPARED = 64


@dataclass
class Comms(Events):
    """Sorted by start. Each is a call or a GPU operation; the other column is -1."""

    call: Ints
    op: Ints
    name: Ints
    library: Ints
    kind: Ints
    gpu: Ints
    group: Ints
    bytes: Ints
    operation: Ints


@dataclass
class Lateness(Columns):
    """What the other ranks tell about each of a rank's comms."""

    wait: Ints  # spent inside it until the last rank came; -1 if unknown
    late: Ints  # by how much this rank kept others waiting
    awaited: Ints  # the rank that came last

    @staticmethod
    def unknown(count: int) -> "Lateness":
        return Lateness(np.full(count, -1), np.zeros(count, np.int64), np.full(count, -1))


@dataclass
class Outline:
    """Enough of a rank to cut its window into units for replay."""

    window: Window
    events: int  # calls and operations in the window
    milestones: Ints  # host times with equally many of those between them

    def within(self, window: Window) -> "Outline":
        kept = self.milestones[(self.milestones >= window.host_start) & (self.milestones < window.host_end)]
        return Outline(window, self.events * len(kept) // max(len(self.milestones), 1), kept)


@dataclass
class Sample:
    cuts: Ints  # the host times at which the second and later units start
    lengths: Ints
    chosen: list[int] = field(default_factory=list)  # the units to replay; if none, the rank chooses


@dataclass
class Survey:
    """All that other ranks learn of this one. `comms.name` holds rows of `names`; `messages.call`, of `comms`."""

    rank: int | None
    epoch_ns: int
    host: str
    has_gpu: bool
    comms: Comms
    names: list[str]
    messages: Messages
    usual: dict[str, int]
    outline: Outline


@dataclass
class Peers:
    """What a rank learns of the others."""

    rank: int | None = None
    count: int = 1
    lateness: Lateness | None = None
    usual_share: dict[str, float] = field(default_factory=dict)  # of its time in a range or kernel that they spend too
    complete: bool = True
    sync_points: SyncPoints = field(default_factory=lambda: NO_SYNC_POINTS)  # among its own GPUs
    window: Window | None = None
    sample: Sample | None = None


def find_comms(trace: Trace) -> Comms:
    calls, ops, messages = trace.calls, trace.ops, trace.messages
    call, op = np.flatnonzero(calls.kind == CallKind.MPI), np.flatnonzero(ops.kind == OpKind.COLLECTIVE)
    message_of = find(call, messages.call)
    size = total_by(message_of[message_of >= 0], np.maximum(messages.bytes[message_of >= 0], 0), len(call))
    told = find(trace.collectives.op, op)
    types = trace.kernel_types.take(ops.config[op])
    comms = Comms(
        start=np.r_[calls.start[call], ops.start[op]],
        end=np.r_[calls.end[call], ops.end[op]],
        call=np.r_[call, np.full(len(op), -1)],
        op=np.r_[np.full(len(call), -1), op],
        name=np.r_[calls.name[call], ops.name[op]],
        library=np.r_[np.full(len(call), trace.names.code("MPI")), types.comm_library],
        kind=np.r_[calls.comm[call], types.comm],
        gpu=np.r_[np.full(len(call), -1), trace.streams.device[ops.stream[op]]],
        group=np.r_[pick(messages.group, find(messages.call, call), 0), pick(trace.collectives.group, told, 0)],
        bytes=np.r_[size, pick(trace.collectives.bytes, told, 0)],
        operation=np.r_[np.zeros(len(call), np.int64), pick(trace.collectives.operation, told, 0)],
    )
    return comms.take(np.argsort(comms.start, kind="stable"))


def usual_times(trace: Trace, ranges: RangeIndex, comms: int) -> dict[str, int]:
    """The median duration of the longest ranges, and the time of the longest kernels for each comm."""
    size, rows, kernels = len(trace.names), ranges.user.rows, trace.ops.kind == OpKind.KERNEL
    label, duration = ranges.label[rows], trace.ranges.duration[rows]
    in_kernels = total_by(trace.configs.full_name[trace.ops.config[kernels]], trace.ops.duration[kernels], size)
    usual = {}
    for totals, times in (
        (total_by(label, duration, size), median_by(label, duration, size)),
        (in_kernels, in_kernels // max(comms, 1)),
    ):
        longest = np.argsort(-totals, kind="stable")[: min(_NAMES_COMPARED, np.count_nonzero(totals))]
        usual.update({trace.names[code]: int(times[code]) for code in longest})
    return usual


def survey(trace: Trace, ranges: RangeIndex, outline: Outline) -> Survey:
    comms = find_comms(trace)
    codes, comms.name = np.unique(comms.name, return_inverse=True)
    messages = trace.messages.take(slice(None))
    messages.call = find(comms.call, messages.call)
    usual = usual_times(trace, ranges, len(comms)) if len(comms) else {}
    names = [trace.names[code] for code in codes]
    return Survey(
        trace.rank,
        trace.capture.epoch_ns,
        trace.capture.host,
        len(trace.ops) > 0,
        comms,
        names,
        messages.take(messages.call >= 0),
        usual,
        outline,
    )
