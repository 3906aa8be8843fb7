id: gemm-efficiency
about: Large GEMMs reach half of the GPU's peak
title: Large GEMMs reach under {{ least | percent }} of the GPU's peak
why: A large GEMM is bound by compute. One that is far from the peak has fallen back to a slow kernel.
severity: error
thresholds:
  large: {default: 100000000000, about: FLOPs.}
  least: {default: 50%, about: Of the peak in its own precision.}
match: |
  SELECT id, 'gemm' AS role, shapes, share_of_peak FROM roofline WHERE work = 'gemm' AND flops >= $large AND share_of_peak < $least
message: Those of the shapes `{{ gemm.shapes }}` reach {{ gemm.mean.share_of_peak | percent }}.
fix: Make each dimension a multiple of 64.
risk: Padding must be masked.
tests:
  - name: a quarter of the peak
    timeline:
      - {repeat: 4, range: step, operator: "aten::mm", shapes: [[8192, 8192], [8192, 8192]], dtype: bfloat16, kernel: 4.45ms, name: nvjet_tst}
    expect: [{says: reach 25%}]
  - name: three quarters
    timeline:
      - {repeat: 4, range: step, operator: "aten::mm", shapes: [[8192, 8192], [8192, 8192]], dtype: bfloat16, kernel: 1.5ms, name: nvjet_tst}
  - name: without shapes it cannot tell
    timeline:
      - {repeat: 4, range: step, kernel: 4ms, name: nvjet_tst}
    not_checked: true
