"""Runs a rule's own tests through the real engine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.core.units import format_time
from advisor.engine.analysis import analyse
from advisor.execute.run import Run, open_run
from advisor.knowledge.model import Knowledge
from advisor.read.synthetic.player import SyntheticReader
from advisor.report.model import Finding, Report
from advisor.rules.config import Config, Settings
from advisor.rules.loader import LoadedRule, RuleSet
from advisor.rules.model import Expected, RuleTest


@dataclass(frozen=True)
class Outcome:
    name: str
    problems: list[str]
    place: str  # the file, line and column of the test

    @property
    def passed(self) -> bool:
        return not self.problems


def run_tests(loaded: LoadedRule, knowledge: Knowledge, nsys: Path | None = None) -> Iterator[Outcome]:
    for number, test in enumerate(loaded.rule.tests):
        try:
            problems = _compare(test, _report_for(loaded, test, knowledge, nsys))
        except AdvisorError as error:
            problems = [str(error)]
        yield Outcome(test.name, problems, str(loaded.document.error(("tests", number), "")).strip())


def _report_for(loaded: LoadedRule, test: RuleTest, knowledge: Knowledge, nsys: Path | None) -> Report:
    """The rule runs alone and with its defaults, so that its tests do not depend on a team's configuration."""
    thresholds = {name: loaded.rule.threshold_value(name, test.thresholds.get(name)) for name in loaded.thresholds}
    settings = Settings(Config(), RuleSet({loaded.id: replace(loaded, thresholds=thresholds)}), [])
    if test.timeline:
        return analyse(Run([SyntheticReader(test)], test.window, knowledge), settings)
    with open_run([loaded.document.path.parent / trace for trace in test.trace], test.window, knowledge, nsys) as run:
        return analyse(run, settings)


def _compare(test: RuleTest, report: Report) -> list[str]:
    [verdict] = report.rules
    if verdict.status == "broken":
        return [verdict.why]
    if test.not_checked != (verdict.status == "not checked"):
        return [f"expected: {'not ' * test.not_checked}checked", f"actual:   {verdict.status}. {verdict.why}"]
    findings = report.all_findings
    if len(findings) != len(test.expect):
        actual = [f"actual:   {_describe(finding)}" for finding in findings] or [f"actual:   no finding. {verdict.why}"]
        return [f"expected: {len(test.expect) or 'no'} finding{'s' * (len(test.expect) != 1)}", *actual]
    problems = [
        line
        for expected, finding in zip(test.expect, findings, strict=True)
        for line in _differences(expected, finding)
    ]
    if test.harmless is not None and test.harmless not in " ".join(report.harmless):
        problems += [
            f"expected: a harmless note with {test.harmless!r}",
            f"actual:   {' '.join(report.harmless) or 'none'}",
        ]
    return problems


def _describe(finding: Finding) -> str:
    saving = "" if finding.policy else f" (saves {format_time(finding.saving.expected_ns)})"
    return f"{finding.title}{saving}: {finding.message}"


def _differences(expected: Expected, finding: Finding) -> Iterator[str]:
    saving, subject = finding.saving, finding.subject
    for key, wanted, actual in (
        ("saving", expected.saving, saving.estimate_ns),
        ("low", expected.low, saving.low_ns),
        ("high", expected.high, saving.high_ns),
    ):
        if wanted is not None and (actual is None or abs(actual - wanted) > expected.tolerance * wanted):
            yield f"expected: {key} {format_time(wanted)} ± {expected.tolerance:.0%}"
            yield f"actual:   {key} {'none, only a range' if actual is None else format_time(actual)}"
    for key in ("range", "function", "kernel", "rank"):
        name, found = getattr(expected, key), "none" if getattr(subject, key) is None else str(getattr(subject, key))
        if name is not None and (name not in found if key in ("function", "kernel") else name != found):
            yield f"expected: {key} {name}"
            yield f"actual:   {key} {found}"
    said = " ".join((finding.title, finding.message, finding.fix, finding.assumes))
    for text in (text for text in expected.says if text not in said):
        yield f"expected: text with {text!r}"
        yield f"actual:   {said}"
