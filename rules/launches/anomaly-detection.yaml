id: anomaly-detection
since: 2
title: Every gradient is checked for NaN, as autograd's anomaly detection does
why: >-
  torch.autograd.set_detect_anomaly(True) tests each result of the backward pass and waits for the answer. It also takes a
  Python traceback at each operator of the forward pass. It is meant for debugging.
when: {framework: pytorch, task: any}
needs: [kernels, calls, copies]
priority: 75
explains: [small-launches, sync-stall, host-stall, unfused-elementwise]
thresholds:
  min_checks: {default: 10, about: In a step. A program's own test of its loss is one.}
  host_left: {default: 0.3, about: What is left of the other host time without the tracebacks. Measured on a Llama model.}
match: |
  WITH checks AS (
    SELECT kernels.id, copies.id AS answer FROM kernels JOIN copies ON copies.id = kernels.id + 1
    WHERE task = 'any' AND direction = 'download' AND bytes = 1
    QUALIFY count(*) OVER () >= $min_checks * (SELECT greatest(steps, 1) FROM run)
  ), parts AS (
    -- Before the reduction come the comparison and, for a large tensor, a memset.
    SELECT unnest([id - 1, id, answer]) AS id FROM checks
    UNION SELECT id - 1 FROM operations WHERE kind = 'memset' AND id + 1 IN (SELECT id FROM checks)
  )
  SELECT id, 'check' AS role FROM parts
  UNION ALL SELECT id, 'wait' FROM calls WHERE blocks AND waits_for IN (SELECT answer FROM checks)
  UNION ALL SELECT id, 'host' FROM gaps WHERE duration_ns < 2000000 AND EXISTS (SELECT 1 FROM checks)
evidence: [wait]
claims: [check, wait]
what_if:
  - {edit: remove, role: check}
  - {edit: remove, role: wait}
  - {edit: scale, role: host, by: {low: 1, estimate: $host_left, high: 0.2}}
uncertainty: 15%
message: >-
  {{ wait.count | times | capitalize }}, a tensor is compared with itself and the host waits for the answer. Those kernels take
  {{ check.share | percent }} of the time.
fix: Remove torch.autograd.set_detect_anomaly(True), or the program's own checks for NaN, and test only the loss.
assumes: The checks are not needed.
tests:
  - name: a check after each backward operator
    timeline:
      - repeat: 6
        range: step
        do:
          - repeat: 20
            do:
              - {kernel: 200us, name: nvjet_tst}
              - {kernel: 50us, name: "at::native::vectorized_elementwise_kernel<Ne>"}
              - {kernel: 50us, name: "at::native::reduce_kernel<or_kernel_cuda>"}
              - {download: 2us, bytes: 1}
              - {sync: stream}
    expect: [{saving: 13.5ms, says: set_detect_anomaly, tolerance: 10%}]
  - name: a check of the loss
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 5ms}, {kernel: 5us, name: "at::native::reduce_kernel<or_kernel_cuda>"}, {download: 2us, bytes: 1}, {sync: stream}]}
