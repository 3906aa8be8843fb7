"""Which line a finding shows."""

from collections import Counter

import pytest

from advisor.engine.facts import RoleFacts
from advisor.engine.lines import Lines
from advisor.render.finding_phrases import about_the_line
from advisor.report.model import Location
from advisor.repository.tree import WorkingTree
from advisor.trace.names import Frame
from tests.repository.test_tree import CODE, PADDED, RECORDED, Repository

FRAMES = {f"step (train.py:{line})": Frame("step", line, "train.py", False, True) for line in (4, 5, 6)}


def time_at(**weights):
    lines = Counter({f"step (train.py:{name[-1]})": weight for name, weight in weights.items()})
    return RoleFacts(weight=lines.total(), texts={"function": lines})


def test_the_lines_that_share_a_loss_are_named_unless_their_part_is_small():
    location = Lines(FRAMES, None, None).location(time_at(line4=5, line5=55, line6=40), "", {})
    assert (location.line, location.others) == (5, ["train.py:6"])
    assert about_the_line(location) == "in `step`; it has 55% of this, and more is at `train.py:6`"


def test_a_saved_location_that_names_no_other_lines_claims_nothing_of_them():
    assert about_the_line(Location(file="train.py", line=5, function="step", share=0.5)).endswith("at other lines")


@pytest.mark.parametrize(("setting", "line"), [("max_length", 11), ("longest", 4)])
def test_the_line_of_a_setting_goes_before_the_one_that_the_program_told(tmp_path, setting, line):
    (repository := Repository(tmp_path)).commit("train.py", CODE + PADDED)
    lines = Lines(FRAMES, WorkingTree(repository.root, {}), RECORDED)
    location = lines.location(time_at(line5=1), "step (train.py:4)", {"padding": setting})
    assert (location.line, location.to_change) == (line, True)
