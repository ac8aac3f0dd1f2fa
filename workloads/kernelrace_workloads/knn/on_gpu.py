"""Launching kNN, on CUDA and OpenCL alike."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP
from kernelrace_workloads.knn import frame as frames
from kernelrace_workloads.knn.workload import Knn
from kernelrace_workloads.nearest.on_gpu import Selector, batches

Run = Callable[[Any], Record]
QUERIES = GROUP // 2  # of a tile, which gives each thread 8 by 8 scores
ENOUGH_GROUPS = 512  # to fill a large GPU
BLOCKS_A_SLICE = 8  # at least, since each slice measures all of its first block in float64


def _programs(case: Knn, device: Device) -> Callable[[Any], Any]:
    """The kernels for each type of query."""
    fixed = {"MANHATTAN": case.metric == "manhattan", "COSINE": case.metric == "cosine", "QUERIES": QUERIES}
    limits = {"MARGIN": frames.margin(case.train.shape[1]), "LIMIT": frames.FLOAT_LIMIT, "UNDERFLOW": frames.UNDERFLOW}
    source, stored = Path(__file__).with_name("kernels.cl"), case.train.dtype
    programs = functools.cache(lambda dtype: device.compile(source, point_t=stored, query_t=dtype, **fixed, **limits))
    programs(case.queries.dtype)
    return programs


def _through_a_matrix(case: Knn, device: Device, kernel: str, slices: int) -> Run:
    programs, selector, (points, dims) = _programs(case, device), Selector(device), case.train.shape
    train = device.upload(case.train.T if kernel == "by_points" else case.train)

    def run(queries: Any) -> Record:
        answer, parts = selector.room(len(queries), case.k), batches(len(queries), points)
        matrix, launch = device.empty((len(parts[0]), points)), getattr(programs(queries.dtype), kernel)
        for batch in parts:
            launch(len(batch) * slices * GROUP, train, points, dims, queries, batch.start, slices, matrix)
            selector.select(matrix, points, batch, answer)
        return answer

    return run


@Knn.on("gpu")
def by_query(case: Knn, device: Device) -> Run:
    return _through_a_matrix(case, device, "by_points", 1)


@Knn.on("gpu")
def by_train(case: Knn, device: Device) -> Run:
    return _through_a_matrix(case, device, "by_points", -(-len(case.train) // GROUP))


@Knn.on("gpu")
def by_dimension(case: Knn, device: Device) -> Run:
    return _through_a_matrix(case, device, "by_dimensions", min(len(case.train), ENOUGH_GROUPS))


@Knn.on("gpu")
def tiled(case: Knn, device: Device) -> Run:
    programs, selector, (points, dims), k = _programs(case, device), Selector(device), case.train.shape, case.k
    frame = frames.fit(case.train, case.metric_code, 1, frames.FLOAT_LIMIT)
    centre = device.upload(frame.centre)

    def placed(rows: Any, multiple: int) -> tuple[Any, ...]:
        padded = -(-len(rows) // multiple) * multiple
        out = device.empty((dims, padded), np.float32), device.empty(padded, np.float32)
        programs(rows.dtype).place(padded, rows, len(rows), padded, dims, centre, frame.scale, *out)
        return rows, *out, len(rows)

    train = placed(device.upload(case.train), GROUP)

    def run(queries: Any) -> Record:
        program, tiles = programs(queries.dtype), -(-len(queries) // QUERIES)
        slices = max(1, min(ENOUGH_GROUPS // tiles, points // (BLOCKS_A_SLICE * max(GROUP, k))))
        lists = selector.room(len(queries), slices * k)
        arguments = (*train, *placed(queries, QUERIES), dims, frame.scale, k, slices, lists.distance, lists.index)
        program.tiled(tiles * slices * GROUP, *arguments)
        if slices == 1:
            return lists
        answer = selector.room(len(queries), k)
        selector.select(lists.distance, slices * k, range(len(queries)), answer)
        program.look_up(answer.index.size, answer.index.size, k, slices, lists.index, answer.index)
        return answer

    return run
