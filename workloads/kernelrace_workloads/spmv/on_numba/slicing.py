"""Inspecting a matrix, and laying it out as `sliced` describes."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uintp
from scipy.sparse import csr_array

from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.simd import aligned_empty
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.spmv.narrowing import narrowed
from kernelrace_workloads.spmv.on_numba.sliced import ALONE, LANES, WIDE, WINDOW, Sliced

LONG_ROW = 64  # a row of this many entries fills its own slice with little padding
SAMPLED_SLICES = 8  # of a window, to see whether it has diagonals
PROGRAM, OFFSET, SLOT = 1, 2, 3  # in a cursor, after the row


class Rows(NamedTuple):
    starts: Ints
    columns: Ints
    values: Any


def build(matrix: csr_array, cuts: Ints) -> tuple[Sliced, Ints]:
    """The layout, and a cursor at each of the rows `cuts`. Room that is reserved and not used is never touched."""
    values, table = narrowed(matrix.data)
    least = {1: 4, 4: 5, 8: 6}[values.itemsize]  # entries that pay for a diagonal's padding
    rows, windows = matrix.shape[0], matrix.shape[0] // WINDOW + len(cuts)
    sorted_slots = matrix.nnz * 9 // 8 + rows + windows * (LONG_ROW + 1) * LANES
    layout = Sliced(
        np.empty(matrix.nnz // least + rows + 8 * windows, np.int32),
        np.empty(2 * sorted_slots + rows + windows, np.uint16),
        aligned_empty(sorted_slots + matrix.nnz * (LANES - least) // least, values.dtype),
        table,
    )
    parts = np.zeros((len(cuts), 4), np.int64)
    parts[:, 0] = cuts
    _lay_out(Rows(matrix.indptr, matrix.indices, values), matrix.shape[1], least, layout, parts)
    _, program, offsets, slots = parts[-1]
    return Sliced(layout.program[:program], layout.offsets[:offsets], layout.values[:slots], table), parts


@jit
def _lay_out(matrix: Rows, width: int, least: int, out: Sliced, parts: Ints) -> None:
    fills, cursor = np.zeros(width + LANES, np.int32), parts[0].copy()
    order, counts = np.empty(WINDOW, np.uint16), np.empty(LONG_ROW + 2, np.int64)
    for part in range(1, len(parts)):
        for first in range(parts[part - 1, 0], parts[part, 0], WINDOW):
            size = min(WINDOW, parts[part, 0] - first)
            rows = Rows(matrix.starts[first : first + size + 1], matrix.columns, matrix.values)
            diagonal = size // LANES if _has_diagonals(rows, fills, least) else 0
            _emit(out, cursor, size, diagonal)
            if diagonal:
                entries = rows.starts[-1] - rows.starts[0]
                rest = Rows(
                    np.zeros(size + 1, np.int32), np.empty(entries, np.int32), np.empty(entries, rows.values.dtype)
                )
                _take_diagonals(rows, fills, least, out, cursor, rest)
                rows = rest
            _sorted_slices(rows, diagonal > 0, order, counts, out, cursor)
        parts[part, 1:] = cursor[1:]


@inline
def _emit(out: Sliced, cursor: Ints, first: int, second: int) -> None:
    out.program[cursor[PROGRAM]], out.program[cursor[PROGRAM] + 1] = first, second
    cursor[PROGRAM] += 2


@inline
def _entries(rows: Rows, row: int) -> range:
    return range(uintp(rows.starts[uintp(row)]), uintp(rows.starts[uintp(row + 1)]))


@inline
def _tally(rows: Rows, first: int, fills: Ints, step: int) -> None:
    """Count a slice's entries by where their diagonal would begin, plus LANES. A `step` of 0 clears the counts."""
    for lane in range(LANES):
        for entry in _entries(rows, first + lane):
            key = uint32(rows.columns[entry] + LANES - lane)
            fills[key] = (fills[key] + 1) * step


