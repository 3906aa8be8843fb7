id: alloc-in-loop
title: Memory is allocated in the loop
why: >-
  cudaMalloc and cudaFree go to the driver and take from 50 us to many milliseconds, and a free first waits for the whole
  GPU. Allocations at start-up are not counted.
when: {call: [alloc, free]}
needs: [cuda, computing, calls]
priority: 45
thresholds:
  min_rounds: {default: 2, about: How often an allocation must follow a free for this to be a loop. Allocating in most steps is one too.}
  without_steps: {default: 3, about: How many times as many it takes where no step repeats.}
  outlier: {default: 100, about: A call this many times the median that does not recur in most steps starts the driver or loads code.}
  usual: {default: 100us, about: The median is taken to be at least this.}
match: |
  WITH managing AS (
    SELECT id, kind, step, duration_ns - waited_ns AS own_ns, lag(kind) OVER (ORDER BY id) AS previous_kind,
           own_ns > $outlier * greatest(median(own_ns) OVER (PARTITION BY name), $usual) AS stands_out
    FROM calls WHERE kind IN ('alloc', 'free') AND NOT contains(name, 'Async')
  )
  SELECT id, 'call' AS role, own_ns, own_ns AS weight FROM managing
  WHERE (SELECT count(*) FROM managing WHERE kind = 'alloc' AND previous_kind = 'free')
        >= (SELECT $min_rounds * CASE WHEN steps > 0 THEN 1 ELSE $without_steps END FROM run)
     OR (SELECT count(DISTINCT step) FROM managing) > (SELECT greatest(steps / 2, $min_rounds) FROM run)
  QUALIFY NOT stands_out OR count(DISTINCT step) FILTER (stands_out) OVER () > (SELECT steps / 2 FROM run)
what_if:
  - {edit: remove, role: call, only: [estimate, high]}
  - {edit: scale, role: call, by: 0, only: [low]}
uncertainty: 30%
message: >-
  {{ call.count | plural('call') }} that allocate or free{% if call.name %}, mostly `{{ call.name }}`,{% endif %} take
  {{ call.mean.own_ns | time }} each, not counting their waits for the GPU.
  {% if call.function %}They come from `{{ call.function }}`.{% endif %}
fix:
  default: >-
    Allocate the buffers once, before the loop. If their sizes change, use cudaMallocAsync with a high
    cudaMemPoolAttrReleaseThreshold. Give Thrust and CUB their temporary storage.
  pytorch: >-
    Remove torch.cuda.empty_cache() from the loop. If there is none, the allocator is short of memory: use a smaller
    batch, or PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.
  cupy: Leave CuPy's memory pool on, and remove free_all_blocks() from the loop.
  openmp: Map these arrays once, with `target enter data` before the loop.
  openacc: Create these arrays once, with `acc enter data create` before the loop.
  kokkos: Create the views once, outside the loop.
  julia: Allocate the arrays once, and write into them with .= and the functions that end in !.
assumes: The buffers fit in memory while they are kept.
tests:
  - name: scratch memory for each kernel
    timeline:
      - {repeat: 20, range: step, do: [{call: 100us, name: cudaMalloc}, {kernel: 1ms}, {call: 300us, name: cudaFree}]}
    expect: [{saving: 8.1ms, says: cudaFree}]
  - name: allocated at the start and freed at the end
    timeline:
      - {repeat: 10, call: 15ms, name: cudaMalloc}
      - {repeat: 20, kernel: 1ms}
      - {repeat: 10, call: 1ms, name: cudaFree}
    window: all
  - name: never freed
    timeline:
      - {repeat: 12, do: [{call: 2ms, name: cudaMalloc}, {kernel: 1ms}, {sync: device}]}
    expect: [{saving: 24ms}]
  - name: from a pool
    timeline:
      - {repeat: 20, range: step, do: [{call: 3us, name: cudaMallocAsync}, {kernel: 20us}, {call: 3us, name: cudaFreeAsync}, {sync: stream}]}
  - name: the first free starts the driver
    timeline:
      - {call: 6s, name: cudaFree}
      - {repeat: 20, do: [{call: 100us, name: cudaMalloc}, {kernel: 1ms}, {call: 300us, name: cudaFree}]}
    window: all
    expect: []
