"""Builds small Nsight Systems exports, with only the tables and columns that a test fills. Times are in ms."""

import sqlite3
from collections import defaultdict
from contextlib import closing

from advisor.api.explaining import analyse_files
from advisor.rules.config import Config, Settings
from tests.traces import default_settings, read

MS = 1_000_000
CUPTI = "CUPTI_ACTIVITY_KIND_"
H100 = {
    "name": "NVIDIA H100",
    "smCount": 132,
    "maxWarpsPerSm": 64,
    "maxBlocksPerSm": 32,
    "maxRegistersPerSm": 65536,
    "maxShmemPerSm": 233472,
    "computeMajor": 9,
    "computeMinor": 0,
}


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class Export:
    def __init__(self, path, pid=100):
        self.path, self.pid = path, pid
        self.tables = defaultdict(list, META_DATA_EXPORT=[{"name": "EXPORT_SCHEMA_VERSION", "value": "3.20"}])
        self.strings = {"": 0}
        self.correlation = 0

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, **columns):
        self.tables[table].append(columns)
        return self

    def event(self, table, start, end, tid=1, **columns):
        times = {"start": round(start * MS), "end": None if end is None else round(end * MS)}
        return self.add(table, **times, globalTid=global_id(self.pid, tid), **columns)

    def call(self, name, start, end, tid=1, **columns):
        self.correlation += 1
        return self.event(
            CUPTI + "RUNTIME", start, end, tid, nameId=self.string(name), correlationId=self.correlation, **columns
        )

    def op(self, table, start, end, stream=7, device=0, **columns):
        """GPU work of the last call."""
        ids = {
            "deviceId": device,
            "streamId": stream,
            "correlationId": self.correlation,
            "globalPid": global_id(self.pid),
        }
        return self.add(CUPTI + table, start=round(start * MS), end=round(end * MS), **{**ids, **columns})

    def kernel(self, start, end, name="work", launch=None, tid=1, **columns):
        """A kernel and its launch, which comes just before it unless `launch` gives a time or is False."""
        if launch is False:
            self.correlation += 1
        else:
            launch = start - 0.006 if launch is None else launch
            self.call("cudaLaunchKernel_v7000", launch, launch + 0.005, tid)
        names = {"shortName": self.string(name.split("<")[0]), "demangledName": self.string(name)}
        shape = {"gridX": 1056, "gridY": 1, "gridZ": 1, "blockX": 256, "blockY": 1, "blockZ": 1}
        return self.op("KERNEL", start, end, **{**names, **shape, **columns})

    def range(self, name, start, end, tid=1, **columns):
        return self.event("NVTX_EVENTS", start, end, tid, **{"eventType": 59, "text": name, "domainId": 0, **columns})

    def mpi(self, name, start, end, table="MPI_COLLECTIVES_EVENTS", **columns):
        return self.event(table, start, end, textId=self.string(name), **columns)

    def rank(self, rank, of=None):
        if of:
            self.add("MPI_COMMUNICATORS", rank=rank, size=of, commHandle=1, localRank=rank, timestamp=0)
        return self.add("MPI_RANKS", globalTid=global_id(self.pid, 1), rank=rank)

    def setting(self, name, value):
        return self.add("META_DATA_CAPTURE", name=name, value=value)

    def command(self, program, *arguments):
        for number, argument in enumerate(arguments):
            self.setting(f"PROCESS_0:ARGUMENT_{number}", argument)
        return self.setting("PROCESS_0:COMMAND", program)

    def stalled_steps(self, count=6, inner="prepare", kernel="work", first=0):
        """Steps of 10 ms, in which the GPU waits 6 ms for the host."""
        for start in range(first, first + 10 * count, 10):
            self.range("step", start, start + 10).range(inner, start, start + 5.9).kernel(
                start + 6, start + 9.99, kernel
            )
            self.call("cudaDeviceSynchronize_v3020", start + 6, start + 10)
        return self

    def write(self):
        self.path.unlink(missing_ok=True)
        self.tables["StringIds"] = [{"id": number, "value": text} for text, number in self.strings.items()]
        with closing(sqlite3.connect(self.path)) as db, db:
            for table, rows in self.tables.items():
                columns = list(dict.fromkeys(name for row in rows for name in row))
                db.execute(f"CREATE TABLE {table} ({', '.join(f'[{name}]' for name in columns)})")
                values = ([row.get(name) for name in columns] for row in rows)
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
        return self.path

    def traces(self):
        return read(self.write())

    def explain(self, *others, window="auto", **options):
        settings = Settings(Config(window=window), default_settings().rule_set, [])
        return analyse_files([export.write() for export in (self, *others)], settings, **options)


def rules_of(report):
    return [finding.rule for finding in report.findings]


def stands_for(finding, rule):
    """A cause stands for the rules that it explains."""
    return rule in (finding.rule, *finding.explains)


def skipped(report):
    return {entry.rule: entry.why for entry in report.not_checked}
