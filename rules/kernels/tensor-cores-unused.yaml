id: tensor-cores-unused
about: Matrix products or convolutions run in FP32, without the tensor cores
title: "{{ 'Convolutions' if kernel.mean.convolves else 'Matrix products' }} run in FP32, without the tensor cores"
why: >-
  cuBLAS and cuDNN use tensor cores for FP32 data only when TF32 is allowed. Ignore this where the full 24 bits of
  precision are needed.
when: {precision: fp32}
needs: [kernels]
priority: 45
thresholds:
  min_duration: {default: 20us, about: Shorter products are bound by latency; tensor cores would not help.}
  shortfall: {default: 1.4, about: "TF32 kernels fall this much further short of their peak than FP32 ones. Measured: 1.3 to 1.6."}
match: |
  WITH plain AS (
    SELECT config, generation, $shortfall * fp32_tflops / tf32_tflops AS by_peaks,
           coalesce(by_peaks, 0.25) AS factor, coalesce(least(2 * by_peaks, 0.9), 0.8) AS at_worst, factor / $shortfall AS at_best,
           -- cuDNN computes some convolutions as matrix products.
           4 * coalesce(sum(total_ns) FILTER (family = 'convolution') OVER (), 0) > sum(total_ns) OVER () AS convolves
    FROM kernel_totals JOIN gpus USING (device)
    WHERE tuned AND family IN ('gemm', 'convolution') AND total_ns > launches * $min_duration
      AND precision = 'fp32' AND NOT regexp_matches(full_name, 'tensorop|gemv') AND coalesce(tensor_active, 0) < 0.1
      AND vendor = 'NVIDIA' AND coalesce(generation >= 7, regexp_matches(full_name, 'volta|turing|ampere|sm[789]\d|cutlass'))
  )
  SELECT id, 'kernel' AS role, generation, by_peaks, factor, at_worst, at_best, convolves FROM kernels JOIN plain USING (config)
  UNION ALL BY NAME
  SELECT id, 'conversion' AS role FROM kernels
  WHERE starts_with(task, 'to_channels') AND (SELECT bool_or(convolves) FROM plain)
    AND NOT EXISTS (SELECT 1 FROM kernel_totals WHERE family = 'convolution' AND precision != 'fp32')
evidence: [kernel]
claims: [kernel]
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: factor, high: at_best}}
  - {edit: scale, role: conversion, by: 0, only: [high]}
range_only: kernel.mean.by_peaks is none
message: >-
  {{ kernel.count | plural('launch', 'launches') }} of FP32 library kernels take {{ kernel.share | percent }} of the time.
fix:
  default: >-
    {% if kernel.max.generation and kernel.max.generation < 8 %}Use half-precision inputs with cublasGemmEx; this GPU has
    no TF32.{% elif kernel.mean.convolves %}Allow TF32 with cudnnSetConvolutionMathType and CUDNN_DEFAULT_MATH, in place
    of CUDNN_FMA_MATH.{% else %}Allow TF32 with cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH), or use half-precision inputs
    with cublasGemmEx.{% endif %}
  pytorch: >-
    {% if kernel.max.generation and kernel.max.generation < 8 %}Run the model under torch.autocast with float16; this GPU
    has no TF32.{% elif kernel.mean.convolves %}Set torch.backends.cudnn.allow_tf32 = True, which is cuDNN's own switch
    for TF32, or run the model under torch.autocast with bfloat16.{% else %}Call torch.set_float32_matmul_precision("high") to allow TF32, or run the model under
    torch.autocast with bfloat16.{% endif %}
  cupy: Set CUPY_TF32=1, or multiply in float16.
  jax: Lower jax_default_matmul_precision to "tensorfloat32", or multiply in bfloat16.
assumes: The results tolerate inputs rounded to 10 bits. Small or thin matrices gain less.
tests:
  - name: FP32 GEMM
    timeline:
      - {repeat: 8, kernel: 10ms, name: sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_ffma}
    expect: [{saving: 65ms, says: Matrix products}]
  - name: a convolution has a switch of its own
    timeline:
      - {repeat: 8, do: [{kernel: 10ms, name: "cudnn::detail::dgrad_engine<float, 512>"}, {kernel: 1ms, name: "at::native::add"}]}
    expect: [{says: cudnn.allow_tf32}]
  - name: half-precision data
    timeline:
      - {repeat: 8, kernel: 10ms, name: ampere_fp16_sgemm_fp16_128x64_nn}
  - name: TF32 GEMM
    timeline:
      - {repeat: 8, kernel: 10ms, name: sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n}
  - name: the program's own kernel, whatever it is called
    timeline:
      - {repeat: 8, kernel: 10ms, name: my_sgemm}
