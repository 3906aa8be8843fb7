id: unused-gradients
explains: [kernel-time, launch-overhead, host-code, delayed-starts]
title: The backward pass computes gradients for weights that the optimizer does not train
why: Leaving a layer out of the optimizer does not freeze it. Its gradients are still computed, and then thrown away.
when: {framework: pytorch}
needs: [kernels, calls, passes]
thresholds:
  min_ratio: {default: 4, about: How many times as many elements must get a gradient as the optimizer has.}
  min_unused: {default: 25%, about: "Of the elements that get a gradient, where the program has counted them."}
match: |
  WITH needless AS (
    SELECT id, CASE WHEN unused_share < $min_ratio / ($min_ratio + 1) THEN 'partly' ELSE 'kernel' END AS role, unused, unused_share,
           1 - unused_share AS used_share, 1 - 0.4 * unused_share AS at_worst
    FROM training_kernels, gradient_use WHERE is_backward AND coalesce(unused_share >= $min_unused, guessed_ratio > $min_ratio)
  )
  FROM needless
  -- The host's work in the backward pass goes with its kernels.
  UNION ALL BY NAME SELECT id, 'host' AS role FROM gaps WHERE pass = 'backward' AND NOT is_wait AND EXISTS (FROM needless WHERE role = 'kernel')
evidence: [kernel, partly]
what_if:
  - {edit: scale, role: host, by: {low: 0.6, estimate: 0, high: 0}}
  - {edit: scale, role: kernel, by: 0.6, only: [low]}
  - {edit: remove, role: kernel, only: [estimate, high]}
  - {edit: merge, role: kernel, gaps_under: 1ms, only: [estimate, high]}
  - {edit: multiply, role: partly, by: {low: at_worst, estimate: used_share, high: used_share}}
message: >-
  {% if kernel.unused or partly.unused %}{{ (kernel.max.unused or partly.max.unused) | number }} weights get a gradient and are in no optimizer, which is
  {{ 'nearly all' if (kernel.max.unused_share or 0) > 0.99 else (kernel.max.unused_share or partly.max.unused_share) | percent }} of those that get one.
  {% else %}Far more weights get a gradient than the optimizer updates, so most are never used.{% endif %}
  The backward pass's kernels take {{ (kernel.share + partly.share) | percent }} of the time
  {%- if host.share > kernel.share %}, and the host's work to launch them takes longer still{% endif %}.
certainty: "{{ 'seen' if kernel.unused else 'likely' }}"
fix:
  default:
    do: >-
      Call requires_grad_(False) on the layers that the optimizer{{ program.optimizer.line | at }} does not have or, if nothing before them is trained,
      run them under torch.no_grad().
    at: program.optimizer.line
    recipe: freeze-layers
risk: Whatever else reads those gradients, such as clipping over all parameters, gets other values.
assumes: >-
  {% if not (kernel.unused or partly.unused) %}Compare the parameters that require a gradient with those in the optimizer.{% endif %}
  If gradients must still pass through the frozen layers, expect the low end.
tests:
  - name: only the head is trained
    timeline: &head
      - repeat: 6
        range: step
        do:
          - {kernel: 2ms, name: gemm}
          - &backward
            thread: 2
            do:
              - {kernel: 4ms, name: "at::native::GeluBackward"}
              - {host: 1us, operator: "torch::autograd::AccumulateGrad", shapes: [[4096, 4096]]}
          - {kernel: 10us, name: &adam "at::native::multi_tensor_apply_kernel<FusedAdam>", blocks: 2}
          - {sync: device}
    expect: [{saving: 24ms, says: requires_grad_}]
  - name: gradients are accumulated over micro-batches
    timeline:
      - repeat: 6
        range: step
        do: [{repeat: 8, do: [{kernel: 2ms, name: gemm}, *backward]}, {kernel: 100us, name: *adam, blocks: 256}, {sync: device}]
  - name: the weights are frozen, and the large gradient is an input's
    timeline:
      - repeat: 6
        range: step
        do:
          - {kernel: 2ms, name: gemm, operator: "aten::linear", shapes: [[8, 2048, 3072], [16, 3072]]}
          - {thread: 2, do: [{kernel: 4ms, name: "at::native::GeluBackward"}, {host: 1us, operator: "torch::autograd::AccumulateGrad", shapes: [[8, 2048, 3072]]}]}
          - {kernel: 10us, name: *adam, blocks: 2}
          - {sync: device}
  - name: the program has counted them
    program: [{kind: optimizer, name: SGD, at: [train.py, 41, main], parameters: 1000, unused_gradients: 1000}]
    timeline: *head
    expect: [{saving: 12ms, says: [50%, "optimizer at train.py:41"]}]
  - name: the host bounds the backward pass
    program: [{kind: optimizer, name: SGD, parameters: 1000, unused_gradients: 99000}]
    timeline:
      - repeat: 6
        range: step
        do:
          - {kernel: 2ms, name: gemm}
          - {sync: device}
          - {thread: 2, do: [{repeat: 10, do: [&gelu {kernel: 10us, name: "at::native::GeluBackward"}, {host: 2ms}]}, *gelu]}
          - {kernel: 10us, name: *adam, blocks: 2}
          - {sync: device}
    expect: [{saving: 120ms}]
  - name: it has found none
    program: [{kind: optimizer, name: SGD, parameters: 1000, unused_gradients: 0}]
    timeline: *head
