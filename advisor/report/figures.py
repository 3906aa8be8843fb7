"""Works out, once, the figures that all formats show for a saving."""

from advisor.report.model import Finding, Report, Saving, ShownSaving


def add_shown_savings(report: Report) -> None:
    for finding in (one for leader in (*report.findings, *report.waived) for one in (leader, *leader.alternatives)):
        finding.saving = _with_figures(report, finding.saving, [finding])
    if report.together:
        report.together = _with_figures(report, report.together, report.fixes)


def _with_figures(report: Report, saving: Saving, findings: list[Finding]) -> Saving:
    steps = report.steps.count if report.steps and not any(one.happens_once for one in findings) else 0

    def time(ns: int) -> int:
        return report.unprofiled(ns / max(steps, 1))

    def share(ns: int) -> float:
        return round(report.share(ns), 5)

    window, estimate = report.window.duration_ns, saving.estimate_ns
    before = report.unprofiled(report.steps.mean_ns if report.steps and steps else window)
    shown = ShownSaving(
        per="step" if steps else "window",
        before_ns=before,
        after_ns=None if estimate is None else round(before * (1 - report.share(estimate))),
        estimate_ns=None if estimate is None else time(estimate),
        low_ns=time(saving.low_ns),
        high_ns=time(saving.high_ns),
        share=None if estimate is None else share(estimate),
        low_share=share(saving.low_ns),
        high_share=share(saving.high_ns),
    )
    return saving.model_copy(update={"shown": shown})
