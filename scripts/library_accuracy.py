"""Scores advisor on jobs that were timed slow and fixed, and keeps each rule's record for its reference."""

import json
import statistics
from dataclasses import dataclass
from functools import cache

import yaml

from advisor.knowledge.files import BUILT_IN
from tests.traces import FIXTURES, explained

SETS = {
    name: yaml.safe_load((FIXTURES / file).read_text("utf-8"))
    for name, file in (
        ("Public libraries", "truth-libraries.yaml"),
        ("MPI and OpenMP", "truth-patterns.yaml"),
        ("An LLM server", "truth-serving.yaml"),
        ("The machine", "truth-machine.yaml"),
    )
}
RECORD = BUILT_IN / "measured.json"


@dataclass
class Outcome:
    """Savings are shares of the step."""

    job: str
    rule: str
    leads: bool  # It is the first finding, or an alternative under it.
    measured: float
    estimate: float | None
    low: float
    high: float


def outcome_of(pair: dict) -> Outcome:
    report, (slow, fixed) = explained(pair["trace"]), pair["step_ms"]
    finding, *_ = (one for one in report.all_findings if pair["rule"] in (one.rule, *one.explains))
    first, saving = report.findings[0], finding.saving
    return Outcome(
        pair["trace"].removesuffix(".slow"),
        finding.rule,
        finding in (first, *first.alternatives),
        1 - fixed / slow,
        None if saving.estimate_ns is None else report.share(saving.estimate_ns),
        report.share(saving.low_ns),
        report.share(saving.high_ns),
    )


@cache
def outcomes(name: str) -> list[Outcome]:
    return sorted(map(outcome_of, SETS[name]), key=lambda one: (one.rule, one.job))


def errors(name: str) -> list[float]:
    return [abs(one.estimate / one.measured - 1) for one in outcomes(name) if one.estimate]


def held(name: str) -> int:
    return sum(round(one.low, 2) <= round(one.measured, 2) <= round(one.high, 2) for one in outcomes(name))


def _predicted(one: Outcome) -> str:
    span = f"{100 * one.low:.0f}-{one.high:.0%}"
    return span if one.estimate is None else f"{one.estimate:.0%} ({span})"


def summary(name: str) -> str:
    count, leading, error = len(SETS[name]), sum(one.leads for one in outcomes(name)), statistics.median(errors(name))
    return f"| {name} | {leading} of {count} | {error:.1%} | {held(name)} of {count} | |\n"


def table(name: str) -> str:
    rows = (f"| {one.rule} | {one.job} | {one.measured:.0%} | {_predicted(one)} |\n" for one in outcomes(name))
    return f"\n## {name}\n\n| Rule | Job | Measured | Predicted |\n|---|---|--:|--:|\n" + "".join(rows)


def record() -> str:
    lines: dict[str, list[str]] = {}
    for one in (one for name in SETS for one in outcomes(name)):
        lines.setdefault(one.rule, []).append(f"{one.job}: predicted {_predicted(one)}, measured {one.measured:.0%}")
    return json.dumps(lines, indent=2) + "\n"
