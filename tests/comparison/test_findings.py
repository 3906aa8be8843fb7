"""Findings between runs, and what keeps a gate from passing."""

import pytest

from advisor.report.model import Finding, Setup, Skipped, Verdict
from tests.comparison.runs import gated, kernel, loop, played, rules_in
from tests.traces import unpacked

BANNED = Finding(rule="banned", title="A banned call", severity="error", policy=True)


def stalled(time, steps=8):
    return played(loop({"host": time, "range": "plan"}, kernel(), steps=steps))


def stall_in(pair):
    [change] = [change for change in pair.findings if change.finding.rule == "host-stall"]
    return change


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ("0ms", "4ms", "new"),
        ("4ms", "6ms", "grown"),
        ("4ms", "4.1ms", "unchanged"),
        ("6ms", "4ms", "shrunk"),
        ("4ms", "0ms", "gone"),
    ],
)
def test_findings_are_compared_per_step(before, after, state):
    assert stall_in(gated(stalled(before), stalled(after, steps=30))[1]).state == state


def test_a_finding_folded_under_another_is_still_there():
    report = stalled("4ms")
    leader = Finding(rule="other", title="Other", alternatives=report.findings)
    assert stall_in(gated(report, report.model_copy(update={"findings": [leader]}))[1]).state == "unchanged"


@pytest.mark.parametrize("status", ["not checked", "off", "broken", None])
def test_a_rule_that_did_not_look_has_found_nothing_new_or_gone(status):
    report = stalled("4ms")
    rules = [Verdict(rule="host-stall", status=status)] if status else []
    blind = report.model_copy(update={"findings": [], "rules": rules})
    assert [stall_in(gated(*runs)[1]).state for runs in ((report, blind), (blind, report))] == ["not compared"] * 2


def test_a_waived_finding_is_not_gone():
    report = stalled("4ms")
    waived = report.model_copy(update={"findings": [], "waived": report.findings})
    assert stall_in(gated(report, waived)[1]).why == "waived after"


def test_a_finding_that_a_long_step_kept_under_the_floor_is_not_new():
    before, after = (played(loop({"host": "1.5ms"}, kernel(time))) for time in ("100ms", "5ms"))
    assert "host-stall" in rules_in(gated(before, after)[1], "not compared")


@pytest.mark.parametrize(
    ("rule", "hidden", "exposed"),
    [
        ("blocking-communication", [{"nccl": "4ms", "stream": 2}, kernel()], [kernel(), {"nccl": "4ms"}]),
        ("transfer-bound", [kernel()], [{"upload": "9ms", "bytes": "480MB"}, kernel()]),
    ],
)
def test_a_transfer_with_only_a_range_comes_and_goes_though_the_kernels_stay(rule, hidden, exposed):
    quick, slow = played(loop(*hidden)), played(loop(*exposed))
    assert rule in rules_in(gated(quick, slow)[1], "new")
    assert rule in rules_in(gated(slow, quick)[1], "gone")


def test_what_moved_is_given_per_step():
    before, after = loop(kernel(), kernel("2ms", "pack")), loop(kernel(), kernel("3ms", "pack"), steps=20)
    kernels = [
        top_change for top_change in gated(played(before), played(after))[1].movers if top_change.kind == "kernel"
    ]
    assert [(top_change.name, top_change.before_ns, top_change.after_ns) for top_change in kernels] == [
        ("pack", 2_000_000, 3_000_000)
    ]


@pytest.mark.parametrize("flaw", [{"damaged": True}, {"broken": [Skipped(rule="mine", why="A typo.")]}])
def test_a_flaw_on_either_side_never_passes(flaw):
    quick, slow = stalled("2ms"), stalled("4ms")
    assert gated(slow, quick)[0] == 0
    assert gated(slow.model_copy(update=flaw), quick)[0] == 3
    assert gated(slow, quick.model_copy(update=flaw))[0] == 3
    assert gated(quick, slow.model_copy(update=flaw))[0] == (3 if "damaged" in flaw else 1)


@pytest.mark.parametrize("limit", [5, None])
def test_an_error_fails_only_in_the_later_run(limit):
    report = stalled("4ms")
    banned = report.model_copy(update={"findings": [BANNED]})
    assert [gated(*runs, limit)[0] for runs in ((report, banned), (banned, banned), (banned, report))] == [1, 1, 0]
    assert gated(report, report.model_copy(update={"unchecked_errors": ["banned"]}), limit)[0] == 3


def test_another_setup_is_warned_of_but_an_unknown_one_is_not():
    before, after, unknown = (
        stalled("4ms", steps).model_copy(update={"setup": setup})
        for steps, setup in (
            (8, Setup(gpus=["H100"], driver="570", cuda="12.8", options=["cuda"])),
            (9, Setup(gpus=["A100"], driver="580", cuda="13.0", options=["cuda", "osrt"])),
            (9, Setup()),
        )
    )
    pair = gated(before, after)[1]
    assert [warning.split()[1] for warning in (pair.machine, *pair.warnings)] == ["GPU", "driver", "CUDA", "capture"]
    assert gated(before, unknown)[1].warnings == []


def test_findings_that_win_the_same_time_are_one_new_cost(run_advisor):
    result = run_advisor("compare", *unpacked("checkpoint.fixed"), *unpacked("checkpoint.slow"))
    assert "much longer than the rest" in result.stdout
    assert "New" in result.stdout
    assert "[host-stall]" not in result.stdout
