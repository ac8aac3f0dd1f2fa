"""The join on Numba. Threads take runs of queries, and slices of the series too where queries are few."""

import itertools
from collections.abc import Callable

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.on_numba import lanes, search, textbook
from kernelrace_workloads.dtw_join.plan import plan
from kernelrace_workloads.dtw_join.workload import DtwJoin, require_room

Run = Callable[[Floats | None], Record]
TASKS_A_THREAD = 4  # pruning makes tasks uneven, so there are some to spare
PAIRS_A_TASK = 1 << 24  # at most, so that an answer too large for memory is noticed in time
CELLS_A_THREAD = 1 << 20  # with fewer, waking a thread takes longer than its share


def _goal(case: DtwJoin, size: int) -> tuple[int, float]:
    """`top`, or 0 for a threshold, and the threshold, or infinity."""
    return min(case.top or 0, size), np.inf if case.threshold is None else case.threshold


def _join(case: DtwJoin, device: Device, prune: bool) -> Run:
    queries, a = plan(case), lanes.padded(case.a)
    by_length = np.argsort(case.lengths, kind="stable")  # queries of one length share their windows' moments
    cells_a_window = int(case.lengths @ (2 * case.radii + 2))

    def run(b: Floats | None) -> Record:
        series, size = (a, len(case.a)) if b is None else (lanes.padded(b), len(b))
        job = search.Job(queries, a, series, size, b is None, case.normalize, prune, *_goal(case, size))
        threads = max(1, min(device.threads, cells_a_window * size // CELLS_A_THREAD))
        tasks = max(TASKS_A_THREAD * threads if threads > 1 else 1, len(by_length) * size // PAIRS_A_TASK)
        runs = ranges(len(by_length), tasks)
        slices = ranges(size, -(-threads // len(runs)) if len(runs) < 2 * threads else 1, lanes.BATCH)
        sizes = []

        def task(work: tuple[tuple[int, int], tuple[int, int]]) -> tuple[Ints, Ints, Floats]:
            part = search.search(job, by_length[slice(*work[0])], *work[1])
            sizes.append(len(part[0]))
            require_room(sum(sizes))
            return part

        parts = in_threads(task, list(itertools.product(runs, slices)), threads)
        query, start, distance = map(np.concatenate, zip(*parts, strict=True))
        kept = _top_of_slices(query, start, distance, job.top) if job.top and len(slices) > 1 else slice(None)
        return case.pairs(query[kept], start[kept], distance[kept])

    return run


def _top_of_slices(query: Ints, start: Ints, distance: Floats, top: int) -> Ints:
    order = np.lexsort((start, distance, query))
    return order[np.arange(len(order)) - np.searchsorted(query[order], query[order]) < top]


@DtwJoin.on("numba")
def auto(case: DtwJoin, device: Device) -> Run:
    """Bounds pay unless most windows are in the answer anyway."""
    return _join(case, device, prune=case.top is None or 2 * case.top < case.windows().max())


@DtwJoin.on("numba", pace=4e9)
def brute(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=False)


@DtwJoin.on("numba")
def pruned(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=True)


@DtwJoin.on("numba", threaded=False, pace=4e8)
def sequential(case: DtwJoin, device: Device) -> Run:
    queries = plan(case)

    def run(b: Floats | None) -> Record:
        series = case.a if b is None else b
        return case.pairs(*textbook.join(queries, case.a, series, b is None, case.normalize, *_goal(case, len(series))))

    return run
