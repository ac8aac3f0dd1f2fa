"""A stretch of the series in float32, and how far that can move each window's distance.

Point j of window s is `points[s + j] * gains[s] + offsets[s]`. Moving every point of a pair by at most e moves
its distance by at most e * sqrt(2 * length), since no path is longer. That is the window's slack, and whatever
the float32 stages remove is further than the limit by more than it. Moments come from running sums, whose loss of
digits is in the slack too: a window that they cannot resolve gets an infinite one, and is left to float64.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import float32

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import leaf
from kernelrace_backends.numba.simd import aligned_empty, convert, fma, load, maximum, splat, sqrt, store, where
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.dtw_join.plan import FAR

WIDTH = 2 * simd.lanes(np.float32)
ROUNDING = 2.0**-24  # float32's, as a share of a value
_LANES = simd.lanes(np.float32)


class Stretch(NamedTuple):
    points: Floats
    means: Floats  # of the few points from each on
    gains: Floats
    offsets: Floats
    slacks: Floats
    sums: Floats  # in float64, of the points before each
    squares: Floats
    changes: Floats  # how many of the points up to each differ from the one before


def room(points: int) -> Stretch:
    size = -(-points // 16) * 16 + 4 * WIDTH
    return Stretch(*aligned_empty(5 * size, np.float32).reshape(5, size), *np.empty((3, size)))


@leaf
def read(series: Floats, normalize: bool, centre: float, unit: float, out: Stretch) -> float:
    """Returns the most by which the mean of any run of points or of their squares can be off.

    To be normalised the points are scaled to within 1, and otherwise they are in the queries' centre and unit.
    """
    size = len(series)
    if normalize:
        centre, unit, peaks, whole = series[size // 2], 0.0, splat(0.0, WIDTH), size - size % WIDTH
        for at in range(0, whole, WIDTH):
            peaks = maximum(peaks, abs(load(series, at, WIDTH) - splat(centre, WIDTH)))
        store(out.sums, 0, peaks)
        for lane in range(WIDTH):
            unit = max(unit, out.sums[lane], abs(series[min(whole + lane, size - 1)] - centre))
    gain, before = 1 / max(unit, 1e-300), series[0]
    total = squares = changes = peak = 0.0
    for at in range(np.uintp(size)):
        value = (series[at] - centre) * gain
        value = -FAR if value < -FAR else FAR if value > FAR else value
        changes, before = changes + (series[at] != before), series[at]
        out.points[at], out.sums[at], out.squares[at], out.changes[at] = value, total, squares, changes
        total, squares, peak = total + value, squares + value * value, abs(value) if abs(value) > peak else peak
    for at in range(size, size + 2 * WIDTH):  # for the lanes past the last window
        out.points[at], out.sums[at], out.squares[at], out.changes[at] = 0, total, squares, changes
    return 2.0**-50 * (size + 8) * max(peak, 1.0)


@leaf
def measure(stretch: Stretch, windows: int, length: int, few: int, normalize: bool, doubt: float) -> None:
    """Fill in `means`, over `few` points, and each window's gain, offset and slack."""
    sums, root, path = stretch.sums, math.sqrt(length), splat(float32(math.sqrt(2 * length)), _LANES)
    for at in range(0, windows + length - few + WIDTH, _LANES):
        mean = (load(sums, at + few, _LANES) - load(sums, at, _LANES)) * splat(1 / few, _LANES)
        store(stretch.means, at, convert(mean, float32))
    zero, one, share = splat(float32(0), _LANES), splat(float32(1), _LANES), splat(1 / length, _LANES)
    for at in range(0, windows + WIDTH, _LANES):
        gain, offset, error = one, zero, splat(float32(8 * ROUNDING + doubt), _LANES)
        if normalize:
            mean = (load(sums, at + length, _LANES) - load(sums, at, _LANES)) * share
            power = (load(stretch.squares, at + length, _LANES) - load(stretch.squares, at, _LANES)) * share
            variance = convert(power - mean * mean, float32)
            resolved = variance > splat(float32(8 * doubt), _LANES)
            gain = where(resolved, one / sqrt(variance), zero)
            offset = zero - convert(mean, float32) * gain
            # Roundings of the point, the gain, the offset and the query, and then the doubt of the moments.
            error = fma(abs(offset), splat(float32(8 * ROUNDING), _LANES), splat(float32(8 * ROUNDING * root), _LANES))
            error = fma(gain * gain, splat(float32(2 * doubt * (root + 1)), _LANES), error)
            moves = load(stretch.changes, at + length - 1, _LANES) > load(stretch.changes, at, _LANES)
            unresolved = where(moves, splat(float32(np.inf), _LANES), error)  # a constant window is zeros exactly
            error = where(resolved, error, unresolved)
        store(stretch.gains, at, gain)
        store(stretch.offsets, at, offset)
        store(stretch.slacks, at, error * path)
