"""Finds the recordings that a path means: a file, a folder as people keep it, or a name given to `advisor record`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from advisor.core.errors import AdvisorError
from advisor.read.formats import identify, is_export, is_trace

MAX_REPORTS = 4096
_NSIGHT_SUFFIXES = (".nsys-rep", ".qdrep", ".sqlite", ".qdstrm")  # in order of preference
_TRACE_SUFFIXES = (".json", ".json.gz")


@dataclass(frozen=True)
class Found:
    files: list[Path]
    left_out: dict[Path, str]  # with the reason


def _among(files: Sequence[Path]) -> Found:
    """Of files that differ only in suffix, one is taken. Of two profilers' recordings, the newer ones are."""
    files = sorted(file for file in files if not file.name.startswith(".") and file.is_file())
    foreign = [file for file in files if file.suffix.lower() == ".sqlite" and not is_export(file)]
    reports = {
        file.stem: file
        for suffix in reversed(_NSIGHT_SUFFIXES)
        for file in files
        if file.suffix.lower() == suffix and file not in foreign
    }
    named = {file.name.removesuffix(".gz"): file for file in files if file.name.lower().endswith(_TRACE_SUFFIXES)}
    older, newer = sorted(
        ([*filter(is_trace, named.values())], sorted(reports.values())),
        key=lambda own: max((file.stat().st_mtime for file in own), default=-1),
    )
    left_out = dict.fromkeys(older, "it is older, and of another profiler")
    return Found(newer, left_out | dict.fromkeys(foreign, "it is no export of nsys"))


def has_recordings(folder: Path) -> bool:
    return bool(_among(list(folder.iterdir())).files)


def _meant_by(path: Path) -> Found:
    if path.is_dir():
        if not (found := _among(list(path.iterdir()))).files:
            for file in sorted(path.rglob("*.xplane.pb"))[:1]:
                identify(file)
            suffixes = ", ".join((*_NSIGHT_SUFFIXES, *_TRACE_SUFFIXES))
            raise AdvisorError(f"{path}: the folder holds no {suffixes} recording. Pass the reports themselves.")
        return found
    own = re.compile(re.escape(path.name) + r"(\.run\d+)?(\.rank\d+|\.process-.+)?")
    beside = path.parent.iterdir() if not path.exists() and path.parent.is_dir() else ()
    found = _among([file for file in beside if file.suffix in _NSIGHT_SUFFIXES and own.fullmatch(file.stem)])
    return found if found.files else Found([path], {})


def find_recordings(paths: Sequence[Path]) -> Found:
    found = [*map(_meant_by, paths)]
    files = [file for one in found for file in one.files]
    if not files:
        raise AdvisorError("No report was given. Pass a .nsys-rep file, or a folder of them.")
    if len(files) > MAX_REPORTS:
        raise AdvisorError(f"{len(files)} reports are over the limit of {MAX_REPORTS}. Pass the ranks of one run.")
    for file in files:
        identify(file)
    return Found(files, {file: why for one in found for file, why in one.left_out.items()})
