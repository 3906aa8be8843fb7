"""Measure advisor beside `nsys analyze` and a bare scan, and print the table of docs/performance.md.

Usage: python -m benchmarks.run FOLDER [WORD...]    (Linux; the inputs take 10 GB in FOLDER; words pick rows)
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from advisor.read.nsight.programs import find_nsys
from benchmarks import inputs

Command = Sequence[str | Path]
_COMMON = "start, end, globalPid >> 24, deviceId, streamId, correlationId"
SCANNED = {
    inputs.CALLS: "start, end, globalTid >> 24, correlationId, nameId",
    inputs.KERNELS: (
        f"{_COMMON}, shortName, demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ, "
        "registersPerThread, staticSharedMemory, dynamicSharedMemory, graphNodeId"
    ),
    inputs.COPIES: f"{_COMMON}, bytes, copyKind, srcKind, dstKind",
    inputs.MEMSETS: f"{_COMMON}, bytes",
    inputs.SYNCS: "globalPid >> 24, deviceId, streamId, correlationId, eventSyncId",
}


def bare_scan(export: Path) -> Command:
    """Sums, inside SQLite and on one thread, the columns that advisor reads."""
    queries = ";".join(
        f"SELECT sum({columns.replace(', ', '), sum(')}) FROM {table}" for table, columns in SCANNED.items()
    )
    return [
        sys.executable,
        "-c",
        "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])",
        export,
        queries,
    ]


def explain(*arguments: Path | str) -> Command:
    return [sys.executable, "-m", "advisor", "explain", *arguments, "--format", "json"]


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float  # of its workers too
    gigabytes: float  # the peak of its largest process
    output: bytes


def measure(command: Command) -> Measured:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Measured(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, output)


def print_table(results: Mapping[str, Sequence[Measured]]) -> None:
    print("| Work | Seconds | CPU seconds | Peak GB | First finding |\n|---|--:|--:|--:|---|")
    for name, measured in results.items():
        seconds, cpu, memory, output = min(measured)
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {memory:.2f} | {first_finding(output)} |")


def first_finding(output: bytes) -> str:
    if not output.startswith(b"{"):
        return ""
    report = json.loads(output)
    finding, window = report["findings"][0], report["window"]["end_ns"] - report["window"]["start_ns"]
    rank = "" if finding["subject"]["rank"] is None else f", rank {finding['subject']['rank']}"
    return f"{finding['rule']} {(finding['saving']['estimate_ns'] or 0) / window:.1%}{rank}"


def main(folder: Path, words: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows: dict[str, tuple[int, Callable[[], Command]]] = {
        "`advisor --help`": (3, lambda: [sys.executable, "-m", "advisor", "--help"]),
        "The source, 33k events": (3, lambda: explain(inputs.source(folder))),
        **{
            f"33k, 50 more causes {name}": (
                3,
                lambda symptom=symptom: explain(inputs.source(folder), "--rules", inputs.causes(folder, symptom, 50)),
            )
            for name, symptom in (("without a symptom", "file-io"), ("that all run", "kernel-time"))
        },
        "3M events": (2, lambda: explain(inputs.tiled(folder, 3))),
        **{f"3M, {name}": (2, lambda name=name: explain(inputs.variant(folder, name))) for name in inputs.AWKWARD},
        "10M events, bare scan": (3, lambda: bare_scan(inputs.tiled(folder, 10))),
        "10M events": (3, lambda: explain(inputs.tiled(folder, 10))),
        "10M events, `nsys analyze`": (1, lambda: [find_nsys()[0], "analyze", inputs.tiled(folder, 10)]),
        **{f"10M, {name}": (2, lambda name=name: explain(inputs.variant(folder, name))) for name in inputs.VARIANTS},
        "50M events": (1, lambda: explain(inputs.tiled(folder, 50))),
        "16 ranks of 1M": (1, lambda: explain(*inputs.ranks(folder, 16))),
        "256 ranks of 165": (2, lambda: explain(inputs.small_ranks(folder, 256))),
    }
    chosen = {
        name: (runs, make_command())
        for name, (runs, make_command) in rows.items()
        if not words or any(word in name for word in words)
    }
    results = defaultdict(list)
    # The rows take turns, so that a slow spell of the machine does not fall on one alone.
    for turn in range(max((runs for runs, _ in chosen.values()), default=0)):
        for name, (runs, command) in chosen.items():
            if turn < runs:
                print(f"Run {turn + 1}: {name}", file=sys.stderr)
                results[name].append(measure(command))
    print_table(results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
