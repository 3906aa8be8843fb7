id: anomaly-detection
explains: [launch-overhead, host-code, delayed-starts, sync-overhead, kernel-time]
title: Every gradient is checked for NaN, as autograd's anomaly detection does
why: >-
  torch.autograd.set_detect_anomaly(True) tests each result of the backward pass and waits for the answer. It also takes a
  Python traceback at each operator of the forward pass. It is meant for debugging.
when: {framework: pytorch, task: any}
needs: [kernels, calls, copies]
thresholds:
  min_checks: {default: 10, about: In a step. A program's own test of its loss is one.}
  host_left: {default: 0.3, about: What is left of the other host time without the tracebacks. Measured on a Llama model.}
  max_traceback: {default: 2ms, about: Longer host code is the program's own.}
match: |
  WITH checks AS (
    SELECT id, previous, next AS answer FROM kernels JOIN next_operations USING (id)
    WHERE task = 'any' AND next IN (SELECT id FROM copies WHERE direction = 'download' AND bytes = 1)
      -- The backward pass has a thread of its own. A test for the end of each token looks the same, on the main thread.
      AND call IN (SELECT id FROM calls WHERE thread != (SELECT arg_min(thread, id) FROM calls WHERE kind = 'launch'))
    QUALIFY count(*) OVER () >= $min_checks * (SELECT greatest(steps, 1) FROM run)
  ), parts AS (
    -- Before the reduction come the comparison and, for a large tensor, a memset.
    SELECT unnest([previous, id, answer]) AS id FROM checks
    UNION SELECT previous FROM operations JOIN next_operations USING (id) WHERE kind = 'memset' AND next IN (SELECT id FROM checks)
  )
  SELECT id, 'check' AS role FROM parts
  UNION ALL SELECT id, 'wait' FROM calls WHERE blocks AND waits_for IN (SELECT answer FROM checks)
  UNION ALL SELECT id, 'host' FROM gaps WHERE duration_ns < $max_traceback AND EXISTS (FROM checks)
evidence: [wait]
what_if:
  - {edit: remove, role: check}
  - {edit: remove, role: wait}
  - {edit: scale, role: host, by: {low: 1, estimate: $host_left, high: 0.2}}
uncertainty: 15%
message: In the backward pass the host waits for the answer to a test of a tensor, {{ wait.how_often }}. Those kernels take {{ check.share | percent }} of the time.
certainty: "{{ 'seen' if program.setting.anomaly else 'likely' }}"
fix:
  lightning:
    if: program.trainer.detect_anomaly
    do: Remove detect_anomaly=True from the Trainer{{ program.trainer.line | at }}.
    at: program.trainer.line
    change: no-anomaly-detection
  default:
    - if: program.setting.anomaly
      do: Remove torch.autograd.set_detect_anomaly(True) or `with torch.autograd.detect_anomaly()`, and test only the loss.
      replaces: &switch {set_detect_anomaly: "True", detect_anomaly: ""}
      change: no-anomaly-detection
    - {if: program.setting.anomaly == 0, do: "Anomaly detection is off, so these checks for NaN are the program's own. Remove them, and test only the loss."}
    - do: Remove torch.autograd.set_detect_anomaly(True), or the program's own checks for NaN, and test only the loss.
      replaces: *switch
risk: A NaN then shows in the loss, and no longer at the operator that made it.
assumes: "{% if not program.setting %}Anomaly detection makes these tests, and no hook of the program's. torch.is_anomaly_enabled() tells.{% endif %}"
tests:
  - name: a check after each backward operator
    timeline: &checked
      - repeat: 6
        range: step
        do:
          - {kernel: 10us, name: nvjet_tst}
          - repeat: 20
            thread: 2
            do: &checks
              - {kernel: 200us, name: nvjet_tst}
              - {kernel: 50us, name: "at::native::vectorized_elementwise_kernel<Ne>"}
              - {kernel: 50us, name: "at::native::reduce_kernel<or_kernel_cuda>"}
              - {download: 2us, bytes: 1}
              - {sync: stream}
    expect: [{saving: 13.5ms, says: set_detect_anomaly, tolerance: 10%}]
  - name: a check of the loss
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 5ms}, {kernel: 5us, name: "at::native::reduce_kernel<or_kernel_cuda>"}, {download: 2us, bytes: 1}, {sync: stream}]}
  - name: the same tests outside the backward pass
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 20, do: *checks}]}
  - name: Lightning turns it on
    program: [{kind: setting, name: torch, anomaly: true}, {kind: trainer, name: lightning, at: [train.py, 41, main], detect_anomaly: true}]
    timeline: *checked
    expect: [{says: "detect_anomaly=True from the Trainer at train.py:41"}]
  - name: it is off
    program: [{kind: setting, name: torch, anomaly: false}]
    timeline: *checked
    expect: [{says: program's own, never_says: set_detect_anomaly}]
