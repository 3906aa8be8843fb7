"""Gives events their types from what is known of their names. All readers use this, and nothing after them needs to."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from advisor.core.arrays import Ints, Mask, pick
from advisor.core.intervals import Spans
from advisor.knowledge.matching import (
    first_kernel_matches,
    first_matches,
    labels_of,
    match_pattern,
    named_groups,
    stacks_in,
)
from advisor.knowledge.model import Call, Knowledge, Named, Vendor
from advisor.read.arithmetic import count_arithmetic
from advisor.read.collectives import describe_collectives
from advisor.read.engine_steps import read_engine_steps
from advisor.read.gpu_work import trim_early_starts
from advisor.read.kernel_names import without_parameters
from advisor.read.plausibility import drop_impossible_rows
from advisor.read.training import read_training_marks
from advisor.trace import (
    CallKind,
    Calls,
    CommKind,
    Direction,
    Effect,
    KernelTypes,
    Memory,
    Names,
    OpKind,
    OsCalls,
    Scope,
    Trace,
)

_VERSION_SUFFIXES = re.compile(r"(_v\d+|_ptsz|_ptds)+$")
_STAGED_UPLOAD_BYTES = 64 * 1024  # The driver buffers a pageable upload of this size and returns.
_LONGEST_TEST_PAUSE_NS = 100_000
_IMPORTING = re.compile(r"<module> .* < |\b(_find_and_load|_handle_fromlist|import_module) \(")
_BYTES = {"fp64": 8, "bf16": 2, "fp16": 2, "fp8": 1, "fp4": 1}
_UNKNOWN_CALL = Call.model_construct(matches="")


def plain_name(recorded: str) -> str:
    return _VERSION_SUFFIXES.sub("", recorded)


def meanings_of(knowledge: Knowledge, call_names: Sequence[str]) -> list[Call]:
    entries = [*knowledge.calls, _UNKNOWN_CALL]
    return [entries[place] for place in first_matches(knowledge.calls, call_names)]


def typed_calls(knowledge: Knowledge, names: Names, start: Ints, end: Ints, thread: Ints, name: Ints) -> Calls:
    """Calls that name no stream, event or site yet."""
    used = names.used(name)
    meanings = meanings_of(knowledge, [names[code] for code in used])

    def column(key: str) -> Ints:
        by_name = np.zeros(len(names), np.int8)
        by_name[used] = [getattr(meaning, key) for meaning in meanings]
        return by_name[name] if by_name.any() else np.zeros(len(name), np.int8)

    kind, scope, effect, comm = map(column, ("kind", "waits_for", "effect", "comm"))
    event, site = np.zeros(len(name), np.int32), np.zeros(len(name), np.int32)
    return Calls(start, end, thread, name, kind, scope, effect, comm, np.full(len(name), -1, np.int32), event, site)


def kernel_types(knowledge: Knowledge, names: Names, short_name: Ints, full_name: Ints) -> KernelTypes:
    distinct, firsts, same = np.unique(full_name, return_index=True, return_inverse=True)
    full, short = [names[code] for code in distinct], [names[code] for code in short_name[firsts]]
    heads = list(map(without_parameters, full))

    def named(entries: Sequence[Named], texts: list[str], default: str = "") -> Ints:
        codes = names.codes([*(entry.name for entry in entries), default])
        return codes[first_kernel_matches(entries, texts, short)][same]

    collective = first_kernel_matches(knowledge.collectives, heads, short)[same]
    comm = np.array([*(entry.comm for entry in knowledge.collectives), 0], np.int8)[collective]
    # PyTorch's own kernels have their type among their template arguments, and often name narrower ones too.
    by_head, anywhere = named(knowledge.precisions, heads), named(knowledge.precisions, full)
    return KernelTypes(
        label=names.codes(labels_of(knowledge, full, short))[same],
        family=np.where(comm > 0, names.code("collective"), named(knowledge.families, heads, default="other")),
        task=named(knowledge.tasks, [text.replace("(anonymous namespace)", "") for text in full]),
        precision=np.where(by_head > 0, by_head, anywhere * (anywhere == names.code("fp64"))),
        library=named(knowledge.libraries, full),
        comm=comm,
        comm_library=names.codes([*(entry.library for entry in knowledge.collectives), ""])[collective],
        element_bytes=names.map(np.where(by_head > 0, by_head, anywhere), lambda name: _BYTES.get(name, 4)),
        tile=np.array([_square_tile(**sides) for _, sides in named_groups(knowledge.tiles, full)], np.int32)[same],
    )


def _square_tile(rows: str = "", columns: str = "", **_: str) -> int:
    """Returns 0 for any other tile, as a name does not tell which of its sides lies along the weights."""
    return int(rows[:4]) if rows == columns and rows.isdecimal() else 0


def typed_os_calls(knowledge: Knowledge, names: Names, start: Ints, end: Ints, thread: Ints, name: Ints) -> OsCalls:
    used, by_name = names.used(name), np.zeros(len(names), np.int8)
    reasons = np.array([*(entry.waits_for for entry in knowledge.os_calls), 0], np.int8)
    by_name[used] = reasons[first_matches(knowledge.os_calls, [names[code] for code in used])]
    return OsCalls(start, end, thread, name, by_name[name])


def vendor_of(knowledge: Knowledge, names: Names, codes: Ints, gpu_name: str) -> Vendor:
    texts = [gpu_name, *(names[code] for code in names.used(codes))]
    return knowledge.vendors[int(first_matches(knowledge.vendors, texts).min())]


def complete(knowledge: Knowledge, trace: Trace, framework: str = "") -> Trace:
    """Types what takes more than a name to tell. A reader calls this last."""
    drop_impossible_rows(trace)
    ops, configs = trace.ops, trace.configs
    trim_early_starts(ops)
    _believe_collectives(trace)
    if trace.kernel_types.comm.any():
        ops.kind[pick(trace.kernel_types.comm, ops.config, 0) > 0] = OpKind.COLLECTIVE
    kernels = [trace.names[code] for code in np.unique(configs.full_name)]
    shown = knowledge.frameworks[first_matches(knowledge.frameworks, kernels).min(initial=2**30) :][:1]
    for entry in shown or [entry for entry in knowledge.frameworks if entry.name == framework]:
        trace.framework, trace.threads_take_turns, trace.in_python = entry.name, entry.threads_take_turns, entry.python
    trainers = {f"trainer: {fact.name}" for fact in trace.program.facts if fact.kind == "trainer"}
    trace.stacks = stacks_in(knowledge, [*kernels, *trace.range_texts, *_files_in_use(trace), *trainers])
    trace.slow_paths = [entry.as_row() for entry in knowledge.slow_paths]
    trace.engine_steps = read_engine_steps(knowledge, trace)
    trace.training = read_training_marks(knowledge, trace)
    _label_functions(knowledge, trace)
    trace.names.of_libraries.update(
        compress(trace.range_texts, match_pattern(knowledge, "framework_ranges", trace.range_texts))
    )
    _fold_test_loops(trace)
    describe_collectives(knowledge, trace)
    count_arithmetic(knowledge, trace)
    _mark_blocking_copies(trace)
    _mark_graph_capture(trace.calls, ops.call)
    return trace


def _files_in_use(trace: Trace) -> set[str]:
    """Those of its Python frames. A library that was only imported is not in use."""
    names = trace.names
    stacks = (names[code] for code in names.used(trace.samples.stack))
    running = (stack for stack in stacks if not _IMPORTING.search(stack))
    labels = {label for stack in running for label in stack.split(" < ")}
    labels.update(names[code] for code in names.used(np.r_[trace.frames.text, trace.operands.site]))
    return {names.frames[label].path for label in labels & names.frames.keys()}


def _believe_collectives(trace: Trace) -> None:
    """A kernel that the trace calls a collective is one, whatever its name. PyTorch's copies beside it are not."""
    types, code = trace.kernel_types, trace.names.code
    told = np.unique(trace.ops.config[trace.collectives.op])
    told = told[told >= 0]
    unknown = told[(types.comm[told] == 0) & (types.family[told] != code("elementwise"))]
    types.comm[unknown], types.family[unknown] = CommKind.COLLECTIVE, code("collective")
    types.comm_library[unknown] = code("NCCL")


