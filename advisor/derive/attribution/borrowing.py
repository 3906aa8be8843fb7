"""Finds the operator of a kernel that was recorded without one, at a launch of the same kernel that has one.

Operators are missing from the steps after those that `advisor record` has marked, and from all kernels in a graph.
"""

from dataclasses import dataclass

import numpy as np

from advisor.core.arrays import Ints, Mask, pick
from advisor.core.groups import group
from advisor.derive.attribution.code import CodeIndex
from advisor.derive.attribution.ranges import RangeIndex
from advisor.trace import Names, Ops, Trace

_NEIGHBOURS = (3, 1, 0)  # on each side, from the surest match on


@dataclass
class Borrowed:
    rows: Ints  # of the operations that borrow
    lenders: Ints  # for each, an operation of `source`
    source: Trace
    code: CodeIndex  # of `source`
    names: Names  # of the borrowers

    def translated(self, codes: Ints) -> Ints:
        """Texts of `source` as codes of the borrowers' trace."""
        return codes if self.names is self.source.names else self.source.names.map(codes, self.names.code)

    @property
    def operators(self) -> Ints:
        """The innermost ones, as rows of the source's ranges."""
        return self.code.launcher_of(self.source.ops.take(self.lenders))


def borrow_operators(trace: Trace, code: CodeIndex, ops: Ops) -> Borrowed:
    """For `ops`, from the eager trace if the user gave one, and otherwise from the trace's other operations."""
    source = trace.eager or trace
    its_code = CodeIndex(source, RangeIndex(source)) if trace.eager else code
    lender = np.full(len(ops), -1)
    if len(its_code.operators.rows) and (lacking := code.launcher_of(ops) < 0).any():
        operator = its_code.launcher_of(source.ops)
        # Launches that match must agree on what they do, or the match says nothing.
        deed = group(its_code.label_of(operator), its_code.operand(source.operands.shapes, operator))[0]
        # ROCm records no grid for the kernels in a graph.
        with_grids = bool(pick(trace.configs.blocks, ops.config[lacking], 1).all())
        own, theirs = (
            _identities(one, some, trace.names, with_grids) for one, some in ((trace, ops), (source, source.ops))
        )
        for reach in _NEIGHBOURS if with_grids else _NEIGHBOURS[:-1]:
            key = group(np.r_[_with_neighbours(own, reach), _with_neighbours(theirs, reach)])[0]
            found = _unanimous(key[len(ops) :], deed, operator >= 0, int(key.max()) + 1)[key[: len(ops)]]
            lender = np.where(lacking & (lender < 0), found, lender)
    rows = np.flatnonzero(lender >= 0)
    return Borrowed(rows, lender[rows], source, its_code, trace.names)


def _identities(trace: Trace, ops: Ops, names: Names, with_grids: bool) -> Ints:
    name = trace.names.map(trace.configs.full_name_or(ops.config, ops.name), names.code).astype(np.int64)
    identity: Ints = name + (pick(trace.configs.blocks, ops.config, 0).astype(np.int64) * with_grids << 24)
    return identity


def _with_neighbours(identity: Ints, reach: int) -> Ints:
    """A hash. Library kernels have one grid for many shapes, and only what lies around them tells those apart."""
    padded, key = np.pad(identity, reach), np.zeros(len(identity), np.int64)
    for shift in range(2 * reach + 1):
        key = key * 1_000_003 + padded[shift : shift + len(identity)]
    return key


def _unanimous(key: Ints, deed: Ints, lends: Mask, keys: int) -> Ints:
    """For each key, the last row that lends, if all of those have one deed; otherwise -1."""
    rows, lender = np.flatnonzero(lends), np.full(keys, -1)
    lender[key[rows]] = rows
    lender[key[rows][deed[rows] != deed[lender[key[rows]]]]] = -1
    return lender
