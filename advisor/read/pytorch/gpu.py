"""The GPU's side of a trace: operations, their launch parameters, and the GPUs."""

import re

import numpy as np
from msgspec.structs import replace

from advisor.core.arrays import Ints, find, pick
from advisor.core.groups import group
from advisor.read.gpu_work import copy_names
from advisor.read.kernel_names import demangled, short_name
from advisor.read.pytorch.columns import EventColumns
from advisor.read.pytorch.schema import Device, Header
from advisor.read.rows import RawRows, take
from advisor.trace import Calls, Configs, Direction, Gpu, Memory, Names, OpKind

_DIRECTIONS = {
    **dict.fromkeys(("HtoD", "HtoA"), Direction.UPLOAD),
    **dict.fromkeys(("DtoH", "AtoH"), Direction.DOWNLOAD),
    **dict.fromkeys(("DtoD", "DtoA", "AtoD", "AtoA"), Direction.DEVICE),
    "HtoH": Direction.HOST,
    "PtoP": Direction.PEER,
}
_DIRECTION_OF_HIP_KIND = {1: Direction.UPLOAD, 2: Direction.DOWNLOAD}
_MEMORIES = {"Pageable": Memory.PAGEABLE, "Pinned": Memory.PINNED, "Managed": Memory.MANAGED}
_GRID_IN_THREADS = "hipExtModuleLaunchKernel"
_FEWEST_THREADS_OF_AN_SM = 1024


def _kind_and_copy(category: str, name: str) -> tuple[OpKind, Direction, Memory]:
    if category.lower() == "kernel":
        return OpKind.KERNEL, Direction.NONE, Memory.NONE
    if "memset" in category.lower():
        return OpKind.MEMSET, Direction.NONE, Memory.NONE
    words = re.findall(r"\w+", name)
    direction = next((_DIRECTIONS[word] for word in words if word in _DIRECTIONS), Direction.NONE)
    memory = next((_MEMORIES[word] for word in words if word in _MEMORIES), Memory.NONE)
    return OpKind.COPY, direction, memory if direction in (Direction.UPLOAD, Direction.DOWNLOAD) else Memory.NONE


def queues_of(device: Ints, stream: Ints) -> Ints:
    return np.clip(device, 0, 0xFFFF) << 32 | stream & 0xFFFFFFFF


def operation_rows(
    events: EventColumns, rows: RawRows, calls: Calls, call_rows: RawRows, names: Names
) -> tuple[RawRows, Configs]:
    """The rows as `gpu_work` takes them."""
    rows = take(rows, rows["start"] > 0)  # CUPTI writes 0 for a time that it could not collect.
    what, call = rows.pop("what"), find(call_rows["correlation"], rows["correlation"])
    described = [
        (*_kind_and_copy(category, name), names.code(demangled(name)), *rest)
        for category, name, *rest in events.operations
    ]
    kind, direction, memory, full_name, _, blocks, threads, registers, shared, grid_z = (
        np.array(described, np.int64).reshape(-1, 10)[what].T
    )
    grid, block, size, hip_kind = np.array([*events.launches, (0, 0, 0, -1)])[pick(call_rows["launch"], call, -1)].T
    grid = np.where(pick(calls.name, call, 0) == names.code(_GRID_IN_THREADS), -(-grid // np.maximum(block, 1)), grid)
    in_graph = names.map(pick(calls.name, call, 0), lambda name: "GraphLaunch" in name, bool)
    blocks, threads = (np.where((own > 0) | in_graph, own, asked) for own, asked in ((blocks, grid), (threads, block)))
    for number, told in _DIRECTION_OF_HIP_KIND.items():
        direction[(kind == OpKind.COPY) & (hip_kind == number)] = told
    kernels = np.flatnonzero(kind == OpKind.KERNEL)
    shape = [
        column[kernels]
        for column in (full_name, np.clip(rows["device"], 0, 0xFFFF), blocks, threads, registers, shared, grid_z)
    ]
    config = np.full(len(kind), -1, np.int32)
    config[kernels], firsts = group(*shape)
    full, *rest = (column[firsts] for column in shape)
    configs = Configs(names.map(full, lambda text: names.code(short_name(text))), full, np.zeros_like(full), *rest)
    other_name = np.where(kind == OpKind.MEMSET, names.code("memset"), copy_names(names)[direction])
    return {
        **rows,
        "queue": queues_of(rows.pop("device"), rows.pop("stream")),
        "kind": kind.astype(np.int8),
        "name": np.where(config >= 0, pick(configs.name, config, 0), other_name).astype(np.int32),
        "config": config,
        "bytes": np.where(rows["bytes"] > 0, rows["bytes"], size * (config < 0)),
        "direction": direction.astype(np.int8),
        "memory": memory.astype(np.int8),
        "in_graph": in_graph,
    }, configs


def gpu_of(header: Header, ordinal: int) -> Gpu:
    """ROCm numbers the GPUs in another way than its list of them does, but a machine's GPUs are alike."""
    listed = header.devices or header.old_devices or [Device()]
    device = next((device for device in listed if device.id == ordinal), listed[0])
    if not device.sms and device.threads_per_sm < _FEWEST_THREADS_OF_AN_SM:
        # PyTorch's exporter in Python writes the number of SMs under that key.
        device = replace(device, sms=device.threads_per_sm, threads_per_sm=0)
    return Gpu(
        ordinal,
        card=str(ordinal),
        name=device.name,
        uuid=device.uuid * (device.id == ordinal),
        in_the_machine=len(header.devices or header.old_devices),
        sms=device.sms,
        warps_per_sm=device.threads_per_sm // max(device.warp_size, 1),
        registers_per_sm=device.registers_per_sm,
        shared_bytes_per_sm=device.shared_bytes_per_sm,
        memory_bytes=device.memory_bytes,
        generation=device.major + device.minor / 10,
    )
