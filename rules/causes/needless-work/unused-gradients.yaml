id: unused-gradients
explains: [kernel-time]
title: The backward pass computes gradients for weights that the optimizer does not train
why: Leaving a layer out of the optimizer does not freeze it. Its gradients are still computed, and pile up, as nothing clears them.
when: {framework: pytorch, task: [fused_update, foreach_update]}
needs: [kernels, calls]
thresholds:
  min_ratio: {default: 4, about: How many times as many elements must get a gradient as the optimizer has.}
match: |
  WITH turns AS (
    -- A block of the optimizer has up to 65,536 elements, and one of an addition at least 512.
    SELECT 65536 * sum(blocks) FILTER (task IN ('fused_update', 'foreach_update')) AS trained,
           512 * sum(blocks) FILTER (is_backward AND contains(operator, 'AccumulateGrad')) AS accumulated
    FROM training_kernels GROUP BY turn
  )
  SELECT id, 'kernel' AS role FROM training_kernels
  WHERE is_backward AND (SELECT max(accumulated) > $min_ratio * max(trained) FROM turns)
what_if:
  - {edit: scale, role: kernel, by: {low: 0.6, estimate: 0, high: 0}}
range_only: true
message: Far more gradients are added up than the optimizer updates. The backward pass takes {{ kernel.share | percent }} of the time.
fix: Call requires_grad_(False) on the frozen layers or, if nothing before them is trained, run them under torch.no_grad().
risk: Whatever else reads those gradients, such as clipping over all parameters, gets other values.
assumes: At the top of the range only the last layer is trained. At the low end the gradients still have to pass through the frozen ones.
tests:
  - name: only the head is trained
    timeline:
      - repeat: 6
        range: step
        do:
          - {kernel: 2ms, name: gemm}
          - &backward
            thread: 2
            do:
              - {kernel: 4ms, name: "at::native::GeluBackward"}
              - {kernel: 100us, name: add, blocks: 50000, operator: "torch::autograd::AccumulateGrad"}
          - {kernel: 10us, name: &adam "at::native::multi_tensor_apply_kernel<FusedAdam>", blocks: 2}
          - {sync: device}
    expect: [{high: 24.6ms, says: requires_grad_}]
  - name: gradients are accumulated over micro-batches
    timeline:
      - repeat: 6
        range: step
        do: [{repeat: 8, do: [{kernel: 2ms, name: gemm}, *backward]}, {kernel: 100us, name: *adam, blocks: 400}, {sync: device}]
