"""Column helpers. They move data between numpy and Arrow by buffer, as the usual calls import pandas."""

import mmap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from advisor.core.pieces import PIECE, piecewise

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = NDArray[Any]

NEVER = -(2**61)
"""A time before every event, far enough from the integer limit to add to."""
_SLOTS_PER_LOOKUP, _FEW_KEYS, _FEW_PAIRS = 16, 6, 4096
_ROWS_PER_SLOT = 2
_WORTH_A_MAPPING, _QUICKER_WITHOUT_ARROW = 1 << 16, 200


@dataclass
class Columns:
    """A table held as one array per field."""

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.__dataclass_fields__))))

    def take(self, rows: Ints | Mask | slice) -> Self:
        if not isinstance(rows, slice) and len(rows) > PIECE:  # Each column would convert them anew.
            rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows.astype(np.intp, copy=False)
        return type(self)(*[getattr(self, name)[rows] for name in self.__dataclass_fields__])

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> Self:
        return cls(*np.array(list(rows), np.int64).reshape(-1, len(fields(cls))).T)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def sparse_zeros(count: int, dtype: type) -> Column:
    """Zeros that take memory only where they are overwritten. `np.zeros` may clear, and so occupy, all of it."""
    if count < _WORTH_A_MAPPING:
        return np.zeros(count, dtype)
    return np.frombuffer(mmap.mmap(-1, count * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY), dtype)


def gather(values: Column, rows: Ints | slice) -> Column:
    """`values[rows]` for row numbers, not a mask. It is quicker for many rows."""
    return values[rows] if isinstance(rows, slice) else piecewise(np.ascontiguousarray(values).take, rows)


def pick(values: Column, rows: Ints, default: float) -> Column:
    """`values[rows]`, with `default` where a row is -1."""
    if not len(values):
        return np.full(len(rows), default, values.dtype)
    values = np.ascontiguousarray(values)  # or else `take` copies them for each piece

    def pick_piece(rows: Ints) -> Column:
        picked = values.take(rows)
        np.putmask(picked, rows < 0, default)
        return picked

    return piecewise(pick_piece, rows)


def places(ordered: Ints, wanted: Ints, side: Literal["left", "right"] = "left") -> Ints:
    """`np.searchsorted`, but quicker for many values that are close to their neighbours."""

    def search(piece: Ints) -> Ints:
        low, high = ordered.searchsorted(np.array([piece.min(), piece.max()]), side)
        near = ordered[low:high]
        if _FEW_PAIRS <= len(near) <= 2 * len(piece) <= 8 * len(near) and is_sorted(piece):
            found = _merged_places(near, piece, side)
        else:
            found = near.searchsorted(piece, side)
        found += low
        return found

    return piecewise(search, wanted) if len(wanted) else np.empty(0, np.int64)


def _merged_places(ordered: Ints, wanted: Ints, side: Literal["left", "right"]) -> Ints:
    """A stable sort merges two sorted runs in one pass, which takes half as long as a search for each value."""
    if side == "left":
        is_wanted = np.concatenate([wanted, ordered]).argsort(kind="stable") < len(wanted)
    else:
        is_wanted = np.concatenate([ordered, wanted]).argsort(kind="stable") >= len(ordered)
    return np.flatnonzero(is_wanted) - np.arange(len(wanted))


def is_one_of(codes: Ints, *wanted: int) -> Mask:
    """`np.isin` for a few small codes, and far quicker."""
    found = np.zeros(len(codes), bool)
    for code in wanted:
        found |= codes == int(code)
    return found


def marked(rows: Ints, count: int) -> Mask:
    """True at each of the `rows` but -1."""
    marks = np.zeros(count + 1, bool)
    marks[rows.astype(np.intp, copy=False)] = True
    return marks[:-1]


