view: timed_runs
about: The calls from one wait for an event to the next, where these follow closely, as when a library times its kernels.
thresholds:
  reach: {default: 60, about: The most calls from one timed run to the next.}
sql: |
  WITH waits AS (
    SELECT id, step, lag(id) OVER (PARTITION BY thread ORDER BY id) AS previous FROM calls
    -- A prefetch thread waits for events too, and launches nothing.
    WHERE ends_with(name, 'EventSynchronize') AND thread IN (SELECT thread FROM calls WHERE kind = 'launch')
  )
  SELECT unnest(range(previous + 1, id + 1)) AS id, id AS wait, step FROM waits WHERE id - previous <= $reach
columns:
  id: A call.
  wait: The wait that ends its run; `step` is that wait's.
