"""Exhaustive search in float64."""

import math

import numpy as np
from numba import int32, prange, uintp

from kernelrace_backends.numba.jit import inline, jit, leaf, summing
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.workload import COSINE, EUCLIDEAN, MANHATTAN
from kernelrace_workloads.nearest import heap

TRAIN_BLOCK_BYTES = 1 << 14  # stay in the first-level cache while every query of a block meets them


def _sums(query: Floats, point: Floats, metric: int) -> tuple[float, float, float]:
    total = query_squares = point_squares = 0.0
    if query.itemsize == 1 and metric != COSINE and len(query) < 1 << 15:  # bytes, whose sum is exact in 32 bits
        whole = int32(0)
        for i in range(len(query) if metric == EUCLIDEAN else 0):
            whole = int32(whole + (int32(query[i]) - int32(point[i])) * (int32(query[i]) - int32(point[i])))
        for i in range(len(query) if metric == MANHATTAN else 0):
            whole = int32(whole + abs(int32(int32(query[i]) - int32(point[i]))))
        total += whole
    elif metric == EUCLIDEAN:
        for i in range(len(query)):
            total += (np.float64(query[i]) - point[i]) ** 2
    elif metric == MANHATTAN:
        for i in range(len(query)):
            total += abs(np.float64(query[i]) - point[i])
    else:
        for i in range(len(query)):
            a, b = np.float64(query[i]), np.float64(point[i])
            total, query_squares, point_squares = total + a * b, query_squares + a * a, point_squares + b * b
    return total, query_squares, point_squares


# The same loops twice: in the order written, and free to be reordered into vectors.
_scalar_sums = inline(_sums)
_vector_sums = summing(_sums)


@inline
def _from_sums(total: float, query_squares: float, point_squares: float, metric: int) -> float:
    if metric == COSINE:
        norms = math.sqrt(query_squares) * math.sqrt(point_squares)
        return min(2.0, max(0.0, 1 - total / norms)) if norms else 1.0
    return math.sqrt(total) if metric == EUCLIDEAN else total


@inline
def distance(queries: Floats, query: int, train: Floats, point: int, metric: int) -> float:
    total, query_squares, point_squares = _vector_sums(queries[uintp(query)], train[uintp(point)], metric)
    return _from_sums(total, query_squares, point_squares, metric)


@inline
def scalar_distance(queries: Floats, query: int, train: Floats, point: int, metric: int) -> float:
    total, query_squares, point_squares = _scalar_sums(queries[uintp(query)], train[uintp(point)], metric)
    return _from_sums(total, query_squares, point_squares, metric)


@leaf
def search(train: Floats, metric: int, queries: Floats, distances: Floats, indices: Ints) -> None:
    distances[:] = np.inf
    block = max(4, TRAIN_BLOCK_BYTES // train.strides[0])
    for first in range(0, len(train), block):
        for query in range(len(queries)):
            nearest, which = distances[query], indices[query]
            for point in range(first, min(first + block, len(train))):
                heap.offer(nearest, which, distance(queries, query, train, point, metric), point)
    heap.sort_each(distances, indices)


@leaf
def textbook(train: Floats, metric: int, queries: Floats, distances: Floats, indices: Ints) -> None:
    for query in range(len(queries)):
        nearest, which = distances[query], indices[query]
        nearest[:] = np.inf
        for point in range(len(train)):
            heap.offer(nearest, which, scalar_distance(queries, query, train, point, metric), point)
        heap.sort(nearest, which)


@jit(parallel=True)
def _shared_distance(query: Floats, point: Floats, metric: int, sums: Floats) -> float:
    for worker in prange(len(sums)):
        first, last = np.int64(worker) * len(query) // len(sums), (np.int64(worker) + 1) * len(query) // len(sums)
        sums[worker, 0], sums[worker, 1], sums[worker, 2] = _vector_sums(query[first:last], point[first:last], metric)
    total = query_squares = point_squares = 0.0
    for part in sums:
        total, query_squares, point_squares = total + part[0], query_squares + part[1], point_squares + part[2]
    return _from_sums(total, query_squares, point_squares, metric)


@jit
def by_dimension(train: Floats, metric: int, queries: Floats, distances: Floats, indices: Ints, workers: int) -> None:
    """Each worker sums some dimensions of every distance, and they meet after each."""
    sums, distances[:] = np.empty((workers, 16)), np.inf  # a cache line and more apart
    for query in range(len(queries)):
        for point in range(len(train)):
            found = _shared_distance(queries[query], train[point], metric, sums)
            heap.offer(distances[query], indices[query], found, point)
    heap.sort_each(distances, indices)