def _label_functions(knowledge: Knowledge, trace: Trace) -> None:
    codes, which = np.unique(trace.samples.function, return_inverse=True)
    texts = [trace.names[code] for code in codes]
    trace.samples.function = trace.names.codes(labels_of(knowledge, texts, texts))[which]


def _fold_test_loops(trace: Trace) -> None:
    """A loop that does little but test requests is one wait. Its first call is stretched over it."""
    calls, messages = trace.calls, trace.messages
    tests = (
        np.flatnonzero((calls.comm == CommKind.WAIT) & (calls.effect == Effect.POLLS))
        if len(messages)
        else messages.call
    )
    if len(tests) < 2:
        return
    pause = calls.start[tests[1:]] - calls.end[tests[:-1]]
    opens = np.r_[True, (np.diff(tests) > 1) | (np.diff(calls.thread[tests]) != 0) | (pause > _LONGEST_TEST_PAUSE_NS)]
    first = np.arange(len(calls))
    first[tests] = tests[opens][np.cumsum(opens) - 1]
    np.maximum.at(calls.end, first[tests], calls.end[tests])
    calls.kind[tests[~opens]], calls.comm[tests[~opens]] = CallKind.OTHER, CommKind.OTHER
    messages.call = first[messages.call]


def _mark_blocking_copies(trace: Trace) -> None:
    """Only copies with the host block, and one with pageable memory does so even if it was asked not to."""
    ops, calls = trace.ops, trace.calls
    rows = np.flatnonzero(ops.direction > 0)
    rows = rows[pick(calls.kind, ops.call[rows], CallKind.OTHER) == CallKind.COPY]
    call, direction, pageable = ops.call[rows], ops.direction[rows], ops.memory[rows] == Memory.PAGEABLE
    staged = pageable & (direction == Direction.UPLOAD) & (ops.bytes[rows] <= _STAGED_UPLOAD_BYTES)
    asked = calls.scope[call] == Scope.COPY
    blocks: Mask = np.where(staged, asked & (ops.end[rows] <= calls.end[call]), asked | pageable)
    blocks &= (direction == Direction.UPLOAD) | (direction == Direction.DOWNLOAD)
    calls.scope[call] = np.where(blocks, Scope.COPY, Scope.NONE)


def _mark_graph_capture(calls: Calls, launched: Ints) -> None:
    """A launch into a graph that is being captured runs nothing, so no kernel is missing for it."""
    begins, ends = calls.start[calls.effect == Effect.BEGINS_CAPTURE], calls.end[calls.effect == Effect.ENDS_CAPTURE]
    if len(begins):
        captures = Spans.union(begins, np.r_[ends, calls.end.max()][np.searchsorted(ends, begins)])
        captured = captures.overlap(calls.start, calls.start + 1) > 0
        captured[launched[launched >= 0]] = False
        calls.kind[captured & np.isin(calls.kind, (CallKind.LAUNCH, CallKind.COPY, CallKind.MEMSET))] = CallKind.OTHER
