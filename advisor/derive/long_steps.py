"""Traces the extra time of long steps to their events."""

from dataclasses import dataclass

import numpy as np

from advisor.arrays import Ints, group, largest_by, total_by
from advisor.derive.excess import Excess, Work, share_out
from advisor.intervals import shared

_LONG_STEPS_EXPLAINED, _USUAL_STEPS_COMPARED = 200, 25
DELAY = -1
"""The label of an operation's wait after its issue and the work before it on its stream."""


@dataclass
class LongSteps:
    causes: Excess  # They add up to no more than each step's extra time.
    cuts: Excess  # what events must lose for the steps to be usual; those that run side by side each lose it all
    delays: Excess  # how much sooner operations must start


def steps_to_explain(durations: Ints) -> tuple[Ints, Ints]:
    """The longest of the steps that are clearly above the median, and some around the median."""
    order = np.argsort(durations, kind="stable")
    middle = len(order) // 2
    reach = min(_USUAL_STEPS_COMPARED // 2, len(order) // 4)
    longest = order[middle + reach + 1 :][-_LONG_STEPS_EXPLAINED:]
    return longest[durations[longest] > 1.1 * np.median(durations)], order[middle - reach : middle + reach + 1]


def cause_of_long_steps(work: Work, length: Ints, step: Ints, usual_steps: Ints, durations: Ints) -> LongSteps:
    """`work` is that of the long steps and of `usual_steps`. `length` is each one's own time, idle GPU or not."""
    labels, firsts = group(work.label)
    in_usual = np.isin(step, usual_steps)
    usual = total_by(labels[in_usual], work.time[in_usual], len(firsts)) / len(usual_steps)
    longest_usual = np.zeros(len(firsts), np.int64)
    np.maximum.at(longest_usual, labels[in_usual], length[in_usual])
    extra = np.maximum(durations - int(np.median(durations)), 0)
    pair, pairs = group(step, labels)
    in_step = np.maximum(total_by(pair, work.time, len(pairs))[pair], 1)
    beyond = (work.time * np.maximum(1 - usual[labels] / in_step, 0) * ~in_usual).astype(np.int64)
    shares = Excess(step, work.event, share_out(step, extra, [beyond]))
    stretch = length - longest_usual[labels]
    paused = np.flatnonzero(~in_usual & (2 * stretch >= extra[step]))
    return _with_pauses(shares, extra, paused, work.take(paused), stretch[paused])


def _with_pauses(shares: Excess, extra: Ints, rows: Ints, paused: Work, stretch: Ints) -> LongSteps:
    """A pause stretches all that is under way, on the host and the GPU, and is gone only once all of it is cut."""
    step = shares.owner[rows]
    longest = largest_by(step, stretch, len(extra))
    overlap = shared(paused.start, paused.end, paused.start[longest[step]], paused.end[longest[step]])
    together = 2 * overlap >= extra[step]
    unexplained = extra - shares.totals(len(extra))
    pause = unexplained + total_by(step[together], shares.time[rows[together]], len(extra))
    cuts = Excess(step, paused.event, np.minimum(np.minimum(stretch, overlap), pause[step]))
    blamed = longest[longest >= 0]
    rest = Excess(step[blamed], paused.event[blamed], np.minimum(stretch, unexplained[step])[blamed])
    shares, is_delay = shares.take(shares.time > 0), paused.label == DELAY
    return LongSteps(
        causes=Excess.join([shares, rest.take(rest.time > 0)]),
        cuts=Excess.join([shares, cuts.take(together & ~is_delay)]),
        delays=cuts.take(together & is_delay),
    )
