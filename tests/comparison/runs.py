"""Reports to compare, from hand-written timelines and from changed copies of the recorded ones."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from advisor.api.explaining import analyse_files
from advisor.comparison.runs import compare_runs
from tests.synthetic import explain
from tests.traces import default_settings, unpacked

SYNC = {"sync": "device"}


def kernel(time="5ms", name="solve", **more):
    return {"kernel": time, "name": name, **more}


def loop(*actions, steps=8, name="step"):
    return {"repeat": steps, "range": name, "do": [*actions, SYNC]}


def played(*timeline, window="auto"):
    return explain(list(timeline), window=window)


@cache
def without_nvtx(name):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(shutil.copy(path, folder)) for path in unpacked(name)]
        for path in paths:
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("DELETE FROM NVTX_EVENTS")
        return analyse_files(paths, default_settings())


def compare_reports(before, later, limit=None):
    return compare_runs([before], [[after] for after in later], limit)


def gated(before, after, limit=5):
    """The exit status, and the pair."""
    comparison = compare_reports(before, [after], limit)
    return comparison.status, comparison.runs[0]


def rules_in(pair, *states):
    """With the causes that they explain, but without their symptoms."""
    return [rule for change in pair.in_state(*states) for rule in (change.finding.rule, *change.finding.explains[:-1])]
