"""Sums up the rows of one role. Facts are small, and those of several ranks add up."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from advisor.core.arrays import Column, Floats, Ints
from advisor.core.estimate import as_sure_as, total_weight
from advisor.core.text import plain_function, ranks_text, shorten, times
from advisor.core.units import format_size, format_time
from advisor.rules.vocabulary import NAMED_BY_EVENT

_NAMES_KEPT, _NAMES_LISTED = 32, 6
_MOST, _MOST_FOR_A_RANK, _NEARLY_ALL, _FAIR_SAMPLE = 0.5, 2 / 3, 0.8, 0.1
_SPREAD = 0.2  # Values are alike, and a count is regular, within this share of the mean.
PHASE = " phase"  # no column can have this name
Name = TypeVar("Name", str, int)


class Extent(NamedTuple):
    """A role's rows are held against this."""

    window_ns: int
    steps: int
    step_name: str | None
    places: int  # GPUs, or else ranks


class Numbers(NamedTuple):
    rows: float
    total: float
    least: float
    most: float
    squares: float

    @staticmethod
    def of(values: Column, stands_for: Ints) -> "Numbers":
        parts, rows = np.multiply(values, stands_for, dtype=np.float64), total_weight(stands_for)
        total, *others = map(float, (parts.sum(), values.min(), values.max(), parts @ values))
        return Numbers(rows, as_sure_as(total, rows), *others)

    @property
    def are_alike(self) -> bool:
        return self.squares * self.rows <= (1 + _SPREAD**2) * self.total**2

    def as_time(self, how_often: str, ranks: int) -> str:
        """A mean stands for each event only where they are alike. Events that keep no beat are added up."""
        mean = format_time(self.total / self.rows)
        if self.are_alike:
            return mean if how_often.startswith("once") else f"{mean} each"
        if self.rows == 2:
            return f"{format_time(self.most)} and {format_time(self.least)}"
        if 2 * self.most > self.total and not how_often.endswith("a step"):
            return f"{format_time(self.total)} in all ({format_time(self.most)} of it at once)"
        return f"{mean} on average" if how_often.endswith("a step") else f"{format_time(self.total / ranks)} in all"

    def as_size(self) -> str:
        least, most = format_size(self.least), format_size(self.most)
        if self.are_alike:
            return format_size(self.total / self.rows)
        return f"{most} and {least}" if self.rows == 2 else f"{least} to {most}"

    def plus(self, other: "Numbers") -> "Numbers":
        least, most = min(self.least, other.least), max(self.most, other.most)
        return Numbers(self.rows + other.rows, self.total + other.total, least, most, self.squares + other.squares)


def heaviest_texts(codes: Ints, texts: Sequence[str], weight: Floats) -> Counter[str]:
    if not codes.any():
        return Counter({texts[0]: int(weight.sum())} if texts and texts[0] else {})
    totals = np.bincount(codes, weight)
    kept = np.argsort(-totals, kind="stable")[: _NAMES_KEPT + 1]
    return Counter({texts[code]: int(totals[code]) for code in kept if totals[code] and texts[code]})


