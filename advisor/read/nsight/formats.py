"""Tells files apart by their first bytes, whatever their names."""

import re
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from advisor.core.errors import AdvisorError

MAX_FILE_BYTES = 64 * 2**30
MAX_REPORTS = 4096
_SUFFIXES = (".nsys-rep", ".qdrep", ".sqlite", ".qdstrm")  # in order of preference
_VERSION = re.compile(rb"20[12]\d\.\d+\.\d+\.\d+")
RECORD_AGAIN = "Record the program with `nsys profile` and pass the .nsys-rep file."


class Format(Enum):
    REPORT = "report"
    STREAM = "stream"
    EXPORT = "export"


def _head(path: Path) -> bytes:
    if not path.exists():
        raise AdvisorError(f"{path}: no such file. Check the path.")
    if not path.is_file():
        raise AdvisorError(f"{path}: not a regular file. Save the report to a file and pass that.")
    try:
        with path.open("rb") as file:
            return file.read(4096)
    except OSError as error:
        raise AdvisorError(f"{path}: {error.strerror}. Make the file readable.") from error


def is_saved_report(path: Path) -> bool:
    """Whether this is JSON that advisor wrote, in any of the encodings that shells save it in."""
    return path.is_file() and bool(re.match(rb'[\xef\xbb\xbf\xff\xfe\s]*\{\s*"', _head(path).replace(b"\0", b"")))


def identify(path: Path) -> Format:
    head = _head(path)
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise AdvisorError(
            f"{path}: {size / 2**30:.0f} GiB is over the limit of {MAX_FILE_BYTES // 2**30} GiB. "
            "Record a few steps only, with --capture-range or --duration."
        )
    if head.startswith(b"NVIDIA Tegra Profiler Report"):
        return Format.REPORT
    if head.startswith(b"SQLite format 3"):
        return Format.EXPORT
    if b"NVIDIA Nsight Systems Stream" in head[:200]:
        return Format.STREAM
    raise AdvisorError(f"{path}: {_what_else(head)}")


def _what_else(head: bytes) -> str:
    if not head:
        return "the file is empty. Check that the recording or the copy finished."
    if head.startswith(b"NVR\0"):
        return "this is an Nsight Compute report. Pass it with --ncu-report, beside an Nsight Systems report."
    if head.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the report. Fetch it with `git lfs pull`."
    if head.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"BZh")):
        return "the file is compressed. Unpack it, and pass the Nsight Systems report inside."
    if re.match(rb'\s*\{\s*"schema":', head):
        return "a report saved by advisor holds no events. Pass the recording that it was made from."
    if head.lstrip().startswith((b"{", b"[")):
        return f"this is JSON, such as a PyTorch profiler trace, not an Nsight Systems report. {RECORD_AGAIN}"
    return f"not an Nsight Systems report or export. {RECORD_AGAIN}"


def recorder_version(path: Path) -> str | None:
    """A stream names the nsys that recorded it at its start, a report near its end."""
    with path.open("rb") as file:
        head = file.read(100)
        file.seek(max(0, path.stat().st_size - 8192))
        found = _VERSION.search(head) or _VERSION.search(file.read())
    return found[0].decode() if found else None


def report_files(paths: Sequence[Path]) -> list[Path]:
    """The files meant by `paths`. Of a folder's files that differ only in suffix, the report itself is taken."""
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [file for file in sorted(path.iterdir()) if not file.name.startswith(".")]
        best = {file.stem: file for suffix in reversed(_SUFFIXES) for file in inside if file.suffix.lower() == suffix}
        if not best:
            raise AdvisorError(f"{path}: the folder holds no {', '.join(_SUFFIXES)} file. Pass the reports themselves.")
        files += sorted(best.values())
    if not files:
        raise AdvisorError("No report was given. Pass a .nsys-rep file, or a folder of them.")
    if len(files) > MAX_REPORTS:
        raise AdvisorError(f"{len(files)} reports are over the limit of {MAX_REPORTS}. Pass the ranks of one run.")
    for file in files:
        identify(file)
    return files
