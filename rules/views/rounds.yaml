view: rounds
about: >-
  The operations of loops, as a kernel with a `task` marks them. A round is what lies after one kernel of that task, up
  to and with the next.
thresholds:
  reach: {default: 80, about: The most operations in one round.}
sql: |
  WITH marks AS (
    SELECT id, task, id - lag(id) OVER (PARTITION BY task ORDER BY id) AS length FROM kernels WHERE task IS NOT NULL
  ), loops AS (
    SELECT id, task, length, count(CASE WHEN length > $reach THEN 1 END) OVER (PARTITION BY task ORDER BY id) AS loop FROM marks
  ), counted AS (
    SELECT id, task, length, count(CASE WHEN length > 2 THEN 1 END) OVER (PARTITION BY task, loop) AS rounds FROM loops WHERE length <= $reach
  )
  SELECT unnest(range(id - length + 1, id + 1)) AS id, id AS mark, task, rounds FROM counted
columns:
  id: An operation.
  mark: The kernel that ends its round; `task` is that kernel's.
  rounds: How many rounds of three or more operations its loop has.
