"""Runs an edited block. Recorded order is a valid order, so one pass does it."""

from itertools import islice

import numpy as np

from advisor.core.arrays import NEVER, Ints
from advisor.replay.edits import FREE_FROM_NEXT, FREE_FROM_PREVIOUS, Edited


def simulate(edited: Edited) -> tuple[int, Ints]:
    """How much sooner the block ends, and each of its comms starts. What its run-up gained does not count."""
    block, host, gpu = edited.block, edited.host, edited.gpu
    slots, free = block.slots.tolist(), block.lane_free.tolist()
    tails, starts = slots.copy(), slots.copy()
    owed = [NEVER] * len(free)  # waits that were deferred
    engines = [NEVER] * (int(gpu.engine.max(initial=0)) + 1)
    op_columns = (
        np.arange(len(gpu)),
        gpu.duration,
        gpu.launch_lag,
        gpu.stream_slot,
        gpu.stream_lag,
        gpu.device_slot,
        edited.freed,
        gpu.event_slot,
        gpu.event_lag,
        gpu.legacy_slot,
        gpu.legacy_lag,
        gpu.engine,
        gpu.load,
        gpu.engine_lag,
    )
    call_columns = (
        np.arange(len(host)) + len(gpu),
        host.lane,
        host.gap,
        host.gap_slot,
        host.gap_lag,
        host.before,
        np.diff(host.issued, prepend=0),
        host.wait_slot,
        host.after,
        edited.deferred,
        edited.collects,
    )
    ops = zip(*(column.tolist() for column in op_columns), strict=True)
    calls = zip(*(column.tolist() for column in call_columns), strict=True)
    # This loop is the hot spot of every analysis, so it compares in line where it could call max.
    for call, lane, gap, gap_slot, gap_lag, before, issues, wait_slot, after, deferred, collects in calls:
        now = free[lane] + gap
        if gap_slot >= 0:
            now = max(now, slots[gap_slot] + gap_lag)
        starts[call] = now
        now += before
        for (
            op,
            duration,
            launch_lag,
            stream,
            stream_lag,
            device,
            freed,
            event,
            event_lag,
            legacy,
            legacy_lag,
            engine,
            load,
            engine_lag,
        ) in islice(ops, issues) if issues else ():
            start = now + launch_lag
            if (ready := tails[stream] + stream_lag) > start and not freed & FREE_FROM_PREVIOUS:
                start = ready
            if event >= 0 and (ready := slots[event] + event_lag) > start:
                start = ready
            if legacy >= 0 and (ready := slots[legacy] + legacy_lag) > start:
                start = ready
            served = engines[engine] = (engines[engine] if engines[engine] > start else start) + load
            if (end := start + duration) < served + engine_lag:
                end = served + engine_lag
            starts[op], slots[op] = start, end
            if end > tails[stream] and not freed & FREE_FROM_NEXT:
                tails[stream] = end
            if end > slots[stream]:
                slots[stream] = end
                if end > slots[device]:
                    slots[device] = end
        if deferred and wait_slot >= 0:
            owed[lane] = max(owed[lane], slots[wait_slot] + after)
        elif wait_slot >= 0:
            now = max(now, slots[wait_slot] + after)
        if collects:
            now = max(now, owed[lane])
        free[lane] = slots[call] = now
    host_end = max((time for time, leads in zip(free, block.leading, strict=True) if leads), default=NEVER)
    finish = max(host_end, max(slots[: len(gpu)], default=NEVER))
    head_start = block.run_up_finish - max(map(slots.__getitem__, block.run_up_slots.tolist()), default=NEVER)
    arrivals = np.array([starts[slot] for slot in block.comm_slots], np.int64)
    return block.finish - finish - head_start, block.arrivals - arrivals - head_start
