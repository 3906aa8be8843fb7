id: layout-conversions
since: 2
title: The model's tensors are NCHW, and cuDNN converts their layout for each convolution
why: >-
  Tensor cores read the channels of a pixel together. For NCHW tensors, cuDNN converts the input of each convolution and
  converts its result back, and PyTorch's batch normalization runs only one block for each channel.
when: {task: to_channels_last}
needs: [kernels]
priority: 60
thresholds:
  min_share: {default: 3%, about: Of the kernels' time. A channels-last model still converts a few small tensors.}
  min_duration: {default: 20us, about: A shorter normalization gains nothing.}
  sums: {default: 0.38, about: "What is left of batch normalization's sums. Measured: 0.2 with few channels, 0.41 in ResNet-50."}
  scaling: {default: 0.65, about: "What is left of its scaling. Measured: 0.62 to 0.7."}
match: |
  WITH time AS (
    SELECT sum(total_ns) FILTER (task = 'to_channels_last') AS there_ns, sum(total_ns) AS all_ns,
           coalesce(sum(total_ns) FILTER (task = 'to_channels_first'), 0) AS back_ns
    FROM kernel_totals
  )
  SELECT id, CASE WHEN starts_with(task, 'to_') THEN 'conversion' ELSE 'normalization' END AS role,
         CASE WHEN library = 'cuDNN' THEN 1 WHEN task = 'channel_sums' THEN $sums ELSE $scaling END AS factor,
         sqrt(factor) AS at_worst, factor / 2 AS at_best
  FROM kernels, time
  WHERE task IN ('to_channels_last', 'to_channels_first', 'channel_sums', 'channel_scaling')
    AND (starts_with(task, 'to_') OR duration_ns >= $min_duration)
    -- With more on the way back, the tensors are channels-last and it is the convolutions that are not.
    AND there_ns + back_ns >= $min_share * all_ns AND there_ns > 0.9 * back_ns
evidence: [conversion]
claims: [normalization]
what_if:
  - {edit: remove, role: conversion}
  - {edit: scale, role: normalization, by: {low: at_worst, estimate: factor, high: at_best}}
uncertainty: 30%
message: >-
  {{ conversion.count | plural('kernel') }} only convert between NCHW and NHWC, for {{ conversion.share | percent }} of the
  time.{% if normalization.share > 0.02 %} Batch normalization in NCHW takes another {{ normalization.share | percent }}.{% endif %}
fix:
  default: Keep the tensors in NHWC (CUDNN_TENSOR_NHWC) from the input to the output.
  pytorch: Call `.to(memory_format=torch.channels_last)` on the model and on its input.
assumes: Every layer keeps the channels-last layout. One that does not brings some conversions back.
tests:
  - name: a conversion on each side of each convolution
    timeline:
      - repeat: 8
        range: step
        do:
          - {kernel: 2ms, name: "cudnn::nchwToNhwcKernel<__half>"}
          - {kernel: 5ms, name: sm90_xmma_fprop_implicit_gemm_f16f16}
          - {kernel: 1ms, name: "cudnn::nhwcToNchwKernel<__half>"}
          - {kernel: 10ms, name: "at::native::batch_norm_backward_kernel<float>"}
          - {sync: device}
    expect: [{saving: 73.6ms, says: channels_last}]
  - name: only the first layer's input is converted
    timeline:
      - {repeat: 8, do: [{kernel: 100us, name: nchwToNhwcKernel}, {kernel: 20ms, name: sm90_xmma_fprop_implicit_gemm_f16f16}]}
  - name: channels-last tensors, and convolutions in NCHW
    timeline:
      - {repeat: 8, do: [{kernel: 2ms, name: nhwcToNchwKernel}, {kernel: 5ms, name: implicit_convolve_sgemm}, {kernel: 1ms, name: nchwToNhwcKernel}]}
