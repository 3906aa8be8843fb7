"""Tables as columns, and look-ups and searches in them."""

import mmap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from advisor.core.pieces import PIECE, piecewise

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = NDArray[Any]

NEVER = -(2**61)
"""A time before every event, far enough from the integer limit to add to."""
_SLOTS_PER_LOOKUP, _FEW_PAIRS = 16, 4096
_WORTH_A_MAPPING, _WORTH_A_MERGE = 1 << 16, 4096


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
        if (missing := rows < 0).any():
            np.putmask(picked, missing, default)
        return picked

    return piecewise(pick_piece, rows)


def places(ordered: Ints, wanted: Ints, side: Literal["left", "right"] = "left") -> Ints:
    """`np.searchsorted`, but quicker for many values that are close to their neighbours."""

    def search(piece: Ints) -> Ints:
        low, high = ordered.searchsorted(np.array([piece.min(), piece.max()]), side)
        near = ordered[low:high]
        if _WORTH_A_MERGE <= len(near) <= 2 * len(piece) <= 8 * len(near) and is_sorted(piece):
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


def running_total(values: Column) -> Ints:
    """The sum of the rows before each one, and then that of all."""
    totals = np.zeros(len(values) + 1, np.int64)
    totals[1:] = values
    return np.cumsum(totals, out=totals)


def running_argmax(values: Ints) -> Ints:
    rows = np.arange(len(values), dtype=np.int32)
    return rows if is_sorted(values) else np.maximum.accumulate(rows * (values == np.maximum.accumulate(values)))


def last_before(rows: Ints, limits: Ints) -> Ints:
    """The largest of the sorted `rows` below each limit, or -1."""
    return pick(rows, places(rows, limits) - 1, -1)
