id: garbage-collection
explains: [host-code]
about: Python's garbage collection stops the host
title: The host pauses {{ 'for' if pause.seen else 'at regular intervals, probably for' }} Python's garbage collection
why: >-
  A full collection visits every object, so it takes about as long each time, whatever the step is doing. Unlike loading or
  saving, it has no copy beside it.
when: {framework: [pytorch, cupy, jax]}
needs: [cuda, computing, calls, steps]
thresholds:
  min_pause: {default: 30ms, about: A collection in a process that holds a framework takes longer than this.}
  max_share: {default: 34%, about: The share of the steps that may have a pause.}
  max_spread: {default: 2, about: "The longest pause over the shortest, and the same for the steps between them."}
  min_pauses: {default: 3, about: Fewer pauses without a name show no rhythm.}
match: |
  WITH outermost AS (SELECT mode(range_path) AS path FROM gaps WHERE NOT contains(range_path, '/')),
  pauses AS (
    SELECT id, step, own_ns, sample_weight, next_call, next_kind, coalesce(function = line, false) AS is_called, regexp_matches(clues, $collecting_code) OR is_called AS seen
    FROM host_work, outermost, (SELECT any_value(function) AS line FROM program WHERE fact = 'collects_garbage' AND number > 0)
    -- A pause with a function, an operator or a range of its own is that code.
    WHERE own_ns >= $min_pause AND (seen OR os_call IS NULL AND function IS NULL AND operator IS NULL AND range IS NOT DISTINCT FROM path)
  ), unnamed AS (
    SELECT id, own_ns, sample_weight, step - lag(step) OVER (ORDER BY id) AS steps_apart,
           next_kind = 'launch' AND next_call NOT IN (FROM near_copies) AND step NOT IN (SELECT step FROM calls WHERE kind = 'setup' AND step IS NOT NULL) AS is_bare
    FROM pauses WHERE NOT seen AND sample_weight > 0
  ), judged AS (
    SELECT bool_and(is_bare) AND count(*) >= $min_pauses AND sum(sample_weight) <= $max_share * any_value(steps)
           AND max(own_ns) <= $max_spread * min(own_ns) AND max(steps_apart) <= $max_spread * min(steps_apart) AS is_regular FROM unnamed, run
  )
  SELECT id, 'pause' AS role, seen, is_called FROM pauses, judged WHERE seen OR is_regular
what_if:
  - {edit: scale, role: pause, by: {low: 0.5, estimate: 0, high: 0}}
message: The host pauses {{ pause.how_often }}, for {{ pause.each.duration_ns }}, and launches or copies nothing meanwhile.
certainty: "{{ 'seen' if pause.seen else 'likely' }}"
fix:
  default:
    - if: pause.is_called
      do: Remove the call of gc.collect(){{ program.collector.line | at }}. Python frees a tensor as soon as nothing refers to it.
      risk: Objects that refer to each other then wait for Python's own next collection.
      at: program.collector.line
    - do: Call gc.freeze() once the model and the data are loaded, so that collections skip those objects.
      recipe: gc-freeze
risk: Frozen objects are never collected, so do it only once, after start-up.
assumes: >-
  {% if not pause.seen %}The trace does not name these pauses, and other periodic Python code looks the same. To tell,
  {{ to_see_the_waits }}.{% elif not pause.is_called %}Most objects live for the whole run.{% endif %}
tests:
  - name: a pause in every eighth step, which is not at the program's own call
    program: &collects [{kind: collector, name: gc, at: [train.py, 53, step], collects_garbage: 1}]
    timeline:
      - {repeat: 24, range: step, do: [{kernel: 1ms}, {host: 300ms, every: 8}, {kernel: 20ms, name: "at::native::add"}, {sync: device}]}
    expect: [{saving: 900ms, says: gc.freeze()}]
  - name: the program collects in each step
    program: *collects
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 20ms, name: "at::native::add"}, {sync: device}, {host: 150ms, function: "step (train.py:53)"}]}
    expect: [{saving: 1200ms, says: Remove the call of gc.collect() at train.py:53}]
  - name: pauses with no rhythm
    timeline:
      - {repeat: 10, range: step, do: [&work {do: [{kernel: 20ms, name: "at::native::add"}, {sync: device}]}]}
      - {repeat: 2, range: step, do: [&pause {host: 300ms}, *work]}
      - {repeat: 20, range: step, do: [*work]}
      - {range: step, do: [*pause, *work]}
      - {repeat: 4, range: step, do: [*work]}
  - name: the collector is on the stack
    timeline:
      - {repeat: 8, range: step, do: [{host: 50ms, function: <built-in function collect>}, *work]}
    expect: [{saving: 400ms, never_says: probably}]
  - name: a function of the program is named collect
    timeline:
      - {repeat: 8, range: step, do: [{host: 50ms, function: "collect (gc.py:3)"}, *work]}
  - name: a batch arrives after each pause
    timeline:
      - {repeat: 24, range: step, do: [{host: 300ms, every: 8}, {upload: 1ms}, {kernel: 20ms, name: "at::native::add"}, {sync: device}]}
  - name: the pause has a name
    timeline:
      - {repeat: 24, range: step, do: [{kernel: 20ms, name: "at::native::add"}, {sync: device}, {host: 300ms, every: 8, range: log}]}
