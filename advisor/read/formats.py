"""Tells files apart by their first bytes, whatever their names."""

import gzip
import json
import re
import sqlite3
import zlib
from contextlib import closing, suppress
from enum import Enum
from pathlib import Path
from typing import TextIO

from advisor.core.errors import AdvisorError
from advisor.read.nsight.tables import has_a_table_of_nsys

MAX_FILE_BYTES = 64 * 2**30
_REPORT, _STREAM = b"NVIDIA Tegra Profiler Report", b"NVIDIA Nsight Systems Stream"
_EXPORT, _NCU_REPORT = b"SQLite format 3", b"NVR\0"
_GZIP = b"\x1f\x8b"
_HEAD_CHARACTERS = 2048
_OWN_JSON = re.compile(r'\s*\{\s*"(schema|breakdown|below_floor|findings|sources)"\s*:')
_TRACE_KEYS = re.compile(r'"(traceEvents|schemaVersion|deviceProperties|distributedInfo)"\s*:')
_VERSION = re.compile(rb"20[12]\d\.\d+\.\d+\.\d+")
RECORD_AGAIN = "Record the program with `nsys profile` and pass the .nsys-rep file."

_OF_JAX = (
    "this is a trace of the profiler of JAX or TensorFlow, which advisor does not read. Record the program with"
    " `advisor record -- python PROGRAM`, and pass the .nsys-rep file."
)
_OF_ROCPROF = (
    "this is an output of rocprof, which advisor does not read. On an AMD GPU, record with the PyTorch profiler and"
    " pass its trace."
)
_OF_NSYS = "this is an export of nsys as JSON or text. Pass the .nsys-rep file, or export it with --type sqlite."
_OTHER_PROFILERS = {  # by the file's name, its start, and the tables of a database
    r'\.xplane\.pb\n|"highres-ticks"': _OF_JAX,
    r'rocprofiler-sdk|\brocpd_|_results\.pftrace\n|"(CPU )?H(IP|SA) API"|"Agent_Id"|Index"?,"?KernelName': _OF_ROCPROF,
    r'\n\{"(data":\["|type":"String"|Type":\d)': _OF_NSYS,
}


class Format(Enum):
    REPORT = "report"
    STREAM = "stream"
    EXPORT = "export"
    PYTORCH = "pytorch"


def _head(path: Path) -> bytes:
    if not path.exists():
        # A saved report may be an old one, so it never stands in for a recording of that name.
        hint = f"For the saved report, write {path}.json." if Path(f"{path}.json").is_file() else "Check the path."
        raise AdvisorError(f"{path}: no such file. {hint}")
    if not path.is_file():
        raise AdvisorError(f"{path}: not a regular file. Save the report to a file and pass that.")
    try:
        with path.open("rb") as file:
            return file.read(4096)
    except OSError as error:
        raise AdvisorError(f"{path}: {error.strerror}. Make the file readable.") from error


def open_json(path: Path) -> TextIO:
    """The file may be plain or gzipped, and in any of the encodings that shells save it in."""
    opener = gzip.open if _head(path).startswith(_GZIP) else open
    with opener(path, "rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return opener(path, "rt", encoding=encoding, errors="replace", newline="")


def text_size(path: Path) -> int:
    """A gzip file tells its size only modulo 4 GiB, in its last bytes."""
    with path.open("rb") as file:
        is_packed, size = file.read(2) == _GZIP, path.stat().st_size
        file.seek(max(size - 4, 0))
        return max(size, int.from_bytes(file.read(), "little") * is_packed)


def _json_head(path: Path) -> str:
    """The head is empty for a file that is not JSON."""
    try:
        with open_json(path) as text:
            head = text.read(_HEAD_CHARACTERS)
    except (OSError, EOFError, zlib.error):  # The reader of traces says where it is damaged.
        return "{"
    return head if head.lstrip().startswith("{") else ""


def is_saved_report(path: Path) -> bool:
    """Whether this is JSON that advisor wrote, perhaps with its keys sorted since."""
    head = _json_head(path) if path.is_file() and not _head(path).startswith(_GZIP) else ""
    return bool(_OWN_JSON.match(head) or ('"schema":' in head and not _TRACE_KEYS.search(head)))


def is_recording(path: Path) -> bool:
    """Whether a profiler wrote this file, by its name or by its content."""
    head = _head(path)
    return (
        path.suffix.lower() in (".nsys-rep", ".qdrep", ".qdstrm", ".ncu-rep", ".ncu-repz")
        or head.startswith((_REPORT, _EXPORT, _NCU_REPORT))
        or _STREAM in head[:200]
        or (not is_saved_report(path) and bool(_TRACE_KEYS.search(_json_head(path))))
    )


def identify(path: Path) -> Format:
    head = _head(path)
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise AdvisorError(
            f"{path}: {size / 2**30:.0f} GiB is over the limit of {MAX_FILE_BYTES // 2**30} GiB. "
            "Record a few steps only, with --capture-range or --duration."
        )
    if head.startswith(_REPORT):
        return Format.REPORT
    if _STREAM in head[:200]:
        return Format.STREAM
    if is_saved_report(path):
        raise AdvisorError(
            f"{path}: a report saved by advisor holds no events. Pass the recording that it was made from."
        )
    start = (
        " ".join(_tables_of(path)) if head.startswith(_EXPORT) else _json_head(path) or head.decode(errors="replace")
    )
    for pattern, what in _OTHER_PROFILERS.items():
        if re.search(pattern, f"{path.name}\n{start}"):
            raise AdvisorError(f"{path}: {what}")
    if head.startswith(_EXPORT):
        return Format.EXPORT
    if _json_head(path):
        return Format.PYTORCH
    raise AdvisorError(f"{path}: {_what_else(head, path.suffix)}")


def _what_else(head: bytes, suffix: str) -> str:
    if not head:
        return "the file is empty. Check that the recording or the copy finished."
    if head.startswith(_NCU_REPORT) or suffix == ".ncu-repz":
        return "this is an Nsight Compute report. Pass it with --ncu-report, beside an Nsight Systems report."
    if head.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the report. Fetch it with `git lfs pull`."
    if head.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"BZh")):
        return "the file is compressed. Unpack it, and pass the report inside."
    return f"not an Nsight Systems report or export, nor a trace of the PyTorch profiler. {RECORD_AGAIN}"


def recorder_version(path: Path) -> str | None:
    """A stream names the nsys that recorded it at its start, a report near its end."""
    with path.open("rb") as file:
        head = file.read(100)
        file.seek(max(0, path.stat().st_size - 8192))
        found = _VERSION.search(head) or _VERSION.search(file.read())
    return found[0].decode() if found else None


def is_trace(path: Path) -> bool:
    """Whether this JSON is a trace of the PyTorch profiler, as far as its start tells."""
    head = _json_head(path)
    return head == "{" or bool(_TRACE_KEYS.search(head))


def is_unfinished(path: Path) -> bool:
    """Whether this JSON ends before it shows what it is, as after a kill or on a full disk."""
    try:
        with open_json(path) as text:
            head = text.read(_HEAD_CHARACTERS)
        if len(head) < _HEAD_CHARACTERS and head.lstrip().startswith("{"):
            json.loads(head)
    except (OSError, EOFError, ValueError, RecursionError, zlib.error):
        return True
    return not head.strip("\0 \t\r\n")


def is_export(path: Path) -> bool:
    """Whether this database is one of nsys. A damaged one counts, so that its reader says what is wrong."""
    tables = _tables_of(path)
    return not tables or has_a_table_of_nsys(tables)


def _tables_of(path: Path) -> list[str]:
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as db:
        return [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
    return []
