"""The nested loop: every cell of every pair, one at a time."""

import math

import numpy as np
from numba import uintp

from kernelrace_backends.numba.jit import jit, leaf
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba import keeping
from kernelrace_workloads.dtw_join.plan import LIFT, Plan


@leaf
def _cut(series: Floats, start: int, normalize: bool, out: Floats) -> None:
    length, mean, peak, squares = len(out), 0.0, 0.0, 0.0
    for j in range(length):
        out[j] = (series[start + j] - series[start]) * LIFT if normalize else series[start + j]
        mean, peak = mean + out[j], max(peak, abs(out[j]))
    if normalize and peak:
        for j in range(length):
            out[j] = (out[j] - mean / length) * (1 / peak)
            squares += out[j] * out[j]
        gain = 1 / math.sqrt(squares / length)
        for j in range(length):
            out[j] *= gain


@leaf
def _distance(query: Floats, window: Floats, lows: Ints, highs: Ints, row: Floats) -> float:
    """Column j is at j + 1 in `row`."""
    row[:] = np.inf
    row[0] = 0.0
    for i, value in enumerate(query):
        diagonal, left = row[lows[i]], np.inf
        row[lows[i]] = np.inf
        for j in range(lows[i], highs[i] + 1):
            above = row[uintp(j + 1)]
            left = (value - window[uintp(j)]) ** 2 + min(diagonal, above, left)
            row[uintp(j + 1)], diagonal = left, above
    return math.sqrt(row[-1])


@jit
def join(
    plan: Plan, a: Floats, b: Floats, self_join: bool, normalize: bool, top: int, threshold: float
) -> tuple[Ints, Ints, Floats]:
    rows, kept = keeping.no_rows(), keeping.new_kept(top, threshold, len(b))
    for number, length in enumerate(plan.lengths):
        query, window, row = np.empty(length), np.empty(length), np.empty(length + 1)
        lows, highs = plan.lows[plan.bands[number] :], plan.highs[plan.bands[number] :]
        _cut(a, plan.starts[number], normalize, query)
        for start in range(len(b) - length + 1):
            if not self_join or abs(start - plan.starts[number]) >= length:
                _cut(b, start, normalize, window)
                keeping.keep(kept, _distance(query, window, lows, highs, row), start)
        keeping.hand_in(kept, number, rows)
    return keeping.columns(rows)
