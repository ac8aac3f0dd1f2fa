"""Exhaustive search in float64."""

import math

import numpy as np

from kernelrace_backends.numba.jit import inline, leaf, summing
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.workload import COSINE, EUCLIDEAN, MANHATTAN
from kernelrace_workloads.nearest import heap

TRAIN_BLOCK_BYTES = 1 << 14  # stay in the first-level cache while every query of a block meets them


def _sums(queries: Floats, query: int, train: Floats, point: int, metric: int) -> tuple[float, float, float]:
    total = query_squares = point_squares = 0.0
    if metric == EUCLIDEAN:
        for i in range(train.shape[1]):
            total += (queries[query, i] - train[point, i]) ** 2
    elif metric == MANHATTAN:
        for i in range(train.shape[1]):
            total += abs(queries[query, i] - train[point, i])
    else:
        for i in range(train.shape[1]):
            a, b = queries[query, i], np.float64(train[point, i])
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
    total, query_squares, point_squares = _vector_sums(queries, query, train, point, metric)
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
    for query in range(len(queries)):
        heap.sort(distances[query], indices[query])


@leaf
def textbook(train: Floats, metric: int, queries: Floats, distances: Floats, indices: Ints) -> None:
    for query in range(len(queries)):
        nearest, which = distances[query], indices[query]
        nearest[:] = np.inf
        for point in range(len(train)):
            total, query_squares, point_squares = _scalar_sums(queries, query, train, point, metric)
            heap.offer(nearest, which, _from_sums(total, query_squares, point_squares, metric), point)
        heap.sort(nearest, which)
