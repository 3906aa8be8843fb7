"""Checks the laws that a report shows by itself."""

import re
from collections import Counter
from collections.abc import Iterator

from advisor.core.units import format_share, format_time, parse_quantity
from advisor.knowledge.files import built_in_knowledge
from advisor.render.html import render_html
from advisor.render.markdown import render_markdown
from advisor.render.terminal import plain_text
from advisor.report.model import Finding, Report
from advisor.report.verdict import WORK_ON_THE_HOST

ROUNDING = 0.01  # Texts give three figures, and a long trace is replayed from a sample.
_LARGE_SHARE = 0.15
# Their fixes leave work out, share it among more samples, fuse it or do it in a narrower type.
_CHANGE_THE_WORK = """
    attention-mask bandwidth-bound-low-occupancy broadcast-product capped-batches cudnn-off dense-embedding
    double-precision few-requests gradients-recorded growing-tensor layout-conversions no-kv-cache no-mixed-precision
    padding preemption recomputed-forward repeated-heads small-batch tensor-cores-unused training-mode
    unfused-attention unfused-elementwise unread-outputs unused-gradients wide-weights
"""
_SHARE = re.compile(r"(?<![+\d.,])\d[\d,]*(?:\.\d+)?(?=%)")
_TIME = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)? (?:ns|us|ms|s)\b")
_MEAN = re.compile(r"on average|(?:\d [num]?s|%) (?:in each|in a|of a|of each|per|a) step")


def _without_names(text: str) -> str:
    return re.sub(r"`[^`]*`", "", text)


def _evidence_time(finding: Finding) -> int:
    """A report keeps the densest spans, and counts the rest."""
    lengths = [span.end_ns - span.start_ns for span in finding.evidence]
    return sum(lengths) + max(lengths, default=0) * (finding.evidence_count - len(lengths))


def figures_fit(report: Report) -> Iterator[str]:
    """Law 1: no share passes 100%, no time passes the window, and all formats show the same figures."""
    window, text = report.window.duration_ns, plain_text(report)
    for share in _SHARE.findall(_without_names(text)):
        if float(share.replace(",", "")) > 100:
            yield f"the text has a share of {share}%"
    for device in report.devices:
        if not 0 <= device.busy_ns <= window:
            yield f"GPU {device.ordinal} is busy for {format_time(device.busy_ns)}"
    for row in report.breakdown:
        if sum(part.ns for part in row.parts) != row.total_ns or any(part.ns < 0 for part in row.parts):
            yield "the parts of the step's bar do not add up"
    if report.steps and report.steps.count * report.steps.mean_ns > window * (1 + ROUNDING):
        yield f"{report.steps.count} steps of {format_time(report.steps.mean_ns)} do not fit in the window"
    if report.summary and report.summary.share_of_peak > 1:
        yield f"the GEMMs reach {report.summary.share_of_peak:.0%} of peak"
    for finding in report.all_findings:
        saving = finding.saving
        if not 0 <= saving.low_ns <= saving.expected_ns <= saving.high_ns <= window:
            yield f"{finding.rule}: its range is out of order, or passes the window"
        longest = max(window, report.window.end_ns) if finding.policy else window  # A policy may speak of the start-up.
        for time in _TIME.findall(_without_names(finding.message)):
            if parse_quantity(time.replace(",", "")).value > longest * (1 + ROUNDING):
                yield f"{finding.rule}: it speaks of {time}, in a window of {format_time(window)}"
    if report.findings and (shown := report.findings[0].saving.shown) and shown.estimate_ns and shown.share:
        figures = format_time(shown.estimate_ns), format_share(shown.share)
        for name, output in (("text", text), ("markdown", render_markdown(report)), ("page", render_html(report))):
            if not all(figure in " ".join(output.split()) for figure in figures):
                yield f"the {name} does not show the first saving of the JSON, {figures[0]}"


def fixes_leave_the_rest(report: Report) -> Iterator[str]:
    """Law 2: a fix wins at most the time of its evidence and idle time, and a fix on the host leaves the kernels."""
    window = report.window.duration_ns
    kernels = max((row.time_in("kernels") for row in report.breakdown), default=0)
    for finding in report.all_findings:
        saved = report.unprofiled(finding.saving.assured_ns)
        on_gpu = "kernel-time" in finding.explains or any(span.device is not None for span in finding.evidence)
        if saved > window - kernels + on_gpu * finding.events_ns + ROUNDING * window:
            yield f"{finding.rule}: it saves {format_time(saved)}, which leaves less than the kernels that it keeps"


def nothing_counts_twice(report: Report) -> Iterator[str]:
    """Law 3: the listed savings fit in the window, and all fixes together win as much as the largest."""
    window, savings = report.window.duration_ns, [finding.saving.assured_ns for finding in report.findings]
    if sum(savings) > window * (1 + ROUNDING):
        yield f"the listed savings add up to {sum(savings) / window:.0%}"
    if report.together and report.together.assured_ns < max(savings) - ROUNDING * window:
        yield f"all fixes save {format_time(report.together.assured_ns)}, and one alone {format_time(max(savings))}"


def once_is_no_mean(report: Report) -> Iterator[str]:
    """Law 6: one long event is not given as a mean of many, or as a time in each step."""
    for finding in report.all_findings:
        if finding.evidence and (mean := _MEAN.search(finding.message)) and report.steps and report.steps.count > 2:
            longest = max(finding.evidence, key=lambda span: span.end_ns - span.start_ns)
            if longest.events == 1 and longest.end_ns - longest.start_ns > 0.8 * _evidence_time(finding):
                yield f"{finding.rule}: it says “{mean[0]}” of what is nearly all one event"


def large_losses_are_named(report: Report) -> Iterator[str]:
    """Law 10: a large part of the step belongs to a finding, unless it is the work itself or the profiler's cost."""
    if report.damaged or report.too_little_work or any(finding.policy for finding in report.findings):
        return  # The verdict says why the rest is not judged.
    rows, lost = report.gpu_rows or report.breakdown, Counter[str]()
    work = ("kernel-time", "profiler", *(() if report.gpu_rows else WORK_ON_THE_HOST))
    for part in (part for row in rows for part in row.parts):
        if part.symptom and part.symptom not in work:
            lost[part.symptom] += part.ns // len(rows)
    findings = [*report.all_findings, *report.waived]
    named = {name for finding in findings for name in (finding.rule, *finding.explains)}
    # A fix may win more than its own symptom, as a graph also wins the host code between the launches.
    won = report.unprofiled(sum(finding.saving.high_ns for finding in report.findings))
    beyond_their_own = max(won - sum(ns for symptom, ns in lost.items() if symptom in named), 0)
    for symptom, ns in lost.items():
        if symptom not in named and report.share(ns - beyond_their_own) > _LARGE_SHARE:
            yield f"{symptom} takes {format_share(report.share(ns))}, and no finding speaks of it"


def no_saving_passes_the_floor(report: Report) -> Iterator[str]:
    """Law 12: a fix that keeps the work and its precision leaves the time that the GPU's peaks need for it."""
    floor = report.summary.floor_share if report.summary else 0
    changing = {*_CHANGE_THE_WORK.split(), *(one.name for one in built_in_knowledge().slow_paths if not one.same_work)}
    for finding in report.all_findings:
        if finding.saving.unbounded or changing & {finding.rule, finding.key, *finding.explains}:
            continue
        if (left := 1 - report.share(finding.saving.high_ns)) < floor - ROUNDING:
            yield f"{finding.rule}: it may leave {format_share(left)}, and the floor is {format_share(floor)}"
