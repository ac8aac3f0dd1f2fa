"""Some queries against one slice of the series.

With pruning, LB_Keogh looks at consecutive windows, a batch at a time. Its survivors wait until they fill a
batch of their own, so that no lane of the expensive part is wasted.
"""

from typing import NamedTuple

import numpy as np

from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.simd import aligned_empty, lowest_bit
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba import keeping, lanes
from kernelrace_workloads.dtw_join.on_numba.keeping import Kept
from kernelrace_workloads.dtw_join.on_numba.lanes import BATCH, Query, Windows
from kernelrace_workloads.dtw_join.plan import SLACK, Plan


class Job(NamedTuple):
    plan: Plan
    a: Floats  # both series are padded
    b: Floats
    size: int  # of b, before that
    self_join: bool
    normalize: bool
    prune: bool
    top: int
    threshold: float


class Scratch(NamedTuple):
    waiting: Ints  # windows that have passed the bound
    batch: Floats
    to_come: Floats
    row: Floats


@jit
def _query(job: Job, number: int, scratch: Scratch) -> Query:
    plan, length = job.plan, job.plan.lengths[number]
    scratch.waiting[:] = 0
    lanes.cut(
        lanes.measure(job.a[plan.starts[number] :], 1, length, job.normalize),
        scratch.waiting,
        length,
        scratch.batch,
    )
    values = scratch.batch[: length * BATCH : BATCH].copy()
    lows, highs = plan.lows[plan.bands[number] :], plan.highs[plan.bands[number] :]
    lower, upper, telling, typical = values.copy(), values.copy(), np.empty(length), values.mean()
    for j in range(length):
        for i in range(lows[j], highs[j] + 1 if job.prune else 0):
            lower[j], upper[j] = min(lower[j], values[i]), max(upper[j], values[i])
        telling[j] = min(typical - lower[j], upper[j] - typical)
    return Query(values, lows, highs, lower, upper, np.argsort(telling))


@inline
def _limit(kept: Kept, prune: bool) -> float:
    return keeping.furthest(kept) ** 2 * SLACK if prune else np.inf


@leaf
def _warp_waiting(
    windows: Windows, origin: int, query: Query, count: int, prune: bool, scratch: Scratch, kept: Kept
) -> None:
    """Compare the first `count` waiting windows in full. Spare lanes repeat the first."""
    waiting, batch, to_come, row = scratch
    waiting[count:BATCH] = waiting[0]
    lanes.cut(windows, waiting, len(query.values), batch)
    limit = _limit(kept, prune)
    if limit < np.inf:
        lanes.keogh_to_come(batch, query, to_come)
    close = lanes.warp(batch, query, to_come, limit, row) & ((1 << count) - 1)
    furthest = keeping.furthest(kept)
    while close:
        lane = lowest_bit(close)
        if row[lane] <= furthest:
            keeping.keep(kept, row[lane], origin + waiting[lane])
        close &= close - 1


@jit
def _scan(job: Job, number: int, windows: Windows, origin: int, count: int, scratch: Scratch, kept: Kept) -> None:
    query, waiting, waits = _query(job, number, scratch), scratch.waiting, 0
    own, reach = job.plan.starts[number] - origin, len(query.values) if job.self_join else 0
    limit = _limit(kept, job.prune)
    for first in range(0, count, BATCH):
        passed = lanes.within_keogh(windows, first, query, limit) if limit < np.inf else (1 << BATCH) - 1
        while passed:
            start = first + lowest_bit(passed)
            passed &= passed - 1
            if start < count and abs(start - own) >= reach:
                waiting[waits] = start
                waits += 1
                if waits == BATCH:
                    _warp_waiting(windows, origin, query, waits, job.prune, scratch, kept)
                    waits, limit = 0, _limit(kept, job.prune)
    if waits:
        _warp_waiting(windows, origin, query, waits, job.prune, scratch, kept)


@jit
def search(job: Job, numbers: Ints, begin: int, end: int) -> tuple[Ints, Ints, Floats]:
    """The pairs of these queries, shortest first, with the windows that start from `begin` to `end`."""
    rows, kept = keeping.no_rows(), keeping.new_kept(job.top, job.threshold, end - begin)
    cells = (job.plan.lengths[numbers[-1]] + 1) * BATCH
    batch, to_come, row = (
        aligned_empty(cells, np.float64),
        aligned_empty(cells, np.float64),
        aligned_empty(cells, np.float64),
    )
    scratch = Scratch(np.empty(BATCH, np.int64), batch, to_come, row)
    measured, windows = 0, lanes.measure(job.b, 0, 0, job.normalize)
    for number in numbers:
        length = job.plan.lengths[number]
        count = min(end, job.size - length + 1) - begin
        if count < 1:
            break
        if length != measured:
            measured, windows = length, lanes.measure(job.b[begin:], count, length, job.normalize)
        _scan(job, number, windows, begin, count, scratch, kept)
        keeping.hand_in(kept, number, rows)
    return keeping.columns(rows)
