"""CUDA calls and GPU operations."""

from collections import defaultdict
from functools import partial

import numpy as np

from advisor.core.arrays import Ints
from advisor.core.groups import group
from advisor.knowledge.model import Knowledge
from advisor.read.gpu_work import copy_names
from advisor.read.kernel_names import demangled, short_name
from advisor.read.meaning import meanings_of, plain_name
from advisor.read.nsight.database import ColumnSpecs, Database
from advisor.read.nsight.rows import by_process, pid_of, stack, timed
from advisor.read.nsight.stacks import call_sites
from advisor.read.nsight.stretches import limit_to_ids
from advisor.read.rows import RawRows, size
from advisor.trace import Configs, Direction, Memory, Names, OpKind, StreamKind, Streams

_CALLS, _KERNELS, _COPIES, _MEMSETS, _GRAPHS, _SYNCS, _EVENTS = (
    f"CUPTI_ACTIVITY_KIND_{name}"
    for name in ("RUNTIME", "KERNEL", "MEMCPY", "MEMSET", "GRAPH_TRACE", "SYNCHRONIZATION", "CUDA_EVENT")
)
_SLOW_LOOKUP_NS = 50_000
_NO_ID = 0xFFFFFFFF
_TIMED = "start NOT NULL"
_MEMSET, _GRAPH = "memset", "CUDA graph"
_NO_KIND = 15  # of copy or of memory
# Old exports have no enum tables, so the codes of copyKind, srcKind and the stream flags stand here.
_DIRECTIONS = {
    **dict.fromkeys((1, 3), Direction.UPLOAD),
    **dict.fromkeys((2, 4), Direction.DOWNLOAD),
    **dict.fromkeys((5, 6, 7, 8), Direction.DEVICE),
    **dict.fromkeys((11, 12, 13), Direction.MIGRATION),
    9: Direction.HOST,
    10: Direction.PEER,
}
_MEMORIES = {0: Memory.PAGEABLE, 1: Memory.PINNED, 4: Memory.MANAGED, 6: Memory.MANAGED}
_STREAM_FLAGS = {1: StreamKind.BLOCKING, 3: StreamKind.LEGACY}


def _decode(codes: Ints, meanings: dict[int, Direction] | dict[int, Memory]) -> Ints:
    return np.array([meanings.get(code, 0) for code in range(16)], np.int8)[np.clip(codes, 0, 15)]


def names_of_other_operations() -> list[str]:
    """Returns the name of a graph, of a memset, and of a copy of each kind."""
    names = Names()
    return [_GRAPH, _MEMSET, *(names[code] for code in copy_names(names)[_decode(np.arange(16), _DIRECTIONS)])]


def read_calls(db: Database, knowledge: Knowledge, names: Names) -> RawRows:
    api = db.query("SELECT id, value FROM StringIds WHERE value GLOB 'cu*' AND length(value) < 60")
    meanings = meanings_of(knowledge, [plain_name(str(name)) for _, name in api])
    lookups = [int(key) for (key, _), meaning in zip(api, meanings, strict=True) if meaning.lookup]
    name = db.first_of(_CALLS, "nameId")
    selection = {
        **timed(db, _CALLS),
        "name": (name, np.int32),
        "correlation": (db.first_of(_CALLS, "correlationId"), np.int64),
    }
    if db.has("CUDA_CALLCHAINS"):
        selection["site"] = (db.first_of(_CALLS, "callchainId", default=-1), np.int64)
    # For IN, SQLite would search a tree at every row, which takes half as long as reading it.
    slow_lookups = "".join(f"WHEN {key} THEN {selection['end'][0]} - start > {_SLOW_LOOKUP_NS} " for key in lookups)
    rows = db.scan(_CALLS, selection, f"CASE {name} {slow_lookups} ELSE 1 END" if lookups else "1")
    rows["name"] = db.names(rows["name"], names, plain_name)
    if "site" in rows:
        rows["site"] = call_sites(db, rows["site"], knowledge, names)
    return rows


def _scan_ops(db: Database, table: str, kind: OpKind, more: ColumnSpecs) -> RawRows:
    device, stream = db.first_of(table, "deviceId"), db.first_of(table, "streamId")
    selection = {
        **timed(db, table, "globalPid"),
        "correlation": (db.first_of(table, "correlationId"), np.int64),
        # Every selected column costs as much as the arithmetic that packs several into one.
        "queue": (f"(({db.first_of(table, 'graphNodeId')} != 0) << 48) + ({device} << 32) + {stream}", np.int64),
    }
    rows = db.scan(table, {**selection, **more}, _TIMED)
    rows["kind"] = np.full(size(rows), kind, np.int8)
    rows["in_graph"] = rows["queue"] >> 48 > 0
    rows["queue"] &= 2**48 - 1
    return rows


