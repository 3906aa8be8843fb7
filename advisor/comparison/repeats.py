"""Joins several recordings of each side, so that the interval comes from how recordings differ."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from advisor.comparison.model import Timing
from advisor.comparison.noise import margin
from advisor.comparison.timing import LEAST_NOISE, timing_of

# Two or three recordings can agree by chance, so the noise of a single pair counts as this many more.
_PRIOR_FREEDOM = 2


def across(before: Sequence[Timing], after: Sequence[Timing], shared_doubt: float = 0) -> Timing:
    """Each timing is against the same recording. `shared_doubt` is what all recordings of a side may have in common."""
    sides = [[math.log(max(1 + timing.change, 1e-9)) for timing in side] for side in (before, after)]
    means = [fmean(side) for side in sides]
    squares = sum((value - mean) ** 2 for side, mean in zip(sides, means, strict=True) for value in side)
    of_a_pair = median(math.log((1 + one.high) / max(1 + one.low, 1e-9)) / 2 for one in after) / 1.96
    freedom = len(before) + len(after) - 2 + _PRIOR_FREEDOM
    variance = (squares + _PRIOR_FREEDOM * max(of_a_pair**2 - (shared_doubt / 1.96) ** 2, 0) / 2) / freedom
    noise = math.hypot(margin([(variance * (1 / len(before) + 1 / len(after)), freedom)]), shared_doubt)
    old, new = (after[0].before_ns * math.exp(mean) for mean in means)
    return timing_of(old, new, max(noise, LEAST_NOISE))
