id: sync-stall
about: Syncs and read-backs drain the GPU
title: >-
  {% if sync.purpose == 'read' %}Reading values back stalls{% elif sync.purpose == 'upload' %}Blocking uploads stall
  {% else %}Synchronizing stalls{% endif %} the GPU{% if sync.range %} in `{{ sync.range }}`{% endif %}
why: >-
  A sync drains the GPU's queue, and the GPU then idles until the host has launched more. Only that idle time is lost:
  the wait itself, while the GPU is busy, costs nothing.
needs: [cuda, computing, calls]
priority: 35
thresholds:
  scalar_bytes: {default: 256B, about: A download this small reads a value back.}
  large_bytes: {default: 64KiB, about: The wait for a larger copy belongs to the rules about copies.}
  max_gap: {default: 1ms, about: Longer host work after a sync probably needs its result; that is a host stall.}
match: |
  WITH waits AS (
    SELECT calls.id, calls.name, calls.step, closes_step, next_gap_ns, idle_ns, calls.operator, calls.start_ns + waited_ns AS drained_ns,
           calls.end_ns + least(next_gap_ns, $max_gap) AS resumed_ns, copies.call AS copy_call, bytes, direction = 'upload' AS uploads,
           coalesce(calls.function, copies.function) AS function,
           coalesce(direction = 'download' AND bytes <= $scalar_bytes, false) AS reads_value,
           (calls.kind = 'sync' OR reads_value) AND phase NOT IN (SELECT phase FROM calls WHERE kind = 'mpi') AS may_go
    FROM calls LEFT JOIN copies ON copies.id = calls.waits_for AND with_host
    WHERE blocks AND calls.kind IN ('sync', 'copy') AND coalesce(bytes, 0) <= $large_bytes
      AND coalesce(waits_for, -1) NOT IN (SELECT id FROM comms WHERE 2 * wait_ns > duration_ns)  -- That waits for a rank.
  ), graphs AS (
    SELECT DISTINCT coalesce(step, -1) AS step FROM operations WHERE kind = 'graph'
  ), judged AS (
    SELECT id, name, bytes, uploads, reads_value, operator, function, drained_ns, resumed_ns, idle_ns,
           may_go
           -- A step's closing sync stays. An inferred step of one or two launches is a sync after each launch.
           AND (reads_value OR NOT closes_step OR step IN (SELECT step FROM steps, run WHERE NOT steps_marked AND operations <= 2)
                AND step NOT IN (SELECT step FROM graphs))
           AND (next_gap_ns < $max_gap
                OR (bytes IS NULL AND (SELECT count(*) FROM waits) >= 4 * (SELECT greatest(steps, 1) FROM run))) AS avoidable
    FROM waits
  )
  SELECT id, CASE WHEN avoidable THEN 'sync' ELSE 'needed' END AS role, operator, function, 'GPU idle after ' || name AS label,
         drained_ns AS start_ns, resumed_ns AS end_ns, resumed_ns - drained_ns AS weight, idle_ns,
         CASE WHEN reads_value THEN 'read' WHEN uploads THEN 'upload' ELSE 'sync' END AS purpose,
         CASE WHEN reads_value THEN bytes END AS bytes
  FROM judged
  UNION ALL BY NAME
  SELECT copy_call AS id, 'read' AS role  -- DISTINCT is quicker without the text.
  FROM (SELECT DISTINCT copy_call FROM waits WHERE reads_value AND may_go AND next_gap_ns < $max_gap AND copy_call != id)
evidence: [sync]
what_if:
  - {edit: remove, role: sync, only: [estimate, high]}
  - {edit: remove, role: read, only: [estimate, high]}
  - {edit: merge, role: sync, gaps_under: $max_gap, only: [estimate, high]}
  - {edit: merge, role: read, gaps_under: $max_gap, only: [estimate, high]}
  - {edit: unblock, role: sync, only: [low]}
