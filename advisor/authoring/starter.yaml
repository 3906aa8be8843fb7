id: RULE_ID
title: The host waits for the whole GPU in the middle of a step
explains: [sync-stall]  # what it is a cause of; `advisor rules list` has the symptoms and causes
why: Say why this costs time, and when to ignore it.
needs: [cuda, calls]
thresholds:
  min_calls: {default: 3, about: Fewer calls are not worth a finding.}
# One SELECT; `advisor query --tables` lists the tables. A row is an event, and its role is a name that you choose.
match: |
  SELECT id, 'wait' AS role FROM calls
  WHERE name = 'cudaDeviceSynchronize' AND NOT closes_step
  QUALIFY count(*) OVER () >= $min_calls
# The fix as edits, which advisor replays to predict the saving. For a policy, write `severity: error` instead.
what_if:
  - {edit: remove, role: wait}
message: "{{ wait.count | plural('call') }} to cudaDeviceSynchronize drain the GPU's queue."
fix: Remove them; a stream runs its work in order anyway.
risk: Host code that reads a result, or a timer, must still wait for it.
tests:
  - name: a sync between two kernels
    timeline:
      - repeat: 10
        range: step
        do: [{kernel: 2ms}, {sync: device}, {host: 500us}, {kernel: 2ms}, {sync: device}]
    expect: [{saving: 5ms}]
  - name: only the sync that ends the step
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 2ms}, {kernel: 2ms}, {sync: device}]}
    expect: []
