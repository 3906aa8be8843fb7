id: unfused-attention
explains: [kernel-time]
title: Attention is not fused, and passes its whole matrix of scores through memory
why: >-
  Written as a GEMM, a softmax and another GEMM, attention writes and reads a matrix that grows with the square of the
  sequence. A fused kernel keeps it on the chip, but is fast only in 16 bits.
when: {task: softmax}
needs: [kernels]
thresholds:
  min_softmax: {default: 1%, about: The share of the kernels' time that softmax must have.}
  fused: {default: 0.07, about: "What is left of these kernels' time in 16 bits. Measured: 0.04 with a causal mask, 0.1 without."}
match: |
  SELECT id, 'kernel' AS role, task = 'softmax' AS is_softmax,
         coalesce(bool_or(is_gemm AND precision IN ('fp32', 'tf32')) OVER (), false) AS in_float32,
         CASE WHEN in_float32 THEN 1 ELSE 0.3 END AS at_worst,
         -- A router or a classifier has no batched product before its softmax.
         EXISTS (FROM operators WHERE name IN ('aten::bmm', 'aten::baddbmm') AND operators.id = launched_by) AS is_batched,
         coalesce(contains(operator, 'scaled_dot_product'), false) AS fell_back, EXISTS (FROM kernel_totals WHERE tuned AND family = 'attention') AS some_is_fused
  FROM attention_parts JOIN (SELECT id, operator, launched_by FROM kernels) USING (id) WHERE (SELECT in_softmax FROM kernel_shares) >= $min_softmax
    -- Compiled, a softmax is fused with its neighbours, so only the model's own word tells that it is attention's.
    AND (EXISTS (FROM program_modules WHERE attention = 'eager') OR NOT EXISTS (FROM kernel_totals WHERE task = 'softmax' AND family = 'fused' AND contains(name, '_fused')))
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: $fused, high: 0.03}}
  - {edit: merge, role: kernel, gaps_under: 1ms, only: [estimate, high]}
uncertainty: 15%
range_only: kernel.in_float32 > 0
message: A softmax runs between two GEMMs. With the scaling, masking and casts around them, they take {{ kernel.share | percent }} of the time.
certainty: "{{ 'unknown' if kernel.fell_back else 'seen' if (kernel.is_batched or program.module.attention == 'eager') and not kernel.in_float32 else 'likely' }}"
fix:
  default: Call a fused attention kernel, such as FlashAttention or cuDNN's, in 16 bits.
  server: {do: ""}  # The engine chooses its attention.
  # Before Ampere, PyTorch has fused attention in float16 and none in bfloat16, and cuDNN has none at all.
  transformers:
    if: program.module.attention == 'eager' or not (program.module.attention or kernel.fell_back or kernel.some_is_fused)
    do: >-
      Load the model with attn_implementation="sdpa"{% if program.module.attention %} in place of "eager"{% endif %}
      {%- if kernel.in_float32 %}, and run it {{ 'under torch.autocast with float16' if 0 < gpu_generation < 8 else 'in bfloat16' }}{% endif %}.
    change: fused-attention
    replaces: {attn_implementation: eager, _attn_implementation: eager}
    recipe: transformers-sdpa
  pytorch:
    - if: kernel.fell_back
      do: >-
        scaled_dot_product_attention has fallen back to its unfused path. Call it under
        torch.nn.attention.sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION), and PyTorch says why.
    - do: >-
        Call torch.nn.functional.scaled_dot_product_attention, with is_causal=True in place of a causal mask and any dropout as dropout_p (for
        nn.MultiheadAttention, pass need_weights=False{% if program.module.compiled %}; for a model of transformers, load it with attn_implementation="sdpa"{% endif %})
        {%- if kernel.in_float32 %}, under torch.autocast with {{ 'float16' if 0 < gpu_generation < 8 else 'bfloat16' }}: in float32 it gains nothing{% endif %}.
      recipe: fused-attention
  jax: [{if: not 0 < gpu_generation < 8, do: 'Call jax.nn.dot_product_attention with implementation="cudnn", in bfloat16.'}, {do: ""}]
risk: It returns no attention weights, and changes numerics.{% if kernel.in_float32 and 0 < gpu_generation < 8 %} Training in float16 needs a GradScaler.{% endif %}
assumes: Other layers have a softmax between two GEMMs too. Check that these kernels are attention's, and that nothing reads its weights.
tests:
  - name: product, scaling, softmax, product
    timeline:
      - repeat: 8
        range: step
        do:
          - {kernel: 4ms, name: nvjet_tst_projection}
          - {kernel: 1ms, name: nvjet_tst_scores}
          - {kernel: 2ms, name: "at::native::vectorized_elementwise_kernel<8, Mul>"}
          - {kernel: 3ms, name: "softmax_warp_forward<float, 9, false, false>"}
          - {kernel: 1ms, name: nvjet_tst_values}
          - {kernel: 4ms, name: nvjet_tst_projection}
          - {sync: device}
    expect: [{saving: 52ms, says: scaled_dot_product_attention}]
  - name: the softmax of a router
    timeline:
      - repeat: 8
        do: [{kernel: 1ms, name: nvjet_gate}, {kernel: 1ms, name: softmax_warp_forward}, {kernel: 1ms, name: gatherTopK}, {kernel: 1ms, name: nvjet_expert}]
  - name: the softmax of a classifier
    timeline:
      - {repeat: 8, do: [{kernel: 9ms, name: nvjet_hidden}, {kernel: 3ms, name: nvjet_head}, {kernel: 500us, name: cunn_SoftMaxForward}]}
  - name: in float32 nothing is promised
    timeline:
      - repeat: 8
        do: [{kernel: 1ms, name: sm90_gemm_tf32f32}, {kernel: 3ms, name: "at::native::softmax_warp_forward<float>"}, {kernel: 1ms, name: sm90_gemm_tf32f32_nn}]
    expect: [{low: 0, says: bfloat16}]
  - name: a T4 has no fused kernel in bfloat16
    card: {name: Tesla T4, sms: 40, generation: 7.5}
    timeline:
      - repeat: 8
        do: [{kernel: 1ms, name: volta_sgemm_128x64_tn}, {kernel: 3ms, name: "at::native::softmax_warp_forward<float>"}, {kernel: 1ms, name: volta_sgemm_128x64_nn}]
    expect: [{says: [with float16, GradScaler], never_says: bfloat16}]
  - name: the fused call is in use, and has fallen back
    timeline:
      - repeat: 8
        operator: "aten::scaled_dot_product_attention"
        do: [{kernel: 1ms, name: nvjet_tst_scores}, {kernel: 3ms, name: "at::native::softmax_warp_forward<float>"}, {kernel: 1ms, name: nvjet_tst_values}]
    expect: [{says: fallen back, never_says: is_causal}]
  - name: the compiler has fused the softmax with its mask, and the model's attention is eager
    program: [{kind: module, name: Llama, attention: eager, compiled: true}, {kind: trainer, name: transformers, bf16: true}]
    timeline: &compiled
      - repeat: 8
        do: [{kernel: 1ms, name: nvjet_tst_scores}, {kernel: 3ms, name: triton_red_fused__softmax__to_copy_add_3}, {kernel: 1ms, name: nvjet_tst_values}]
    expect: [{says: 'attn_implementation="sdpa" in place of "eager"'}]
  - name: a compiled softmax of something else
    program: [{kind: module, name: Llama, attention: sdpa, compiled: true}]
    timeline: *compiled
