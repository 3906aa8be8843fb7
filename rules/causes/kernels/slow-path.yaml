id: slow-path
explains: [kernel-time]
about: A library takes a slow path that has a faster replacement
title: "{{ kernel.whole.path_title }}"
why: Some kernels of PyTorch and the CUDA libraries are fallbacks. The knowledge files say what selects each, and what replaces it.
needs: [kernels]
thresholds:
  min_share: {default: 10%, about: "Of the window, for a built-in entry. Less is the ordinary price of that operation."}
match: |
  SELECT id, CASE WHEN is_main THEN 'kernel' ELSE 'companion' END AS role, path_name, path_title, path_why, path_fix, path_risk, path_recipe, path_same_work,
         path_at_worst AS at_worst, coalesce(path_likely, path_at_best) AS likely, path_at_best AS at_best, path_likely IS NULL AS is_unsure,
         -- A word in the name of the user's kernel is no evidence.
         tuned OR regexp_matches(full_name, $framework_kernels) AS of_a_library
  FROM slow_kernels JOIN slow_paths USING (path_order) JOIN kernels USING (id), run
  -- A team has written its entry because that kernel matters to it.
  QUALIFY sum(duration_ns * sample_weight) OVER (PARTITION BY path_name) >= $min_share * window_ns OR NOT regexp_matches(path_name, $built_in_paths)
group_by: [path_name]
evidence: [kernel]
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: likely, high: at_best}, floor: own, floor_for: path_same_work}
  - {edit: scale, role: companion, by: {low: 1, estimate: likely, high: at_best}}
  - {edit: merge, role: kernel, gaps_under: 1ms, only: [high]}
  - {edit: merge, role: companion, gaps_under: 1ms, only: [high]}
range_only: kernel.is_unsure > 0
message: >-
  {% if kernel.name %}`{{ kernel.name }}` takes{% else %}These kernels take{% endif %} {{ kernel.share | percent }} of the time.
  {{ kernel.whole.path_why }}
certainty: "{{ 'seen' if kernel.min.of_a_library and not kernel.is_unsure else 'likely' }}"
fix:
  hf_trainer:
    - if: path_name == 'indexing-backward' and program.trainer.full_determinism
      do: Remove full_determinism=True from the TrainingArguments{{ program.trainer.line | at }}.
      at: program.trainer.line
    - if: path_name == 'large-logits' and not program.trainer.torch_compile
      do: Pass torch_compile=True in the TrainingArguments{{ program.trainer.line | at }}, which fuses the loss, or use_liger_kernel=True with liger-kernel installed.
      at: program.trainer.line
      change: compile
      recipe: trainer-compile
  default:
    - if: path_name == 'indexing-backward' and program.setting.deterministic
      do: Turn torch.use_deterministic_algorithms off{% if 'lightning' in stack_names %}, or the Trainer's deterministic=True{% endif %}. For `table[index]`, also use table.index_select(0, index).
    - {do: "{{ kernel.whole.path_fix }}", recipe: "{{ kernel.whole.path_recipe }}"}
risk: "{{ kernel.whole.path_risk }}"
assumes: The trace shows the kernel, and not whether the replacement serves this program. Time both on the same inputs.
tests:
  - name: the gradient of indexing
    timeline: &first
      - repeat: 6
        range: step
        do: [{kernel: 1ms, name: gemm}, {kernel: 10ms, name: "void at::native::indexing_backward_kernel<float, 4>(long const*)"}, {sync: device}]
    expect: [{saving: 57.6ms, says: [functional.embedding, another order]}]
  - name: a gather goes with the scatter after it, and the gain is unknown
    timeline:
      - repeat: 6
        range: step
        do:
          - {kernel: 2ms, name: "at::native::vectorized_gather_kernel<16, long>"}
          - {kernel: 2ms, name: "at::native::_scatter_gather_elementwise_kernel<128, 8, ReduceAdd>"}
          - {sync: device}
    expect: [{low: 0ms, high: 22ms, says: CSR}]
  - name: few indices
    timeline:
      - {repeat: 6, range: step, do: [{repeat: 50, kernel: 20us, name: indexing_backward_kernel}, {sync: device}]}
  - name: a small part of the step
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 30ms, name: gemm}, {kernel: 2ms, name: multi_bluestein_fft}, {sync: device}]}
  - name: a scatter alone tells of no graph
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 2ms, name: "at::native::tma_scatter_kernel<at::native::ScatterAddOp, float, long>"}, {sync: device}]}
    expect: [{says: index_select, never_says: each edge}]
  - name: bilinear in place of bicubic changes the outputs
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 2ms, name: "at::native::upsample_bicubic2d_out_frame<float, float>"}, {sync: device}]}
    expect: [{says: The outputs change}]
  - name: the bicubic kernel that has threads for the channels
    timeline:
      - {repeat: 6, range: step, do: [{kernel: 2ms, name: "at::native::upsample_bicubic2d_out_frame_parallel<float, float>"}, {sync: device}]}
  - name: a replacement that does the same work keeps its floor
    timeline:
      - repeat: 6
        range: step
        do: [{kernel: 1ms, name: "at::native::tensor_kernel_scan_outer_dim<float>", operator: "aten::cumsum", dtype: float, shapes: [[16384, 8192]]}, {sync: device}]
    expect: [{high: 4.08ms}]
  - name: the program is in deterministic mode
    program: [{kind: setting, name: torch, deterministic: true}]
    timeline: *first
    expect: [{says: use_deterministic_algorithms off}]
