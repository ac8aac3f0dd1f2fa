"""Sharing a join among threads, in tasks whose memory does not grow with the number of pairs."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba.tasks import Job, Task
from kernelrace_workloads.dtw_join.plan import plan
from kernelrace_workloads.dtw_join.selecting import Pairs, joined, select
from kernelrace_workloads.dtw_join.stages import STAGES, note_stages
from kernelrace_workloads.dtw_join.workload import DtwJoin, require_room

Run = Callable[[Floats | None], Record]
TASKS_A_THREAD = 8  # pruning makes tasks uneven, so there are some to spare
QUERIES_A_TASK, POINTS_A_TASK = 64, 1 << 18  # at most. They share the work on each stretch of the series
PAIRS_AT_ONCE = 1 << 20  # a kernel has room to hand in every one
CELLS_A_THREAD = 1 << 21  # with fewer, waking a thread takes longer than its share
SHORTEST_SLICE = 512  # windows. With bounds it takes many more to fill the batches of the later stages


class Method(NamedTuple):
    sift: Callable[[int, int], int]  # hands in pairs from these windows, and says how many
    recheck: Callable[[Pairs], None] | None = None  # turns their floors into distances, if they are not yet


def join(
    case: DtwJoin, device: Device, method: Callable[[Job, Task], Method], prunes: bool = False, tuned: bool = False
) -> Run:
    shortest_slice = SHORTEST_SLICE * (32 if prunes else 1)
    queries, by_length = plan(case), np.argsort(case.lengths, kind="stable")
    cells_a_window, longest = int(case.lengths @ (2 * case.radii + 2)), int(case.lengths.max())
    fewest_runs = -(-len(by_length) // max(1, min(QUERIES_A_TASK, POINTS_A_TASK // longest)))

    def run(b: Floats | None) -> Record:
        job = Job(queries, case.a, case.a if b is None else b, b is None, case.normalize, tuned)
        windows = len(job.b) - int(case.lengths[by_length[0]]) + 1
        threads = max(1, min(device.threads, cells_a_window * windows // CELLS_A_THREAD))
        wanted = TASKS_A_THREAD * threads if threads > 1 else 1
        # Slices share the work on the series among more queries. But where bounds prune, each has to find a query's
        # `top` for itself, so there are then no more than it takes to fill the threads.
        parts = max(1, min(wanted, windows // shortest_slice)) if not (case.top and prunes) else 1
        runs = ranges(len(by_length), max(-(-wanted // parts), fewest_runs))
        if len(runs) * parts < 2 * threads:
            parts = min(threads // math.gcd(threads, len(runs)) * parts, windows // SHORTEST_SLICE)
        slices = ranges(windows, parts, SHORTEST_SLICE // 16)
        sizes: list[int] = []

        def work(share: tuple[tuple[int, int], tuple[int, int]]) -> tuple[Pairs, Ints]:
            return _search(case, job, method, by_length[slice(*share[0])], *share[1], sizes)

        pieces, removed = zip(*in_threads(work, list(itertools.product(runs[::-1], slices)), threads), strict=True)
        if (total := np.sum(removed, axis=0)).any():
            note_stages(device, total, int(case.windows(b).sum()))
        return case.pairs(*(select(case, pieces) if case.top and len(slices) > 1 else joined(pieces)))

    return run


def _search(
    case: DtwJoin, job: Job, make: Callable[[Job, Task], Method], numbers: Ints, begin: int, end: int, sizes: list[int]
) -> tuple[Pairs, Ints]:
    """`sizes` is shared by all tasks, so that an answer too large for memory is noticed in time."""
    step, top = min(end - begin, PAIRS_AT_ONCE // len(numbers)), case.top if (case.top or 0) < end - begin else None
    room, shape = step * len(numbers), (len(numbers), top or 1)
    task = Task(
        numbers,
        np.concatenate([[0], np.cumsum(case.lengths[numbers])]),
        bool(top),
        np.full(shape, np.inf if case.threshold is None else case.threshold),
        np.zeros(shape, np.int64),
        np.empty(room, np.int16),
        np.empty(room, np.int64),
        np.empty(room),
        np.zeros(len(STAGES), np.int64),
    )
    method, waiting = make(job, task), []
    kept: list[Pairs] = []
    for first in range(begin, end, step):
        found = slice(method.sift(first, min(first + step, end)))
        waiting.append(Pairs(task.queries[found].copy(), task.starts[found].copy(), task.floors[found].copy()))
        if first + step < end and sum(len(each.query) for each in waiting) < PAIRS_AT_ONCE // 8:
            continue
        pairs, waiting = joined(waiting), []
        if top:
            pairs = pairs.where(np.flatnonzero(pairs.distance <= task.ceilings[pairs.query, 0]))
        if method.recheck:
            pairs = pairs.where(np.argsort(pairs.query, kind="stable"))
            method.recheck(pairs)
        pairs = pairs._replace(query=numbers[pairs.query])
        kept = [select(case, [*kept, pairs])] if case.top else [*kept, select(case, [pairs])]
        if not case.top:
            sizes.append(len(kept[-1].query))
            require_room(sum(sizes))
    return joined(kept), task.removed
