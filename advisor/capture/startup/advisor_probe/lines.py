"""Finds the line of the user's own code that led to a call."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_OURS, _STANDARD = (f"{Path(file).parent}{os.sep}" for file in (__file__, os.__file__))
_INSTALLED = ("/site-packages/", "/dist-packages/", "/torchinductor_")
# These may run from a checkout, where their path does not give them away.
_FRAMEWORKS = {"torch", "transformers", "accelerate", "lightning", "pytorch_lightning", "jax"}


def is_users(file: str) -> bool:
    return not file.startswith(("<", _OURS, _STANDARD)) and not any(folder in file for folder in _INSTALLED)


def users_line() -> list[Any] | None:
    """Returns the file, the line's number and the function."""
    for frame in _callers():
        if is_users_frame(frame):
            return [frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name]
    return None


def libraries_in_between() -> set[str]:
    """Names the packages through which the user's line reached this call."""
    packages = set()
    for frame in _callers():
        if is_users_frame(frame):
            break
        packages.add(_package_of(frame))
    return packages


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def is_users_frame(frame: FrameType) -> bool:
    return is_users(frame.f_code.co_filename) and _package_of(frame) not in _FRAMEWORKS


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
