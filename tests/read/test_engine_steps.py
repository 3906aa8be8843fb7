"""An LLM server's steps are those that its engine marks."""

import pytest

import advisor
from advisor.render.terminal import plain_text
from tests.comparison.runs import kernel, loop, played
from tests.pytorch_traces import TorchTrace
from tests.synthetic import rows, traces_of


@pytest.mark.parametrize(
    ("mark", "engine", "step"),
    [
        ("execute_context_2(900)_generation_0(0)", "vllm", ("prefill", 2, 900, 0)),
        ("execute_context_1(512)_generation_31(31)", "vllm", ("mixed", 32, 512, 31)),
        ("execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk900sqsq32sqsk900)", "vllm", ("decode", 32, 0, 32)),
        ("step[EXTEND bs=3 toks=2048]", "sglang", ("prefill", 3, 2048, 0)),
        ("step[DECODE bs=64]", "sglang", ("decode", 64, 0, 64)),
        ("[Executor] _forward_step 7: 1 ctx reqs, 256 ctx tokens, 5 gen reqs", "tensorrt-llm", ("mixed", 6, 256, 5)),
    ],
)
def test_the_marks_of_each_engine(mark, engine, step):
    timeline = [loop(kernel(), steps=3, name=mark)]
    sql = "SELECT serves, requests, prefill_tokens, decode_requests FROM engine_steps"
    assert rows(traces_of(timeline), sql, "auto") == [step] * 3
    assert played(*timeline).setup.stacks[0] == engine


def test_one_prefill_through_equal_layers_is_one_step():
    layers = {"repeat": 17, "do": [kernel("3ms", "nvjet_tst"), kernel("2ms", "flash_fwd")]}
    assert played(loop(layers, steps=1, name="execute_context_1(4096)_generation_0(0)")).steps.count == 1


def test_tokens_per_second_and_the_tail():
    decode = loop({"graph": "10ms"}, steps=9, name="step[DECODE bs=20]")
    report = played({"repeat": 4, "do": [decode, loop(kernel("30ms"), steps=1, name="step[EXTEND bs=1 toks=600]")]})
    serving = report.summary.serving
    assert (serving.steps, serving.steps_in_graphs) == ({"prefill": 4, "decode": 36}, 0.9)
    assert (serving.output_tokens_per_s, serving.prefill_tokens_per_s) == pytest.approx((1500, 5000), rel=0.01)
    # The decoding requests also wait through the prefill between two of their steps.
    assert (serving.tpot_p50_ns, serving.tpot_p99_ns) == pytest.approx((10e6, 40e6), rel=0.01)
    assert "output tokens/s" in plain_text(report)


def test_an_eager_trace_names_the_kernels_in_a_graph(tmp_path):
    eager, served = TorchTrace(tmp_path / "eager.json"), TorchTrace(tmp_path / "served.json")
    eager.operator("aten::mm", 0.9, 1.1, [[8, 4096], [4096, 4096]], "c10::BFloat16").kernel("nvjet_tst", 1, 1.02)
    for start in range(1, 5):
        served.event("user_annotation", "step[DECODE bs=8]", start, start + 1).kernel(
            "nvjet_tst", start + 0.1, start + 0.12
        )
        served.events[-2]["name"] = "cudaGraphLaunch"
    result = advisor.explain(served.write(), eager_trace=eager.write())
    assert set(result.query("SELECT flops FROM roofline")["flops"]) == {2 * 8 * 4096 * 4096}
    assert result.report.summary.serving.decode_bandwidth == {"gemm": pytest.approx(0.5, abs=0.02)}
    with pytest.raises(advisor.AdvisorError, match="needs kernels with their operators"):
        advisor.explain(served.path, eager_trace=served.path)
