id: collective-straggler
about: A late rank keeps the others waiting in a collective
title: >-
  {% if late.gpu %}{{ late.gpu }}{% if late.rank is not none %} of rank {{ late.rank }}{% endif %} holds up the other GPUs
  {% elif late.rank is not none %}Rank {{ late.rank }} keeps the other ranks waiting
  {% elif late.ranks * 2 <= ranks and late.count > 0.7 * steps * late.ranks %}Ranks {{ late.rank_list }} keep the others waiting
  {% else %}The ranks wait for each other{% if steps != 1 %}, and the late rank rotates{% endif %}{% endif %}
why: >-
  A collective ends only when the last rank has come, so the late rank has the shortest one and the others wait inside
  theirs. A faster network would not help. Ignore this where ranks have different jobs by design.
needs: [comms, ranks]
priority: 70
thresholds:
  min_lateness: {default: 10%, about: "Of the time since the last collective; less is ordinary jitter."}
  min_slowdown: {default: 1.05, about: "From this ratio to its peers, for most of its kernels, it is the GPU that is slow."}
match: |
  SELECT id, 'late' AS role, late_ns, late_ns AS weight, start_ns - late_ns AS start_ns, start_ns AS end_ns,
         'late for ' || name AS label,
         1 - 1 / greatest(group_size, 2) AS shared_out, CASE WHEN library = 'MPI' THEN shared_out ELSE 1 END AS removed,
         CASE WHEN (SELECT count(*) FROM gpus) > 1 THEN 'GPU ' || device END AS gpu,
         CASE WHEN gpu_slowdown >= $min_slowdown THEN 'slower' END AS pace, gpu_slowdown - 1 AS longer_by,
         name AS collective, culprit_name AS name, culprit_range AS range, culprit_function AS function
  FROM comms
  WHERE kind IN ('collective', 'rooted', 'neighbours', 'post_collective') AND late_ns > $min_lateness * since_ns
    -- The first stage of a pipeline ends its kernels last by design.
    AND (culprit_name IS NULL OR gpu_slowdown >= $min_slowdown OR NOT EXISTS (SELECT 1 FROM comms WHERE parallelism = 'pipeline'))
what_if:
  - {edit: level, role: late, by: {low: shared_out, estimate: removed, high: 1}}
uncertainty: 30%
message: >-
  {% if late.gpu %}It reaches{% elif late.rank is not none %}Rank {{ late.rank }} reaches{% else %}One rank or another reaches{% endif %}
  {% if late.collective %}`{{ late.collective }}`{% else %}a collective{% endif %} up to {{ late.max.late_ns | time }} late
  {%- if steps and late.rank is not none %}, in {{ late.steps | number }} of {{ steps | plural('step') }}{% endif %}. The
  extra time goes to
  {% if late.name %}`{{ late.name }}`{% else %}host code{% endif %}{% if late.range %} in `{{ late.range }}`{% endif %}
  {%- if late.function %}, at `{{ late.function }}`{% endif %}.
  {% if late.pace and late.name %}The same kernels take {{ late.max.longer_by | percent }} longer there than on its peers.{% endif %}
fix:
  default: >-
    {% if late.pace and late.name %}Check that GPU's clocks, temperature and power limit (nvidia-smi -q -d PERFORMANCE), and whether
    another process uses it. If it is healthy, it is given more work than the others.
    {% elif late.gpu %}Give that GPU, and the thread that feeds it, the same share of the work as the others.
    {% elif late.rank is none %}Even out the work of each step between the ranks, or meet less often so that the
    differences average out.
    {% elif late.name %}Give rank {{ late.rank }} the same share of the work as the others. If it has that already, check
    its GPU's clocks and whether another process uses it.
    {% else %}Spread the extra work of rank {{ late.rank }} over all ranks, or move it to a background thread. If it has
    none, check its CPU binding.{% endif %}
  pytorch: >-
    {% if late.pace and late.name %}Check that GPU's clocks, temperature and power limit (nvidia-smi -q -d PERFORMANCE), and whether
    another process uses it. If it is healthy, it gets larger batches than the others.
    {% elif late.gpu %}Give that GPU the same share of the work as the others, and each GPU a process of its own.
    {% elif late.rank is none %}Give the ranks batches of equal cost, for example by bucketing by length, and load ahead
    so that one slow sample does not hold up a step.
    {% elif late.name %}Give rank {{ late.rank }} batches of the same cost as the others. If it has them already, check
    its GPU's clocks and whether another process uses it.
    {% else %}Move what only rank {{ late.rank }} does, such as logging or saving, off the step. If it does the same as
    the others, check its data shard and CPU binding.{% endif %}
assumes: >-
  {% if late.min.removed < 1 %}The extra work is spread over all ranks. If it can go altogether, expect the top of the range.
  {% else %}The late rank's extra work can go. If the others have to share it, expect the lower part of the range.{% endif %}
tests:
  - name: one rank does extra host work
    ranks: 4
    timeline:
      - repeat: 10
        range: step
        do: [{host: 10ms, range: assemble}, {host: 20ms, rank: 2, range: write_log}, {kernel: 1ms}, {sync: device}, {mpi: 100us}]
    expect: [{saving: 150ms, high: 200ms, rank: 2, range: write_log}]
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
    expect: [{high: 138ms, rank: 0}]
  - name: lateness rotates
    ranks: 4
    timeline:
      - {repeat: 12, range: step, do: [{host: 10ms}, {host: 20ms, rank: rotating}, {mpi: 100us}]}
    expect: [{saving: 180ms, high: 240ms, rank: none, says: rotates}]
  - name: one of four GPUs in a process is slower
    gpus: 4
    timeline:
      - repeat: 10
        range: step
        do:
          - {thread: 2, beside: true, do: [{kernel: 30ms, gpu: 0}, {nccl: 2ms, gpu: 0}, {sync: device, gpu: 0}]}
          - {thread: 3, beside: true, do: [{kernel: 39ms, gpu: 1}, {nccl: 2ms, gpu: 1}, {sync: device, gpu: 1}]}
          - {thread: 4, beside: true, do: [{kernel: 30ms, gpu: 2}, {nccl: 2ms, gpu: 2}, {sync: device, gpu: 2}]}
          - {thread: 5, beside: true, do: [{kernel: 30ms, gpu: 3}, {nccl: 2ms, gpu: 3}, {sync: device, gpu: 3}]}
          - {do: [{join: 2}, {join: 3}, {join: 4}, {join: 5}]}
    expect: [{saving: 90ms, says: [GPU 1 holds up, 30% longer, clocks]}]
  - name: a delay passes from a tensor-parallel group to the data-parallel ones
    ranks: 8
    timeline:
      - repeat: 10
        range: step
        do:
          - {host: 10ms, rank: 5, range: load}
          - {repeat: 4, do: [{kernel: 5ms}, {nccl: 100us, group: 2}]}
          - {nccl: 2ms, group: 4, stride: 2}
          - {sync: device}
    expect: [{saving: 100ms, rank: 5, range: load}]
  - name: long on all ranks is transfer
    ranks: 4
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 2ms}, {nccl: 20ms}, {sync: device}]}
  - name: one rank alone blames nobody
    timeline:
      - {repeat: 10, range: step, do: [{host: 2ms}, {mpi: 20ms}]}
    not_checked: true
