"""The events of one finding on one rank: the largest, and their totals by name and place."""

from functools import cached_property

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.core.groups import group
from advisor.core.text import NAME_LENGTH, plain_place, shorten
from advisor.engine.matches import spans_of, weights_of
from advisor.engine.selection import Selection
from advisor.report.finding_evidence import Event, EventGroup
from advisor.tables.schema import Choice, Source

_LARGEST, _GROUPS = 3, 4
_MOST_TEXTS = 3
NEARLY_ALL = 0.8  # A name or kind that has this share of some events may stand for all of them.


def main_codes(codes: Ints, weight: Ints) -> list[int]:
    """Returns the codes of the few texts that have nearly all of the weight, or none."""
    totals = np.bincount(codes, weight)
    heaviest = [code for code in np.argsort(-totals, kind="stable")[:_MOST_TEXTS].tolist() if code and totals[code]]
    if totals[heaviest].sum() == totals.sum():
        return heaviest
    enough = np.flatnonzero(np.cumsum(totals[heaviest]) >= NEARLY_ALL * totals.sum())
    return heaviest[: enough[0] + 1] if len(enough) else []


class FindingEvents:
    def __init__(self, source: Source, rows: Selection) -> None:
        """`rows` have the roles that are evidence. An event with several rows counts once."""
        self.timeline, self.index = source.timeline, source.events
        rows = rows.where(source.events.weight(rows.ids) > 0)
        has_a_span = ~np.isnan(rows.numbers.get("start_ns", np.nan))  # Otherwise a row without an id is only a total.
        self._rows = rows = rows.where(np.where(rows.ids < 0, has_a_span, np.diff(rows.ids, prepend=-1) != 0))
        self.ids, self.stands_for = rows.ids, source.events.weight(rows.ids)
        self.start, self.end = spans_of(rows, source.events.start(rows.ids), source.events.end(rows.ids))
        self.precede = (self.end <= source.events.start(rows.ids)) & (self.end > self.start)  # as a delay does
        self.weight = weights_of(rows, self.end - self.start)
        self.step = self.timeline.window.step_at(source.events.issued(rows.ids))

    @property
    def count(self) -> int:
        return int(self.stands_for.sum())

    @property
    def steps(self) -> Ints:
        """Gives the analysed steps that issued any."""
        return np.unique(self.step[self.step >= 0])

    def largest(self) -> list[Event]:
        costliest = np.argsort(-self.weight, kind="stable")[:_LARGEST]
        rows = costliest[np.argsort((self.start - self.end)[costliest], kind="stable")]
        return [
            Event(
                name=self._name(row),
                where=self._where(row),
                step=int(self.step[row]) if self.step[row] >= 0 else None,
                start_ns=int(self.start[row]),
                duration_ns=int(self.end[row] - self.start[row]),
            )
            for row in rows.tolist()
        ]

    def groups(self) -> list[EventGroup]:
        if not len(self.ids):
            return []
        labels = [self._rows.codes("label")] if "label" in self._rows.texts else []
        numbers, firsts = group(self.index.readable_name(self.ids), self._places.codes, *labels)
        counts, totals, weights = (
            np.bincount(numbers, self.stands_for * values) for values in (1, self.end - self.start, self.weight)
        )
        return [
            EventGroup(
                name=self._name(firsts[one]), where=self._where(firsts[one]), count=counts[one], total_ns=totals[one]
            )
            for one in sorted(np.argsort(-weights, kind="stable")[:_GROUPS], key=lambda one: -totals[one])
        ]

    def _name(self, row: int) -> str:
        ids, event = self.timeline.ids, self.ids[row : row + 1]
        if "label" in self._rows.texts and (label := self._rows.value("label", row)):
            return shorten(str(label), 2 * NAME_LENGTH)
        if ids.step <= event[0] < ids.range:
            return "the whole step"
        if not (name := self.timeline.names[self.index.readable_name(event)[0]]):
            return "host code" if event[0] >= 0 else "a span that the rule gives"
        return f"the delay before `{shorten(name)}`" if self.precede[row] else f"`{shorten(name)}`"

    @cached_property
    def _places(self) -> Choice:
        """The user's own code says most about where an event is, and then its operator or range."""
        names, step_name = self.timeline.names, self.timeline.window.step_name
        places, texts = np.zeros(len(self.ids), np.int64), [""]
        for column in ("function", "operator", "range"):
            # A rule may name the place itself, as that of the code which made a rank late.
            codes, words = self._rows.texts.get(column) or (getattr(self.index, column)(self.ids), names.texts)
            used, numbers = np.unique(codes, return_inverse=True)
            own = [words[code] for code in used]
            says_nothing = {"", step_name, *(self.timeline.code.library_names if column == "function" else ())}
            tells = np.array([text not in says_nothing for text in own])[numbers]
            if column == "function":
                tells &= self._are_mostly(tells)
            places = np.where((places == 0) & tells, len(texts) + numbers, places)
            texts += own
        return Choice(places, texts)

    def _are_mostly(self, named: Mask) -> Mask:
        """Samples hit only some calls and launches, so their functions would split like events by chance."""
        _, kind = np.unique(self.index.readable_name(self.ids), return_inverse=True)
        mostly: Mask = np.bincount(kind, self.weight * named) >= NEARLY_ALL * np.bincount(kind, self.weight)
        return mostly[kind] | (self.ids >= self.timeline.ids.gap)  # Host code is sampled in its own time.

    def _where(self, row: int) -> str | None:
        place = self._places.texts[self._places.codes[row]]
        if place == self.timeline.names[self.index.name(self.ids[row : row + 1])[0]]:  # A range lies in itself.
            return None
        is_a_line = place in self.timeline.names.frames  # Its file and line come last, and must not be cut off.
        return shorten(plain_place(place), 3 * NAME_LENGTH if is_a_line else NAME_LENGTH) or None
