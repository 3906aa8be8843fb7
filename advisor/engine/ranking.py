"""Decides which candidates are findings, so that no time is counted twice and none is hidden.

A cause takes the rows that it matches. Each finding is then credited with what it adds to those before it, and a
symptom with what all of them leave.
"""

from collections.abc import Sequence

from advisor.engine.candidates import Candidate
from advisor.engine.replayer import Scenario
from advisor.engine.savings import Pricer
from advisor.report.model import Saving

_ADDS_LITTLE, _ADDS_NEARLY_ALL = 0.25, 0.9  # of what it would save alone
_MOST_COMPARED = 12


def by_saving(candidate: Candidate) -> tuple[int, str]:
    return -candidate.saving.expected_ns, repr(candidate.key)


def hand_rows_to_causes(candidates: Sequence[Candidate], pricer: Pricer) -> None:
    """From the most specific on, as only a cause that is listed itself takes rows."""
    by_key = {one.key: one for one in candidates}
    for candidate in sorted(candidates, key=lambda one: -len(one.loaded.explained)):
        for key in list(candidate.parts):
            causes = [
                by_key[cause] for cause in key.causes if cause in by_key and pricer.is_worth_listing(by_key[cause])
            ]
            if not causes:
                continue
            rest = candidate.at(candidate.best_bound, without=[key])
            lost = pricer.gain(candidate.best_guess) - pricer.gain(rest)
            # A cause that wins little of that time would only hide it.
            if 2 * (pricer.gain(rest, *(one.best_guess for one in causes)) - pricer.gain(rest)) >= lost:
                taker = min(causes, key=by_saving).key.rule
                candidate.taken[taker] = candidate.taken.get(taker, 0) + candidate.parts.pop(key).rows
        if candidate.taken and not candidate.loaded.is_symptom:
            pricer.price([candidate])


def in_order(candidates: Sequence[Candidate], pricer: Pricer) -> list[Candidate]:
    """In order of saving. One that adds little to those before it becomes an alternative, unless it is an error."""
    listed: list[Candidate] = []
    for place, one in enumerate(_in_order_of_credit(candidates, pricer)):
        # A guess at an upper bound does not swallow a saving that was estimated, unless it is the cause.
        before = {other: other.at("low") if _is_less_sure(other, one) else other.best_guess for other in listed}
        alone = pricer.gain(one.best_guess)
        added = _added(one, list(before.values()), pricer) if before and place < _MOST_COMPARED else alone
        if added >= _ADDS_NEARLY_ALL * alone or one.loaded.rule.severity == "error":
            listed.append(one)
        elif added >= _ADDS_LITTLE * alone and one.saving.expected_ns * added / alone >= pricer.floor_ns:
            one.saving = _part_of(one.saving, added / alone, alone)
            listed.append(one)
        else:
            leader = min(listed, key=lambda other: _added(one, [before[other]], pricer))
            if leader.explains(one):
                one.taken[leader.key.rule] = one.match.rows
            else:
                leader.alternatives.append(one)
                if leader.saving.alone_ns:  # It would come after the same fixes.
                    rest = [fix for other, fix in before.items() if other is not leader]
                    one.saving = _part_of(one.saving, min(1, _added(one, rest, pricer) / alone), alone)
    return sorted(listed, key=by_saving)


def credit_symptoms(symptoms: Sequence[Candidate], fixes: Sequence[Candidate], pricer: Pricer) -> list[Candidate]:
    """Gives each what is left of its time if all `fixes` do their best. Returns those that are no mere leftover."""
    others, kept = [max(one.at("high"), one.best_guess, key=pricer.gain) for one in fixes], []
    for one in symptoms:
        alone = pricer.gain(one.best_guess)
        # Time that a slow host hides now may be all that is left to win after the fixes.
        most = max(alone, one.match.shown.spent_ns_of_a_rank)
        one.saving = Saving(high_ns=max(0, min(most, _added(one, others, pricer))))
        kept += [one] * (one.is_shown and one.saving.high_ns > _ADDS_LITTLE * alone)
    return kept


def _added(candidate: Candidate, others: Sequence[Scenario], pricer: Pricer) -> int:
    return pricer.gain(candidate.best_guess, *others) - pricer.gain(*others)


def _is_less_sure(first: Candidate, second: Candidate) -> bool:
    return first.range_only and not second.range_only and not first.explains(second)


def _in_order_of_credit(candidates: Sequence[Candidate], pricer: Pricer) -> list[Candidate]:
    """By saving, with mere bounds last. A cause goes before what it explains if it wins half of that time."""
    waiting = sorted(candidates, key=lambda one: (not one.saving.assured_ns, by_saving(one)))
    ordered: list[Candidate] = []
    while waiting:
        first = waiting[0]
        while cause := next((one for one in waiting if _wins_half(one, first, pricer)), None):
            first = cause
        waiting.remove(first)
        ordered.append(first)
    return ordered


def _wins_half(cause: Candidate, wider: Candidate, pricer: Pricer) -> bool:
    if not cause.explains(wider) or wider.explains(cause):
        return False
    return 2 * _added(wider, [cause.best_guess], pricer) <= pricer.gain(wider.best_guess)


def _part_of(saving: Saving, share: float, alone_ns: int) -> Saving:
    return saving.scaled(share).model_copy(update={"alone_ns": alone_ns})
