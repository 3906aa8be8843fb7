"""Each question is held against a twin: the same program, played at the other speed."""

import json

import pytest

import advisor
from advisor.engine.what_if import what_if
from tests.synthetic import explain, run_of, traces_of
from tests.traces import EXAMPLE


def program(gpu=1, host=1, link=1, network=1, attention=1):
    step = [
        {"host": f"{3 / host}ms", "range": "load"},
        {"upload": f"{2 / link}ms"},
        {"kernel": f"{6 / gpu / attention}ms", "name": "flash_fwd", "range": "attend"},
        {"kernel": f"{4 / gpu}ms", "name": "gemm"},
        {"nccl": f"{2 / network}ms"},
        {"host": f"{9 / host}ms", "range": "log"},
        {"sync": "device"},
    ]
    return [{"repeat": 6, "range": "step", "do": step}]


@pytest.mark.parametrize(
    ("speeds", "twin"),
    [
        ({"gpu": 2}, {"gpu": 2}),
        ({"gpu": 10}, {"gpu": 10}),
        ({"gpu": 0.5}, {"gpu": 0.5}),
        ({"host": 0.5}, {"host": 0.5}),
        ({"link": 0.25, "network": 2}, {"link": 0.25, "network": 2}),
        ({"kernel:flash|fmha": 2}, {"attention": 2}),
        ({"range:attend": 2, "host": 3}, {"attention": 2, "host": 3}),
    ],
    ids=str,
)
def test_the_answer_is_the_twins_step(speeds, twin):
    answer = what_if(run_of(traces_of(program(), 2)), speeds)
    assert answer.after_ns == pytest.approx(explain(program(**twin), 2).steps.mean_ns, rel=0.02)
    assert answer.low <= answer.change <= answer.high


def test_it_says_what_bounds_the_step_then():
    answer = what_if(run_of(traces_of(program(), 2)), {"gpu": 10})
    assert "host" in max(answer.bound_after, key=answer.bound_after.get)
    assert "host" not in max(answer.bound_before, key=answer.bound_before.get)


def test_work_queued_before_the_window_is_no_delayed_start():
    step = [{"host": "1ms"}, {"kernel": "4ms", "name": "gemm"}, {"kernel": "6ms", "name": "softmax"}]
    backlog = [{"kernel": "20ms", "name": "fill"}]
    steps = {"repeat": 8, "range": "step", "do": [{"sync": "device"}, *step]}
    answer = what_if(run_of(traces_of([*backlog, steps, {"sync": "device"}])), {"gpu": 2})
    assert "delayed starts" not in answer.bound_before | answer.bound_after
    assert answer.bound_before["kernels"] == pytest.approx(10 / 11, abs=0.02)


def test_the_command_and_the_method_agree(run_advisor):
    printed = json.loads(run_advisor("what-if", EXAMPLE, "--speed", "link=2", "--format", "json").stdout)
    assert printed["after_ns"] == advisor.explain(EXAMPLE).what_if({"link": 2}).after_ns < printed["before_ns"]


@pytest.mark.parametrize(
    ("speed", "said"),
    [
        ("gpus=2", "Did you mean gpu?"),
        ("gpu=0", "give a factor"),
        ("gpu", "WHAT=FACTOR"),
        ("kernel:nosuch=2", "nosuch"),
    ],
)
def test_a_bad_question(run_advisor, speed, said):
    result = run_advisor("what-if", EXAMPLE, "--speed", speed)
    assert (result.exit_code, said in result.stderr) == (2, True), result.output


def test_work_that_does_not_start_is_no_kernel_time(export):
    export.kernel(1, 2, launch=0.9).kernel(400, 401, launch=2.1).call("cudaDeviceSynchronize_v3020", 2.2, 401.01)
    answer = advisor.explain(export.write(), window="all").what_if({"gpu": 2})
    assert answer.bound_before["delayed starts"] > 0.99


def test_a_delay_of_unknown_cause_follows_only_the_speed_that_all_parts_share(export):
    export.kernel(1, 2, launch=0.9).kernel(400, 401, launch=2.1).call("cudaDeviceSynchronize_v3020", 2.2, 401.01)
    result = advisor.explain(export.write(), window="all")
    everything = result.what_if({"gpu": 4, "host": 2, "link": 2, "network": 2})
    assert (everything.change, result.what_if({"gpu": 4}).change) == pytest.approx((-0.5, 0), abs=0.01)
    assert everything.high > -0.05
