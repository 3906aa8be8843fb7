"""Whether a report lets a build pass."""

from dataclasses import dataclass
from enum import IntEnum

from advisor.core.units import format_share
from advisor.report.model import Report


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
    if fail_above is not None and (report.damaged or not report.rules_that_ran):
        return Gate(Status.CANNOT_TELL, "The gate cannot tell: the capture lacks events or ranks that the rules need.")
    largest = max(findings, key=lambda finding: finding.saving.assured_ns, default=None)
    if fail_above is not None and largest and 100 * (share := report.share(largest.saving.assured_ns)) > fail_above:
        return Gate(
            Status.FAILED,
            f"Gate failed: {largest.rule} would save {format_share(share)}, over the limit of {fail_above:g}%.",
        )
    if report.broken:
        names = ", ".join(entry.rule for entry in report.broken)
        return Gate(
            Status.BAD_INPUT if fail_above is None else Status.CANNOT_TELL, f"Broken rules did not run: {names}."
        )
    if report.unchecked_errors:
        return Gate(
            Status.CANNOT_TELL,
            f"The gate cannot tell: the capture lacks the data for {', '.join(report.unchecked_errors)}.",
        )
    if fail_above is None:
        return Gate()
    return Gate(Status.DONE, f"Gate passed: no finding is expected to save over {fail_above:g}%.")
