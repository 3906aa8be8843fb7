id: unfused-attention
since: 2
title: Attention is not fused, and passes its whole matrix of scores through memory
why: >-
  Written as a product, a softmax and another product, attention writes and reads a matrix that grows with the square of
  the sequence. A fused kernel keeps it on the chip.
when: {task: softmax}
needs: [kernels]
priority: 65
thresholds:
  max_between: {default: 12, about: The most kernels that stand between the two products.}
  max_product: {default: 4, about: "A product of attention takes at most this many times as long as those kernels; a classifier's takes longer."}
  min_duration: {default: 50us, about: Shorter stretches are bound by their launches.}
  min_softmax: {default: 1%, about: The share of the kernels' time that softmax must have.}
  fused: {default: 0.07, about: "What is left of these kernels' time. Measured: 0.04 with a causal mask, 0.1 without."}
match: |
  WITH numbered AS (
    -- A stretch is a matrix product and the kernels up to the next.
    SELECT id, device, duration_ns, task, family = 'gemm' AS is_product,
           count(*) FILTER (family = 'gemm') OVER (PARTITION BY device ORDER BY id) AS stretch
    FROM kernels
    WHERE (SELECT sum(total_ns) FILTER (starts_with(task, 'softmax')) >= $min_softmax * sum(total_ns) FROM kernel_totals)
  ), stretches AS (
    SELECT device, stretch, count(*) - 1 AS inner_kernels, sum(duration_ns) FILTER (NOT is_product) AS inner_ns,
           sum(duration_ns) FILTER (is_product) AS product_ns, list(task) FILTER (task IS NOT NULL AND NOT is_product) AS tasks,
           lead(product_ns) OVER (PARTITION BY device ORDER BY stretch) AS next_ns
    FROM numbered GROUP BY device, stretch
  ), scores AS (
    -- The backward pass has two products on each side.
    SELECT device, stretch, list_contains(tasks, 'softmax_backward')::INT AS more FROM stretches
    WHERE list_has_any(tasks, ['softmax', 'softmax_backward']) AND NOT list_has_any(tasks, ['sort', 'select', 'log_softmax'])
      AND inner_ns >= $min_duration AND inner_kernels <= $max_between AND greatest(product_ns, next_ns) <= $max_product * inner_ns
      AND product_ns <= $max_product * next_ns AND next_ns <= $max_product * product_ns
  ), parts AS (
    SELECT device, stretch + place AS stretch, bool_or(place <= more) AS whole
    FROM scores, range(-1, 3) AS places(place) WHERE place BETWEEN -more AND 1 + more GROUP BY ALL
  )
  SELECT id, 'kernel' AS role, task = 'softmax' AS is_softmax FROM numbered JOIN parts USING (device, stretch)
  WHERE whole OR is_product
claims: [kernel]
what_if:
  - {edit: scale, role: kernel, by: {low: 0.3, estimate: $fused, high: 0.03}}
  - {edit: merge, role: kernel, gaps_under: 1ms, only: [estimate, high]}
uncertainty: 15%
message: >-
  {{ kernel.is_softmax | number }} times a softmax runs between two matrix products. With the scaling, masking and casts
  around them, they take {{ kernel.share | percent }} of the time.
fix:
  default: Call a fused attention kernel, such as FlashAttention or cuDNN's.
  pytorch: >-
    Call torch.nn.functional.scaled_dot_product_attention. In transformers, load the model with
    attn_implementation="sdpa".
  jax: Call jax.nn.dot_product_attention with implementation="cudnn".
assumes: The model does not use the attention weights themselves, and has them in half precision.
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
