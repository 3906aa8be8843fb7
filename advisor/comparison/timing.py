"""How much slower the same work got, and what the noise leaves open."""

import math

from advisor.comparison.model import Outcome, Timing
from advisor.comparison.noise import Mean, Pace, margin, pace_of
from advisor.comparison.work import Work, step_count
from advisor.core.text import plural
from advisor.report.model import Report

LEAST_NOISE = 0.01  # Two recordings differ by about this, however even their steps are.
ASSUMED_NOISE = 0.1
_STILL_UNCHANGED = 0.1
_WIDEST = 10.0  # as a logarithm; keeps the ends finite


def time_change(before: Report, after: Report, work: Work) -> tuple[Timing, list[str]]:
    """With notes on the steps that were left out."""
    first, second = pace_of(before.steps), pace_of(after.steps)
    if first is None or second is None or work.as_a_whole:
        times = (max(before.window.duration_ns, 1) / work.before, max(after.window.duration_ns, 1) / work.after)
        same = before.window == after.window
        return _timing(*times, 0 if same else math.log1p(ASSUMED_NOISE), measured=same), []
    scale = step_count(after) / work.after

    def between(old: Mean, new: Mean) -> Timing:
        noise = margin([(mean.variance / mean.ns**2, mean.freedom) for mean in (old, new)])
        return _timing(old.ns, new.ns * scale, 0 if before.steps == after.steps else max(noise, LEAST_NOISE))

    overall = between(first.overall, second.overall)
    if not (first.strays or second.strays) or _strays_differ(first, second, scale):
        return overall, []
    # Strays may be chance or cost, so the interval reaches to what they would make of the change. But one slow step
    # in the baseline is no reason to let every later step be slower.
    usual = between(first.usual, second.usual)
    lowest = between(first.usual, second.overall) if first.strays == 1 else overall
    notes = [
        f"{side}: {plural(pace.strays, 'stray slow step')} left out of the mean, which would be "
        f"{pace.overall.ns / pace.usual.ns - 1:.0%} higher."
        for side, pace in (("Before", first), ("After", second))
        if pace.strays and pace.overall.ns > (1 + LEAST_NOISE) * pace.usual.ns
    ]
    ends = {"low": min(usual.low, lowest.change), "high": max(usual.high, overall.change)}
    return usual.model_copy(update=ends), notes


def _strays_differ(first: Pace, second: Pace, scale: float) -> bool:
    """Whether one run has so many more that it is no chance."""
    old, new = (pace.overall.ns - pace.usual.ns for pace in (first, second))
    noise = margin(
        [(first.overall.variance, first.overall.freedom), (second.overall.variance * scale**2, second.overall.freedom)]
    )
    return abs(new * scale - old) > noise


def _timing(before_ns: float, after_ns: float, noise: float, measured: bool = True) -> Timing:
    ratio, spread = after_ns / before_ns, math.exp(min(noise, _WIDEST))
    change, low, high = (round(value - 1, 5) for value in (ratio, ratio / spread, ratio * spread))
    return Timing(
        before_ns=round(before_ns), after_ns=round(after_ns), change=change, low=low, high=high, noise_measured=measured
    )


def outcome_of(timing: Timing) -> Outcome:
    if timing.low > 0:
        return "slower"
    if timing.high < 0:
        return "faster"
    return "unchanged" if timing.noise_measured and max(timing.high, -timing.low) <= _STILL_UNCHANGED else "unclear"
