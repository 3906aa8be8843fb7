"""Decides which candidates are findings, so that no time is counted twice and none is hidden.

Rules come in three tiers: specific causes, general patterns and symptoms. Say that the host stalls for 10 ms in a step:

    specific cause    the loader has no workers    [== 6 ms ==]
    general pattern   the GPU waits for the host   [====== 9 ms ======]
    symptom           host code                    [======= 10 ms =======]

The cause takes the rows that it matches, and is credited with 6 ms. The pattern keeps 3 ms, and the symptom is left
with 1 ms. Within a tier the larger saving is credited first, and each later one with what it adds.
"""

from collections.abc import Sequence

from advisor.engine.candidates import Candidate
from advisor.engine.replayer import Scenario
from advisor.engine.savings import Pricer
from advisor.report.model import Saving

_ADDS_LITTLE = 0.25  # A fix that adds less than this share of its own saving is another way to win the same time.
_HALF = 0.49  # A fix that halves a time must count as winning half of it, however replay rounds.
_ROUNDING = 0.9  # A fix that adds this share is shown with its own saving.
_MOST_COMPARED = 12  # Each comparison is a replay, and nobody reads further.


def by_saving(one: Candidate) -> tuple[bool, int, bool, bool, str]:
    """Sorts the larger saving first. Between equal ones the team's rule leads, and then the surer one."""
    return one.waits_for_pace, -one.saving.expected_ns, one.loaded.built_in, one.certainty != "seen", repr(one.key)


def hold_to_the_pace(causes: Sequence[Candidate], others: Sequence[Candidate], steps: int, pricer: Pricer) -> None:
    """Puts a producer that sets the pace first, and lets no saving go below what it will need after its fix.

    Replay keeps a wait for a loader at its recorded length. In truth, a faster model only waits longer.
    """
    producers = [one for one in causes if one.sets_pace and one.key.waiver < 0 and pricer.is_worth_listing(one)]
    if not producers:
        return
    for one in (*causes, *others):
        one.waits_for_pace = one not in producers
    if least_ns := steps * max(one.least_step_ns for one in producers):
        pricer.keep_at_least(least_ns)
        pricer.price(causes)


def hand_rows_to_causes(candidates: Sequence[Candidate], pricer: Pricer) -> None:
    """Only a rule that is listed itself takes rows, so the highest tier is settled first."""
    by_key = {one.key: one for one in candidates}
    for candidate in sorted(candidates, key=lambda one: one.loaded.precedence):
        for key in list(candidate.parts):
            causes = [one for cause in key.causes if (one := by_key.get(cause)) and pricer.is_worth_listing(one)]
            # A graph replays all launches, so a cause of the lesser part of them is only another way to win that.
            causes = [one for one in causes if not _both_merge(one, candidate) or _wins_half(one, candidate, pricer)]
            if not causes:
                continue
            rest = candidate.at(candidate.best_bound, without=[key])
            lost = pricer.gain(candidate.best_guess) - pricer.gain(rest)
            # A cause that wins less than half of that time would only hide it.
            if pricer.gain(rest, *(one.best_guess for one in causes)) - pricer.gain(rest) >= _HALF * lost:
                candidate.yield_to(min(causes, key=by_saving), candidate.parts.pop(key).rows)
        if candidate.taken and not candidate.loaded.is_symptom:
            pricer.price([candidate])


def in_order(candidates: Sequence[Candidate], pricer: Pricer) -> list[Candidate]:
    """Sorts by saving. One that adds little to those before it becomes an alternative, unless it is an error."""
    listed: list[Candidate] = []
    for place, one in enumerate(_in_order_of_credit(candidates, pricer)):
        before = {other: other.at("low") if _is_less_sure(other, one) else other.best_guess for other in listed}
        alone = max(pricer.gain(one.best_guess), 1)
        share = _added(one, list(before.values()), pricer) / alone if before and place < _MOST_COMPARED else 1
        if rivals := [other for other in listed if other.key in one.match.rivals]:
            share = 0  # A kernel is made faster in one way or the other.
        if share >= _ROUNDING or one.loaded.rule.severity == "error":
            listed.append(one)
        elif share >= _ADDS_LITTLE and pricer.is_worth_listing(one, share):
            one.saving = _part_of(one.saving, share, alone)
            listed.append(one)
        else:
            leader = min(rivals or listed, key=lambda other: _added(one, [before[other]], pricer))
            if not _is_another_way(one, leader):
                one.yield_to(leader, one.match.rows)
                leader.also_wins += [symptom.id for symptom in one.loaded.symptoms if share < _ADDS_LITTLE]
                continue
            leader.alternatives.append(one)
            if leader.saving.alone_ns:  # It would come after the same fixes.
                rest = [fix for other, fix in before.items() if other is not leader]
                one.saving = _part_of(one.saving, min(1, _added(one, rest, pricer) / alone), alone)
    return sorted(listed, key=by_saving)


