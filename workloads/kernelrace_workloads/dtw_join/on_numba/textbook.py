"""The nested loop: every cell of every pair, one at a time."""

import math

import numpy as np
from numba import uintp

from kernelrace_backends.numba.jit import leaf
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task, offer
from kernelrace_workloads.dtw_join.plan import LIFT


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


@leaf
def sift(job: Job, task: Task, begin: int, end: int, query: Floats, window: Floats, row: Floats) -> int:
    plan, found = job.plan, 0
    for n, number in enumerate(task.numbers):
        length = plan.lengths[number]
        lows, highs = plan.lows[plan.bands[number] :], plan.highs[plan.bands[number] :]
        _cut(job.a, plan.starts[number], job.normalize, query[:length])
        for start in range(begin, min(end, len(job.b) - length + 1)):
            if not job.self_join or abs(start - plan.starts[number]) >= length:
                _cut(job.b, start, job.normalize, window[:length])
                distance = _distance(query[:length], window[:length], lows, highs, row[: length + 1])
                found = offer(task, found, n, start, distance, distance)
    return found
