"""The facts that the code inside a program gathers, on real PyTorch. The programs are in probed_programs.py."""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from advisor.capture.startup.advisor_probe import reasons
from advisor.capture.startup.advisor_probe.steps import Steps
from tests.programs import absent, require_nsys, require_torch

STARTUP = Path(__file__).parents[2] / "advisor/capture/startup"
PROGRAMS = Path(__file__).with_name("probed_programs.py")
pytestmark = pytest.mark.xdist_group("facts")


def environment(parts="facts", *path):
    return {**os.environ, "ADVISOR_PROBE": parts, "PYTHONPATH": os.pathsep.join(map(str, [STARTUP, *path]))}


@pytest.fixture(scope="module")
def outcomes():
    """Returns what each program did with the probe, and what it did without."""
    command, pipes = [require_torch(), "-B", PROGRAMS], {"stdout": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen(command, env=environment(parts), **pipes) for parts in ("facts", "")]
    return [json.loads(run.communicate()[0].splitlines()[-1]) for run in runs]


@pytest.fixture
def said(outcomes):
    def facts_of(program):
        outcome = outcomes[0][program]
        assert "error" not in outcome, outcome["error"]
        if outcome["result"] == "absent":
            absent(f"TORCH_PYTHON lacks what {program} needs")
        return [json.loads(text.removeprefix("advisor: ")) for text in outcome["facts"]]

    return facts_of


def source_at(fact):
    file, line, _ = fact["at"]
    return Path(file).read_text().splitlines()[line - 1]


def test_no_program_notices(outcomes):
    for (name, probed), plain in zip(outcomes[0].items(), outcomes[1].values(), strict=True):
        assert "error" not in probed, probed["error"]
        for key in ("result", "warnings", "graphs", "graph_breaks", "output"):
            assert probed[key] == plain[key], (name, key)
        assert probed["frames"] <= plain["frames"], name
        assert probed["facts"] or probed["result"] == "absent"
    assert outcomes[0]["copies_and_traces"]["result"][1] == [True] * 3


def test_no_fact_holds_the_programs_text_or_values(outcomes):
    text = json.dumps([outcome["facts"] for outcome in outcomes[0].values()])
    assert "graph_break" in text
    assert "sesame" not in text
    assert "271828" not in text


def work(samples, passes=1, tokens=None, positions=None):
    given = {"samples": samples, "passes": passes, "tokens": tokens, "positions": positions}
    return {key: value for key, value in given.items() if value is not None}


GENERATED = [work(2, 1, 14, 20), *[work(2, 1, 2, 2)] * 2]
STEPS = {
    "loop_with_evaluation": ("training", [*[work(4)] * 5, work(2)] * 2),
    "accumulation_with_padding": ("training", [work(4, 2, 20, 40)] * 4),
    "padding_without_a_mask": ("training", [work(2, 1, 7, 20), work(2, 1, 20, 20)]),
    "masks_that_leave_the_cpu": ("inference", [work(2, 1, 6, 20), work(2, 1, 14, 20)]),
    # The first step ends early, as the second optimizer has not shown itself yet.
    "adversaries": ("training", [*[work(8)] * 2, *[work(8, 2)] * 4]),
    "two_optimizers_and_a_subclass": ("training", [work(3)] * 3),
    "skipped_steps": ("training", [work(3)] * 4),
    "closures": ("training", [work(3)] * 3),
    "frozen_encoder_and_wasted_gradients": ("training", [work(6)] * 4),
    "inference_one_at_a_time": ("inference", [work(1)] * 6),
    "generation": ("inference", GENERATED),
    "updates_by_hand": ("inference", []),
    "failing_call": ("inference", [work(3)] * 3),
    "compiled_model": ("training", [work(3)] * 3),
    "compiled_blocks_and_optimizer": ("training", [work(3)] * 3),
    "compiled_step": ("training", [work(2, None)] * 4),
    "transformers_trainer": ("training", [work(4, 2, 12, 40)] * 3),
    "transformers_generate": ("inference", GENERATED),
    "lightning_trainer": ("training", [work(6, 4), *[work(6, 2)] * 3]),
}


@pytest.mark.parametrize("program", STEPS)
def test_steps_and_their_work(said, program):
    name, works = STEPS[program]
    expected = [{"kind": "step", "name": name, **before} for before in [{}, *works]]
    assert [fact for fact in said(program) if fact["kind"] == "step"] == expected


def test_steps_end_when_threads_call_side_by_side(said):
    assert sum(fact["kind"] == "step" for fact in said("threads_side_by_side")) <= 3


def test_jax_has_the_steps_that_the_program_annotates(said):
    steps = [fact for fact in said("jax_with_annotations") if fact["kind"] == "step"]
    assert steps == [{"kind": "step", "name": name} for name in ["inference", *["training"] * 4]]


