"""Rows as a reader first has them: a column for each name."""

from advisor.core.arrays import Column, Ints, Mask

RawRows = dict[str, Column]


def size(rows: RawRows) -> int:
    return len(next(iter(rows.values())))


def take(rows: RawRows, which: Ints | Mask | slice) -> RawRows:
    return {name: column[which] for name, column in rows.items()}
