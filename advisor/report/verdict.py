"""What a report comes to, in a sentence."""

from advisor.core.units import format_share
from advisor.report.model import Report

_SURE_GAIN, _USEFUL = 0.05, 0.85
WORK_ON_THE_HOST = ("host-code", "kernel-time")  # the symptoms that are the work of a rank without a GPU


def _useful_share(report: Report) -> float | None:
    """For the GPU, or else the rank, that does least."""
    on_gpus = [row for row in report.breakdown if row.device is not None]
    shares = (
        sum(
            part.ns
            for part in row.parts
            if part.kind == "kernels" or (not on_gpus and part.symptom in WORK_ON_THE_HOST)
        )
        / max(row.total_ns, 1)
        for row in on_gpus or report.breakdown
    )
    return min((min(1, share / (1 - report.share(report.profiler_ns))) for share in shares), default=None)


def _is_incomplete(report: Report) -> bool:
    return report.damaged or report.too_little_work or bool(report.broken) or not report.rules_that_ran


def _has_sure_gain(report: Report) -> bool:
    sure = report.together.assured_ns if report.together else 0
    sure = max([sure, *(finding.saving.assured_ns for finding in report.findings)])
    return any(finding.policy for finding in report.findings) or report.share(sure) >= _SURE_GAIN


def is_healthy(report: Report) -> bool:
    """A range without a kernel to its name is time that was lost for an unknown reason."""
    lost = any(
        not finding.saving.assured_ns
        and not finding.subject.kernel
        and report.share(finding.saving.high_ns) > 1 - _USEFUL
        for finding in report.findings
    )
    return not (_is_incomplete(report) or _has_sure_gain(report) or lost) and (_useful_share(report) or 0) >= _USEFUL


def verdict_of(report: Report) -> str:
    if report.too_little_work:
        return "Too little GPU work to judge. Record the part of the program that keeps you waiting."
    if _has_sure_gain(report):
        return ""
    if _is_incomplete(report):
        return "" if report.findings else "No findings, but this is no clean bill: see what was not checked."
    if (useful := _useful_share(report)) is None:
        return "No findings, but the capture holds no GPU work, MPI or OpenMP to judge."
    works = f"{'kernels run' if report.devices else 'the program computes'} for {format_share(useful)} of the time"
    if is_healthy(report):
        if report.findings:
            return f"No time is lost to waiting that is worth a fix: {works}. What follows are possible gains."
        if report.small_losses or report.waived:
            return f"Healthy: {works}, and no finding is left to fix."
        return f"Nothing to fix: {works}, and no rule would save {format_share(report.floor)}."
    if report.findings:
        return "No sure saving was found, but time is lost. The findings say where."
    left = "the rest is waived" if report.waived else "removing no single cause of the rest would shorten the run much"
    return f"No findings, though {works} only: {left}."
