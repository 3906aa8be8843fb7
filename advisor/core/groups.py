"""Rows that share a key: their numbers, totals, medians and order."""

import numpy as np

from advisor.core.arrays import Column, Ints, pick
from advisor.core.arrow import to_arrow, to_numpy


def _numbered(key: Column) -> Ints:
    return to_numpy(to_arrow(key).dictionary_encode().indices)


def group(*keys: Column) -> tuple[Ints, Ints]:
    """A number for each distinct combination of keys, in order of appearance, and the first row of each."""
    numbers = _numbered(keys[0])
    for key in keys[1:]:
        numbers = _numbered(numbers.astype(np.int64) << 32 | _numbered(key))
    highest = np.maximum.accumulate(numbers)
    return numbers, np.searchsorted(highest, np.arange(highest.max(initial=-1) + 1, dtype=np.int32))


def rows_by(key: Ints) -> dict[int, Ints]:
    """The rows of each value of `key`, in their order."""
    order = np.argsort(key, kind="stable").astype(np.int32)
    parts = np.split(order, np.flatnonzero(np.diff(key[order])) + 1)
    return {int(key[rows[0]]): rows for rows in parts if len(rows)}


def total_by(key: Ints, values: Column, size: int) -> Ints:
    totals = np.zeros(size, np.int64)
    np.add.at(totals, key, values.astype(np.int64, copy=False))
    return totals


def median_by(key: Ints, values: Ints, size: int) -> Ints:
    """The lower median of each key's values; 0 for a key with none."""
    counts = np.bincount(key, minlength=size)
    middle = np.cumsum(counts) - counts + (counts - 1) // 2
    by_value = np.argsort(values)
    return pick(values[by_value[np.argsort(key[by_value], kind="stable")]], np.where(counts > 0, middle, -1), 0)


def largest_by(key: Ints, values: Column, size: int) -> Ints:
    """The row with the largest value for each key; -1 for a key with none."""
    order = np.argsort(-values, kind="stable")[::-1]
    rows = np.full(size, -1)
    rows[key[order]] = order
    return rows


def previous_by(key: Ints) -> Ints:
    """The previous row with the same key, or -1."""
    previous = np.full(len(key), -1, np.int32)
    for rows in rows_by(key).values():
        previous[rows[1:]] = rows[:-1]
    return previous
