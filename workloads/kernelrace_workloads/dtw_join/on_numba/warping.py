"""DTW for a batch of windows at once, one to a vector lane, in float32 or float64.

Along a row each cell waits for the one before it, so nothing vectorises within a pair. Across pairs everything
does. Four rows are filled together, which keeps three of them in registers and gives the CPU eight chains to
overlap. Columns that are past the limit in every lane are trimmed from both ends of the band, and the batch is
abandoned when none is left. Arrays that belong to a batch are flat, as [position, lane].
"""

from typing import Any

import numpy as np

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import (
    REGISTER_BYTES,
    bits,
    fma,
    gather,
    load,
    minimum,
    pair_lanes,
    splat,
    store,
    transpose,
)
from kernelrace_workloads.arrays import Floats, Ints


@leaf
def pack(series: Floats, starts: Ints, length: int, batch: Floats) -> None:
    """The windows at `starts`, side by side."""
    width, tile = pair_lanes(batch), REGISTER_BYTES // batch.itemsize
    if length < tile:
        for j in range(length):
            store(batch, j * width, gather(series, j, starts, 0, width))
        return
    for first in range(0, length, tile):
        j = min(first, length - tile)
        for lane in range(0, width, tile):
            transpose(series, starts, lane, j, batch, j * width + lane, width)


@inline
def _cell(gap: Any, diagonal: Any, above: Any, left: Any) -> Any:
    return fma(gap, gap, minimum(minimum(diagonal, above), left))


@inline
def _row(query: Floats, lows: Ints, highs: Ints, i: int) -> tuple[Any, int, int]:
    """A row above the first has no columns."""
    return splat(query[max(i, 0)], pair_lanes(query)), lows[max(i, 0)], highs[i] if i >= 0 else -1


@leaf
def warp(
    batch: Floats, query: Floats, lows: Ints, highs: Ints, by_column: Floats, by_row: Floats, row: Floats, io: Floats
) -> None:
    """`io` brings each lane's limit, and takes its squared distance, or anything past the limit if that is.

    `by_column[j] + by_row[i]` is the least that the columns from j and the rows from i must add to any path.
    """
    width, length = pair_lanes(batch), len(query)
    limit, zero, infinity = (
        load(io, 0, width),
        splat(batch.dtype.type(0), width),
        splat(batch.dtype.type(np.inf), width),
    )
    trimming = bits(limit < infinity) != 0
    store(io, 0, infinity)
    first = last = -1  # the columns of `row` that hold the row above
    for i in range(-(-length % 4), length, 4):
        q0, low0, high0 = _row(query, lows, highs, i)
        q1, low1, high1 = _row(query, lows, highs, i + 1)
        q2, low2, high2 = _row(query, lows, highs, i + 2)
        q3, low3, high3 = _row(query, lows, highs, i + 3)
        j, stop = max(low0, first), min(high0, last) + 1
        # The corner's zero lies left of the row above the first.
        corner = zero if i == 0 else load(row, (j - 1) * width, width) if 0 <= first < j <= last + 1 else infinity
        d0, d1 = zero if i == -1 else infinity, zero if i == -2 else infinity
        d2, d3 = zero if i == -3 else infinity, infinity
        first = max(j, low3)
        while j <= high3:
            if low3 <= j < stop:
                for at in range(j * width, stop * width, width):
                    x, above = load(batch, at, width), load(row, at, width)
                    n0 = _cell(q0 - x, corner, above, d0)
                    n1 = _cell(q1 - x, d0, n0, d1)
                    n2 = _cell(q2 - x, d1, n1, d2)
                    corner, d0, d1, d2, d3 = above, n0, n1, n2, _cell(q3 - x, d2, n2, d3)
                    store(row, at, d3)
                j = stop
                continue
            x, above = load(batch, j * width, width), load(row, j * width, width) if j <= last else infinity
            n0 = _cell(q0 - x, corner, above, d0) if j <= high0 else infinity
            n1 = _cell(q1 - x, d0, n0, d1) if low1 <= j <= high1 else infinity
            n2 = _cell(q2 - x, d1, n1, d2) if low2 <= j <= high2 else infinity
            corner, d0, d1, d2, d3 = above, n0, n1, n2, _cell(q3 - x, d2, n2, d3) if low3 <= j else infinity
            store(row, j * width, d3)
            j += 1
            if trimming and last + 1 < j <= high2:
                least = minimum(minimum(d0, d1), minimum(d2, d3)) + load(by_column, j * width, width)
                if not bits(least + load(by_row, (i + 4) * width, width) <= limit):
                    break
        last = j - 1
        if trimming:
            rest = load(by_row, (i + 4) * width, width)
            while first <= last and not _alive(row, by_column, first, rest, limit):
                first += 1
            if first > last:
                return
            while not _alive(row, by_column, last, rest, limit):
                last -= 1
    if last == length - 1:
        store(io, 0, load(row, last * width, width))


@inline
def _alive(row: Floats, by_column: Floats, j: int, rest: Any, limit: Any) -> bool:
    width = pair_lanes(row)
    return bits(load(row, j * width, width) + load(by_column, (j + 1) * width, width) + rest <= limit) != 0
