"""The first line, and the figures that all formats share."""

import pytest

from advisor.render.terminal import plain_text
from advisor.report.model import Breakdown, Part
from advisor.report.verdict import verdict_of
from tests.comparison.runs import kernel, loop, played
from tests.exports import MS

STALL, GEMM = {"host": "6ms", "range": "plan"}, kernel("4ms", "nvjet_tst_128x64")


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        (
            [STALL, GEMM],
            "Bound by host code and its kernels. The trace shows where the time goes, but no cause with a known fix.",
        ),
        ([GEMM], "No time is lost to waiting: kernels run for 100% of the time, mostly tuned ones."),
        ([{"graph": "4ms"}], "No time is lost to waiting: kernels run for 100% of the time. This trace cannot show"),
        ([kernel("400us", f"at::native::pass_{number}") for number in range(10)], "No time is lost to waiting"),
    ],
)
def test_the_verdict_is_the_first_line(step, verdict):
    report = played(loop(*step))
    assert report.verdict.startswith(verdict)
    assert " ".join(plain_text(report).split()).startswith(report.verdict)


@pytest.mark.parametrize(
    ("kernels", "profiler", "launching", "bound"),
    [(35, 40, 25, "launch overhead and its kernels"), (45, 50, 5, "its kernels"), (70, 10, 20, "its kernels")],
)
def test_the_estimate_of_the_profilers_cost_does_not_put_the_kernels_first(kernels, profiler, launching, bound):
    report = played(loop(STALL, GEMM))
    times = {("kernels", "kernels"): kernels, ("idle", "profiler"): profiler, ("idle", "launching"): launching}
    parts = [Part(kind=kind, label=label, ns=ns) for (kind, label), ns in times.items()]
    report.breakdown = [Breakdown(device=0, total_ns=100, parts=parts)]
    assert verdict_of(report).startswith(f"Bound by {bound}.")


def test_idle_time_that_is_mostly_the_hosts_is_not_named_for_the_queue():
    report = played(loop(STALL, GEMM))
    times = {"queued but idle": 40, "host code": 35, "launching": 25}
    parts = [Part(kind="idle", label=label, ns=ns) for label, ns in times.items()]
    report.breakdown = [Breakdown(device=0, total_ns=100, parts=parts)]
    assert verdict_of(report).startswith("Bound by host code.")


def test_a_likely_cause_beside_a_clear_one_makes_the_verdict_a_range():
    upload = {"upload": "6ms", "bytes": "32MB", "memory": "pageable"}
    report = played(loop({"host": "4ms"}, upload, GEMM, {"sync": "device"}))
    assert {one.certainty for one in report.fixes} == {"seen", "likely"}
    assert (report.together.shown.estimate_ns, " between " in report.verdict) == (None, True)


def test_the_headline_gains_what_the_findings_add_up_to():
    upload = {"upload": "2.5ms", "bytes": "12MB", "memory": "pageable"}
    query = {"call": "1.8ms", "name": "cudaGetDeviceProperties"}
    report = played(loop(upload, query, kernel("5.7ms", "nvjet_tst_128x64"), {"sync": "device"}))
    best = [report.share(one.saving.high_ns) for one in report.fixes]
    assert len(best) == 2
    assert report.verdict.endswith(f"(-{sum(best):.0%}).")


def test_the_headline_gains_no_less_than_its_first_finding():
    query = {"call": "7.3ms", "name": "cudaGetDeviceProperties"}
    report = played(loop(query, kernel("2.7ms", "nvjet_tst_128x64"), {"sync": "device"}))
    assert report.share(report.findings[0].saving.expected_ns) == pytest.approx(0.73, abs=0.01)
    assert f"(-{report.share(report.findings[0].saving.high_ns):.0%})" in report.verdict


def test_a_saving_is_for_one_step():
    report = played(loop({"upload": "6ms", "bytes": "1MB", "memory": "pageable"}, GEMM))
    shown = report.findings[0].saving.shown
    assert (shown.per, shown.estimate_ns, shown.after_ns) == (
        "step",
        pytest.approx(6 * MS, rel=0.01),
        pytest.approx(4 * MS, rel=0.01),
    )
    assert " ms a step (60%)" in plain_text(report)


def test_what_happens_once_is_not_spread_over_the_steps():
    report = played(loop(GEMM, {"sync": "device"}, {"host": "100ms", "range": "plan", "every": 12}, steps=20))
    assert (report.findings[0].happens_once, report.findings[0].saving.shown.per) == (True, "window")
    assert " 100 ms once (5" in plain_text(report)


def test_a_pause_of_uneven_length_in_most_steps_does_not_happen_once():
    pauses = [{"range": "step", "do": [{"host": pause}, GEMM, {"sync": "device"}]} for pause in ("17ms", "44ms", "9ms")]
    (stall,) = (one for one in played(*pauses, window="step").findings if one.rule == "host-stall")
    assert not stall.happens_once


def test_a_mere_bound_reads_up_to_and_admits_an_unknown_cause():
    text = " ".join(plain_text(played(loop({**kernel("4ms"), "metrics": {"sm_issue": "10%"}}))).split())
    assert ("At stake up to" in text, "unknown cause" in text) == (True, True)


def test_one_line_says_what_ran_and_the_rest_is_folded(run_advisor, export):
    path = export.stalled_steps().write()
    short, whole = (run_advisor("explain", path, *flags).stdout for flags in ([], ["--verbose"]))
    assert all("rules ran" in text and "Not recorded: " in text for text in (short, whole))
    assert [("Window" in text, "Assumes" in text) for text in (short, whole)] == [(False, False), (True, True)]


def test_the_first_evidence_is_where_the_gpu_idles_most():
    hidden_in_part = [kernel("30ms"), {"host": "36ms", "range": "plan"}, kernel("1ms"), {"sync": "device"}]
    report = played(loop(*hidden_in_part, {"host": "12ms", "range": "plan"}, kernel("1ms")))
    first = next(one for one in report.all_findings if one.rule == "host-stall").evidence[0]
    assert first.end_ns - first.start_ns == pytest.approx(12 * MS, rel=0.01) == first.lost_ns
