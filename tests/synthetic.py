"""Timelines in the notation of rule tests, run with all the built-in rules."""

import yaml

from advisor.derive.timeline import Timeline
from advisor.engine.analysis import analyse
from advisor.engine.query import check_query, query_run
from advisor.execute.run import Run
from advisor.read.synthetic.player import play
from advisor.read.synthetic.program import Program
from tests.traces import default_settings


def traces_of(timeline, ranks=1):
    return play(Program(timeline=yaml.safe_load(timeline) if isinstance(timeline, str) else timeline, ranks=ranks))


def explain(timeline, ranks=1, window="auto"):
    return analyse(Run([traces_of(timeline, ranks)], window), default_settings())


def timeline_of(timeline, window="auto"):
    return Timeline(traces_of(timeline)[0], window)


def rows(traces, sql, window="all"):
    return [tuple(row.values()) for row in query_run(Run([traces], window), check_query(sql)).to_pylist()]
