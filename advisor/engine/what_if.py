"""Replays a question: what if the GPU were another, or a part of the machine or program ran at another speed?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from advisor.core.arrays import Floats, Ints, Mask, is_one_of, pick
from advisor.core.errors import AdvisorError, did_you_mean
from advisor.core.text import shorten
from advisor.derive.events import EventIndex
from advisor.derive.scaling import LATENCY_NS, Scaling, on_link, on_network
from advisor.derive.timeline import Timeline
from advisor.engine.completeness import launches_without_work
from advisor.engine.rank import OTHER_HOSTS
from advisor.engine.replayer import Plan, Replayer
from advisor.execute.run import Run
from advisor.knowledge.gpus import Target
from advisor.knowledge.matching import first_matches
from advisor.knowledge.model import Entry
from advisor.replay.edits import Change, all_lags_by, on_another_host
from advisor.replay.model import Model
from advisor.report.what_if import Speed, WhatIf
from advisor.summarize.other_gpu import RankOnGpu, RunOnGpu, check_recorded_gpus, rank_on_gpu
from advisor.trace import CallKind, OpKind

_PARTS, _NAMED = ("gpu", "host", "link", "network"), ("kernel", "range")
_MOST_FACTOR = 1e6
_ERROR = 0.03  # of the change; replay's own, against the twins
_WHOLE, _BUT_FIXED_PARTS, _LAGS = "whole", "but fixed parts", "lags"
_ON_THE_GPU = ("likely", "at best", "at worst")


def check_speed(what: str, factor: float) -> None:
    kind, _, name = what.partition(":")
    if what not in _PARTS and not (kind in _NAMED and name):
        forms = [*_PARTS, "kernel:REGEX", "range:NAME"]
        raise AdvisorError(f"No speed can be given for {shorten(what)}. {did_you_mean(what, forms)}")
    if not (math.isfinite(factor) and 1 / _MOST_FACTOR <= factor <= _MOST_FACTOR):
        raise AdvisorError(f"{shorten(what)}={factor:g}: give a factor such as 2, twice as fast, or 0.5, half as fast.")
    try:
        Entry(matches=name if kind == "kernel" else "")
    except ValidationError as error:
        raise AdvisorError(f"{shorten(what)}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from error


def _selected(events: EventIndex, what: str) -> Ints:
    t, (kind, _, name) = events.timeline, what.partition(":")
    on_host: Ints = np.r_[np.flatnonzero(~is_one_of(t.calls.kind, CallKind.MPI, CallKind.IO)), t.ids.gap : t.ids.step]
    ops: Mask
    if kind == "host":
        return on_host
    if kind == "range":
        return _within(events, name)
    if kind == "kernel":
        configs, pattern = t.trace.configs, [Entry(matches=name)]
        hits = [
            first_matches(pattern, [t.names[code] for code in codes]) == 0
            for codes in (configs.full_name, t.trace.kernel_types.label, configs.name)
        ]
        ops = pick(np.logical_or.reduce(hits), t.ops.config, False)
    else:
        link, network = on_link(t.ops), on_network(t.ops)
        ops = {"link": link, "network": network, "gpu": ~link & ~network}[kind]
    messages = np.flatnonzero((t.calls.kind == CallKind.MPI) & (kind == "network"))
    return np.unique(np.r_[messages, t.call_of_op[ops & _is_staged(t)], np.flatnonzero(ops) + t.ids.op])


def _is_staged(t: Timeline) -> Mask:
    """A copy from pageable memory is staged within its call, at the link's pace."""
    blocks: Mask = pick(t.blocks, t.host_call_of_op, False)
    return blocks & on_link(t.ops) & (t.ops.duration > 10 * LATENCY_NS)


def _plans_on_gpu(t: Timeline, scaling: Scaling) -> dict[Plan, list[Change]]:
    staged, plans = np.flatnonzero(_is_staged(t)), dict[Plan, list[Change]]()
    ids = np.r_[t.call_of_op[staged], t.ids.op : t.ids.gap].astype(np.int32)
    for key, of_ops in zip(_ON_THE_GPU, (scaling.likely, scaling.least, scaling.most), strict=True):
        factors = np.r_[of_ops[staged], of_ops]
        plans[key] = [Change("multiply", ids, factors).only(factors != 1)] if (factors != 1).any() else []
    return plans


def _within(events: EventIndex, name: str) -> Ints:
    """What runs in, or is launched from, the ranges, operators or modules of this name."""
    t, ids = events.timeline, np.arange(events.timeline.ids.step, dtype=np.int32)
    wanted = np.array([text == name for text in t.trace.range_texts], bool)[t.trace.ranges.text]
    wanted |= t.names.map(t.ranges.label, lambda label: name in (label, label.removesuffix("N").rstrip(" _-#:=")), bool)
    inside = pick(t.ranges.user.nearest(wanted), events.range_row(ids), -1) >= 0
    inside |= pick(t.code.operators.nearest(wanted), events.operator_row(ids), -1) >= 0
    inside |= t.names.map(events.module(ids), lambda path: f"/{name}/" in f"/{path}/", bool)
    return ids[inside]


def _fixed_share(events: EventIndex, ids: Ints, what: str) -> Floats:
    """What may not follow the speed: an operation's latency, and a gap's time in the operating system."""
    t = events.timeline
    blocked = pick(t.gap_activity.os_time, np.maximum(ids - t.ids.gap, -1), 0)
    fixed = np.where(ids >= t.ids.gap, blocked, LATENCY_NS * ((ids >= t.ids.op) | (what == "network")))
    share: Floats = np.minimum(fixed / np.maximum(events.own_time(ids), 1), 1)
    return share


