"""What a report says of one rank, whatever the rules find."""

from collections.abc import Mapping
from dataclasses import dataclass

from advisor.report.model import Breakdown, Device, HostSpeed, JudgedSpan, Phase, RankSteps, Steps, Total
from advisor.report.summary import Summary
from advisor.summarize.totals import KernelUse
from advisor.trace import Capture


@dataclass
class RankSummary:
    capture: Capture
    window: JudgedSpan
    steps: Steps | None
    working: RankSteps
    devices: list[Device]
    breakdowns: list[Breakdown]
    kernels: list[KernelUse]
    ranges: list[Total]
    graph_ns: int
    copied_bytes: int
    framework: str
    gpu_names: list[str]
    words: Mapping[str, str]  # of the GPUs' maker
    starts_profiler: bool
    warnings: list[str]
    lost_gpu_events: bool
    ended_early: bool
    phases: list[Phase]
    summary: Summary
    calls: list[Total]
    host: HostSpeed | None
    fingerprint: list[int]
