id: autotuning
explains: [kernel-time, sync-overhead, launch-overhead, host-code, runtime-calls]
title: cuDNN tries out its algorithms again and again in mid-run
why: >-
  In benchmark mode, each convolution is timed with every algorithm when its input has a shape that is new. With shapes
  that keep changing, that never pays back. Tuning in the first steps is warm-up, and is not counted.
when: {family: convolution, call: sync}
needs: [kernels, calls, steps]
thresholds:
  min_trials: {default: 20, about: Fewer timed runs are the program's own measurements.}
  min_variety: {default: 5, about: The different convolution kernels that the trials must have.}
match: |
  WITH tried AS (
    -- A timed run holds one convolution, which has a few kernels at most.
    SELECT count(DISTINCT full_name) >= $min_variety AND count(*) <= 4 * (SELECT count(DISTINCT wait) FROM timed_runs)
           AND (SELECT count(DISTINCT wait) FROM timed_runs) >= $min_trials AS tunes
    FROM kernels WHERE family = 'convolution' AND call IN (SELECT id FROM timed_runs)
  ), trials AS (SELECT id, step FROM timed_runs, tried WHERE tunes)
  SELECT id, 'call' AS role FROM trials
  UNION ALL SELECT id, 'trial' FROM operations WHERE call IN (SELECT id FROM trials)
  UNION ALL SELECT id, 'planning' FROM gaps WHERE next_call IN (SELECT id FROM trials) OR next_kind = 'setup' AND step IN (SELECT step FROM trials)
evidence: [trial, planning]
what_if:
  - {edit: remove, role: call}
  - {edit: scale, role: planning, by: {low: 0.5, estimate: 0, high: 0}}
uncertainty: 15%
message: >-
  In {{ trial.steps | number }} of {{ steps | plural('step') }}, convolutions are run and timed one by one: autotuning. The trials
  take {{ trial.share | percent }} of the time, and preparing them {{ planning.share | percent }}.
certainty: "{{ 'seen' if 2 * trial.steps > steps and program.setting.cudnn_benchmark != 0 else 'likely' }}"
fix:
  default: Choose the algorithms by cuDNN's heuristics in place of cudnnFind, or pad the inputs to a few fixed shapes.
  lightning:
    if: program.setting.cudnn_benchmark
    do: Pass benchmark=False to the Trainer{{ program.trainer.line | at }}, or pad the inputs to a few fixed shapes.
    at: program.trainer.line
    change: cudnn-benchmark=off
  pytorch:
    do: Set torch.backends.cudnn.benchmark = False, or pad the inputs to a few fixed shapes.
    replaces: {cudnn.benchmark: "True"}
    change: cudnn-benchmark=off
risk: Without trials cuDNN may pick slower algorithms. Padding must be masked out of the loss.
assumes: The trials end if the program has only a few shapes, which a recording of later steps shows. The algorithms that cuDNN picks without them are taken to be as fast.
tests:
  - name: trials in each step
    timeline: &trials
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
  - name: Lightning turns it on
    program: [{kind: trainer, name: lightning, at: [train.py, 41, main], devices: 1}, {kind: setting, name: torch, cudnn_benchmark: true}]
    timeline: *trials
    expect: [{says: "benchmark=False to the Trainer at train.py:41"}]
