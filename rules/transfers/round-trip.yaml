id: round-trip
since: 2
about: Data goes to the host and comes back
title: >-
  {% if kind == 'implicit' %}The same arrays are copied to the GPU and back for each kernel
  {% else %}A result is copied to the host, and then back to the GPU{% endif %}
why: >-
  Numba and OpenMP offload copy a host array in before each kernel and out after it. A step of a model that runs on the CPU
  does the same. Overlap cannot help, as each copy waits for the last; the copies have to go.
when: {direction: download}
needs: [copies, computing, calls]
priority: 63
explains: [serial-copy-compute, pageable-copy, host-stall, alloc-in-loop, transfer-bound]
thresholds:
  min_bytes: {default: 64KiB, about: Smaller copies are bound by latency.}
  min_trips: {default: 3, about: Fewer are set-up and result.}
match: |
  WITH large AS (
    SELECT copies.id, call, copies.step, direction, bytes, phase FROM copies JOIN calls ON calls.id = copies.call
    WHERE with_host AND bytes > $min_bytes
  ), turns AS (
    -- Between two kernels, as much comes down as then goes up.
    SELECT phase, min(call) AS first, max(call) AS last, count(*) AS copies, min(step) = max(step) AS in_one_step
    FROM large, run GROUP BY phase, framework
    HAVING (sum(bytes) FILTER (direction = 'download') = sum(bytes) FILTER (direction = 'upload')
            -- A map clause also sends up again what the kernel only reads.
            OR framework IN ('openmp', 'openacc') AND sum(bytes) FILTER (direction = 'download') < sum(bytes) FILTER (direction = 'upload'))
       AND max(call) FILTER (direction = 'download') < min(call) FILTER (direction = 'upload')
  ), stages AS (
    SELECT count(DISTINCT full_name) AS count
    FROM turns ASOF JOIN (SELECT call, config FROM kernels WHERE call < (SELECT max(first) FROM turns)) k ON first > k.call
    JOIN kernel_totals USING (config)
  ), judged AS (
    -- The chunks of a pipeline look like that too, but they are one array each way, and all get the same kernels.
    SELECT CASE WHEN min(copies) > 2 OR (SELECT framework IN ('numba', 'openmp', 'openacc') FROM run) THEN 'implicit'
                WHEN bool_and(in_one_step) AND sum(copies) = (SELECT count(*) FROM large WHERE bytes IN (SELECT bytes FROM large JOIN turns USING (phase)))
                  OR bool_or(in_one_step) AND (SELECT count FROM stages) > 1 THEN 'detour' END AS kind
    FROM turns HAVING count(*) >= $min_trips
  ), trips AS (
    SELECT id, call, bytes, phase, kind FROM large, judged WHERE kind IS NOT NULL AND (kind = 'implicit' OR phase IN (SELECT phase FROM turns WHERE in_one_step))
  ), within_turns AS (
    SELECT unnest(range(first + 1, last + 1)) AS next_call, kind FROM turns, judged WHERE kind = 'implicit' OR kind = 'detour' AND in_one_step
  )
  SELECT id, 'copy' AS role, kind, bytes FROM trips
  UNION ALL SELECT DISTINCT calls.id, 'call', trips.kind, NULL FROM calls JOIN trips USING (phase) WHERE calls.kind IN ('sync', 'alloc', 'free')
  UNION ALL SELECT gaps.id, 'host', kind, NULL FROM gaps JOIN within_turns USING (next_call)
group_by: [kind]
evidence: [copy]
claims: [host]
idle_cause: waiting for the host
what_if:
  - {edit: remove, role: copy}
  - {edit: remove, role: call}
  - {edit: scale, role: host, by: {low: 1, estimate: 0, high: 0}}
uncertainty: 15%
message: >-
  {{ copy.count | plural('copy', 'copies') }} move {{ copy.bytes | size }}. Between two kernels, what is downloaded is then
  uploaded again{% if host.share > 0.05 %}, and the host works on them for {{ host.share | percent }} of the time{% endif %}.
fix:
  default: Keep the arrays on the GPU between the kernels, and copy them back only when the host needs the result.
  numba: Keep the arrays on the GPU. Copy them once with cuda.to_device, pass those to the kernel, and call copy_to_host at the end.
  pytorch: Keep the tensor on the GPU, and do that operation there in place of .cpu() or .numpy().
  cupy: Keep the array on the GPU, and do that operation with CuPy or cupyx.scipy in place of NumPy.
  jax: Keep the array on the GPU, and do that operation with jax.numpy in place of NumPy.
  openmp: Put a `target data` region around the time loop, so that the arrays stay on the GPU. Use `target update` where the host needs them.
  openacc: Put an `acc data` region around the time loop, so that the arrays stay on the GPU. Use `acc update self` where the host needs them.
  kokkos: Keep the views on the GPU, and call deep_copy to the mirror only when the host needs the result.
  julia: Keep the data as a CuArray between the kernels, and call Array on it only when the host needs the result.
assumes: What goes up is what came down. A trace shows the sizes of copies, but not their data.
tests:
  - name: two arrays go in and out for each kernel
    timeline:
      - {repeat: 10, do: [{repeat: 2, upload: 4ms, memory: pageable}, {kernel: 1ms}, {repeat: 2, download: 4ms, memory: pageable}]}
    expect: [{saving: 160ms, says: Keep the arrays on the GPU}]
  - name: one layer runs on the CPU
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 5ms}, {download: 2ms, blocking: true}, {host: 6ms}, {upload: 2ms}, {kernel: 5ms, name: head}, {sync: device}]}
    expect: [{saving: 100ms, says: then back to the GPU}]
  - name: a chain of filters
    timeline:
      - repeat: 6
        range: step
        do:
          - {do: [{upload: 2ms}, {kernel: 1ms, name: blur}, {download: 2ms, blocking: true}]}
          - {do: [{upload: 2ms}, {kernel: 1ms, name: edges}, {download: 2ms, blocking: true}]}
    expect: [{saving: 24ms}]
  - name: the chunks of a pipeline
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 16, do: [{upload: 1ms}, {kernel: 1ms}, {download: 1ms}]}, {sync: device}]}
  - name: OpenMP maps its arrays in each step
    timeline:
      - {repeat: 10, do: [{repeat: 2, upload: 4ms, memory: pageable}, {kernel: 1ms, name: nvkernel_main_F1L204_2}, {download: 4ms, memory: pageable}]}
    expect: [{saving: 120ms, says: target data}]
