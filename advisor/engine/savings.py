"""What a fix saves, as an estimate and a range, by replay."""

from collections.abc import Sequence

import numpy as np

from advisor.derive.budget import Symptom
from advisor.engine.candidates import Candidate
from advisor.engine.replayer import Replayer, Scenario
from advisor.report.model import Saving
from advisor.rules.amounts import BOUNDS, Bound

_FLOORS_FOR_A_GUESS = 2.5


class Pricer:
    """`beside_kernels_ns` is all that a fix can win without making a kernel shorter."""

    def __init__(self, replayer: Replayer, floor_ns: float, beside_kernels_ns: int) -> None:
        self._beside_kernels_ns = beside_kernels_ns
        self._replayer, self._window_ns, self._floor_ns = replayer, replayer.window_ns, floor_ns
        self._most_ns = replayer.window_ns

    def replay(self, scenarios: Sequence[Scenario], *, observed_only: bool = False) -> list[int]:
        return [min(ns, self._most_ns) for ns in self._replayer.replay(scenarios, observed_only=observed_only)]

    def keep_at_least(self, ns: float) -> None:
        """From now on, no fixes make the window shorter than this, without the profiler."""
        self._most_ns = max(0, round(self._window_ns * (1 - ns / (self._window_ns - self._replayer.profiler_ns))))

    def gain(self, *scenarios: Scenario) -> int:
        return self.replay([frozenset().union(*scenarios)])[0]

    def is_worth_listing(self, candidate: Candidate, share: float = 1) -> bool:
        """Tells whether this share of its saving is enough. A small guess is more likely to mislead than to help."""
        saving, is_a_guess = candidate.saving, candidate.loaded.built_in and candidate.certainty != "seen"
        most = saving.expected_ns if candidate.certainty == "unknown" and not candidate.range_only else saving.high_ns
        if is_a_guess and max(share * most, candidate.own_gpu_ns) < _FLOORS_FOR_A_GUESS * self._floor_ns:
            return False
        return candidate.is_shown and share * saving.expected_ns >= max(self._floor_ns, 1)

    def price(self, candidates: Sequence[Candidate]) -> None:
        """Gives each the saving of its fix alone. Only one that reaches the floor gets the ends of its range."""
        for one, saved in zip(candidates, self.replay([one.best_guess for one in candidates]), strict=True):
            one.saving = Saving(estimate_ns=None if one.range_only else saved, high_ns=saved)
        worthy = [one for one in candidates if one.saving.high_ns >= max(self._floor_ns, 1)]
        # One round trip to the workers for all.
        self.replay([one.at(bound) for one in worthy for bound in BOUNDS], observed_only=True)
        for one in worthy:
            one.saving = self._saving([*map(one.at, BOUNDS)], one.range_only, one.loaded.rule.uncertainty, [one])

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
        joint = self._saving([*map(all_at, BOUNDS)], estimated[0].range_only, uncertainty, candidates)
        # A rule's own margin may be wider than the mean margin of all.
        return joint.model_copy(update={"high_ns": max(joint.high_ns, *(one.saving.high_ns for one in candidates))})

    def _saving(
        self, scenarios: Sequence[Scenario], range_only: bool, uncertainty: float, fixes: Sequence[Candidate]
    ) -> Saving:
        """`scenarios` has one for each bound. The range covers them with and without the inferred edges."""
        (low, estimate, high), observed = self.replay(scenarios), self.replay(scenarios, observed_only=True)
        ends = [low, high, observed[0], observed[2]]
        if not range_only:
            widest = min(int(estimate * (1 + uncertainty)), (estimate + self._window_ns) // 2, self._most_ns)
            if not any(Symptom.KERNEL_TIME in one.loaded.symptoms for one in fixes):
                widest = min(widest, self._beside_kernels_ns + sum(one.own_gpu_ns for one in fixes))
            if all(one.match.has_floor for one in fixes):
                widest = min(widest, high)  # A margin must not reach past the floor.
            ends += [estimate, observed[1], max(0, int(estimate * (1 - uncertainty))), widest]
        guess, unaided = (high, observed[2]) if range_only else (estimate, observed[1])
        return Saving(
            estimate_ns=None if range_only else estimate,
            low_ns=min(ends),
            high_ns=max(ends),
            observed_only_ns=unaided if abs(unaided - guess) > uncertainty * guess else None,
        )
