"""Time is compared for the same work, or not at all."""

import pytest

from tests.comparison.runs import SYNC, gated, kernel, loop, played

THREE = [kernel("2ms", name) for name in ("pack", "solve", "unpack")]


def change(before, after):
    return pytest.approx(gated(played(before), played(after))[1].timing.change, abs=0.02)


@pytest.mark.parametrize("name", ["step", None])
def test_a_shorter_capture_of_slower_steps_is_slower(name):
    assert change(loop(*THREE, steps=40, name=name), loop(*THREE, {"host": "9ms"}, steps=6, name=name)) == 0.5


def test_a_renamed_step_is_matched_by_its_kernels():
    assert change(loop(*THREE, name="step"), loop(*THREE, steps=20, name="iteration")) == 0


def test_a_new_range_around_the_steps_is_not_a_slower_step():
    assert change(loop(kernel()), {"repeat": 4, "range": "epoch", "do": [loop(kernel(), steps=5)]}) == 0


def test_a_wait_after_each_launch_does_not_make_steps_short():
    assert change(loop(kernel(repeat=10), name=None), loop(kernel(), {"host": "6ms"}, steps=30, name=None)) == 0.2


def test_a_kernel_launched_twice_in_as_many_steps_is_slower():
    status, pair = gated(played(loop(kernel(), name=None)), played(loop(kernel(repeat=2), name=None)))
    assert (status, round(pair.timing.change, 1)) == (1, 1)
    assert "went from 1 to 2" in pair.warnings[0]


def test_other_launches_in_another_number_of_steps_cannot_be_told():
    before, after = loop(kernel(repeat=2), name=None), loop(kernel(repeat=4), steps=20, name=None)
    status, pair = gated(played(before), played(after))
    assert (status, pair.verdict) == (3, "not comparable")
    assert "NVTX range" in pair.basis


def test_a_renamed_kernel_is_compared_if_a_range_inside_the_step_stays():
    before, after = (played(loop(kernel(time, name, range="solve"))) for time, name in (("5ms", "a"), ("4ms", "b")))
    assert gated(before, after)[1].verdict == "faster"


@pytest.mark.parametrize(
    ("time", "status", "verdict"), [("20ms", 1, "slower"), ("10.1ms", 3, "unclear"), ("5ms", 0, "faster")]
)
def test_without_steps_only_a_large_change_is_believed(time, status, verdict):
    found, pair = gated(played(kernel("10ms"), SYNC), played(kernel(time), SYNC))
    assert (found, pair.verdict, pair.timing.noise_measured) == (status, verdict, False)


def test_without_steps_other_work_is_compared_only_in_a_chosen_range():
    before, after = ({"range": "run", "do": [kernel(repeat=count), SYNC]} for count in (1, 2))
    assert gated(played(before), played(after))[0] == 3
    assert gated(played(before, window="run"), played(after, window="run"))[0] == 1


def test_other_chunks_with_one_grid_give_no_figure():
    before, after = (played(loop(kernel(f"{80 / count}ms"), steps=count, name=None)) for count in (32, 8))
    status, pair = gated(before, after)
    assert (status, pair.timing) == (3, None)
