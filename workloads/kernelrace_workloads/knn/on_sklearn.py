"""scikit-learn's search, by the algorithm that it chooses itself."""

from collections.abc import Callable

import numpy as np
from sklearn.neighbors import NearestNeighbors

from kernelrace import Device, Record
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn.workload import Knn


@Knn.on("sklearn", precision="float32")
def neighbors(case: Knn, device: Device) -> Callable[[Floats], Record]:
    """Its fast path is for floats. It expands the squares, so it is held to no more than faiss is."""
    dtype = np.result_type(case.train, np.float32)
    model = NearestNeighbors(n_neighbors=case.k, metric=case.metric, n_jobs=device.threads)
    model.fit(case.train.astype(dtype, copy=False))

    def run(queries: Floats) -> Record:
        distance, index = model.kneighbors(queries.astype(dtype, copy=False))
        return Record(index=index, distance=distance)

    return run
