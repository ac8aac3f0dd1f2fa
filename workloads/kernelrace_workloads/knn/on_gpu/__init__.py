"""Launching kNN, on CUDA and OpenCL alike."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP, joined
from kernelrace_workloads.knn import frame as frames
from kernelrace_workloads.knn.workload import Knn
from kernelrace_workloads.nearest.on_gpu import ENOUGH_GROUPS, PICKING, Selector, batches

Run = Callable[[Any], Record]
TILE, BUCKET = 128, 16  # as in tiled.cl
HALVES_FROM = 32  # dimensions. With fewer, neighbours can be nearer to each other than float16 resolves


def _programs(case: Knn, device: Device, file: str, **defines: Any) -> Callable[[Any], Any]:
    """The kernels for each type of query."""
    source = joined(PICKING, *(Path(__file__).with_name(name) for name in ("distance.cl", file)))
    defines |= {"MANHATTAN": case.metric == "manhattan", "COSINE": case.metric == "cosine", "point_t": case.train.dtype}
    programs = functools.cache(lambda dtype: device.compile(source, query_t=dtype, **defines))
    programs(case.queries.dtype)
    return programs


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@Knn.on("gpu")
def tiled(case: Knn, device: Device) -> Run:
    (points, dims), selector = case.train.shape, Selector(device)
    halves = getattr(device.backend, "tensor_cores", False) and dims >= HALVES_FROM and case.metric != "manhattan"
    limit, margin, underflow = frames.in_halves(dims) if halves else frames.in_singles(dims)
    depth = 16 if dims >= HALVES_FROM else 4
    defines = {"HALVES": halves, "DEPTH": depth, "LIMIT": limit, "MARGIN": margin, "UNDERFLOW": underflow}
    programs, frame = _programs(case, device, "tiled.cl", **defines), frames.fit(case.train, case.metric_code, 1, limit)
    centre, words = device.upload(frame.centre), _rounded_up(-(-dims // (1 + halves)), depth)

    def placed(rows: Any) -> tuple[Any, Any]:
        padded = _rounded_up(len(rows), TILE)
        out = device.empty((words, padded), np.float32), device.empty(padded, np.float32)
        programs(rows.dtype).place(padded, rows, len(rows), padded, dims, words, centre, frame.scale, *out)
        return out

    train, padded = device.upload(case.train), _rounded_up(points, TILE)
    scored, buckets = (*placed(train), points, padded), padded // BUCKET

    def run(queries: Any) -> Record:
        program, answer = programs(queries.dtype), selector.room(len(queries), case.k)
        (narrow, sizes), parts = placed(queries), batches(len(queries), buckets, TILE)
        bests = device.empty((len(parts[0]), buckets))
        for batch in parts:
            groups = -(-len(batch) // TILE) * padded // TILE
            program.score(groups * GROUP, *scored, narrow, batch.start, len(batch), len(sizes), words, bests)
            asked = (queries, sizes, batch.start, dims, frame.scale, bests, case.k)
            program.measure(len(batch) * GROUP, train, points, buckets, *asked, answer.distance, answer.index)
        return answer

    return run


def _through_a_matrix(case: Knn, device: Device, kernel: str, slices: int) -> Run:
    programs, selector, (points, dims) = _programs(case, device, "plain.cl"), Selector(device), case.train.shape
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
