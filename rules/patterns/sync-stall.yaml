id: sync-stall
explains: [sync-overhead, launch-overhead, host-code]
about: Syncs drain the GPU
title: Synchronizing stalls the GPU{% if sync.throughout.range %} in `{{ sync.throughout.range }}`{% endif %}
why: >-
  A sync drains the GPU's queue, and the GPU then idles until the host has launched more. Only that idle time is lost:
  the wait itself, while the GPU is busy, costs nothing.
needs: [cuda, computing, calls]
thresholds:
  large_bytes: {default: 64KiB, about: The wait for a larger copy belongs to the rules about copies.}
match: |
  -- A host that waits for a loader or another thread in most steps would only wait longer without its syncs.
  WITH pace AS (
    SELECT 2 * count(DISTINCT step) > (SELECT greatest(steps, 2) FROM run) AS is_paced FROM host_stalls WHERE role = 'stall' AND work IN ('thread', 'workers')
  ), waits AS (
    SELECT id, name, operator, innermost_operator, function, purpose, bytes, copy_call, idle_ns, drained_ns, end_ns + least(next_gap_ns, $max_gap) AS resumed_ns,
           -- Samples give a stack to only some of the waits, and those stand for the others.
           CASE WHEN avg((library IS NOT NULL)::INT) FILTER (has_stack) OVER alike > 0.5 OR 2 * count(library) OVER alike > count(*) OVER alike
                THEN mode(library) OVER alike END AS inside,
           NOT is_paced AND reason IS NULL AND (l.id IS NULL OR library IS NOT DISTINCT FROM inside) AS can_go, has_stack AS is_placed
    FROM host_waits LEFT JOIN needed_waits USING (id) LEFT JOIN library_waits l USING (id), pace
    WHERE coalesce(bytes, 0) <= $large_bytes AND is_large_by_time IS NOT TRUE
    WINDOW alike AS (PARTITION BY purpose, reason IS NULL)
  )
  SELECT id, CASE WHEN can_go THEN 'sync' ELSE 'needed' END AS role, purpose, operator, innermost_operator, function, bytes, idle_ns, inside, is_placed,
         id IN (SELECT id FROM calls WHERE blocks AND pass = 'backward') AS in_backward,
         -- Reads with no kernel between them, or as many for each sample, take the elements of a result that was there all along.
         count(*) OVER () / all_samples AS per_sample, count(*) OVER () > 4 * all_kernels OR coalesce(per_sample >= 1 AND per_sample % 1 < 0.05, false) AS by_element,
         'GPU idle after ' || name AS label, drained_ns AS start_ns, resumed_ns AS end_ns, resumed_ns - drained_ns AS weight
  FROM waits, (SELECT nullif(sum(samples), 0) AS all_samples FROM steps), (SELECT count(*) AS all_kernels FROM kernels)
  UNION ALL BY NAME
  SELECT DISTINCT copy_call AS id, 'read' AS role, purpose FROM waits WHERE purpose = 'read' AND can_go AND copy_call != id
evidence: [sync]
what_if:
  - {edit: remove, role: sync, only: [estimate, high]}
  - {edit: remove, role: read, only: [estimate, high]}
  - {edit: merge, role: sync, gaps_under: $max_gap, only: [estimate, high]}
  - {edit: merge, role: read, gaps_under: $max_gap, only: [estimate, high]}
  - {edit: unblock, role: sync, only: [low]}
uncertainty: 30%
message: >-
  The host waits for the GPU {{ sync.how_often }}{% if sync.name %}, {{ 'mostly' if sync.count > 1 else '' }} in {{ sync.counted.name }}{% endif %}
  {%- if sync.innermost_operator %}, called by `{{ sync.innermost_operator }}`{% endif %}
  {%- if sync.operator and sync.operator != sync.innermost_operator %} within `{{ sync.operator }}`{% endif %}. Each time the GPU runs dry and waits for the next launch.
  {% if sync.inside %}{{ 'Most of the waits are' if sync.count > 1 else 'The wait is' }} a library's, in `{{ sync.inside }}`.{% endif %}
