"""Whether a comparison lets a build pass."""

from collections.abc import Sequence

from advisor.comparison.model import Pair, Timing
from advisor.comparison.timing import LEAST_NOISE
from advisor.report.gate import Gate, Status, judge
from advisor.report.model import Report

_SLACK = 0.05  # How far past the limit measured noise may reach in a run that passes.
_WORST_FIRST = (Status.FAILED, Status.BAD_INPUT, Status.CANNOT_TELL, Status.DONE)


def judge_runs(before: Report, pairs: Sequence[Pair], fail_above: float | None) -> Gate:
    gates = [_judge_pair(before, pair, fail_above) for pair in pairs]
    worst = min(gates, key=lambda gate: _WORST_FIRST.index(gate.status))
    if len(pairs) == 1 or worst.status == Status.DONE:
        return worst
    return Gate(
        worst.status, " ".join(f"Run {number}: {gate.why}" for number, gate in enumerate(gates, 2) if gate.status)
    )


def _judge_pair(before: Report, pair: Pair, fail_above: float | None) -> Gate:
    rules = judge(pair.report, None)
    if fail_above is None or rules.status == Status.FAILED:
        return rules
    if before.damaged or pair.report.damaged:
        return _cannot_tell("a capture lacks events or ranks")
    timed = _judge_timing(pair.timing, fail_above) if pair.timing else _cannot_tell("the runs cannot be compared")
    if timed.status != Status.DONE:
        return timed
    if broken := sorted({entry.rule for report in (before, pair.report) for entry in report.broken}):
        return _cannot_tell(f"broken rules did not run: {', '.join(broken)}")
    return rules if rules.status else timed


def _judge_timing(timing: Timing, fail_above: float) -> Gate:
    limit = fail_above / 100
    if timing.low > limit:
        return Gate(Status.FAILED, f"Gate failed: more than {fail_above:g}% slower, beyond noise.")
    if timing.change <= max(limit, LEAST_NOISE) and timing.high <= limit + _SLACK * timing.noise_measured:
        return Gate(Status.DONE, f"Gate passed: not more than {fail_above:g}% slower.")
    advice = "Record more steps" if timing.noise_measured else "Record several steps, each in an NVTX range"
    return _cannot_tell(f"the noise reaches to both sides of the limit of {fail_above:g}%. {advice}")


def _cannot_tell(why: str) -> Gate:
    return Gate(Status.CANNOT_TELL, f"The gate cannot tell: {why}.")
