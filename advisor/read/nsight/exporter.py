"""Turns a report or a raw stream into a SQLite export, with NVIDIA's programs."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.read.formats import Format, identify, recorder_version
from advisor.read.nsight.cache import Result, with_cached
from advisor.read.nsight.database import Database
from advisor.read.nsight.programs import HOW_TO_INSTALL, find_importer, find_nsys, output_of, version_key, version_of
from advisor.read.reader import Progress

_FULL_DISK = re.compile(r"disk is full|No space left|Disk quota exceeded|disk I/O error", re.IGNORECASE)
_DAMAGED = re.compile(r"magic number mismatch|Cannot read from stream|Section Table", re.IGNORECASE)


class _ProgramError(Exception):
    """Holds what the program printed."""


def with_export(path: Path, nsys: Path | None, progress: Progress, use: Callable[[Path], Result]) -> Result:
    """Calls `use` with the export, which is sure to stay in place only until that returns."""
    kind = identify(path)
    if kind is Format.EXPORT:
        return use(path)
    return with_cached(path, lambda scratch: _export(path, kind, find_nsys(nsys), scratch, progress), use)


def _export(path: Path, kind: Format, programs: list[Path], scratch: Path, progress: Progress) -> Path:
    if not programs:
        raise AdvisorError(
            f"{path}: reading it needs nsys, and none was found. {HOW_TO_INSTALL} "
            "Or run `nsys export --type sqlite` where it was recorded, and pass the .sqlite file."
        )
    # nsys reads % in a path as a pattern and goes by the suffix, so it gets a plain name.
    report, export = scratch / "input.nsys-rep", scratch / "export.sqlite"
    if kind is Format.STREAM:
        _import_stream(path, programs, report, progress)
    elif sys.platform == "win32":
        shutil.copyfile(path, report)
    else:
        report.symlink_to(path.resolve())
    said = ""
    for nsys in programs:
        flags = ["--include-blobs=true"] if "--include-blobs" in output_of(nsys, "export", "--help") else []
        command = [str(nsys), "export", "--type", "sqlite", "-f", "true", *flags, "-o", export.name, report.name]
        try:
            _run(command, scratch, lambda percent: progress(f"Exporting {path.name}: {percent}%"))
        except _ProgramError as error:
            said = str(error)
            continue
        if export.exists():
            with suppress(AdvisorError), Database(export, path):
                return export
    raise AdvisorError(f"{path}: {_why_export_failed(path, programs, said)}")


def _import_stream(path: Path, programs: list[Path], report: Path, progress: Progress) -> None:
    recorded = recorder_version(path) or "of unknown version"
    importers = [(version_of(nsys), importer) for nsys in programs if (importer := find_importer(nsys))]
    importers.sort(key=lambda found: version_key(found[0])[:2] != version_key(recorded)[:2])
    for _, importer in importers:
        # The importer opens its input for writing, so it gets a copy.
        stream = Path(shutil.copyfile(path, report.with_suffix(".qdstrm")))
        with suppress(_ProgramError):
            command = [str(importer), "-f", "-i", stream.name, "-o", report.name]
            _run(command, report.parent, lambda percent: progress(f"Importing {path.name}: {percent}%"))
            return
    tried = ", ".join(version for version, _ in importers) or "none was found beside nsys"
    raise AdvisorError(
        f"{path}: no QdstrmImporter could convert this raw stream of nsys {recorded} (tried: {tried}). "
        "Install the version that recorded it and pass it with --nsys. If that is the one, the stream is cut short."
    )


def _run(command: list[str], folder: Path, on_percent: Callable[[str], None]) -> None:
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise _ProgramError(f"cannot run {command[0]}: {error.strerror}") from error
    said = []
    with process:
        try:
            for line in process.stdout or ():
                if percent := re.search(r"\[.*?(\d+)%.*\]", line):
                    on_percent(percent[1])
                    line = line[percent.end() :]
                said.append(line.strip())
        except BaseException:
            _stop(process)
            raise
    if process.returncode:
        text = " ".join(filter(None, said))
        if _FULL_DISK.search(text) or shutil.disk_usage(folder).free < 2**16:
            raise OSError(errno.ENOSPC, "the disk is full")
        raise _ProgramError(text)


def _stop(process: "subprocess.Popen[str]") -> None:
    """nsys may be a wrapper script, so its children are stopped too."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _why_export_failed(path: Path, programs: list[Path], said: str) -> str:
    if _DAMAGED.search(said):
        return "the report is truncated or damaged. Copy it again, or record it again and let nsys finish."
    recorded = recorder_version(path)
    newest = max((version_of(nsys) for nsys in programs), key=version_key)
    if recorded and version_key(newest) and version_key(recorded) > version_key(newest):
        return (
            f"it was recorded by nsys {recorded} and is too new for the nsys here ({newest}). Install {recorded} or"
            " later and pass it with --nsys, or run `nsys export --type sqlite` where it was recorded and pass that"
            " file."
        )
    return (
        f"nsys {newest} could not export it ({said[-200:] or 'no reason given'}). "
        "Check that it opens in Nsight Systems, or pass another nsys with --nsys."
    )
