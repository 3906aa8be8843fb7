"""Operators against the peaks of their GPU, and peak memory."""

import pytest

from tests.exports import Export, global_id
from tests.synthetic import rows, timeline_of, traces_of

SQUARE = {"operator": "aten::mm", "shapes": [[10000, 10000], [10000, 10000]]}  # 2 TFLOP
SLICE = {"name": "NVIDIA A100-SXM4-40GB MIG 3g.20gb", "sms": 42, "generation": 8}


@pytest.mark.parametrize(
    ("kernel", "dtype", "card", "precision", "peak"),
    [
        ("nvjet_tst_128x256", "bfloat16", {}, "bf16", 989),
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_tn", "float32", {}, "tf32", 494),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_tn", "float32", {}, "fp32", 67),
        ("ampere_fp16_s16816gemm", "float16", SLICE, "fp16", 312 * 42 / 108),
        ("Cijk_Ailk_Bljk_SB_MT128x128x16_MI32x32x2x1", "float", {"name": "AMD Instinct MI210"}, "fp32", 45.3),
    ],
)
def test_a_gemm_is_held_against_the_peak_of_its_precision_on_its_gpu(kernel, dtype, card, precision, peak):
    traces = traces_of([{"kernel": "100ms", "name": kernel, "dtype": dtype, **SQUARE}], card=card)
    assert rows(traces, "SELECT work, precision, tflops, share_of_peak, bound FROM roofline") == [
        ("gemm", precision, 20, pytest.approx(20 / peak), "compute")
    ]


def test_a_mig_slice_has_its_part_of_the_bandwidth():
    assert rows(traces_of("- {kernel: 1ms}", card=SLICE), "SELECT memory_rate FROM gpus") == [(1555 / 2,)]


def test_an_unknown_gpu_has_no_share_of_peak():
    traces = traces_of([{"kernel": "100ms", "name": "sgemm", **SQUARE}], card={"name": "NVIDIA Z1"})
    assert rows(traces, "SELECT tflops, share_of_peak, roofline_ns FROM roofline") == [(20, None, None)]


@pytest.mark.parametrize(
    ("arguments", "flops"),
    [(["", "", "", "0.", "False", "False"], [2**32]), (["", "", "", "0.", "True", "False"], [2**31]), ([], [])],
)
def test_causal_attention_does_half_the_flops(arguments, flops):
    flash = {"operator": "aten::_scaled_dot_product_flash_attention", "shapes": [[2, 8, 1024, 64]] * 3}
    traces = traces_of([{"kernel": "1ms", "arguments": arguments, **flash}])
    assert rows(traces, "SELECT flops FROM roofline") == [(count,) for count in flops]


def test_a_gemm_outside_any_operator_is_not_covered():
    timeline = timeline_of(
        [{"kernel": "30ms", "name": "sgemm", **SQUARE}, {"kernel": "10ms", "name": "sgemm", "blocks": 7}], "all"
    )
    assert timeline.roofline.gemm_cover() == 0.75


def test_modules_nest_around_calls():
    traces = traces_of("""
    - module: Block
      do:
        - {module: Attention, function: attend, do: [{kernel: 1ms}, {sync: stream}]}
        - {sync: device}
    """)
    assert rows(traces, "SELECT module, function FROM calls WHERE kind = 'sync' ORDER BY id") == [
        ("Block/Attention", "attend"),
        ("Block", None),
    ]


def test_peak_memory_of_each_gpu():
    timeline = "[{allocate: 30GB}, {allocate: 45GB}, {kernel: 1ms}, {free: 45GB}, {allocate: 1GB, gpu: 1}]"
    assert rows(traces_of(timeline, gpus=2), "SELECT id, device, peak_bytes FROM peak_memory") == [
        (0, 0, 75e9),
        (0, 1, 1e9),
    ]


@pytest.mark.parametrize(("launched_at", "peaks"), [(0, [(700,)]), (-5 * 10**9, [])])
def test_nsys_gives_peak_memory_only_if_it_recorded_from_the_start(tmp_path, launched_at, peaks):
    export = Export(tmp_path / "memory.sqlite").kernel(1, 2)
    export.add("DIAGNOSTIC_EVENT", timestamp=launched_at, text="Process was launched by the profiler")
    device, pinned, allocation, release = 2, 1, 0, 1
    events = [(300, device, allocation), (900, pinned, allocation), (300, device, release), (700, device, allocation)]
    for time, (size, kind, operation) in enumerate(events):
        told = {"bytes": size, "memKind": kind, "memoryOperationType": operation}
        export.add("CUDA_GPU_MEMORY_USAGE_EVENTS", start=time, globalPid=global_id(100), deviceId=0, **told)
    assert rows(export.traces(), "SELECT peak_bytes FROM peak_memory") == peaks


@pytest.mark.parametrize("name", ["void triton_tem_x<half>(int)", "void ours::triton_tem_x<half>(int)"])
def test_a_pattern_can_begin_at_the_own_name_of_a_kernel(name):
    traces = traces_of([{"kernel": "1ms", "name": name}])
    assert rows(traces, "SELECT family, library FROM kernels") == [("gemm", "Inductor")]
