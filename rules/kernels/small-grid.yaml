id: small-grid
about: A kernel has too few blocks to fill the GPU
title: "`{{ kernel.name }}` has too few {{ 'threads' if kernel.max.blocks == 1 and kernel.max.threads <= 32 else 'blocks' }} to fill the GPU"
why: >-
  A block runs on one multiprocessor (SM), so a grid with fewer blocks than the GPU has SMs leaves the others idle.
  Kernels that run side by side on several streams are not counted.
needs: [kernels, gpu_specs]
priority: 50
thresholds:
  max_fill: {default: 50%, about: The share of the SMs that its blocks can use.}
  min_duration: {default: 50us, about: Shorter kernels are bound by their start-up; more blocks would not help.}
match: |
  WITH small AS (
    SELECT config, full_name, blocks, sms, blocks / sms AS fill FROM kernel_totals
    WHERE blocks * streams < $max_fill * sms AND total_ns > launches * $min_duration AND 2 * overlapped_ns < total_ns
      AND NOT tuned AND family != 'collective'
  )
  SELECT id, 'kernel' AS role, small.full_name, small.blocks, threads, sms, fill, sqrt(fill) AS at_worst FROM kernels JOIN small USING (config)
group_by: [full_name]
claims: [kernel]
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: fill, high: fill}}
message: >-
  It runs {{ kernel.mean.blocks | plural('block') }} on a GPU with {{ kernel.max.sms | number }} SMs, and takes
  {{ kernel.share | percent }} of the time.
fix:
  default: >-
    Launch at least as many blocks as there are SMs, better several times as many: give each block less work, or use
    smaller blocks. If the problem is too small for that, put several in one launch.
  pytorch: Give the operation more to do at once, with a larger batch, or run independent ones on several streams.
  openmp: Put `teams distribute parallel for` on the loop, and collapse(2) or more on a nest whose outer loop is short.
  openacc: Put `gang vector` on the loop, and collapse(2) or more on a nest whose outer loop is short.
  kokkos: Give the policy more to do, with an MDRangePolicy over the nested loops or a larger league.
  julia: Launch it with blocks=cld(n, threads), so that each thread gets one element.
assumes: The work can be split among that many blocks.
nsight_compute: {sections: [SpeedOfLight, LaunchStats]}
tests:
  - name: twelve blocks
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 11ms, name: sweep, blocks: 12}, {sync: device}]}
    expect: [{saving: 80ms, kernel: sweep}]
  - name: side by side on two streams
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 5ms, blocks: 60, stream: 1}, {kernel: 5ms, blocks: 60, stream: 2}, {sync: device}]}
  - name: a collective uses few blocks on purpose
    timeline:
      - {repeat: 8, range: step, do: [{nccl: 5ms, blocks: 8}, {sync: device}]}
