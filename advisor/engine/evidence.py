"""The places on the timeline that back a finding."""

import numpy as np

from advisor.core.arrays import Ints, is_sorted
from advisor.core.text import plural, shorten
from advisor.engine.selection import Selection
from advisor.report.record import Evidence
from advisor.tables.schema import Source

SPANS_KEPT = 10
_BRIDGED_NS = 200_000


def longest_spans(source: Source, rows: Selection, ids: Ints, start: Ints, end: Ints) -> tuple[list[Evidence], int]:
    """Short events that follow closely in one step are one span. Returns the longest spans, and how many there are."""
    timeline, capture = source.timeline, source.timeline.trace.capture
    if not is_sorted(start):
        order = np.argsort(start, kind="stable")
        ids, start, end = ids[order], start[order], end[order]
    reach = np.maximum.accumulate(end)
    begins = np.r_[True, start[1:] - reach[:-1] > _BRIDGED_NS]
    if timeline.window.usual_step > 5 * _BRIDGED_NS:
        step_firsts = np.searchsorted(start, timeline.window.step_bounds)
        begins[step_firsts[step_firsts < len(start)]] = True
    firsts = np.flatnonzero(begins)
    lasts = np.r_[firsts[1:], len(start)] - 1
    starts = np.clip(start[firsts], capture.first_ns, capture.last_ns - 1)
    ends = np.clip(reach[lasts], starts + 1, capture.last_ns)
    spans = []
    for span in np.argsort(starts - ends, kind="stable")[:SPANS_KEPT]:
        own = slice(firsts[span], lasts[span] + 1)
        longest = ids[own][[np.argmax(end[own] - start[own])]]
        given = rows.value("label", int(np.searchsorted(rows.ids, longest[0]))) if "label" in rows.texts else None
        device, stream, thread = (
            int(get(longest)[0]) for get in (source.events.device, source.events.stream, source.events.thread)
        )
        spans.append(
            Evidence(
                start_ns=int(starts[span]),
                end_ns=int(ends[span]),
                label=shorten(str(given), 120) if given else _label(source, longest, own.stop - own.start),
                rank=timeline.peers.rank,
                device=device if device >= 0 else None,
                stream=stream if stream >= 0 else None,
                thread=thread if thread >= 0 else None,
            )
        )
    return spans, len(firsts)


def _label(source: Source, event: Ints, count: int) -> str:
    timeline = source.timeline
    name, inside = (shorten(timeline.names[get(event)[0]]) for get in (source.events.name, source.events.range))
    if timeline.ids.step <= event[0] < timeline.ids.range:
        name = f"step {event[0] - timeline.ids.step}"
    name = name or ("host code" if event[0] >= 0 else "the window")
    return (
        name
        + (f" and {plural(int(count) - 1, 'more event')}" if count > 1 else "")
        + (f" in {inside}" if inside not in ("", name) else "")
    )
