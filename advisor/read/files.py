"""Chooses the reader for each file."""

from collections.abc import Sequence
from pathlib import Path

from advisor.read.formats import Format, identify
from advisor.read.nsight.reader import NsightReader
from advisor.read.pytorch.reader import PyTorchReader
from advisor.read.reader import Reader


def readers_for(files: Sequence[Path], nsys: Path | None) -> list[Reader]:
    return [
        PyTorchReader(path.absolute(), path)
        if identify(path) is Format.PYTORCH
        else NsightReader(path.absolute(), path, nsys)
        for path in files
    ]