@leaf
def _has_diagonals(rows: Rows, fills: Ints, least: int) -> bool:
    """Their loops end less predictably than those of sorted rows, so they have to hold most of the entries."""
    slices, balance = (len(rows.starts) - 1) // LANES, 0
    for first in range(0, slices * LANES, (slices // SAMPLED_SLICES | 1) * LANES):
        _tally(rows, first, fills, 1)
        for lane in range(LANES):
            for entry in _entries(rows, first + lane):
                balance += 2 if fills[uint32(rows.columns[entry] + LANES - lane)] >= least else -3
        _tally(rows, first, fills, 0)
    return balance > 0


@leaf
def _take_diagonals(rows: Rows, fills: Ints, least: int, out: Sliced, cursor: Ints, rest: Rows) -> None:
    """Once a diagonal has its step, its count is replaced by minus its number."""
    size, left, width = len(rows.starts) - 1, 0, len(fills) - LANES
    for first in range(0, size, LANES):
        whole, at, slot, steps = first + LANES <= size, cursor[PROGRAM], cursor[SLOT] - LANES, 0
        if whole:
            _tally(rows, first, fills, 1)
        for lane in range(min(LANES, size - first)):
            for entry in _entries(rows, first + lane):
                key = rows.columns[entry] + LANES - lane
                if fills[uint32(key)] >= least and LANES <= key <= width:
                    steps += 1
                    fills[uint32(key)], out.program[uintp(at + steps)] = -steps, key - LANES
                    for each in range(LANES):
                        out.values[uintp(slot + steps * LANES + each)] = 0
                if fills[uint32(key)] < 0:
                    out.values[uintp(slot - fills[uint32(key)] * LANES + lane)] = rows.values[entry]
                else:
                    rest.columns[left], rest.values[left], left = rows.columns[entry], rows.values[entry], left + 1
            rest.starts[first + lane + 1] = left
        if whole:
            _tally(rows, first, fills, 0)
            out.program[at], cursor[PROGRAM], cursor[SLOT] = steps, at + 1 + steps, slot + (steps + 1) * LANES


@inline
def _length(rows: Rows, row: int) -> int:
    return rows.starts[uintp(row + 1)] - rows.starts[uintp(row)]


@inline
def _is_even(rows: Rows) -> bool:
    """Whether leaving the rows in their order pads them by less than moving their sums would cost."""
    size, longest = len(rows.starts) - 1, 0
    for row in range(size):
        longest = max(longest, _length(rows, row))
    return size % LANES == 0 and longest < LONG_ROW and (longest - 1) * size < rows.starts[-1] - rows.starts[0]


@inline
def _longest_first(rows: Rows, order: Ints, counts: Ints) -> None:
    """A stable counting sort, with all long rows counted as one length. `counts[n]` ends up past the rows of key n."""
    counts[:] = 0
    for row in range(len(rows.starts) - 1):
        counts[uintp(LONG_ROW - min(_length(rows, row), LONG_ROW) + 1)] += 1
    for key in range(LONG_ROW):
        counts[key + 1] += counts[key]
    for row in range(len(rows.starts) - 1):
        key = uintp(LONG_ROW - min(_length(rows, row), LONG_ROW))
        order[uintp(counts[key])] = row
        counts[key] += 1


@leaf
def _sorted_slices(rows: Rows, adding: bool, order: Ints, counts: Ints, out: Sliced, cursor: Ints) -> None:
    size, head, long = len(rows.starts) - 1, cursor[PROGRAM], 0
    in_place = not adding and _is_even(rows)
    if in_place:
        for row in range(size):
            order[row] = row
    else:
        _longest_first(rows, order, counts)
        size, long = counts[LONG_ROW - 1] if adding else size, counts[0]
    _emit(out, cursor, long + -(-(size - long) // LANES), 0 if in_place else size)
    for first in range(long):
        _slice(rows, order[first : first + 1], ALONE, out, cursor)
    for first in range(long, size, LANES):
        _slice(rows, order[first : min(size, first + LANES)], 0, out, cursor)
    for n in range(out.program[head + 1]):
        out.offsets[uintp(cursor[OFFSET] + n)] = order[n]
    cursor[OFFSET] += out.program[head + 1] + (out.program[head + 1] & 1)


@leaf
def _slice(rows: Rows, members: Ints, flags: int, out: Sliced, cursor: Ints) -> None:
    low, high, longest = 1 << 31, 0, 0
    for row in members:
        if _length(rows, row):
            low, high = min(low, rows.columns[rows.starts[row]]), max(high, rows.columns[rows.starts[row + 1] - 1])
            longest = max(longest, _length(rows, row))
    base, steps, wide = min(low, high), -(-longest // LANES) if flags else longest, WIDE * (high - low >= 1 << 16)
    _emit(out, cursor, 4 * steps + flags + wide, base)
    offsets, values = out.offsets[cursor[OFFSET] :][: steps * LANES << wide], out.values[cursor[SLOT] :]
    if wide:
        _deal(rows, members, 1 if flags else LANES, base, offsets.view(np.uint32), values)
    else:
        _deal(rows, members, 1 if flags else LANES, base, offsets, values)
    cursor[OFFSET], cursor[SLOT] = cursor[OFFSET] + len(offsets), cursor[SLOT] + steps * LANES


@inline
def _deal(rows: Rows, members: Ints, stride: int, base: int, offsets: Ints, values: Floats) -> None:
    for lane in range(stride):
        slot = uintp(lane)
        if lane < len(members):
            for entry in _entries(rows, members[lane]):
                offsets[slot], values[slot], slot = rows.columns[entry] - base, rows.values[entry], slot + uintp(stride)
        while slot < uintp(len(offsets)):
            offsets[slot], values[slot], slot = 0, 0, slot + uintp(stride)
