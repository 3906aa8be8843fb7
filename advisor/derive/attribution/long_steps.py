"""Traces the extra time of long steps to their events."""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Ints, Mask, group, largest_by, total_by
from advisor.core.intervals import shared
from advisor.derive.attribution.excess import Activities, Excess, share_out
from advisor.derive.steps.window import Window

_LONG_STEPS_EXPLAINED, _USUAL_STEPS_COMPARED = 200, 25
DELAY = -1
"""The label of an operation's wait after its issue and the work before it on its stream."""


@dataclass
class LongSteps:
    causes: Excess  # They add up to no more than each step's extra time.
    cuts: Excess  # what events must lose for the steps to be usual; those that run side by side each lose it all
    delays: Excess  # how much sooner operations must start


class StepSample:
    """The longest of the steps that are clearly above the median, and some around the median to compare them with."""

    def __init__(self, window: Window) -> None:
        self._bounds, durations = window.step_bounds, window.step_durations
        order = np.argsort(durations, kind="stable")
        middle, reach = len(order) // 2, min(_USUAL_STEPS_COMPARED // 2, len(order) // 4)
        longest = order[middle + reach + 1 :][-_LONG_STEPS_EXPLAINED:]
        self.long = longest[durations[longest] > 1.1 * window.usual_step]
        self.extra = np.zeros(len(durations), np.int64)
        self.extra[self.long] = durations[self.long] - window.usual_step
        self._usual, self._affected = np.zeros((2, len(durations)), bool)
        self._usual[order[middle - reach : middle + reach + 1]] = True
        # A host that runs ahead issues later steps while the GPU is in the long one.
        for step, reached in zip(self.long, window.step_at(self._bounds[self.long + 1] - 1), strict=True):
            self._affected[step : max(step, reached) + 1] = True

    @property
    def needed(self) -> Mask:
        return self._usual | self._affected

    def explain(self, work: Activities, length: Ints, profiler: Ints, step: Ints) -> LongSteps:
        """`work` is that of the needed steps. Of each one's own `length`, the `profiler` took a part."""
        labels, firsts = group(work.label)
        in_usual = self._usual[step]
        usual = total_by(labels[in_usual], work.time[in_usual], len(firsts)) / self._usual.sum()
        pair, pairs = group(step, labels)
        in_step = np.maximum(total_by(pair, work.time, len(pairs))[pair], 1)
        beyond = (work.time * np.maximum(1 - usual[labels] / in_step, 0)).astype(np.int64)
        shares = Excess(step, work.event, share_out(step, self.extra, [beyond]))
        calm, longest_usual = in_usual & ~self._affected[step], np.zeros(len(firsts), np.int64)
        np.maximum.at(longest_usual, labels[calm], length[calm])
        extra = np.maximum(self.extra - total_by(step, profiler, len(self.extra)), 0)
        return self._with_pauses(shares, extra, work, length - profiler - longest_usual[labels])

    def _with_pauses(self, shares: Excess, extra: Ints, work: Activities, stretch: Ints) -> LongSteps:
        """A pause stretches all that is under way, on the host and the GPU, and is gone only once all of it is cut."""
        rows = np.flatnonzero(stretch > 0)
        step = np.searchsorted(self._bounds[1:-1], (work.start[rows] + work.end[rows]) // 2)
        is_paused = (extra[step] > 0) & (2 * stretch[rows] >= extra[step])
        rows, step = rows[is_paused], step[is_paused]
        paused, stretch, own_share = work.take(rows), stretch[rows], shares.time[rows] * (shares.owner[rows] == step)
        longest = largest_by(step, stretch, len(extra))
        overlap = shared(paused.start, paused.end, paused.start[longest[step]], paused.end[longest[step]])
        together = 2 * overlap >= extra[step]
        unexplained = np.maximum(extra - shares.totals(len(extra)), 0)
        pause = unexplained + total_by(step[together], own_share[together], len(extra))
        cuts = Excess(step, paused.event, np.minimum(np.minimum(stretch, overlap), pause[step]))
        rest = Excess(step, paused.event, np.minimum(stretch, unexplained[step])).take(longest[longest >= 0])
        shares, is_delay = shares.take(shares.time > 0), paused.label == DELAY
        return LongSteps(
            causes=Excess.join([shares, rest.take(rest.time > 0)]),
            cuts=Excess.join([shares, cuts.take(together & ~is_delay)]),
            delays=cuts.take(together & is_delay),
        )
