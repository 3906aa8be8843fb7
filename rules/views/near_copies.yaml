view: near_copies
about: The calls that lie close to a large upload or download, as the host work before them then loads or saves data.
thresholds:
  reach: {default: 8, about: How many calls away the copy may be.}
sql: SELECT DISTINCT unnest(range(call - $reach, call + $reach + 1)) AS next_call FROM large_copies
columns:
  next_call: The call, under the name that it has in `gaps`.