def test_jax_tells_its_compilations_and_guesses_no_steps(said):
    facts = said("jax_without_annotations")
    assert not [fact for fact in facts if fact["kind"] == "step"]
    lines = [source_at(fact) for fact in facts if fact["kind"] == "compilation"]
    assert len(lines) >= 2
    assert all("double(" in line for line in lines)


FROZEN = "frozen_encoder_and_wasted_gradients"
FACTS = [
    ("loop_with_evaluation", "loader 1", "training = DataLoader(",
     {"workers": 2, "persistent_workers": True, "pin_memory": False, "batch_size": 4, "batches": 6, "trains": True}),
    ("loop_with_evaluation", "loader 2", "Slow(), 11", {"workers": 0, "batch_size": 11, "trains": False}),
    ("loop_with_evaluation", "Sequential", "model.train()",
     {"training": True, "grad_enabled": True, "batch": 4, "calls": 1, "norms": "BatchNorm1d", "optimized": 28}),
    ("loop_with_evaluation", "AdamW", "AdamW(", {"fused": False, "accumulation": 1, "unused_gradients": 0}),
    ("accumulation_with_padding", "SGD", "SGD(", {"accumulation": 2, "parameters": 44}),
    ("accumulation_with_padding", "Reader", "model(", {"attention": "eager", "calls": 2, "compiled": False}),
    (FROZEN, "Conv2d", "encoder.eval()",
     {"device": "cpu", "dtype": "float32", "training": False, "grad_enabled": False, "channels_last": True}),
    (FROZEN, "Linear", "checkpoint(", {"checkpointing": True, "trainable": 12, "optimized": 0}),
    (FROZEN, "SGD", "SGD(", {"unused_gradients": 12}),
    (FROZEN, "torch", "empty_cache()", {"empties_cache": 1, "tf32_matmul": True, "anomaly": False, "threads": 1}),
    (FROZEN, "gc", "gc.collect(", {"collects_garbage": 1}),
    ("child_left_on_the_cpu", "Whole", "model(", {"device": "meta", "autocast": "bfloat16"}),
    ("child_left_on_the_cpu", "Whole.encoder", "model(", {"device": "cpu", "calls": 1}),
    ("inference_one_at_a_time", "Linear 2", "large(", {"batch": 1, "grad_enabled": False}),
    ("compiled_model", "Breaking", "compiled(", {"compiled": True, "checkpointing": True}),
    ("compiled_step", "Reader", None, {"compiled": True, "attention": "eager"}),
    ("failing_call", "process", None, {"ended": "RuntimeError"}),
    ("transformers_trainer", "transformers", "TrainingArguments(", {"logging_steps": 1, "bf16": True}),
    ("transformers_trainer", "loader 1", "TrainingArguments(", {"workers": 0, "batch_size": 2, "trains": True}),
    ("transformers_trainer", "LlamaForCausalLM", ".train()",
     {"attention": "eager", "checkpointing": True, "autocast": "bfloat16", "norms": "RMSNorm"}),
    ("lightning_trainer", "lightning", "Trainer(", {"precision": "bf16-mixed", "accumulate_grad_batches": 2}),
    ("lightning_trainer", "loader 2", "DataLoader(", {"batch_size": 3, "trains": True}),
]  # fmt: skip


def last(facts, name):
    return [fact for fact in facts if fact["name"] == name and fact["kind"] != "weights"][-1]


@pytest.mark.parametrize(("program", "name", "source", "expected"), FACTS)
def test_facts_and_their_lines(said, program, name, source, expected):
    fact = last(said(program), name)
    assert {key: fact.get(key) for key in expected} == expected
    assert source in source_at(fact) if source else "at" not in fact


def test_weights_are_told_by_their_size_and_path(said):
    (weights,) = [fact for fact in said("transformers_trainer") if fact["kind"] == "weights"][-1:]
    assert weights["size_8x9"] == "lm_head"
    assert weights["size_8x8"] == (
        "model.layers.*.self_attn.{q_proj,k_proj,v_proj,o_proj}, model.layers.*.mlp.{gate_proj,up_proj}, ..."
    )


def test_a_batch_is_timed_where_it_is_made(said):
    facts = said("loop_with_evaluation")
    assert last(facts, "loader 1")["batch_ms"] >= 4
    assert last(facts, "loader 2")["batch_ms"] >= 11
    assert last(said("child_left_on_the_cpu"), "Whole.encoder")["cpu_ms"] > 0


def test_the_copies_that_compiling_makes_are_no_modules_of_the_programs(said):
    assert {fact["name"] for fact in said("compiled_step") if fact["kind"] == "module"} == {"Reader"}


