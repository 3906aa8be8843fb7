import importlib.util
import json
import lzma
import shlex

import pytest

from tests.exports import global_id
from tests.programs import absent
from tests.synthetic import explain
from tests.traces import FIXTURES, explained, unpacked

PROFILE = FIXTURES / "reports" / "hot_kernel.slow.ncu-rep"


def hot_loop(export, name="solve", first=0, **columns):
    """Two warm-up launches, then five steps."""
    export.kernel(first, first + 1, name, gridX=8, **columns).kernel(first + 2, first + 3, name, gridX=8, **columns)
    for start in range(first + 10, first + 60, 10):
        export.range("step", start - 0.01, start + 9.99).kernel(start, start + 9.9, name, **columns)
        export.call("cudaDeviceSynchronize", start, start + 9.91)
    return export


def command_of(export):
    finding = export.explain().findings[0]
    return (
        " ".join(word for word in shlex.split(finding.ncu) if word != "--section" and not word[0].isupper()),
        finding.ncu_note,
    )


def test_a_launch_from_the_steady_state_and_the_recorded_command(export):
    finding = hot_loop(export).command("./my app", "--name=a b", "$HOME").explain(show_command=True).findings[0]
    assert finding.ncu.startswith("ncu --kernel-name solve --launch-skip 3 --launch-count 3 --section SpeedOfLight ")
    assert finding.ncu.endswith(" -o solve './my app' '--name=a b' '$HOME'")


def test_a_script_in_the_command_keeps_its_lines(export):
    finding = (
        hot_loop(export).command("python", "-c", "import job\njob.run('a')").explain(show_command=True).findings[0]
    )
    assert finding.ncu.endswith(r" -o solve python -c $'import job\njob.run(\047a\047)'")


def test_an_instance_of_a_template_goes_by_its_mangled_name(export):
    hot_loop(export, "solve<2>", mangledName=export.string("_Z5solveILi2EEvv")).kernel(4, 5, "solve<1>")
    assert "--kernel-name-base mangled --kernel-name _Z5solveILi2EEvv --launch-skip 3" in command_of(export)[0]


def test_a_short_name_that_an_old_export_has_cut_is_taken_from_the_full_one(export):
    name = "_nw_kernel_with_a_long_name__Z2mmPfS_S_i"
    hot_loop(export, f"{name}(float*)", shortName=export.string("_nw_kernel_with_a_long_name__Z_2..."))
    assert f"--kernel-name {name} " in command_of(export)[0]


def test_a_kernel_without_a_time_does_not_shift_the_mangled_names(export):
    export.add("CUPTI_ACTIVITY_KIND_KERNEL", start=None, mangledName=export.string("_Z4lostv"))
    hot_loop(export, "solve<2>", mangledName=export.string("_Z5solveILi2EEvv")).kernel(4, 5, "solve<1>")
    assert "--kernel-name _Z5solveILi2EEvv " in command_of(export)[0]


def test_a_capture_range_is_where_ncu_starts_to_count(export):
    assert (
        "--profile-from-start off --launch-skip 2 " in command_of(hot_loop(export).call("cuProfilerStart", 1.5, 1.6))[0]
    )


def test_a_delayed_capture_says_that_the_count_is_short(export):
    assert "began mid-run" in command_of(hot_loop(export).setting("START_DELAY_MS", "5000"))[1]


def test_under_a_launcher_the_launches_of_all_processes_are_skipped(export):
    hot_loop(export).command("mpirun", "-n", "2", "./app").pid = 200
    assert command_of(hot_loop(export))[0].endswith(
        "--launch-skip 6 --launch-count 3 --target-processes all -o solve mpirun"
    )


def test_one_ranks_command_needs_its_launcher(export):
    command, note = command_of(hot_loop(export).command("./app").add("MPI_RANKS", globalTid=global_id(100, 1), rank=1))
    assert command.endswith("-o solve.%h.%p ./app")
    assert "mpirun -n N ncu" in note


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ("{kernel: 2ms, blocks: 4}, {sync: device}, {host: 9ms}", "keep the GPU busy first"),
        ("{kernel: 9ms, name: nvjet_tst_128x64}", "tuned library kernel"),
        ("{kernel: 9ms, name: 'at::native::upsample_gen2d_aa_out_frame', blocks: 8}", "a framework's kernel"),
        ("{memset: 5ms}, {kernel: 2ms}", "look at the copies and memsets first"),
        ("{kernel: 1ms}, {nccl: 9ms}", "is a collective"),
    ],
)
def test_when_it_is_not_time_for_nsight_compute(step, why):
    report = explain(f"[{{repeat: 5, range: step, do: [{step}]}}]")
    assert why in report.nsight_compute.why
    assert not any(holder.ncu for holder in (report.nsight_compute, *report.findings))


