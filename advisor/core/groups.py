"""Rows that share a key: their numbers, totals, medians and order."""

from collections.abc import Sequence

import numpy as np

from advisor.core.arrays import Column, Ints, gather, order_by, pick, sparse_zeros
from advisor.core.arrow import to_arrow, to_numpy
from advisor.core.pieces import PIECE

_FEW_KEYS, _ROWS_PER_SLOT, _QUICKER_WITHOUT_ARROW = 6, 2, 200


def _numbered(key: Column) -> Ints:
    if len(key) <= _QUICKER_WITHOUT_ARROW and key.dtype.kind != "f":
        numbers: dict[int, int] = {}
        return np.array([numbers.setdefault(value, len(numbers)) for value in key.tolist()], np.int32)
    return to_numpy(to_arrow(key).dictionary_encode().indices)


def _packed(keys: Sequence[Column]) -> Column:
    """One number for each combination of keys. A key whose values lie too far apart to fit is numbered first."""
    packed, size = np.zeros(len(keys[0]), np.int64), 1
    for key in keys if len(packed) else ():
        least, most = int(key.min()), int(key.max())
        if most - least >= 2**31:
            key = _numbered(key)
            least, most = 0, int(key.max())
        width = most - least + 1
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
            number_of[piece[new[::-1]]] = new[::-1]  # The last assignment to a slot stands, which leaves the first row.
            new = new[number_of.take(piece[new]) == new]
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
    parts = np.split(order, np.flatnonzero(np.diff(gather(key, order))) + 1)
    return {int(key[rows[0]]): rows for rows in parts if len(rows)}


def total_by(key: Ints, values: Column, size: int) -> Ints:
    totals = sparse_zeros(size, np.int64)
    np.add.at(totals, key, values.astype(np.int64, copy=False))
    return totals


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


def previous_by(key: Ints) -> Ints:
    """The previous row with the same key, or -1. Only the first row of each run of one key needs a search."""
    previous = np.arange(-1, len(key) - 1, dtype=np.int32)
    if len(firsts := np.flatnonzero(key[1:] != key[:-1]) + 1):
        firsts, lasts = np.r_[0, firsts], np.r_[firsts, len(key)] - 1
        order = order_by(key[firsts])
        firsts, lasts = firsts[order], lasts[order]
        previous[firsts] = np.r_[-1, np.where(key[firsts[1:]] == key[firsts[:-1]], lasts[:-1], -1)]
    return previous
