id: slow-steps
about: A few steps take much longer than the rest
title: "{{ slow.steps | number }} of {{ steps | plural('step') }} {{ 'takes' if slow.steps == 1 else 'take' }} much longer than the rest"
why: >-
  Work that comes only now and then, such as a checkpoint or a garbage collection, hides in an average. Steps that run
  other kernels, as an evaluation does, are a phase, and are held against their like. Ignore this where steps differ in size by design.
needs: [steps]
priority: 0
thresholds:
  min_ratio: {default: 1.5, about: A slow step takes at least this many times the median.}
  min_deviations: {default: 6, about: "It is also this many median absolute deviations above it, so steps that always vary do not count."}
  min_extra: {default: 1ms, about: Shorter delays are the operating system's. Inferred steps this short are an inner loop.}
  min_steps: {default: 5, about: With fewer steps none is typical.}
match: |
  SELECT id, 'slow' AS role, duration_ns - usual_ns AS weight, usual_ns, culprit_name AS name, culprit_range AS range,
         culprit_function AS function
  FROM steps, run
  WINDOW alike AS (PARTITION BY usual_ns)
  QUALIFY count(*) OVER alike >= $min_steps AND extra_ns > 0 AND (steps_marked OR usual_ns >= $min_extra)
    -- An inferred step that issues more work than the others is a larger part of the program, such as its last layer.
    AND (steps_marked OR gpu_ns - median(gpu_ns) OVER alike < extra_ns / 2 OR count(*) FILTER (duration_ns > $min_ratio * usual_ns) OVER alike > 1)
    AND duration_ns > usual_ns + greatest(($min_ratio - 1) * usual_ns, $min_extra, $min_deviations * mad(duration_ns) OVER alike)
what_if:
  - {edit: level, role: slow, by: {low: 0.5, estimate: 1, high: 1}}
message: >-
  {% if slow.steps == 1 %}It takes {{ slow.mean.duration_ns | time }},
  {% else %}They take {{ slow.mean.duration_ns | time }} on average,{% endif %} against {{ slow.mean.usual_ns | time }} for the median step. Most of the
  difference is {% if slow.name %}`{{ slow.name }}`{% else %}host code{% endif %}
  {%- if slow.range %} in `{{ slow.range }}`{% endif %}{% if slow.function %}, at `{{ slow.function }}`{% endif %}.
fix:
  default: >-
    Find out what these steps do that the others do not. Do periodic work, such as a checkpoint or a log, less often or
    in a background thread. If they do nothing else, check for other processes on the same cores.
  pytorch: >-
    Find out what these steps do that the others do not. For a checkpoint or a log, copy what it needs to pinned memory
    and finish it in a background thread. For recompilation, pad to fixed shapes; for garbage collection, call gc.freeze().
assumes: The extra work can go, or run beside the other steps.
tests:
  - name: a checkpoint in every tenth step
    timeline:
      - {repeat: 30, range: step, do: [{kernel: 10ms}, {download: 40ms, range: save, every: 10}, {sync: device}]}
    expect: [{saving: 120ms, range: save, says: [3 of 30 steps, "`download`"]}]
  - name: an evaluation is a phase
    timeline:
      - {repeat: 30, range: step, do: [{kernel: 10ms}, {kernel: 40ms, name: evaluate, range: eval, every: 10}, {sync: device}]}
  - name: equal steps with many ranges inside
    timeline:
      - {repeat: 5, range: step, do: [{repeat: 100, range: step_op, kernel: 1ms}, {sync: device}]}
  - name: a slow first step is warm-up
    timeline:
      - {range: step, do: [{host: 500ms}, {kernel: 10ms}, {sync: device}]}
      - {repeat: 10, range: step, do: [{kernel: 10ms}, {sync: device}]}
  - name: nothing repeats
    timeline: [{kernel: 1ms, name: a}, {host: 5s}, {kernel: 1ms, name: b}, {sync: device}]
    not_checked: true
