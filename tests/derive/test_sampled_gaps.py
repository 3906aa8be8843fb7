"""A gap is named only by what enough of its own samples show."""

from itertools import cycle

import numpy as np
import pytest
import yaml

from advisor.derive.attribution.samples import sampled_calls
from advisor.engine.analysis import analyse
from advisor.engine.facts import Numbers
from advisor.read.python_code import frame_label
from advisor.read.synthetic.player import SyntheticReader
from advisor.read.synthetic.program import Program
from advisor.rules.config import load_settings
from advisor.trace import Samples
from advisor.trace.names import Frame
from tests.synthetic import run_of, traces_of
from tests.traces import default_settings

ONE_PAUSE = "[{kernel: 1ms}, {sync: device}, {host: 608ms}, {kernel: 1ms}, {sync: device}]"
LAYER, TOKENS = "forward (linear.py:134) < main (app.py:9)", "_encode_plus (tokenization_utils.py:7) < main (app.py:9)"


def finding_with(stacks):
    """Spreads one sample for each stack over the pause, a millisecond apart."""
    [trace] = traces_of(ONE_PAUSE)
    thread, code = int(trace.calls.thread[0]), trace.names.code
    trace.samples = Samples.of(
        [[2_000_000 + n * 990_000, thread, code(one.split(" < ")[-1]), code(one)] for n, one in enumerate(stacks)]
    )
    [finding] = analyse(run_of([trace]), default_settings()).findings
    return finding


@pytest.mark.parametrize(
    ("stacks", "function"),
    [
        (["count"] + [""] * 464 + [f"helper_{n}" for n in range(143)], None),
        (["count"] * 400 + [""] * 208, "count"),
        (["count"] * 3, None),
        (["f (app.py:1)"] * 150 + ["f (app.py:2)"] * 160 + ["g (app.py:9)"] * 200, "f (app.py:2)"),
    ],
    ids=["mostly unnamed", "mostly one function", "too few for its length", "lines count together"],
)
def test_a_function_needs_enough_samples(stacks, function):
    assert finding_with(stacks).subject.function == function


def test_the_first_sample_does_not_speak_for_the_gap():
    assert "token" in finding_with([LAYER] * 100 + [TOKENS] * 500).title
    assert "token" not in finding_with([TOKENS] * 100 + [LAYER] * 500).title


@pytest.mark.parametrize(("lengths", "text"), [([292e6, 4e6], "292 ms and 4 ms"), ([5e6, 7e6], "6 ms each")])
def test_a_mean_is_given_only_of_like_events(lengths, text):
    assert Numbers.of(np.array(lengths), np.ones(len(lengths), int)).as_time("twice a step", ranks=1) == text


@pytest.mark.parametrize("pieces", [1, 12])
def test_a_teams_slow_path_with_a_small_share_is_shown(tmp_path, pieces):
    entry = {
        "name": "ours",
        "kind": "host",
        "matches": "audit",
        "title": "We audit",
        "why": ".",
        "fix": ".",
        "risk": ".",
    }
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "ours.yaml").write_text(yaml.safe_dump({"knowledge": 1, "slow_paths": [entry]}))
    (tmp_path / "advisor.yaml").write_text("rules: [rules]")
    piece = f"{{host: {6000 // pieces}us, function: audit}}, {{kernel: {94_000 // pieces}us}}, {{sync: device}}"
    timeline = yaml.safe_load(f"[{{repeat: 6, range: step, do: [{{repeat: {pieces}, do: [{piece}]}}]}}]")
    settings = load_settings(tmp_path / "advisor.yaml")
    traces = SyntheticReader(Program(timeline=timeline)).read(settings.rule_set.knowledge)
    findings = analyse(run_of(traces), settings).findings
    assert "We audit" in [one.title for finding in findings for one in (finding, *finding.alternatives)]


@pytest.mark.parametrize(
    ("name", "named", "unnamed", "most"),
    [("solve", 2, 0, 2), ("solve", 10, 0, 100), ("solve", 5, 15, 25), ("__pthread_mutex_lock", 10, 0, 0)],
)
def test_calls_borrow_a_function_only_in_the_share_of_enough_samples(name, named, unnamed, most):
    [trace] = traces_of("[{repeat: 100, kernel: 10us}]")
    calls, function = trace.calls, trace.names.code(name)
    hits = enumerate([function] * named + [0] * unnamed, start=10)
    trace.samples = Samples.of([[int(calls.start[row]) + 1, int(calls.thread[0]), code, code] for row, code in hits])
    assert most - 4 <= (sampled_calls(trace).function == function).sum() <= most


@pytest.mark.parametrize(("wait", "lines", "is_named"), [("400us", 1, True), ("4us", 1, False), ("400us", 2, False)])
def test_a_call_that_no_sample_can_hit_takes_the_line_on_both_sides_of_it(wait, lines, is_named):
    turn = [{"kernel": "1us"}, {"call": wait, "name": "cudaStreamQuery"}, {"host": "100us"}]
    [trace] = traces_of([{"repeat": 400, "do": turn}])
    calls, frames = trace.calls, (Frame("count", 33 + line, "app.py", False, True) for line in range(lines))
    codes = cycle(trace.names.code(frame_label(trace.names, frame)) for frame in frames)
    launches = np.flatnonzero(calls.name == calls.name[0])
    hits = zip(launches[5::10], codes, strict=False)
    trace.samples = Samples.of([[int(calls.start[row]) + 1, int(calls.thread[0]), code, code] for row, code in hits])
    assert bool(sampled_calls(trace).function[launches[51] + 1]) == is_named
