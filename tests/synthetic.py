"""Timelines in the notation of rule tests, run with all the built-in rules."""

from dataclasses import dataclass

import yaml

from advisor.derive.timeline import Timeline
from advisor.engine.analysis import analyse
from advisor.engine.query import check_query, query_run
from advisor.execute.run import Run
from advisor.knowledge.files import built_in_knowledge
from advisor.read.synthetic.player import SyntheticReader
from advisor.read.synthetic.program import Program
from tests.traces import default_settings


@dataclass
class AlreadyRead:
    traces: list
    source = "traces"
    size = 0

    def read(self, knowledge, progress=None):
        return self.traces


def run_of(traces, window="auto"):
    return Run([AlreadyRead(traces)], window, built_in_knowledge())


def traces_of(timeline, ranks=1, **machine):
    program = Program(
        timeline=yaml.safe_load(timeline) if isinstance(timeline, str) else timeline, ranks=ranks, **machine
    )
    return SyntheticReader(program).read(built_in_knowledge())


def analysed(traces, window="auto"):
    return analyse(run_of(traces, window), default_settings())


def explain(timeline, ranks=1, window="auto", **machine):
    return analysed(traces_of(timeline, ranks, **machine), window)


def timeline_of(timeline, window="auto"):
    return Timeline(traces_of(timeline)[0], window)


def rows(traces, sql, window="all"):
    return [tuple(row.values()) for row in query_run(run_of(traces, window), check_query(sql)).to_pylist()]
