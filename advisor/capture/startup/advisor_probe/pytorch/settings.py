"""Reads PyTorch's global switches, without starting CUDA."""

from __future__ import annotations

import gc
import statistics
import sys
from collections import deque
from contextlib import suppress
from typing import Any, Callable  # noqa: UP035 (for Python 3.8)

from .. import facts
from ..lines import is_users_frame, users_line
from .patches import quietly, torch, uncompiled


def _allows_tf32(older: Any, operator: str | None = None) -> bool:
    # From PyTorch 2.9 on, reading allow_tf32 may warn or raise.
    newer = getattr(older, operator, None) if operator else older
    if hasattr(torch.backends, "fp32_precision") and newer is not None:
        return bool(newer.fp32_precision == "tf32")
    return bool(older.allow_tf32)


SWITCHES: dict[str, Callable[[], object]] = {
    "version": lambda: str(torch.__version__).partition("+")[0],
    "tf32_matmul": lambda: _allows_tf32(torch.backends.cuda.matmul),
    "tf32_conv": lambda: _allows_tf32(torch.backends.cudnn, "conv"),
    "cudnn_benchmark": lambda: bool(torch.backends.cudnn.benchmark),
    "cudnn_attention": lambda: torch.backends.cuda.cudnn_sdp_enabled(),
    "deterministic": lambda: torch.are_deterministic_algorithms_enabled() or torch.backends.cudnn.deterministic,
    "anomaly": lambda: torch.is_anomaly_enabled(),
    "threads": lambda: torch.get_num_threads(),
}


class CallsInAStep:
    """Counts the calls of one function, and keeps the line of the last."""

    def __init__(self, fact: str) -> None:
        self._fact = fact
        self._in_this_step = 0
        self._recent: deque[int] = deque(maxlen=15)
        self._line: list[Any] | None = None

    def count(self) -> None:
        self._in_this_step += 1
        self._line = users_line()

    def end_step(self) -> None:
        self._recent.append(self._in_this_step)
        self._in_this_step = 0

    def usual(self) -> dict[str, object]:
        calls = statistics.median_low(self._recent) if self._recent else None
        return {self._fact: calls, "at": self._line if calls else None}


def watch_collections(calls: CallsInAStep) -> None:
    """Counts the full collections in those of the user's functions that name `collect`. A wrapper would be noticed."""

    @uncompiled
    def on_collection(phase: str, info: dict[str, int]) -> None:
        if info["generation"] == 2 and phase == "start":
            caller = sys._getframe().f_back
            if caller and "collect" in caller.f_code.co_names and quietly(is_users_frame, caller):
                quietly(calls.count)

    gc.callbacks.append(on_collection)


def tell_switches(**more: object) -> None:
    for name, read in SWITCHES.items():
        with suppress(Exception):
            more[name] = read()
    facts.tell("setting", "torch", **more)
