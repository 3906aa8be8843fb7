"""Which of a rule's rows a team has waived. A waiver takes only the events that it names."""

from collections.abc import Callable, Sequence

import numpy as np

from advisor.core.arrays import Ints, Mask, pick
from advisor.engine.selection import Selection
from advisor.rules.config import Waiver
from advisor.rules.loaded import LoadedRule
from advisor.tables.schema import Source


def waiver_of_rows(source: Source, loaded: LoadedRule, rows: Selection, waivers: Sequence[Waiver]) -> Ints:
    """For each row, the place of the first waiver that names it, or -1."""
    found = np.full(len(rows), -1, np.int16)
    for number, waiver in enumerate(waivers):
        if waiver.rule in loaded.names and not waiver.has_expired:
            found[(found < 0) & _named_by(waiver, source, rows)] = number
    return found


def _named_by(waiver: Waiver, source: Source, rows: Selection) -> Mask:
    events, timeline, named = source.events, source.timeline, np.ones(len(rows), bool)
    getters: dict[str, list[Callable[[Ints], Ints]]] = {
        "kernel": [events.name, events.readable_name, events.kernel],
        "range": [lambda ids: pick(timeline.ranges.path, events.range_row(ids), 0)],
        **{key: [getattr(events, key)] for key in ("operator", "module", "function")},
    }
    for key in (key for key in getters if getattr(waiver, key)):
        test = getattr(waiver, f"names_{key}")
        passes = [timeline.names.map(get(rows.ids), test, bool) for get in getters[key]]
        if key in rows.texts:
            passes.append(np.array([*map(test, rows.texts[key].texts)])[rows.texts[key].codes])
        named &= np.logical_or.reduce(passes)
    return named
