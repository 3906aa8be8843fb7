"""How a recording ends, with a stand-in for nsys."""

import tempfile

import pytest

from advisor.capture.destination import choose_destination
from advisor.capture.plan import plan_recording
from advisor.capture.recording import judge_ending
from tests.capture.stand_ins import run
from tests.traces import EXAMPLE


@pytest.mark.parametrize(
    ("flags", "status", "seconds", "failed", "said"),
    [
        ("", 0, 1, False, ""),
        ("", 139, 1, True, "exit status 139 (SIGSEGV)"),
        ("", 143, 1, True, "exit status 143 (SIGTERM)"),
        ("-d 5", 143, 6, False, "stopped the program after 5 s"),
        ("-d 5 --kill=sigkill", 137, 6, False, "stopped the program after 5 s"),
        ("-d 5", 1, 6, False, "exit status 1 at about the time"),
        ("-d 5 -y 5", 1, 6, True, "failed with exit status 1"),
        ("-c cudaProfilerApi", 143, 1, False, "end of the capture range"),
        ("-c cudaProfilerApi", 1, 1, True, "failed with exit status 1"),
        ("-c cudaProfilerApi --capture-range-end=stop", 143, 1, True, "failed"),
    ],
)
def test_a_program_that_nsys_stops_has_not_failed(bench, flags, status, seconds, failed, said):
    plan = plan_recording(["app"], None, choose_destination(None), flags.split(), bench.nsys())
    verdict, ending = judge_ending(plan, status, seconds)
    assert verdict == failed
    assert said in ending


@pytest.mark.parametrize(
    ("flags", "records", "why"),
    [
        ("", "exit 4", "exit status 4"),
        ("-y 600", "", "Shorten the delay"),
        ("-c nvtx", "", "never began the capture range"),
    ],
)
def test_no_report(bench, flags, records, why):
    bench.nsys(records=records)
    result = run("record", *flags.split(), "--", "app")
    assert result.exit_code == 2
    assert why in result.stderr


@pytest.mark.parametrize("importer", [None, "echo error while loading shared libraries; exit 127"])
def test_a_stream_without_an_importer_that_works(bench, importer):
    bench.nsys(records='echo NVIDIA Nsight Systems Stream 2025.3.1.90 > "$out.qdstrm"; exit 3')
    if importer:
        bench.program("QdstrmImporter", importer)
    result = run("record", "-o", "runs/a", "--", "app")
    assert "a machine with Nsight Systems 2025.3.1.90" in result.stderr
    assert "failed with exit status 3" in result.stderr
    assert (bench.work / "runs/a.qdstrm").exists()


def test_repeats_are_numbered_and_a_failure_ends_them(bench):
    bench.nsys(records=f"/bin/cp '{EXAMPLE}' \"$out.nsys-rep\"; case $out in *bad.run2) exit 1;; esac")
    statuses = [run("record", "--repeat", "3", "-o", name, "--", "app").exit_code for name in ("good", "bad")]
    made = sorted(file.stem for file in bench.work.glob("*.nsys-rep"))
    assert (statuses, made) == ([0, 2], ["bad.run1", "bad.run2", "good.run1", "good.run2", "good.run3"])


def test_a_recording_is_its_owners_alone_from_the_start_and_the_log_holds_no_argument(bench):
    modes = '/usr/bin/stat -c %a "${out%/*}" "$TMPDIR" > modes; echo "$*" > flags'
    bench.nsys(records=f'/bin/cp \'{EXAMPLE}\' "$out.nsys-rep"; /bin/chmod 666 "$out.nsys-rep"; {modes}')
    result = run("record", "-o", "runs/a", "-e", "KEY=sesame", "--", "app", "--token", "sesame")
    assert {file.name: file.stat().st_mode & 0o777 for file in (bench.work / "runs").iterdir()} == {"a.nsys-rep": 0o600}
    assert (bench.work / "modes").read_text().split() == ["700", "700"]
    assert f"--env-var=TMPDIR={tempfile.gettempdir()},KEY=sesame " in (bench.work / "flags").read_text()
    assert "app ARGUMENTS" in result.stderr
    assert "sesame" not in result.output
