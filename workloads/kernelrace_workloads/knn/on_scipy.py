"""SciPy's k-d tree."""

from collections.abc import Callable

from scipy.spatial import cKDTree

from kernelrace import Device, Record, Unsupported
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn.workload import Knn

MOST_DIMS = 20  # past which, says its manual, it is no faster than brute force


@Knn.on("scipy", precision="float32")
def kd_tree(case: Knn, device: Device) -> Callable[[Floats], Record]:
    """Its arithmetic is float64, but it settles ties in any way."""
    if case.metric == "cosine" or case.train.shape[1] > MOST_DIMS:
        raise Unsupported(f"it is for Minkowski distances in up to {MOST_DIMS} dimensions")
    tree = cKDTree(case.train, balanced_tree=False, compact_nodes=False)  # the quickest to build

    def run(queries: Floats) -> Record:
        distance, index = tree.query(queries, case.k, p=1 + (case.metric == "euclidean"), workers=device.threads)
        return Record(index=index.reshape(-1, case.k), distance=distance.reshape(-1, case.k))

    return run
