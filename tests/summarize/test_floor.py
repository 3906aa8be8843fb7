"""How near a busy GPU is to its floor, in which layers, and what the verdict and the savings make of that."""

import pytest

from advisor.render.finding_phrases import saving_text
from advisor.render.gpu_phrases import floor_lines, layer_lines
from tests.synthetic import explain
from tests.traces import explained

AT_PEAK_MS = 2 * 8192**3 / 989e9  # a product of two such squares, on an H100
SQUARES = [[8192, 8192], [8192, 8192]]


def gemm(ms, shapes=SQUARES, **more):
    known = {"operator": "aten::mm", "dtype": "bfloat16", "shapes": shapes}
    return {"kernel": f"{ms}ms", "name": "nvjet_tst", **known, **more}


def report_of(*work, **machine):
    return explain([{"repeat": 6, "range": "step", "do": [*work, {"sync": "device"}]}], **machine)


def test_the_floor_says_how_much_of_the_step_it_covers():
    report = report_of(gemm(2), {"kernel": "2ms", "name": "fmha_cutlass_unknown"})
    assert report.summary.floor_cover == pytest.approx(0.5, abs=0.01)
    assert report.summary.floor_share == pytest.approx(AT_PEAK_MS / 4, abs=0.01)
    assert "50% of the step reach 56% of the GPU's peak arithmetic" in floor_lines(report)[0]
    assert "1.11 ms" in floor_lines(report)[0]


def test_there_is_no_mfu_beside_much_unknown_work():
    assert "MFU" in floor_lines(report_of(gemm(4)))[0]
    assert "MFU" not in floor_lines(report_of(gemm(4), {"kernel": "4ms", "name": "_fwd_kernel"}))[0]


def test_few_rows_are_held_against_the_bandwidth():
    assert "80% of the memory's bandwidth" in floor_lines(report_of(*[gemm(0.05, [[1, 8192], [8192, 8192]])] * 40))[0]


def test_work_side_by_side_covers_the_step_only_once():
    summary = report_of(gemm(4, stream=1), gemm(4, stream=2)).summary
    assert summary.floor_cover == pytest.approx(1, abs=0.02)
    assert summary.floor_share == pytest.approx(2 * AT_PEAK_MS / 4, abs=0.02)


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        (gemm(1.5), "Healthy: kernels run for 100% of the time, and reach at least 74%"),
        ({"kernel": "9ms", "name": "nvjet_tst", "metrics": {"tensor_active": "80%", "sm_issue": "20%"}}, "least 80%"),
        ({"do": [gemm(2.4), {"kernel": "1ms", "name": "nvjet_hsh"}]}, "shown to reach only 33% of the GPU's peak"),
        ({"kernel": "9ms", "name": "nvjet_tst", "metrics": {"tensor_active": "8%", "sm_issue": "50%"}}, "cannot show"),
        ({"kernel": "9ms", "name": "nvjet_tst"}, "mostly tuned ones. This trace cannot show"),
    ],
)
def test_only_a_step_near_its_floor_is_called_healthy(work, verdict):
    assert verdict in report_of(work).verdict


def test_a_layers_gradients_belong_to_it():
    forward, backward = [[4096, 1024], [1024, 8192]], ([[4096, 8192], [8192, 1024]], [[8192, 4096], [4096, 1024]])
    work = [gemm(1, forward), gemm(1), *(gemm(1, shapes) for shapes in backward)]
    assert layer_lines(report_of(*work))[0].startswith("75% in `GEMMs of 4096x1024 by 1024x8192 bf16`, at 7% of peak")
    told = [{"kind": "weights", "name": "Net", "size_1024x8192": "blocks.*.up"}]
    assert layer_lines(report_of(*work, program=told))[0].startswith("75% in `blocks.*.up`")


def test_a_square_bias_is_no_operand():
    work = gemm(1, [[64, 2048, 2048], [64, 2048, 128], [64, 128, 2048]], operator="aten::baddbmm")
    assert "64x2048x128 by 64x128x2048" in layer_lines(report_of(work))[0]


def test_a_module_is_named_with_its_costliest_work():
    inner = {"module": "Attention", "do": [gemm(3), {"kernel": "1ms", "operator": "aten::cat"}]}
    (line,) = layer_lines(report_of({"module": "Block", "do": [inner]}))
    assert line == "100% in `Block/Attention`; 75% of that is `GEMMs of 8192x8192 by 8192x8192 bf16`."


def test_the_module_that_launches_a_graph_is_no_layer():
    assert not layer_lines(report_of({"module": "Runner", "do": [{"graph": "5ms"}]}))


def test_a_server_without_shapes_gets_the_bytes_that_its_memory_can_deliver():
    step = {"range": "execute_context_0(0)_generation_64(64)", "kernel": "8ms", "name": "nvjet_tst"}
    (line,) = floor_lines(explain([{"repeat": 9, "do": [step, {"sync": "device"}]}]))
    assert "In their 8 ms the memory can deliver 25 GiB" in line


def test_tensor_cores_save_no_more_than_the_memory_allows():
    """These rows take 0.64 ms to read and write in 16 bits, whatever computes on them."""
    work = gemm(1.5, [[2**23, 64], [64, 64]], dtype="float", name="ampere_sgemm_128x64_nn")
    (finding,) = [one for one in report_of(work).findings if one.rule == "tensor-cores-unused"]
    assert finding.saving.high_ns / 6e6 == pytest.approx(1.5 - 0.641, abs=0.02)


def test_a_server_hears_of_fewer_bytes_beside_a_larger_batch():
    kernels = [{"kernel": "8ms", "name": "void marlin::Marlin<half>()"}, {"kernel": "2ms", "name": "nvjet_tst"}]
    step = {"range": "execute_context_0(0)_generation_4(4)", "do": kernels}
    report = explain([{"repeat": 9, "do": [step, {"sync": "device"}]}])
    assert [one.rule for one in report.all_findings] == ["few-requests", "wide-weights"]
    assert "the work of a step" in report.verdict


def test_a_promise_below_the_floor_says_how_that_can_be():
    (below,), (above,) = (floor_lines(explained(name)) for name in ("single_weights.slow", "second_flash.slow"))
    assert "can go below that" in below
    assert "can go below that" not in above


@pytest.mark.parametrize(
    ("metrics", "has_figure"), [({}, False), ({"dram_read": "92%", "warps": "90%"}, False), ({"sm_issue": "10%"}, True)]
)
def test_a_kernel_that_may_be_at_the_limit_is_promised_no_saving(metrics, has_figure):
    report = report_of({"kernel": "10ms", "name": "distances", **({"metrics": metrics} if metrics else {})})
    (finding,) = report.findings
    assert ("up to" in saving_text(report, finding.saving)) == has_figure
