id: arrays-on-cpu
explains: [host-code, exposed-copies]
about: Results of the GPU are worked on with NumPy or PyTorch on the CPU
title: The GPU waits while the CPU computes on its results{% if stall.throughout.function %}, in `{{ stall.throughout.function }}`{% endif %}
why: Array code between two parts of the GPU's work runs at the speed of one core, and needs its data downloaded first.
when: {framework: [pytorch, cupy, jax], direction: download}
needs: [cuda, computing, calls]
match: |
  WITH downloads AS (SELECT c.id AS download, call, phase, c.bytes, function FROM large_copies c JOIN copies USING (id, call) WHERE c.direction = 'download'),
  computing AS (
    SELECT w.id, w.function, bytes, download FROM host_stalls w JOIN calls ON calls.id = next_call ASOF JOIN downloads d ON next_call > d.call, run
    WHERE calls.between_launches - (calls.kind = 'launch')::INT = d.phase
      -- Array arithmetic leaves no frame, so the samples end at the program's own line, as in `logits.cpu().argmax(1)`.
      AND (work IN ('numpy', 'tensors') OR work IS NULL AND starts_with(clues, w.function) AND (framework = 'cupy' AND next_kind = 'copy' OR w.function = d.function))
    QUALIFY count(DISTINCT w.step) OVER () > greatest(steps / 2, 1)
  )
  SELECT id, 'stall' AS role, idle_ns AS weight, bytes, work FROM host_stalls w LEFT JOIN (SELECT id, bytes FROM computing) USING (id)
  WHERE w.role = 'stall' AND (bytes IS NOT NULL OR work IS NULL AND function = (SELECT mode(function) FROM computing) AND starts_with(clues, function))
  UNION ALL SELECT DISTINCT download, 'download', NULL, NULL, NULL FROM computing
evidence: [stall]
what_if:
  - {edit: scale, role: stall, by: {low: 0.5, estimate: 0.1, high: 0.01}}
  - {edit: remove, role: download, only: [estimate, high]}
message: >-
  {{ stall.how_often | capitalize }}, the host downloads {{ stall.each.bytes }} and then works for {{ stall.each.duration_ns }}
  {%- if stall.work == 'numpy' %} in NumPy{% elif stall.work %} in PyTorch's CPU operators{% endif %}, while the GPU has nothing to do.
assumes: >-
  {% if not stall.work %}Read this line, as the trace does not show what it does. The fix applies if it computes on the result, and not if it only saves it. {% endif %}The GPU is taken to be ten times as fast at it.
fix:
  cupy:
    do: Do this on the GPU, with CuPy's functions in place of NumPy's, and leave out the download.
    recipe: cupy-stay-on-gpu
  pytorch:
    do: Do this on the GPU, with torch's functions on the tensors where they are, and leave out the .cpu(). Move whatever is combined with them to the GPU too.
    recipe: reduce-on-gpu
  jax: Do this on the GPU, with jax.numpy inside the jitted step.
risk: Sums are formed in another order. A Python loop over small pieces has to become one operation on the whole array.
tests:
  - name: centres are updated in NumPy
    timeline:
      - repeat: 8
        range: step
        do: [&work {kernel: 1ms, name: cupy_argmin}, &result {download: 1ms, blocking: true}, {host: 100ms, function: "main (means.py:15)"}, {upload: 10us}]
    expect: [{saving: 720ms, says: CuPy}]
  - name: the line that downloads a result also reduces it
    timeline:
      - repeat: 8
        range: step
        do:
          - &torch {kernel: 1ms, name: "at::native::add"}
          - &logits {download: 50ms, bytes: 100MB, blocking: true, function: "score (test.py:15)"}
          - {host: 100ms, function: "score (test.py:15)"}
    expect: [{saving: 1120ms, says: leave out the .cpu()}]
  - name: another line of a PyTorch program may do anything
    timeline:
      - {repeat: 8, range: step, do: [*torch, *logits, {host: 100ms, function: "score (test.py:16)"}]}
  - name: the result is written to a file
    timeline:
      - {repeat: 8, range: step, do: [*work, *result, {host: 100ms, function: "save (_npyio_impl.py:5) < main (means.py:15)"}, {upload: 10us}]}
  - name: nothing is downloaded before it
    timeline:
      - {repeat: 8, range: step, do: [*result, *work, {sync: device}, {host: 100ms, function: "_mean (_methods.py:15)"}, {upload: 10us}, *work]}
