import json
from pathlib import Path

import pytest

from tests.traces import EXAMPLE, ROOT

EXAMPLES = ROOT / "examples" / "rules"


@pytest.fixture
def explain_with(run_advisor, tmp_path, monkeypatch):
    def explain(config, *flags, report=EXAMPLE):
        (tmp_path / "advisor.yaml").write_text(config)
        (tmp_path / "deep" / "down").mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / "deep" / "down")
        result = run_advisor("explain", report, "--format", "json", *flags)
        return result, json.loads(result.stdout or "null")

    return explain


def found(report):
    return [finding["rule"] for finding in report["findings"]]


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ("# nothing yet\n", ["pageable-copy", "input-preparation", "small-launches"]),
        ("ignore: host-stall", ["pageable-copy", "host-code", "small-launches"]),
        ("select: [host-stall]", ["input-preparation"]),
        ("floor: 10%", ["pageable-copy", "input-preparation"]),
        ("thresholds: {host-stall: {min_gap: 20ms}}", ["pageable-copy", "host-code", "small-launches"]),
    ],
)
def test_settings_are_found_from_a_folder_below(explain_with, config, rules):
    assert found(explain_with(config)[1]) == rules


def test_flags_override_the_file(explain_with):
    config = "window: all\nfail_above: 10%"
    from_file, report = explain_with(config)
    assert (from_file.exit_code, report["window"]["basis"]) == (1, "all")
    overridden, report = explain_with(config, "--window", "auto", "--fail-above", "50")
    assert (overridden.exit_code, report["window"]["basis"]) == (0, "steps")


def test_a_waived_finding_is_counted_and_passes_the_gate(explain_with):
    result, report = explain_with(
        "fail_above: 10\nwaivers:\n"
        "  - {rule: pageable-copy, reason: The buffer belongs to a library.}\n"
        "  - {rule: host-stall, range: parse*, reason: Being replaced.}\n"
        "  - {rule: small-launches, kernel: other, reason: Gone since.}"
    )
    assert (result.exit_code, found(report)) == (0, ["small-launches"])
    assert [finding["waiver"] for finding in report["waived"]] == [
        "Being replaced.",
        "The buffer belongs to a library.",
    ]
    assert report["unused_waivers"] == ["small-launches for kernel `other`"]


def test_a_waiver_takes_only_the_events_that_it_names(explain_with, export):
    for start in range(0, 50, 10):
        export.range("forward", start, start + 9).range("debug", start + 1, start + 5).kernel(start + 0.1, start + 0.5)
        export.call("cudaDeviceSynchronize", start + 2, start + 3).call("cudaDeviceSynchronize", start + 6, start + 6.1)
    config = (
        f"rules: {EXAMPLES}\nselect: no-sync-in-forward\nwaivers: [{{rule: no-sync-in-forward, range: debug, reason:"
        " Off in production.}]"
    )
    result, report = explain_with(config, report=export.write())
    assert (result.exit_code, len(report["waived"]), report["findings"][0]["subject"]["range"]) == (1, 1, "forward")


@pytest.mark.parametrize(("select", "status"), [("step-budget", 1), ("no-sync-in-forward", 0), ("flash-attention", 0)])
def test_only_an_error_fails_the_gate(explain_with, select, status):
    assert explain_with(f"rules: {EXAMPLES}\nselect: {select}")[0].exit_code == status


def test_an_error_rule_without_its_data_cannot_tell(explain_with, export):
    assert (
        explain_with(f"rules: {EXAMPLES}\nselect: no-sync-in-forward", report=export.kernel(1, 2).write())[0].exit_code
        == 3
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("ignore: [host-stal]", "1:10: no rule is named host-stal. Did you mean host-stall?"),
        ("thresholds:\n  host-stall: {min_gp: 1ms}", "2:16: host-stall has no threshold min_gp. Did you mean min_gap?"),
        ("thresholds:\n  host-stall: {min_gap: 4KiB}", "2:25: '4KiB' has the wrong unit"),
        ("waivers:\n  - rule: host-stall", "2:5: the key reason is missing"),
        ("rules: [nowhere]", "1:9: no such folder"),
        ("nsys: ./run-me.sh", "1:1: unknown key nsys"),
    ],
)
def test_a_mistake_is_named_with_its_place(explain_with, config, message):
    result, _ = explain_with(config)
    assert result.exit_code == 2
    assert f"advisor.yaml:{message}" in result.stderr


@pytest.mark.parametrize(
    ("rule", "answer"),
    [
        ("low-occupancy", "not checked. No GPU metrics"),
        ("default-stream", "clear. Its query selected no rows."),
        ("alloc-in-loop", "clear. It applies only to a program with the call alloc"),
        ("small-launches", "under the floor of 10%"),
        ("host-stall", "found. It is finding 2."),
    ],
)
def test_why_a_rule_did_not_fire(run_advisor, rule, answer):
    Path("advisor.yml").write_text("floor: 10%")
    assert answer in run_advisor("rules", "why", rule, EXAMPLE).stdout


def test_a_day_in_another_order_is_refused_with_the_right_form(run_advisor):
    Path("advisor.yaml").write_text("waivers: [{rule: sync-stall, reason: known, until: 03/04/2027}]")
    assert "year-month-day" in run_advisor("rules", "check").output
