"""The summary, against what PyTorch's own profiler table, flop counter and allocator said of the same run."""

import json

import pytest

import advisor
from tests.pytorch_traces import TorchTrace
from tests.synthetic import explain
from tests.traces import EXAMPLE, FIXTURES, explained, unpacked

JOBS = ["small_llama", "small_resnet"]


def totals(job):
    return json.loads((FIXTURES / "traces" / f"{job}.totals.json").read_text())


@pytest.mark.parametrize("job", JOBS)
def test_operators_take_what_the_profilers_table_says(job):
    truth = totals(job)
    operators = [one for one in explained(job).summary.operators if one.name.startswith("aten::")][:8]
    assert {one.name: one.ns * truth["steps"] / 1000 for one in operators} == pytest.approx(
        {one.name: truth["gpu_us"][one.name] for one in operators}, rel=0.01
    )
    assert len(operators) == 8


@pytest.mark.parametrize("job", JOBS)
def test_flops_and_peak_memory(job):
    summary = explained(job).summary
    # PyTorch's counter ignores the causal mask, by which the kernels skip half of attention.
    counted = [flops / (2 if "attention" in name else 1) for name, flops in totals(job)["flops_per_step"].items()]
    assert summary.flops == pytest.approx(sum(counted), rel=0.02)
    assert summary.memory.bytes == totals(job)["peak_bytes"]


def test_forward_backward_and_optimizer_stand_apart():
    names = " ".join(row.name.lower() for row in explained("small_llama").summary.tree if len(row.within) < 2)
    assert ["forward" in names, "backward" in names, "optimizer" in names] == [True] * 3


def test_work_beside_the_critical_path_is_not_on_it():
    report = explain("""[{repeat: 6, range: step, do: [
        {kernel: 10ms, name: long}, {kernel: 4ms, name: short, stream: 2}, {upload: 2ms, stream: 3},
        {sync: device}]}]""")
    times = {one.name: (round(one.ns / 1e6), round(one.critical_ns / 1e6)) for one in report.summary.kernels}
    assert (times["long"], times["short"]) == ((10, 10), (4, 0))
    [upload] = report.summary.transfers
    assert (upload.rate, upload.overlapped_ns) == pytest.approx((50, 2e6), rel=0.02)


def test_kernels_are_critical_if_only_the_profiler_made_the_host_too_slow(tmp_path):
    trace = TorchTrace(tmp_path / "trace.json")
    for start in range(120):
        if not start % 20:
            trace.event("user_annotation", f"ProfilerStep#{start}", start, start + 20)
        for frame in range(400):
            trace.event("python_function", "model.py(1): layer", start + frame / 500, start + (frame + 0.5) / 500)
        trace.kernel("gemm", start + 0.95, start + 1.8)
    [kernel] = trace.explain().summary.kernels
    assert kernel.critical_ns == pytest.approx(kernel.ns, rel=0.05)


def test_an_old_trace_gets_no_totals_that_it_cannot_support(tmp_path, run_advisor):
    trace = TorchTrace(tmp_path / "trace.json")
    for start in range(0, 60, 10):
        trace.event("user_annotation", f"ProfilerStep#{start}", start, start + 10)
        trace.operator("aten::convolution", start + 0.5, start + 1.1, [[32, 3, 224, 224], [64, 3, 7, 7]])
        trace.kernel("implicit_convolve_sgemm", start + 1, start + 8)
        trace.operator("aten::mm", start + 7.9, start + 8.2, [[64, 32], [32, 16]]).kernel(
            "gemm", start + 8.1, start + 9.1
        )
        trace.event("cpu_instant_event", "[memory]", start + 2, start + 2, args={"Device Type": 1, "Bytes": 512})
        trace.events[-1]["ph"] = "i"
    summary, printed = trace.explain().summary, run_advisor("summary", trace.path).stdout
    assert (summary.memory, summary.products_cover, "The step does" in printed) == (None, 0.125, False)


def test_the_command_the_saved_report_and_python_agree(run_advisor):
    run_advisor("explain", EXAMPLE, "-o", "saved.json")
    assert run_advisor("summary", "saved.json").stdout == run_advisor("summary", EXAMPLE).stdout
    stored = json.loads(run_advisor("summary", EXAMPLE, "--format", "json").stdout)
    assert advisor.explain(EXAMPLE).summary["kernels"]["ns"].tolist() == [row["ns"] for row in stored["kernels"]]
    assert "aten::" in run_advisor("summary", *unpacked("small_resnet"), "--format", "markdown").stdout
