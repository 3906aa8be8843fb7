"""Whether a report lets a build pass."""

from dataclasses import dataclass
from enum import IntEnum

from advisor.core.units import format_share
from advisor.report.model import Report

SHARED_GPU = "other-process"  # This rule finds time that no change to the code can win.


class Status(IntEnum):
    """The exit statuses."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    CANNOT_TELL = 3


@dataclass(frozen=True)
class Gate:
    status: Status = Status.DONE
    why: str = ""


def judge(report: Report, fail_above: float | None) -> Gate:
    findings = report.all_findings
    if errors := sorted({finding.rule for finding in findings if finding.severity == "error"}):
        return Gate(Status.FAILED, f"Gate failed: {', '.join(errors)} has severity error.")
    if fail_above is not None and (gate := _judge_savings(report, fail_above)).status:
        return gate
    if report.broken:
        names = ", ".join(entry.rule for entry in report.broken)
        return Gate(
            Status.BAD_INPUT if fail_above is None else Status.CANNOT_TELL, f"Broken rules did not run: {names}."
        )
    if report.unchecked_errors:
        return cannot_tell(f"the capture lacks the data for {', '.join(report.unchecked_errors)}")
    if fail_above is None:
        return Gate()
    return Gate(Status.DONE, f"Gate passed: no finding is expected to save over {fail_above:g}%.")


def cannot_tell(why: str) -> Gate:
    return Gate(Status.CANNOT_TELL, f"The gate cannot tell: {why.rstrip('.')}.")


def _judge_savings(report: Report, fail_above: float) -> Gate:
    """It passes only if each rule that could have failed it saw its data."""
    if report.damaged or not report.rules_that_ran:
        return cannot_tell(report.why_damaged or "no rule could run")
    largest = max(report.rules, key=lambda verdict: verdict.saving_ns)
    if 100 * (share := report.share(largest.saving_ns)) > fail_above:
        # The other work's pauses lie in the events of other findings too, so they may be all that those would save.
        by_others_ns = max((one.saving.high_ns for one in report.all_findings if one.rule == SHARED_GPU), default=0)
        if 100 * report.share(largest.saving_ns - by_others_ns) <= fail_above:
            return cannot_tell("other work shared the GPU, and that alone may exceed the limit. Record on a free GPU")
        why = f"{largest.rule} would save {format_share(share)}, over the limit of {fail_above:g}%"
        return Gate(Status.FAILED, f"Gate failed: {why}.{_in_the_report(report, largest.rule, share)}")
    for entry in (entry for entry in report.not_checked if 100 * report.share(entry.at_stake_ns) > fail_above):
        return cannot_tell(f"{entry.rule} could fail it, and was not checked. {entry.why} Or turn that rule off")
    return Gate()


def _in_the_report(report: Report, rule: str, share: float) -> str:
    """Ties the gate's rule and figure to a listed finding, where the report shows others."""
    numbered = [
        (number, one) for number, first in enumerate(report.findings, 1) for one in (first, *first.alternatives)
    ]
    for number, finding in (entry for entry in numbered if entry[1].rule == rule):
        shown = finding.saving.shown
        if shown and shown.share is not None and format_share(shown.share) == format_share(share):
            return ""
        return f" The gate needs one figure, and that is its estimate for this fix alone. See finding {number}."
    for number, finding in (entry for entry in numbered if rule in entry[1].explains):
        return f" That rule counts the whole loss, and finding {number} ({finding.rule}) names its cause."
    return " The listed findings explain parts of that loss."
