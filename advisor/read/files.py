"""Chooses the reader for each file."""

from collections.abc import Sequence
from pathlib import Path

from advisor.read.nsight.formats import report_files
from advisor.read.nsight.reader import NsightReader
from advisor.read.reader import Reader


def readers_for(paths: Sequence[Path], nsys: Path | None) -> list[Reader]:
    return [NsightReader(path.absolute(), path, nsys) for path in report_files(paths)]
