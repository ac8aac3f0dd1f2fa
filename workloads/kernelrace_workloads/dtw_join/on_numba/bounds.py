"""Lower bounds on the squared distance, in float32, with one window to a lane."""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, uintp

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import bits, count_bits, fma, load, maximum, minimum, splat, store, where
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba.stretch import ROUNDING, WIDTH, Stretch

CHECK_EVERY = 4  # terms between two looks at whether every lane is past its limit


class Query(NamedTuple):
    """One of `Queries`."""

    values: Floats
    lower: Floats
    upper: Floats
    few: int  # columns a term
    places: Ints
    term_means: Floats
    term_lower: Floats
    term_upper: Floats
    lows: Ints
    highs: Ints
    radius: int  # the band's greatest


@inline
def margin(length: int) -> float:
    """The factor by which float32's sums can move a distance."""
    return 1 + (4 * length + 64) * ROUNDING


@inline
def limits(slacks: Any, ceiling: float, length: int) -> Any:
    """No window within `ceiling` has a squared distance or a bound past this."""
    furthest = (slacks + splat(float32(ceiling), WIDTH)) * splat(float32(margin(length)), WIDTH)
    return furthest * furthest


@inline
def _clamped(values: Any, lower: Any, upper: Any) -> Any:
    return minimum(maximum(values, lower), upper)


@inline
def _term(means: Floats, start: int, gain: Any, offset: Any, query: Query, n: int) -> Any:
    values = fma(load(means, start + query.places[uintp(n)], WIDTH), gain, offset)
    return values - _clamped(values, splat(query.term_lower[uintp(n)], WIDTH), splat(query.term_upper[uintp(n)], WIDTH))


@inline
def first_bounds(stretch: Stretch, start: int, wanted: int, query: Query, ceiling: float) -> tuple[int, int]:
    """Of the consecutive windows whose bits are `wanted`: how many pass LB_Kim, and which pass LB_Keogh too.

    With several columns a term, their mean meets the mean of their envelope. Distance from an interval is convex,
    so that is still a bound.
    """
    length, gain, offset = len(query.values), load(stretch.gains, start, WIDTH), load(stretch.offsets, start, WIDTH)
    limit = limits(load(stretch.slacks, start, WIDTH), ceiling, length)
    gap = fma(load(stretch.points, start, WIDTH), gain, offset) - splat(query.values[0], WIDTH)
    bound = gap * gap
    if length > 1:
        gap = fma(load(stretch.points, start + length - 1, WIDTH), gain, offset) - splat(query.values[-1], WIDTH)
        bound = fma(gap, gap, bound)
    passed = bits(bound <= limit) & wanted
    after_kim, terms, n, weight = count_bits(passed), len(query.places), 0, splat(float32(query.few), WIDTH)
    while passed and n < terms:
        total = splat(float32(0), WIDTH)
        if n + CHECK_EVERY <= terms:
            for k in range(CHECK_EVERY):
                gap = _term(stretch.means, start, gain, offset, query, n + k)
                total = fma(gap, gap, total)
            n += CHECK_EVERY
        else:
            gap = _term(stretch.means, start, gain, offset, query, n)
            total, n = gap * gap, n + 1
        bound = fma(total, weight, bound)
        passed &= bits(bound <= limit)
    return after_kim, passed


@leaf
def likeliest(stretch: Stretch, windows: int, own: int, reach: int, query: Query, out: Floats) -> None:
    """For each lane, the first of the batch whose window there is nearest by the terms' means, or else -1."""
    best, best_at = splat(float32(np.inf), WIDTH), splat(float32(-1), WIDTH)
    for start in range(0, windows - WIDTH + 1, WIDTH):
        if reach and own - reach - WIDTH < start < own + reach:
            continue
        gain, offset = load(stretch.gains, start, WIDTH), load(stretch.offsets, start, WIDTH)
        total = load(stretch.slacks, start, WIDTH)
        for n in range(uintp(len(query.places))):
            mean = fma(load(stretch.means, start + query.places[n], WIDTH), gain, offset)
            gap = mean - splat(query.term_means[n], WIDTH)
            total = fma(gap, gap, total)
        best, best_at = minimum(total, best), where(total < best, splat(float32(start), WIDTH), best_at)
    store(out, 0, best_at)


@leaf
def keogh(batch: Floats, gain_offset: Floats, query: Query, projected: Floats, by_column: Floats) -> None:
    """Normalise a packed batch. `by_column[j]` is LB_Keogh of the columns from j on, and `projected` each point's
    nearest value within the envelope."""
    gain, offset, length = load(gain_offset, 0, WIDTH), load(gain_offset, WIDTH, WIDTH), len(query.values)
    bound = splat(float32(0), WIDTH)
    store(by_column, length * WIDTH, bound)
    for j in range(length - 1, -1, -1):
        values = fma(load(batch, j * WIDTH, WIDTH), gain, offset)
        nearest = _clamped(values, splat(query.lower[uintp(j)], WIDTH), splat(query.upper[uintp(j)], WIDTH))
        bound = fma(values - nearest, values - nearest, bound)
        store(batch, j * WIDTH, values)
        store(projected, j * WIDTH, nearest)
        store(by_column, j * WIDTH, bound)


@leaf
def reverse_keogh(batch: Floats, query: Query, extremes: Floats, by_row: Floats) -> None:
    """`by_row[i]` is LB_Keogh of the query's points from i on, against the envelope of the batch.

    Of the projected batch, it adds to `keogh` to give Lemire's LB_Improved. The envelope is van Herk's: within a
    run of rows as long as the band is wide, each band is the end of one stretch of columns and the start of the next.
    """
    length, radius, bound = len(query.values), query.radius, splat(float32(0), WIDTH)
    store(by_row, length * WIDTH, bound)
    for top in range(length - 1, -1, -2 * radius - 1):
        edge, end = max(0, top - radius), min(length - 1, top + radius)
        least = greatest = load(batch, edge * WIDTH, WIDTH)
        for j in range(edge, end + 1):
            values = load(batch, j * WIDTH, WIDTH)
            least, greatest = minimum(least, values), maximum(greatest, values)
            store(extremes, 2 * (j - edge) * WIDTH, least)
            store(extremes, (2 * (j - edge) + 1) * WIDTH, greatest)
        least = greatest = load(batch, edge * WIDTH, WIDTH)
        for i in range(top, max(-1, top - 2 * radius - 1), -1):
            values, at = load(batch, max(0, i - radius) * WIDTH, WIDTH), 2 * (min(end, i + radius) - edge) * WIDTH
            least, greatest = minimum(least, values), maximum(greatest, values)
            lower, upper = (
                minimum(least, load(extremes, at, WIDTH)),
                maximum(greatest, load(extremes, at + WIDTH, WIDTH)),
            )
            value = splat(query.values[uintp(i)], WIDTH)
            gap = value - _clamped(value, lower, upper)
            bound = fma(gap, gap, bound)
            store(by_row, i * WIDTH, bound)
