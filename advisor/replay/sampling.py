"""A long window is cut into segments of whole steps, and only some of them are replayed."""

from collections.abc import Sequence

import numpy as np

from advisor.core.arrays import Floats, Ints, Mask
from advisor.derive.collectives.comms import Outline, Sample

REPLAYED_WHOLE = 60_000  # calls and operations
_MOST_RANKS_REPLAYED_WHOLE = 4
_SEGMENT, _LARGEST_SEGMENT = 4_000, 30_000
_SPREAD_SEGMENTS, _LONGEST_SEGMENTS = 4, 3
_ALIKE = 1.3


def own_sample(outline: Outline) -> Sample:
    return _sample(outline, _cuts(outline) if outline.events > REPLAYED_WHOLE else np.empty(0, np.int64))


def _sample(outline: Outline, cuts: Ints) -> Sample:
    return Sample(cuts, np.diff(np.r_[outline.window.host_start, cuts, outline.window.host_end]))


def shared_samples(outlines: Sequence[Outline], shift: Ints) -> list[Sample]:
    """Ranks that wait for each other are replayed together, so they are cut alike, and before any rule has run."""
    first = int(np.argmax([outline.events for outline in outlines]))
    leader, events = outlines[first], sum(outline.events for outline in outlines)
    is_long = events > REPLAYED_WHOLE * min(len(outlines), _MOST_RANKS_REPLAYED_WHOLE)
    sample = _sample(leader, _cuts(leader) if is_long else np.empty(0, np.int64))
    chosen = choose(sample.lengths, [sample.lengths.astype(np.float64)], every_class=True)
    return [
        Sample(_same_cuts(leader, sample.cuts, outline, int(shift[first] - own_shift)), sample.lengths, chosen)
        for outline, own_shift in zip(outlines, shift, strict=True)
    ]


def _same_cuts(leader: Outline, cuts: Ints, other: Outline, shift: int) -> Ints:
    """A cut before a step comes before the other rank's step that the GPU begins at about that time."""
    steps, others = leader.window, other.window
    if not len(steps.step_starts) or not len(others.step_starts):
        return cuts + shift
    step = np.maximum(steps.step_at(cuts), 0)
    begun, bounds = steps.step_bounds[step] + shift, others.step_bounds[:-1]
    nearest = np.searchsorted((bounds[1:] + bounds[:-1]) // 2, begun)
    matches = (steps.step_starts[step] == cuts) & (2 * np.abs(bounds[nearest] - begun) < steps.usual_step)
    return np.maximum.accumulate(np.where(matches, others.step_starts[nearest], cuts + shift))


def _cuts(outline: Outline) -> Ints:
    """The host times at which the second and later segments start."""
    steps, marks = outline.window.step_starts, outline.milestones
    cuts = steps[:: -(-_SEGMENT * len(steps) // max(outline.events, 1))][1:] if len(steps) else steps
    # A giant step, or a window without steps, is cut by count.
    events_of_a_mark = outline.events / max(len(marks), 1)
    sizes = np.diff(np.r_[0, np.searchsorted(marks, cuts), len(marks)]) * events_of_a_mark
    extra = marks[:: max(1, int(_SEGMENT / max(events_of_a_mark, 1)))][1:]
    return np.unique(np.r_[cuts, extra[sizes[np.searchsorted(cuts, extra, "right")] > _LARGEST_SEGMENT]])


def _alike(weight: Floats, other: float) -> Mask:
    return (weight <= other * _ALIKE) & (other <= weight * _ALIKE)


def choose(lengths: Ints, weights: Sequence[Floats], *, every_class: bool = False) -> list[int]:
    """Segments from short to long, the longest, and for each weight the heaviest and a typical one (or all sizes)."""
    by_length = np.argsort(lengths, kind="stable")
    chosen = {*by_length[((np.arange(_SPREAD_SEGMENTS) + 0.5) * len(lengths) / _SPREAD_SEGMENTS).astype(int)].tolist()}
    longest = by_length[-_LONGEST_SEGMENTS:]
    chosen.update(longest[lengths[longest] > _ALIKE * np.median(lengths)].tolist())
    for weight in weights:
        matched = np.sort(weight[weight > 0])[np.count_nonzero(weight > 0) // 2 :]
        classes = np.unique(np.log(matched) // np.log(_ALIKE), return_index=True)[1] if every_class else [0]
        for wanted in matched[[*classes, -1]] if len(matched) else ():
            peers = by_length[_alike(weight[by_length], wanted)].tolist()
            # The longest of them may hold a stall, and so cannot stand for the rest.
            if chosen.isdisjoint(peers[: len(peers) * 3 // 4 + 1]):
                chosen.add(peers[(len(peers) - 1) // 2])
    return sorted(chosen)


def total_gain(gains: dict[int, int], weight: Floats, length: Ints) -> int:
    """Each other segment gains at the rate of replayed ones that matched about as much time, and took about as long.

    So what a fix wins from one rare stall is not won again in the ordinary segments.
    """
    known = np.array(sorted(gains, key=lambda segment: weight[segment]), np.int64)
    gain = np.array([gains[segment] for segment in known], np.float64)
    rates, by_length = np.zeros(len(weight)), np.argsort(length[known], kind="stable")
    for segment in known:
        peers = by_length[_alike(weight[known[by_length]], weight[segment])]
        nearness = np.interp(weight, weight[known], known == segment)
        rates += nearness * np.interp(length, length[known[peers]], (gain / weight[known])[peers])
    return int(gain.sum() + np.delete(rates * weight, known).sum())
