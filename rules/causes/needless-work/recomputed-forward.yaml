id: recomputed-forward
explains: [kernel-time, launch-overhead, host-code, delayed-starts]
title: Gradient checkpointing recomputes the forward pass during the backward pass
why: Checkpointing keeps fewer activations, and pays for that by running the layers twice. Ignore this if the memory is needed.
when: {framework: pytorch}
needs: [kernels, calls]
thresholds:
  max_memory: {default: 75%, about: "Of the GPU's. A job that uses more is taken to need checkpointing, where the size of its activations is unknown."}
match: |
  WITH hidden AS (
    -- The compiler fuses what it recomputes into the kernels of the backward pass.
    FROM program_modules WHERE checkpointing AND (EXISTS (FROM program_modules WHERE compiled) OR NOT EXISTS (FROM recomputed_kernels))
  ), again AS (
    SELECT id, 'kernel' AS role FROM recomputed_kernels WHERE NOT EXISTS (FROM hidden)
    UNION ALL SELECT id, 'backward' FROM training_kernels WHERE is_backward AND EXISTS (FROM hidden)
  ), now AS (
    SELECT max(number) FILTER (fact = 'peak_bytes') > $max_memory * max(number) FILTER (fact = 'total_bytes') AS is_full FROM program
  )
  -- One further row carries the figures of memory, whichever role has the evidence.
  SELECT id, role, extra_bytes, needed_bytes, fits, coalesce(NOT fits, is_full) AS lacks_room
  FROM (FROM again UNION ALL SELECT min(id), 'memory' FROM again HAVING count(*) > 0), now LEFT JOIN (FROM memory_room WHERE change = 'no-checkpointing') ON true
what_if:
  - {edit: remove, role: kernel}
  - {edit: merge, role: kernel, gaps_under: 1ms}
  # A backward pass is two forward passes' work, and the recomputation a third. Layers such as the head are not recomputed.
  - {edit: multiply, role: backward, by: {low: 0.85, estimate: 0.75, high: 0.67}}
uncertainty: 25%
message: >-
  {% if kernel.count %}The backward pass runs kernels of the forward pass again, {{ kernel.how_often }} and for {{ kernel.share | percent }} of the time.
  {% else %}The model has checkpointing on. Its backward pass takes {{ backward.share | percent }} of the time, and up to a third of that is the forward pass again.{% endif %}
  {% if program.process.peak_bytes and program.process.total_bytes %}The job uses at most {{ program.process.peak_bytes | size }} of the GPU's {{ program.process.total_bytes | size }}.{% endif %}
  {% if memory.lacks_room and memory.needed_bytes %}Without checkpointing it would take about {{ memory.max.needed_bytes | size }}, which leaves too little room.{% endif %}
certainty: >-
  {{ 'seen' if memory.min.fits or program.process.peak_bytes and 4 * program.process.peak_bytes < (program.process.total_bytes or 0) else 'likely' }}
fix:
  hf_trainer:
    - &needed {if: memory.lacks_room, do: ""}
    - if: program.trainer.gradient_checkpointing
      do: Set gradient_checkpointing=False in the TrainingArguments{{ program.trainer.line | at }}.
      at: program.trainer.line
      change: no-checkpointing
  transformers:
    - *needed
    - do: Turn gradient_checkpointing off, or call model.gradient_checkpointing_disable().
      change: no-checkpointing
      replaces: {gradient_checkpointing_enable: "", gradient_checkpointing: "True"}
      recipe: transformers-no-checkpointing
  pytorch:
    - *needed
    - {if: program.module.checkpointing, do: "Turn the model's gradient checkpointing off.", change: "no-checkpointing"}
    - do: Remove torch.utils.checkpoint, or checkpoint only some of the layers.
      change: no-checkpointing
risk: >-
  {% if memory.extra_bytes %}It needs about {{ memory.max.extra_bytes | size }} more memory, for a peak of
  {{ memory.max.needed_bytes | size }} of the GPU's {{ program.process.total_bytes | size }}.
  {% elif memory.needed_bytes %}All activations then stay in memory, which should not raise its peak.
  {% else %}All activations then stay in memory, which may be several times as much. The recording does not show whether they fit.{% endif %}
assumes: >-
  {% if memory.needed_bytes %}No other process takes the GPU's memory, and no later batch is larger than those so far.
  {% else %}Run a few steps without checkpointing, and compare torch.cuda.max_memory_allocated() with the GPU's memory.{% endif %}
tests:
  - name: the layers run again
    timeline:
      - repeat: 6
        range: step
        do:
          - {repeat: 4, do: &forward [{kernel: 1ms, name: gemm_forward}, {kernel: 1ms, name: "at::native::silu_kernel"}]}
          - {thread: 2, repeat: 4, do: [{do: *forward}, &backward {kernel: 4ms, name: "at::native::silu_backward_kernel"}]}
          - {sync: device}
    expect: [{says: [checkpoint, does not show whether they fit, max_memory_allocated]}]
  - name: an ordinary backward pass
    timeline: &ordinary
      - {repeat: 6, range: step, do: [{repeat: 4, do: *forward}, {thread: 2, repeat: 4, do: [*backward]}, {sync: device}]}
  - name: the compiler hides it in a Trainer
    program:
      - &model {kind: module, name: Llama, checkpointing: true, compiled: true}
      - {kind: trainer, name: transformers, at: [train.py, 41, main], gradient_checkpointing: true}
    timeline: *ordinary
    expect: [{saving: 24ms, says: "gradient_checkpointing=False in the TrainingArguments at train.py:41"}]
  - name: the memory is needed
    program: [*model, {kind: process, name: process, peak_bytes: 70000000000, total_bytes: 80000000000}]
    timeline: *ordinary
    expect: [{never_says: checkpointing off}]
  - name: the activations fit
    program:
      - &eager {kind: module, name: Llama, checkpointing: true}
      - &process {kind: process, name: process, peak_bytes: 40000000000, total_bytes: 80000000000}
      - {kind: memory, name: training, curve: [[1, 9000000000, 0, 18000000000, 4000000000, 0, 20000000000], [2, 9000000000, 9000000000, 22000000000, 0, 0, 0]]}
    timeline: *ordinary
    expect: [{says: [checkpointing off, "about 10.2 GiB more memory, for a peak of 47.5 GiB of the GPU's 74.5 GiB"]}]
  - name: they do not, though half of the memory is free
    program: [*eager, *process, {kind: memory, name: training, curve: [[1, 9000000000, 0, 18000000000, 13000000000, 0, 50000000000]]}]
    timeline: *ordinary
    expect: [{says: Without checkpointing it would take about 83.8 GiB, never_says: checkpointing off}]
