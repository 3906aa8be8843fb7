id: small-launches
about: The GPU starves between small kernels
title: The GPU starves between small kernels{% if launch.range %} in `{{ launch.range }}`{% endif %}
why: >-
  A launch costs the host 3 to 30 us, more from Python. When kernels are shorter than that, the GPU finishes each one
  before the next arrives. Small launches that queue up behind long kernels cost nothing, and are not counted.
needs: [cuda, computing, calls]
priority: 20
thresholds:
  small: {default: 10us, about: Ten kernels in a row this short end sooner than any host can launch the next.}
  short: {default: 100us, about: Kernels up to this long count too where the GPU starves between them.}
  starved: {default: 40%, about: The idle share around a kernel from which the GPU counts as starving.}
  scalar_bytes: {default: 256B, about: An upload this small passes a parameter; it goes with the launches around it.}
  max_gap: {default: 1ms, about: Longer host work between two launches is a stall; merging them would not remove it.}
  max_dispatch: {default: 10ms, about: "The same where JAX runs operation by operation, which takes longer."}
  min_launches: {default: 50, about: Fewer launches are not worth a graph.}
  max_waits: {default: 10, about: A graph cannot hold a wait; a step with more of them would need too many graphs.}
match: |
  WITH small AS (
    SELECT id FROM operations
    WHERE kind IN ('kernel', 'memset', 'copy') AND call IS NOT NULL AND NOT in_graph AND burst_size > 1
      AND (run_ceiling_ns < $small OR (duration_ns < $short AND nearby_idle > $starved))
      AND id NOT IN (SELECT id FROM copies WHERE with_host AND (direction = 'download' OR bytes > $scalar_bytes))
  ), waits AS (
    SELECT (SELECT count(*) FROM calls WHERE blocks) > $max_waits * steps AND steps > 0 AS interrupted,
           -- The code around a read-back, such as the choice of a token, stays outside a graph.
           (SELECT count(*) FROM calls WHERE blocks AND NOT closes_step) >= greatest(steps, 1) AS reads_back,
           EXISTS (SELECT 1 FROM kernel_totals WHERE family = 'convolution' OR regexp_matches(full_name, '(?i)backward|bwd')) AS is_other_model,
           EXISTS (SELECT 1 FROM calls WHERE contains(name, 'GraphLaunch')) AS has_graphs,
           CASE WHEN framework = 'jax' AND callbacks >= $max_waits * greatest(steps, 1) THEN $max_dispatch ELSE $max_gap END AS longest_ns
    FROM run
  )
  SELECT id, 'launch' AS role, interrupted, CASE WHEN interrupted THEN 0 ELSE longest_ns END AS removed_gap_ns, longest_ns, has_graphs,
         reads_back AND NOT is_other_model AS generates,
         CASE WHEN interrupted THEN 0 WHEN reads_back THEN 2 * $small ELSE $max_gap END AS at_worst_ns
  FROM small, waits WHERE (SELECT count(*) FROM small) >= $min_launches
what_if:
  - {edit: merge, role: launch, gaps_under: {low: at_worst_ns, estimate: removed_gap_ns, high: longest_ns}}
uncertainty: 30%
message: >-
  {{ launch.count | plural('launch', 'launches') }}{% if launch.name %}, mostly of `{{ launch.name }}`,{% endif %}
  run for {{ launch.mean.duration_ns | time }} on average. The host cannot issue them that fast.
fix:
  default: >-
    Fuse them into fewer, larger kernels, or capture them once in a CUDA graph (cudaStreamBeginCapture) and call
    cudaGraphLaunch in each step.
  pytorch: >-
    {% if launch.has_graphs %}A part of the step is a CUDA graph already, and these launches lie outside it. Capture them too, or use
    larger batches.
    {% else %}Replay the step as a CUDA graph, with torch.compile(mode="reduce-overhead") or torch.cuda.graph.
    {% if launch.generates %}In `generate` of transformers, cache_implementation="static" does that.{% endif %}
    Where shapes change or the batch is small, use larger batches.{% endif %}
  cupy: >-
    Fuse the operations with cupy.fuse or an ElementwiseKernel, or capture them with Stream.begin_capture and launch
    the graph in each step.
  jax: Put the whole step in one jax.jit. Replace Python loops in it with jax.vmap or, where each round needs the last, lax.scan.
  openmp: Join neighbouring loops into one target region, and move the directive to the outer loop, with collapse.
  openacc: Join neighbouring loops into one `parallel` region, move the directive to the outer loop, with collapse, and launch with async.
  kokkos: Join neighbouring parallel_for calls into one, or replay them as a Kokkos::Graph.
  julia: Fuse the operations into one broadcast with @., or replay them with CUDA.@captured.
assumes: >-
  {% if launch.interrupted %}Only the launch calls go: the step waits for the GPU too often to be captured in a graph.
  Without those waits, the host code between the launches could go too, which is the top of the range.
  {% else %}The host code between the launches goes with them.{% endif %}
  {% if not profiler_removed %}The profiler makes each launch slower, so the gain without it will be smaller.{% endif %}
harmless: >-
  {% if launch.count >= 500 %}{{ launch.count | number }} launches are small, but the GPU hardly waits for them.{% endif %}
tests:
  - name: a thousand tiny kernels in each step
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 1000, kernel: 2us, name: tick}, {kernel: 5ms}, {sync: device}]}
    expect: [{saving: 16.7ms, kernel: tick}]
  - name: short kernels from a slow interpreter
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 200, do: [{host: 55us}, {kernel: 20us}]}, {sync: device}]}
    expect: [{saving: 32ms}]
  - name: scalars uploaded between the kernels
    timeline:
      - {repeat: 40, do: [{repeat: 3, do: [{host: 45us}, {kernel: 3us}]}, {host: 95us}, {upload: 1us, bytes: 4}]}
    expect: [{saving: 9.6ms}]
  - name: waits keep the step out of a graph
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 20, do: [{repeat: 21, do: [{host: 15us}, {kernel: 2us}]}, {sync: device}]}]}
    expect: [{saving: 8ms, high: 31ms, says: too often to be captured}]
  - name: queued behind a long kernel
    timeline:
      - {repeat: 4, range: step, do: [{kernel: 100ms}, {repeat: 200, kernel: 2us}, {sync: device}]}
    harmless: hardly waits
  - name: the host's time goes to long work between launches
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 50, do: [{host: 2ms}, {kernel: 2us}]}, {sync: device}]}
  - name: JAX outside jit
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 30, do: [{host: 2ms}, {kernel: 20us, name: loop_add_fusion}, {call: 2us, name: cuLaunchHostFunc}]}]}
    expect: [{saving: 356ms, says: jax.jit}]
  - name: a graph
    timeline:
      - {repeat: 100, do: [{graph: 2ms}, {sync: device}]}
