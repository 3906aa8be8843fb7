view: small_operations
about: The operations that end sooner than the host can launch the next.
thresholds:
  small: {default: 10us, about: Ten kernels in a row this short end sooner than any host can launch the next.}
  short: {default: 100us, about: Kernels up to this long count too where the GPU starves between them.}
  starved: {default: 40%, about: The idle share around a kernel from which the GPU counts as starving.}
  scalar_bytes: {default: 256B, about: An upload this small passes a parameter; it goes with the launches around it.}
sql: |
  SELECT id FROM operations
  WHERE kind IN ('kernel', 'memset', 'copy') AND call IS NOT NULL AND NOT in_graph AND burst_size > 1
    AND (run_ceiling_ns < $small OR (duration_ns < $short AND nearby_idle > $starved))
    AND id NOT IN (SELECT id FROM copies WHERE with_host AND (direction = 'download' OR bytes > $scalar_bytes))
columns:
  id: The operation.
