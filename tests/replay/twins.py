"""Random programs, each with a fix that can be made both to the program and as an edit to its trace."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from advisor.engine.analysis import analyse
from advisor.rules.config import Config, Settings
from advisor.rules.loader import RuleSet, load_rules
from tests.synthetic import run_of, traces_of

FIXES = {
    "kernel": ("SELECT id FROM kernels WHERE name = 'target'", "{edit: scale, by: 0.1}"),
    "host": ("SELECT id FROM gaps WHERE range = 'target'", "{edit: scale, by: 0.1}"),
    "upload": ("SELECT id FROM copies WHERE range = 'target'", "{edit: scale, by: 0.1}"),
    "sync": ("SELECT id FROM calls WHERE range = 'target'", "{edit: remove}"),
}
UPLOADS, NETWORK, BACKGROUND = 5, 6, 7  # streams


@cache
def settings_for(match, edit):
    with TemporaryDirectory() as folder:
        Path(folder, "fix.yaml").write_text(f"id: fix\nneeds: []\nmatch: {match}\nwhat_if: [{edit}]")
        return Settings(Config(floor="0%"), RuleSet({"fix": load_rules([Path(folder)]).get("fix")}), [])


def predicted(traces, fix):
    report = analyse(run_of(traces, "all"), settings_for(*FIXES[fix]))
    assert report.broken == []
    return report.findings[0].saving if report.findings else None


def length(traces):
    """Until the main threads have seen all their work done."""
    return max(trace.calls.end[trace.calls.thread == 1].max() for trace in traces)


class Author:
    """Writes one step. The same seed gives the same step, with the fix or without."""

    def __init__(self, seed, fix, fixed):
        self.random, self.fix, self.fixed = random.Random(seed), fix, fixed
        choice = self.random.choice
        self.machine = {
            "ranks": choice([1, 1, 2, 3]),
            "gpus": choice([1, 1, 2]),
            "queue_depth": choice([0, 0, 8, 32]),
            "copies_queue": True,
            "event_ids": choice([False, False, True]),
        }
        self.names = (f"k{number}" for number in range(1000))
        plain = [self.kernel, self.host, self.upload, self.sync, self.burst, self.read_back]
        parts = [choice([*plain, self.fork, self.collective, self.other_thread]) for _ in range(choice(range(2, 7)))]
        self.slots, step = [], []
        for part in self.random.sample([*parts, self.kernel, getattr(self, fix)], len(parts) + 2):
            step += part()
        self.mark(choice(self.slots))
        self.step, self.has_background = step, self.random.random() < 0.25

    def time(self):
        return round(10 ** self.random.uniform(2, 4))  # microseconds

    def slot(self, kind, action):
        self.slots += [action] * (kind == self.fix)
        return action

    def mark(self, action):
        action["name" if self.fix == "kernel" else "range"] = "target"
        if self.fix != "sync":
            action[self.fix] = self.random.randint(2000, 20000)
        if self.fixed and self.fix == "sync":
            action.clear()
            action["host"] = 0
        elif self.fixed:
            action[self.fix] /= 10

    def place(self):
        return {"gpu": self.random.randrange(self.machine["gpus"]), "stream": self.random.choice([0, 1, 1, 1, 2])}

    def launch(self, **place):
        # Few blocks, so that kernels side by side do not slow each other: the player knows no capacity.
        action = {"kernel": self.time(), "name": next(self.names), "blocks": 8, "operator": "aten::op", **place}
        return self.slot("kernel", action)

    def kernel(self):
        return [self.launch(**self.place())]

    def host(self):
        only = {"rank": 0} if self.random.random() < 0.3 else {}
        return [
            {"call": 2, "name": "cudaMallocAsync"},
            self.slot("host", {"host": self.time(), **only}),
            *self.kernel(),
        ]

    def upload(self):
        place, event = self.place(), next(self.names)
        copy = self.slot("upload", {"upload": self.time(), **place, "stream": UPLOADS})
        return [copy, {"record": event, **place, "stream": UPLOADS}, {"wait": event, **place}, self.launch(**place)]

    def sync(self):
        place, event, scope = self.place(), next(self.names), self.random.choice(["device", "stream", "event"])
        marks = [self.launch(**place), *[{"record": event, **place}] * (scope == "event")]
        return [*marks, self.slot("sync", {"sync": scope, "name": event, **place})]

    def burst(self):
        return [{"repeat": 20, "kernel": self.time() // 20, "name": next(self.names), "blocks": 8, **self.place()}]

    def read_back(self):
        return [{"download": 5, "bytes": 4, "blocking": True, **self.place()}]

    def fork(self):
        place, start, *ends = self.place(), *(next(self.names) for _ in range(3))
        actions = [self.launch(**place), {"record": start, **place}]
        for stream, end in zip((3, 4), ends, strict=True):
            side = {**place, "stream": stream}
            actions += [{"wait": start, **side}, self.launch(**side), {"record": end, **side}]
        return [*actions, *({"wait": end, **place} for end in ends), self.launch(**place)]

    def collective(self):
        transfer, gpus, how = (
            self.time() // 4,
            range(self.machine["gpus"]),
            self.random.choice(["mpi", "in line", "beside"]),
        )
        if how != "beside":
            return [{"mpi": transfer}] if how == "mpi" else [{"nccl": transfer, "gpu": gpu} for gpu in gpus]
        actions, (ready, done) = [], (next(self.names) for _ in range(2))
        for gpu in gpus:
            side = {"gpu": gpu, "stream": NETWORK}
            actions += [self.launch(gpu=gpu), {"record": ready, "gpu": gpu}, {"wait": ready, **side}]
            actions += [{"nccl": transfer, **side}, {"record": done, **side}, self.launch(gpu=gpu)]
            actions += [{"wait": done, "gpu": gpu}, self.launch(gpu=gpu)]
        return actions

    def other_thread(self):
        return [{"thread": 2, "do": [{"host": 60}, *self.kernel(), *self.host(), *self.kernel()]}, {"host": 60}]


def with_units(action, noise):
    """Times vary by a few percent from step to step, as real ones do."""
    timed = ("host", "kernel", "upload", "download", "nccl", "mpi", "call")
    factor = noise.uniform(0.97, 1.03)
    times = {key: f"{round(1000 * action[key] * factor)}ns" for key in timed if key in action}
    return {**action, **times, **({"do": [with_units(one, noise) for one in action["do"]]} if "do" in action else {})}


def played(seed, fix, fixed):
    author, noise = Author(seed, fix, fixed), random.Random(seed)
    steps = [with_units({"range": "step", "do": author.step}, noise) for _ in range(8)]
    monitor = {
        "thread": 9,
        "beside": True,
        "repeat": 5000,
        "do": [{"host": "800us"}, {"download": "20us", "stream": BACKGROUND}],
    }
    ending = [{"sync": "device", "gpu": gpu} for gpu in range(author.machine["gpus"])]
    return traces_of([*[monitor] * author.has_background, *steps, *ending], **author.machine)


@dataclass
class Twin:
    """As shares of the window."""

    true: float
    estimate: float
    low: float
    high: float


def twin(seed):
    fix = list(FIXES)[seed % len(FIXES)]
    slow = played(seed, fix, fixed=False)
    window, saving = length(slow), predicted(slow, fix)
    figures = (saving.estimate_ns, saving.low_ns, saving.high_ns) if saving else (0, 0, 0)
    return Twin(*(ns / window for ns in (window - length(played(seed, fix, fixed=True)), *figures)))