def read_ops(db: Database, names: Names) -> tuple[RawRows, Configs]:
    kernels = _scan_kernels(db)
    configs = _configs_of(db, kernels, names)
    copy_columns = {
        name: (db.first_of(_COPIES, name, default=_NO_KIND), np.int8) for name in ("copyKind", "srcKind", "dstKind")
    }
    copies = _scan_ops(db, _COPIES, OpKind.COPY, {"bytes": (db.first_of(_COPIES, "bytes"), np.int64), **copy_columns})
    direction = copies["direction"] = _decode(copies.pop("copyKind"), _DIRECTIONS)
    source, target = copies.pop("srcKind"), copies.pop("dstKind")
    host_side = np.select([direction == Direction.UPLOAD, direction == Direction.DOWNLOAD], [source, target], _NO_KIND)
    copies["memory"] = _decode(host_side, _MEMORIES)
    copies["name"] = copy_names(names)[direction]
    memsets = _scan_ops(db, _MEMSETS, OpKind.MEMSET, {"bytes": (db.first_of(_MEMSETS, "bytes"), np.int64)})
    graphs = _scan_ops(db, _GRAPHS, OpKind.GRAPH, {})
    for rows, name in ((memsets, _MEMSET), (graphs, _GRAPH)):
        rows["name"] = np.full(size(rows), names.code(name), np.int32)
    for rows in (copies, memsets, graphs):
        rows["config"] = np.full(size(rows), -1, np.int32)
    return stack([kernels, copies, memsets, graphs]), configs


def _scan_kernels(db: Database) -> RawRows:
    column = partial(db.first_of, _KERNELS)
    blocks, threads = ("*".join(column(shape + axis, default=1) for axis in "XYZ") for shape in ("grid", "block"))
    shared = f"({column('staticSharedMemory')} + {column('dynamicSharedMemory')})"
    selection = {
        "names": f"{column('demangledName', 'shortName')} << 32 | {column('shortName', 'demangledName')}",
        "blocks": f"({blocks} << 16) + {column('gridZ', default=1)}" if db.has(_KERNELS, "gridX") else "0",
        "resources": f"({shared} << 32) + ({column('registersPerThread')} << 16) + {threads}",
    }
    return _scan_ops(db, _KERNELS, OpKind.KERNEL, {name: (sql, np.int64) for name, sql in selection.items()})


def _configs_of(db: Database, rows: RawRows, names: Names) -> Configs:
    """In the kernels' `rows`, `config` and `name` replace the columns about the launch."""
    keys = [rows.pop("names"), rows.pop("blocks"), rows.pop("resources"), rows["queue"] >> 32]
    rows["config"], firsts = group(*keys)
    name_ids, grid, resources, device = (key[firsts] for key in keys)
    row_ids = db.row_ids(_KERNELS, _TIMED, size(rows))[firsts]
    same_name, examples = group(name_ids)
    mangled = db.at_rows(_KERNELS, db.first_of(_KERNELS, "mangledName"), row_ids[examples].tolist())
    has_mangled = db.has(_KERNELS, "mangledName")
    full_name = names.map(db.names(name_ids >> 32, names), lambda text: names.code(demangled(text)))
    name = db.names(name_ids & _NO_ID, names)
    # Old exports cut a long short name, and a filter for ncu needs all of it.
    is_unfit = names.map(name, lambda text: "..." in text or text.startswith(("_Z", "enable_if")), bool)
    name[is_unfit] = names.map(full_name[is_unfit], lambda text: names.code(short_name(text)))
    configs = Configs(
        name=name,
        full_name=full_name,
        mangled_name=db.names(np.array(mangled, np.int64), names)[same_name] * has_mangled,
        device=device,
        blocks=grid >> 16,
        threads=resources & 0xFFFF,
        registers=resources >> 16 & 0xFFFF,
        shared_bytes=resources >> 32,
        grid_z=grid & 0xFFFF,
    )
    rows["name"] = configs.name[rows["config"]]
    return configs


def read_wait_targets(db: Database, correlation_ids: Ints) -> RawRows:
    """Returns the stream and the event that each sync, event record or stream wait among these calls names."""
    limit_to_ids(db, _EVENTS, "correlationId", correlation_ids)
    # Handles of events are reused, so the id of the single use is better where there is one.
    key = "eventSyncId" if db.has(_EVENTS, "eventSyncId") and db.has(_SYNCS, "eventSyncId") else "eventId"
    columns = {
        "owner": "globalPid",
        "correlation": "correlationId",
        "device": "deviceId",
        "stream": "streamId",
        "event": key,
    }
    rows = stack(
        [
            db.scan(
                table,
                {name: (db.first_of(table, column, default=_NO_ID), np.int64) for name, column in columns.items()},
            )
            for table in (_SYNCS, _EVENTS)
        ]
    )
    rows["queue"] = rows.pop("device") << 32 | rows.pop("stream")
    return rows


def mark_stream_kinds(db: Database, process: int, streams: Streams) -> None:
    where = f"processId = {pid_of(process)}"
    for table, column in (("TARGET_INFO_CUDA_STREAM", "flag"), ("TARGET_INFO_CUDA_NULL_STREAM", "")):
        for number, flag in db.rows(table, "streamId", column, where=where) if db.has(table, "processId") else []:
            streams.kind[streams.number == number] = _STREAM_FLAGS.get(flag, 0) if column else StreamKind.LEGACY


def split_ops(rows: RawRows, callers: list[int]) -> defaultdict[int, RawRows]:
    """Old and trimmed exports may not say whose an operation is. With one caller it is clear."""
    if len(callers) == 1 and not rows["owner"].all():
        rows["owner"][rows["owner"] == 0] = callers[0] << 24
    return by_process(rows)
