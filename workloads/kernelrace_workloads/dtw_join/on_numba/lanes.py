"""DTW for BATCH windows at once, one to a vector lane.

Along a row each cell waits for the one before it, so nothing vectorises within a pair. Across pairs everything
does. A batch is four registers wide, which gives the CPU four such chains to overlap. Arrays that belong to a
batch are flat, as [position, lane].
"""

from typing import Any, NamedTuple

import numpy as np

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.simd import (
    bits,
    fma,
    gather,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.plan import LIFT

BATCH = 4 * simd.lanes(np.float64)
CHECK_EVERY = 4  # rows, or terms of a bound, between two looks at whether every lane is past the limit


class Windows(NamedTuple):
    """Point j of window s is `(series[s + j] - anchor * series[s]) * lift * gains[s] + offsets[s]`.

    Queries are normalised by the same code, so a window that equals its query is at distance 0 exactly.
    """

    series: Floats
    anchor: float
    lift: float
    gains: Floats
    offsets: Floats


class Query(NamedTuple):
    values: Floats
    lows: Ints
    highs: Ints
    lower: Floats  # the envelope: the least value that each column can meet
    upper: Floats
    order: Ints  # the columns, with those first whose envelope lies furthest from a typical value


def padded(series: Floats) -> Floats:
    """With room for the lanes that run past the last window."""
    return np.concatenate([series, np.zeros(2 * BATCH)])


@jit
def measure(series: Floats, count: int, length: int, normalize: bool) -> Windows:
    """The first `count` windows. Each gets its own two passes, since running sums lose digits."""
    gains, offsets = np.ones(count + BATCH), np.zeros(count + BATCH)
    if not normalize:
        return Windows(series, 0.0, 1.0, gains, offsets)
    zero, one, lift, size = (
        splat(0.0, BATCH),
        splat(1.0, BATCH),
        splat(LIFT, BATCH),
        splat(float(length), BATCH),
    )
    for start in range(0, count, BATCH):
        first, total, peak, squares = load(series, start, BATCH), zero, zero, zero
        for j in range(length):
            shifted = load(series, start + j, BATCH) - first
            total, peak = total + shifted, maximum(peak, abs(shifted))
        less_mean, shrink = zero - total * lift / size, where(peak > zero, one / (peak * lift), zero)
        for j in range(length):
            centred = fma(load(series, start + j, BATCH) - first, lift, less_mean) * shrink
            squares = fma(centred, centred, squares)
        gain = where(peak > zero, shrink / sqrt(squares / size), zero)
        store(gains, start, gain)
        store(offsets, start, less_mean * gain)
    return Windows(series, 1.0, LIFT, gains, offsets)


@inline
def _normalised(points: Any, first: Any, lift: float, gain: Any, offset: Any) -> Any:
    return fma((points - first) * splat(lift, BATCH), gain, offset)


@leaf
def cut(windows: Windows, starts: Ints, length: int, out: Floats) -> None:
    """Normalise a batch of windows into `out`."""
    series, lift = windows.series, windows.lift
    first = gather(series, 0, starts, 0, BATCH) * splat(windows.anchor, BATCH)
    gain, offset = gather(windows.gains, 0, starts, 0, BATCH), gather(windows.offsets, 0, starts, 0, BATCH)
    in_a_row = True
    for lane in range(BATCH):
        in_a_row &= starts[lane] == starts[0] + lane
    for j in range(length):
        points = load(series, starts[0] + j, BATCH) if in_a_row else gather(series, j, starts, 0, BATCH)
        store(out, j * BATCH, _normalised(points, first, lift, gain, offset))


@inline
def _outside(values: Any, lower: float, upper: float) -> Any:
    return values - minimum(maximum(values, splat(lower, BATCH)), splat(upper, BATCH))


@inline
def within_keogh(windows: Windows, start: int, query: Query, limit: float) -> int:
    """A bit for each of BATCH consecutive windows that LB_Keogh does not put past `limit`."""
    series, lift, bound = windows.series, windows.lift, splat(0.0, BATCH)
    first = load(series, start, BATCH) * splat(windows.anchor, BATCH)
    gain, offset = load(windows.gains, start, BATCH), load(windows.offsets, start, BATCH)
    for n in range(len(query.order)):
        j = np.uintp(query.order[n])
        values = _normalised(load(series, start + np.intp(j), BATCH), first, lift, gain, offset)
        gap = _outside(values, query.lower[j], query.upper[j])
        bound = fma(gap, gap, bound)
        if n % CHECK_EVERY == CHECK_EVERY - 1 and not bits(bound <= splat(limit, BATCH)):
            return 0
    return bits(bound <= splat(limit, BATCH))


@leaf
def keogh_to_come(batch: Floats, query: Query, out: Floats) -> None:
    """For each column, the least that it and the columns after it must still add to any path."""
    bound = splat(0.0, BATCH)
    store(out, len(query.values) * BATCH, bound)
    for j in range(len(query.values) - 1, -1, -1):
        gap = _outside(load(batch, j * BATCH, BATCH), query.lower[j], query.upper[j])
        bound = fma(gap, gap, bound)
        store(out, j * BATCH, bound)


@leaf
def warp(batch: Floats, query: Query, to_come: Floats, limit: float, row: Floats) -> int:
    """Leaves the distances at the start of `row`, and returns a bit for each that may be within `limit`.

    The batch is abandoned once every lane is past it. Column j of the warping matrix is at j + 1 in `row`.
    """
    length, infinity = len(query.values), splat(np.inf, BATCH)
    store(row, 0, splat(0.0, BATCH))
    reached = -1
    for i in range(length):
        low, high, value = query.lows[i], query.highs[i], splat(query.values[i], BATCH)
        for j in range(reached + 1, high + 1):
            store(row, (j + 1) * BATCH, infinity)
        reached, diagonal, left = high, load(row, low * BATCH, BATCH), infinity
        store(row, low * BATCH, infinity)
        for j in range(low, high + 1):
            above, gap = load(row, (j + 1) * BATCH, BATCH), value - load(batch, j * BATCH, BATCH)
            left = fma(gap, gap, minimum(minimum(diagonal, above), left))
            store(row, (j + 1) * BATCH, left)
            diagonal = above
        if limit < np.inf and i % CHECK_EVERY == CHECK_EVERY - 1:
            least = infinity
            for j in range(low + 1, high + 2):
                least = minimum(least, load(row, j * BATCH, BATCH) + load(to_come, j * BATCH, BATCH))
            if not bits(least <= splat(limit, BATCH)):
                return 0
    squared = load(row, length * BATCH, BATCH)
    store(row, 0, sqrt(squared))
    return bits(squared <= splat(limit, BATCH))
