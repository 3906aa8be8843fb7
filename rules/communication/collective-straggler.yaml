id: collective-straggler
about: A late rank keeps the others waiting in a collective
title: >-
  {% if late.rank is not none %}Rank {{ late.rank }} keeps the other ranks waiting
  {% elif late.ranks * 2 <= ranks and late.count > 0.7 * steps * late.ranks %}Ranks {{ late.rank_list }} keep the others waiting
  {% else %}The ranks wait for each other, and the late rank rotates{% endif %}
why: >-
  A collective ends only when the last rank has come, so the late rank has the shortest one and the others wait inside
  theirs. A faster network would not help. Ignore this where ranks have different jobs by design.
needs: [comms, ranks]
priority: 70
thresholds:
  min_lateness: {default: 10%, about: "Of the time since the last collective; less is ordinary jitter."}
match: |
  SELECT id, 'late' AS role, late_ns, late_ns AS weight, start_ns - late_ns AS start_ns, start_ns AS end_ns,
         'late for ' || name AS label,
         1 - 1 / (SELECT ranks FROM run) AS shared_out,
         name AS collective, culprit_name AS name, culprit_range AS range, culprit_function AS function
  FROM comms
  WHERE kind IN ('collective', 'rooted') AND late_ns > $min_lateness * since_ns
what_if:
  - {edit: level, role: late, by: {low: shared_out, estimate: 1, high: 1}}
uncertainty: 30%
message: >-
  {% if late.rank is not none %}Rank {{ late.rank }} reaches{% else %}One rank or another reaches{% endif %}
  {% if late.collective %}`{{ late.collective }}`{% else %}a collective{% endif %} up to {{ late.max.late_ns | time }} late
  {%- if steps and late.rank is not none %}, in {{ late.steps | number }} of {{ steps | plural('step') }}{% endif %}. The
  extra time goes to
  {% if late.name %}`{{ late.name }}`{% else %}host code{% endif %}{% if late.range %} in `{{ late.range }}`{% endif %}
  {%- if late.function %}, at `{{ late.function }}`{% endif %}.
fix:
  default: >-
    {% if late.rank is none %}Even out the work of each step between the ranks, or meet less often so that the
    differences average out.
    {% elif late.name %}Give rank {{ late.rank }} the same share of the work as the others. If it has that already, check
    its GPU's clocks and whether another process uses it.
    {% else %}Spread the extra work of rank {{ late.rank }} over all ranks, or move it to a background thread. If it has
    none, check its CPU binding.{% endif %}
  pytorch: >-
    {% if late.rank is none %}Give the ranks batches of equal cost, for example by bucketing by length, and load ahead
    so that one slow sample does not hold up a step.
    {% elif late.name %}Give rank {{ late.rank }} batches of the same cost as the others. If it has them already, check
    its GPU's clocks and whether another process uses it.
    {% else %}Move what only rank {{ late.rank }} does, such as logging or saving, off the step. If it does the same as
    the others, check its data shard and CPU binding.{% endif %}
assumes: The late rank's extra work can go. If the others have to share it, expect the lower part of the range.
tests:
  - name: one rank does extra host work
    ranks: 4
    timeline:
      - repeat: 10
        range: step
        do: [{host: 10ms, range: assemble}, {host: 20ms, rank: 2, range: write_log}, {kernel: 1ms}, {sync: device}, {mpi: 100us}]
    expect: [{saving: 200ms, rank: 2, range: write_log}]
  - name: the late rank has the shortest all-reduce
    ranks: 2
    timeline:
      - repeat: 10
        range: step
        do: [{kernel: 2ms, name: solve, rank: 0}, {kernel: 10ms, name: solve, rank: 1}, {nccl: 1ms}, {sync: device}]
    expect: [{saving: 80ms, rank: 1, says: "`solve`"}]
  - name: the next slowest rank takes over
    ranks: 3
    thresholds: {min_lateness: 40%}
    timeline:
      - {repeat: 10, range: step, do: [{host: 5ms}, {host: 20ms, rank: 0}, {host: 8ms, rank: 1}, {mpi: 100us}]}
    expect: [{saving: 120ms, rank: 0}]
  - name: lateness rotates
    ranks: 4
    timeline:
      - {repeat: 12, range: step, do: [{host: 10ms}, {host: 20ms, rank: rotating}, {mpi: 100us}]}
    expect: [{saving: 240ms, rank: none, says: rotates}]
  - name: long on all ranks is transfer
    ranks: 4
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 2ms}, {nccl: 20ms}, {sync: device}]}
  - name: one rank alone blames nobody
    timeline:
      - {repeat: 10, range: step, do: [{host: 2ms}, {mpi: 20ms}]}
    not_checked: true
