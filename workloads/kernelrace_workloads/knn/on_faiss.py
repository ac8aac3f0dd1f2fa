"""faiss's flat index, which works in float32."""

from collections.abc import Callable

import faiss
import numpy as np

from kernelrace import Device, Record
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn.workload import Knn

_METRICS = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "cosine": faiss.METRIC_INNER_PRODUCT}


@Knn.on("faiss", precision="float32")
def flat(case: Knn, device: Device) -> Callable[[Floats], Record]:
    def prepared(points: Floats) -> Floats:
        points = points.astype(np.float32, copy=case.metric == "cosine")
        if case.metric == "cosine":
            faiss.normalize_L2(points)
        return points

    index = faiss.IndexFlat(case.train.shape[1], _METRICS[case.metric])
    index.add(prepared(case.train))

    def run(queries: Floats) -> Record:
        found, which = index.search(prepared(queries), case.k)
        distance = np.sqrt(found) if case.metric == "euclidean" else 1 - found if case.metric == "cosine" else found
        return Record(index=which, distance=distance)

    return run