def test_a_graph_break_has_its_reason_and_line(said):
    facts = said("compiled_model")
    (broken,) = {fact["name"]: fact for fact in facts if fact["kind"] == "graph_break"}.values()
    assert "print(" in source_at(broken)
    assert "builtin" in broken["reason"].lower()


def test_a_recompilation_has_its_reason(said):
    facts = said("compiled_model")
    if last(facts, "torch")["version"].startswith("2.1."):
        pytest.skip("PyTorch 2.1 does not tell its recompilations")
    assert {fact["reason"] for fact in facts if fact["kind"] == "recompilation"} == {"the value of word changed"}


@pytest.mark.parametrize(
    ("guard", "reason"),
    [
        ("0/1: L['name'] == 'sesame'", "the value of name changed"),
        ("0/0: self._modules['a'].rate == 0.25  # if x == 'sesame':", "the value of self.a.rate changed"),
        ("1/0: batch['sesame'] == 3", "the value of batch changed"),
        ("0/0: tensor 'x' size mismatch at index 1. expected 4, actual 5", "tensor x size mismatch at index 1"),
        ("tensor 'L['d']['sesame']' dtype mismatch. expected Float, actual Half", "tensor d dtype mismatch"),
        ("0/2: len(boxes) == 3", "the length of boxes changed"),
        ("0/0: GLOBAL_STATE changed: grad_mode ", "GLOBAL_STATE changed: grad_mode"),
        ("0/0: ___dict_contains('sesame', d)", None),
    ],
)
def test_a_failed_guard_is_told_without_its_values(guard, reason):
    assert reasons.of_a_recompilation(guard) == reason


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("Graph Break Reason: Data-dependent branching\n  Explanation: sesame", "Data-dependent branching"),
        ("Graph break: call_function BuiltinVariable(print) [ConstantVariable(str: 'sesame')] {}",
         "call_function BuiltinVariable(print)"),
        ("Graph break: call_method ConstantVariable(str: 'sesame') join", "call_method ConstantVariable"),
        ("Graph break: Tensor.item from user code at:\n  File", "Tensor.item"),
        ("Graph break: call_function f in skip_files /home/sesame/a.py", "call_function f in skip_files"),
        ("Graph break: 'sesame' is no key", None),
    ],
)  # fmt: skip
def test_a_graph_break_is_told_without_its_values(message, reason):
    assert reasons.of_a_graph_break(message) == reason


def test_a_large_module_that_has_left_the_loop_gives_up_the_lead():
    begun = []
    steps = Steps(begun.append)
    steps.module_begins("text encoder", 1000)
    for _ in range(64):
        steps.module_begins("denoiser", 10)
    assert len(begun) == 1
    for module in ("denoiser", "text encoder", "denoiser"):
        steps.module_begins(module, 10 if module == "denoiser" else 1000)
    assert len(begun) == 3


JAX = """
import types
__version__, listeners = "1.2", []
monitoring = types.SimpleNamespace(register_event_duration_secs_listener=listeners.append)
"""
COMPILES = """
import jax
jax.listeners[0]("/jax/core/compile/jaxpr_trace_duration", 1.0, fun_name="f")
jax.listeners[0]("/jax/core/compile/backend_compile_duration", 0.25, fun_name="f")
"""


def test_nsys_gets_the_marks_of_a_program_that_has_neither_torch_nor_nvtx(tmp_path):
    (tmp_path / "jax.py").write_text(JAX)
    (tmp_path / "job.py").write_text(COMPILES)
    flags = ["--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite", "--output=a"]
    command = [require_nsys(), "profile", *flags, sys.executable, "-B", "job.py"]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True, capture_output=True)
    database = sqlite3.connect(tmp_path / "a.sqlite")
    marks = [json.loads(text.removeprefix("advisor: ")) for (text,) in database.execute("SELECT text FROM NVTX_EVENTS")]
    database.close()
    compiled = {"kind": "compilation", "name": "1", "at": [str(tmp_path / "job.py"), 4, "<module>"], "ms": 250}
    assert [fact for fact in marks if fact["kind"] == "compilation"] == [compiled]
    assert last(marks, "jax")["version"] == "1.2"
    assert last(marks, "process")["ended"] == "exit"


def test_a_torch_that_is_not_as_expected_is_left_alone(tmp_path):
    (tmp_path / "torch.py").write_text("ANSWER = 42")
    code = "import torch; print(torch.ANSWER, type(torch.__loader__).__name__, type(torch.__spec__.loader).__name__)"
    done = subprocess.run([sys.executable, "-B", "-c", code], env=environment("facts", tmp_path), capture_output=True)
    assert (done.stdout, done.stderr) == (b"42 SourceFileLoader SourceFileLoader\n", b"")
