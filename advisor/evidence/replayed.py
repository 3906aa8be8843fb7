"""Says what replay changed in the recording to price a fix."""

import numpy as np

from advisor.core.arrays import Ints
from advisor.core.text import shorten
from advisor.core.units import format_share
from advisor.engine.changes import ChangeMaker
from advisor.engine.selection import Selection
from advisor.evidence.events import NEARLY_ALL, main_codes
from advisor.replay.edits import Change
from advisor.rules.amounts import BOUNDS
from advisor.rules.edits import Edit
from advisor.rules.loaded import LoadedRule
from advisor.tables.schema import Source
from advisor.trace import OpKind

_GONE, _NO_TIME = "are gone", "take no time"
_EFFECTS = {
    "remove": _GONE,
    "unblock": "do not wait for the GPU",
    "defer": "wait only after later work is queued",
    "merge": "are issued without the host's short gaps",
    "hasten": "start as soon as they are launched",
    "level": "lose the extra time that held them up",
}
_BESIDE = {"previous": "the work before them", "next": "the work after them", "other_streams": "other streams"}
_OPERATIONS = {OpKind.KERNEL: "kernels", OpKind.COPY: "copies", OpKind.COLLECTIVE: "collectives"}
_LONGEST_NAME = 40


def replayed(source: Source, loaded: LoadedRule, rows: Selection) -> list[str]:
    """Returns a sentence for each set of events that is changed in its own way."""
    maker = ChangeMaker(source, loaded, rows, np.empty(0, np.int32))
    effects: dict[tuple[str, str], list[str]] = {}
    for edit in loaded.rule.what_if:
        if not (own := rows.by_role.get(edit.role)) or not (own := own.where(own.ids >= 0)):
            continue
        bounds = [bound for bound in BOUNDS if bound in edit.only]
        if bounds and (effect := _effect(source, edit, [maker.make(edit, own, bound) for bound in bounds])):
            when = {"low": "At worst, ", "high": "At best, "}.get(" ".join(bounds), "")
            effects.setdefault((when, edit.role), []).append(effect)
    shown = [role for role in loaded.rule.evidence_roles if role in rows.by_role]
    subjects: dict[tuple[str, str], list[str]] = {}
    for (when, role), own_effects in effects.items():
        # What is gone neither waits nor follows anything.
        said = next((one for one in (_GONE, _NO_TIME) if one in own_effects), " and ".join(dict.fromkeys(own_effects)))
        subjects.setdefault((when, said), []).append(_subject(source, role, rows.by_role[role].ids, [role] == shown))
    in_order = sorted(subjects.items(), key=lambda entry: bool(entry[0][0]))  # The ends of the range come last.
    sentences = (f"{when}{' and '.join(dict.fromkeys(own))} {said}." for (when, said), own in in_order)
    return [sentence[0].upper() + sentence[1:] for sentence in sentences]


def _effect(source: Source, edit: Edit, by_bound: list[list[Change]]) -> str:
    if edit.edit == "overlap":
        return f"run beside {_BESIDE[edit.with_ or 'next']}"
    if edit.edit in _EFFECTS:
        return _EFFECTS[edit.edit]
    left = [_time_left(source, changes[0]) for changes in by_bound]
    least, most = (format_share(round(share, 2)) for share in (min(left), max(left)))
    if least == most:
        return {"0%": _NO_TIME, "100%": ""}.get(least, f"are left with {least} of their recorded time")
    return f"are left with {least[:-1]}-{most} of their recorded time"


def _time_left(source: Source, change: Change) -> float:
    if not len(change.ids):
        return 1
    return float(np.average(change.amount, weights=np.maximum(source.events.own_time(change.ids), 1)))


def _subject(source: Source, role: str, ids: Ints, is_the_evidence: bool) -> str:
    """Events beside the evidence go by their names if they have one or two."""
    timeline, ids = source.timeline, ids[ids >= 0]
    first = timeline.ids
    kinds = np.searchsorted([first.op, first.gap, first.step, first.range], ids[[0, -1]], "right")
    noun = ("calls", "GPU operations", "gaps of host code", "steps", "ranges")[kinds[0]]
    if kinds[0] != kinds[1]:
        noun = "events"
    elif noun == "GPU operations":
        counts = np.bincount(timeline.ops.kind[ids - first.op])
        if counts.max() >= NEARLY_ALL * len(ids):
            noun = _OPERATIONS.get(OpKind(int(counts.argmax())), noun)
    if is_the_evidence:
        return f"this finding's {noun}"
    codes = source.events.readable_name(ids)
    if len(main := main_codes(codes, np.ones_like(codes))) in (1, 2):
        names = " and ".join(f"`{shorten(timeline.names[code], _LONGEST_NAME)}`" for code in main)
        return f"the {names} {noun}"
    return f"the other {noun} that the fix touches"
