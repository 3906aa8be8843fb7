"""What the grids of a server's GEMMs tell of its weights."""

import pytest

import advisor
from advisor.render.gpu_phrases import floor_lines
from tests.pytorch_traces import TorchTrace
from tests.traces import ROOT

WMMA = "void cutlass::Kernel2<cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_16x16_128x1_tn_align8>()"
HIDDEN, MEMORY_RATE = 4096, 3352e6  # The rate is an H100's, in bytes a millisecond.


def gemm(width, depth, share=0.8, name=WMMA, splits=1):
    return name, [8, width // 128, splits], 2 * width * depth / MEMORY_RATE / share


def model(share=0.8, **down):
    return [gemm(28672, HIDDEN, share), gemm(HIDDEN, 14336, **down), gemm(128000, HIDDEN, share)]


def report_of(folder, gemms, requests=4):
    trace, now = TorchTrace(folder / "trace.json"), 1
    for _ in range(8):
        begin = now
        for name, grid, ms in gemms:
            trace.kernel(name, now + 0.03, now + 0.03 + ms, grid=grid)
            now += 0.03 + ms
        trace.event("user_annotation", f"execute_context_0(0)_generation_{requests}({requests})", begin, now)
    return trace.explain()


def test_the_layers_that_read_the_hidden_state_are_held_against_the_bandwidth(tmp_path):
    report = report_of(tmp_path, model())
    reads = report.summary.serving.weight_reads
    assert (reads.hidden_size, reads.bytes) == (HIDDEN, 2 * HIDDEN * (28672 + 128000))
    assert reads.share_of_bandwidth == pytest.approx(0.8, abs=0.01)
    assert "about 80% of the memory's bandwidth" in floor_lines(report)[0]


def test_weights_of_four_bits_have_their_scales(tmp_path):
    narrow = gemm(28672, HIDDEN, name=WMMA.replace("bf16", "e2m1"))
    reads = report_of(tmp_path, [narrow, *model()[1:]]).summary.serving.weight_reads
    assert reads.bytes == HIDDEN * (28672 * 4.5 / 8 + 128000 * 2)


def test_blocks_that_split_a_sum_add_no_width(tmp_path):
    assert report_of(tmp_path, model(share=0.3, splits=2)).summary.serving.weight_reads.hidden_size == HIDDEN


@pytest.mark.parametrize(
    ("gemms", "requests"),
    [
        pytest.param(model(share=0.2), 32, id="two rows of tiles"),
        pytest.param(model(name="nvjet_tst_64x8_64x16_2x4_h_bz_TNT"), 4, id="a kernel whose grid tells nothing"),
        pytest.param(model(name=WMMA.replace("16x16_", "32x16_")), 4, id="a tile that is not square"),
        pytest.param([gemm(24576, 1536), *model()], 4, id="a low-rank layer"),
        pytest.param([gemm(28672, 1024), *model(share=0.5)], 4, id="a low-rank layer with the grid of another"),
        pytest.param([gemm(132 * 128, HIDDEN, 0.02), *model()], 4, id="a grid that the number of SMs may have cut off"),
        pytest.param([*model(), gemm(HIDDEN, HIDDEN)], 4, id="no output layer at the end"),
        pytest.param([("nvjet_tst", [132, 1, 1], 2), *model()], 4, id="most of the time is in other GEMMs"),
    ],
)
def test_grids_that_do_not_fit_give_only_the_bytes_that_the_memory_can_deliver(tmp_path, gemms, requests):
    report = report_of(tmp_path, gemms, requests)
    assert report.summary.serving.weight_reads is None
    assert "the memory can deliver" in floor_lines(report)[0]


def test_a_recorded_model_is_near_what_its_shapes_tell():
    """Its hidden size is 2,050, and by their shapes the wide layers reach 56% of the bandwidth."""
    reads = advisor.explain(
        ROOT / "fixtures/measured/decode_sizes.small4.pt.trace.json.gz"
    ).report.summary.serving.weight_reads
    assert (reads.hidden_size, reads.share_of_bandwidth) == pytest.approx((2050, 0.562), rel=0.08)
