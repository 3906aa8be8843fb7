view: kernel_shares
about: One row with the kernels' time by what they do.
sql: |
  SELECT sum(total_ns) AS all_kernels_ns,
         coalesce(sum(total_ns) FILTER (precision = 'fp64'), 0) / all_kernels_ns AS in_fp64,
         coalesce(sum(total_ns) FILTER (precision = 'fp32' AND tuned), 0) / all_kernels_ns AS in_fp32,
         coalesce(sum(total_ns) FILTER (precision = 'tf32'), 0) / all_kernels_ns AS in_tf32,
         coalesce(sum(total_ns) FILTER (precision IN ('fp16', 'bf16', 'fp8', 'fp4')), 0) / all_kernels_ns AS in_half,
         coalesce(sum(total_ns) FILTER (starts_with(task, 'softmax')), 0) / all_kernels_ns AS in_softmax,
         coalesce(sum(total_ns) FILTER (task = 'to_channels_last'), 0) / all_kernels_ns AS to_channels_last,
         coalesce(sum(total_ns) FILTER (task = 'to_channels_first'), 0) / all_kernels_ns AS to_channels_first
  FROM kernel_totals WHERE family != 'collective'
columns:
  all_kernels_ns: The time of all kernels but collectives.
  in_fp64: The share of that in double precision; `in_fp32` is that in library kernels in FP32, `in_tf32` that in TF32, and `in_half` that in 16 bits or fewer.
  in_softmax: The share in softmax.
  to_channels_last: The share in conversions to NHWC; `to_channels_first` is that in conversions back.
