"""Asks a PyTorch program for its facts. This package is imported once the program has imported torch."""

from __future__ import annotations

import functools
import sys
from contextlib import suppress
from typing import Any

from .. import facts
from ..imports import after_import
from . import settings, trainers
from .patches import is_compiling, is_dynamo_compiling, is_in_compiled_code, observe, quietly, uncompiled
from .program import Program


def watch(torch: Any) -> Program:
    program = Program()
    # Without the optimizers' hooks, training would be taken for inference, so a failure here ends it all.
    _watch_optimizers(torch, program)
    for watch_more in (_watch_modules, _watch_loaders, _watch_the_rest):
        with suppress(Exception):
            watch_more(torch, program)
    return program


def _watch_optimizers(torch: Any, program: Program) -> None:
    @uncompiled
    def before(optimizer: Any, *_: object) -> None:
        if not is_compiling():
            quietly(program.optimizer_begins, optimizer)

    @uncompiled
    def after(optimizer: Any, *_: object) -> None:
        if not is_compiling():
            quietly(program.optimizer_ends, optimizer)

    # The hooks stay to the end, because removing one would make a compiled optimizer compile again.
    hooks = sys.modules["torch.optim.optimizer"]
    hooks.register_optimizer_step_pre_hook(before)
    hooks.register_optimizer_step_post_hook(after)
    observe(torch.optim.Optimizer, "__init__", after=program.optimizer_is_made)
    observe(torch.autograd, "backward", program.backward_begins, program.memory.backward_ends)
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    observe(scaler, "step", before=program.scaler_begins, after=program.scaler_ends)


def _watch_modules(torch: Any, program: Program) -> None:
    plain, thread = torch.nn.Module.__call__, program.thread
    # Where PyTorch's own __call__ only chooses between these two, an inner call can skip it and so costs no more.
    may_skip_plain = plain.__code__.co_names == ("_compiled_call_impl", "_call_impl")

    @functools.wraps(plain)
    @uncompiled
    def call(module: Any, /, *arguments: Any, **named: Any) -> Any:
        if not is_dynamo_compiling() and thread.is_hidden:
            if may_skip_plain and module._compiled_call_impl is None:
                return module._call_impl(*arguments, **named)
            return plain(module, *arguments, **named)
        if is_compiling():
            return plain(module, *arguments, **named)
        record = quietly(program.module_begins, module, arguments, named, is_in_compiled_code())
        outputs = None
        try:
            outputs = plain(module, *arguments, **named)
            return outputs
        finally:
            thread.is_hidden = False
            if record:
                quietly(program.module_ends, record, outputs)

    torch.nn.Module.__call__ = call


def _watch_loaders(torch: Any, program: Program) -> None:
    data = torch.utils.data
    program.loaders.watch()
    observe(data.DataLoader, "__iter__", before=program.work_begins)
    observe(data.dataloader._BaseDataLoaderIter, "__next__", program.batch_is_asked_for, program.batch_is_given)
    observe(data._utils.fetch._BaseDatasetFetcher, "__init__", before=program.fetcher_is_made)


def _watch_the_rest(torch: Any, program: Program) -> None:
    trainers.watch(program.loaders)
    after_import(
        "transformers.tokenization_utils_base",
        lambda module: observe(module.BatchEncoding, "__init__", after=program.text_is_encoded),
    )
    # Checkpointing without reentry makes this check as soon as a part has run again.
    after_import(
        "torch.utils.checkpoint",
        lambda module: observe(
            module._CheckpointFrame, "check_recomputed_tensors_match", before=program.memory.recomputation_ends
        ),
    )
    observe(torch.cuda, "empty_cache", before=program.emptyings.count)
    observe(getattr(torch, "accelerator", None), "empty_cache", before=program.emptyings.count)
    settings.watch_collections(program.collections)
    observe(torch.cuda.profiler, "start", after=lambda _: facts.repeat_all())
    program.compiler.watch()
