id: cudnn-off
since: 2
title: Convolutions run without cuDNN, one image at a time
why: Without cuDNN, PyTorch unfolds each image into a matrix and multiplies that, with a few launches for each image.
when: {framework: pytorch, task: unfold}
needs: [kernels]
priority: 62
explains: [small-launches]
thresholds:
  min_unfolds: {default: 32, about: In a step. Fewer are calls of `unfold` itself.}
  reach: {default: 5, about: The most operations from one unfolding to the next of the same layer.}
  left: {default: 0.15, about: What cuDNN takes of these kernels' time. Measured on ResNet-18.}
match: |
  WITH unfolds AS (
    SELECT id, lag(id) OVER (ORDER BY id) AS previous FROM kernels WHERE task = 'unfold'
    QUALIFY count(*) OVER () >= $min_unfolds * (SELECT greatest(steps, 1) FROM run)
  )
  SELECT unnest(range(previous + 1, id + 1)) AS id, 'kernel' AS role FROM unfolds WHERE id - previous <= $reach
claims: [kernel]
what_if:
  - {edit: scale, role: kernel, by: {low: 0.5, estimate: $left, high: $left}}
  - {edit: merge, role: kernel, gaps_under: 1ms}
uncertainty: 20%
message: "{{ kernel.count | plural('launch', 'launches') }} unfold images (im2col) and multiply them, for {{ kernel.share | percent }} of the time."
fix: Remove `torch.backends.cudnn.enabled = False`. To get the same results each time, set `cudnn.deterministic = True` instead.
assumes: cuDNN supports these convolutions.
tests:
  - name: an unfolding and a product for each image
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 50, do: [{kernel: 100us, name: "at::native::im2col_kernel<float>"}, {kernel: 100us, name: sgemm}]}, {sync: device}]}
    expect: [{saving: 51ms}]
  - name: patches are cut once in a step
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 5ms, name: "at::native::im2col_kernel<float>"}, {kernel: 5ms, name: sgemm}, {sync: device}]}
