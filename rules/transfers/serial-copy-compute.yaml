id: serial-copy-compute
about: Uploads, kernels and downloads take turns
title: >-
  {% if upload.count and download.count %}Uploads, kernels and downloads
  {% elif upload.count %}Uploads and kernels{% else %}Kernels and downloads{% endif %} take turns
why: >-
  A GPU can upload, compute and download at once, but only if the work is on different streams, the host memory is
  pinned and the host does not wait in between. Ignore this where each chunk needs the result of the one before.
when: {direction: [upload, download]}
needs: [copies, computing, calls]
priority: 40
thresholds:
  min_bytes: {default: 64KiB, about: Smaller copies are bound by latency; overlapping them gains nothing.}
  min_chunks: {default: 3, about: "Fewer copies than this are set-up and result, not a pipeline."}
match: |
  WITH large AS (
    -- The first and the last copy of a pipeline run alone too, so most copies must.
    SELECT id, call, device, direction, memory, bytes, pinned_ns, 2 * overlapped_ns < duration_ns AS is_alone FROM copies
    WHERE with_host AND bytes > $min_bytes AND NOT in_graph
    QUALIFY avg(is_alone::INT) OVER (PARTITION BY device, direction) > 0.5
  ), alone AS (
    SELECT large.id, call, device, direction, memory, bytes, pinned_ns, phase
    FROM large JOIN calls ON calls.id = large.call WHERE is_alone
  ), directions AS (
    SELECT device, direction, count(DISTINCT phase) AS chunks, bool_and(memory = 'pinned') AS pinned
    FROM alone GROUP BY ALL HAVING chunks >= $min_chunks
  ), loops AS (
    SELECT device, count(*) = 2 AS two_way, bool_and(pinned) AS pinned,
           min(chunks) >= 1.5 * greatest(steps, 1) AS several_a_step, steps_marked
    FROM directions, run GROUP BY device, steps, steps_marked
  ), chain AS (
    -- With one chunk in a step, the pipeline has to run across steps. Where the program marks such steps and
    -- their memory is pageable, pinning it is the whole advice, and pageable-copy gives that.
    SELECT alone.id, call, device, direction, memory, bytes, pinned_ns, phase, two_way,
           two_way AND NOT several_a_step AS across_steps
    FROM alone JOIN directions USING (device, direction) JOIN loops USING (device)
    WHERE loops.pinned OR (two_way AND (several_a_step OR NOT steps_marked))
  )
  SELECT id, CASE WHEN direction = 'upload' THEN 'upload' ELSE 'download' END AS role,
         bytes, pinned_ns, (memory = 'pageable')::INT AS pageable,
         CASE WHEN two_way THEN 1.05 ELSE 1 END AS slower  -- Copies in both directions slow each other a little.
  FROM chain
  UNION ALL
  SELECT calls.id, 'wait', NULL, NULL, NULL, NULL
  FROM calls JOIN (SELECT phase, bool_or(across_steps) AS across_steps FROM chain GROUP BY phase) USING (phase)
  WHERE blocks AND kind IN ('sync', 'copy') AND (across_steps OR NOT closes_step)
  UNION ALL
  SELECT call, 'staging', NULL, NULL, NULL, NULL FROM chain WHERE memory = 'pageable'
evidence: [upload, download]
what_if:
  - {edit: scale, role: upload, to: pinned_ns}
  - {edit: scale, role: download, to: pinned_ns}
  - {edit: scale, role: staging, by: 0.1}
  - {edit: scale, role: upload, by: {low: 1.5, estimate: slower, high: 1}}
  - {edit: scale, role: download, by: {low: 1.5, estimate: slower, high: 1}}
  - {edit: unblock, role: wait}
  - {edit: overlap, role: upload, with: previous}
  - {edit: overlap, role: download, with: next}
uncertainty: 15%
message: >-
  {{ (upload.count + download.count) | plural('copy', 'copies') }} move {{ (upload.bytes + download.bytes) | size }}
  while no kernel runs, for {{ (upload.share + download.share) | percent }} of the time.
  {% if upload.pageable or download.pageable %}Their host memory is pageable.{% endif %}
  {% if wait.count %}The host also waits for the GPU {{ wait.count | times }} in between.{% endif %}
fix:
  default: >-
    {% if upload.pageable or download.pageable %}Allocate the host buffers with cudaMallocHost.{% endif %}
    Give the chunks three or more streams in turn, each with its own device buffer, copy with cudaMemcpyAsync, and
    wait once at the end.
  pytorch: >-
    Copy the next batch on a side torch.cuda.Stream, from pinned memory and with non_blocking=True, while this one
    computes. Copy results into pinned tensors in the same way, and synchronize once at the end.
  cupy: >-
    Keep the host arrays in cupyx.empty_pinned memory, give the chunks three or more cupy.cuda.Stream objects in turn,
    copy with `set` and `get(out=..., blocking=False)`, and synchronize once at the end.
  jax: >-
    Call jax.device_put for the next batch before this one is used, start downloads with `copy_to_host_async()`, and
    read the results a step later.
  openmp: Keep what does not change on the GPU with a `target data` region. Give independent chunks their own `target update` and `target`, with nowait and depend.
  openacc: Keep what does not change on the GPU with an `acc data` region. Give independent chunks their own async queues, and wait once at the end.
  kokkos: Give the chunks three or more execution space instances from partition_space, pass those to deep_copy and the policies, and fence once.
  julia: Give each chunk a task of its own with @async, which has its own stream, and pin the host arrays with CUDA.pin.
assumes: The chunks do not depend on each other. A trace shows their order, but not their data.
tests:
  - name: equal thirds on one stream
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 16, do: [{upload: 1ms}, {kernel: 1ms}, {download: 1ms}]}, {sync: device}]}
    expect: [{saving: 117ms, says: "Uploads, kernels and downloads take turns"}]
  - name: blocking copies and no step marks
    timeline:
      - {repeat: 32, do: [{upload: 1ms, blocking: true}, {kernel: 2ms}, {download: 1ms, blocking: true}]}
    expect: [{saving: 62ms}]
  - name: a wait after each chunk, from pageable memory
    timeline:
      - repeat: 4
        range: step
        do:
          - repeat: 8
            do:
              - {upload: 4ms, bytes: 53.5MB, memory: pageable}
              - {kernel: 2ms}
              - {download: 4ms, bytes: 53.5MB, memory: pageable}
              - {sync: stream}
    expect: [{saving: 248ms, says: cudaMallocHost}]
  - name: already a pipeline
    timeline:
      - repeat: 8
        do:
          - {upload: 1ms, stream: 1}
          - {kernel: 1ms, stream: 2}
          - {download: 1ms, stream: 3}
          - {sync: device}
  - name: one upload, many kernels, one download
    timeline: [{upload: 20ms}, {repeat: 20, kernel: 1ms}, {download: 20ms}, {sync: device}]
  - name: one pageable round trip in each marked step
    timeline:
      - {repeat: 8, range: step, do: [{upload: 4ms, memory: pageable, bytes: 50MB}, {kernel: 2ms}, {download: 4ms, memory: pageable, bytes: 50MB}]}
