"""Follows a PyTorch program from event to event, and tells the facts now and then."""

from __future__ import annotations

import atexit
import threading
from typing import Any, Callable  # noqa: UP035 (for Python 3.8)

from .. import facts, process
from ..steps import Steps
from . import anatomy, settings
from .batches import Tokens
from .compiler import Compiler
from .loaders import Loaders
from .memory import Memory
from .modules import Module, Modules
from .optimizers import Optimizers, parameters_in
from .patches import is_in_backward, quietly, torch
from .tally import Tally

_FIRST_STEPS = 4


class Thread(threading.local):
    is_hidden = False  # Calls of modules pass unseen.
    is_loading = False
    top: Module | None = None


class Program:
    def __init__(self) -> None:
        self.thread = Thread()
        self.loaders, self.compiler = Loaders(), Compiler(self._graph_is_traced)
        # These hear of each call of a top module, with the module and the wrapper that the program calls.
        self.on_module: list[Callable[[Any, Any], object]] = []
        self.emptyings, self.collections = map(settings.CallsInAStep, ("empties_cache", "collects_garbage"))
        self._steps = Steps(self._begin_step)
        self._modules, self._optimizers, self._tokens = Modules(), Optimizers(), Tokens()
        self._tally = Tally()
        self.memory = Memory(self._modules.records.things, self._optimizers.records.things)
        self._stepping_thread: int | None = None
        self._running = self._calls = 0
        self._hidden_in_graphs: dict[str, Any] = {}
        self._stepping: set[int] = set()
        self._has_stepped = self._has_told = False

    def module_begins(self, called: Any, arguments: tuple[Any, ...], named: Any, is_compiled: bool) -> Module | None:
        """Hides the calls inside this one, unless they have something to tell. Returns the record that times it."""
        thread = self.thread
        if thread.top:
            return self._inner_module_begins(thread.top, called)
        thread.is_hidden = True
        if is_in_backward():
            self._recomputes()
            self.memory.module_runs_again(called)
            return None
        module = anatomy.unwrapped(called)
        # The copies that DataParallel and torch.compile make are no modules of the user's.
        if "_is_replica" in vars(module) or (is_compiled and isinstance(module, torch.fx.GraphModule)):
            return None
        # torch.jit.trace would record our questions about sizes, and warn of them.
        if torch.jit.is_tracing():
            return None
        record = self._modules.record_of(module)
        if not record:
            return None
        if self._running:
            self._steps.is_in_doubt = True  # Threads call modules side by side.
        if self._is_stepping_thread():
            self._notice_compiled_optimizers()
            self._steps.module_begins(record, record.parameters)
        for subscriber in self.on_module:
            subscriber(module, called)
        return self._count(record, module, called, arguments, named, is_compiled)

    def module_ends(self, record: Module, outputs: Any) -> None:
        record.ends()
        if record is self.thread.top:
            self.memory.module_ends(outputs)
            self.thread.top = None
            self._running -= 1

    def batch_is_asked_for(self, iterator: Any) -> None:
        self.thread.is_loading = True
        self.work_begins()
        self.loaders.asked(iterator)

    def batch_is_given(self, batch: Any, iterator: Any) -> None:
        self.thread.is_loading = False
        self.loaders.gave(iterator, batch)
        self._tokens.note(batch)

    def text_is_encoded(self, _: None, encoding: Any, *__: object) -> None:
        # A loader's batch is counted as the loader gives it, and its pinning thread only makes copies.
        if not self.thread.is_loading and threading.current_thread() is threading.main_thread():
            self._tokens.note(encoding)

    def work_begins(self, *_: object) -> None:
        if self._is_stepping_thread():
            self._notice_compiled_optimizers()
            self._steps.work_begins()

    def fetcher_is_made(self, *_: object) -> None:
        """A loader's worker has no steps of its own, whatever it calls."""
        if torch.utils.data.get_worker_info():
            self.thread.is_hidden = self.thread.is_loading = True
            self._stepping_thread = 0

    def backward_begins(self, roots: Any = (), *_: object) -> None:
        self.memory.backward_begins(roots)
        if is_in_backward():
            return
        self._tally.backward_passes += 1
        self._optimizers.passes_unapplied += 1
        self._steps.is_in_doubt = True  # Without an optimizer, nothing says where such a step ends.
        self._tally.is_fed_by(self.loaders.latest, trains=True)

    def optimizer_is_made(self, _: None, optimizer: Any, *__: object) -> None:
        self._optimizers.record_of(optimizer)
        self._steps.is_training = True
        self._stepping_thread = self._stepping_thread or threading.get_ident()

    def optimizer_begins(self, optimizer: Any) -> None:
        self._stepping.add(id(optimizer))
        self.memory.optimizer_begins()

    def optimizer_ends(self, optimizer: Any) -> None:
        # The hooks run twice for a subclass that calls its parent's step.
        if id(optimizer) in self._stepping and not is_in_backward():
            self._stepping.discard(id(optimizer))
            self._has_stepped = True
            self._optimizers.record_of(optimizer).is_hooked = True
            self.memory.optimizer_ends(optimizer)
            self._apply(optimizer)

    def scaler_begins(self, *_: object) -> None:
        self._has_stepped = False

    def scaler_ends(self, _: object, __: object, optimizer: Any, *___: object) -> None:
        """A step that GradScaler skips is still a step's worth of work."""
        if not self._has_stepped and self._optimizers.records.get(optimizer):
            self._apply(optimizer)

    def _is_stepping_thread(self) -> bool:
        return self._stepping_thread in (None, threading.get_ident())

    def _notice_compiled_optimizers(self) -> None:
        """torch.compile traces an optimizer's hooks away, but each update still raises the weights' version."""
        if self.compiler.has_compiled or not self._steps.count:
            for optimizer in quietly(self._optimizers.stepped_unseen) or ():
                self._apply(optimizer)

    def _inner_module_begins(self, top: Module, called: Any) -> Module | None:
        top.hears_inside()
        self.memory.inner_module_begins(called)
        if not top.is_split:
            return None
        child = self._modules.records.get(called)
        self.thread.is_hidden = True
        if not child or not child.is_child:
            return None
        child.begins(None, None, None)
        return child

    def _recomputes(self) -> None:
        """Only checkpointing calls a module in the backward pass."""
        main = self._tally.main_module(is_training=True)
        if main:
            main.seen_inside["checkpointing"] = True

    def _count(
        self, record: Module, module: Any, called: Any, arguments: tuple[Any, ...], named: Any, is_compiled: bool
    ) -> Module | None:
        samples, ids, mask = quietly(record.inputs, arguments, named) or (None, None, None)
        tokens = positions = None
        if ids is not None:
            may_wait = self._steps.count <= 1
            tokens, positions = quietly(self._tokens.real, ids, mask, may_wait), int(ids.numel())
        has_gradients = torch.is_grad_enabled()
        if record.learns and not has_gradients and self._steps.is_training:
            self._tally.is_fed_by(self.loaders.latest, trains=False)
            return None  # An evaluation between the steps is not their work.
        is_new = record.looks_left > 0 and record.has_changed(module, called)
        if is_new or (has_gradients and record.known.get("grad_enabled") is False):
            self._modules.describe(record, module, is_compiled or anatomy.is_compiled(called))
            record.learns = has_gradients and record.known["trainable"] > 0
            is_new = True
        if not self._steps.is_training:
            self._tally.is_fed_by(self.loaders.latest, trains=False)
        self.thread.is_loading = False  # A loader that runs out raises, and gives no batch.
        self._calls += 1
        if (is_new and record.name) or (self._steps.count <= 1 and _is_round(self._calls)):
            self._tell()
        elif self._steps.count <= 1:
            facts.repeat()
        self._tally.called[record] = None
        self._running += 1
        self.memory.module_begins(module, (arguments, named))
        self.memory.sees_input(record, positions or samples or 1)
        self.thread.top = record
        self.thread.is_hidden = not (record.is_split or is_new or self.memory.wants_inner_calls)
        record.begins(samples, tokens, positions)
        return record

    def _graph_is_traced(self, hidden: dict[str, Any]) -> None:
        (self.thread.top.seen_inside if self.thread.top else self._hidden_in_graphs).update(hidden)
        self._optimizers.may_be_compiled()

    def _apply(self, optimizer: Any) -> None:
        record = self._optimizers.applies(optimizer)
        if record.steps == 1 and self.compiler.has_compiled:
            quietly(self._modules.find_compiled, parameters_in(optimizer), self._hidden_in_graphs)
        if record.steps <= 2 and record.name:
            quietly(self._optimizers.compare, record, self._modules.records.items())
        self._stepping_thread = threading.get_ident()
        self._steps.optimizer_ends(record, record.order)

    def _begin_step(self, name: str) -> None:
        work = None
        if self._steps.count > 1:
            work = quietly(self._tally.work, name == "training")
            self.emptyings.end_step()
            self.collections.end_step()
            for record in {**self._tally.called, **dict.fromkeys(self._modules.told)}:
                record.end_step()
        self._tally.clear()
        self.memory.step_begins(name)
        if self._steps.count <= _FIRST_STEPS or _is_round(self._steps.count):
            quietly(self._tell)
            for record in self._modules.told:
                record.looks_left = max(record.looks_left, 1)
        facts.begin_step(name, **(work or {}))

    def _tell(self) -> None:
        if not self._has_told:
            self._has_told = True
            quietly(process.introduce)
            atexit.register(quietly, self._tell)
        settings.tell_switches(**self.emptyings.usual())
        facts.tell("collector", "gc", **self.collections.usual())
        for module in self._modules.told:
            module.tell(self.compiler.mode, self._steps.is_training or not self._steps.is_in_doubt)
        for optimizer in self._optimizers.told:
            optimizer.tell()
        self.loaders.tell()
        quietly(self.memory.tell)


def _is_round(count: int) -> bool:
    """Facts are gathered at the powers of two, so that their cost fades."""
    return count & (count - 1) == 0
