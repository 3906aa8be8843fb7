view: code_loads
about: The calls that load GPU code, each with the host work before it that made the code.
thresholds:
  min_gap: {default: 5ms, about: No compiler is quicker than this.}
  tuning_loads: {default: 10, about: "With this many loads for each step that has any, the compiler also tries out variants in between."}
sql: |
  WITH loads AS (SELECT id, step, name, phase FROM calls WHERE kind = 'setup' AND regexp_matches(name, 'Load|Link')),
  tuning AS (SELECT count(*) >= $tuning_loads * count(DISTINCT coalesce(step, 0)) AS tunes FROM loads),
  compiling AS (
    SELECT gaps.id, gaps.step, gaps.duration_ns, loads.id AS load, loads.name AS loader
    FROM (SELECT id, step, duration_ns, next_call, next_kind FROM gaps WHERE duration_ns >= $min_gap) gaps
    ASOF JOIN loads ON next_call <= loads.id JOIN calls ON calls.id = next_call, tuning
    -- JAX uploads its arguments before it loads. A library that is loaded lazily needs no compiler.
    WHERE tunes OR calls.phase = loads.phase AND next_kind != 'launch' AND (next_kind != 'copy' OR contains(loads.name, 'Module'))
  ), launches AS (
    SELECT call, name, call > min(call) OVER (PARTITION BY name) AS ran_before FROM kernels
    WHERE task IS DISTINCT FROM 'tuning' AND EXISTS (FROM compiling)
  )
  SELECT id, step, duration_ns, loader, name AS next_kernel, ran_before FROM compiling ASOF LEFT JOIN launches ON load <= call
columns:
  id: The gap, with its `step` and `duration_ns`.
  loader: The name of the call that loads the code.
  next_kernel: The first kernel after that.
  ran_before: A kernel of that name had run earlier.
