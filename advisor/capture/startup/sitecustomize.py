"""Runs inside the recorded program: has PyTorch mark its operators and their shapes with NVTX, for the first steps.

Python imports this file at start-up because `advisor record` puts its folder on PYTHONPATH. The program may use any
Python from 3.8 on, and has no advisor installed.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import sys
import threading
import time
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, Callable  # noqa: UP035 (for Python 3.8)

_OPTIMIZER_STEPS = 2
_MOST_ALLOCATIONS, _POLL_S = 10_000, 0.005


class _OperatorMarks:
    def __init__(self, torch: Any) -> None:
        self._torch, self._is_on, self._steps = torch, False, 0
        self._pending_call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(self._stop_for_c)

    def start(self) -> None:
        """The marks belong to one thread, and only the main one can be asked from outside to end them."""
        torch = self._torch
        if threading.current_thread() is not threading.main_thread() or torch.autograd._profiler_enabled():
            return
        # Whatever another version of PyTorch lacks, the program must go on.
        with suppress(Exception):
            profiler, optimizer = torch.autograd.profiler, sys.modules["torch.optim.optimizer"]
            optimizer.register_optimizer_step_post_hook(self._count_step)
            # PyTorch runs one profiler at a time, so the program's own goes first.
            profiler._prepare_profiler = self._after_stopping(profiler._prepare_profiler)
            profiler._enable_profiler = self._after_stopping(profiler._enable_profiler)
            os.register_at_fork(after_in_child=self.stop)
            profiler.emit_nvtx(record_shapes=True).__enter__()
            self._is_on = True
            threading.Thread(target=self._count_allocations, daemon=True).start()

    def stop(self) -> None:
        """Unlike leaving emit_nvtx, this does not synchronize, which would break the capture of a CUDA graph."""
        if self._is_on:
            self._is_on = False
            with suppress(Exception):
                self._torch.autograd._disable_profiler()
                self._torch.autograd.profiler._run_on_profiler_stop()

    def _stop_for_c(self, _: object) -> int:
        self.stop()
        return 0

    def _after_stopping(self, function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object, **named: object) -> object:
            self.stop()
            return function(*arguments, **named)

        return call

    def _count_step(self, *_: object) -> None:
        self._steps += 1
        if self._steps == _OPTIMIZER_STEPS and threading.current_thread() is threading.main_thread():
            self.stop()

    def _count_allocations(self) -> None:
        """For a program without an optimizer. Nearly every operator allocates, and memory peaks in the first step.

        Four times as many allocations as led up to that peak therefore cover a whole step or more.
        """
        peak, at_peak, count = (0, 0), 0, 0
        with suppress(Exception):
            while self._is_on and count < min(4 * at_peak + 10, _MOST_ALLOCATIONS):
                time.sleep(_POLL_S)
                count, now = self._allocations()
                peak, at_peak = now, count if now != peak else at_peak
        ctypes.pythonapi.Py_AddPendingCall(self._pending_call, None)

    def _allocations(self) -> tuple[int, tuple[int, int]]:
        """How many there have been, and the most tensors and bytes that were alive."""
        cuda = self._torch.cuda
        gpus = [stats for stats in map(cuda.memory_stats_as_nested_dict, range(cuda.device_count())) if stats]
        keys = (("allocation", "allocated"), ("allocation", "peak"), ("allocated_bytes", "peak"))
        count, tensors, size = (sum(stats[kind]["all"][key] for stats in gpus) for kind, key in keys)
        return count, (tensors, size)


class _TorchFinder:
    """Waits for the program to import torch, and then for its first use of CUDA."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        # torch imports this late, when torch.cuda exists already.
        if name == "torch.optim":
            with suppress(Exception):
                sys.modules["torch"].cuda._lazy_call(_OperatorMarks(sys.modules["torch"]).start)
        return None


def _run_the_programs_own() -> None:
    """This file hides any other of its name."""
    here = Path(__file__).parent
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if Path(folder) != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, _TorchFinder())
_run_the_programs_own()
