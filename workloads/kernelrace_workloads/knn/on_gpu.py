"""Launching kNN, on CUDA and OpenCL alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP
from kernelrace_workloads.knn.workload import Knn
from kernelrace_workloads.nearest.on_gpu import Selector, batches


@Knn.on("gpu")
def by_query(case: Knn, device: Device) -> Callable[[Any], Record]:
    program = device.compile(
        Path(__file__).with_name("kernels.cl"),
        real=case.train.dtype,
        MANHATTAN=case.metric == "manhattan",
        COSINE=case.metric == "cosine",
    )
    selector, (points, dims) = Selector(device), case.train.shape
    train = device.upload(case.train.T)
    threads_a_query = -(-points // GROUP) * GROUP

    def run(queries: Any) -> Record:
        answer, parts = selector.room(len(queries), case.k), batches(len(queries), points)
        matrix = device.empty((len(parts[0]), points))
        for batch in parts:
            program.distances(len(batch) * threads_a_query, train, points, dims, queries, batch.start, matrix)
            selector.select(matrix, points, batch, answer)
        return answer

    return run
