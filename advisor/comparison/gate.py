"""Whether a comparison lets a build pass."""

from collections.abc import Iterable, Sequence

from advisor.comparison.model import Pair, PartChange, Timing
from advisor.comparison.timing import LEAST_NOISE
from advisor.core.text import plural, shorten
from advisor.report.gate import Gate, Status, cannot_tell, judge
from advisor.report.model import Report

_SLACK = 0.05  # How far past the limit measured noise may reach in a run that passes.
_SERVING_NAMES = {
    "tokens_per_s": "the server's time for each token",
    "tpot_p50": "the median time per output token",
    "tpot_p99": "the p99 time per output token",
}
_WORST_FIRST = (Status.FAILED, Status.BAD_INPUT, Status.CANNOT_TELL, Status.DONE)


def judge_runs(
    before: Sequence[Report], pairs: Sequence[tuple[Pair, Sequence[Report]]], fail_above: float | None
) -> Gate:
    gates = [_judge_pair(before, after, pair, fail_above) for pair, after in pairs]
    worst = _worst(gates)
    if len(pairs) == 1 or worst.status == Status.DONE:
        return worst
    same = [number for number, gate in enumerate(gates) if gate.status == worst.status]
    others = f" The same holds for {plural(len(same) - 1, 'later run')}." * (len(same) > 1)
    name = run_name(pairs[same[0]][0].report)
    return Gate(worst.status, f"Run {same[0] + 2}{f' ({name})' * bool(name)}: {gates[same[0]].why}{others}")


def _worst(gates: Iterable[Gate]) -> Gate:
    return min(gates, key=lambda gate: _WORST_FIRST.index(gate.status))


def run_name(report: Report) -> str:
    known = (
        report.label and f"`{shorten(report.label)}`",
        f"{report.recorded_at:%Y-%m-%d}" if report.recorded_at else "",
    )
    return ", ".join(filter(None, known))


def _judge_pair(before: Sequence[Report], after: Sequence[Report], pair: Pair, fail_above: float | None) -> Gate:
    recordings = [*before, *after]
    parts = [part for part in pair.parts if part.fail_above is not None]
    rules = _worst(judge(report, None) for report in after)
    if rules.status == Status.FAILED or (fail_above is None and not parts):
        return rules
    for report in (report for report in recordings if report.damaged):
        return cannot_tell(report.why_damaged)
    if not pair.code:
        return cannot_tell("the runs cannot be compared")
    gates = [_judge_timing(pair, "", pair.code, fail_above)] if fail_above is not None else []
    gates += [_judge_timing(pair, part_name(part) + " is ", part.code, part.fail_above or 0) for part in parts]
    timed = _worst(gates)
    if timed.status != Status.DONE:
        return timed
    if broken := sorted({entry.rule for report in recordings for entry in report.broken}):
        return cannot_tell(f"broken rules did not run: {', '.join(broken)}")
    return rules if rules.status else timed


def part_name(part: PartChange) -> str:
    if part.kind == "serving":
        return _SERVING_NAMES[part.name]
    return (
        f"percentile {part.name} of the step"
        if part.kind == "percentile"
        else f"the {part.kind} `{shorten(part.name)}`"
    )


def _judge_timing(pair: Pair, subject: str, timing: Timing | None, fail_above: float) -> Gate:
    limit = fail_above / 100
    if timing is None:
        return cannot_tell(f"{subject}not in both runs. Check the limit's name with `advisor summary`")
    if timing.low > limit:
        return Gate(Status.FAILED, f"Gate failed: {subject}more than {fail_above:g}% slower, beyond noise.")
    if timing.change <= max(limit, LEAST_NOISE) and timing.high <= limit + _SLACK * (
        timing.noise_measured and not pair.machine
    ):
        return Gate(Status.DONE, f"Gate passed: {subject}not more than {fail_above:g}% slower.")
    if pair.machine:
        return cannot_tell(
            f"{pair.machine}. That may explain the change; record both on the same GPU, at the same clock"
        )
    more = "Record each side more often" if pair.recordings != (1, 1) else "Record each side several times"
    advice = (
        f"{more}, with `advisor record --repeat`, or record more steps"
        if timing.noise_measured
        else f"Record several steps, each in an NVTX range. Or {more.lower()}, with `advisor record --repeat`"
    )
    where = f" for {subject.removesuffix(' is ')}" * bool(subject)
    return cannot_tell(f"the noise reaches to both sides of the limit of {fail_above:g}%{where}. {advice}")
