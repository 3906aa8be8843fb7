"""What the timeline keeps, and that it is true to the trace."""

import json
from dataclasses import replace
from itertools import accumulate

import pytest

from advisor.engine.analysis import analyse
from advisor.execute.run import open_run
from advisor.knowledge.files import built_in_knowledge
from advisor.render.html import render_html
from advisor.report.model import Report
from advisor.report.store import to_json
from advisor.summarize.excerpt import Budget, with_excerpt
from tests.synthetic import run_of, traces_of
from tests.traces import default_settings, explained, unpacked

STALLED_STEP = [{"host": "5ms", "range": "load"}, {"kernel": "20us", "repeat": 50}, {"sync": "device"}]
SMALL = Budget(events=1500, slices=600)


def played(steps, step, ranks=1):
    return traces_of([{"repeat": steps, "range": "step", "do": step}], ranks)


def excerpted(traces, budget=None):
    run = run_of(traces)
    return with_excerpt(run, analyse(run, default_settings()), budget)


def events(rank, shows):
    [lane] = [lane for lane in rank.lanes if lane.shows == shows]
    starts = [rank.start_ns + offset for offset in accumulate(lane.offsets_ns)]
    return [(start, start + duration) for start, duration in zip(starts, lane.durations_ns, strict=True)]


def spans(table):
    return list(zip(table.start.tolist(), table.end.tolist(), strict=True))


def test_a_small_trace_is_kept_whole():
    [trace] = played(4, STALLED_STEP)
    [rank] = excerpted([trace]).excerpt.ranks
    assert events(rank, "stream") == spans(trace.ops)
    assert events(rank, "calls") == spans(trace.calls)
    assert rank.detail_ns == [(rank.start_ns, rank.end_ns)]
    assert not any(lane.overview for lane in rank.lanes)


def test_a_long_trace_keeps_every_event_around_the_evidence_and_few_others():
    [trace] = played(100, STALLED_STEP)
    report = excerpted([trace], SMALL)
    [rank], longest = report.excerpt.ranks, report.findings[0].evidence[0]
    in_detail = {op for op in spans(trace.ops) for start, end in rank.detail_ns if op[0] < end and op[1] > start}
    assert in_detail
    assert in_detail <= set(events(rank, "stream"))
    assert any(start <= longest.start_ns and longest.end_ns <= end for start, end in rank.detail_ns)
    assert sum(len(lane.labels) for lane in rank.lanes) <= SMALL.events < rank.events


def test_the_overview_adds_up_to_the_busy_time():
    report = excerpted(played(100, STALLED_STEP), SMALL)
    shares = report.excerpt.ranks[0].lanes[-1].overview["kernel"]
    assert 0 <= sum(shares) / len(shares) - 100 * report.share(report.devices[0].busy_ns) <= 1


def test_a_trace_without_evidence_has_detail_in_its_middle():
    report = excerpted(played(200, [{"kernel": "1ms", "repeat": 20}, {"sync": "device"}]), SMALL)
    middle = (report.window.start_ns + report.window.end_ns) // 2
    assert any(start < middle < end for start, end in report.excerpt.ranks[0].detail_ns)


def test_ranks_keep_their_own_times_and_their_shifts_line_them_up():
    with open_run(unpacked("mpi_straggler.slow"), "auto", built_in_knowledge()) as run:
        ranks = with_excerpt(run, explained("mpi_straggler.slow")).excerpt.ranks
        recorded = run.map("", lambda timelines: [spans(timeline.trace.calls) for timeline in timelines])
    for rank, calls in zip(ranks, recorded, strict=True):
        assert set(events(rank, "calls")) <= set(calls)
    own, shared = ([rank.step_bounds_ns[10] + rank.shift_ns * aligned for rank in ranks] for aligned in (0, 1))
    assert max(shared) - min(shared) < 1e6 < max(own) - min(own)


def test_of_too_many_ranks_the_one_with_evidence_is_kept():
    step = [{"host": "20ms", "rank": 4}, {"kernel": "5ms"}, {"sync": "device"}, {"mpi": "10us"}]
    ranks = [rank.rank for rank in excerpted(played(6, step, ranks=8), Budget(ranks=3)).excerpt.ranks]
    assert len(ranks) == 3
    assert 4 in ranks


def test_of_too_many_streams_the_busiest_are_kept_and_the_rest_counted():
    step = [*({"kernel": f"{100 * stream}us", "stream": stream} for stream in range(1, 21)), {"sync": "device"}]
    [rank] = excerpted(played(4, step), Budget(lanes=10)).excerpt.ranks
    assert [lane.stream for lane in rank.lanes] == [None, None, *range(13, 21)]
    assert rank.lanes_left_out == 12


def test_names_that_do_not_fit_become_dots():
    step = [*({"kernel": f"{number}ms", "name": f"kernel_{number}"} for number in range(1, 30)), {"sync": "device"}]
    names = {label.name for label in excerpted(played(4, step), Budget(label_bytes=800)).excerpt.ranks[0].labels}
    assert {"kernel_29", "…"} <= names
    assert "kernel_1" not in names


@pytest.mark.parametrize("ranks", [1, 64])
def test_a_page_that_uses_up_its_budget_stays_under_5_mb(ranks):
    # Long events make the longest numbers, and these names the longest escapes.
    kernels = [{"kernel": "900ms", "name": f"{number}" + "&" * 200} for number in range(1000 // ranks)]
    traces = played(50, [*kernels, {"host": "1s"}, {"sync": "device"}, {"mpi": "1ms"}], ranks)
    run = run_of(traces)
    settings = default_settings()
    report = with_excerpt(run, analyse(run, replace(settings, off=sorted(settings.active.rules))))
    assert sum(rank.events for rank in report.excerpt.ranks) > Budget().events
    assert len(render_html(report).encode()) < 5_000_000


def test_json_holds_the_excerpt_only_if_there_is_one():
    report = excerpted(played(4, STALLED_STEP))
    assert Report.model_validate_json(to_json(report)) == report
    assert "excerpt" not in json.loads(to_json(report.model_copy(update={"excerpt": None})))
