"""Turns a rule's edits and rows into the changes that replay makes."""

import numpy as np

from advisor.core.arrays import Column, Floats, Ints, find, pick
from advisor.core.units import parse_quantity
from advisor.derive.attribution.excess import Excess
from advisor.engine.selection import Selection
from advisor.replay.edits import Action, Change
from advisor.rules.amounts import Amount, Bound
from advisor.rules.edits import Edit
from advisor.rules.loaded import LoadedRule
from advisor.sql.sandbox import SqlError
from advisor.tables.schema import Source

_OVERLAPS: dict[str | None, Action] = {
    "previous": "free_from_previous",
    "next": "free_from_next",
    "other_streams": "free_from_default_stream",
}
_NOTHING = np.empty(0, np.int32)


class ChangeMaker:
    def __init__(self, source: Source, loaded: LoadedRule, rows: Selection, settled: Ints) -> None:
        """`settled` are events whose time is waived or unavoidable."""
        self._source, self._loaded, self._rows, self._settled = source, loaded, rows, settled
        self._made: dict[tuple[object, ...], list[Change]] = {}

    def for_bound(self, bound: Bound) -> list[Change]:
        """Bounds that make the same change share one object, so replay can tell."""
        changes = []
        for number, edit in enumerate(self._loaded.rule.what_if):
            amounts = (edit.by, edit.to, edit.until, edit.gaps_under, edit.capacity, edit.floor_for)
            key = (number, *(amount and getattr(amount, bound) for amount in amounts))
            if bound in edit.only:
                if key not in self._made:
                    rows = self._rows.by_role.get(edit.role)
                    rows = rows and rows.where(rows.ids >= 0)
                    self._made[key] = [one for one in self.make(edit, rows, bound) if len(one.ids)] if rows else []
                changes += self._made[key]
        return changes

    def _amount(self, amount: Amount | None, rows: Selection, bound: Bound, default: float) -> Floats:
        text = getattr(amount, bound) if amount else ""
        if text in rows.texts:
            raise SqlError(f"the column {text} must be a number.", text)
        if text in rows.numbers:
            return rows.numbers[text]
        value = (
            default
            if not text
            else self._loaded.thresholds[text[1:]]
            if text.startswith("$")
            else parse_quantity(text).value
        )
        return np.broadcast_to(np.float64(value), len(rows))

    def make(self, edit: Edit, rows: Selection, bound: Bound) -> list[Change]:
        timeline, ids = self._source.timeline, rows.ids
        if edit.edit == "level":
            return self._level(ids, self._amount(edit.by, rows, bound, 1))
        takes_gaps = edit.edit in ("scale", "multiply", "remove", "unblock")
        if ids[-1] >= (timeline.ids.step if takes_gaps else timeline.ids.gap):
            kinds = "calls, GPU operations and gaps" if takes_gaps else "calls and GPU operations"
            raise SqlError(
                f"{edit.edit} applies to {kinds}, but the role {edit.role} holds other events. Select those inside"
                " them."
            )
        match edit.edit:
            case "scale":
                factor = self._amount(edit.by, rows, bound, 1)
                if edit.to:
                    factor = np.minimum(
                        self._amount(edit.to, rows, bound, 0) / np.maximum(self._source.events.own_time(ids), 1), 1
                    )
                if edit.floor:
                    least = timeline.roofline.floor_shares(ids - timeline.ids.op, edit.floor)
                    factor = np.maximum(factor, least * (self._amount(edit.floor_for, rows, bound, 1) > 0))
                return self._scale(ids, np.clip(factor, 0, 1000))
            case "multiply":
                return [_change("multiply", ids, np.clip(self._amount(edit.by, rows, bound, 1), 0, 1000))]
            case "remove":
                on_its_own = (ids < timeline.ids.gap) & (
                    pick(timeline.host_call_of_call, np.where(ids < timeline.ids.op, ids, -1), 0) >= 0
                )
                # An operation goes with its launch, unless no fix can win the time of that.
                is_op = (ids >= timeline.ids.op) & (ids < timeline.ids.gap)
                on_its_own &= ~np.isin(
                    pick(timeline.call_of_op, np.where(is_op, ids - timeline.ids.op, -1), -1), self._settled
                )
                in_gaps = ids[~on_its_own]
                return [_change("remove", ids[on_its_own], 0), *self._scale(in_gaps, np.zeros(len(in_gaps)))]
            case "unblock":
                return [_change("unblock", ids, 0)]
            case "hasten":
                ops = ids[ids >= timeline.ids.op]
                return [_change("start_sooner", ops, timeline.start_delays[ops - timeline.ids.op])]
            case "defer":
                return [_change("defer", ids, self._amount(edit.until, rows, bound, -1))]
            case "merge":
                return [_change("merge", ids, self._amount(edit.gaps_under, rows, bound, 0))]
            case "overlap":
                return [
                    _change(
                        _OVERLAPS[edit.with_], ids, np.clip(self._amount(edit.capacity, rows, bound, 1), 0.01, 1000)
                    )
                ]

    def _scale(self, ids: Ints, factor: Floats) -> list[Change]:
        """A minor call lies inside a gap, so it is the gap that shrinks."""
        timeline = self._source.timeline
        minor = np.flatnonzero(ids < timeline.ids.op)
        minor = minor[(timeline.host_call_of_call[ids[minor]] < 0) & (factor[minor] < 1)]
        calls, main = (
            timeline.calls.take(ids[minor]),
            np.flatnonzero(timeline.host_calls.thread_group == 0) if len(minor) else _NOTHING,
        )
        gaps, which = np.unique(
            main[np.minimum(np.searchsorted(timeline.host_calls.start[main], calls.start), len(main) - 1)],
            return_inverse=True,
        )
        cut = np.bincount(
            which, calls.duration * (1 - factor[minor]) * np.isin(calls.thread, timeline.threads.main_threads)
        )
        return [_change("scale", ids, factor), _change("level", gaps.astype(np.int64) + timeline.ids.gap, cut)]

    def _level(self, ids: Ints, share: Floats) -> list[Change]:
        timeline, culprits = self._source.timeline, self._source.culprits

        def cut(action: Action, excess: Excess, owner_ids: Ints) -> Change:
            row = np.where(np.isin(excess.event, self._settled), -1, find(ids, owner_ids[excess.owner]))
            return _change(action, excess.event[row >= 0], (excess.time * np.clip(share[row], 0, 1))[row >= 0])

        changes = [cut("level", culprits.lateness, timeline.comm_ids)] if ids[0] < timeline.ids.gap else []
        if ids[-1] >= timeline.ids.step:
            long, steps = culprits.long_steps, np.arange(timeline.ids.step, timeline.ids.range)
            changes += [cut("level", long.cuts, steps), cut("start_sooner", long.delays, steps)]
        return changes


def _change(action: Action, ids: Ints, amount: Column | float) -> Change:
    """A row whose amount is NULL is left as it is."""
    change = Change(action, ids, np.broadcast_to(np.asarray(amount, np.float64), len(ids)))
    return change.only(~unknown) if (unknown := np.isnan(change.amount)).any() else change
