view: attention_parts
about: The kernels of attention that is written as a GEMM, a softmax and another GEMM.
thresholds:
  max_between: {default: 12, about: The most kernels that stand between the two GEMMs.}
  max_product: {default: 4, about: "A GEMM of attention takes at most this many times as long as those kernels; a classifier's takes longer."}
  min_duration: {default: 50us, about: Less work between the GEMMs is bound by its launches.}
sql: |
  WITH numbered AS (
    SELECT id, device, duration_ns, task, precision, family = 'gemm' AS is_gemm,
           count(CASE WHEN family = 'gemm' THEN 1 END) OVER (PARTITION BY device ORDER BY id) AS gemms_before
    FROM kernels
  ), between_gemms AS (
    SELECT device, gemms_before, count(*) - 1 AS inner_kernels, sum(duration_ns) FILTER (NOT is_gemm) AS inner_ns,
           sum(duration_ns) FILTER (is_gemm) AS gemm_ns, list(task) FILTER (task IS NOT NULL AND NOT is_gemm) AS tasks,
           lead(gemm_ns) OVER (PARTITION BY device ORDER BY gemms_before) AS next_ns
    FROM numbered GROUP BY device, gemms_before
  ), scores AS (
    -- The backward pass has two GEMMs on each side.
    SELECT device, gemms_before, list_contains(tasks, 'softmax_backward')::INT AS more FROM between_gemms
    WHERE list_has_any(tasks, ['softmax', 'softmax_backward']) AND NOT list_has_any(tasks, ['sort', 'select', 'log_softmax'])
      AND inner_ns >= $min_duration AND inner_kernels <= $max_between AND greatest(gemm_ns, next_ns) <= $max_product * inner_ns
      AND gemm_ns <= $max_product * next_ns AND next_ns <= $max_product * gemm_ns
  ), parts AS (
    SELECT device, gemms_before + place AS gemms_before, bool_or(place <= more) AS whole
    FROM scores, range(-1, 3) AS places(place) WHERE place BETWEEN -more AND 1 + more GROUP BY ALL
  )
  SELECT id, duration_ns, task, precision, is_gemm FROM numbered JOIN parts USING (device, gemms_before) WHERE whole OR is_gemm
columns:
  id: The kernel, with its `duration_ns`, `task` and `precision`.
  is_gemm: It is one of the GEMMs.
