"""The ways that only a long trace takes give what the plain ones give."""

import numpy as np
import pyarrow as pa
import pytest

from advisor.core.intervals import Spans
from advisor.execute.run import open_run
from advisor.knowledge.files import built_in_knowledge
from advisor.tables.catalog import TABLES, Catalog
from advisor.tables.schema import Source
from tests.traces import unpacked

TRACES = ["three_at_once.slow", "item_per_parameter.slow", "mpi_rotating.slow", "ddp"]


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
