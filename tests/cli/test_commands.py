import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import advisor
from advisor.cli.main import advisor as root
from tests.traces import EXAMPLE, unpacked


def commands(group, path=()):
    for name, command in group.commands.items():
        yield (*path, name)
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else ()


@pytest.mark.parametrize("path", list(commands(root)), ids=" ".join)
def test_every_command_has_examples(run_advisor, path):
    assert f"advisor {' '.join(path)}" in run_advisor(*path, "--help").stdout.partition("Examples:")[2]


def test_completion(run_advisor):
    assert "complete -o" in run_advisor("completion", "bash").stdout
    asking = {
        **os.environ,
        "_ADVISOR_COMPLETE": "bash_complete",
        "COMP_WORDS": "advisor explain --form",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output([sys.executable, "-m", "advisor"], env=asking, text=True) == "plain,--format\n"


@pytest.mark.parametrize(("arguments", "heavy"), [(["--help"], "numpy"), (["explain", str(EXAMPLE)], "pandas")])
def test_a_command_does_not_import_what_it_does_not_need(arguments, heavy):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "advisor", *arguments], capture_output=True, text=True, check=True
    )
    assert f" {heavy}\n" not in done.stderr


def test_a_new_rule_works_and_is_never_overwritten(run_advisor):
    assert run_advisor("rules", "new", "ours", "--rules", "team").exit_code == 0
    assert "2 passed, 0 failed" in run_advisor("rules", "test", "team").stdout
    assert "ours" in run_advisor("rules", "list", "--rules", "team").stdout
    assert "min_calls = 3" in run_advisor("rules", "show", "ours", "--rules", "team").stdout
    assert [
        run_advisor("rules", "new", name, "--rules", "team").exit_code for name in ("ours", "../up", "host-stall")
    ] == [2] * 3


def test_a_failing_rule_test_shows_expected_against_actual(run_advisor):
    run_advisor("rules", "new", "ours", "--rules", "team")
    path = Path("team/ours.yaml")
    path.write_text(path.read_text().replace("saving: 5ms", "saving: 9ms"))
    result = run_advisor("rules", "test", "team")
    assert result.exit_code == 1
    assert "expected: saving 9 ms ± 5%\n        actual:   saving 5" in result.stdout


def test_query_in_each_format(run_advisor):
    sql = "SELECT name, count(*) AS launches, sum(blocks) AS blocks FROM kernels GROUP BY name ORDER BY name"
    table, as_csv, as_json = (
        run_advisor("query", EXAMPLE, sql, "--format", name).stdout for name in ("table", "csv", "json")
    )
    assert table.splitlines()[2].split() == ["nudge", "4800", "19200"]
    assert as_csv.splitlines()[:2] == ["name,launches,blocks", "nudge,4800,19200"]
    assert json.loads(as_json)[1] == {"name": "relax", "launches": 8, "blocks": 262144}


def test_query_runs_on_each_rank(run_advisor):
    result = run_advisor(
        "query", *unpacked("blocking_exchange.slow"), "SELECT count(*) AS n FROM kernels", "--format", "json"
    )
    assert json.loads(result.stdout) == [{"rank": 0, "n": 24}, {"rank": 1, "n": 0}]


def test_query_lists_tables_with_units(run_advisor):
    names, columns = (run_advisor("query", "--tables", *named).stdout for named in ([], ["copies"]))
    assert ["pinned_ns", "ns"] in [line.split()[:2] for line in columns.splitlines()]
    assert "\ncopies " in names and "pinned_ns" not in names


def test_a_name_in_csv_is_no_formula(run_advisor, export):
    result = run_advisor(
        "query", export.kernel(1, 2, "=SUM(A1)").write(), "SELECT name FROM kernels", "--format", "csv"
    )
    assert list(csv.reader(io.StringIO(result.stdout)))[1] == ["'=SUM(A1)"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_report_renders_as_the_recording_does(run_advisor, encoding):
    Path("saved.json").write_text(run_advisor("explain", EXAMPLE, "--format", "json").stdout, encoding)
    assert run_advisor("explain", "saved.json").stdout == run_advisor("explain", EXAMPLE).stdout


@pytest.mark.parametrize(
    ("name", "limit", "status"), [("host_stall.slow", 10, 1), ("host_stall.slow", 50, 0), ("harmless_sync.slow", 1, 0)]
)
def test_the_gate(run_advisor, name, limit, status):
    assert run_advisor("explain", *unpacked(name), "--fail-above", limit).exit_code == status


def test_the_suffix_of_the_output_chooses_the_format(run_advisor):
    run_advisor("explain", EXAMPLE, "-o", "saved.json")
    assert json.loads(Path("saved.json").read_text())["schema"] == 1
    with pytest.raises(advisor.AdvisorError, match="saved by advisor holds no events"):
        advisor.explain("saved.json").table("kernels")


def test_a_dry_run_shows_the_comment_outside_ci(run_advisor, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    Path("comment.md").write_text("Slower.")
    result = run_advisor("comment", "comment.md", "--dry-run")
    assert (result.exit_code, result.stdout.strip(), "would fail" in result.stderr) == (0, "Slower.", True)


def test_a_gate_cannot_tell_with_ranks_missing(run_advisor):
    assert run_advisor("explain", unpacked("blocking_exchange.fixed")[0], "--fail-above", 90).exit_code == 3


@pytest.mark.parametrize(
    ("window", "start_ms", "steps"), [("parse_input", 12, 8), ("run", 12, 8), ("100ms:120ms", 100, None)]
)
def test_a_chosen_window(window, start_ms, steps):
    report = advisor.explain(EXAMPLE, window=window).report
    assert (report.window.start_ns // 10**6, report.steps and report.steps.count) == (start_ms, steps)


def test_python_gets_the_same_report_and_data_frames(run_advisor):
    result = advisor.explain(EXAMPLE)
    assert result.to_json() == run_advisor("explain", EXAMPLE, "--format", "json").stdout
    assert result.findings.set_index("rule").loc["input-preparation", "range"] == "parse_input"
    assert result.table("copies")["bytes"].sum() == 2**30
    with pytest.raises(advisor.AdvisorError, match="Did you mean kernels"):
        result.table("kernel")
