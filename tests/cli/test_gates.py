"""A gate passes only on evidence that the run finished, that the work is there, and that the rules saw their data."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
import yaml

from advisor.report.gate import judge
from tests.exports import Export
from tests.pytorch_traces import TorchTrace
from tests.synthetic import explain
from tests.traces import EXAMPLE, ROOT

DAY_NS = 86_400 * 10**9
EXAMPLES = ROOT / "examples" / "rules"


def busy_steps(path, first=0, step_ms=10.0, day=0, start_ms=0, **header):
    trace = TorchTrace(path, baseTimeNanoseconds=1_790_000_000 * 10**9 + day * DAY_NS, **header)
    trace.correlation = 100 * first
    for step in range(6):
        start = start_ms + step * step_ms
        trace.event("user_annotation", f"ProfilerStep#{first + step}", start, start + step_ms)
        trace.kernel("nvjet_tst", start + 0.03, start + step_ms - 0.01).call(
            "DeviceSynchronize", start + 1, start + step_ms
        )
    return trace


def host_only(path):
    trace = TorchTrace(path)
    for step in range(6):
        trace.event("user_annotation", f"ProfilerStep#{step}", step, step + 1).operator(
            "aten::mm", step + 0.1, step + 0.9
        )
    return trace.write()


def saved(run_advisor, *arguments):
    return json.loads(run_advisor("explain", *arguments, "--format", "json").stdout)


def test_a_trace_without_gpu_events_passes_no_gate(run_advisor, tmp_path):
    good, empty = busy_steps(tmp_path / "good.json").write(), host_only(tmp_path / "empty.json")
    assert run_advisor("explain", good, "--fail-above", 10).exit_code == 0
    assert run_advisor("explain", empty, "--fail-above", 10).exit_code == 3
    result = run_advisor("compare", good, empty, "--fail-above", 5)
    assert (result.exit_code, "less time" in result.stdout) == (3, False)


def steps_until(path, count, failed_call=None, code=2, open_range=False):
    export = Export(path).add("ANALYSIS_DETAILS", duration=10**9)
    for start in range(0, 10 * count, 10):
        export.range("step", start, start + 10).kernel(start + 0.1, start + 9.9).call(
            "cudaDeviceSynchronize", start + 1, start + 10
        )
    export.kernel(10 * count + 0.1, 10 * count + 3)
    if failed_call:
        export.call(failed_call, 10 * count + 3, 10 * count + 3.1, returnValue=code)
    if open_range:
        export.range("step", *open_range)
    return export


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize(
    "ending",
    [{"failed_call": "cudaMalloc"}, {"open_range": (30, None)}, {"open_range": (9e6, 9e6)}, {"open_range": (30, 1000)}],
)
def test_a_run_that_died_passes_no_gate(run_advisor, tmp_path, count, ending):
    whole, died = (
        steps_until(tmp_path / "a.sqlite", 30).write(),
        steps_until(tmp_path / "b.sqlite", count, **ending).write(),
    )
    result = run_advisor("compare", whole, died, "--fail-above", 5)
    assert (result.exit_code, "did not finish" in result.stderr) == (3, True)


def test_a_failed_query_a_retried_allocation_and_a_timer_are_no_death(run_advisor, tmp_path):
    exports = [
        steps_until(tmp_path / "a.sqlite", 9, "cudaEventQuery", 600),
        steps_until(tmp_path / "b.sqlite", 9, "cudaMalloc").kernel(94, 95),
        steps_until(tmp_path / "c.sqlite", 9, open_range=(90, None)).setting("RUN_DURATION_MS", "1000"),
    ]
    assert [saved(run_advisor, export.write())["damaged"] for export in exports] == [False] * 3


def test_a_servers_front_end_is_no_rank(run_advisor, tmp_path):
    (folder := tmp_path / "traces").mkdir()
    TorchTrace(folder / "rank0.1.pt.trace.json").stalled_steps().write()
    host_only(folder / "node7_9.async_llm.1.pt.trace.json")
    result = run_advisor("explain", folder, "--fail-above", 10, "--format", "markdown")
    assert (result.exit_code, "it has no GPU work" in result.stdout, "node7" in result.stdout) == (1, True, False)


@pytest.mark.parametrize("text", ["knowledge: 1\nfamilys: []", "knowledge: 1\nfamilies: [{name: a"])
@pytest.mark.parametrize("command", [["explain"], ["summary"], ["what-if", "--speed", "gpu=2"], ["query"]])
def test_a_typo_in_a_knowledge_file_stops_every_command(run_advisor, tmp_path, command, text):
    (tmp_path / "team").mkdir()
    (tmp_path / "team" / "names.yaml").write_text(text)
    (tmp_path / "advisor.yaml").write_text("rules: [team]\nselect: [host-stall]")
    result = run_advisor(*command, EXAMPLE, *["SELECT 1"] * (command == ["query"]))
    assert (result.exit_code, "names.yaml:" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "match",
    [
        "SELECT id FROM calls WHERE module LIKE '%Attention%'",
        "SELECT id, function AS f FROM calls WHERE f LIKE 'log%'",
        "SELECT id FROM operators WHERE flops > 1e15",
        "SELECT id FROM roofline WHERE share_of_peak < 0.5",
        "SELECT id FROM peak_memory WHERE peak_bytes > 1e11",
    ],
)
def test_an_error_rule_needs_the_columns_that_it_tests(run_advisor, tmp_path, match):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"id": "mine", "severity": "error", "match": match}))
    trace = busy_steps(tmp_path / "trace.json").operator("aten::relu", 0.001, 0.002).write()
    assert run_advisor("explain", trace, "--rules", "mine.yaml").exit_code == 3


def test_a_column_that_is_only_shown_is_not_needed(run_advisor, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "id: mine\nseverity: error\nmatch: SELECT id, module FROM calls WHERE kind = 'alloc'"
    )
    assert run_advisor("explain", busy_steps(tmp_path / "trace.json").write(), "--rules", "mine.yaml").exit_code == 0


def with_modules(path):
    return busy_steps(path).event("python_function", "nn.Module: Mlp_0", 0.001, 0.5)


def test_an_error_rule_cannot_see_into_a_graph(run_advisor, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "id: mine\nseverity: error\nmatch: SELECT id FROM kernels WHERE module = 'Attention'"
    )
    trace = with_modules(tmp_path / "trace.json")
    assert run_advisor("explain", trace.write(), "--rules", "mine.yaml").exit_code == 0
    graphs = trace.write(trace.text.replace("cudaLaunchKernel", "cudaGraphLaunch"))
    assert run_advisor("explain", graphs, "--rules", "mine.yaml").exit_code == 3


def test_an_error_rule_needs_its_data_in_each_pooled_recording(run_advisor, tmp_path):
    traces = [
        with_modules(tmp_path / "a.json"),
        with_modules(tmp_path / "b.json"),
        busy_steps(tmp_path / "c.json", step_ms=10.01),
    ]
    sides = ["--before", traces[0].write(), *(word for trace in traces for word in ("--after", trace.write()))]
    assert run_advisor("compare", *sides, "--rules", EXAMPLES / "no-sync-in-attention.yaml").exit_code == 3


def test_a_built_in_rule_without_its_data_holds_the_gate_only_if_it_could_fail_it(run_advisor, tmp_path):
    def status(copy_ms):
        trace = TorchTrace(tmp_path / "trace.json")
        for start in range(0, 60, 10):
            trace.event("user_annotation", f"ProfilerStep#{start}", start, start + 10).call(
                "MemcpyAsync", start, start + 0.01
            )
            copy = {"device": 0, "stream": 7, "correlation": trace.correlation, "bytes": 10**7}
            trace.event("gpu_memcpy", "Memcpy HtoD (Host -> Device)", start + 0.02, start + copy_ms, 7, 0, copy)
            trace.kernel("nvjet_tst", start + copy_ms + 0.03, start + 9.99).call(
                "DeviceSynchronize", start + 9, start + 10
            )
        return run_advisor("explain", trace.write(), "--fail-above", 10).exit_code

    assert (status(0.5), status(4)) == (0, 3)


def test_old_runs_in_a_folder_are_not_pooled_with_the_newest(run_advisor, tmp_path):
    (folder := tmp_path / "traces").mkdir()
    for day in range(10):
        busy_steps(folder / f"node_100.{day}.pt.trace.json", step_ms=11.2 if day == 9 else 10, day=day).write()
    result = run_advisor("compare", busy_steps(tmp_path / "main.json").write(), folder, "--fail-above", 5)
    assert (result.exit_code, "10 runs" in result.stderr, "node_100.9.pt" in result.stderr) == (2, True, True)


@pytest.mark.parametrize("ranks", [1, 8])
def test_the_cycles_of_a_schedule_are_one_run(run_advisor, tmp_path, ranks):
    (folder := tmp_path / "traces").mkdir()
    for rank in range(ranks):
        for cycle in range(2):
            place = {"rank": rank, "world_size": ranks}
            busy_steps(
                folder / f"node_{rank}.{cycle}.pt.trace.json", 10 * cycle, start_ms=5000 * cycle, distributedInfo=place
            ).write()
    report = saved(run_advisor, folder)
    assert (len(report["ranks"]), report["steps"]["count"], round(report["steps"]["mean_ns"], -5)) == (ranks, 12, 10**7)


def test_what_else_lies_in_a_folder_is_named(run_advisor, tmp_path):
    (folder := tmp_path / "traces").mkdir()
    (folder / "old.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    os.utime(folder / "old.nsys-rep", (1, 1))
    with closing(sqlite3.connect(folder / "optuna.sqlite")) as database:
        database.execute("CREATE TABLE trials (id)")
    busy_steps(folder / "trace.json").write()
    assert saved(run_advisor, folder)["warnings"] == [
        "Left out `old.nsys-rep`: it is older, and of another profiler.",
        "Left out `optuna.sqlite`: it is no export of nsys.",
    ]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("host.trace.json", '{"displayTimeUnit":"ns","metadata":{"highres-ticks":true},"traceEvents":[]}', "JAX"),
        ("host.xplane.pb", "\n\x01", "JAX"),
        ("1_results.json", '{"rocprofiler-sdk-tool":[]}', "rocprof"),
        ("1_kernel_trace.csv", '"Kind","Agent_Id","Queue_Id"', "rocprof"),
        ("report.json", '{"data":["GpuMetrics","SocMetrics"]}\n{"Type":80}', "--type sqlite"),
    ],
)
def test_the_file_of_another_profiler_is_named(run_advisor, tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    result = run_advisor("explain", name)
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize("value", ["", "N/A", "NaN", "inf", "-Infinity", r'"C:\Users\x\run.json"'])
def test_what_kineto_writes_that_is_no_json(run_advisor, tmp_path, value):
    trace = TorchTrace(tmp_path / "trace.json", traceName="VALUE").stalled_steps()
    clean = saved(run_advisor, trace.write())
    trace.events[5]["args"] |= {"Process Group Description": "VALUE", "last": 1}
    trace.header["traceName"], text = "VALUE", trace.text.replace('"VALUE"', value)
    assert saved(run_advisor, trace.write(text)) == clean


def test_the_two_newer_exporters(run_advisor, tmp_path):
    gpu = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "maxThreadsPerMultiprocessor": 132}
    trace = TorchTrace(tmp_path / "trace.json", gpu)
    for start in range(0, 180, 30):
        trace.event("user_annotation", f"ProfilerStep#{start}", start, start + 30).call(
            "MemcpyAsync", start, start + 20
        )
        copy = {
            "correlation": trace.correlation,
            "bytes": 2**27,
            "copy kind": "HtoD",
            "src kind": "pageable",
            "dst kind": "device",
        }
        trace.event("gpu_memcpy", "Memcpy", start + 0.01, start + 19.99, 7, 0, copy)
        trace.kernel("solve", start + 20.1, start + 29.9, grid=[8, 1, 1]).call(
            "DeviceSynchronize", start + 21, start + 30
        )
    assert [one["rule"] for one in saved(run_advisor, trace.write())["findings"]] == ["pageable-copy", "small-grid"]


@pytest.mark.parametrize("command", [["explain"], ["explain", "--format", "json"], ["doctor"]])
def test_no_argument_of_the_program_is_shown_unasked(run_advisor, export, command):
    secrets = ["--hf-token", "sesame1", "--api_key=sesame2", "wandb.api_key=sesame3", "postgres://bob:sesame4@db"]
    for start in range(0, 80, 10):
        export.kernel(start + 0.1, start + 10, "solve")
    path = export.command("python", "train.py", *secrets).write()
    shown, asked = (run_advisor(*command, *flag, path).stdout for flag in ([], ["--show-command"]))
    assert ("train.py" in shown, "sesame" in shown, "sesame4" in asked) == (True, False, True)


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        ([{"upload": "8ms", "bytes": "40MB", "memory": "pageable"}, {"kernel": "2ms"}], "over the limit of 5%."),
        ([{"repeat": 400, "kernel": "2us"}], "its estimate for this fix alone. See finding 1."),
        ([{"host": "40ms"}, {"upload": "1ms"}, {"kernel": "2ms"}], "finding 1 (input-preparation) names its cause."),
    ],
)
def test_a_failed_gate_ties_its_figure_to_a_listed_finding(step, ending):
    report = explain([{"repeat": 8, "range": "step", "do": [*step, {"sync": "device"}]}])
    assert judge(report, 5).why.endswith(ending)


def test_a_saved_report_is_named_but_never_stands_in_for_a_recording(run_advisor, tmp_path):
    run_advisor("explain", EXAMPLE, "-o", tmp_path / "new.json")
    result = run_advisor("explain", tmp_path / "new")
    assert (result.exit_code, f"write {tmp_path / 'new.json'}" in result.stderr) == (2, True)
