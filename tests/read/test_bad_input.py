import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from advisor.read import folders, formats
from advisor.read.nsight import database
from tests.exports import Export
from tests.traces import EXAMPLE, unpacked


def refusal(result):
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    return result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (EXAMPLE.read_bytes()[:20_000], "truncated"),
        (EXAMPLE.read_bytes()[:-50_000], "truncated"),
        (b"NVR\0\x01\x02", "--ncu-report"),
        (b'{"schemaVersion": 1, "traceEvents": []}', "holds no operators, calls or kernels"),
        (b'[{"ph": "X"}]', "PyTorch"),
        (b"\x1f\x8b\x08", "gzip file is cut short"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"hello", "not an Nsight Systems report"),
        (b'{"schema": 99}', "Upgrade advisor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind(run_advisor, tmp_path, content, cause):
    (tmp_path / "input.nsys-rep").write_bytes(content)
    message = refusal(run_advisor("explain", "input.nsys-rep", "-o", "out.txt"))
    assert "input.nsys-rep" in message
    assert cause in message
    assert not (tmp_path / "out.txt").exists()


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (["customers"], "not an Nsight Systems export"),
        (["StringTable"], "nvprof"),
        (["StringIds", "ANALYSIS_FILE"], "incomplete"),
    ],
)
def test_another_database(run_advisor, tables, cause):
    with closing(sqlite3.connect("other.sqlite")) as db:
        db.executescript("".join(f"CREATE TABLE {table} (id, value);" for table in tables))
    assert cause in refusal(run_advisor("explain", "other.sqlite"))


def test_nothing_to_read(run_advisor, export, tmp_path):
    (tmp_path / "folder").mkdir()
    assert "no such file" in refusal(run_advisor("explain", "absent.nsys-rep"))
    assert "holds no .nsys-rep" in refusal(run_advisor("explain", "folder"))
    assert "holds no events" in refusal(run_advisor("explain", export.write()))


def test_text_where_a_time_belongs(run_advisor, export):
    export.stalled_steps().tables["CUPTI_ACTIVITY_KIND_KERNEL"][2]["start"] = "soon"
    assert "damaged" in refusal(run_advisor("explain", export.write()))


def test_the_same_rank_twice(run_advisor):
    first, second = unpacked("blocking_exchange.slow")
    assert "both hold rank 0" in refusal(run_advisor("explain", first, second, shutil.copy(first, "again.sqlite")))
    assert "the same process" in refusal(run_advisor("explain", EXAMPLE, EXAMPLE))


def test_ranks_of_different_runs(run_advisor):
    message = refusal(
        run_advisor("explain", unpacked("blocking_exchange.slow")[0], unpacked("blocking_exchange.fixed")[1])
    )
    assert "different runs" in message
    assert "advisor compare" in message


@pytest.mark.parametrize(
    "name", ["with space.sqlite", "café.sqlite", "what?.sqlite", "no#1%41.sqlite", "-dash.sqlite", "wrong.nsys-rep"]
)
def test_any_name_in_a_read_only_folder(run_advisor, tmp_path, monkeypatch, name):
    folder = tmp_path / "reports"
    folder.mkdir()
    Export(folder / name).stalled_steps().write()
    content = (folder / name).read_bytes()
    folder.chmod(0o555)
    monkeypatch.chdir(folder)
    result = run_advisor("explain", "--format", "json", "--", name)
    folder.chmod(0o755)
    assert json.loads(result.stdout)["findings"][0]["rule"] == "host-stall"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {name: content}


def test_output_never_replaces_an_input(run_advisor, export):
    content = export.stalled_steps().write().read_bytes()
    assert "overwrite" in refusal(run_advisor("explain", export.path, "-o", export.path.name))
    assert export.path.read_bytes() == content


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="this system has no /dev/full")
def test_a_full_disk_under_the_output(run_advisor):
    assert "No space left" in refusal(run_advisor("explain", EXAMPLE, "-o", "/dev/full"))


@pytest.mark.parametrize(
    ("module", "limit"), [(formats, "MAX_FILE_BYTES"), (folders, "MAX_REPORTS"), (database, "MAX_ROWS")]
)
def test_input_past_a_limit(run_advisor, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    assert "over the limit" in refusal(run_advisor("explain", *unpacked("blocking_exchange.slow")))


@pytest.mark.parametrize(
    ("window", "cause"),
    [("stpe", "Did you mean step?"), ("1:2", "unit"), ("2s:1s", "ends before"), ("9s:10s", "holds no events")],
)
def test_a_wrong_window(run_advisor, window, cause):
    assert cause in refusal(run_advisor("explain", EXAMPLE, "--window", window))
