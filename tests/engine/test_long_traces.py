"""The ways that only a long trace takes give what the plain ones give."""

import numpy as np
import pyarrow as pa
import pytest

from advisor.api.explaining import analyse_files
from advisor.core import pieces
from advisor.core.intervals import Spans
from advisor.engine import rank
from advisor.execute.run import open_run
from advisor.knowledge.files import built_in_knowledge
from advisor.report.store import to_json
from advisor.rules import sql
from advisor.tables.catalog import TABLES, Catalog
from advisor.tables.schema import Source
from tests.traces import default_settings, explained, unpacked

TRACES = ["three_at_once.slow", "item_per_parameter.slow", "mpi_rotating.slow", "ddp"]


@pytest.mark.parametrize("name", TRACES)
def test_helper_threads_and_streamed_results_change_nothing(monkeypatch, name):
    plain = to_json(explained(name))
    for module in (pieces, rank):
        monkeypatch.setattr(module, "MANY_ROWS", 1)
    monkeypatch.setattr(sql, "_FEW_EVENTS", 0)
    assert to_json(analyse_files(unpacked(name), default_settings())) == plain


def test_two_columns_of_one_name_are_told_apart_in_a_streamed_result():
    query = sql.parsed("SELECT 1 AS id, 2 AS id")
    small, large = (sql.Sandbox(small=small).run_on(query, {}, {}, 0).to_pylist() for small in (True, False))
    assert small == large == [{"id": 1, "id_1": 2}]


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize("table", ["calls", "gaps", "operations", "kernels", "copies"])
def test_a_narrowed_table_is_a_part_of_the_whole(name, table):
    with open_run(unpacked(name), "auto", built_in_knowledge()) as run:
        timeline = run.map("", list)[0]
    catalog, columns = Catalog(Source(timeline)), {(table, field.name) for field in TABLES[table].fields}
    whole = catalog.table(table, columns)
    cuts = np.linspace(timeline.window.host_start, timeline.window.host_end, 6).astype(np.int64)
    spans = Spans(cuts[[1, 3]], cuts[[2, 4]])
    issued = catalog.source.events.issued(whole["id"].to_numpy())
    expected = whole.filter(pa.array(spans.overlap(issued, issued + 1) > 0))
    catalog.narrow(spans)
    assert catalog.table(table, columns).to_pylist() == expected.to_pylist()
