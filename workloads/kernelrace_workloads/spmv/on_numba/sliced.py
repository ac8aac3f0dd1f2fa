"""Sliced ELL with sorted rows (SELL-C-sigma), the layout of `auto`.

CSR mispredicts the end of nearly every row, and reads four index bytes an entry. Here LANES rows of about one
length make a slice, one row to a vector lane, so that a loop ends once for all of them and nothing is summed
across lanes. Columns are 16-bit offsets from a base wherever every slice allows it. A row far longer than its
neighbours would pad them, so it gets a slice of its own and is dealt across the lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange, uint32, uintp
from scipy.sparse import csr_array

from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.simd import aligned_empty, fma, gather, load, splat, store
from kernelrace_workloads.arrays import Floats, Ints

LANES = 8
WINDOW = 512  # rows are sorted by length within this many, so that those of a slice still share parts of x
LONG_ROW = 64  # a row of this many entries fills its own slice with little padding


class Sliced(NamedTuple):
    starts: Ints  # each slice's first slot, and last the number of slots
    bases: Ints  # each slice's lowest column
    rows: Ints  # the row of each lane of each slice, or -1. A long row is in its slice's last lane alone
    lengths: Ints  # each row's entries
    offsets: Ints  # [position, lane] in each slice. Padding is a zero at the base
    values: Floats


def build(matrix: csr_array) -> Sliced:
    lengths = np.diff(matrix.indptr)
    starts, bases, rows, span = _plan(matrix.indptr, matrix.indices, lengths)
    offsets = aligned_empty(starts[-1], np.uint16 if span < 1 << 16 else np.uint32)
    layout = Sliced(starts, bases, rows, lengths, offsets, aligned_empty(starts[-1], matrix.dtype))
    _fill(layout, matrix.indptr, matrix.indices, matrix.data)
    return layout


@jit
def _longest_first(lengths: Ints, order: Ints) -> None:
    """A stable counting sort, with all long rows counted as one length."""
    places = np.zeros(LONG_ROW + 2, np.int64)
    for length in lengths:
        places[LONG_ROW - min(length, LONG_ROW) + 1] += 1
    for key in range(LONG_ROW):
        places[key + 1] += places[key]
    for row, length in enumerate(lengths):
        key = LONG_ROW - min(length, LONG_ROW)
        order[places[key]] = row
        places[key] += 1


@jit
def _plan(row_starts: Ints, columns: Ints, lengths: Ints) -> tuple[Ints, Ints, Ints, int]:
    """Deal the rows to slices. Also returns the furthest that a column lies from its slice's base."""
    most = len(lengths) // LANES + len(lengths) // WINDOW + 1 + row_starts[-1] // LONG_ROW
    starts, bases = np.zeros(most + 1, np.int64), np.zeros(most, np.int32)
    rows, order = np.full(most * LANES, -1, np.int32), np.empty(WINDOW, np.int64)
    slices = span = 0
    for window in range(0, len(lengths), WINDOW):
        size, taken = min(WINDOW, len(lengths) - window), 0
        _longest_first(lengths[window : window + size], order)
        while taken < size:
            longest = lengths[window + order[taken]]
            alone = longest >= LONG_ROW
            count = 1 if alone else min(LANES, size - taken)
            low, high = np.iinfo(np.int32).max, 0
            for lane in range(count):
                row = window + order[taken + lane]
                rows[slices * LANES + (LANES - 1 if alone else lane)] = row
                if lengths[row]:
                    low, high = (
                        min(low, columns[row_starts[row]]),
                        max(high, columns[row_starts[row + 1] - 1]),
                    )
            bases[slices], span = min(low, high), max(span, high - low)
            starts[slices + 1] = starts[slices] + LANES * (-(-longest // LANES) if alone else longest)
            slices, taken = slices + 1, taken + count
    return starts[: slices + 1], bases[:slices], rows[: slices * LANES], span


@inline
def _is_alone(rows: Ints, number: int) -> bool:
    return rows[number * LANES] < 0


@leaf
def _fill(layout: Sliced, row_starts: Ints, columns: Ints, values: Floats) -> None:
    starts, bases, rows, lengths, offsets, slots = layout
    for number, base in enumerate(bases):
        offsets[starts[number] : starts[number + 1]] = 0
        slots[starts[number] : starts[number + 1]] = 0
        for lane in range(LANES):
            row = rows[number * LANES + lane]
            if row >= 0:
                slot, step = (starts[number], 1) if _is_alone(rows, number) else (starts[number] + lane, LANES)
                for entry in range(row_starts[row], row_starts[row] + lengths[row]):
                    offsets[slot], slots[slot] = columns[entry] - base, values[entry]
                    slot += step


@leaf
def _without_padding(matrix: Any, number: int, lane: int, x: Floats) -> Any:
    """One row's sum, for where padding may have met an infinite x and made a NaN."""
    starts, bases, rows, lengths, offsets, values = matrix
    first, step = (starts[number], 1) if _is_alone(rows, number) else (starts[number] + lane, LANES)
    total = x.dtype.type(0)
    for slot in range(first, first + step * lengths[rows[number * LANES + lane]], step):
        total += values[slot] * x[bases[number] + offsets[slot]]
    return total


@jit
def multiply(first: int, last: int, matrix: Any, x: Floats, y: Floats) -> None:
    """Write the rows of the slices from `first` to `last`."""
    starts, bases, rows, _, offsets, values = matrix
    zero, sums = splat(y.dtype.type(0), LANES), np.empty(LANES, y.dtype)
    check = zero
    for number in range(first, last):
        totals, base = zero, bases[number]
        for slot in range(starts[number], starts[number + 1], LANES):
            totals = fma(load(values, slot, LANES), gather(x, base, offsets, slot, LANES), totals)
        check = check + totals
        store(sums, 0, totals)
        if _is_alone(rows, number):
            y[rows[number * LANES + LANES - 1]] = sums.sum()
        else:
            for lane in range(LANES):
                row = rows[uintp(number * LANES + lane)]
                if row >= 0:
                    y[uint32(row)] = sums[lane]
    store(sums, 0, check)
    if np.isnan(sums.sum()):
        for place in range(first * LANES, last * LANES):
            if rows[place] >= 0 and np.isnan(y[rows[place]]):
                y[rows[place]] = _without_padding(matrix, place // LANES, place % LANES, x)


@jit(parallel=True)
def multiply_threaded(cuts: Ints, matrix: Any, x: Floats, y: Floats) -> None:
    for part in prange(len(cuts) - 1):
        multiply(cuts[part], cuts[part + 1], matrix, x, y)
