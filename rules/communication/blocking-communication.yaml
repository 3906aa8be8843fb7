id: blocking-communication
about: MPI or NCCL overlaps no compute, or waits for a late sender
title: >-
  {% if cause == 'late sender' %}Ranks wait for messages from
  {% if late.rank is none %}late senders{% else %}rank {{ late.rank }}, which sends late{% endif %}
  {% elif transfer.pattern == 'gradients' %}Gradients are reduced after the backward pass, not during it
  {% elif transfer.pattern == 'buckets' %}Reducing the gradients outlasts the backward pass
  {% elif transfer.pattern == 'parameters' %}The all-gather of each layer's parameters overlaps no compute
  {% elif transfer.pattern == 'tensor' %}Tensor-parallel collectives overlap no compute
  {% else %}{{ cause }} communication overlaps no compute{% endif %}
why: >-
  Time in a communication call is either transfer or waiting for a rank that is not ready. Transfer can be hidden
  behind kernels that do not need its data. Waiting cannot: only the late rank can end it.
needs: [comms]
priority: 30
thresholds:
  min_lateness: {default: 10%, about: "Of the sender's time since it last waited; less is ordinary jitter."}
  min_gradient: {default: 64KiB, about: A smaller all-reduce is a loss or a norm.}
match: |
  WITH exposed AS (
    SELECT id, library, name, start_ns, end_ns, wait_ns, duration_ns - coalesce(wait_ns, 0) AS transfer_ns, bus_rate,
           CASE WHEN parallelism = 'tensor' THEN 'tensor' WHEN parallelism IS DISTINCT FROM 'data' OR framework != 'pytorch' THEN NULL
                WHEN operation = 'all_gather' THEN 'parameters'
                WHEN operation = 'all_reduce' AND bytes > $min_gradient AND pass = 'backward' THEN 'buckets'
                WHEN operation = 'all_reduce' AND bytes > $min_gradient AND NOT bool_or(2 * overlapped_ns >= duration_ns) OVER (PARTITION BY operation)
                THEN 'gradients' END AS pattern
    FROM comms, run WHERE parallelism IS DISTINCT FROM 'pipeline' QUALIFY 2 * overlapped_ns < duration_ns
  ), mpi AS (
    SELECT exposed.id, exposed.name, exposed.end_ns, wait_ns, transfer_ns, phase FROM exposed JOIN calls USING (id)
  ), exchanges AS (
    -- The GPU was drained, and then the host did little else than wait for the network.
    SELECT phase, max(id) AS until, min(drained.end_ns) AS drained_ns, max(mpi.end_ns) - drained_ns AS held_ns
    FROM mpi JOIN (SELECT phase, min(end_ns) AS end_ns FROM calls WHERE blocks AND phase IN (SELECT phase FROM mpi) GROUP BY phase) drained USING (phase)
    WHERE mpi.end_ns > drained.end_ns
    GROUP BY phase HAVING 3 * sum(transfer_ns) > held_ns - coalesce(sum(wait_ns), 0)
  )
  SELECT id, 'transfer' AS role, 'MPI' AS cause, name AS call, transfer_ns, wait_ns, NULL AS until, NULL AS late_ns
  FROM mpi WHERE phase IN (SELECT phase FROM exchanges)
  UNION ALL BY NAME
  -- Seen from one rank, all of it may be a wait for a slower one, which no overlap shortens.
  SELECT id, 'drain' AS role, 'MPI' AS cause, until, CASE WHEN ranks > 1 THEN until END AS at_worst
  FROM calls JOIN exchanges USING (phase), run WHERE blocks AND id < until
  UNION ALL BY NAME
  SELECT id, 'transfer' AS role, CASE WHEN library IN ('NCCL', 'RCCL') THEN 'NCCL' ELSE library END AS cause, name AS call,
         transfer_ns, wait_ns, pattern, bus_rate,
         CASE WHEN wait_ns IS NULL AND (SELECT ranks FROM run) = 1 THEN 0 WHEN pattern = 'buckets' THEN 0.5 ELSE 1 END AS at_best
  FROM exposed WHERE library != 'MPI'
  UNION ALL BY NAME
  SELECT id, 'late' AS role, 'late sender' AS cause, name AS call, late_ns, late_ns AS weight,
         start_ns - late_ns AS start_ns, start_ns AS end_ns, 'late for ' || name AS label,
         1 - 1 / ranks AS shared_out, CASE WHEN library = 'MPI' THEN shared_out ELSE 1 END AS removed,
         culprit_name AS culprit, culprit_range, culprit_function
  FROM comms, run WHERE kind NOT IN ('collective', 'rooted', 'neighbours', 'post_collective') AND late_ns > $min_lateness * since_ns
group_by: [cause]
evidence: [transfer, late]
what_if:
  - {edit: defer, role: drain, until: {low: at_worst, estimate: until, high: until}}
  - {edit: overlap, role: transfer, with: previous, only: [estimate, high]}
  - {edit: scale, role: transfer, by: at_best, only: [high]}
  - {edit: level, role: late, by: {low: shared_out, estimate: removed, high: 1}}
