id: garbage-collection
since: 2
title: The host pauses every so often, as it does for Python's garbage collection
why: >-
  A full collection visits every object, so it takes about as long each time, whatever the step is doing. Unlike loading or
  saving, it has no copy beside it.
when: {framework: [pytorch, cupy, jax]}
needs: [cuda, computing, calls, steps]
priority: 64
explains: [host-stall, slow-steps]
thresholds:
  min_pause: {default: 30ms, about: A collection in a process that holds a framework takes longer than this.}
  max_share: {default: 34%, about: The share of the steps that may have a pause.}
  max_spread: {default: 2, about: The longest pause over the shortest.}
  reach: {default: 8, about: A large copy within this many calls shows that data was loaded or saved.}
match: |
  WITH pauses AS (
    SELECT id, duration_ns, next_call, regexp_matches(coalesce(stack, ''), '\bcollect\b|\bgc') AS seen FROM gaps
    WHERE duration_ns >= $min_pause AND duration_ns - profiler_ns >= $min_pause AND NOT is_wait AND os_call IS NULL AND operator IS NULL
      AND (seen OR function IS NULL AND range_path IS NOT DISTINCT FROM
        (SELECT range_path FROM (SELECT range_path FROM gaps LIMIT 100000) WHERE NOT contains(range_path, '/') GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1))
  )
  SELECT id, 'pause' AS role, seen FROM pauses
  WHERE NOT EXISTS (SELECT 1 FROM copies WHERE with_host AND bytes > 65536 AND call BETWEEN next_call - $reach AND next_call + $reach)
  QUALIFY count(*) OVER () BETWEEN 2 AND $max_share * (SELECT steps FROM run) AND count(*) OVER () = (SELECT count(*) FROM pauses)
      AND max(duration_ns) OVER () <= $max_spread * min(duration_ns) OVER ()
claims: [pause]
idle_cause: pauses
what_if:
  - {edit: scale, role: pause, by: {low: 0.5, estimate: 0, high: 0}}
message: >-
  {{ pause.steps | number }} of {{ steps | plural('step') }} take longer, by a pause of {{ pause.mean.duration_ns | time }} in which nothing is
  launched or copied.
fix: Call gc.freeze() once the model and the data are loaded, and remove gc.collect() from the loop.
assumes: >-
  {% if not pause.seen %}The pauses are collections. Other periodic Python code looks the same; to tell them apart,
  {{ to_see_the_waits }}.{% else %}Most objects live for the whole run.{% endif %}
tests:
  - name: a pause in every eighth step
    timeline:
      - {repeat: 24, range: step, do: [{kernel: 20ms, name: "at::native::add"}, {sync: device}, {host: 300ms, every: 8}]}
    expect: [{saving: 900ms, says: gc.freeze()}]
  - name: a batch arrives after each pause
    timeline:
      - {repeat: 24, range: step, do: [{host: 300ms, every: 8}, {upload: 1ms}, {kernel: 20ms, name: "at::native::add"}, {sync: device}]}
  - name: the pause has a name
    timeline:
      - {repeat: 24, range: step, do: [{kernel: 20ms, name: "at::native::add"}, {sync: device}, {host: 300ms, every: 8, range: log}]}
