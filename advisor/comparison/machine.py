"""What differs between the GPUs of two runs, and so is not the code's doing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from advisor.comparison.model import Timing
from advisor.comparison.totals import activity_ns
from advisor.core.text import shorten
from advisor.report.model import Report

_SAME_CLOCK, _UNBOUNDED = 0.03, 10.0  # as logarithms


@dataclass(frozen=True)
class Gpus:
    """`least` and `most` bound, as logarithms, what the later GPU alone makes of the step."""

    difference: str = ""
    least: float = 0
    most: float = 0

    @staticmethod
    def of(before: Sequence[Report], after: Sequence[Report]) -> "Gpus":
        first, second = (
            shorten(", ".join(sorted({gpu for report in side for gpu in report.setup.gpus})), 100)
            for side in (before, after)
        )
        if first and second and first != second:
            return Gpus(f"the GPU differs: `{first}` before, `{second}` after", -_UNBOUNDED, _UNBOUNDED)
        old, new = _clock(before), _clock(after)
        if not (old and new) or abs(math.log(old / new)) < _SAME_CLOCK:
            return Gpus()
        # Kernels that wait for memory do not follow the clock, and the code's own load may have lowered it.
        effect = math.log1p((old / new - 1) * before[0].share(round(activity_ns(before[0], "kernels"))))
        reasons = ", ".join(
            dict.fromkeys(why for report in (*before, *after) for one in report.devices for why in one.throttled_by)
        )
        difference = f"the SM clock differs: {old:,.0f} MHz before, {new:,.0f} after" + f" ({reasons})" * bool(reasons)
        return Gpus(difference, min(effect, 0), max(effect, 0))

    def widened(self, timing: Timing) -> Timing:
        low, high = (1 + timing.low) / math.exp(self.most) - 1, (1 + timing.high) / math.exp(self.least) - 1
        return timing.model_copy(update={"low": round(low, 5), "high": round(high, 5)})


def _clock(reports: Sequence[Report]) -> float:
    return fmean([device.sm_clock_mhz for report in reports for device in report.devices if device.sm_clock_mhz] or [0])