def _speed_of_all_parts(speeds: Mapping[str, float]) -> float:
    """A trace does not tell which part a delay between two events is due to, so it follows only what all share."""
    factors = [speeds.get(part, 1) for part in _PARTS]
    return min(max(1, min(factors)), max(factors))


@dataclass
class _Rank:
    model: Model[Plan]
    window_ns: int
    steps: int
    matched_ns: list[int]
    names: dict[str, set[str]]  # of its ranges and of its kernels
    is_incomplete: bool
    has_graphs: bool
    is_sampled: bool
    on_gpu: RankOnGpu | None


@dataclass(frozen=True)
class _Task:
    speeds: Mapping[str, float]
    target: Target | None

    def __call__(self, timelines: list[Timeline]) -> list[_Rank]:
        return [self._rank(timeline) for timeline in timelines]

    def _rank(self, t: Timeline) -> _Rank:
        events, matched = EventIndex(t), []
        plans: dict[Plan, list[Change]] = {_WHOLE: [], _BUT_FIXED_PARTS: []}
        for what, factor in self.speeds.items():
            ids = _selected(events, what).astype(np.int32)
            matched.append(int((events.own_time(ids) + 1) @ events.weight(ids)))
            for key, fixed in ((_WHOLE, np.zeros(len(ids))), (_BUT_FIXED_PARTS, _fixed_share(events, ids, what))):
                plans[key] += [Change("multiply", ids, fixed + (1 - fixed) / factor)] * bool(len(ids))
        on_gpu = None
        if self.target:
            check_recorded_gpus(t)
            scaling = Scaling(events, self.target)
            on_gpu = rank_on_gpu(t, scaling)
            plans |= _plans_on_gpu(t, scaling)
        known = {"range": t.ranges.label, "kernel": t.trace.kernel_types.label}
        model = Model(t, events, plans)
        if (common := _speed_of_all_parts(self.speeds)) != 1:
            model.add_throughout({_LAGS: [all_lags_by(1 / common)]})
        if self.target:
            model.add_throughout({key: [on_another_host(factor)] for key, factor in OTHER_HOSTS.items()})
        return _Rank(
            model,
            t.window.duration,
            len(t.window.step_starts),
            matched,
            {kind: {t.names[code] for code in t.names.used(codes)[:1000]} for kind, codes in known.items()},
            bool(launches_without_work(t)) or t.trace.lost_gpu_events,
            OpKind.GRAPH in t.ops.kind,
            t.window.sample is not None,
            on_gpu,
        )


def what_if(run: Run, speeds: Mapping[str, float], target: Target | None = None) -> WhatIf:
    ranks = run.map("Analysing", _Task(speeds, target))
    on_gpu = target and RunOnGpu([rank.on_gpu for rank in ranks if rank.on_gpu], target)
    longest = max(ranks, key=lambda rank: rank.window_ns)
    steps, matched = max(longest.steps, 1), np.sum([rank.matched_ns for rank in ranks], axis=0)
    is_sampled = any(rank.is_sampled for rank in ranks)
    for what in (what for what, ns in zip(speeds, matched, strict=True) if not ns and what not in _PARTS):
        kind, _, typed = what.partition(":")
        known = did_you_mean(typed, {shorten(name) for rank in ranks for name in rank.names[kind]})
        if is_sampled:
            raise AdvisorError(f"{shorten(what)} names nothing in the run's sample. {known} --every-step looks at all.")
        raise AdvisorError(f"{shorten(what)} names nothing in the window. {known} `advisor summary` lists the names.")
    replayer = Replayer(run, [rank.model for rank in ranks], longest.window_ns)
    at_speeds = [{_WHOLE, _LAGS}, {_BUT_FIXED_PARTS}] if speeds else [set()]
    on_target = [{key} for key in _ON_THE_GPU] if target else [set()]
    scenarios = [frozenset(speed | scaled) for speed in at_speeds for scaled in on_target]
    changes = [
        -ns / longest.window_ns for only in (False, True) for ns in replayer.gains(scenarios, observed_only=only)
    ]
    change, before = changes[0], (longest.window_ns - replayer.profiler_ns) / steps
    gpu = None
    if on_gpu:
        slower, faster = replayer.gains([scenarios[0] | {host} for host in OTHER_HOSTS])
        gpu = on_gpu.answer(steps, [round(-ns / longest.window_ns, 4) + 0 for ns in (faster, slower)])
    warnings = {
        "GPU events are missing from the capture, so this is unsure.": any(rank.is_incomplete for rank in ranks),
        "Ranks are missing, so this holds only if the others keep up.": not run.complete,
        "Kernels inside CUDA graphs have no names here, and stay as they are.": any(rank.has_graphs for rank in ranks)
        and any(what.startswith("kernel:") for what in speeds),
        "The profiler's own cost is taken out of both steps.": replayer.profiler_ns > _ERROR * longest.window_ns,
        "This is scaled from a sample of the run. --every-step analyses all of it.": is_sampled,
    }
    return WhatIf(
        speeds=[
            Speed(what=what, factor=factor, matched_ns=int(ns) // len(ranks) // steps)
            for (what, factor), ns in zip(speeds.items(), matched, strict=True)
        ],
        unit="step" if longest.steps else "window",
        before_ns=round(before),
        after_ns=round(before * (1 + change)),
        change=round(change, 4) + 0,
        low=round(max(min(*changes, change - _ERROR * abs(change)), (change - 1) / 2), 4) + 0,
        high=round(max(*changes, change + _ERROR * abs(change)), 4) + 0,
        bound_before=replayer.bounds(frozenset()),
        bound_after=replayer.bounds(scenarios[0]),
        warnings=[text for text, holds in warnings.items() if holds] + [*(on_gpu.warnings() if on_gpu else ())],
        gpu=gpu,
    )
