"""kNN on Numba."""

from collections.abc import Callable

from kernelrace import Device, Record
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba import exact
from kernelrace_workloads.knn.on_numba.choosing import Searcher
from kernelrace_workloads.knn.on_numba.sharing import share
from kernelrace_workloads.knn.workload import Knn

Run = Callable[[Floats], Record]
BLOCK_BYTES = 1 << 19  # of queries, which stay in the second-level cache while the training set streams past


def _exhaustive(kernel: Callable[..., None], case: Knn, device: Device, slices: int = 1) -> Run:
    def search(first: int, last: int, queries: Floats, distances: Floats, indices: Ints) -> None:
        kernel(case.train[first:last], case.metric_code, queries, distances, indices)

    return lambda queries: share(search, len(case.train), queries, case.k, device, slices, BLOCK_BYTES)


Knn.on("numba", name="auto")(Searcher)


@Knn.on("numba", pace=5e9)
def by_query(case: Knn, device: Device) -> Run:
    return _exhaustive(exact.search, case, device)


@Knn.on("numba", pace=5e9)
def by_train(case: Knn, device: Device) -> Run:
    return _exhaustive(exact.search, case, device, device.threads)


@Knn.on("numba", pace=3e7)
def by_dimension(case: Knn, device: Device) -> Run:
    def run(queries: Floats) -> Record:
        found = Record(index=device.empty((len(queries), case.k), "i8"), distance=device.empty((len(queries), case.k)))
        exact.by_dimension(case.train, case.metric_code, queries, found.distance, found.index, device.threads)
        return found

    return run


@Knn.on("numba", threaded=False, pace=1.2e9)
def sequential(case: Knn, device: Device) -> Run:
    return _exhaustive(exact.textbook, case, device)
