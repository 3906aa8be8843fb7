id: memory-budget
about: Peak memory stays under its budget
title: The job takes over {{ budget | size }} of GPU memory
why: It shares its GPU with an evaluation job.
severity: error
thresholds:
  budget: {default: 70GB, about: For each GPU.}
match: SELECT id, 'peak' AS role, peak_bytes FROM peak_memory WHERE peak_bytes > $budget
message: The peak is {{ peak.max.peak_bytes | size }}.
fix: "`advisor summary` lists what holds the memory at the peak."
tests:
  - name: over the budget
    timeline:
      - {repeat: 3, range: step, do: [{allocate: 72GiB}, {kernel: 1ms}, {free: 72GiB}]}
    expect: [{says: 72 GiB}]
  - name: within it
    timeline:
      - {repeat: 3, range: step, do: [{allocate: 60GB}, {kernel: 1ms}, {free: 60GB}]}
  - name: without allocations it cannot tell
    timeline:
      - {repeat: 3, range: step, kernel: 1ms}
    not_checked: true
