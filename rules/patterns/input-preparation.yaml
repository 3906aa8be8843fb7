id: input-preparation
explains: [host-code]
about: The host makes data that it then uploads
title: >-
  The GPU waits while the host prepares its input{% if stall.throughout.range %} in `{{ stall.throughout.range }}`{% elif stall.throughout.function %} in `{{ stall.throughout.function }}`{% endif %}
why: Host code that ends in a large upload was probably making that data. The GPU could make it, or workers could do so ahead of the step.
needs: [cuda, computing, calls]
thresholds:
  batch_bytes: {default: 64KiB, about: An upload this large right after a gap is data that the host has just made.}
  by_element: {default: 10, about: "Nanoseconds for each byte. Array code needs a few. Python objects that are taken one by one need more, as slow decoders do."}
  workers: {default: 8, about: How many workers the estimate counts on.}
match: |
  WITH preparing AS (
    SELECT w.id, role, bytes, place, w.step, w.idle_ns, stays_ns, w.duration_ns, work,
           work IS NULL AND starts_with(clues, w.function) AND w.function = c.function AND w.duration_ns > $by_element * bytes AS is_by_element
    FROM host_stalls w JOIN copies c ON c.call = next_call ANTI JOIN gloo_waits ON gloo_waits.id = w.id
    WHERE direction = 'upload' AND bytes >= $batch_bytes AND coalesce(work, 'file') IN ('file', 'numpy', 'tensors') AND NOT EXISTS (FROM engine_steps)
      -- What the host makes of a download cannot be made ahead.
      AND c.id NOT IN (SELECT id FROM large_copies JOIN round_trips USING (phase))
      AND c.id NOT IN (SELECT id FROM large_copies QUALIFY sum(CASE direction WHEN 'download' THEN bytes ELSE -bytes END) OVER (PARTITION BY phase) > 0)
    -- Workers that are there already make a step wait only now and then.
    QUALIFY count(DISTINCT w.step) OVER (PARTITION BY place) > (SELECT greatest(steps / 2, 1) FROM run)
        AND 4 * median(w.duration_ns) OVER (PARTITION BY place) > avg(w.duration_ns) OVER (PARTITION BY place)
  )
  SELECT id, role, place, bytes, idle_ns, stays_ns, work, is_by_element,
         -- Each worker hides as much as the GPU's own time.
         gpu_ns / count(*) OVER (PARTITION BY place) AS beside_ns,
         greatest((duration_ns + stays_ns) / 2, duration_ns - beside_ns) AS at_worst_ns, greatest(stays_ns, duration_ns / $workers - beside_ns) AS likely_ns
  FROM preparing, (SELECT max(busy_ns) AS gpu_ns FROM gpus)
group_by: [place]
evidence: [stall]
what_if:
  - {edit: scale, role: stall, to: {low: at_worst_ns, estimate: likely_ns, high: stays_ns}}
  - {edit: scale, role: hidden, to: {low: at_worst_ns, estimate: likely_ns, high: stays_ns}}
uncertainty: 20%  # Host time varies that much between recordings.
message: >-
  {{ stall.how_often | capitalize }}, the host works for {{ stall.each.duration_ns }} and then uploads {{ stall.each.bytes }}.
  The GPU idles for {{ (stall.idle_ns / stall.duration_ns) | percent }} of that.
assumes: >-
  {% if framework == 'pytorch' and stall.mean.is_by_element > 0.5 %}The trace shows only how slow this line is. The fix applies if it passes a list or a tuple to torch.tensor.
  If it reads or decodes data, move it into a DataLoader's workers instead.
  {% elif framework == 'pytorch' and stall.function and not stall.work %}Read this code, as the trace does not show that it computes what is uploaded. If it reads
  or decodes data, move it into a DataLoader's workers instead.
  {% else %}The trace does not show that this code makes what is uploaded, or that it can do without the last step's results. Read it to be sure.{% endif %}
fix:
  default:
    do: >-
      Prepare the next inputs while the GPU works,
      {% if stall.duration_ns > stall.beside_ns %}in several workers, as one input takes longer than the GPU's work on it.{% else %}in a worker thread.{% endif %}
    risk: A pinned buffer must not be filled again before its copy has ended.
  pytorch:
    - if: stall.mean.is_by_element > 0.5
      do: Make one NumPy array of the items first, with np.stack, as torch.tensor takes a list apart element by element.
      risk: The items must have one shape.
      recipe: stack-arrays
    - if: stall.work == 'tensors' or stall.function and not stall.work
      do: "Do this work on the GPU: upload the data as it is stored, such as uint8 for images, and make new tensors there with device=."
      risk: The GPU rounds differently, and draws other random numbers for the same seed.
      recipe: prepare-on-gpu
    - do: >-
        Prepare the next inputs in worker processes while the GPU works.
        {% if program.process.cores %}Move this code into a Dataset, and read that through a DataLoader with num_workers={{ workers if program.process.cores > workers else program.process.cores }}.
        {% else %}If they come from a DataLoader, num_workers={{ workers | int }} does that.{% endif %}
      risk: Each worker yields all of an IterableDataset unless that shards itself by get_worker_info().
      recipe: prepare-in-workers workers={{ program.process.cores if program.process.cores and program.process.cores < workers else workers }}
tests:
  - name: noise is drawn on the host
    timeline:
      - {repeat: 8, range: step, do: [{host: 20ms, function: corrupt}, {upload: 1ms}, &work {kernel: 10ms, name: "at::native::add"}, {sync: device}]}
    expect: [{saving: 160ms, says: device=, never_says: num_workers}]
  - name: the line that uploads takes 50 ns for each byte
    timeline:
      - repeat: 8
        range: step
        do: [{host: 50ms, function: &line "sample (replay.py:25)"}, {upload: 1ms, bytes: 1MB, function: *line}, *work, {sync: device}]
    expect: [{recipe: stack-arrays}]
  - name: it has the speed of array code
    timeline:
      - {repeat: 8, range: step, do: [{host: 50ms, function: *line}, {upload: 1ms, bytes: 30MB, function: *line}, *work, {sync: device}]}
    expect: [{recipe: prepare-on-gpu}]
  - name: eight workers cannot keep up with a short kernel
    timeline:
      - {repeat: 8, range: step, do: [{host: 400ms}, {upload: 1ms}, {kernel: 1ms}, {sync: device}]}
    expect: [{saving: 2816ms, low: 16ms, says: several workers}]
  - name: workers make only some steps wait
    timeline:
      - {repeat: 16, range: step, do: [{host: 2ms}, {host: 400ms, every: 8}, {upload: 1ms}, *work, {sync: device}]}
  - name: the host works on a larger result that it has downloaded
    timeline:
      - {repeat: 8, range: step, do: [{host: 20ms}, {upload: 100us, bytes: 200kB}, *work, {download: 1ms, bytes: 3MB}, {sync: device}]}
  - name: nothing is uploaded
    timeline:
      - {repeat: 8, range: step, do: [{host: 20ms}, *work, {sync: device}]}
  - name: once, in a program without steps
    timeline: [{kernel: 1ms}, {sync: device}, {host: 2s}, {upload: 1ms}, *work, {sync: device}]
    window: all
