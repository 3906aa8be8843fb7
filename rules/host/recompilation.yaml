id: recompilation
since: 2
title: Kernels are compiled in mid-run, again and again
why: >-
  torch.compile, jax.jit, Triton, Numba and CuPy compile anew for each shape, type or constant that they have not seen,
  and then load the result. Compilation in the first steps is warm-up, and is not counted.
when: {call: setup}
needs: [cuda, calls]
priority: 82
explains: [host-stall, slow-steps]
thresholds:
  min_gap: {default: 5ms, about: No compiler is quicker than this.}
  tuning_loads: {default: 10, about: "With this many loads for each step that has any, the compiler also tries out variants in between."}
match: |
  WITH loads AS (
    SELECT id, step, name, phase FROM calls WHERE kind = 'setup' AND regexp_matches(name, 'Load|Link')
  ), tuning AS (SELECT count(*) >= $tuning_loads * count(DISTINCT coalesce(step, 0)) AS tunes FROM loads),
  long AS MATERIALIZED (SELECT id, step, next_call, next_kind FROM gaps WHERE duration_ns >= $min_gap),
  compiling AS (
    SELECT gaps.id, loads.id AS load, loads.name
    FROM long gaps ASOF JOIN loads ON next_call <= loads.id JOIN calls ON calls.id = next_call, tuning
    -- JAX uploads its arguments before it loads. A library that is loaded lazily needs no compiler.
    WHERE tunes OR calls.phase = loads.phase AND next_kind != 'launch' AND (next_kind != 'copy' OR contains(loads.name, 'Module'))
    QUALIFY count(DISTINCT coalesce(gaps.step, gaps.id)) OVER () > 1
  )
  SELECT compiling.id, 'compilation' AS role, compiling.name AS loader, k.name AS next_kernel
  FROM compiling ASOF LEFT JOIN (SELECT call, name FROM kernels WHERE task IS DISTINCT FROM 'tuning' AND call >= (SELECT min(load) FROM compiling)) k
    ON load <= k.call
  UNION ALL SELECT id, 'trial', NULL, NULL FROM kernels WHERE task = 'tuning' AND EXISTS (SELECT 1 FROM compiling)
evidence: [compilation]
claims: [compilation, trial]
idle_cause: compiling
what_if:
  - {edit: scale, role: compilation, by: {low: 0.3, estimate: 0, high: 0}}
  - {edit: remove, role: trial}
message: >-
  {{ compilation.count | times | capitalize }}{% if steps %}, in {{ compilation.steps | number }} of {{ steps | plural('step') }}{% endif %},
  the host works for {{ compilation.mean.duration_ns | time }} and then loads new code
  {%- if compilation.loader %} with `{{ compilation.loader }}`{% endif %}: recompilation.
  {% if compilation.next_kernel %}The kernel that follows is `{{ compilation.next_kernel }}`.{% endif %}
fix:
  default: Compile each kernel once. Pass what changes as an argument, not as a constant, and pad sizes to a few fixed ones.
  pytorch: >-
    Pad the inputs to a few fixed shapes, or compile with dynamic=True. TORCH_LOGS=recompiles names what changed.
  jax: >-
    Pad the inputs to a few fixed shapes, and call jax.jit once, outside the loop, with no changing static argument.
    jax.config.update("jax_explain_cache_misses", True) names what changed.
  cupy: Create each kernel once, outside the loop, and pass what changes as an argument, not in its source.
  numba: Define the kernel once, outside the loop, and call it with the same types each time.
assumes: New shapes or constants keep coming. If the program has seen them all after a while, this is only a long warm-up.
tests:
  - name: three of sixty steps compile
    timeline:
      - repeat: 60
        range: step
        do:
          - {every: 20, do: [{host: 700ms}, {call: 1ms, name: cuModuleLoadData}, {kernel: 1ms, name: triton_poi_fused_7}]}
          - {kernel: 20ms}
          - {sync: device}
    expect: [{saving: 2.1s, says: ["`triton_poi_fused_7`", 3 of 60 steps]}]
  - name: a kernel is loaded lazily after a batch is read
    timeline:
      - {repeat: 10, range: step, do: [{host: 70ms}, {upload: 1ms}, {call: 1ms, name: cuLibraryLoadData, every: 4}, {kernel: 20ms}, {sync: device}]}
