"""What is kept of the rows that a rule selected: facts, evidence, and the changes that its fix would make."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from advisor.core.arrays import Floats, Ints
from advisor.core.estimate import total_weight
from advisor.core.groups import rows_by
from advisor.core.text import shorten
from advisor.engine.evidence import densest_of, densest_spans
from advisor.engine.facts import PHASE, Numbers, RoleFacts, heaviest_texts
from advisor.engine.selection import Selection
from advisor.report.record import Evidence
from advisor.rules.amounts import Bound
from advisor.rules.model import Rule
from advisor.rules.templates import facts_used
from advisor.rules.vocabulary import NAMED_BY_EVENT
from advisor.tables.schema import Source


class GroupKey(NamedTuple):
    """The rows of one possible finding."""

    rule: str
    values: tuple[str | float | None, ...]
    waiver: int  # its place in the configuration, or -1


class PartKey(NamedTuple):
    """Those of a group's rows that the same causes matched too. If one of them is listed, it takes them over."""

    group: GroupKey
    causes: tuple[GroupKey, ...] = ()


@dataclass
class Match:
    roles: dict[str, RoleFacts] = field(default_factory=dict)
    shown: RoleFacts = field(default_factory=RoleFacts)  # of the roles that are evidence
    evidence: list[Evidence] = field(default_factory=list)
    evidence_count: int = 0
    number_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    varies: set[Bound] = field(default_factory=set)  # the bounds whose edits differ from the estimate's
    rivals: set[GroupKey] = field(default_factory=set)  # the other fixes that speed up most of its kernels
    has_floor: bool = False  # For some of its rows, an edit stops at the GPU's peaks.

    @property
    def rows(self) -> int:
        return round(sum(facts.count for facts in self.roles.values()))

    def evidence_in_order(self) -> list[Evidence]:
        """A reader opens the first span, and expects the rank and the call or kernel that the finding names."""
        blamed = (int(one) for facts in self.roles.values() if (one := facts.main("blamed_rank") or "").isdecimal())
        rank, name = next(blamed, None) if self.shown.rank is None else self.shown.rank, self.shown.main("name") or ""
        spans = densest_of(self.evidence)
        return sorted(spans, key=lambda span: (rank not in (None, span.rank), shorten(name) not in span.label))

    def add(self, other: "Match") -> None:
        for role, facts in other.roles.items():
            self.roles.setdefault(role, RoleFacts()).add(facts)
        self.shown.add(other.shown)
        self.evidence = densest_of([*self.evidence, *other.evidence])
        self.evidence_count += other.evidence_count
        self.number_columns, self.text_columns = other.number_columns, other.text_columns
        self.varies |= other.varies
        self.rivals |= other.rivals
        self.has_floor |= other.has_floor


@cache
def _counted_in(template: str) -> set[str]:
    if "counted" not in template and "rank" not in template:  # Parsing it takes longer than summing up the rows.
        return set()
    return {path[-1] for path in facts_used(template) if {"counted", "rank"} & set(path[1:2])}


def match_of(source: Source, rule: Rule, rows: Selection) -> Match:
    match, spans = Match(number_columns=list(rows.numbers), text_columns=list(rows.texts)), []
    counted = _counted_in(rule.title + rule.message)
    rows = rows.where(source.events.weight(rows.ids) > 0)  # A sample's run-ups are edited, but not counted.
    for role, own in rows.by_role.items():
        start, end = source.events.start(own.ids), source.events.end(own.ids)
        match.roles[role] = facts = _facts(source, own, start, end, counted)
        for edit in (edit for edit in rule.what_if if edit.floor and edit.role == role):
            match.has_floor |= not edit.floor_for or bool(np.any(own.numbers.get(edit.floor_for.high, 1) > 0))
        if role in rule.evidence_roles or not rule.evidence_roles:
            match.shown.add(facts)
            spans.append((own.ids, *spans_of(own, start, end)))
    if spans:
        ids, start, end = map(np.concatenate, zip(*spans, strict=True))
        edits = {edit.edit for edit in rule.what_if}
        shortens_work = not edits or not edits <= {"merge", "hasten", "unblock"}
        match.evidence, match.evidence_count = densest_spans(source, rows, ids, start, end, shortens_work)
    return match


def _facts(source: Source, rows: Selection, start: Ints, end: Ints, counted: set[str]) -> RoleFacts:
    events, timeline, duration = source.events, source.timeline, end - start
    window, rank, phases, names = timeline.window, timeline.peers.rank, timeline.phases, timeline.names
    places = rows_by(events.device(rows.ids)) if len(timeline.trace.gpus) > 1 else {0: np.arange(len(rows))}
    issued, step_bounds = events.issued(rows.ids), np.r_[window.step_starts, window.host_end + 1]
    single, times = weights_of(rows, duration), events.weight(rows.ids)
    weight = np.multiply(single, times, dtype=np.float64)

    def tally(own: Ints | slice) -> RoleFacts:
        in_step = np.diff(np.searchsorted(np.sort(issued[own], kind="stable"), step_bounds)) > 0
        bits = int.from_bytes(
            np.packbits(np.repeat(in_step, window.step_weights), bitorder="little").tobytes(), "little"
        )
        found = RoleFacts(total_weight(times[own]), float(weight[own].sum()), float(single[own].max()), in_steps=bits)
        found.by_rank[-1 if rank is None else rank] = int(found.weight)
        if "rank" in counted:  # A sentence that names a rank counts only that rank's rows.
            found.named["rank", str(rank)] = deepcopy(found)
        return found

    facts = tally(slice(None))
    for name in dict.fromkeys([*NAMED_BY_EVENT, *rows.texts]):
        getter = "readable_name" if name == "name" else name
        codes, texts = rows.texts.get(name) or (getattr(events, getter)(rows.ids), names.texts)
        facts.texts[name] = kept = heaviest_texts(codes, texts, weight)
        if name in counted:
            facts.named |= {(name, texts[one]): tally(own) for one, own in rows_by(codes).items() if texts[one] in kept}
    if phases.names:
        facts.texts[PHASE] = heaviest_texts(phases.at(issued) + 1, ["", *phases.names], weight)
    facts.places = frozenset((rank, place) for place in places)
    facts.covered = sum(window.covered(start[own], end[own], times[own]) for own in places.values())
    for name, values in {"duration_ns": duration, **rows.numbers}.items():
        if (known := ~np.isnan(values)).any():
            own = slice(None) if known.all() else known
            facts.numbers[name] = Numbers.of(values[own], times[own])
    return facts


def spans_of(rows: Selection, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """A rule may show other times than its events' own."""
    return _or_given(start, rows.numbers.get("start_ns")), _or_given(end, rows.numbers.get("end_ns"))


def weights_of(rows: Selection, duration: Ints) -> Ints:
    return np.maximum(_or_given(duration, rows.numbers.get("weight")), 1)


def _or_given(times: Ints, given: Floats | None) -> Ints:
    if given is None:
        return times
    return np.where(np.isnan(given), times, np.clip(given, -(2**60), 2**60)).astype(np.int64)
