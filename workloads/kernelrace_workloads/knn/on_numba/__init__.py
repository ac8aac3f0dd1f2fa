"""kNN on Numba. Threads take blocks of queries as they come free."""

import functools
from collections.abc import Callable

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba import exact, filtered
from kernelrace_workloads.knn.workload import Knn

Run = Callable[[Floats], Record]
Search = Callable[[Floats, Floats, Ints], None]  # takes queries, and fills their distances and indices
BLOCK_BYTES = 1 << 19  # of queries, which stay in the second-level cache while the training set streams past
FEW_QUERIES = 2
OPERATIONS_A_THREAD = 1 << 20  # with fewer, waking a thread takes longer than its share


def _by_blocks(search: Search, case: Knn, device: Device) -> Run:
    most = max(filtered.TILE, min(1024, BLOCK_BYTES // (4 * case.train.shape[1])))

    def run(queries: Floats) -> Record:
        shape = len(queries), case.k
        distance, index = device.empty(shape), device.empty(shape, np.int64)
        threads = max(1, min(device.threads, len(queries) * case.train.size // OPERATIONS_A_THREAD))
        rounds = -(-len(queries) // (most * threads))
        blocks = [slice(*block) for block in ranges(len(queries), rounds * threads)]
        in_threads(lambda block: search(queries[block], distance[block], index[block]), blocks, threads)
        return Record(index=index, distance=distance)

    return run


@Knn.on("numba")
def auto(case: Knn, device: Device) -> Run:
    """Packing the training set costs as much as a few exhaustive queries, so a case with fewer does without."""
    index = functools.cache(lambda: filtered.build(case.train, case.metric_code, device.threads))
    exhaustive = by_query(case, device)
    packed = _by_blocks(lambda *block: filtered.search(index(), *block), case, device)
    if len(case.queries) > FEW_QUERIES:
        index()
        return packed

    def run(queries: Floats) -> Record:
        if len(queries) <= FEW_QUERIES:
            return exhaustive(queries)
        index()  # before any thread asks for it
        return packed(queries)

    return run


@Knn.on("numba", pace=5e9)
def by_query(case: Knn, device: Device) -> Run:
    return _by_blocks(lambda *block: exact.search(case.train, case.metric_code, *block), case, device)


@Knn.on("numba", threaded=False, pace=1.2e9)
def sequential(case: Knn, device: Device) -> Run:
    return _by_blocks(lambda *block: exact.textbook(case.train, case.metric_code, *block), case, device)
