"""The general edits, applied to a block."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from advisor.core.arrays import Floats, Ints, Mask, find
from advisor.replay.block import SUBMIT_NS, Block

Action = Literal[
    "scale",
    "level",
    "start_sooner",
    "remove",
    "unblock",
    "defer",
    "merge",
    "free_from_previous",
    "free_from_next",
    "free_from_default_stream",
]
CUTS: tuple[Action, ...] = ("level", "start_sooner")  # Their amount is a time.
FREE_FROM_PREVIOUS, FREE_FROM_NEXT = 1, 2
_FIXED_COST_NS = 1_200  # of an operation that does next to nothing
_STALL_NS = 1_000_000  # A launch this slow, or an operation this late, is no ordinary cost that merging saves.


@dataclass(frozen=True)
class Change:
    """One action on some events. `amount` is a factor, the time cut, a call's id or a limit on gaps."""

    action: Action
    ids: Ints
    amount: Floats
    spared: Ints  # gaps that another rule has claimed

    def only(self, rows: Mask | Ints) -> "Change":
        return replace(self, ids=self.ids[rows], amount=self.amount[rows])


class Edited:
    """Cuts by different findings of the same event do not add: the deepest counts."""

    def __init__(self, block: Block, changes: Sequence[Change]) -> None:
        self.block = block
        self.host, self.gpu = deepcopy(block.host), deepcopy(block.gpu)
        self.freed = np.zeros(len(self.gpu), np.int8)
        self.deferred, self.collects = np.zeros(len(self.host), bool), np.zeros(len(self.host), bool)
        sizes = (len(self.host), len(self.host), len(self.gpu))  # of calls, gaps and operations
        self._kept, self._levelled = [np.ones(size) for size in sizes], [np.zeros(size) for size in sizes]
        self._slowed, self._capacity = [np.ones(size) for size in sizes], np.ones(len(self.gpu))
        self._merged = np.zeros(len(self.host), bool)
        self._merged_gaps = np.zeros(len(self.host), bool)
        for change in changes:
            self._apply(change)
        self._cut_times()
        self._merge_calls()

    def _apply(self, change: Change) -> None:
        host, gpu = self.host, self.gpu
        found = [find(ids, change.ids) for ids in (host.call_id, host.gap_id, gpu.id)]
        (calls, _, ops), amounts = [rows[rows >= 0] for rows in found], [change.amount[rows >= 0] for rows in found]
        issuers = np.r_[calls, gpu.node[ops]]
        match change.action:
            case "scale":
                for kept, slowed, rows, factor in zip(self._kept, self._slowed, found, amounts, strict=True):
                    np.minimum.at(kept, rows[rows >= 0], factor)
                    np.maximum.at(slowed, rows[rows >= 0], factor)
            case "level":
                for cut, rows, time in zip(self._levelled, found, amounts, strict=True):
                    np.maximum.at(cut, rows[rows >= 0], time)
            case "start_sooner":
                for lag in (gpu.launch_lag, gpu.stream_lag, gpu.event_lag, gpu.legacy_lag):
                    held = 2 * lag[ops] >= amounts[2]  # The others are ordinary lags.
                    lag[ops[held]] = np.maximum(lag[ops] - amounts[2], 0)[held]
            case "remove":
                host.before[issuers], host.after[issuers], host.wait_slot[issuers] = 0, 0, -1
                gone = np.isin(gpu.node, issuers)
                gpu.duration[gone], gpu.stream_lag[gone], gpu.launch_lag[gone] = 0, 0, 0
            case "unblock":
                waiting = issuers[host.wait_slot[issuers] >= 0]
                host.before[waiting], host.wait_slot[waiting] = np.minimum(host.before[waiting], SUBMIT_NS), -1
            case "defer":
                until = find(host.call_id, amounts[0].astype(np.int64))
                self.deferred[calls[until > calls]], self.collects[until[until > calls]] = True, True
            case "merge":
                self._merged[issuers] = True
                short = (host.gap[issuers] < np.r_[amounts[0], amounts[2]]) & ~np.isin(
                    host.gap_id[issuers], change.spared
                )
                self._merged_gaps[issuers[short]] = True
            case _:
                self._overlap(change.action, ops, amounts[2])

    def _overlap(self, action: Action, ops: Ints, capacity: Floats) -> None:
        gpu = self.gpu
        self._capacity[ops] = capacity
        if action != "free_from_next":
            gpu.legacy_slot[ops] = -1
        if action != "free_from_previous":
            gpu.legacy_slot[np.isin(gpu.legacy_slot, ops)] = -1
        if action == "free_from_previous":
            self.freed[ops] |= FREE_FROM_PREVIOUS
            gpu.event_slot[ops] = -1
        if action == "free_from_next":
            self.freed[ops] |= FREE_FROM_NEXT
            gpu.event_slot[np.isin(gpu.event_slot, ops) & ~np.isin(np.arange(len(gpu)), ops)] = -1

    def _cut_times(self) -> None:
        host, gpu = self.host, self.gpu
        lengths = (np.maximum(host.before, host.after), host.gap, gpu.duration)
        calls, gaps, ops = (
            np.maximum(kept - cut / np.maximum(length, 1), 0) * slowed
            for kept, cut, slowed, length in zip(self._kept, self._levelled, self._slowed, lengths, strict=True)
        )
        host.before, host.after, gpu.duration = (
            times.astype(np.int64) for times in (host.before * calls, host.after * calls, gpu.duration * ops)
        )
        host.gap = np.where(host.gap > 0, host.gap * gaps, host.gap).astype(np.int64)

    def _merge_calls(self) -> None:
        """A run of calls becomes its first one, which waits only where the last did."""
        host, gpu, recorded = self.host, self.gpu, self.block
        joins = self._merged & self._merged[host.previous] & (host.previous >= 0)
        host.gap[joins & self._merged_gaps] = 0
        # A call that neither issues nor waits, such as an OpenMP region, keeps the work that it does itself.
        launches = (np.diff(host.issued, prepend=0) > 0) & (host.before < _STALL_NS)
        host.before[joins & (launches | (recorded.host.wait_slot >= 0))] = 0
        host.wait_slot[host.previous[joins]] = -1
        host.after[joins] = np.minimum(host.after[joins], SUBMIT_NS)
        joined = joins[gpu.node]
        # Launches of one kernel can become one. Different kernels go into a graph, where each still runs.
        batched = joined & gpu.repeats
        gpu.duration[batched] -= np.minimum(gpu.duration[batched], _FIXED_COST_NS)
        for lag in (gpu.stream_lag, gpu.launch_lag):
            lag[joined & (lag < _STALL_NS)] = 0
        cheaper = (host.before < recorded.host.before)[gpu.node]
        gpu.launch_lag[cheaper] = np.maximum(gpu.launch_lag, -host.before[gpu.node])[cheaper]
        changed = (gpu.duration != recorded.gpu.duration) | (self._capacity != 1)
        gpu.load[changed] = (gpu.load * (gpu.duration / np.maximum(recorded.gpu.duration, 1)) / self._capacity)[changed]
