id: read-back
explains: [sync-stall]
where: purpose IN ('read', 'download')
about: Reading values back drains the GPU
title: Reading values back stalls the GPU{% if sync.throughout.range %} in `{{ sync.throughout.range }}`{% endif %}
why: To give the host even one number, the GPU must finish all that is queued. It then idles until the host has launched more.
when: {direction: download}
message: >-
  The host waits for the GPU {{ sync.how_often }}{% if sync.operator %}, {{ 'mostly' if sync.count > 1 else '' }} in {{ sync.counted.operator }},{% endif %} to read back
  {{ sync.each.bytes if sync.bytes else 'a value' }}. Each time the GPU runs dry and waits for the next launch.
  {% if sync.inside %}{{ 'Most of the reads are' if sync.count > 1 else 'The read is' }} a library's, in `{{ sync.inside }}`.{% endif %}
fix:
  default:
    - &stays {if: sync.inside, do: ""}
    - Keep the values on the GPU, and let kernels read them there. If the host needs them, read them in one copy, or only every few iterations.
  server: {do: ""}
  hf_trainer:
    - if: "'_maybe_log_save_evaluate (trainer.py' in (sync.inside or '')"
      do: Raise logging_steps in the TrainingArguments{{ program.trainer.line | at }}.
      risk: The log has fewer points.
      at: program.trainer.line
    - if: sync.inside and ('_run_epoch (trainer.py' in sync.inside or '_inner_training_loop (trainer.py' in sync.inside)
      do: Set logging_nan_inf_filter=False in the TrainingArguments{{ program.trainer.line | at }}, so that the Trainer does not test each loss.
      risk: A NaN then shows in the logged loss.
      at: program.trainer.line
    - {if: program.trainer and not sync.is_placed, do: ""}
  lightning:
    - if: "'convert_tensors_to_scalars' in (sync.inside or '') or 'to_item (' in (sync.inside or '')"
      do: Log without prog_bar=True, and raise log_every_n_steps in the Trainer{{ program.trainer.line | at }}, as each shown or logged value is read.
      risk: The log has fewer points.
      at: program.trainer.line
  pytorch:
    - *stays
    # Any other operator reads for its own purposes.
    - {if: "sync.operator and sync.operator not in ['aten::item', 'aten::_local_scalar_dense', 'aten::is_nonzero', 'aten::to', 'aten::_to_copy', 'aten::copy_']", do: ""}
    - if: sync.by_element and sync.count >= 32 * (steps or 1) and sync.operator in ['aten::item', 'aten::_local_scalar_dense', 'aten::is_nonzero']
      do: >-
        So many reads suggest a Python loop over a tensor's elements, where using one as an index reads it too. Replace that loop with operations on whole
        tensors, such as sum() or index_add_(). If it must stay, call .tolist() once on each tensor before it.
      risk: Sums on the GPU round differently.
      recipe: whole-tensors
    - do: >-
        Keep these values on the GPU, detached, in place of {{ '`if tensor:`' if sync.operator == 'aten::is_nonzero' else '.item(), float() or .cpu()' }},
        and read them with one torch.stack(...).tolist() every few steps.
      recipe: "{% if sync.operator != 'aten::is_nonzero' %}read-later{% endif %}"
  cupy: [*stays, "Avoid float(), .get() and `if array:` in the loop. Keep the values as CuPy arrays, and read them only every few iterations."]
  jax: [*stays, "Avoid float() and print in the loop. Keep the values as arrays, and read them every few steps."]
  openmp: Keep reduction variables mapped on the GPU, and update the host only every few iterations.
  openacc: Keep reduction variables in a data region, and update the host only every few iterations.
  kokkos: Let parallel_reduce write to a view on the GPU, and copy that only every few iterations.
  julia: Keep scalars in a CuArray until the host needs them.
risk: A test for convergence or for NaN then sees its value a few iterations late.
assumes: >-
  Make sure that these values do not decide which GPU work comes next, as they would in a test for convergence.
  {% if not (sync.is_placed or sync.function) and framework == 'pytorch' %}The trace does not show whether your code reads them or a library's. {{ to_see_the_code }}{% endif %}
tests:
  - name: a value read back for each parameter
    timeline:
      - repeat: 4
        range: step
        do:
          - {kernel: 5ms}
          - {repeat: 100, range: log, do: [{download: 2us, bytes: 4, function: log_norms}, {sync: stream}, {host: 10us}]}
    expect: [{saving: 8ms, range: log, function: log_norms, says: 100 times a step}]
  - name: a loop over a tensor's elements
    timeline:
      - repeat: 4
        range: step
        do: [{kernel: 2ms, name: "at::native::gemm"}, {repeat: 100, do: [{download: 2us, bytes: 8, blocking: true, operator: "aten::item"}, {host: 10us}]}]
    expect: [{says: whole tensors, recipe: whole-tensors}]
  - name: each value is computed just before it is read
    timeline:
      - repeat: 4
        range: step
        do: &pairs [{repeat: 100, do: [{kernel: 20us, name: "at::native::norm"}, {download: 2us, bytes: 4, blocking: true, operator: "aten::item"}, {host: 10us}]}]
    expect: [{recipe: read-later}]
  - name: there is one such value for each sample
    timeline: [{repeat: 4, range: step, samples: 100, do: *pairs}]
    expect: [{recipe: whole-tensors}]
  - name: their number has nothing to do with the samples
    timeline: [{repeat: 4, range: step, samples: 64, do: *pairs}]
    expect: [{recipe: read-later}]
  - name: the host needs the result for long work
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 5ms}, {download: 2us, bytes: 4, blocking: true}, {host: 5ms}]}
  - name: a library's operator reads
    timeline:
      - {repeat: 8, range: step, do: [&work {kernel: 2ms, name: "at::native::gemm"}, {download: 2us, bytes: 8, blocking: true, operator: "torchvision::nms"}, {host: 500us}, *work]}
    expect: [{says: "a library's", never_says: .item()}]
  - name: the trace has no sizes
    timeline:
      - {repeat: 8, range: step, do: [*work, {download: 2us, bytes: 0, blocking: true}, {host: 500us}, *work]}
    expect: [{says: read back a value}]
  - name: in a Trainer, a read without a stack may be the library's
    program: [{kind: trainer, name: transformers, logging_steps: 500, logging_nan_inf_filter: false}]
    timeline: [{repeat: 8, range: step, do: [*work, {download: 2us, bytes: 4, blocking: true}, {host: 500us}, *work]}]
    expect: [{never_says: [logging_, .item()]}]
