id: long-prefills
title: Long prefills hold up the requests that are decoding
why: >-
  A request gets its next token only when the step has ended, so a long prompt in the batch stalls all other streams. The work is the same
  in smaller chunks, and the tail of the time per output token (TPOT) is shorter.
when: {stack: server}
needs: [engine_steps]
severity: info
thresholds:
  min_ratio: {default: 4, about: Such a step takes this many times as long as the median decode step.}
  min_share: {default: 1%, about: The share of the output tokens that must wait for one; it is then in the 99th percentile.}
match: |
  WITH held AS (
    -- An engine that keeps prefills apart holds up the requests of the step before.
    SELECT id, duration_ns, decode_ns, prefill_tokens,
           CASE WHEN serves != 'prefill' THEN decode_requests ELSE least(lag(decode_requests) OVER w, lead(decode_requests) OVER w) END AS waiting
    FROM server_steps WINDOW w AS (ORDER BY id)
  )
  SELECT id, 'step' AS role, decode_ns, prefill_tokens, pow(2, floor(log2(prefill_tokens * decode_ns / (duration_ns - decode_ns)))) AS chunk
  FROM held WHERE prefill_tokens > 0 AND waiting > 0 AND duration_ns >= $min_ratio * decode_ns
  QUALIFY sum(waiting) OVER () >= $min_share * (SELECT sum(decode_requests) FROM server_steps)
message: >-
  {{ step.count | plural('step') }} with up to {{ step.max.prefill_tokens | plural('prompt token') }} take {{ step.each.duration_ns }}, against
  {{ step.mean.decode_ns | time }} for a decode step. Chunks of {{ step.mean.chunk | number }} tokens would cut the longest TPOT from
  {{ step.max.duration_ns | time }} to about {{ (2 * step.mean.decode_ns) | time }}.
fix:
  server: Split the prompts into chunks that run beside the decodes, or prefill on other GPUs.
  vllm: Lower --max-num-batched-tokens, or set --long-prefill-token-threshold.
  sglang: Lower --chunked-prefill-size, and pass --enable-mixed-chunk.
  tensorrt-llm: Set enable_chunked_prefill, and lower max_num_tokens.
  continuous-batching: Lower max_batch_tokens in ContinuousBatchingConfig.
risk: The first token comes later, and small chunks lower the throughput.
tests:
  - name: a prompt of 8,192 tokens among decodes
    timeline:
      - repeat: 3
        do:
          - &decodes {repeat: 10, do: [{range: "execute_context_0(0)_generation_32(32)", graph: 10ms}, {sync: device}]}
          - {range: "execute_context_1(8192)_generation_32(32)", kernel: 170ms, name: nvjet_tst}
          - {sync: device}
    expect: [{says: [512 tokens, --max-num-batched-tokens]}]
  - name: short prompts
    timeline:
      - {repeat: 3, do: [*decodes, {range: "execute_context_1(100)_generation_32(32)", graph: 12ms}, {sync: device}]}
