id: host-stall
about: The GPU waits for host code
title: >-
  The GPU waits for the host{% if stall.activity == 'loading' %} to load data{% endif %}{% if stall.range %} in `{{ stall.range }}`
  {% elif stall.function %} in `{{ stall.function }}`{% endif %}
why: >-
  While the host runs code that launches nothing, the GPU's queue runs dry. Host work that ends before the queue does
  costs nothing, and is not counted.
needs: [cuda, computing, calls]
priority: 60
thresholds:
  min_gap: {default: 1ms, about: Shorter gaps are the ordinary cost of launching from an interpreter.}
  min_short_gap: {default: 200us, about: "From this length a gap counts if it is half of its step, or far outlasts the kernel after it."}
  min_share: {default: 5%, about: The idle share that gaps of that last kind must add up to.}
  small: {default: 100us, about: Gaps between shorter kernels belong to small-launches.}
  eager: {default: 10, about: With this many programs in a step JAX runs operation by operation.}
  max_dispatch: {default: 10ms, about: Shorter gaps are then the cost of launching.}
  batch_bytes: {default: 64KiB, about: An upload this large right after a gap is a batch of data.}
match: |
  WITH bar AS (
    SELECT least($min_gap, greatest($min_short_gap, step_ns / 2)) AS min_ns,
           CASE WHEN framework = 'jax' AND callbacks >= $eager * greatest(steps, 1) THEN $max_dispatch ELSE 0 END AS dispatch_ns
    FROM run
  ),
  long AS (
    SELECT id, range, idle_ns, os_call, os_ns, profiler_ns + late_ns AS stays_ns, duration_ns, previous_kind, next_call,
           lower(concat_ws(' ', range, function, stack)) AS clues, duration_ns - profiler_ns AS own_ns
    FROM gaps
    WHERE duration_ns >= least($min_gap, $min_short_gap) AND NOT is_wait  -- The constant lets the scan drop most gaps.
      AND own_ns >= greatest(least($min_gap, $min_short_gap), (SELECT dispatch_ns FROM bar))
      AND next_kind IS DISTINCT FROM 'setup'  -- Code that ends by loading a module was compiling it.
  ), frequent AS (
    -- After a sync, running ahead would hide as much of the gap as the kernel is long.
    SELECT DISTINCT long.id, idle_ns FROM long JOIN operations o ON o.call = long.next_call AND o.kind = 'kernel'
    WHERE (burst_size = 1 OR o.duration_ns >= $small)
      AND CASE WHEN previous_kind = 'launch' THEN o.duration_ns >= $small AND own_ns > 1.5 * o.duration_ns ELSE own_ns > 4 * o.duration_ns END
  ), stalls AS (
    SELECT long.id, range, idle_ns, os_call, os_ns, stays_ns, duration_ns, clues, next_call, least(min_ns, own_ns) AS min_ns FROM long, bar
    WHERE own_ns >= bar.min_ns
       OR id IN (SELECT id FROM frequent) AND (SELECT sum(idle_ns) FROM frequent) >= $min_share * (SELECT window_ns FROM run)
  )
  SELECT id, range AS place,
         CASE WHEN duration_ns - stays_ns < min_ns / 2 THEN 'straggling'  -- What makes a rank late has its own rules.
              WHEN 10 * idle_ns > duration_ns THEN 'stall' ELSE 'hidden' END AS role,
         idle_ns, idle_ns AS weight, stays_ns,
         -- One thread beside the GPU hides no more than the GPU's own time.
         greatest((duration_ns + stays_ns) / 2, duration_ns - (SELECT max(busy_ns) FROM gpus) / count(*) OVER ()) AS at_worst_ns,
         CASE WHEN 2 * os_ns > duration_ns THEN os_call END AS os_call,
         CASE WHEN regexp_matches(clues, 'checkpoint|ckpt|serializ|pickle|json|protobuf|marshal|state_dict|(\b|_)(save|dump)') THEN 'serialization'
              WHEN regexp_matches(clues, 'data_?load|collate|dataset|getitem|augment|preprocess|imread|jpeg|tokeniz|(load|next|get|fetch|read)\w*[ _](batch|data|sample|image)|^(data|load)\b') THEN 'loading'
              -- Unnamed code that ends in a large upload was preparing that data.
              WHEN next_call IN (SELECT call FROM copies WHERE direction = 'upload' AND bytes >= $batch_bytes) THEN 'loading'
              WHEN regexp_matches(clues, 'forward|backward|optimiz') THEN 'model'
         END AS activity
  FROM stalls
group_by: [place]
evidence: [stall]
claims: [stall, hidden, straggling]
idle_cause: waiting for the host
what_if:
  - {edit: scale, role: stall, to: {low: at_worst_ns, estimate: stays_ns, high: stays_ns}}
  - {edit: scale, role: hidden, to: {low: at_worst_ns, estimate: stays_ns, high: stays_ns}}
