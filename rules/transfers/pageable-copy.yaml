id: pageable-copy
about: Copies from pageable memory are slow
title: Copies from pageable memory are slow{% if copy.range %} in `{{ copy.range }}`{% endif %}
why: >-
  The GPU reaches only pinned host memory. The driver passes pageable memory through a pinned buffer of its own, at a
  fraction of the link's speed, and blocks the host even in cudaMemcpyAsync. Pinning is slow too, so it pays only for
  buffers that are used again.
when: {direction: [upload, download]}
needs: [copies, computing, host_memory]
priority: 30
thresholds:
  min_bytes: {default: 64KiB, about: Smaller copies are bound by latency; pinning them gains little.}
  min_copies: {default: 3, about: Pinning a buffer costs more than it saves on one or two copies.}
match: |
  WITH slow AS (
    SELECT id, call, bytes, pinned_ns, direction FROM copies
    WHERE memory = 'pageable' AND bytes > $min_bytes
    QUALIFY count(*) OVER (PARTITION BY direction) >= $min_copies
  )
  SELECT id, 'copy' AS role, direction, bytes, pinned_ns, pinned_ns * CASE WHEN pinned_rate_measured THEN 1.2 ELSE 2 END AS at_worst_ns,
         pinned_rate, pinned_rate_measured AS measured, (SELECT min(link) FROM gpus) AS link
  FROM slow, run
  UNION ALL BY NAME
  SELECT call AS id, 'staging' AS role FROM slow WHERE call IS NOT NULL
evidence: [copy]
what_if:
  - {edit: scale, role: copy, to: {low: at_worst_ns, estimate: pinned_ns, high: pinned_ns}}
  - {edit: scale, role: staging, by: 0.1}
uncertainty: 30%
message: >-
  {{ copy.count | plural('copy', 'copies') }}{% if copy.direction == 'download' %}, mostly downloads,{% endif %} move {{ copy.bytes | size }} at
  {{ copy.bytes / (copy.duration_ns or 1) }} GB/s. From pinned memory they would reach
  {{ copy.mean.pinned_rate | number }} GB/s{% if copy.measured %}, as others in this trace do{% endif %}.
fix:
  default: Allocate these host buffers once with cudaMallocHost, or pin the ones you have with cudaHostRegister.
  pytorch: >-
    {% if copy.direction == 'download' %}Copy into a host tensor made once with pin_memory=True, with non_blocking=True. If the
    host only reduces the data, as with argmax, do that on the GPU and download less.
    {% else %}Use DataLoader(pin_memory=True), or keep the host tensors in buffers made once with pin_memory=True, and copy
    with non_blocking=True. What is the same in each step, move to the GPU once and keep there.{% endif %}
  numba: Allocate the host arrays once with cuda.pinned_array. What is the same in each step, copy once with cuda.to_device.
  cupy: >-
    Keep the host arrays in buffers made once with cupyx.empty_pinned, and copy with `set` and `get(out=...)`.
    What is the same in each step, move to the GPU once and keep there.
  openmp: Keep these arrays on the GPU with a `target data` region. For those that have to move, allocate them pinned (-gpu=pinned with nvc or nvfortran).
  openacc: Keep these arrays on the GPU with an `acc data` region. For those that have to move, build with -gpu=pinned.
  kokkos: Make the host mirrors once, in Kokkos::SharedHostPinnedSpace.
  julia: Make the host arrays once, pin them with CUDA.pin, and fill them with copyto!.
assumes: >-
  The buffers can be pinned once and used again.
  {% if not copy.measured %}The pinned rate is 85% of this GPU's link{% if copy.link %}, {{ copy.link }}{% endif %}; the trace has no pinned copy
  to measure it by.{% endif %}
tests:
  - name: a large upload in each step
    timeline:
      - {repeat: 8, range: step, do: [{upload: 35ms, bytes: 267.75MB, memory: pageable}, {kernel: 18ms}, {sync: device}]}
    expect: [{saving: 240ms, says: PCIe}]
  - name: the rate comes from the trace's pinned copies
    timeline:
      - {upload: 1ms, bytes: 10MB}
      - {repeat: 8, range: step, do: [{upload: 35ms, bytes: 250MB, memory: pageable}, {kernel: 18ms}, {sync: device}]}
    expect: [{saving: 80ms, says: 10 GB/s}]
  - name: pinned
    timeline:
      - {repeat: 8, range: step, do: [{upload: 5ms}, {kernel: 18ms}, {sync: device}]}
  - name: copied once
    timeline: [{upload: 35ms, bytes: 250MB, memory: pageable}, {kernel: 18ms}, {sync: device}]
