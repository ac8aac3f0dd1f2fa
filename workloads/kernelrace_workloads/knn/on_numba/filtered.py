"""Exact search at the speed of a narrow matrix product.

The tile scores embedded queries against embedded points, and compares each score with the least that could still
enter that query's k nearest. Nothing is stored. The few points that pass get their true distance in float64, so the
filter only ever decides what is certainly too far. A point t at distance d from a query q scores

    q.t - |t|^2 / 2  =  (|q|^2 - d^2) / 2,    or for manhattan  -d.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uintp

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.simd import bits, load, lowest_bit, splat
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.frame import UNDERFLOW, margin
from kernelrace_workloads.knn.on_numba import exact
from kernelrace_workloads.knn.on_numba.embedding import Embedding, Rows
from kernelrace_workloads.knn.on_numba.tile import PANEL, TILE, scores
from kernelrace_workloads.knn.workload import COSINE, MANHATTAN
from kernelrace_workloads.nearest import heap

_VALUES_AT_ONCE = 1 << 18  # that are embedded, and stay in the second-level cache
_SIGN_BITS = -0x7F7F7F80 if simd.DOT_OFFSET else 0  # flipping them adds DOT_OFFSET to each byte


class Bounds(NamedTuple):
    metric: int
    scale: float
    slack: float  # the most of any training point
    margin: float  # for float32's rounding
    floor: float  # below every score


class Index:
    def __init__(self, train: Floats, embedding: Embedding, threads: int) -> None:
        self._train, self._embedding, metric = train, embedding, embedding.frame.metric
        words, count = embedding(train[:0]).words, -(-len(train) // PANEL)
        self.width = words.shape[1]
        self._panels = simd.aligned_empty(count * self.width * PANEL, words.dtype).reshape(count, self.width, PANEL)
        self._biases = np.zeros(count * PANEL, words.dtype)
        rounding = 0.0 if embedding.integers else margin(train.shape[1])

        def pack(piece: tuple[int, int]) -> float:
            rows = embedding(train[slice(*piece)])
            # An integer bias is rounded towards zero, which only lets more through.
            self._biases[slice(*piece)] = rows.sizes * (rounding - (metric != MANHATTAN))
            flip = _SIGN_BITS if embedding.integers else 0
            _transpose(
                rows.words[: len(rows.sizes)].view(np.int32), flip, self._panels[piece[0] // PANEL :].view(np.int32)
            )
            return float(rows.slacks.max())

        slack = max(in_threads(pack, ranges(len(train), -(-train.size // _VALUES_AT_ONCE), PANEL), threads))
        self._bounds = Bounds(metric, embedding.scale, slack, rounding, -(2.0**31) if embedding.integers else -np.inf)

    def search(self, first: int, last: int, queries: Floats, distances: Floats, indices: Ints, share: float) -> bool:
        """Gives up, and returns False, if much over `share` of the pairs pass."""
        panels, biases = self._panels[first // PANEL :], self._biases[first:]
        rows, train = self._embedding(queries), self._train[first:last]
        return _search(panels, biases, self._bounds, train, rows, queries, distances, indices, share)


@leaf
def _transpose(rows: Ints, flip: int, panels: Ints) -> None:
    for point in range(-(-len(rows) // PANEL) * PANEL):
        panel, lane, row = uintp(point // PANEL), uintp(point % PANEL), uintp(min(point, len(rows) - 1))
        for word in range(rows.shape[1]):
            panels[panel, word, lane] = rows[row, word] ^ flip


@inline
def _least_score(bounds: Bounds, rows: Rows, query: int, furthest: float, dims: int) -> float:
    """Every point no further than `furthest` from the query scores at least this."""
    if bounds.metric == COSINE:
        furthest = math.sqrt(2 * furthest + (dims + 8) * 2.0**-48)
    size, reach = (
        rows.sizes[query],
        (furthest * bounds.scale + bounds.slack + rows.slacks[query]) * (1 + 1e-9) + 1e-9 * (bounds.margin == 0),
    )
    ideal = -reach if bounds.metric == MANHATTAN else size - reach * reach / 2
    if bounds.margin:
        return ideal - bounds.margin * (size + abs(ideal)) - UNDERFLOW
    return max(np.floor(ideal) + simd.DOT_OFFSET * rows.sums[query], bounds.floor)


@leaf
def _filter(panel: Any, biases: Any, rows: Any, least: Any, manhattan: bool, passed: Ints) -> int:
    """Lists the queries for which any point passes, each with a bit for each such point. Returns how many."""
    bias, found = load(biases, 0, PANEL), 0
    for first in range(0, len(rows), TILE):
        tile = scores(panel, bias, rows, first, True) if manhattan else scores(panel, bias, rows, first, False)
        for n in range(TILE):
            points = bits(tile[n] >= splat(least[uintp(first + n)], PANEL))
            passed[uintp(found), 0], passed[uintp(found), 1], found = first + n, points, found + (points != 0)
    return found


@jit
def _search(
    panels: Any,
    biases: Any,
    bounds: Bounds,
    train: Floats,
    rows: Rows,
    queries: Floats,
    distances: Floats,
    indices: Ints,
    share: float,
) -> bool:
    least, passed = np.full(len(rows.words), bounds.floor, biases.dtype), np.empty((len(rows.words), 2), np.int64)
    distances[:] = np.inf
    credit = len(queries) * (share * len(train) / 4 + PANEL + 4 * distances.shape[1] * math.log(len(train)))
    for first in range(0, len(train), PANEL):
        found = _filter(panels[first // PANEL], biases[first:], rows.words, least, bounds.metric == MANHATTAN, passed)
        credit += len(queries) * share * PANEL
        credit -= _measure(bounds, train, first, rows, queries, distances, indices, passed[:found], least)
        if credit < 0:
            return False
    heap.sort_each(distances, indices)
    return True


@leaf
def _measure(
    bounds: Bounds,
    train: Floats,
    first: int,
    rows: Rows,
    queries: Floats,
    distances: Floats,
    indices: Ints,
    passed: Ints,
    least: Any,
) -> int:
    present, measured = -1 if len(train) - first >= 64 else (1 << len(train) - first) - 1, 0
    for n in range(len(passed)):
        query, points = passed[n, 0], passed[n, 1] & present
        if query < len(queries):
            nearest, which = distances[query], indices[query]
            while points:
                point, points, measured = first + lowest_bit(points), points & (points - 1), measured + 1
                heap.offer(nearest, which, exact.distance(queries, query, train, point, bounds.metric), point)
            least[query] = _least_score(bounds, rows, query, nearest[0], train.shape[1])
    return measured
