"""Every distance by its formula in float64, a stable sort, and a count of hands."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numba import prange
from numpy.typing import NDArray

from kernelrace import Record
from kernelrace_backends.numba.jit import jit, leaf
from kernelrace_workloads.arrays import Floats, Ints

_PAIRS_AT_ONCE = 1 << 22


def solve(train: Floats, labels: NDArray[Any] | None, queries: Floats, k: int, metric: str) -> Record:
    index, distance = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
    step = max(1, _PAIRS_AT_ONCE // len(train))
    for first in range(0, len(queries), step):
        block = queries[first : first + step]
        everyone = np.tile(np.arange(len(train)), (len(block), 1))
        for query, row in enumerate(distances_to(train, block, everyone, metric), start=first):
            close = np.flatnonzero(row <= np.partition(row, k - 1)[k - 1])
            index[query] = close[np.argsort(row[close], kind="stable")[:k]]
            distance[query] = row[index[query]]
    return Record(index=index, distance=distance, label=None if labels is None else votes(labels, index))


def distances_to(train: Floats, queries: Floats, index: Ints, metric: str) -> Floats:
    """From each query to the training rows in its row of `index`."""
    return _distances(train, queries, np.ascontiguousarray(index), metric == "manhattan", metric == "cosine")


@jit(parallel=True)
def _distances(train: Floats, queries: Floats, index: Ints, manhattan: bool, cosine: bool) -> Floats:
    out = np.empty(index.shape)
    for query in prange(len(queries)):
        for place in range(index.shape[1]):
            out[query, place] = _distance(queries[query], train[index[query, place]], manhattan, cosine)
    return out


@leaf
def _distance(p: Floats, q: Floats, manhattan: bool, cosine: bool) -> float:
    total = pp = qq = 0.0
    for i in range(len(p)):
        a, b = np.float64(p[i]), np.float64(q[i])
        if cosine:
            total, pp, qq = total + a * b, pp + a * a, qq + b * b
        else:
            total += abs(a - b) if manhattan else (a - b) ** 2
    if cosine:
        return min(2.0, max(0.0, 1 - total / math.sqrt(pp) / math.sqrt(qq))) if pp and qq else 1.0
    return total if manhattan else math.sqrt(total)


def is_exact(query: Floats, first: Floats, second: Floats, metric: str) -> bool:
    """Whether the query's distances to two points compare in the same way however they are summed."""
    points = np.array([query, first, second], np.float64)
    if not (np.array_equal(points, np.round(points)) and len(query) * np.abs(points).max() ** 2 < 2**48):
        return False
    return metric != "cosine" or not (points[1:] @ points[0]).any()


def votes(labels: NDArray[Any], index: Ints) -> NDArray[Any]:
    distinct = sorted(set(labels.tolist()))
    if all(map(_is_number, distinct)):
        distinct.sort(key=float)
    place = {label: number for number, label in enumerate(distinct)}
    winners = []
    for row in labels[index].tolist():
        hands = Counter(row)
        winners.append(min(hands, key=lambda label: (-hands[label], place[label])))
    return np.array(winners, labels.dtype)


def _is_number(label: Any) -> bool:
    try:
        return math.isfinite(float(label))
    except ValueError:
        return False
