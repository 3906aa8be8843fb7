"""Savings by replay, and which findings win the same time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from advisor.engine.matching import GroupKey, Match
from advisor.engine.replayer import Replayer, Scenario
from advisor.report.model import Saving
from advisor.rules.loader import LoadedRule
from advisor.rules.model import BOUNDS, Bound

_ADDS_LITTLE = 0.25
_FAIR_PART = 0.3
_NEARLY_AS_MUCH = 0.9
_MOST_COMPARED = 8


@dataclass(eq=False)
class Candidate:
    key: GroupKey
    loaded: LoadedRule
    match: Match
    facts: dict[str, object]
    range_only: bool = False
    saving: Saving = field(default_factory=Saving)
    alternatives: list["Candidate"] = field(default_factory=list)

    def at(self, bound: Bound) -> Scenario:
        return frozenset({(self.key, bound if bound in self.match.varies else "estimate")})

    @property
    def best_guess(self) -> Scenario:
        return self.at("high" if self.range_only else "estimate")


class _Nature(NamedTuple):
    range_only: bool
    uncertainty: float


class Pricer:
    def __init__(self, replayer: Replayer) -> None:
        self.replay, self._window_ns = replayer.replay, replayer.window_ns

    def _savings(self, scenarios: Sequence[Scenario], natures: Sequence[_Nature]) -> Iterator[Saving]:
        """`scenarios` has all bounds of each. The range covers them with and without the inferred edges."""
        replayed = zip(self.replay(scenarios), self.replay(scenarios, observed_only=True), strict=True)
        for range_only, uncertainty in natures:
            (low, surely), (estimate, observed), (high, at_most) = islice(replayed, len(BOUNDS))
            ends = [low, surely, high, at_most]
            if not range_only:
                widest = min(int(estimate * (1 + uncertainty)), (estimate + self._window_ns) // 2)
                ends += [estimate, observed, max(0, int(estimate * (1 - uncertainty))), widest]
            guess, unaided = (high, at_most) if range_only else (estimate, observed)
            yield Saving(
                estimate_ns=None if range_only else estimate,
                low_ns=min(ends),
                high_ns=max(ends),
                observed_only_ns=unaided if abs(unaided - guess) > uncertainty * guess else None,
            )

    def estimate(self, candidates: Sequence[Candidate], floor_ns: float) -> list[Candidate]:
        """Gives each its saving, and returns those that reach the floor."""
        listed = []
        for candidate, saved in zip(
            candidates, self.replay([candidate.best_guess for candidate in candidates]), strict=True
        ):
            candidate.saving = Saving(estimate_ns=None if candidate.range_only else saved, high_ns=saved)
            if saved and saved >= floor_ns:
                listed.append(candidate)
        scenarios = [candidate.at(bound) for candidate in listed for bound in BOUNDS]
        natures = [_Nature(one.range_only, one.loaded.rule.uncertainty) for one in listed]
        for candidate, saving in zip(listed, self._savings(scenarios, natures), strict=True):
            candidate.saving = saving
        return [candidate for candidate in listed if candidate.saving.expected_ns >= floor_ns]

    def remainders(self, candidates: Sequence[Candidate], priced: Sequence[Candidate]) -> list[Candidate]:
        """Gives each what is left of its time if all `priced` fixes do their best. Returns those with much left."""
        others = frozenset().union(*(one.at("high") for one in priced))
        alone = self.replay([one.best_guess for one in candidates])
        # Its low plan changes nothing, but has the others' gain carried over from the sample as its own is.
        joint = iter(
            self.replay([others | own for one in candidates for own in (one.best_guess, {(one.key, BOUNDS[0])})])
        )
        for candidate, own, both, won in zip(candidates, alone, joint, joint, strict=True):
            candidate.saving = Saving(high_ns=max(0, min(own, both - won)))
        return [one for one, own in zip(candidates, alone, strict=True) if one.saving.high_ns > _FAIR_PART * own]

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """In order of expected saving. One that adds little to another is filed under it, unless it is an error."""
        ranked = sorted(candidates, key=by_saving)
        compared = [one for one in ranked if one.loaded.rule.severity != "error"][:_MOST_COMPARED]
        alone = dict(zip(compared, self.replay([candidate.best_guess for candidate in compared]), strict=True))
        pairs = list(combinations(compared, 2))
        joint = dict(
            zip(pairs, self.replay([first.best_guess | second.best_guess for first, second in pairs]), strict=True)
        )
        for first, second in pairs:
            if first not in ranked or second not in ranked:
                continue
            adds_little = {
                one: joint[first, second] - alone[other] < _ADDS_LITTLE * alone[one]
                for one, other in ((first, second), (second, first))
            }
            alike = alone[second] >= _NEARLY_AS_MUCH * alone[first] and adds_little[first]
            is_cause = first.key.rule in second.loaded.rule.explains and 2 * alone[second] >= alone[first]
            if (adds_little[second] and _may_lead(first, second)) or (
                is_cause and joint[first, second] - alone[first] < alone[second] / 2
            ):
                swap = alike and second.loaded.rule.priority > first.loaded.rule.priority and _may_lead(second, first)
                swap = is_cause or (swap and second.key.rule not in first.loaded.rule.explains)
                leader, follower = (second, first) if swap else (first, second)
                leader.alternatives += [follower, *follower.alternatives]
                follower.alternatives = []
                ranked.remove(follower)
        return sorted(ranked, key=by_saving)

    def together(self, candidates: Sequence[Candidate]) -> Saving | None:
        """A fix that has only a range counts toward the estimate with its low end."""
        if len(candidates) < 2:
            return None

        def all_at(bound: Bound) -> Scenario:
            return frozenset().union(
                *(one.at("low" if bound == "estimate" and one.range_only else bound) for one in candidates)
            )

        estimated = [one for one in candidates if not one.range_only] or candidates
        weights = [one.saving.expected_ns + 1 for one in estimated]
        uncertainty = float(np.average([one.loaded.rule.uncertainty for one in estimated], weights=weights))
        return next(self._savings([*map(all_at, BOUNDS)], [_Nature(estimated[0].range_only, uncertainty)]))


def _may_lead(leader: Candidate, follower: Candidate) -> bool:
    """A guess at an upper bound does not swallow a saving that was estimated."""
    return follower.range_only or not leader.range_only


def by_saving(candidate: Candidate) -> tuple[int, str]:
    return -candidate.saving.expected_ns, repr(candidate.key)