def test_copies_within_the_gpu_are_named_and_are_no_idle_time(export):
    for start in range(0, 60, 10):
        export.range("step", start, start + 9.99).call("cudaMemcpyAsync", start, start + 0.005)
        export.op("MEMCPY", start + 0.01, start + 7, copyKind=8, bytes=200 << 20)
        export.kernel(start + 7, start + 9.9, launch=start + 0.01).call(
            "cudaDeviceSynchronize", start + 0.02, start + 9.91
        )
    report = export.explain()
    assert "copies within the GPU" in report.findings[0].title
    assert "200 MiB" in report.findings[0].message
    assert "look at the copies" in report.nsight_compute.why


@pytest.fixture
def with_profile(run_advisor):
    if not importlib.util.find_spec("ncu_report"):
        absent("NVIDIA's ncu-report package is not installed")
    return lambda report, profile=PROFILE: run_advisor("explain", report, "--ncu-report", profile, "--format", "json")


@pytest.mark.parametrize("profile", [PROFILE, PROFILE.with_suffix(".ncu-repz")], ids=["plain", "packed"])
def test_the_diagnosis_is_joined_and_its_saving_comes_true(with_profile, profile):
    assert explained("hot_kernel.slow").findings[0].saving.estimate_ns is None
    finding = json.loads(with_profile(*unpacked("hot_kernel.slow"), profile).stdout)["findings"][0]
    assert (finding["rule"], finding["ncu_advice"][0]["cause"]) == ("uncoalesced-access", "uncoalesced")
    assert finding["saving"]["estimate_ns"] == pytest.approx(117.1e6, rel=0.05)  # as measured


def test_the_top_of_a_saving_is_what_the_memory_allows(with_profile):
    finding = json.loads(with_profile(*unpacked("hot_kernel.slow"), PROFILE).stdout)["findings"][0]
    floor = max(advice["floor"] for advice in finding["ncu_advice"])
    assert 0 < finding["saving"]["shown"]["high_share"] <= 1 - floor


def test_a_profile_of_another_kernel_or_gpu_or_none_at_all(with_profile, export, tmp_path):
    (tmp_path / "cut.ncu-rep").write_bytes(PROFILE.read_bytes()[:3000])
    results = [
        with_profile(*unpacked("hot_kernel.fixed")),  # the other instance of the same template
        with_profile(hot_loop(export).add("TARGET_INFO_GPU", id=0, name="NVIDIA A100").write()),
        with_profile(export.path, export.path),
        with_profile(export.path, "cut.ncu-rep"),
    ]
    causes = ["does not run in this trace", "but the trace on NVIDIA A100", "not an Nsight Compute report", "cut short"]
    assert [(result.exit_code, cause in result.stderr) for result, cause in zip(results, causes, strict=True)] == [
        (2, True)
    ] * 4


@pytest.mark.parametrize(
    ("name", "rule", "measured"),
    [
        ("atomics", "contended-atomics", 0.96),
        ("spills", "register-spills", 0.98),
        ("bank_conflicts", "bank-conflicts", 0.79),
    ],
)
def test_the_diagnosis_becomes_a_cause(with_profile, tmp_path, name, rule, measured):
    (profile := tmp_path / "kernel.ncu-rep").write_bytes(
        lzma.decompress(PROFILE.with_name(f"{name}.ncu-rep.xz").read_bytes())
    )
    finding = json.loads(with_profile(*unpacked(f"{name}.slow"), profile).stdout)["findings"][0]
    assert (finding["rule"], finding["saving"]["shown"]["share"]) == (rule, pytest.approx(measured, rel=0.15))


def test_a_build_tool_is_not_the_program(export):
    command, note = command_of(hot_loop(export).command("make", "run"))
    assert "make" not in command
    assert "the program that make starts" in note


def test_a_home_folder_is_not_named(export):
    assert hot_loop(export).command("/home/ada/my app").explain().findings[0].ncu.endswith(" ~/'my app'")


def test_a_hidden_collective_is_not_the_kernel_to_look_at():
    step = "{nccl: 9ms, stream: 2}, {kernel: 4ms, name: relax}, {kernel: 3ms, name: sweep}, {kernel: 3ms, name: sum}"
    assert "`relax`" in explain(f"[{{repeat: 5, range: step, do: [{step}, {{sync: device}}]}}]").nsight_compute.why


def test_a_small_finding_does_not_put_off_the_kernels_that_have_the_time():
    kernels = "{kernel: 4ms, name: relax}, {kernel: 3ms, name: sweep}, {kernel: 3ms, name: sum}, {sync: device}"
    report = explain(f"[{{repeat: 5, range: step, do: [{kernels}, {{call: 1ms, name: cudaMalloc}}]}}]")
    assert report.findings[0].saving.estimate_ns
    assert "--kernel-name relax" in report.nsight_compute.ncu
