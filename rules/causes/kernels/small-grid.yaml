id: small-grid
explains: [kernel-time]
about: A kernel has too few blocks to fill the GPU
title: "`{{ kernel.name }}` has too few {{ 'threads' if kernel.max.blocks == 1 and kernel.max.threads <= 32 else 'blocks' }} to fill the GPU"
why: >-
  A block runs on one multiprocessor (SM), so a grid with fewer blocks than the GPU has SMs leaves the others idle.
  Kernels that run side by side on several streams are not counted.
needs: [kernels, gpu_specs]
thresholds:
  min_share: {default: 15%, about: "A framework chooses the grids of its own kernels, so one with less of the window is left out."}
match: |
  SELECT id, 'kernel' AS role, k.full_name, k.blocks, k.threads, sms, fill, sqrt(fill) AS at_worst, of_a_framework
  FROM kernels JOIN narrow_kernels k USING (config) WHERE NOT of_a_framework OR share >= $min_share
group_by: [full_name]
what_if:
  - {edit: scale, role: kernel, by: {low: at_worst, estimate: fill, high: fill}, floor: own, floor_for: of_a_framework}
range_only: kernel.of_a_framework > 0
message: >-
  Its launches of {% if kernel.min.blocks < kernel.max.blocks %}{{ kernel.min.blocks | number }} to {% endif %}{{ kernel.max.blocks | plural('block') }},
  on a GPU with {{ kernel.max.sms | number }} SMs, take {{ kernel.share | percent }} of the time.
certainty: "{{ 'unknown' if kernel.of_a_framework else 'likely' }}"
fix:
  default:
    - if: kernel.of_a_framework
      do: The kernel is a framework's, and its grid follows from the shapes of its inputs. {{ to_see_the_shapes or 'Look at those.' }}
    - if: kernel.min.threads >= 512 and kernel.min.blocks * kernel.min.threads >= 128 * kernel.max.sms
      do: Launch the same threads in blocks of 128, in place of {{ kernel.max.threads | number }}, so that they spread over all SMs.
      risk: Code that assumes the old block size, as shared memory or a reduction may, has to change.
    - >-
      Launch several blocks for each SM, by spreading a loop inside the kernel over more threads
      {%- if kernel.min.threads >= 512 %}, in blocks of 128 and not {{ kernel.max.threads | number }}{% endif %}.
      If the problem is too small for that, put several in one launch.
  # More than one block shows that the loop is shared out among teams or gangs already.
  openmp:
    - {if: kernel.max.blocks == 1, do: Put `teams distribute parallel for` on the loop.}
    - &collapse Share out an inner loop too, with collapse(2) or more, as the outer one gives too few blocks.
  openacc: [{if: kernel.max.blocks == 1, do: Put `gang vector` on the loop.}, *collapse]
  kokkos: Give the policy more to do, with an MDRangePolicy over the nested loops or a larger league.
risk: Blocks cannot wait for each other, so the split work must be independent.
assumes: The trace cannot show whether the work can be split further, or whether memory bounds it. Time one launch with more blocks.
nsight_compute: {sections: [SpeedOfLight, LaunchStats]}
tests:
  - name: twelve blocks
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 11ms, name: sweep, blocks: 12}, {sync: device}]}
    expect: [{saving: 80ms, kernel: sweep}]
  - name: the grid changes from launch to launch
    timeline: [{repeat: 8, range: step, do: [{kernel: 5ms, blocks: 1}, {kernel: 5ms, blocks: 3}, {sync: device}]}]
    expect: [{says: 1 to 3 blocks}]
  - name: most of the kernel's time is in launches that fill the GPU
    timeline: [{repeat: 8, range: step, do: [{kernel: 2ms, blocks: 2}, {kernel: 8ms, blocks: 2000}, {sync: device}]}]
  - name: side by side on two streams
    timeline:
      - {repeat: 8, range: step, do: [{kernel: 5ms, blocks: 60, stream: 1}, {kernel: 5ms, blocks: 60, stream: 2}, {sync: device}]}
  - name: a collective uses few blocks on purpose
    timeline:
      - {repeat: 8, range: step, do: [{nccl: 5ms, blocks: 8}, {sync: device}]}
  - name: large blocks on little more than half of the SMs
    card: {name: NVIDIA RTX A6000, sms: 84, generation: 8.6}
    timeline: [{repeat: 8, kernel: 10ms, name: advance, blocks: 49, threads: 1024}]
    expect: [{saving: 33.3ms, says: [49 blocks, 84 SMs, blocks of 128]}]
  - name: those blocks fill the memory bus
    timeline: [{repeat: 8, kernel: 10ms, blocks: 80, threads: 1024, metrics: {dram_read: 85%}}]
  - name: a framework's kernel is not the user's to launch
    timeline: [{repeat: 8, kernel: 10ms, name: &norm "at::native::GammaBetaBackwardCUDAKernel", blocks: 24}]
    expect: [{says: shapes of its inputs, never_says: Launch}]
  - name: a framework's kernel with little of the time
    timeline: [{repeat: 8, do: [{kernel: 1ms, name: *norm, blocks: 24}, {kernel: 15ms, name: nvjet_tst_256x128}]}]
