id: exposed-communication-budget
about: At most a set share of the step is exposed communication
title: Over {{ limit | percent }} of the step is communication that overlaps no compute
why: Beyond this, more GPUs no longer pay for this model.
severity: error
needs: [comms]
thresholds:
  limit: {default: 15%, about: Of the window.}
match: |
  SELECT id, 'exposed' AS role, spent_ns FROM budget, run WHERE symptom = 'exposed-communication'
  QUALIFY sum(spent_ns) OVER () > $limit * window_ns
message: It takes {{ (exposed.spent_ns / exposed.ranks / window_ns) | percent }}.
fix: Start with this report's findings about communication.
tests:
  - name: a fifth of the step
    ranks: 2
    timeline:
      - {repeat: 5, range: step, do: [{kernel: 8ms}, {nccl: 2ms}, {sync: device}]}
    expect: [{says: It takes 20%}]
  - name: as much, beside the kernel
    ranks: 2
    timeline:
      - {repeat: 5, range: step, do: [{kernel: 8ms}, {nccl: 2ms, stream: 2}, {sync: device}]}
