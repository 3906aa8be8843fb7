id: double-precision
since: 2
title: The arrays are float64, in double precision
why: >-
  NumPy makes float64 unless told otherwise, and arrays keep that type on the GPU. They take twice the memory bandwidth,
  and most GPUs outside data centres compute with them 32 to 64 times slower. Ignore this where the precision is needed.
when: {framework: [pytorch, cupy], precision: fp64}
needs: [kernels]
priority: 12
thresholds:
  min_share: {default: 50%, about: The share of the kernels' time in double precision.}
match: |
  SELECT id, 'kernel' AS role FROM kernels
  WHERE precision = 'fp64' AND (SELECT sum(total_ns) FILTER (precision = 'fp64') >= $min_share * sum(total_ns) FROM kernel_totals)
what_if:
  - {edit: scale, role: kernel, by: {low: 1, estimate: 0.4, high: 0.4}}
range_only: true
message: Kernels in double precision take {{ kernel.share | percent }} of the time.
fix:
  pytorch: Convert the data to float32 where it enters, as with torch.from_numpy(array).float().
  cupy: Create the arrays with dtype=cupy.float32, or convert them with astype where they enter.
assumes: Seven digits are enough. If they are not, nothing is to be won.
tests:
  - name: CuPy's default type
    timeline:
      - {repeat: 8, kernel: 10ms, name: cupy_multiply__float64_float64_float64}
    expect: [{low: 0, high: 48ms, says: float32}]
  - name: only a sum is in double precision
    timeline:
      - {repeat: 8, do: [{kernel: 10ms, name: cupy_multiply__float32_float32_float32}, {kernel: 1ms, name: cupy_add__float64_float64_float64}]}
  - name: a solver in C has chosen its type
    timeline:
      - {repeat: 8, kernel: 10ms, name: "relax<double>"}
