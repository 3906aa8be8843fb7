id: padding
explains: [kernel-time]
about: Much of each batch is padding
title: >-
  {{ (1 - kernel.mean.real_share) | percent }} of each batch is padding, as
  {% if kernel.is_fixed %}every sequence is padded to {{ kernel.mean.length | number }} tokens{% else %}short and long sequences share a batch{% endif %}
why: A padding token passes through every layer, and costs what a real one does. The mask only keeps it out of the results.
when: {framework: pytorch}
needs: [kernels, steps, program]
thresholds:
  min_padding: {default: 25%, about: "What rounded lengths would leave out. Batches of like lengths still have about this much padding."}
  min_length: {default: 16, about: Shorter inputs are the single tokens of generation or leave nothing to cut.}
  latency: {default: 5us, about: A kernel takes this long however little it has to do.}
match: |
  WITH padded AS (
    SELECT sum(tokens) / sum(positions) AS real_share, sum(positions) / sum(samples) AS length,
           count(*) > 2 AND count(DISTINCT positions / samples) = 1 AS is_fixed,
           -- Rounded lengths give few shapes, each of which cuDNN and torch.compile plan for. Half a multiple stays as padding.
           least(greatest(pow(2, floor(log2(real_share * length / 4))), 8), 64)::INT AS multiple, real_share + multiple / 2 / length AS likely
    FROM steps WHERE tokens > 0 AND positions > 0 AND samples > 0 HAVING 1 - likely >= $min_padding AND length >= $min_length
  )
  SELECT id, 'kernel' AS role, real_share, length, is_fixed, multiple, least($latency / duration_ns, 1) AS least_left,
         greatest(sqrt(likely), least_left) AS at_worst, greatest(likely, least_left) AS factor,
         -- The work of attention grows with the square of the length.
         greatest(CASE WHEN family = 'attention' THEN real_share * real_share ELSE real_share END, least_left) AS at_best
  FROM kernels, padded, graph_obstacles
  WHERE family != 'collective' AND pass IS DISTINCT FROM 'optimizer' AND NOT regexp_matches(coalesce(task, ''), 'update|foreach')
    AND obstacle IS DISTINCT FROM 'cache'  -- Each token of a generation reads the weights, whatever the padding.
what_if:
  - {edit: multiply, role: kernel, by: {low: at_worst, estimate: factor, high: at_best}}
uncertainty: 20%
message: >-
  A sequence has {{ (kernel.mean.real_share * kernel.mean.length) | round | number }} real tokens on average, and takes
  {{ kernel.mean.length | round | number }} positions. The model's kernels compute on all of them, for {{ kernel.share | percent }} of the time.
certainty: seen
fix:
  hf_trainer:
    - if: kernel.is_fixed
      do: >-
        Pad each batch only to its longest sequence: drop padding="max_length", and let the collator pad, with pad_to_multiple_of={{ kernel.max.multiple }}
        to keep the shapes few. If it has a multiple already, keep that.
        {% if not (program.trainer.group_by_length or program.trainer.train_sampling_strategy == 'group_by_length') %}
        So that short and long texts do not share a batch, also pass {{ 'train_sampling_strategy="group_by_length"' if program.trainer.train_sampling_strategy else 'group_by_length=True' }}
        in the TrainingArguments{{ program.trainer.line | at }}. That needs input_ids in the dataset.{% endif %}
      replaces: &fixed_length {padding: max_length}
      recipe: &to_longest pad-to-longest multiple={{ kernel.max.multiple }}
    - if: program.trainer.group_by_length or program.trainer.train_sampling_strategy == 'group_by_length'
      do: Pack the sequences without padding, with DataCollatorWithFlattening and attn_implementation="flash_attention_2".
      risk: It needs the flash-attn package, 16 bits and a causal model.
      at: program.trainer.line
    - if: program.optimizer
      do: >-
        Batch sequences of like length: pass {{ 'train_sampling_strategy="group_by_length"' if program.trainer.train_sampling_strategy else 'group_by_length=True' }} in the
        TrainingArguments{{ program.trainer.line | at }}. The dataset must hold unpadded input_ids.
      at: program.trainer.line
  default:
    - if: kernel.is_fixed
      do: >-
        Pad each batch only to its longest sequence, with padding="longest" and pad_to_multiple_of={{ kernel.max.multiple }} in place of a fixed length,
        and {{ 'batch sequences of like length' if program.optimizer else 'sort the inputs by length' }}.
      at: program.loader.line
      replaces: *fixed_length
      recipe: *to_longest
    - if: program.optimizer
      do: Batch sequences of like length, with a batch_sampler that sorts each shuffled stretch of the data by length.
      at: program.loader.line
    - do: Sort the inputs by length before they are batched, and put the results back in their order.
      at: program.loader.line
risk: >-
  Each new length is planned or compiled once.
  {% if program.optimizer %}Batches of like length are less random.{% else %}Sorted inputs give their results in another order.{% endif %}
assumes: The batches can be formed from sequences of like length. With lengths mixed as they come, expect the low end.
tests:
  - name: a quarter of a fixed length is real
    timeline: &fixed
      - {repeat: 6, range: step, samples: 8, tokens: 2048, positions: 8192, do: &work [{kernel: 32ms, name: "at::native::gemm"}, {sync: device}]}
    expect: [{saving: 138ms, says: [75% of each batch, "1,024 tokens", pad_to_multiple_of=64, sort]}]
  - name: in a Trainer
    program: [{kind: trainer, name: transformers, at: [train.py, 41, main], group_by_length: false}]
    timeline: *fixed
    expect: [{says: ['drop padding="max_length"', "group_by_length=True in the TrainingArguments at train.py:41"]}]
  - name: in a Trainer of transformers 5
    program: [{kind: trainer, name: transformers, at: [train.py, 41, main], train_sampling_strategy: random}]
    timeline: *fixed
    expect: [{says: 'train_sampling_strategy="group_by_length"', never_says: group_by_length=True}]
  - name: unsorted batches
    timeline:
      - {repeat: 3, range: step, samples: 8, tokens: 1000, positions: 4000, do: *work}
      - {repeat: 3, range: step, samples: 8, tokens: 1000, positions: 3200, do: *work}
    expect: [{says: [share a batch, Sort the inputs], never_says: fixed length}]
  - name: sequences of like length
    timeline: [{repeat: 6, range: step, samples: 8, tokens: 7000, positions: 8192, do: *work}]
  - name: the host bounds the step
    timeline: [{repeat: 6, range: step, samples: 8, tokens: 2048, positions: 8192, do: [{kernel: 3ms, name: "at::native::gemm"}, {host: 5ms}, {sync: device}]}]