def credit_symptoms(symptoms: Sequence[Candidate], fixes: Sequence[Candidate], pricer: Pricer) -> None:
    """Gives each symptom what is left of its time if all `fixes` do their best."""
    others = [max(one.at("high"), one.best_guess, key=pricer.gain) for one in fixes]
    for one in symptoms:
        # Time that a slow host hides now may be all that is left to win after the fixes.
        most = max(pricer.gain(one.best_guess), one.match.shown.spent_ns_of_a_rank)
        one.saving = Saving(high_ns=max(0, min(most, _added(one, others, pricer))))


def _added(candidate: Candidate, others: Sequence[Scenario], pricer: Pricer) -> int:
    return pricer.gain(candidate.best_guess, *others) - pricer.gain(*others)


def _is_another_way(candidate: Candidate, leader: Candidate) -> bool:
    if candidate.waits_for_pace and not leader.waits_for_pace:
        return False
    if candidate.certainty == "unknown" or candidate.key.rule in (*leader.loaded.explained, *leader.stands_for):
        return False
    # Not everyone has more work to put into a step, so what makes the step itself shorter is worth telling.
    if leader.loaded.rule.larger_steps and not candidate.loaded.rule.larger_steps:
        return True
    return not candidate.loaded.built_in or candidate.saving.high_ns >= _ADDS_LITTLE * leader.saving.expected_ns


def _is_less_sure(first: Candidate, second: Candidate) -> bool:
    """A guess at an upper bound does not swallow a saving that was estimated, unless it is the cause."""
    return first.range_only and not second.range_only and not first.outranks(second)


def _in_order_of_credit(candidates: Sequence[Candidate], pricer: Pricer) -> list[Candidate]:
    """Mere bounds and unknown causes come last."""
    waiting = sorted(candidates, key=lambda one: (one.waits_for_pace, _doubt(one), by_saving(one)))
    ordered: list[Candidate] = []
    while waiting:
        first = waiting[0]
        while cause := next((one for one in waiting if _goes_before(one, first, pricer)), None):
            first = cause
        waiting.remove(first)
        ordered.append(first)
    return ordered


def _goes_before(cause: Candidate, wider: Candidate, pricer: Pricer) -> bool:
    """A higher tier does so if it wins half of the other's time or, being surer, saves half as much in all."""
    is_surer = (cause.certainty, wider.certainty) == ("seen", "likely") and cause.outranks(wider)
    if is_surer and cause.saving.assured_ns >= _HALF * wider.saving.expected_ns:
        return True
    return _wins_half(cause, wider, pricer)


def _doubt(candidate: Candidate) -> int:
    return 2 if candidate.certainty == "unknown" else int(not candidate.saving.assured_ns)


def _both_merge(cause: Candidate, wider: Candidate) -> bool:
    own, others = ({edit.edit for edit in one.loaded.rule.what_if} for one in (wider, cause))
    return own == {"merge"} and "merge" in others


def _wins_half(cause: Candidate, wider: Candidate, pricer: Pricer) -> bool:
    if cause.certainty == "unknown" or not cause.outranks(wider):
        return False
    return _added(wider, [cause.best_guess], pricer) <= (1 - _HALF) * pricer.gain(wider.best_guess)


def _part_of(saving: Saving, share: float, alone_ns: int) -> Saving:
    return saving.scaled(share).model_copy(update={"alone_ns": alone_ns})