fix:
  default:
    # Waits for copies have remedies in read-back and blocking-upload. A library's wait is not the user's to remove.
    - &stays {if: sync.inside or sync.operator or sync.purpose != 'sync', do: ""}
    - {if: streams_in_use > 1, do: "Remove the syncs between launches, and order the streams with cudaStreamWaitEvent. Wait once, where the host needs a result."}
    - do: "Remove the syncs between launches: a stream already runs its work in order. Wait once, where the host needs a result."
      recipe: cuda-wait-once
  server: {do: ""}
  jax: {do: ""}  # block_until_ready() makes no such call, so these are XLA's own.
  hf_trainer:
    - {if: program.trainer and not sync.is_placed, do: ""}  # The wait may be the Trainer's own.
  pytorch:
    - *stays
    - {if: sync.in_backward, do: "Remove the syncs after launches, as a stream runs its work in order. Some are in the backward pass, so look in your extensions and hooks too."}
    - Remove torch.cuda.synchronize() from the loop, and any such wait from your own extensions.
  cupy: [*stays, Remove synchronize() from the loop.]
  numba: [*stays, Remove cuda.synchronize() from the loop.]
  openmp: [*stays, "Add nowait and depend to the target regions, and one taskwait where the host needs a result."]
  openacc: [*stays, "Put the kernels on one async queue, with one `acc wait` where the host needs a result."]
  kokkos: [*stays, Remove Kokkos::fence from the loop. Profiling tools add a fence to each kernel.]
  julia: [*stays, Remove synchronize() and CUDA.@sync from the loop.]
risk: Host timers then measure only the launches, and whatever the host or another stream reads must still be waited for.
assumes: The trace does not show why the program waits. A sync that times a benchmark, or whose result the host needs, has to stay.
harmless: >-
  {% if sync.share + needed.share > 0.2 and 5 * (sync.idle_ns + needed.idle_ns) < sync.duration_ns + needed.duration_ns %}
  The host spends {{ (sync.share + needed.share) | percent }} of the time in blocking calls, but the GPU is busy meanwhile.{% endif %}
tests:
  - name: a sync after each launch
    timeline: &first
      - {repeat: 4, range: step, do: [{repeat: 50, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}]}
    expect: [{saving: 25ms, says: Synchronizing}]
  - name: the same without step marks
    timeline:
      - {repeat: 200, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}
    expect: [{saving: 25ms}]
  - name: another thread sets the pace
    timeline:
      - {repeat: 4, range: step, do: [{host: 20ms, os_call: sem_timedwait}, {repeat: 50, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}]}
  - name: long waits for a busy GPU
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 4, do: [{kernel: 6ms}, {sync: device}]}]}
    harmless: the GPU is busy meanwhile
  - name: the host needs the result for long work
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 5ms}, {download: 2us, bytes: 4, blocking: true}, {host: 5ms}]}
  - name: the sync that ends a step
    timeline:
      - {repeat: 40, range: step, do: [{host: 120us}, {kernel: 230us}, {sync: device}]}
  - name: the sync after each graph
    timeline:
      - {repeat: 40, do: [{host: 120us}, {graph: 230us}, {sync: device}]}
  - name: MPI sends the result
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 20, do: [{kernel: 230us}, {sync: device}, {host: 100us}, {mpi: 20us}]}]}
  - name: the host touches unified memory
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 20, do: [{kernel: 230us}, {sync: device}, {migrate: 200us}]}]}
  - name: the wait for a large copy
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 20, do: [{upload: 200us}, {sync: stream}, {host: 100us}, {kernel: 230us}]}]}
  - name: each launch is timed with events
    timeline:
      - {repeat: 200, do: [{host: 120us}, {kernel: 230us}, {sync: device}, {call: 1us, name: cudaEventElapsedTime}]}
  - name: a library waits
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 50, do: [{host: 120us}, {kernel: 230us}, {sync: device, operator: "fbgemm::permute"}]}]}
    expect: [{says: "a library's, in `fbgemm::permute`", never_says: Remove}]
  - name: the waits around one measured pass
    timeline: [{kernel: 1ms}, {sync: device}, {host: 500us}, {kernel: 1ms}, {sync: device}]
    window: all
  - name: an operator waits inside another
    timeline:
      - repeat: 4
        range: step
        do: [{repeat: 50, do: [{host: 120us}, {kernel: 230us}, {operator: "aten::matmul", do: [{host: 2us}, {sync: stream, operator: "aten::_coalesce"}, {host: 2us}]}]}]
    expect: [{says: ["called by `aten::_coalesce` within `aten::matmul`", To see which code]}]
  - name: in a Trainer, a wait without a stack may be the library's
    program: [{kind: trainer, name: transformers, at: [train.py, 41, main], bf16: true}]
    timeline: *first
    expect: [{never_says: Remove}]
