"""Savings by replay, and which findings win the same time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from advisor.engine.matching import GroupKey, Match
from advisor.engine.rank import RankResult
from advisor.execute.run import Run
from advisor.replay.model import Gains, Model
from advisor.replay.ranks import run_savings
from advisor.report.model import Saving
from advisor.rules.loader import LoadedRule
from advisor.rules.model import BOUNDS, Bound

Scenario = frozenset[tuple[GroupKey, Bound]]
_ADDS_LITTLE = 0.25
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


def _replay_all(model: Model[tuple[GroupKey, Bound]], scenarios: Sequence[Scenario]) -> list[Gains]:
    return [model.replay(sorted(scenario, key=repr)) for scenario in scenarios]


class Replayer:
    def __init__(self, run: Run, ranks: Sequence[RankResult], window_ns: int) -> None:
        self._run, self._ranks, self._window_ns = run, ranks, window_ns
        self._saved: dict[Scenario, int] = {frozenset(): 0}
        sync_points = run.sync_points
        # Ranks that never meet are compared by the length of their windows alone.
        in_step = sync_points is not None and len(sync_points.comm)
        self._ends = (
            np.array([rank.window.end_ns for rank in ranks]) + sync_points.shift
            if sync_points and in_step
            else np.array([rank.window.duration_ns for rank in ranks])
        )

    def replay(self, scenarios: Sequence[Scenario]) -> list[int]:
        """Each round trip to the workers takes all the scenarios that it can."""
        if new := [scenario for scenario in dict.fromkeys(scenarios) if scenario not in self._saved]:
            jobs, names = [(rank.model, new) for rank in self._ranks], [rank.capture.source for rank in self._ranks]
            gains = self._run.workers.map("Replaying", _replay_all, jobs, names)
            in_window, exposed = (
                [rank.comms_in_window for rank in self._ranks],
                [rank.comms_exposed for rank in self._ranks],
            )
            saved = run_savings(gains, self._run.sync_points, in_window, exposed, self._ends)
            self._saved.update(zip(new, np.clip(saved, 0, self._window_ns).tolist(), strict=True))
        return [self._saved[scenario] for scenario in scenarios]

    def _saving(self, low: int, estimate: int | None, high: int, uncertainty: float) -> Saving:
        if estimate is None:
            return Saving(low_ns=min(low, high), high_ns=max(low, high))
        widest = min(int(estimate * (1 + uncertainty)), (estimate + self._window_ns) // 2)
        return Saving(
            estimate_ns=estimate, low_ns=min(low, max(0, int(estimate * (1 - uncertainty)))), high_ns=max(high, widest)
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
        bounds = iter(self.replay([candidate.at(bound) for candidate in listed for bound in ("low", "high")]))
        for candidate in listed:
            candidate.saving = self._saving(
                next(bounds), candidate.saving.estimate_ns, next(bounds), candidate.loaded.rule.uncertainty
            )
        return [candidate for candidate in listed if candidate.saving.expected_ns >= floor_ns]

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """In order of expected saving. One that adds little to another is filed under it."""
        ranked = sorted(candidates, key=_by_saving)
        compared = ranked[:_MOST_COMPARED]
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
            if adds_little[second] and _may_lead(first, second):
                swap = alike and second.loaded.rule.priority > first.loaded.rule.priority and _may_lead(second, first)
                leader, follower = (second, first) if swap else (first, second)
                leader.alternatives += [follower, *follower.alternatives]
                follower.alternatives = []
                ranked.remove(follower)
        return sorted(ranked, key=_by_saving)

    def together(self, candidates: Sequence[Candidate]) -> Saving | None:
        """A fix that has only a range counts toward the estimate with its low end."""
        if len(candidates) < 2:
            return None

        def all_at(bound: Bound) -> Scenario:
            return frozenset().union(
                *(one.at("low" if bound == "estimate" and one.range_only else bound) for one in candidates)
            )

        low, estimate, high = self.replay([all_at(bound) for bound in BOUNDS])
        if not (estimated := [one for one in candidates if not one.range_only]):
            return self._saving(low, None, high, 0)
        weights = [one.saving.expected_ns + 1 for one in estimated]
        return self._saving(
            low, estimate, high, float(np.average([one.loaded.rule.uncertainty for one in estimated], weights=weights))
        )


def _may_lead(leader: Candidate, follower: Candidate) -> bool:
    """A guess at an upper bound does not swallow a saving that was estimated."""
    return follower.range_only or not leader.range_only


def _by_saving(candidate: Candidate) -> tuple[int, str]:
    return -candidate.saving.expected_ns, repr(candidate.key)
