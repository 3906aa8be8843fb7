id: input-preparation
explains: [host-stall]
where: ends_in_upload AND NOT regexp_matches(clues, $loading_code) AND (SELECT steps FROM run) > 1 AND NOT EXISTS (FROM engine_steps)
about: The host makes data that it then uploads
title: The GPU waits while the host prepares its input{% if stall.function %} in `{{ stall.function }}`{% endif %}
why: Host code that ends in a large upload was making that data. The GPU could make it, or the host could do so a step ahead.
fix:
  default:
    do: Prepare this data in another thread while the GPU works on the step before, or compute it on the GPU.
    risk: A pinned buffer must not be filled again before its copy has ended.
  pytorch:
    - if: stall.function or stall.operator
      do: Make these tensors on the GPU, by passing device= to torch.randn, torch.zeros and their like, and compute on them there.
      risk: The GPU's random numbers differ from the CPU's for the same seed.
    - do: Prepare the data a step ahead, as DataLoader(num_workers=8, pin_memory=True) does, or compute it on the GPU.
      risk: Each worker yields all of an IterableDataset unless that shards itself by get_worker_info().
tests:
  - name: noise is drawn on the host
    timeline:
      - {repeat: 8, range: step, do: [{host: 20ms, function: corrupt}, {upload: 1ms}, {kernel: 10ms, name: "at::native::add"}, {sync: device}]}
    expect: [{saving: 160ms, says: device=, never_says: num_workers}]
  - name: nothing is uploaded
    timeline:
      - {repeat: 8, range: step, do: [{host: 20ms}, {kernel: 10ms, name: "at::native::add"}, {sync: device}]}
  - name: once, in a program without steps
    timeline: [{kernel: 1ms}, {sync: device}, {host: 2s}, {upload: 1ms}, {kernel: 10ms, name: "at::native::add"}, {sync: device}]
    window: all
