view: large_copies
about: The uploads and downloads whose time goes to their bytes.
thresholds:
  min_bytes: {default: 64KiB, about: Smaller copies are bound by latency.}
sql: |
  SELECT copies.id, call, copies.step, phase, device, direction, memory, bytes, copies.start_ns, copies.end_ns, copies.duration_ns,
         pinned_ns, in_graph, 2 * overlapped_ns < copies.duration_ns AS is_alone
  FROM copies LEFT JOIN calls ON calls.id = call WHERE with_host AND bytes > $min_bytes
columns:
  id: The copy, with its `call`, `step`, `device`, `direction`, `memory`, `bytes`, `start_ns`, `end_ns`, `duration_ns`, `pinned_ns` and `in_graph`.
  phase: That of its call. It is equal for copies with no kernel launch between them.
  is_alone: No other work runs beside most of it.
