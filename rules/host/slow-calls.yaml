id: slow-calls
since: 2
about: A call that belongs in the set-up is made in the loop
title: "`{{ called }}` is called in the loop, and the GPU waits for it"
why: Some calls go to the driver or the kernel and take up to milliseconds. They are meant to be made once.
when: {call: [other, setup]}
needs: [cuda, computing, calls]
priority: 44
thresholds:
  slow: {default: 50us, about: The mean call must take this long.}
  min_calls: {default: 5, about: Fewer calls are set-up.}
match: |
  SELECT id, 'call' AS role, name AS called,
         CASE WHEN contains(name, 'GraphInstantiate') THEN 'graph' WHEN regexp_matches(name, 'Create|Destroy') THEN 'handle'
              WHEN regexp_matches(name, 'Properties|Attribute|GetInfo') THEN 'query' WHEN regexp_matches(name, 'Load') THEN 'load' END AS kind
  FROM calls WHERE calls.kind IN ('other', 'setup') AND NOT starts_with(name, 'MPI_')
  WINDOW same AS (PARTITION BY name)
  QUALIFY median(duration_ns) OVER same >= $slow AND count(*) OVER same >= greatest($min_calls, (SELECT steps FROM run) / 2)
group_by: [called]
claims: [call]
what_if:
  - {edit: scale, role: call, by: {low: 1, estimate: 0, high: 0}}
range_only: true
message: "{{ call.count | plural('call') }} take {{ call.mean.duration_ns | time }} each."
fix: >-
  {% if call.kind == 'graph' %}Instantiate the graph once and launch it again; change its parameters with cudaGraphExecUpdate.
  {% elif call.kind == 'handle' %}Create it once, before the loop, and use it again.
  {% elif call.kind == 'query' %}Ask once, before the loop, and keep the answer.
  {% elif call.kind == 'load' %}Keep the module, or the library's handle or plan that loads it, for the whole run.
  {% else %}Make this call once, before the loop, or less often.{% endif %}
assumes: The call can leave the loop.
tests:
  - name: a graph is built in each step
    timeline:
      - {repeat: 20, range: step, do: [{call: 2ms, name: cudaGraphInstantiate}, {graph: 1ms}, {sync: device}]}
    expect: [{high: 40ms, says: cudaGraphExecUpdate}]
  - name: a quick query
    timeline:
      - {repeat: 20, range: step, do: [{call: 20us, name: cudaMemGetInfo}, {kernel: 100us}, {sync: device}]}
