id: no-kv-cache
explains: [kernel-time]
title: Generation recomputes the whole sequence for each token, without a KV cache
why: With a cache, each token takes the same small kernels. Without one, the kernels of every layer grow with the sequence.
when: {task: choose_token}
needs: [kernels]
thresholds:
  min_growing: {default: 30%, about: The share of a token's elementwise kernels that must have a larger grid than for the token before.}
  min_tokens: {default: 5, about: Fewer may have grown by chance.}
match: |
  WITH grown AS (
    -- Copies grow with a cache too.
    SELECT tokens_left FROM token_rounds WHERE family = 'elementwise' AND task IS NULL
    GROUP BY tokens_left HAVING avg((growth > 1 AND growth < 1.25)::INT) >= $min_growing AND avg((growth < 1)::INT) < 0.1
    QUALIFY count(*) OVER () >= greatest($min_tokens, (SELECT count(DISTINCT tokens_left) / 2 FROM token_rounds))
  )
  -- A GEMM still reads its weights.
  SELECT id, 'kernel' AS role, greatest(duration_ns * CASE WHEN family = 'gemm' THEN 0.05 ELSE 0.02 END, 3000) AS left_ns,
         greatest(duration_ns / 2, 3000) AS at_worst_ns
  FROM token_rounds SEMI JOIN grown USING (tokens_left)
what_if:
  - {edit: scale, role: kernel, to: {low: at_worst_ns, estimate: left_ns, high: left_ns}}
uncertainty: 15%
message: The kernels of all layers grow from one token to the next, and take {{ kernel.share | percent }} of the time.
fix:
  default: Keep each layer's keys and values in a KV cache, and pass only the new token through the model.
  transformers:
    do: Pass use_cache=True to generate(). A config that was saved during training often has it off.
    replaces: {use_cache: "False"}
    recipe: transformers-kv-cache
risk: The cache takes memory for every token of every sequence.
assumes: The trace shows only that the kernels grow. Check that the whole sequence is passed for each token, and that the model is causal.
tests:
  - name: each token takes more blocks
    timeline:
      - repeat: 3
        range: step
        do:
          - {repeat: 12, do: &layer [{kernel: 200us, name: gemm}, {kernel: 200us, name: &add "at::native::elementwise_kernel<Add>", blocks: 100}]}
          - &token {kernel: 5us, name: "at::native::reduce_kernel<ArgMaxOps>"}
          - {repeat: 12, do: [{kernel: 200us, name: gemm}, {kernel: 200us, name: *add, blocks: 101}]}
          - *token
          - {repeat: 12, do: [{kernel: 200us, name: gemm}, {kernel: 200us, name: *add, blocks: 102}]}
          - *token
          - {sync: device}
    expect: [{saving: 27.7ms, says: KV cache}]
  - name: each token takes as many
    timeline:
      - {repeat: 9, range: step, do: [{repeat: 12, do: *layer}, *token, {sync: device}]}