uncertainty: 30%
message: >-
  The host waits for the GPU {{ sync.count | times }}{% if sync.name %} in `{{ sync.name }}`{% endif %}
  {%- if sync.operator %}, called by `{{ sync.operator }}`{% endif %}
  {%- if sync.purpose == 'read' %}, to read back {{ sync.mean.bytes | size }} at a time
  {%- elif sync.purpose == 'upload' %}, after a small upload{% endif %}. Each time the GPU runs dry and waits for the
  next launch.
  {% if sync.function %}The calls come from `{{ sync.function }}`.{% endif %}
fix:
  default: >-
    {% if sync.purpose == 'read' %}Keep the values on the GPU and let kernels read them there. If the host needs them, as
    for a convergence test, read them in one copy, or only every few iterations.
    {% else %}Remove the syncs between launches: a stream already runs its work in order. Wait once, where the host
    needs a result.{% endif %}
  pytorch: >-
    {% if sync.purpose == 'read' %}Avoid .item(), .cpu(), float() and `if tensor:` in the loop. Keep the values on the
    GPU, and read them together with one torch.stack(...).tolist() every few steps.
    {% elif sync.purpose == 'upload' %}Moving a host tensor with .to() or .cuda() waits for the whole stream. Create it
    on the GPU or keep it there, or pin it and pass non_blocking=True.
    {% else %}Remove torch.cuda.synchronize() from the loop, and time with torch.cuda.Event. Check that
    CUDA_LAUNCH_BLOCKING is not set.{% endif %}
  cupy: >-
    Avoid float(), .get(), `if array:` and synchronize() in the loop. Keep the values as CuPy arrays, and read them only
    every few iterations.
  jax: Avoid float(), print and block_until_ready() in the loop. Keep the values as arrays, and read them every few steps.
  openmp: Add nowait and depend to the target regions, and one taskwait where the host needs a result. Keep reduction variables mapped on the GPU.
  openacc: Put the kernels on one async queue, with one `acc wait` where the host needs a result. Keep reduction variables in a data region.
  kokkos: Remove Kokkos::fence from the loop, and let parallel_reduce write to a view on the GPU. Profiling tools add a fence to each kernel.
  julia: Remove synchronize() and CUDA.@sync from the loop, and keep scalars in a CuArray until the host needs them.
assumes: The host does not need these results in order to know what to launch next.
harmless: >-
  {% if sync.share + needed.share > 0.2 and 5 * (sync.idle_ns + needed.idle_ns) < sync.duration_ns + needed.duration_ns %}
  The host spends {{ (sync.share + needed.share) | percent }} of the time in {{ (sync.count + needed.count) | plural('blocking call') }},
  but the GPU is busy meanwhile.{% endif %}
tests:
  - name: a sync after each launch
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 50, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}]}
    expect: [{saving: 25ms, says: Synchronizing}]
  - name: the same without step marks
    timeline:
      - {repeat: 200, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}
    expect: [{saving: 25ms}]
  - name: a value read back for each parameter, with its call site
    timeline:
      - repeat: 4
        range: step
        do:
          - {kernel: 5ms}
          - {repeat: 100, range: log, do: [{download: 2us, bytes: 4, function: log_norms}, {sync: stream}, {host: 10us}]}
    expect: [{saving: 8ms, range: log, says: [Reading values back stalls, "`log_norms`"]}]
  - name: a host tensor moved in the middle of each layer
    timeline:
      - repeat: 8
        range: step
        do: [{kernel: 2ms}, {upload: 2us, bytes: 4KiB, memory: pageable}, {sync: stream}, {host: 500us}, {kernel: 2ms}, {sync: device}]
    expect: [{saving: 4ms, says: Blocking uploads}]
  - name: long waits for a busy GPU
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 4, do: [{kernel: 6ms}, {sync: device}]}]}
    harmless: the GPU is busy meanwhile
  - name: the host needs the result for long work
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 5ms}, {download: 2us, bytes: 4, blocking: true}, {host: 5ms}]}
