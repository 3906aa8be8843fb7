"""Runs the rules on one rank. What they select leaves here only as facts, evidence and changes to replay."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from advisor.core.arrays import Floats, Ints, Mask, pick
from advisor.core.groups import group, rows_by
from advisor.core.intervals import Spans
from advisor.engine.batches import Results
from advisor.engine.changes import ChangeMaker
from advisor.engine.evidence import longest_of, longest_spans
from advisor.engine.facts import PHASE, Numbers, RoleFacts, heaviest_texts
from advisor.engine.selection import Selection, read_rows
from advisor.ncu.profiles import KernelProfile
from advisor.replay.edits import Change
from advisor.replay.model import Model
from advisor.report.record import Evidence
from advisor.rules.config import Waiver
from advisor.rules.loader import LoadedRule
from advisor.rules.model import BOUNDS, Bound
from advisor.rules.sql import Query, SqlError, sandbox_for
from advisor.rules.vocabulary import NAMED_BY_EVENT
from advisor.tables.catalog import Catalog

MOST_GROUPS = 50
_MANY_EVENTS, _RULES_AHEAD = 1_000_000, 3  # A long column is made again rather than kept for a distant rule.
_GETTERS = {"name": "readable_name"}
# Nsight Compute estimates the gain from removing one cause outright, and only for the launch that it profiled.
_PROFILED_GAIN: dict[Bound, float] = {"low": 0.5, "estimate": 1, "high": 1}


class GroupKey(NamedTuple):
    rule: str
    values: tuple[str | float | None, ...]
    waiver: int  # its place in the configuration, or -1


@dataclass
class Match:
    roles: dict[str, RoleFacts] = field(default_factory=dict)
    shown: RoleFacts = field(default_factory=RoleFacts)  # of the roles that are evidence
    evidence: list[Evidence] = field(default_factory=list)
    evidence_count: int = 0
    number_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    profile: KernelProfile | None = None
    varies: set[Bound] = field(default_factory=set)  # the bounds whose edits differ from the estimate's

    def add(self, other: "Match") -> None:
        for role, facts in other.roles.items():
            self.roles.setdefault(role, RoleFacts()).add(facts)
        self.shown.add(other.shown)
        self.evidence = longest_of([*self.evidence, *other.evidence])
        self.evidence_count += other.evidence_count
        self.number_columns, self.text_columns = other.number_columns, other.text_columns
        self.profile = self.profile or other.profile
        self.varies |= other.varies


class Matcher:
    def __init__(self, catalog: Catalog, waivers: Sequence[Waiver], profiles: Mapping[str, KernelProfile]) -> None:
        self.catalog, self.source, self.timeline = catalog, catalog.source, catalog.source.timeline
        self._waivers, self._profiles, self._sandbox = waivers, profiles, sandbox_for(self.timeline.ids.end)
        self._claims: list[tuple[int, Ints]] = []
        self._settled = np.empty(0, np.int32)  # claimed by a policy: no fix wins their time
        self.matches: dict[GroupKey, Match] = {}
        self.plans: dict[tuple[GroupKey, Bound], list[Change]] = {}
        self.idle_causes: list[tuple[str, Ints]] = []
        self.errors: dict[str, str] = {}
        self.withheld: set[str] = set()  # rules that selected only what others had claimed

    def run(self, rules: Sequence[LoadedRule], ready: Results) -> None:
        in_turn = sorted(rules, key=lambda loaded: (-loaded.rule.priority, loaded.id))
        queries, events = [loaded.query for loaded in in_turn], self.timeline.ids.end
        for place, loaded in enumerate(in_turn):
            with self._noting_errors(loaded):
                result = ready.get(loaded.id)
                if result is None:
                    result = self._sandbox.run_on(loaded.query, self._tables(queries, place), loaded.thresholds, events)
                if len(rows := read_rows(result, events)):
                    self._take(loaded, rows)

    def _tables(self, queries: Sequence[Query], place: int) -> dict[str, pa.Table]:
        tables = {name: self.catalog.table(name, queries[place].columns) for name in queries[place].tables}
        later = queries[place + 1 :][: _RULES_AHEAD if self.timeline.ids.end > _MANY_EVENTS else None]
        self.catalog.forget(but={column for query in later for column in query.columns})
        return tables

    @contextmanager
    def _noting_errors(self, loaded: LoadedRule) -> Iterator[None]:
        try:
            yield
        except SqlError as error:
            self.errors[loaded.id] = str(loaded.document.error(("match",), str(error), error.word))

    def run_on_sample(self, rules: Sequence[LoadedRule], model: Model[tuple[GroupKey, Bound]], ready: Results) -> None:
        """A rule for the remainder selects most events of a long trace, so it sees only the steps that are replayed."""
        self.plans = {}
        if model.replayed_share < 1:
            self.catalog.narrow(model.spans)
        self.run(rules, ready if model.replayed_share == 1 else {})
        for key, match in self.matches.items():
            if any(key.rule == loaded.id for loaded in rules):
                for facts in (match.shown, *match.roles.values()):
                    facts.scale(1 / model.replayed_share)
                self.plans[key, "low"] = []
        model.add_within_spans(self.plans)

    def _take(self, loaded: LoadedRule, rows: Selection) -> None:
        rule = loaded.rule
        # Claims keep two fixes from winning the same time. A policy wins none, and must see every event.
        claimed = np.concatenate(
            [rows.ids[:0], *(ids for priority, ids in self._claims if priority > rule.priority and rule.what_if)]
        )
        if len(claimed) and not len(rows := rows.where(~np.isin(rows.ids, claimed, kind="table"))):
            self.withheld.add(rule.id)
            return
        if rule.claims:
            own = rows.ids[rows.in_roles(rule.claims) & (rows.ids >= 0)]
            self._claims.append((rule.priority, own))
            self._settled = self._settled if rule.what_if else np.r_[self._settled, own]
            self.idle_causes += [(rule.idle_cause, own)] * bool(rule.idle_cause)
        waiver = self._waiver_of(rule.id, rows)
        keys = [
            (
                rows.ids
                if name == "id"
                else rows.texts[name].codes
                if name in rows.texts
                else rows.numbers[name].view(np.int64)
            )
            for name in rule.group_by
        ]
        if not keys and waiver.min() == waiver.max():
            self._add_group(GroupKey(rule.id, (), int(waiver[0])), loaded, rows, claimed)
            return
        numbers, firsts = group(waiver, *keys)
        weights = np.bincount(numbers, self.source.events.duration(rows.ids))
        kept = np.lexsort((-weights, waiver[firsts] >= 0))[:MOST_GROUPS]
        for number in kept:
            values = tuple(rows.value(name, int(firsts[number])) for name in rule.group_by)
            self._add_group(
                GroupKey(rule.id, values, int(waiver[firsts[number]])), loaded, rows.where(numbers == number), claimed
            )

    def _waiver_of(self, rule_id: str, rows: Selection) -> Ints:
        """A waiver takes only the events that it names, so the rest of a finding still stands."""
        found, events = np.full(len(rows), -1, np.int16), self.source.events
        for number, waiver in enumerate(self._waivers):
            if waiver.rule == rule_id and not waiver.has_expired:
                named = found < 0
                if waiver.kernel:
                    named &= self._any_text(
                        rows,
                        "kernel",
                        waiver.names_kernel,
                        *(get(rows.ids) for get in (events.name, events.readable_name, events.kernel)),
                    )
                if waiver.range:
                    named &= self._any_text(
                        rows,
                        "range",
                        waiver.names_range,
                        pick(self.timeline.ranges.path, events.range_row(rows.ids), 0),
                    )
                for key in (key for key in ("operator", "module", "function") if getattr(waiver, key)):
                    named &= self._any_text(rows, key, getattr(waiver, f"names_{key}"), getattr(events, key)(rows.ids))
                found[named] = number
        return found

    def _any_text(self, rows: Selection, column: str, test: Callable[[str], bool], *codes: Ints) -> Mask:
        passes = [self.timeline.names.map(some, test, bool) for some in codes]
        if column in rows.texts:
            passes.append(np.array([test(text) for text in rows.texts[column].texts])[rows.texts[column].codes])
        passes_any: Mask = np.logical_or.reduce(passes)
        return passes_any

    def _add_group(self, key: GroupKey, loaded: LoadedRule, rows: Selection, claimed: Ints) -> None:
        rule, events = loaded.rule, self.source.events
        match = Match(number_columns=list(rows.numbers), text_columns=list(rows.texts))
        spans = []
        for role, own in rows.by_role.items():
            start, end = events.start(own.ids), events.end(own.ids)
            match.roles[role] = facts = self._facts(own, start, end)
            if role in rule.evidence_roles or not rule.evidence_roles:
                match.shown.add(facts)
                spans.append(
                    (
                        own.ids,
                        *(
                            _replaced(times, own.numbers.get(name))
                            for name, times in (("start_ns", start), ("end_ns", end))
                        ),
                    )
                )
        if spans:
            ids, start, end = (
                np.concatenate(column) if len(spans) > 1 else column[0] for column in zip(*spans, strict=True)
            )
            match.evidence, match.evidence_count = longest_spans(self.source, rows, ids, start, end)
        maker = ChangeMaker(self.source, loaded, rows, claimed, self._settled)
        plans = {bound: maker.for_bound(bound) for bound in BOUNDS}
        match.profile = self._profiles.get(match.shown.main("kernel") or "") if rule.nsight_compute else None
        if match.profile and match.profile.speedup is not None:
            ids = rows.ids[
                self.timeline.names.map(
                    events.kernel(rows.ids), lambda name: self._profiles.get(name) is match.profile, bool
                )
            ]
            plans = {
                bound: [Change("scale", ids, np.full(len(ids), 1 - share * match.profile.speedup), ids[:0])]
                for bound, share in _PROFILED_GAIN.items()
            }
        match.varies = {bound for bound in BOUNDS if [*map(id, plans[bound])] != [*map(id, plans["estimate"])]}
        self.matches[key] = match
        self.plans.update({(key, bound): changes for bound, changes in plans.items() if changes})

    def _facts(self, rows: Selection, start: Ints, end: Ints) -> RoleFacts:
        events, window, rank = self.source.events, self.timeline.window, self.timeline.peers.rank
        duration, phases = end - start, self.timeline.phases
        places = (
            list[Ints | slice](rows_by(events.device(rows.ids)).values())
            if len(self.timeline.trace.gpus) > 1
            else [slice(None)]
        )
        weight = np.maximum(_replaced(duration, rows.numbers.get("weight")), 1).astype(np.float64)
        known = {
            name: values[~null] if (null := np.isnan(values)).any() else values for name, values in rows.numbers.items()
        }
        named = {
            name: heaviest_texts(getattr(events, _GETTERS.get(name, name))(rows.ids), self.timeline.names.texts, weight)
            for name in NAMED_BY_EVENT
            if name not in rows.texts
        }
        issued = events.issued(rows.ids)
        if phases.names:
            named[PHASE] = heaviest_texts(phases.at(issued) + 1, ["", *phases.names], weight)
        issued = np.sort(issued, kind="stable")
        return RoleFacts(
            count=len(rows),
            places=len(places),
            covered=sum(Spans.union(start[own], end[own]).within(window.start, window.end) for own in places),
            weight=float(weight.sum()),
            steps=int(
                np.count_nonzero(np.diff(np.searchsorted(issued, np.r_[window.step_starts, window.host_end + 1])))
            ),
            numbers={
                "duration_ns": Numbers.of(duration),
                **{name: Numbers.of(values) for name, values in known.items() if len(values)},
            },
            texts={**named, **{name: heaviest_texts(*choice, weight) for name, choice in rows.texts.items()}},
            by_rank=Counter({-1 if rank is None else rank: int(weight.sum())}),
        )


def _replaced(times: Ints, given: Floats | None) -> Ints:
    return (
        times if given is None else np.where(np.isnan(given), times, np.clip(given, -(2**60), 2**60)).astype(np.int64)
    )
