id: unexplained-time
since: 2
about: Time is lost, and no other rule knows why
title: >-
  {% if cause == 'host' %}The GPU idles while the host is {% if call.lost_ns > code.lost_ns %}in
  {% if call.name %}`{{ call.name }}`{% else %}its calls{% endif %}
  {% else %}busy{% if code.range %} in `{{ code.range }}`{% endif %}{% endif %}
  {% elif cause == 'delay' %}The GPU idles although work is queued
  {% elif cause == 'copies' %}No kernel runs during copies
  {% elif cause == 'communication' %}No work is done during communication
  {% elif cause == 'files' %}No work is done during file I/O
  {% elif cause == 'blocked' %}The program waits in `{{ code.os_call or 'OS calls' }}`
  {% elif cause == 'serial' %}One thread works between the parallel regions{% if code.range %}, in `{{ code.range }}`{% endif %}
  {% else %}Threads wait inside parallel regions{% endif %}
why: >-
  Time without useful work is a loss, whether or not a rule knows its cause. This rule says where the rest of it goes, and
  how much could be won at most.
needs: [calls, computing]
priority: -100
remainder_above: 5%
match: |
  WITH program AS (SELECT (SELECT count(*) FROM gpus) > 0 AS gpu, (SELECT count(*) FROM regions WHERE threads > 1) > 0 AS openmp)
  SELECT id, 'code' AS role, CASE WHEN gpu THEN 'host' WHEN 2 * os_ns > duration_ns THEN 'blocked' ELSE 'serial' END AS cause,
         idle_ns - profiler_ns AS lost_ns, lost_ns AS weight, profiler_ns AS stays_ns,
         CASE WHEN 2 * os_ns > duration_ns THEN os_call END AS os_call
  FROM gaps, program WHERE lost_ns > 0 AND NOT is_wait AND (gpu OR openmp OR 2 * os_ns > duration_ns)
  UNION ALL BY NAME
  SELECT id, 'call' AS role, 'host' AS cause, idle_ns AS lost_ns, idle_ns AS weight FROM calls, program
  WHERE gpu AND idle_ns > 0 AND kind NOT IN ('sync', 'mpi', 'io', 'profiler')
  UNION ALL BY NAME
  SELECT id, 'late' AS role, 'delay' AS cause, delay_ns AS lost_ns, delay_ns AS weight FROM operations WHERE delay_ns > 0
  UNION ALL BY NAME
  SELECT id, 'transfer' AS role, 'copies' AS cause, duration_ns - overlapped_ns AS lost_ns, lost_ns AS weight, bytes FROM copies
  WHERE direction != 'device'
  UNION ALL BY NAME
  SELECT id, 'transfer' AS role, 'communication' AS cause, duration_ns - overlapped_ns AS lost_ns, lost_ns AS weight, bytes, wait_ns FROM comms
  UNION ALL BY NAME
  SELECT id, 'late_rank' AS role, 'communication' AS cause FROM comms WHERE late_ns > 0
  UNION ALL BY NAME
  SELECT id, 'region' AS role, 'regions' AS cause, duration_ns - recording_ns - mean_work_ns AS lost_ns, lost_ns AS weight, mean_work_ns AS stays_ns
  FROM regions, program WHERE NOT gpu AND threads > 1
  UNION ALL BY NAME
  SELECT id, 'call' AS role, 'files' AS cause, idle_ns AS lost_ns, idle_ns AS weight FROM calls WHERE kind = 'io'
group_by: [cause]
evidence: [code, call, late, transfer, region]
what_if:
  - {edit: scale, role: code, to: stays_ns}
  - {edit: scale, role: region, to: stays_ns}
  - {edit: scale, role: call, by: 0}
  - {edit: scale, role: transfer, by: 0}
  - {edit: level, role: late_rank}
  - {edit: hasten, role: late}
