id: autotuning
since: 2
title: cuDNN tries out its algorithms again and again in mid-run
why: >-
  In benchmark mode, each convolution is timed with every algorithm when its input has a shape that is new. With shapes
  that keep changing, that never pays back. Tuning in the first steps is warm-up, and is not counted.
when: {family: convolution, call: sync}
needs: [kernels, calls]
priority: 85
explains: [sync-stall, host-stall, alloc-in-loop]
thresholds:
  reach: {default: 60, about: The most calls from one timed trial to the next.}
  min_trials: {default: 20, about: Fewer timed runs are the program's own measurements.}
  min_variety: {default: 5, about: The different convolution kernels that the trials must have.}
match: |
  WITH timings AS (
    SELECT id, step, lag(id) OVER (ORDER BY id) AS previous FROM calls WHERE ends_with(name, 'EventSynchronize')
  ), inside AS (
    SELECT unnest(range(previous + 1, id + 1)) AS id FROM timings WHERE id - previous <= $reach
  ), tried AS (
    SELECT count(DISTINCT full_name) FILTER (family = 'convolution') >= $min_variety
           AND count(*) FILTER (family = 'convolution') <= 4 * (SELECT count(*) FROM timings)
           AND (SELECT count(*) FROM timings) >= $min_trials AS tunes
    FROM kernels WHERE call IN (SELECT id FROM inside)
  ), trials AS (SELECT id FROM inside, tried WHERE tunes)
  SELECT id, 'call' AS role FROM trials
  UNION ALL SELECT id, 'trial' FROM operations WHERE call IN (SELECT id FROM trials)
  UNION ALL SELECT id, 'planning' FROM gaps, tried
  WHERE tunes AND (next_call IN (SELECT id FROM trials) OR next_kind = 'setup' AND step IN (SELECT step FROM timings))
evidence: [trial, planning]
claims: [call, trial, planning]
idle_cause: tuning
what_if:
  - {edit: remove, role: call}
  - {edit: scale, role: planning, by: {low: 0.5, estimate: 0, high: 0}}
uncertainty: 15%
message: >-
  In {{ trial.steps | number }} of {{ steps | plural('step') }}, convolutions are run and timed one by one: autotuning. The trials
  take {{ trial.share | percent }} of the time, and preparing them {{ planning.share | percent }}.
fix:
  default: Choose the algorithms by cuDNN's heuristics in place of cudnnFind, or pad the inputs to a few fixed shapes.
  pytorch: Set torch.backends.cudnn.benchmark = False, or pad the inputs to a few fixed shapes.
assumes: The algorithms that cuDNN picks without trials are nearly as fast.
tests:
  - name: trials in each step
    timeline:
      - repeat: 6
        range: step
        do:
          - {do: [{kernel: 1ms, name: a_fprop}, {record: end}, {sync: event, name: end}]}
          - {do: [{kernel: 1ms, name: b_fprop}, {record: end}, {sync: event, name: end}]}
          - {do: [{kernel: 1ms, name: c_fprop}, {record: end}, {sync: event, name: end}]}
          - {do: [{kernel: 1ms, name: d_fprop}, {record: end}, {sync: event, name: end}]}
          - {do: [{kernel: 1ms, name: e_fprop}, {record: end}, {sync: event, name: end}]}
          - {do: [{kernel: 1ms, name: f_fprop}, {record: end}, {sync: event, name: end}]}
          - {repeat: 70, kernel: 100us, name: a_fprop}
          - {sync: device}
    expect: [{saving: 30ms, says: autotuning}]
  - name: the program times its own steps
    timeline:
      - {repeat: 30, range: step, do: [{repeat: 10, kernel: 1ms, name: a_fprop}, {record: end}, {sync: event, name: end}]}
