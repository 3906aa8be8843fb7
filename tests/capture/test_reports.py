import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest

from advisor.capture.checks import Level
from advisor.capture.examination import examine
from advisor.capture.figures import CaptureFigures
from advisor.capture.report_checks import check_rank
from advisor.capture.rerun import rerun_for
from advisor.execute.run import silent
from advisor.read.nsight.remedies import NSIGHT
from advisor.trace import Capture
from tests.capture.stand_ins import OLD, run
from tests.traces import unpacked

SECOND = 10**9
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
pytestmark = pytest.mark.usefixtures("bench")


def examined(paths):
    checks, rerun = examine(paths, None, silent)
    return {check.subject: check for check in checks}, shlex.split(rerun.line)


def problems(checks):
    return [subject for subject, check in checks.items() if check.level is Level.PROBLEM]


def changed(bench, name, script):
    path = shutil.copyfile(unpacked(name)[0], bench.work / "changed.sqlite")
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return [path]


@pytest.mark.parametrize(
    "name",
    [
        "healthy_training.fixed", "dataloader.python_samples", "dataloader.whole_process", "host_stall.sampled",
        "small_launches.graph_nodes", "mpi_straggler.one_report", "nccl_straggler.slow", "uneven_threads.slow",
    ],
)  # fmt: skip
def test_a_good_capture_raises_no_alarm(name):
    assert problems(examined(unpacked(name))[0]) == []


def test_graphs_traced_as_wholes():
    checks, line = examined(unpacked("small_launches.graph"))
    assert problems(checks) == ["CUDA graphs"]
    assert "--cuda-graph-trace=node" in line


def test_start_up_is_skipped_by_the_programs_own_mark():
    checks, line = examined(unpacked("serial_pipeline.whole_process"))
    assert checks["start-up"].level is checks["NVTX"].level is Level.NOTE
    assert {"--trace=cuda,nvtx", "--capture-range=cudaProfilerApi"} <= set(line)


@pytest.mark.parametrize(
    ("name", "script", "subject"),
    [
        ("pageable_copy.slow", f"DELETE FROM {KERNELS}", "kernels"),
        ("small_launches.slow", f"DELETE FROM {KERNELS} WHERE correlationId % 3 = 0", "lost events"),
        ("bandwidth_bound.slow", "UPDATE GPU_METRICS SET value = 0", "GPU metrics"),
        ("dataloader.python_samples", "UPDATE NVTX_EVENTS SET binaryData = NULL", "CPU samples"),
    ],
)
def test_a_spoilt_capture(bench, name, script, subject):
    assert problems(examined(changed(bench, name, script))[0])[0] == subject


def test_a_long_start_up_before_little_work():
    capture = Capture(NSIGHT, command=["app"], last_ns=21 * SECOND)
    facts = CaptureFigures(
        capture, operations=3, kernels=3, window_start_ns=20 * SECOND, window_ns=SECOND, busy_ns=SECOND
    )
    assert problems({check.subject: check for check in check_rank(facts)}) == ["NVTX", "start-up"]
    assert rerun_for([facts], False, None).line.endswith("--delay=16 app")


def test_a_capture_far_larger_than_needed():
    facts = CaptureFigures(
        Capture(NSIGHT, last_ns=600 * SECOND), events=9_000_000, operations=1, kernels=1,
        steps=6000, step_ns=SECOND // 10,
        window_start_ns=4 * SECOND, window_ns=596 * SECOND,
    )  # fmt: skip
    assert "2 s would do" in check_rank(facts)[-1].text
    assert rerun_for([facts], False, None).line.endswith("--duration=8 YOUR_PROGRAM")


def test_a_folder_of_ranks():
    checks, line = examined([unpacked("mpi_rotating.slow")[0].parent])
    assert checks["ranks"].level is Level.OK
    assert {"--trace=cuda,nvtx,mpi", "--output=again.rank%q{OMPI_COMM_WORLD_RANK}"} <= set(line)


def test_missing_ranks():
    assert "2 of at least 4 ranks" in examined(unpacked("nccl_straggler.slow")[:2])[0]["ranks"].text


def test_the_rank_at_fault_is_named(bench):
    name = "blocking_exchange.slow"
    checks, _ = examined([*changed(bench, name, f"DELETE FROM {KERNELS}"), unpacked(name)[1]])
    assert checks["kernels"].text.startswith("Rank 0: None was recorded")


def test_flags_are_spelt_for_the_installed_nsys(bench):
    bench.nsys(OLD)
    assert "--gpu-metrics-device=all" in examined(unpacked("bandwidth_bound.slow"))[1]


def test_the_command_is_quoted_and_tells_no_secret(bench):
    script = """
        DELETE FROM META_DATA_CAPTURE WHERE name LIKE 'PROCESS_0:%';
        INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:COMMAND', 'app'), ('PROCESS_0:ARGUMENT_0', 'a; b $c'),
            ('PROCESS_0:ARGUMENT_1', '--key=sesame99'), ('PROCESS_0:ARGUMENT_2', 'node7.site:29500'),
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'API_TOKEN=sesame99');
        DELETE FROM TARGET_INFO_SYSTEM_ENV WHERE name = 'Hostname';
        INSERT INTO TARGET_INFO_SYSTEM_ENV (globalVid, devStateName, name, nameEnum, value)
            VALUES (0, '', 'Hostname', 0, 'node7');
    """
    report = changed(bench, "hot_kernel.slow", script)
    assert run("doctor", *report).stdout.endswith(" app ARGUMENTS\n")
    output = run("doctor", "--show-command", *report).stdout
    assert shlex.split(output.splitlines()[-1])[-4:] == ["app", "a; b $c", "--key=<hidden>", "<hidden>.site:29500"]
    assert not any(secret in output for secret in ("sesame99", "API_TOKEN", "node7"))


def test_a_report_with_no_events(bench):
    with closing(sqlite3.connect(unpacked("hot_kernel.slow")[0])) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    script = "".join(f"DELETE FROM {name};" for name in tables if name.startswith(("CUPTI", "NVTX")))
    result = run("doctor", *changed(bench, "hot_kernel.slow", script))
    assert result.exit_code == 0
    assert "changed.sqlite holds none" in result.stdout
    assert result.stdout.endswith("cuda_cases ARGUMENTS\n")


def test_an_unreadable_report(bench):
    (bench.work / "cut.nsys-rep").touch()
    result = run("doctor", "cut.nsys-rep")
    assert result.exit_code == 2
    assert "the file is empty" in result.stderr
