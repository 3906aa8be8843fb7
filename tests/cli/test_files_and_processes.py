"""Nothing that was there before a run is lost, and nothing is left after it."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.traces import EXAMPLE, FIXTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they use /dev and /proc")
ADVISOR = [sys.executable, "-m", "advisor"]


@pytest.mark.parametrize("name", ["other.sqlite", "notes.txt"])
@pytest.mark.parametrize("pattern", ["example.sqlite", "reports/*.nsys-rep", "reports/*.ncu-rep", "**/*.json.gz"])
def test_no_recording_is_overwritten_whatever_its_name(run_advisor, tmp_path, pattern, name):
    recording = next(FIXTURES.glob(pattern))
    shutil.copy(recording, tmp_path / name)
    result = run_advisor("explain", EXAMPLE, "-o", name)
    assert (result.exit_code, (tmp_path / name).read_bytes()) == (2, recording.read_bytes())
    assert "would overwrite a report" in result.stderr


def test_an_earlier_result_is_replaced_and_keeps_its_mode(run_advisor, tmp_path):
    run_advisor("explain", EXAMPLE, "-o", "out.json")
    (tmp_path / "out.json").chmod(0o600)
    assert run_advisor("explain", EXAMPLE, "-o", "out.json", "--format", "text").exit_code == 0
    assert "pageable" in (tmp_path / "out.json").read_text()
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600]


@pytest.mark.parametrize("device", ["/dev/stdout", "/dev/fd/3"])
def test_writing_to_an_open_descriptor_keeps_the_log(tmp_path, device):
    command = shlex.join([*ADVISOR, "query", "--tables", "-o", device])
    subprocess.run(["sh", "-c", f"(echo first; {command} 3>&1; echo last) > log"], cwd=tmp_path, check=True)
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[0], lines[-1], len(lines) > 10) == ("first", "last", True)


@pytest.mark.parametrize("arguments", [["--help"], ["rules", "list"], ["explain", EXAMPLE, "--format", "json"]])
def test_a_closed_pipe_is_no_failed_gate(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*ADVISOR, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_workers_end_with_a_killed_parent():
    script = """
import os, time
from advisor.execute.workers import local_processes
with local_processes(1, lambda _: None) as workers:
    print(*workers.map("", os.getpid, [()], [""]), flush=True)
    workers.map("", time.sleep, [(100,)], [""])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        status = Path(f"/proc/{int(parent.stdout.readline())}/stat")
        parent.kill()

    def runs():
        try:
            return status.read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    for _ in range(300):
        time.sleep(0.1 * runs())
    assert not runs()
