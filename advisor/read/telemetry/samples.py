"""Samples from any source, and how they are joined to a trace: by the GPU's UUID and the time of day."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from advisor.core.errors import AdvisorError
from advisor.trace import Gpu, Series, Trace

MARGIN_S = 60  # A cluster's monitoring samples this seldom.


class NoTelemetry(AdvisorError):
    """The report goes on without it, and shows this message."""


def plain_uuid(uuid: str) -> str:
    """NVML and DCGM put GPU- in front, and nsys does not."""
    return uuid.strip().lower().removeprefix("gpu-")


@dataclass
class Samples:
    """For each GPU and each key of TELEMETRY, pairs of Unix time in seconds and value."""

    by_gpu: dict[str, dict[str, list[tuple[float, float]]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    has_uuids: bool = True  # Otherwise the GPUs go by their index.

    def _of(self, gpu: Gpu) -> dict[str, list[tuple[float, float]]]:
        if self.has_uuids and gpu.uuid:
            if plain_uuid(gpu.uuid) not in self.by_gpu:
                raise NoTelemetry("it has no samples of the trace's GPU, by its UUID")
            return self.by_gpu[plain_uuid(gpu.uuid)]
        if len(self.by_gpu) != 1:
            # CUDA numbers the GPUs in another order than NVML does, and only the visible ones.
            lacking = "the trace does not say" if self.has_uuids else "it lacks the UUIDs that would say"
            raise NoTelemetry(f"it has several GPUs, and {lacking} which one ran the program. Log only that one")
        return next(iter(self.by_gpu.values()))

    def join_to(self, trace: Trace) -> None:
        capture = trace.capture
        first, last = ((capture.epoch_ns + time) / 1e9 for time in (capture.first_ns, capture.last_ns))
        for gpu in trace.gpus:
            series = {key: np.array(sorted(pairs)).T for key, pairs in self._of(gpu).items()}
            near = {
                key: own[:, (own[0] >= first - MARGIN_S) & (own[0] <= last + MARGIN_S) & np.isfinite(own[1])]
                for key, own in series.items()
            }
            if not any(own.size for own in near.values()):
                times = np.concatenate([own[0] for own in series.values()])
                raise NoTelemetry(
                    f"its samples are from {_shown(times.min())} to {_shown(times.max())}, and the trace is from"
                    f" {_shown(first)}"
                )
            joined = {
                key: Series((time * 1e9).astype(np.int64) - capture.epoch_ns, value)
                for key, (time, value) in near.items()
                if len(time)
            }
            gpu.telemetry = joined | gpu.telemetry  # What nsys sampled itself is finer.


def _shown(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
