"""The product of `auto`, over sliced ELL with sorted rows (SELL-C-sigma) and diagonals.

CSR mispredicts the end of nearly every row, and reads twelve bytes an entry. Here LANES rows make a slice, one to a
vector lane, and a step takes one entry from each. The matrix is a run of windows of rows, each in up to two parts:

- Diagonals. In a slice of neighbouring rows, entries on one diagonal need one index and one vector load of x.
- The rest. Rows are sorted by length, so that a loop ends once for a slice and at much the same step as the last.
  Columns are 16-bit offsets where they fit. A long row would pad its neighbours, so it is dealt across the lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, prange, uintp

from kernelrace_backends.numba.jit import inline, jit
from kernelrace_backends.numba.simd import convert, fma, gather, load, splat, store, total
from kernelrace_workloads.arrays import Floats, Ints

LANES = 8
WINDOW = 1024  # rows at most: their sums stay in the first-level cache, and they still share parts of x
WIDE, ALONE = 1, 2  # a slice's offsets take 32 bits; it is one long row


class Sliced(NamedTuple):
    """Three streams, each read once from start to end. Few arrays also make a call cheap.

    For each window, `program` has: its rows; its slices of diagonals, each as a count and that many first columns;
    its other slices, each as 4 * steps + flags and a base column; and how many sums of those must move to their rows.
    """

    program: Ints
    offsets: Ints  # [step, lane] for each slice, with padding at the base; and then the row of each sum
    values: Any  # [step, lane], in the narrowest type that holds them exactly, or as places in `table`. Padding is zero
    table: Floats | None


@inline
def _values(values: Any, table: Floats | None, slot: int, x: Floats) -> Any:
    if table is None:
        return convert(load(values, slot, LANES), x.dtype.type)
    return gather(table, 0, values, slot, LANES)


@inline
def _steps(values: Any, table: Floats | None, slot: int, steps: int, offsets: Ints, base: int, x: Floats) -> Any:
    sums = splat(x.dtype.type(0), LANES)
    for at in range(0, steps * LANES, LANES):
        sums = fma(_values(values, table, slot + at, x), gather(x, base, offsets, at, LANES), sums)
    return sums


@jit
def multiply(parts: Ints, part: int, matrix: Any, x: Floats, y: Floats) -> bool:
    """Write one part's rows. `parts` has each one's first row, and its places in the three streams.

    Returns whether any is NaN, which may be from padding that met an infinite x.
    """
    return _multiply(parts[part], parts[part + 1, 0], matrix, x, y, np.empty(WINDOW + LANES, y.dtype))


@inline
def _multiply(begin: Ints, end: int, matrix: Any, x: Floats, y: Floats, spare: Floats) -> bool:
    program, offsets, values, table = matrix
    row, at, offset, slot = begin[0], begin[1], begin[2], begin[3]
    zero = check = splat(y.dtype.type(0), LANES)
    while row < end:
        rows, diagonal, at = program[uintp(at)], program[uintp(at + 1)], at + 2
        window, row = y[row : row + rows], row + rows
        for first in range(0, diagonal * LANES, LANES):
            sums, count = zero, program[uintp(at)]
            for n in range(uintp(at + 1), uintp(at + 1 + count)):
                sums, slot = fma(_values(values, table, slot, x), load(x, program[n], LANES), sums), slot + LANES
            store(window, first, sums)
            check, at = check + sums, at + 1 + count
        for rest in range(diagonal * LANES if diagonal else rows, rows):
            window[uintp(rest)] = 0

        slices, moving, done, at = program[uintp(at)], program[uintp(at + 1)], 0, at + 2
        out = spare if moving else window
        for _ in range(slices):
            steps, flags, base, at = program[uintp(at)] >> 2, program[uintp(at)] & 3, program[uintp(at + 1)], at + 2
            if flags & WIDE:
                sums = _steps(values, table, slot, steps, offsets[offset:].view(np.uint32), base, x)
            else:
                sums = _steps(values, table, slot, steps, offsets[offset:], base, x)
            check, slot, offset = check + sums, slot + steps * LANES, offset + (steps * LANES << (flags & WIDE))
            if flags & ALONE:
                out[uintp(done)], done = total(sums), done + 1
            else:
                store(out, done, sums)
                done += LANES
        places, offset = offsets[offset:], offset + moving + (moving & 1)
        if diagonal:
            for n in range(uintp(moving)):
                window[places[n]] += spare[n]
        else:
            for n in range(uintp(moving)):
                window[places[n]] = spare[n]
    return np.isnan(total(check))


@jit(parallel=True)
def multiply_threaded(parts: Ints, matrix: Any, x: Floats, y: Floats) -> bool:
    doubtful = 0
    for part in prange(len(parts) - 1):
        doubtful += multiply(parts, int64(part), matrix, x, y)
    return doubtful > 0
