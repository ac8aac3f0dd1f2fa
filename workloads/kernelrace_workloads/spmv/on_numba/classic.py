"""The four classic formats. Each kernel writes the rows of y from `first` to `last`.

Indices are made unsigned before use, which spares Numba's test for a negative one.
"""

from typing import Any

import numpy as np
from numba import prange, uint32, uintp

from kernelrace_backends.numba.jit import jit, leaf, summing
from kernelrace_workloads.arrays import Floats, Ints

ELL_BLOCK = 1024  # rows whose sums stay in the first-level cache while each position is added to them


@summing
def csr(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    starts, columns, values = matrix
    for row in range(uintp(first), uintp(last)):
        total = y.dtype.type(0)
        for entry in range(uintp(starts[row]), uintp(starts[row + uintp(1)])):
            total += values[entry] * x[uint32(columns[entry])]
        y[row] = total


@summing
def _add_coo(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    """A row's sum stays in a register until the row changes."""
    rows, columns, values = matrix
    row, total = uint32(first), y.dtype.type(0)
    for entry in range(uintp(np.searchsorted(rows, first)), uintp(np.searchsorted(rows, last))):
        if uint32(rows[entry]) != row:
            y[row] += total
            row, total = uint32(rows[entry]), y.dtype.type(0)
        total += values[entry] * x[uint32(columns[entry])]
    if first < last:
        y[row] += total


@summing
def ell(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    """Vectorised across rows."""
    lengths, columns, values = matrix
    zero = y.dtype.type(0)
    for block in range(first, last, ELL_BLOCK):
        end = min(block + ELL_BLOCK, last)
        y[block:end] = zero
        for position in range(uintp(len(values))):
            for row in range(uintp(block), uintp(end)):
                term = values[position, row] * x[uint32(columns[position, row])]
                y[row] += term if position < uint32(lengths[row]) else zero


@leaf
def coo(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    y[first:last] = 0
    _add_coo(first, last, matrix, x, y)


@leaf
def hyb(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    ell(first, last, matrix[:3], x, y)
    _add_coo(first, last, matrix[3:], x, y)


@jit(parallel=True)
def csr_threaded(cuts: Ints, matrix: Any, x: Floats, y: Floats) -> None:
    for part in prange(len(cuts) - 1):
        csr(cuts[part], cuts[part + 1], matrix, x, y)


@jit(parallel=True)
def coo_threaded(cuts: Ints, matrix: Any, x: Floats, y: Floats) -> None:
    for part in prange(len(cuts) - 1):
        coo(cuts[part], cuts[part + 1], matrix, x, y)


@jit(parallel=True)
def ell_threaded(cuts: Ints, matrix: Any, x: Floats, y: Floats) -> None:
    for part in prange(len(cuts) - 1):
        ell(cuts[part], cuts[part + 1], matrix, x, y)


@jit(parallel=True)
def hyb_threaded(cuts: Ints, matrix: Any, x: Floats, y: Floats) -> None:
    for part in prange(len(cuts) - 1):
        hyb(cuts[part], cuts[part + 1], matrix, x, y)