uncertainty: 30%
range_only: cause != 'late sender' and (transfer.pattern in ('tensor', 'buckets') or ranks == 1)
message: >-
  {% if cause == 'late sender' %}
  {% if late.rank is none %}Ranks {{ late.rank_list }} post{% else %}Rank {{ late.rank }} posts{% endif %}
  `{{ late.call or 'messages' }}` after a peer has started to wait for it, {{ late.count | times }} and by
  {{ late.mean.late_ns | time }} on average. The extra time goes to
  {% if late.culprit %}`{{ late.culprit }}`{% else %}host code{% endif %}
  {%- if late.culprit_range %} in `{{ late.culprit_range }}`{% endif %}
  {%- if late.culprit_function %}, at `{{ late.culprit_function }}`{% endif %}. This is waiting, not transfer, so a
  faster network would not help.
  {% else %}
  No kernel runs during {{ transfer.count | plural('call') }}{% if transfer.call %}, mostly `{{ transfer.call }}`,{% endif %}
  that take {{ transfer.share | percent }} of the time.
  {% if ranks == 1 %}Without the other ranks' reports, it is unknown how much of that is waiting for them, and for which.
  {% else %}Of that, {{ (transfer.transfer_ns / (transfer.duration_ns or 1)) | percent }} is transfer, which can be
  hidden{% if transfer.wait_ns > 0.01 * transfer.duration_ns %}; the rest is waiting for a later rank{% endif %}.{% endif %}
  {% if transfer.max.bus_rate %}The bus bandwidth reaches {{ transfer.max.bus_rate }} GB/s.{% endif %}
  {% endif %}
fix:
  default: >-
    {% if cause == 'late sender' %}Give the sender the same share of the work as its peers, or let it send before it
    does the extra work.
    {% elif cause == 'MPI' %}Compute the part that is sent first, launch the rest, and communicate while that runs.
    Synchronize after the exchange, not before it.
    {% else %}Issue the collective on a stream of its own as soon as its data is ready, in several parts if need be, and
    wait with an event only where the result is used.{% endif %}
  pytorch: >-
    {% if cause == 'late sender' %}Give the ranks or pipeline stages equal work, or let the late one send before it does
    the extra work.
    {% elif transfer.pattern == 'gradients' %}Wrap the model in DistributedDataParallel, which reduces each bucket during the
    backward pass. If it is wrapped already, lower bucket_cap_mb.
    {% elif transfer.pattern == 'buckets' %}Send less for each sample: accumulate gradients under no_sync(), or halve them with
    bf16_compress_hook. A lower bucket_cap_mb shortens the last bucket, which nothing can hide.
    {% elif transfer.pattern == 'parameters' %}Prefetch the next layer's parameters: set_modules_to_forward_prefetch and
    set_modules_to_backward_prefetch, or forward_prefetch=True in FSDP1. With memory to spare, set reshard_after_forward=False.
    {% elif transfer.pattern == 'tensor' %}Use fewer ranks for each tensor-parallel group, or overlap the collectives with the
    matrix products (async tensor parallelism).
    {% else %}Start the communication with async_op=True as soon as its data is ready, and call wait() only where the
    result is used. For gradients, DistributedDataParallel and FSDP do this.{% endif %}
assumes: >-
  {% if cause == 'late sender' %}{% if late.min.removed < 1 %}The sender's extra work is spread over all ranks. If it can go
  altogether, expect the top of the range.{% else %}The sender's extra work can go.{% endif %}
  {% else %}There are kernels that neither produce nor need the data in flight. A trace cannot show that; if there are
  none, only sending less helps.{% endif %}
tests:
  - name: a sync before the exchange
    ranks: 2
    timeline:
      - repeat: 10
        range: step
        do:
          - {kernel: 12ms}
          - {sync: device}
          - {mpi: 7ms, name: MPI_Sendrecv, peer: 1, rank: 0}
          - {mpi: 7ms, name: MPI_Sendrecv, peer: 0, rank: 1}
    expect: [{saving: 70ms, says: MPI communication overlaps no compute}]
  - name: one rank alone may only be waiting
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 12ms}, {sync: device}, {mpi: 7ms, name: MPI_Sendrecv, peer: 1}]}
    expect: [{low: 0ms, high: 70ms}]
  - name: a late sender is named, and overlap is not promised
    ranks: 2
    timeline:
      - repeat: 10
        range: step
        do:
          - {kernel: 5ms}
          - {sync: device}
          - {host: 8ms, rank: 1, range: refine}
          - {mpi: 50us, name: MPI_Sendrecv, peer: 1, rank: 0}
          - {mpi: 50us, name: MPI_Sendrecv, peer: 0, rank: 1}
    expect: [{saving: 40ms, high: 80ms, rank: 1, says: [sends late, refine]}]
  - name: an all-reduce after the backward pass
    ranks: 2
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 10ms}, {nccl: 4ms}, {kernel: 1ms}, {sync: device}]}
    expect: [{saving: 40ms}]
  - name: gradients that are reduced by hand
    ranks: 2
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 10ms, name: "at::native::gemm"}, {nccl: 4ms, bytes: 100MB}, {kernel: 1ms}, {sync: device}]}
    expect: [{saving: 40ms, says: [after the backward pass, 25 GB/s]}]
  - name: FSDP without prefetching
    ranks: 2
    timeline:
      - repeat: 10
        range: step
        do: [{repeat: 6, do: [{nccl: 1ms, name: ncclDevKernel_AllGather}, {kernel: 3ms, name: "at::native::gemm"}]}, {sync: device}]
    expect: [{saving: 50ms, says: forward_prefetch}]
  - name: waiting for a straggler cannot be hidden
    ranks: 4
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 10ms}, {kernel: 20ms, rank: 0}, {sync: device}, {mpi: 50us}]}
  - name: already beside a kernel
    ranks: 2
    timeline:
      - {repeat: 10, range: step, do: [{kernel: 10ms}, {nccl: 4ms, stream: 2}, {sync: device}]}
