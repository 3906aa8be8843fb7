view: slow_kernels
about: The kernels that a knowledge file calls a slow path, and those beside them that go with them.
thresholds:
  most_names: {default: 1000, about: "Only so many kernel names, those with the most time, are matched. Matching is slow."}
sql: |
  WITH names AS (
    SELECT full_name, sum(total_ns) / sum(launches) AS mean_ns FROM kernel_totals GROUP BY full_name
    QUALIFY row_number() OVER (ORDER BY sum(total_ns) DESC, full_name) <= $most_names
  ), known AS (
    SELECT config, min(path_order) AS path_order
    FROM names JOIN slow_paths ON path_kind = 'kernel' AND mean_ns >= path_min_ns AND regexp_matches(full_name, path_matches)
    JOIN kernel_totals USING (full_name) GROUP BY config
  ), placed AS (SELECT id, config, row_number() OVER (ORDER BY id) AS place FROM kernels WHERE EXISTS (FROM known)),
  main AS (SELECT id, place, path_order FROM placed JOIN known USING (config)),
  beside AS (
    SELECT id, place, path_order, path_reach FROM placed ANTI JOIN known USING (config)
    JOIN (SELECT config, path_order, path_reach FROM names JOIN slow_paths ON regexp_matches(full_name, path_beside) JOIN kernel_totals USING (full_name)) USING (config)
  )
  SELECT id, path_order, true AS is_main FROM main
  UNION ALL
  SELECT b.id, min(b.path_order), false FROM beside b
  ASOF LEFT JOIN main earlier ON earlier.path_order = b.path_order AND earlier.place < b.place
  ASOF LEFT JOIN main later ON later.path_order = b.path_order AND later.place > b.place
  WHERE least(b.place - earlier.place, later.place - b.place) <= path_reach GROUP BY b.id
columns:
  id: The kernel.
  path_order: Its row in `slow_paths`.
  is_main: It is the slow kernel itself.
