id: cudnn-off
explains: [kernel-time, launch-overhead, host-code, delayed-starts]
title: Convolutions run without cuDNN, one image at a time
why: Without cuDNN, PyTorch unfolds each image into a matrix and multiplies that, with a few launches for each image.
when: {framework: pytorch, task: unfold}
needs: [kernels]
thresholds:
  min_unfolds: {default: 32, about: In the window. Fewer are calls of `unfold` itself.}
  reach: {default: 5, about: The most operations from one unfolding to the next of the same layer.}
  left: {default: 0.15, about: What cuDNN takes of these kernels' time. Measured on ResNet-18.}
match: |
  WITH unfolds AS (
    -- The next image of a batch is unfolded in the same way, a few launches later and with a GEMM in between.
    SELECT coalesce(config = lag(config) OVER own AND id - lag(id) OVER own <= $reach AND gemms > lag(gemms) OVER own, false) AS is_next_image
    FROM (SELECT id, config, task, step, sum((family = 'gemm')::INT) OVER (ORDER BY id) AS gemms FROM kernels)
    WHERE task = 'unfold' WINDOW own AS (PARTITION BY step ORDER BY id)
  ), by_image AS (
    SELECT id FROM rounds WHERE task = 'unfold'
    -- A convolution of 1x1 needs no unfolding, so its GEMMs follow each other.
    UNION SELECT id FROM kernels WINDOW own AS (PARTITION BY config ORDER BY id)
    QUALIFY (family = 'gemm' OR library = 'cuBLAS') AND least(id - lag(id) OVER own, lead(id) OVER own - id) <= 2
  )
  SELECT id, 'kernel' AS role, id IN (SELECT id FROM roofline) AS has_shapes FROM by_image
  WHERE (SELECT count(*) >= $min_unfolds AND avg(is_next_image::INT) >= 0.4 FROM unfolds)
    -- One convolution in cuDNN shows that it is on, and the operator shows a call of `unfold` itself.
    AND NOT EXISTS (FROM kernel_totals WHERE library IN ('cuDNN', 'MIOpen'))
    AND NOT EXISTS (FROM kernels WHERE operator IN ('aten::im2col', 'aten::col2im'))
what_if:
  - {edit: scale, role: kernel, by: {low: 0.5, estimate: $left, high: 0}, floor: tf32, floor_for: has_shapes}
  - {edit: merge, role: kernel, gaps_under: 1ms}
uncertainty: 20%
message: Kernels that unfold (im2col) or multiply one image at a time take {{ kernel.share | percent }} of the time.
fix:
  default:
    do: Turn cuDNN on. Remove any `torch.backends.cudnn.enabled = False`, and use a build of PyTorch in which torch.backends.cudnn.is_available().
    replaces: {cudnn.enabled: "False"}
risk: cuDNN sums in another order, and uses TF32 unless that is turned off.
assumes: The program may call `unfold` itself, or use a type that cuDNN lacks. Print torch.backends.cudnn.enabled.
tests:
  - name: an unfolding and a product for each image
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 50, do: [{kernel: 100us, name: "at::native::im2col_kernel<float>"}, {kernel: 100us, name: sgemm}]}, {sync: device}]}
    expect: [{saving: 51ms}]
  - name: the saving ends at the GPU's peak
    timeline:
      - repeat: 6
        range: step
        do:
          - repeat: 50
            do:
              - {kernel: 20us, name: "at::native::im2col_kernel<float>"}
              - {kernel: 180us, name: hgemm, operator: "aten::mm", dtype: half, shapes: [[4096, 4096], [4096, 4096]]}
          - {sync: device}
    expect: [{high: 18.3ms}]
  - name: patches are cut once in a step
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 5ms, name: "at::native::im2col_kernel<float>"}, {kernel: 5ms, name: sgemm}, {sync: device}]}
  - name: a small batch in each of many short steps
    timeline:
      - {repeat: 20, range: step, do: [{repeat: 4, do: [&unfold {kernel: 100us, name: "at::native::im2col_kernel<float>"}, {kernel: 100us, name: sgemm}]}, {sync: device}]}
    expect: [{says: cudnn.enabled}]
  - name: a call of unfold cuts all images before their product
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 50, do: [*unfold]}, {kernel: 5ms, name: sgemm}, {sync: device}]}
  - name: cuDNN is on
    timeline:
      - repeat: 6
        range: step
        do: [{repeat: 50, do: [{kernel: 100us, name: "at::native::im2col_kernel<float>"}, {kernel: 100us, name: sm90_xmma_fprop_implicit_gemm}]}, {sync: device}]
