"""The cascade, in float32. Each stage's survivors wait until they fill a batch, so that no lane is wasted.

1. LB_Kim and LB_Keogh look at consecutive windows, most telling columns first, and stop early.
2. Survivors are packed side by side, and meet LB_Keogh the other way round.
3. Those left are warped, with the bounds of the columns still to come.

What passes all three is handed in to be measured in float64. When `tuned`, the first stage takes a few columns at a
time, the second is LB_Improved, and `top` starts from the windows that look nearest.
"""

import math
from typing import NamedTuple

import numpy as np

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import aligned_empty, bits, count_bits, gather, load, lowest_bit, store
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba import bounds, queries, stretch
from kernelrace_workloads.dtw_join.on_numba.bounds import Query
from kernelrace_workloads.dtw_join.on_numba.queries import Queries
from kernelrace_workloads.dtw_join.on_numba.stretch import WIDTH, Stretch
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task, offer
from kernelrace_workloads.dtw_join.on_numba.warping import pack, warp
from kernelrace_workloads.dtw_join.plan import FAR
from kernelrace_workloads.dtw_join.stages import KEOGH, KIM, REVERSE, WARPING

STRETCH = 16_384  # windows, whose arrays stay in the second-level cache for all the queries of a task
STEP = 16 * WIDTH  # windows that meet the first stage before its survivors go on, and may lower the ceiling
BOUND_COLUMNS = 16  # the second stage costs about as much as warping a band this wide


class Scratch(NamedTuple):
    waiting: Ints  # windows that have passed the first stage
    ready: Ints  # and the second
    seeds: Ints  # the window of each lane that has been tried out of turn, or -1
    batch: Floats
    projected: Floats
    by_column: Floats
    by_row: Floats
    row: Floats
    zeros: Floats
    extremes: Floats
    io: Floats


def state(job: Job, task: Task, exact: Floats) -> tuple[Queries, Stretch, Scratch]:
    longest = int(job.plan.lengths[task.numbers[-1]])
    cells = (longest + 2) * WIDTH
    block = aligned_empty(9 * cells, np.float32)
    waiting, ready, seeds = np.empty((3, STEP + 3 * WIDTH), np.int32)
    batch, projected, by_column, by_row, row, zeros, io = block[: 7 * cells].reshape(7, cells)
    zeros.fill(0)
    scratch = Scratch(waiting, ready, seeds, batch, projected, by_column, by_row, row, zeros, block[7 * cells :], io)
    return queries.prepare(job, task, exact), stretch.room(min(STRETCH + longest, len(job.b))), scratch


