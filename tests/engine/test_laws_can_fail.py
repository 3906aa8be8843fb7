"""Each law holds for a sound report, and objects once that is spoilt."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from advisor.rules.config import load_settings
from advisor.trace import Samples
from scripts.laws import against_events, of_a_report, of_pairs, renaming
from scripts.laws.recording import Recording
from tests.synthetic import traces_of
from tests.traces import default_settings

SYNC = {"sync": "device"}


def recording_of(*step, settings=None):
    return Recording(traces_of([{"repeat": 8, "range": "step", "do": [*step, SYNC]}]), settings or default_settings())


@cache
def _uploading(memory):
    recording = recording_of({"upload": "8ms", "bytes": "40MB", "memory": memory}, {"kernel": "2ms"})
    return recording, recording.report()


def uploading(memory="pageable"):
    recording, report = _uploading(memory)
    return recording.changed(lambda *_: None), deepcopy(report)


def holds(breaches):
    return not list(breaches)


@pytest.mark.parametrize(("match", "is_lawful"), [("range = 'plan'", False), ("duration_ns > 1e6", True)])
def test_law_7_objects_to_a_clear_cause_that_rests_on_a_name(tmp_path, match, is_lawful):
    (tmp_path / "own.yaml").write_text(
        "id: own\nexplains: [host-code]\ntitle: It saves\ncertainty: seen\nfix: Save less.\n"
        f"match: SELECT id FROM gaps WHERE {match}\nwhat_if: [{{edit: scale, by: 0}}]\n"
    )
    settings = load_settings(None, [tmp_path], [], None)
    recording = recording_of({"host": "8ms", "range": "plan"}, {"kernel": "2ms"}, settings=settings)
    assert holds(renaming.names_prove_nothing(recording, recording.report())) == is_lawful


def test_law_8_objects_to_another_first_cause():
    (_, one), (_, other) = uploading(), uploading()
    assert holds(of_pairs.profilers_agree(one, other))
    for finding in other.all_findings:
        finding.rule = "another"
    assert not holds(of_pairs.profilers_agree(one, other))


def test_law_9_objects_to_the_same_remedy_after_the_fix():
    assert holds(of_pairs.a_remedy_is_offered_once(uploading()[1], uploading("pinned")[1]))
    assert not holds(of_pairs.a_remedy_is_offered_once(uploading()[1], uploading()[1]))


def test_law_9_objects_to_pinning_what_is_pinned():
    recording, report = uploading()
    report.findings[0].fix = "Allocate the buffers with cudaMallocHost."
    assert holds(against_events.no_remedy_is_in_use(recording, report))
    assert not holds(against_events.no_remedy_is_in_use(uploading("pinned")[0], report))


def test_law_10_objects_to_a_large_loss_without_a_finding():
    _, report = uploading()
    assert holds(of_a_report.large_losses_are_named(report))
    report.findings = []
    assert not holds(of_a_report.large_losses_are_named(report))


def test_law_12_objects_to_a_faster_kernel_that_beats_the_peak():
    shapes = {"operator": "aten::mm", "dtype": "bfloat16", "shapes": [[32768, 1024], [1024, 50257]]}
    report = recording_of({"kernel": "10ms", "name": "cutlass_75_tensorop_bf16_gemm_tn_align1", **shapes}).report()
    assert holds(of_a_report.no_saving_passes_the_floor(report))
    report.findings[0].saving.high_ns = round(0.8 * report.window.duration_ns)
    assert not holds(of_a_report.no_saving_passes_the_floor(report))


@pytest.mark.parametrize(("count", "is_lawful"), [("8 times", True), ("9 times", False), ("3 times a step", False)])
def test_law_11_objects_to_more_calls_than_were_made(count, is_lawful):
    recording, report = uploading()
    report.findings[0].title, report.findings[0].message = "", f"`cudaDeviceSynchronize` is called {count}."
    assert holds(against_events.counts_are_of_events(recording, report)) == is_lawful


@pytest.mark.parametrize(("hits", "is_lawful"), [(1, False), (3, False), (30, True)])
def test_law_11_objects_to_a_function_that_few_samples_show(hits, is_lawful):
    recording, report = uploading()
    [trace], finding = recording.traces, report.findings[0]
    span, function = finding.evidence[0], trace.names.code("collect")
    finding.subject, span.thread = finding.subject.model_copy(update={"function": "collect"}), 1
    times = np.linspace(span.start_ns, span.end_ns - 1, 60).astype(int)
    trace.samples = Samples.of((time, 1, function * (row < hits), 0) for row, time in enumerate(times))
    assert holds(against_events.functions_have_samples(recording, report)) == is_lawful
