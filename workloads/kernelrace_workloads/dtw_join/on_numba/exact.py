"""Distances in float64: of every pair, or of those that the cascade has left."""

import math
from typing import NamedTuple

import numpy as np

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import (
    aligned_empty,
    bits,
    fma,
    load,
    lowest_bit,
    maximum,
    splat,
    sqrt,
    store,
    where,
)
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task, offer
from kernelrace_workloads.dtw_join.on_numba.warping import pack, warp
from kernelrace_workloads.dtw_join.plan import LIFT, SLACK

WIDTH = 2 * simd.lanes(np.float64)


class Space(NamedTuple):
    queries: Floats  # normalised, end to end
    starts: Ints  # of the windows in the batch
    batch: Floats
    zeros: Floats
    row: Floats
    io: Floats


def space(job: Job, task: Task) -> Space:
    cells = (int(job.plan.lengths[task.numbers[-1]]) + 1) * WIDTH
    batch, zeros, row, io = aligned_empty(4 * cells, np.float64).reshape(4, cells)
    zeros.fill(0)
    made = Space(np.empty(task.offsets[-1]), np.empty(WIDTH, np.int64), batch, zeros, row, io)
    _cut_queries(job, task, made)
    return made


@leaf
def _cut(series: Floats, starts: Ints, length: int, normalize: bool, batch: Floats) -> None:
    """Each window gets its own two passes, since running sums lose digits."""
    pack(series, starts, length, batch)
    if not normalize:
        return
    zero, lift, size = splat(0.0, WIDTH), splat(LIFT, WIDTH), splat(float(length), WIDTH)
    first, total, peak, squares = load(batch, 0, WIDTH), zero, zero, zero
    for at in range(0, length * WIDTH, WIDTH):
        shifted = load(batch, at, WIDTH) - first
        total, peak = total + shifted, maximum(peak, abs(shifted))
    less_mean, shrink = zero - total * lift / size, where(peak > zero, splat(1.0, WIDTH) / (peak * lift), zero)
    for at in range(0, length * WIDTH, WIDTH):
        centred = fma(load(batch, at, WIDTH) - first, lift, less_mean) * shrink
        store(batch, at, centred)
        squares = fma(centred, centred, squares)
    gain = where(peak > zero, sqrt(size / squares), zero)
    for at in range(0, length * WIDTH, WIDTH):
        store(batch, at, load(batch, at, WIDTH) * gain)


@leaf
def _cut_queries(job: Job, task: Task, space: Space) -> None:
    """By the same code as windows, so that a window that equals its query is at distance 0 exactly."""
    for n, number in enumerate(task.numbers):
        for lane in range(WIDTH):
            space.starts[lane] = job.plan.starts[number]
        _cut(job.a, space.starts, job.plan.lengths[number], job.normalize, space.batch)
        for j in range(job.plan.lengths[number]):
            space.queries[task.offsets[n] + j] = space.batch[j * WIDTH]


@inline
def _warp(job: Job, task: Task, space: Space, n: int, limit: float) -> None:
    band, query = job.plan.bands[task.numbers[n]], space.queries[task.offsets[n] : task.offsets[n + 1]]
    store(space.io, 0, splat(limit, WIDTH))
    warp(space.batch, query, job.plan.lows[band:], job.plan.highs[band:], space.zeros, space.zeros, space.row, space.io)
    store(space.io, 0, sqrt(load(space.io, 0, WIDTH)))


@leaf
def sift(job: Job, task: Task, space: Space, begin: int, end: int) -> int:
    """Every cell of every pair. Queries of one length share each batch."""
    found = 0
    for first in range(begin, end, WIDTH):
        cut = 0
        for n, number in enumerate(task.numbers):
            length = job.plan.lengths[number]
            count = min(end, len(job.b) - length + 1) - first
            if count < 1:
                break
            if length != cut:
                for lane in range(WIDTH):
                    space.starts[lane] = first + min(lane, count - 1)
                _cut(job.b, space.starts, length, job.normalize, space.batch)
                cut = length
            _warp(job, task, space, n, math.inf)
            close = bits(load(space.io, 0, WIDTH) <= splat(task.ceilings[n, 0], WIDTH))
            while close:
                lane, close = lowest_bit(close), close & (close - 1)
                if lane < count and not (job.self_join and abs(first + lane - job.plan.starts[number]) < length):
                    found = offer(task, found, n, first + lane, space.io[lane], space.io[lane])
    return found


@leaf
def recheck(job: Job, task: Task, space: Space, queries: Ints, starts: Ints, distances: Floats) -> None:
    """The pairs of each query must stand together. One past its query's ceiling may get any distance past that."""
    first = 0
    while first < len(queries):
        n, count = queries[first], 1
        while count < WIDTH and first + count < len(queries) and queries[first + count] == n:
            count += 1
        for lane in range(WIDTH):
            space.starts[lane] = starts[first + min(lane, count - 1)]
        _cut(job.b, space.starts, task.offsets[n + 1] - task.offsets[n], job.normalize, space.batch)
        _warp(job, task, space, n, task.ceilings[n, 0] ** 2 * SLACK + 1e-300)  # squares that small lose digits
        for lane in range(count):
            distances[first + lane] = space.io[lane]
        first += count