message: >-
  {% if code.count %}{{ code.lost_ns | time }} go to {{ code.count | plural('stretch', 'stretches') }} of host code
  {%- if code.range %}, mostly in `{{ code.range }}`{% endif %}{% if code.function %}, at `{{ code.function }}`{% endif %}
  {%- if code.os_call %}, blocked in `{{ code.os_call }}`{% endif %}. The longest takes {{ code.max.lost_ns | time }}.{% endif %}
  {% if call.count %}{{ call.lost_ns | time }} go to {{ call.count | plural('call') }}{% if call.name %}, mostly
  `{{ call.name }}`{% endif %}{% if call.range %} in `{{ call.range }}`{% endif %}.{% endif %}
  {% if late.count %}{{ late.count | plural('operation') }}{% if late.name %}, mostly `{{ late.name }}`,{% endif %} start
  {{ late.mean.lost_ns | time }} after the GPU is free, on average, and at most {{ late.max.lost_ns | time }}.{% endif %}
  {% if transfer.count %}{{ transfer.count | plural('transfer') }}{% if transfer.name %}, mostly `{{ transfer.name }}`,{% endif %}
  {% if transfer.range %}in `{{ transfer.range }}`{% endif %} take {{ transfer.mean.duration_ns | time }} on average
  {%- if transfer.bytes %}, for {{ transfer.mean.bytes | size }}{% endif %}.
  {% if transfer.wait_ns %}Of that, {{ (transfer.wait_ns / transfer.duration_ns) | percent }} is waiting for a later rank.{% endif %}{% endif %}
  {% if region.count %}In {{ region.count | plural('region') }} the mean thread waits for
  {{ (region.lost_ns / region.duration_ns) | percent }} of the time.{% endif %}
fix: >-
  No rule knows a fix for this.
  {% if cause == 'delay' %}{% if late.mean.lost_ns < 10000 %}Each operation costs the GPU a few microseconds to start, so fewer and
  longer ones would lose less.{% else %}Check whether another process uses this GPU.{% endif %}
  {% elif cause == 'communication' and ranks == 1 %}The reports of the other ranks would show how much of it is waiting.
  {% elif cause == 'communication' or cause == 'copies' %}Look at the longest ones, and ask whether less can be sent or other work can
  run meanwhile.
  {% elif code.function %}Start with `{{ code.function }}`.
  {% else %}{{ to_see_the_code or 'Start with the longest spans.' }}{% endif %}
assumes: The top of the range is all of this time, less what the other findings win.
tests:
  - name: host code that no other rule takes for a stall
    timeline:
      - {repeat: 20, range: step, do: [{repeat: 4, do: [{host: 150us, range: plan}, {kernel: 450us}, {sync: stream}]}]}
    expect: [{low: 0, high: 12.4ms, says: ["busy in `plan`", --sample]}]
  - name: a slow call
    timeline:
      - {repeat: 20, do: [{call: 4ms, name: cuMemAllocAsync}, {kernel: 1ms}, {sync: device}]}
    expect: [{high: 80ms, says: "in `cuMemAllocAsync`"}]
  - name: a serial part
    timeline:
      - {repeat: 10, range: step, do: [{host: 30ms, range: assemble, function: fill}, {parallel: [10ms, 10ms]}]}
    expect: [{high: 300ms, says: ["in `assemble`", "Start with `fill`"]}]
  - name: tiny collectives
    ranks: 2
    timeline:
      - {repeat: 10, range: step, do: [{repeat: 100, do: [{host: 2us}, {mpi: 8us, bytes: 8}]}]}
    expect: [{high: 8ms, says: MPI_Allreduce}]
  - name: the code between MPI calls is the work
    ranks: 2
    timeline:
      - {repeat: 10, range: step, do: [{host: 10ms}, {mpi: 50us}]}
  - name: a busy GPU
    timeline:
      - {repeat: 10, range: step, do: [{host: 100us}, {kernel: 10ms}, {sync: device}]}
