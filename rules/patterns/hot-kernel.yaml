id: hot-kernel
explains: [kernel-time]
about: One kernel has the time, and may be wasting it
title: >-
  {% if kernel.state == 'stalled' %}`{{ kernel.name }}` occupies the SMs but mostly stalls
  {% elif kernel.state == 'memory' %}`{{ kernel.name }}` is bound by memory bandwidth
  {% else %}The time goes to `{{ kernel.name }}`{% endif %}
why: >-
  When the GPU is kept busy, only faster kernels help. Nsight Systems shows which kernel has the time and, with GPU
  metrics, whether it uses the hardware; Nsight Compute shows why not. Tuned library kernels and collectives are left out.
needs: [kernels]
thresholds:
  min_share: {default: 20%, about: A kernel with less of the window is not the place to start.}
  min_share_unmeasured: {default: 50%, about: Without GPU metrics a kernel must have this much.}
  min_busy: {default: 85%, about: "Without GPU metrics, kernels must also fill this much of the window, unless this one has too few threads."}
  max_use: {default: 60%, about: "Below this use of issue slots, tensor cores and memory, a kernel is stalling."}
match: |
  WITH judged AS (
    SELECT config, full_name, occupancy, limiter, sm_active, sm_issue, dram, coalesce(blocks * threads < 128 * gpus.sms, false) AS is_thin,
           memory_rate, ncu_floor,
           CASE WHEN busiest IS NULL THEN 'unmeasured' WHEN busiest < $max_use THEN 'stalled' WHEN busiest = dram THEN 'memory' END AS state,
           -- Without metrics nothing bounds what a kernel wastes.
           greatest(CASE state WHEN 'stalled' THEN busiest WHEN 'memory' THEN 0.5 END, ncu_floor, 0.01) AS at_best
    FROM own_kernels JOIN (SELECT config, ncu_floor FROM kernel_totals) USING (config) JOIN gpus USING (device) ANTI JOIN narrow_kernels USING (config), run
    -- A kernel that starts early on its stream, and runs beside the one before it, mostly waits for that one.
    WHERE NOT of_a_framework AND share >= $min_share AND (runs_alone OR streams > 1)
      AND (state IN ('stalled', 'memory') OR state = 'unmeasured' AND share >= $min_share_unmeasured AND (compute_ns >= $min_busy * window_ns OR is_thin))
  )
  SELECT id, 'kernel' AS role, j.full_name, occupancy, limiter, sm_active, sm_issue, dram, state, at_best, is_thin, blocks, threads,
         ncu_floor, duration_ns * memory_rate AS deliverable_bytes
  FROM kernels JOIN judged j USING (config)
group_by: [full_name]
what_if:
  - {edit: scale, role: kernel, by: {low: 1, estimate: at_best, high: at_best}}
range_only: true
unbounded: kernel.state == 'memory' or kernel.state == 'unmeasured' and not kernel.mean.ncu_floor
message: >-
  It runs {{ kernel.how_often }}, for {{ kernel.each.duration_ns }} and {{ kernel.share | percent }} of the time.
  {% if kernel.state == 'unmeasured' and kernel.mean.ncu_floor %}By Nsight Compute, its memory needs {{ kernel.mean.ncu_floor | percent }} of that time.
  {% elif kernel.state == 'unmeasured' %}No GPU metrics cover it, so this trace cannot show whether it is efficient.
  {% if kernel.mean.deliverable_bytes and not kernel.min.is_thin %}If a launch has to move about {{ kernel.mean.deliverable_bytes | size }}, it is at
  the memory's limit already.{% endif %}
  {% if kernel.min.is_thin %}Its launches have at most {{ kernel.max.blocks | plural('block') }} of {{ kernel.max.threads | plural('thread') }}, too few to fill the GPU.
  {% elif kernel.limiter and kernel.mean.occupancy <= 0.5 %}Its occupancy is at most {{ kernel.mean.occupancy | percent }}, limited by {{ kernel.limiter }}.{% endif %}
  {% else %}The SMs are {{ kernel.mean.sm_active | percent }} active, and use {{ kernel.mean.sm_issue | percent }} of their
  issue slots and {{ kernel.mean.dram | percent }} of the memory bandwidth.{% endif %}
certainty: unknown
fix: Profile it with Nsight Compute before you change it{% if gpu_vendor == 'NVIDIA' %}, and pass that report with --ncu-report{% endif %}.
assumes: >-
  {% if kernel.state == 'stalled' %}At the top of the range its busiest unit reaches its peak.
  {% elif kernel.state == 'memory' %}It can only get faster by moving fewer bytes, and is ranked as if half could go.
  {% elif kernel.mean.ncu_floor %}At the top of the range its memory reaches its peak.
  {% else %}It is ranked by all of its time, but may be at the hardware's limit already.{% endif %}
nsight_compute:
  sections: [SpeedOfLight, MemoryWorkloadAnalysis, MemoryWorkloadAnalysis_Tables, SourceCounters, SchedulerStats, WarpStateStats, Occupancy]
tests:
  - name: active SMs that issue little
    timeline:
      - {repeat: 8, kernel: 10ms, name: gather, metrics: {sm_issue: 10%, dram_read: 2%}}
    expect: [{low: 0, high: 72ms, kernel: gather, says: mostly stalls}]
  - name: without metrics it says what is unknown
    timeline:
      - {repeat: 8, kernel: 10ms, shared: 100KiB}
    expect: [{says: [cannot show whether it is efficient, limited by shared memory, has to move about 31.2 GiB]}]
  - name: at the limit of the SMs
    timeline:
      - {repeat: 8, kernel: 10ms, metrics: {sm_issue: 95%}}
  - name: the GPU mostly waits
    timeline:
      - {repeat: 8, do: [{kernel: 10ms}, {sync: device}, {host: 5ms}]}
  - name: blocks of one warp, on a GPU that also waits
    timeline:
      - {repeat: 8, do: [{kernel: 10ms, blocks: 200, threads: 32}, {sync: device}, {host: 5ms}]}
    expect: [{says: 200 blocks of 32 threads}]
  - name: a library kernel
    timeline:
      - {repeat: 8, kernel: 10ms, name: ampere_bf16_s16816gemm_bf16_128x128, metrics: {sm_issue: 10%}}
  - name: a framework's kernel
    timeline:
      - {repeat: 8, kernel: 10ms, name: "at::native::upsample_gen2d_aa_out_frame<float>"}
  - name: its grid is the known cause
    timeline:
      - {repeat: 8, kernel: 10ms, blocks: 80, threads: 1024}
  - name: a library's words in the name of the user's kernel
    timeline:
      - {repeat: 8, kernel: 10ms, name: naive_conv2d}
    expect: [{kernel: naive_conv2d, says: 100% of the time}]
  - name: the user's kernel in an anonymous namespace
    timeline:
      - {repeat: 8, kernel: 10ms, name: "void (anonymous namespace)::relax<float>(float*)"}
    expect: [{kernel: relax}]
