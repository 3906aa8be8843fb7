id: pool-release
since: 2
title: The memory pool gives its memory back at each sync, and has to get it again
why: >-
  By default the pool behind cudaMallocAsync keeps nothing: at each synchronization it releases what is free. The next
  allocation maps it anew, which takes milliseconds where reuse takes microseconds.
when: {call: alloc}
needs: [cuda, calls]
priority: 62
explains: [sync-stall, host-stall]
thresholds:
  slow: {default: 100us, about: An allocation from a pool that holds memory is quicker than this.}
  min_calls: {default: 3, about: A pool also has to grow at first.}
match: |
  WITH slow AS (
    SELECT id FROM calls WHERE kind = 'alloc' AND contains(name, 'Async') AND duration_ns >= $slow
    QUALIFY count(*) OVER () >= greatest($min_calls, (SELECT steps FROM run) / 4)
  )
  SELECT id, 'allocation' AS role FROM slow
  UNION ALL
  -- The release is done inside the sync, after the GPU has finished.
  SELECT id, 'release' FROM calls WHERE kind = 'sync' AND duration_ns - waited_ns >= $slow AND EXISTS (SELECT 1 FROM slow)
evidence: [allocation]
claims: [allocation, release]
what_if:
  - {edit: scale, role: allocation, to: 5us}
  - {edit: scale, role: release, to: 5us}
uncertainty: 20%
message: >-
  {{ allocation.count | plural('call') }} of `{{ allocation.name or 'cudaMallocAsync' }}` take {{ allocation.mean.duration_ns | time }} each.
fix:
  default: Raise the pool's release threshold once, by setting cudaMemPoolAttrReleaseThreshold to UINT64_MAX with cudaMemPoolSetAttribute.
  cupy: >-
    Raise the pool's release threshold once, with cupy.cuda.runtime.memPoolSetAttribute(pool,
    cudaMemPoolAttrReleaseThreshold, 2**63), or use CuPy's own pool.
assumes: The memory may stay with the process.
tests:
  - name: an allocation for each frame
    timeline:
      - {repeat: 50, do: [{call: 4ms, name: cuMemAllocAsync}, {kernel: 1ms}, {call: 3us, name: cuMemFreeAsync}, {sync: stream}]}
    expect: [{saving: 200ms, says: release threshold}]
  - name: the pool keeps its memory
    timeline:
      - {repeat: 50, do: [{call: 4us, name: cuMemAllocAsync}, {kernel: 1ms}, {call: 3us, name: cuMemFreeAsync}, {sync: stream}]}