def is_sorted(values: Column) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def _is_mostly_sorted(values: Column) -> bool:
    return bool(np.count_nonzero(values[1:] < values[:-1]) < len(values) // 8)


def order_by(values: Column) -> Ints:
    """A stable sort order. Small keys sort by radix, and runs that are in order cost little."""
    if len(values) and values.dtype.kind == "i" and values.min() >= -(2**15) and values.max() < 2**15:
        values = values.astype(np.int16)
    return np.argsort(values, kind="stable")


def sort_order(primary: Ints, *ties: Ints) -> Ints | slice:
    """An order that does not depend on the order of the rows; a slice if they are in it already."""
    if (primary[1:] > primary[:-1]).all():
        return slice(None)
    order = np.argsort(primary, kind="stable" if _is_mostly_sorted(primary) else "quicksort")
    equal = np.diff(primary[order]) == 0
    tied = np.flatnonzero(np.r_[equal, False] | np.r_[False, equal])
    rows = order[tied]
    order[tied] = rows[np.lexsort([key[rows] for key in (*reversed(ties), primary)])]
    return order


def count_up_to(marks: Ints, times: Ints) -> Ints:
    """How many of the sorted `marks` are at or before each time. Many sorted times need no search."""
    if len(times) < 8 * len(marks) or not is_sorted(times):
        return places(marks, times, "right")
    lengths = np.diff(np.searchsorted(times, marks), prepend=0, append=len(times))
    return np.repeat(np.arange(len(marks) + 1, dtype=np.int32), lengths)


def find(keys: Ints, wanted: Ints) -> Ints:
    """The first row of `keys` that holds each wanted value, or -1."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), -1, np.int32)
    if len(keys) * len(wanted) <= _FEW_PAIRS:
        equal = wanted[:, None] == keys
        return np.where(equal.any(axis=1), equal.argmax(axis=1), -1).astype(np.int32)
    if (in_order := is_sorted(keys)) and (keys[0] > wanted.max() or keys[-1] < wanted.min()):
        return np.full(len(wanted), -1, np.int32)
    searches_jump = not (in_order and _is_mostly_sorted(wanted))
    if searches_jump and int(keys.max()) - int(keys.min()) < _SLOTS_PER_LOOKUP * len(wanted):
        return _look_up(keys, wanted)
    order = None if in_order else order_by(keys)
    ordered = keys if order is None else keys[order]

    def search(piece: Ints) -> Ints:
        place = np.minimum(places(ordered, piece), len(keys) - 1)
        return np.where(ordered[place] == piece, place if order is None else order[place], -1).astype(np.int32)

    return piecewise(search, wanted)


def _look_up(keys: Ints, wanted: Ints) -> Ints:
    """Ids that lie close together index a table, which is quicker than searches that jump about."""
    low, high = np.int64(keys.min()), np.int64(keys.max())
    first = np.full(high - low + 1, -1, np.int32)
    first[keys[::-1] - low] = np.arange(len(keys), dtype=np.int32)[::-1]  # The last assignment to a slot stands.
    return piecewise(lambda ids: pick(first, np.where((ids >= low) & (ids <= high), ids - low, -1), -1), wanted)


def _numbered(key: Column) -> Ints:
    if len(key) <= _QUICKER_WITHOUT_ARROW and key.dtype.kind != "f":
        numbers: dict[int, int] = {}
        return np.array([numbers.setdefault(value, len(numbers)) for value in key.tolist()], np.int32)
    return to_numpy(to_arrow(key).dictionary_encode().indices)


def _packed(keys: Sequence[Column]) -> Column:
    """One number for each combination of keys. A key whose values lie too far apart to fit is numbered first."""
    packed, size = np.zeros(len(keys[0]), np.int64), 1
    for key in keys if len(packed) else ():
        if int(key.max()) - int(key.min()) >= 2**31:
            key = _numbered(key)
        least, width = int(key.min()), int(key.max()) - int(key.min()) + 1
        if size * width >= 2**63:
            packed = _numbered(packed).astype(np.int64)
            size = int(packed.max()) + 1
        packed *= width
        packed -= least
        packed += key
        size *= width
    return packed


def _group_by_table(key: Ints) -> tuple[Ints, Ints]:
    """Small keys index a table, which is quicker than hashing. Few pieces hold a new one."""
    number_of, numbers, firsts = (
        np.full(int(key.max()) + 1, -1, np.int32),
        np.empty(len(key), np.int32),
        np.empty(0, np.int64),
    )
    for first in range(0, len(key), PIECE):
        piece = key[first : first + PIECE]
        if len(new := np.flatnonzero((known := number_of.take(piece)) < 0)):
            new = np.sort(new[np.unique(piece[new], return_index=True)[1]])
            number_of[piece[new]] = np.arange(len(new)) + len(firsts)
            known, firsts = number_of.take(piece), np.r_[firsts, new + first]
        numbers[first : first + PIECE] = known
    return numbers, firsts


def group(*keys: Column) -> tuple[Ints, Ints]:
    """A number for each distinct combination of keys, in order of appearance, and the first row of each."""
    key = _packed(keys) if len(keys) > 1 else keys[0]
    if len(key) > PIECE and key.dtype.kind == "i" and key.min() >= 0 and key.max() < len(key) // _ROWS_PER_SLOT:
        return _group_by_table(key)
    numbers = _numbered(key)
    highest = np.maximum.accumulate(numbers)
    return numbers, np.searchsorted(highest, np.arange(highest[-1] + 1 if len(numbers) else 0, dtype=np.int32))


def rows_by(key: Ints) -> dict[int, Ints]:
    """The rows of each value of `key`, in their order."""
    low, high = (int(key.min()), int(key.max())) if len(key) else (0, -1)
    if low == high:
        return {low: np.arange(len(key), dtype=np.int32)}
    if high - low < _FEW_KEYS:
        found = ((value, np.flatnonzero(key == value).astype(np.int32)) for value in range(low, high + 1))
        return {value: rows for value, rows in found if len(rows)}
    order = order_by(key).astype(np.int32)
    parts = np.split(order, np.flatnonzero(np.diff(key[order])) + 1)
    return {int(key[rows[0]]): rows for rows in parts if len(rows)}


def total_by(key: Ints, values: Column, size: int) -> Ints:
    totals = sparse_zeros(size, np.int64)
    np.add.at(totals, key, values.astype(np.int64, copy=False))
    return totals


def running_total(values: Column) -> Ints:
    """The sum of the rows before each one, and then that of all."""
    totals = np.zeros(len(values) + 1, np.int64)
    totals[1:] = values
    return np.cumsum(totals, out=totals)


def median_by(key: Ints, values: Ints, size: int) -> Ints:
    """The lower median of each key's values; 0 for a key with none."""
    counts = np.bincount(key, minlength=size)
    middle = np.cumsum(counts) - counts + (counts - 1) // 2
    by_value = np.argsort(values)
    return pick(values[by_value[order_by(key[by_value])]], np.where(counts > 0, middle, -1), 0)


def largest_by(key: Ints, values: Column, size: int) -> Ints:
    """The row with the largest value for each key; -1 for a key with none."""
    order = np.argsort(-values, kind="stable")[::-1]
    rows = np.full(size, -1)
    rows[key[order]] = order
    return rows


def running_argmax(values: Ints) -> Ints:
    rows = np.arange(len(values), dtype=np.int32)
    return rows if is_sorted(values) else np.maximum.accumulate(rows * (values == np.maximum.accumulate(values)))


def last_before(rows: Ints, limits: Ints) -> Ints:
    """The largest of the sorted `rows` below each limit, or -1."""
    return pick(rows, places(rows, limits) - 1, -1)


def previous_by(key: Ints) -> Ints:
    """The previous row with the same key, or -1. Only the first row of each run of one key needs a search."""
    previous = np.arange(-1, len(key) - 1, dtype=np.int32)
    if len(firsts := np.flatnonzero(key[1:] != key[:-1]) + 1):
        firsts, lasts = np.r_[0, firsts], np.r_[firsts, len(key)] - 1
        order = order_by(key[firsts])
        firsts, lasts = firsts[order], lasts[order]
        previous[firsts] = np.r_[-1, np.where(key[firsts[1:]] == key[firsts[:-1]], lasts[:-1], -1)]
    return previous


def to_arrow(values: Column, valid: Mask | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def texts_to_arrow(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def to_numpy(array: pa.Array) -> Column:
    """A read-only view of an Arrow array of numbers. What stands at a null is undefined."""
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def present(array: pa.Array) -> Mask:
    if not array.null_count:
        return np.ones(len(array), bool)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].astype(bool)
