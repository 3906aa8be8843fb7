"""Score advisor on the traces in fixtures/, whose fixes were measured, and write docs/accuracy.md."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from advisor.report.model import Finding, Report
from scripts import library_accuracy
from tests.traces import FIXTURES, ROOT, explained

Truth = dict[str, Any]
QUIET_SHARE = 0.05
SETS = {"Microbenchmarks": FIXTURES / "truth.yaml", "Realistic programs": FIXTURES / "truth-realistic.yaml"}
PAGE = ROOT / "docs" / "accuracy.md"


@dataclass
class Prediction:
    """In milliseconds of the timed run."""

    trace: str
    rule: str
    in_place: bool
    measured: float
    estimate: float | None
    low: float
    high: float

    @property
    def error(self) -> float | None:
        return None if self.estimate is None else self.estimate / self.measured - 1

    @property
    def covered(self) -> bool:
        return round(self.low, 1) <= self.measured <= round(self.high, 1)


@dataclass
class Score:
    faults: list[str] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)


def truths(path: Path) -> list[Truth]:
    return list(yaml.safe_load(path.read_text("utf-8")))


def score(truth: Truth) -> Score:
    report, result = explained(truth["trace"]), Score()
    wanted = [expected["rule"] for expected in truth.get("expect", [])]
    # A cause stands for the wider rule that it explains.
    ids = [next((name for name in (one.rule, *one.explains) if name in wanted), one.rule) for one in report.findings]
    ranking = list(dict.fromkeys(ids))
    for place, expected in enumerate(truth.get("expect", [])):
        in_place = ranking[place : place + 1] == [expected["rule"]]
        if not in_place:
            result.faults.append(f"{expected['rule']} is not at place {place + 1} of {ranking}")
        if finding := expected["rule"] in ids and report.findings[ids.index(expected["rule"])]:
            result.faults += _wrong_details(finding, expected)
            if "saving_ms" in expected:
                result.predictions.append(_predict(report, finding, truth, expected, in_place))
    for finding in report.findings:
        quiet, estimate = finding.rule in truth.get("quiet", []), finding.saving.estimate_ns
        claim = finding.saving.high_ns * quiet if estimate is None else estimate
        if (quiet or truth.get("healthy")) and report.share(claim) > QUIET_SHARE:
            result.faults.append(f"false alarm: {finding.rule}")
    unchecked = {entry.rule for entry in report.not_checked}
    result.faults += [f"{rule} should be not checked" for rule in truth.get("not_checked", []) if rule not in unchecked]
    return result


def _wrong_details(finding: Finding, expected: Truth) -> list[str]:
    named = finding.subject.model_dump()
    faults = [
        f"{finding.rule} should name the {key} {value}"
        for key, value in expected.get("subject", {}).items()
        if not (value in (named[key] or "") if isinstance(value, str) else named[key] == value)
    ]
    return faults + [f"{finding.rule} has no ncu command"] * (expected.get("ncu", False) and not finding.ncu)


def _predict(report: Report, finding: Finding, truth: Truth, expected: Truth, in_place: bool) -> Prediction:
    # Without marks the window also holds warm-up steps that were not timed, so the share is what compares.
    to_ms = truth["run_ms"] / report.window.duration_ns if truth.get("whole_process") else 1e-6
    saving = finding.saving
    estimate = None if saving.estimate_ns is None else saving.estimate_ns * to_ms
    return Prediction(
        truth["trace"],
        finding.rule,
        in_place,
        expected["saving_ms"],
        estimate,
        saving.low_ns * to_ms,
        saving.high_ns * to_ms,
    )


def median_error(predictions: list[Prediction]) -> float:
    return statistics.median(abs(one.error) for one in predictions if one.error is not None)


def _summary(name: str, answers: list[Truth], predictions: list[Prediction]) -> str:
    quiet = [truth for truth in answers if truth.get("quiet") or truth.get("healthy")]
    alarms = sum(any("false alarm" in fault for fault in score(truth).faults) for truth in quiet)
    count = len(predictions)
    return (
        f"| {name} | {sum(one.in_place for one in predictions)} of {count} | {median_error(predictions):.1%} "
        f"| {sum(one.covered for one in predictions)} of {count} | {alarms} in {len(quiet)} |\n"
    )


def _row(one: Prediction) -> str:
    estimate, error = ("range only", "") if one.estimate is None else (f"{one.estimate:.1f}", f"{one.error:+.0%}")
    remarks = ["outside the range"] * (not one.covered) + ["ranked too low"] * (not one.in_place)
    cells = (
        one.trace.removesuffix(".slow"),
        one.rule,
        f"{one.measured:.1f}",
        estimate,
        f"{one.low:.1f}-{one.high:.1f}",
        error,
        ", ".join(remarks),
    )
    return f"| {' | '.join(cells)} |\n"


def page() -> str:
    summary, tables = (
        "".join(map(part, library_accuracy.SETS)) for part in (library_accuracy.summary, library_accuracy.table)
    )
    for name, path in SETS.items():
        predictions = [one for truth in truths(path) for one in score(truth).predictions]
        summary += _summary(name, truths(path), predictions)
        tables += (
            f"\n## {name}\n\n| Program | Rule | Measured ms | Predicted ms | Range ms | Error |"
            " |\n|---|---|--:|--:|--:|--:|---|\n"
        )
        tables += "".join(map(_row, predictions))
    return Path(__file__).with_name("accuracy.md.in").read_text("utf-8").format(summary=summary, tables=tables)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    library_accuracy.RECORD.write_text(library_accuracy.record(), "utf-8")
