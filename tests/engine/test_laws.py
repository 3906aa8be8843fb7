"""The laws of every report, on the recordings and on generated programs."""

import random
import re

import pytest

from scripts.check_laws import Recording, breaches_in, breaches_of, read
from tests.synthetic import traces_of
from tests.traces import FIXTURES, default_settings, explained, unpacked

RECORDED = sorted({re.sub(r"(\.rank\d+)?\.(sqlite|pt)\..*", "", path.name) for path in FIXTURES.glob("traces/*z")})


@pytest.mark.every_recording
@pytest.mark.xdist_group("recorded")
@pytest.mark.parametrize("name", RECORDED)
def test_each_recording_alone(name):
    assert breaches_in(explained(name)) == []


@pytest.mark.parametrize("name", ["three_at_once.slow", "blocking_exchange.slow", "loader.slow"])
def test_a_recording_under_changes(name):
    assert breaches_of(read(unpacked(name), default_settings())) == []


def program(seed):
    """With what real ones have: a cold first call, a prefetch thread, a pause, graphs and kernels side by side."""
    choose = random.Random(seed).choice
    parts = [
        [{"host": choose(["300us", "4ms"]), "range": "plan"}],
        [{"kernel": "3us", "repeat": 60, "cost": "20us"}],
        [{"graph": "2ms"}],
        [{"kernel": "1ms", "stream": stream, "blocks": 16} for stream in (2, 3, 4)],
        [{"upload": "1ms", "bytes": "8MB", "memory": "pageable"}],
        [{"download": "2us", "bytes": 4, "memory": "pageable"}],
        [{"call": "400us", "name": "cudaMalloc"}, {"call": "300us", "name": "cudaFree"}],
        [{"host": "3ms", "rank": 1}, {"nccl": "500us"}],
        [{"host": "60ms", "every": 7}],
    ]
    step = [{"kernel": choose(["50us", "5ms"])}, *choose(parts), *choose(parts), *choose(parts), {"sync": "device"}]
    prefetch = [
        {"upload": "100us", "stream": 9},
        {"sync": "stream", "stream": 9},
        {"host": "9ms", "os_call": "sem_wait"},
    ]
    around = [
        [],
        [{"call": "300ms", "name": "cuModuleLoadData"}],
        [{"thread": 2, "beside": True, "repeat": 40, "do": prefetch}],
    ]
    return traces_of(
        [*choose(around), {"repeat": 10, "range": choose(["step", None]), "do": step}], choose([1, 1, 2, 4])
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_program(seed):
    assert breaches_of(Recording(program(seed), default_settings())) == []


def test_a_folder_is_one_run():
    assert len(read([unpacked("blocking_exchange.slow")[0].parent], default_settings()).traces) > 1