uncertainty: 10%
message: >-
  The host launches nothing for {{ stall.mean.duration_ns | time }}{% if stall.count > 1 %} at a time{% endif %},
  {{ stall.count | times }}{% if steps %}, in {{ stall.steps | number }} of {{ steps | plural('step') }}{% endif %}
  {%- if stall.ranks > 1 %} on {{ stall.ranks }} ranks{% endif %}, and the GPU idles for
  {{ (stall.idle_ns / stall.duration_ns) | percent }} of that.
  {% if stall.function %}Samples show `{{ stall.function }}`.{% endif %}
  {% if stall.os_call %}The thread is blocked in `{{ stall.os_call }}`.{% endif %}
  {% if not stall.range and not stall.function %}{{ to_see_the_code }}{% endif %}
fix:
  default: >-
    {% if stall.activity == 'loading' %}Load ahead: prepare the next batches in worker threads or processes while the
    GPU works on this one, and hand them over in pinned memory.
    {% elif stall.activity == 'serialization' %}Hand the data to a background thread, which serializes and writes it
    while the loop goes on. A binary format is also much quicker than text.
    {% else %}Let this code run while the GPU works: launch the next kernels before it, or move it to another thread.
    Otherwise make it faster, or move it to the GPU.{% endif %}
  pytorch: >-
    {% if stall.activity == 'loading' %}Load ahead: DataLoader(num_workers=8, persistent_workers=True, pin_memory=True),
    with enough workers to prepare a batch in the time of one step. If that is not enough, transform on the GPU.
    {% elif stall.activity == 'serialization' %}Copy the tensors into pinned host buffers and save them from a background
    thread or process, as torch.distributed.checkpoint.async_save does.
    {% elif stall.activity == 'model' %}Take this host code out of the model's passes, or write it with tensor operations on the GPU.
    {% else %}Let this code run while the GPU works: launch the next step before it, or move it to another process. If
    it prepares batches, use DataLoader(num_workers=8).{% endif %}
  jax: >-
    {% if stall.activity == 'loading' %}Load ahead: prepare the next batches in a thread, and call jax.device_put there.
    {% elif stall.max.duration_ns < 2 * min_gap or stall.mean.duration_ns < min_gap %}Remove block_until_ready(), float() and
    print from the loop, and wait once after it. If it has none, this is the cost of dispatching: put the loop in
    lax.scan. A recording with --trace=cuda,osrt tells the two apart.
    {% else %}Let this code run while the GPU works: dispatch the next step before it, or move it to another thread.
    Otherwise move it to the GPU, with jax.numpy.{% endif %}
assumes: >-
  All of this host time can go, which a trace cannot show. The low end is half of it, or as much as one thread could do
  while the GPU works, if that is less.
  {% if stall.os_call and 'recv' in stall.os_call %}If the thread waits there for requests, the job lacks load, and nothing is saved.{% endif %}
harmless: >-
  {% if hidden.share > 0.1 %}Host code{% if place %} in `{{ place }}`{% endif %} takes {{ hidden.share | percent }} of the
  time, but the GPU has work meanwhile.{% endif %}
tests:
  - name: loading in the training loop
    timeline:
      - {repeat: 8, range: step, do: [{host: 70ms, range: load_batch}, {kernel: 30ms}, {sync: device}]}
    expect: [{saving: 560ms, low: 240ms, range: load_batch, says: Load ahead}]
  - name: a sampled function at the end of each step, without marks
    timeline:
      - {repeat: 8, do: [{kernel: 5ms}, {kernel: 1ms, name: pack}, {sync: device}, {host: 3ms, function: to_json < main}]}
    expect: [{saving: 21ms, function: to_json, says: background thread}]
  - name: a blocking OS call
    timeline:
      - {repeat: 8, range: step, do: [{host: 4ms, os_call: read}, {kernel: 5ms}, {sync: device}]}
    expect: [{saving: 32ms, says: "blocked in `read`"}]
  - name: only the part that outlasts the kernel
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 6ms}, {host: 10ms}, {sync: device}]}
    expect: [{saving: 32ms}]
  - name: many gaps just under a millisecond
    timeline:
      - {repeat: 12, range: step, do: [{repeat: 20, do: [{host: 900us, range: parse}, {kernel: 150us}]}, {sync: device}]}
    expect: [{saving: 182ms, range: parse}]
  - name: hidden behind the kernel
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 20ms}, {host: 10ms, range: plan}, {sync: device}]}
    harmless: the GPU has work meanwhile
  - name: a compiler at work
    timeline:
      - {repeat: 3, do: [{kernel: 5ms}, {sync: device}, {host: 300ms}, {call: 1ms, name: cuModuleLoadData}]}
  - name: no GPU rows
    timeline:
      - {repeat: 8, range: step, do: [{host: 10ms}, {call: 5us, name: cudaLaunchKernel}]}
    not_checked: true