@dataclass
class RoleFacts:
    count: float = 0
    weight: float = 0
    heaviest: float = 0  # the weight of one row
    covered: int = 0  # the time in the window that the rows cover, added over the places
    in_steps: int = 0  # a bit for each step that has rows
    places: frozenset[tuple[int | None, int]] = frozenset()  # each rank and GPU that has rows
    numbers: dict[str, Numbers] = field(default_factory=dict)
    texts: dict[str, Counter[str]] = field(default_factory=dict)
    by_rank: Counter[int] = field(default_factory=Counter)  # -1 for a process that is no rank
    name_by_rank: dict[int, str] = field(default_factory=dict)
    named: dict[tuple[str, str], "RoleFacts"] = field(default_factory=dict)  # the rows with one text in a column

    def add(self, other: "RoleFacts") -> None:
        self.count += other.count
        self.weight, self.heaviest = self.weight + other.weight, max(self.heaviest, other.heaviest)
        self.places |= other.places
        self.covered += other.covered
        self.in_steps |= other.in_steps
        self.by_rank.update(other.by_rank)
        self.name_by_rank |= other.name_by_rank or dict.fromkeys(other.by_rank, other.main("name") or "")
        for name, numbers in other.numbers.items():
            self.numbers[name] = self.numbers[name].plus(numbers) if name in self.numbers else numbers
        for name, weights in other.texts.items():
            self.texts.setdefault(name, Counter()).update(weights)
        for key, own in other.named.items():
            self.named.setdefault(key, RoleFacts()).add(own)

    def _leader(self, weights: Counter[Name], share: float) -> Name | None:
        name = min(weights, key=lambda name: (-weights[name], name), default=None)
        return name if name is not None and weights[name] >= share * self.weight - 1 else None

    def main(self, column: str, share: float = _MOST) -> str | None:
        """Returns the text that has at least this share of the weight."""
        return self._function(share) if column == "function" else self._leader(self.texts.get(column, Counter()), share)

    def _function(self, share: float = _MOST) -> str | None:
        """Samples hit only some short events, and stand for the others. A function's lines count together."""
        lines, functions = self.texts.get("function", Counter()), Counter[str]()
        for label, weight in lines.items():
            functions[label.rpartition(":")[0] or label] += weight
        for function, weight in functions.most_common(1):
            if weight >= max(share * lines.total(), _FAIR_SAMPLE * self.weight) - 1:
                return next(label for label, _ in lines.most_common() if label.startswith(function))
        return None

    def lines_among(self, labels: Collection[str]) -> dict[str, float]:
        """Returns each line's share of the rows that have one. The main function's is first, then the heaviest."""
        lines = self.texts.get("function", Counter())
        main = self._function()
        own = sorted(lines.keys() & labels, key=lambda one: (one == main, lines[one], one), reverse=True)
        if not own or lines[own[0]] < _FAIR_SAMPLE * max(lines.total(), _FAIR_SAMPLE * self.weight):
            return {}
        return {label: lines[label] / lines.total() for label in own}

    @property
    def module(self) -> str | None:
        """Returns the innermost module that has half of the weight, with the one around it."""
        within: Counter[str] = Counter()
        for path, weight in self.texts.get("module", Counter()).items():
            within.update(dict.fromkeys(accumulate(path.split("/"), "{}/{}".format), weight))
        paths = [path for path, weight in within.items() if weight >= _MOST * self.weight]
        return "/".join(max(paths, key=len).split("/")[-2:]) if paths else None

    @property
    def spent_ns_of_a_rank(self) -> int:
        """Returns the part of the budget that a symptom's rows hold."""
        spent = self.numbers.get("spent_ns")
        return int(spent.total / max(len(self.by_rank), 1)) if spent else 0

    @property
    def is_one_event(self) -> bool:
        """Tells whether a single row has most of the time."""
        return 2 * self.heaviest > self.weight

    def happens_once(self, steps: int) -> bool:
        is_one_event = steps > 2 and self.heaviest > _NEARLY_ALL * self.weight and len(self.by_rank) < 2
        return self.in_steps.bit_count() == 1 or is_one_event

    @property
    def phase(self) -> str | None:
        return self._leader(self.texts.get(PHASE, Counter()), _NEARLY_ALL)

    @property
    def rank(self) -> int | None:
        rank = self._leader(self.by_rank, _MOST_FOR_A_RANK)
        return None if rank == -1 else rank

    def _names_by_rank(self) -> str:
        ranks: dict[str, list[int]] = {}
        for rank, name in sorted(self.name_by_rank.items()):
            ranks.setdefault(name, []).append(rank)
        rarest = sorted(ranks.items(), key=lambda entry: len(entry[1]))[:_NAMES_LISTED]
        return "; ".join(f"{ranks_text(own)} in `{shorten(name)}`" for name, own in rarest if name)

    def _shown(self, column: str, share: float, run: Extent) -> str | None:
        text = self.main(column, share)
        is_the_step = column == "range" and text == run.step_name  # The step's own range names no place.
        return shorten(plain_function(text)) if text and not is_the_step else None

    def _counted(self, column: str, run: Extent) -> str:
        """The dearest call may be a rare one, so it gets a count of its own where that differs."""
        own, name = self.named.get((column, self.main(column) or ""), self), f"`{self._shown(column, _MOST, run)}`"
        how_often = own._how_often(run.steps, self.rank)
        return name if how_often == self._how_often(run.steps, self.rank) else f"{name} ({how_often})"

    def _how_often(self, all_steps: int, rank: int | None) -> str:
        own = self.named.get(("rank", str(rank)), self)
        count, steps = own.count / max(len(own.by_rank), 1), as_sure_as(own.in_steps.bit_count(), own.count)
        if round(count) == 1 or not steps or all_steps < 2:
            return times(count)
        in_a_step, is_even = float(count) / all_steps, own.count <= 2 or not own.is_one_event
        if is_even and steps >= _NEARLY_ALL * all_steps and abs(in_a_step - round(in_a_step)) <= _SPREAD * in_a_step:
            return f"{times(in_a_step)} a step"
        among = f"in {all_steps:,} steps" if steps == all_steps else f"in {steps:,} of {all_steps:,} steps"
        return among if round(count) == steps else f"{times(count)} {among}"

    def for_template(self, number_columns: list[str], text_columns: list[str], run: Extent) -> dict[str, object]:
        steps, ranks = as_sure_as(self.in_steps.bit_count(), self.count), max(len(self.by_rank), 1)
        how_often = self._how_often(run.steps, self.rank)
        numbers = {name: self.numbers.get(name) for name in ("duration_ns", *number_columns)}
        outlier = self.heaviest / self.weight if self.count > 2 and self.is_one_event else 0
        nearly_all = max(_NEARLY_ALL, outlier + _MOST * (1 - outlier))  # It must hold for the other rows too.
        heaviest = self.by_rank.most_common(8)
        leading = sorted(rank for rank, weight in heaviest if rank >= 0 and 4 * weight >= heaviest[0][1])
        return {
            "count": self.count,
            "per_step": float(self.count / ranks / max(steps, 1)),
            "how_often": how_often,
            "share": min(1, self.covered / max(len(self.places), 1) / run.window_ns),
            "run_share": min(1, self.covered / max(len(self.places), run.places, 1) / run.window_ns),
            "steps": steps,
            "ranks": len(self.by_rank),
            "rank_list": ", ".join(map(str, leading)),
            "names_by_rank": self._names_by_rank(),
            **{name: self._shown(name, _MOST, run) for name in (*NAMED_BY_EVENT, *text_columns)},
            "throughout": {name: self._shown(name, nearly_all, run) for name in NAMED_BY_EVENT},
            "counted": {name: self._counted(name, run) for name in (*NAMED_BY_EVENT, *text_columns)},
            "module": self.module,
            **{name: found.total if found else 0 for name, found in numbers.items()},
            "rank": self.rank,
            "mean": {name: found and found.total / found.rows for name, found in numbers.items()},
            "min": {name: found and found.least for name, found in numbers.items()},
            "max": {name: found and found.most for name, found in numbers.items()},
            "whole": {name: self.main(name) for name in text_columns},
            "each": {
                name: found and (found.as_size() if name == "bytes" else found.as_time(how_often, ranks))
                for name, found in numbers.items()
            },
        }
