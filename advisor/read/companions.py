"""Adds to a recording what was gathered beside it: telemetry, and an eager trace of the same model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.knowledge.model import Knowledge
from advisor.read.files import readers_for
from advisor.read.pytorch.reader import PyTorchReader
from advisor.read.reader import Progress, Reader, silent
from advisor.read.telemetry import BESIDE_A_REPORT
from advisor.read.telemetry.logs import read_log
from advisor.read.telemetry.samples import NoTelemetry
from advisor.trace import Trace

_OF_A_RANK = re.compile(r"(\.rank\d+|\.process-.+)?(\.\d+)?$")


@dataclass(frozen=True)
class Companions:
    telemetry: Sequence[str] = ()  # files, and addresses of Prometheus servers
    eager_trace: Path | None = None


NO_COMPANIONS = Companions()


@dataclass(frozen=True)
class Accompanied:
    recording: Reader
    telemetry: Sequence[str]
    own_log: Path | None  # of `advisor record`
    eager: Reader | None

    @property
    def source(self) -> str:
        return self.recording.source

    @property
    def size(self) -> int:
        return self.recording.size

    def read(self, knowledge: Knowledge, progress: Progress = silent) -> list[Trace]:
        traces = self.recording.read(knowledge, progress)
        eager = self._eager_trace(knowledge, progress)
        for trace in (trace for trace in traces if trace.gpus):
            trace.eager = eager
            if self.own_log:
                # It has no samples of the ranks on other machines, and nobody asked for them.
                _join(str(self.own_log), trace)
            # With a log for each machine, only one of them has this GPU.
            reasons = [_join(source, trace) for source in self.telemetry]
            trace.warnings += reasons * all(reasons)
        return traces

    def _eager_trace(self, knowledge: Knowledge, progress: Progress) -> Trace | None:
        if not self.eager:
            return None
        trace = self.eager.read(knowledge, progress)[0]
        if not len(trace.operands) or not len(trace.ops):
            raise AdvisorError(
                f"{self.eager.source}: --eager-trace needs kernels with their operators and shapes. Record the model"
                " without graphs, with record_shapes=True. A trace of graph capture names its kernels only on ROCm."
            )
        return trace


def with_companions(reader: Reader, companions: Companions, nsys: Path | None) -> Reader:
    report = Path(reader.source).absolute()
    logs = (report.with_name(stem + BESIDE_A_REPORT) for stem in (report.stem, _OF_A_RANK.sub("", report.stem, 1)))
    eager = readers_for([companions.eager_trace], nsys)[0] if companions.eager_trace else None
    eager = replace(eager, may_be_a_capture=True) if isinstance(eager, PyTorchReader) else eager
    sources = [one if _is_an_address(one) else str(Path(one).absolute()) for one in companions.telemetry]
    own_log = next((log for log in logs if log.is_file()), None)
    return Accompanied(reader, sources, own_log, eager) if sources or own_log or eager else reader


def _is_an_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _join(source: str, trace: Trace) -> str:
    """A warning, if nothing could be joined. It leaves out an address, which may hold a password."""
    try:
        if _is_an_address(source):
            from advisor.read.telemetry.prometheus import ask_prometheus

            ask_prometheus(source, trace).join_to(trace)
        else:
            read_log(Path(source), trace.capture.utc_offset_s).join_to(trace)
    except NoTelemetry as error:
        return f"No telemetry from {'Prometheus' if _is_an_address(source) else 'the log'}: {error}."
    return ""