@inline
def _query(job: Job, task: Task, every: Queries, n: int) -> Query:
    at, length, band = task.offsets[n], task.offsets[n + 1] - task.offsets[n], job.plan.bands[task.numbers[n]]
    few, radius = queries.columns_a_term(length, job.tuned), 0
    for i in range(length):
        radius = max(radius, job.plan.highs[band + i] - i)
    return Query(
        every.values[at : at + length],
        every.lower[at:],
        every.upper[at:],
        few,
        every.places[at : at + max(0, length - 2) // few],
        every.term_means[at:],
        every.term_lower[at:],
        every.term_upper[at:],
        job.plan.lows[band:],
        job.plan.highs[band:],
        radius,
    )


@leaf
def _second_stage(
    view: Stretch, starts: Ints, count: int, query: Query, ceiling: float, tuned: bool, scratch: Scratch
) -> tuple[int, int]:
    """A bit for each of the first `count` windows that passes LB_Keogh, and for each that passes both ways.

    It leaves their batch and limits ready for warping. Spare lanes repeat the first.
    """
    for lane in range(count, WIDTH):
        starts[lane] = starts[0]
    length, io = len(query.values), scratch.io
    pack(view.points, starts, length, scratch.batch)
    store(io, 0, gather(view.gains, 0, starts, 0, WIDTH))
    store(io, WIDTH, gather(view.offsets, 0, starts, 0, WIDTH))
    bounds.keogh(scratch.batch, io, query, scratch.projected, scratch.by_column)
    limit = bounds.limits(gather(view.slacks, 0, starts, 0, WIDTH), ceiling, length)
    store(io, 0, limit)
    store(io, WIDTH, limit)
    forward = bits(load(scratch.by_column, 0, WIDTH) <= limit) & ((1 << count) - 1)
    if not forward:
        return 0, 0
    bounds.reverse_keogh(scratch.projected if tuned else scratch.batch, query, scratch.extremes, scratch.by_row)
    both = load(scratch.by_row, 0, WIDTH) + load(scratch.by_column if tuned else scratch.zeros, 0, WIDTH)
    return forward, forward & bits(both <= limit)


@inline
def _count(removed: Ints, count: int, forward: int, both: int) -> None:
    removed[KEOGH] += count - count_bits(forward)
    removed[REVERSE] += count_bits(forward) - count_bits(both)


@leaf
def _third_stage(
    task: Task,
    n: int,
    origin: int,
    unit: float,
    view: Stretch,
    starts: Ints,
    passed: int,
    query: Query,
    tuned: bool,
    scratch: Scratch,
    found: int,
) -> int:
    io, length = scratch.io, len(query.values)
    by_row = scratch.by_row if tuned else scratch.zeros
    warp(scratch.batch, query.values, query.lows, query.highs, scratch.by_column, by_row, scratch.row, io)
    close = passed & bits(load(io, 0, WIDTH) <= load(io, WIDTH, WIDTH))
    task.removed[WARPING] += count_bits(passed) - count_bits(close)
    while close:
        lane, close = lowest_bit(close), close & (close - 1)
        distance, slack, margin = math.sqrt(np.float64(io[lane])), view.slacks[starts[lane]], bounds.margin(length)
        floor = (min(distance, FAR) / margin - slack) * unit
        ceiling = (distance * margin + slack) * unit if distance < FAR / 2 else math.inf
        found = offer(task, found, n, origin + starts[lane], floor, ceiling)
    return found


@inline
def _wanted(start: int, windows: int, own: int, reach: int) -> int:
    """A bit for each of a batch of consecutive windows that exists, and does not overlap the query."""
    wanted = (1 << min(WIDTH, windows - start)) - 1
    low, high = max(0, own - reach + 1 - start), min(WIDTH, own + reach - start)
    return wanted & ~((1 << high) - (1 << low)) if low < high else wanted


@inline
def _keep_rest(starts: Ints, taken: int, count: int) -> int:
    for place in range(taken, count):
        starts[place - taken] = starts[place]
    return max(0, count - taken)


@leaf
def _scan(
    job: Job,
    task: Task,
    n: int,
    query: Query,
    unit: float,
    view: Stretch,
    origin: int,
    windows: int,
    scratch: Scratch,
    found: int,
) -> int:
    """One query against the windows of one stretch."""
    own, reach = job.plan.starts[task.numbers[n]] - origin, len(query.values) if job.self_join else 0
    waiting, ready, seeds, removed = scratch.waiting, scratch.ready, scratch.seeds, task.removed
    waits = readies = tried = failed = 0
    for lane in range(WIDTH):
        seeds[lane] = -1
    if job.tuned and task.top and task.ceilings[n, 0] == np.inf:
        bounds.likeliest(view, windows, own, reach, query, scratch.io)
        for lane in range(WIDTH):
            if scratch.io[lane] >= 0:
                ready[readies] = seeds[lane] = int(scratch.io[lane]) + lane
                readies += 1
    for first in range(-STEP, windows, STEP):  # the seeds have a turn of their own
        ceiling, at_end = task.ceilings[n, 0] / unit, first < 0 or first + STEP >= windows
        for start in range(max(0, first), min(first + STEP, windows), WIDTH):
            wanted = _wanted(start, windows, own, reach)
            after_kim, passed = bounds.first_bounds(view, start, wanted, query, ceiling)
            removed[KIM] += count_bits(wanted) - after_kim
            removed[KEOGH] += after_kim - count_bits(passed)
            while passed:
                lane, passed = lowest_bit(passed), passed & (passed - 1)
                waiting[np.uintp(waits)] = start + lane
                waits += seeds[np.uintp(lane)] != start + lane
        taken = 0
        while taken + (1 if at_end else WIDTH) <= waits:
            count = min(WIDTH, waits - taken)
            passed = (1 << count) - 1
            # A stage of its own, whose survivors are packed again, pays if it spares enough warping.
            if not job.tuned or failed * (BOUND_COLUMNS + query.radius) > tried * BOUND_COLUMNS:
                forward, passed = _second_stage(view, waiting[taken:], count, query, ceiling, job.tuned, scratch)
                _count(removed, count, forward, passed)
                tried, failed = tried + count - count_bits(passed), failed + count - count_bits(passed)
            while passed:
                ready[readies], readies, passed = (
                    waiting[taken + lowest_bit(passed)],
                    readies + 1,
                    passed & (passed - 1),
                )
            taken += WIDTH
        waits, taken = _keep_rest(waiting, taken, waits), 0
        while taken + (1 if at_end else WIDTH) <= readies:
            count, starts, ceiling = min(WIDTH, readies - taken), ready[taken:], task.ceilings[n, 0] / unit
            forward, passed = _second_stage(view, starts, count, query, ceiling, job.tuned, scratch)
            _count(removed, count, forward, passed)
            tried, failed, taken = tried + count, failed + count - count_bits(passed), taken + WIDTH
            if passed:
                found = _third_stage(task, n, origin, unit, view, starts, passed, query, job.tuned, scratch, found)
        readies = _keep_rest(ready, taken, readies)
    return found


@leaf
def sift(job: Job, task: Task, every: Queries, view: Stretch, scratch: Scratch, begin: int, end: int) -> int:
    found, longest = 0, task.offsets[-1] - task.offsets[-2]
    stretches = -(-(end - begin) // STRETCH)
    size = -(-(end - begin) // stretches)
    for origin in range(begin, end, size):
        points = job.b[origin : min(origin + size, end) + longest - 1]
        doubt, measured = stretch.read(points, job.normalize, every.centre, every.unit, view), 0
        for n in range(len(task.numbers)):
            query = _query(job, task, every, n)
            length = len(query.values)
            windows = min(size, end - origin, len(points) - length + 1)
            if windows < 1:
                break
            if length != measured:
                stretch.measure(view, windows, length, query.few, job.normalize, doubt)
                measured = length
            found = _scan(job, task, n, query, every.unit, view, origin, windows, scratch, found)
    return found
