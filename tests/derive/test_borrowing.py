"""Operators that were recorded for the first steps only name the same kernels in the later ones."""

from tests.synthetic import rows, traces_of


def gemm(size, blocks, marked):
    operator = {"operator": "aten::mm", "shapes": [[size, size], [size, size]]} if marked else {}
    return {"kernel": "1ms", "name": "sgemm", "blocks": blocks, **operator}


def test_each_kernel_gets_the_shapes_of_its_like():
    steps = [
        {"repeat": count, "range": "step", "do": [gemm(1024, 64, marked), gemm(2048, 256, marked), {"sync": "device"}]}
        for count, marked in ((2, True), (6, False))
    ]
    sql = "SELECT blocks, flops, count(*) FROM roofline JOIN kernels USING (id) GROUP BY ALL ORDER BY blocks"
    assert rows(traces_of(steps), sql) == [(64, 2 * 1024**3, 8), (256, 2 * 2048**3, 8)]
