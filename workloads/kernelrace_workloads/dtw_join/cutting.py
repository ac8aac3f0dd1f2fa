"""Cutting queries from a series. Each function returns their starts and lengths."""

import numpy as np

from kernelrace import InputError
from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Floats, Ints


def by_length(series: Floats, length: int, step: int) -> tuple[Ints, Ints]:
    if length > len(series):
        raise InputError(f"there is nothing to compare: length is {length:,}, and a has {len(series):,} points")
    starts = np.arange(0, len(series) - length + 1, min(step, len(series)))
    return starts, np.full(len(starts), length)


def at_extrema(series: Floats, prominence: float) -> tuple[Ints, Ints]:
    extrema = important_extrema(series, prominence)
    if len(extrema) < 3:
        raise InputError(
            f"there is nothing to compare: a query needs 3 important extrema, and at prominence {prominence:g}"
            f" a has {len(extrema)}. Give a lower prominence, or a length"
        )
    return extrema[:-2], extrema[2:] - extrema[:-2] + 1


def deviation(series: Floats) -> float:
    """The population deviation, scaled by a power of two meanwhile so that tiny values do not vanish."""
    exponent = np.frexp(np.abs(series).max())[1]
    return float(np.ldexp(np.ldexp(series, -exponent).std(), exponent))


@jit
def important_extrema(series: Floats, prominence: float) -> Ints:
    """In one pass: an extreme so far is important once the series has come back from it by `prominence`.

    The first one found is dropped, since nothing on its left lies that far from it.
    """
    found = np.empty(len(series), np.int64)
    count = low = high = direction = 0
    for i in range(1, len(series)):
        high = i if series[i] > series[high] else high
        low = i if series[i] < series[low] else low
        fall, rise = series[high] - series[i], series[i] - series[low]
        if direction >= 0 and fall >= prominence and fall > 0:
            found[count], count, direction, low = high, count + 1, -1, i
        elif direction <= 0 and rise >= prominence and rise > 0:
            found[count], count, direction, high = low, count + 1, 1, i
    return found[1:count].copy()
