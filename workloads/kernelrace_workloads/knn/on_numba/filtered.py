"""Exact search at the speed of a float32 matrix product.

A register tile scores TILE queries against PANEL training points, and compares each score with the least that
could still enter that query's k nearest. Nothing is stored. The few points that pass get their true distance in
float64, so float32 only ever decides what is certainly too far. With t a point and q a query, both moved to the
data's centre and scaled to at most 1 (or, for cosine, to length 1):

    metric      score                 a point at distance d scores
    euclidean   q.t - |t|^2 / 2       (|q|^2 - d^2) / 2
    cosine      q.t                   1 - d
    manhattan   -sum |t - q|          -d

Rounding the inputs, and a sum of n terms, moves a score by less than (n + 8) 2^-23 times the sizes of q and t:
half their squared lengths, or for manhattan their 1-norms. That margin is granted on both sides.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, jit, leaf, summing
from kernelrace_backends.numba.simd import bits, fma, load, lowest_bit, splat
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba import exact
from kernelrace_workloads.knn.workload import COSINE, EUCLIDEAN, MANHATTAN
from kernelrace_workloads.nearest import heap

TILE = 6  # queries, whose scores take three quarters of the registers
PANEL = simd.lanes(np.float32) * simd.REGISTERS // 8
UNDERFLOW = 1e-30  # more than float32 can lose in terms too small for it
TOO_LARGE = 1e30  # the size of a query whose scores might overflow. It is not filtered
_CENTRE_SAMPLE = 64  # rows whose median is the centre. Unlike the mean, one outlier cannot move it


class Frame(NamedTuple):
    """How points are moved and scaled before they are rounded."""

    metric: int
    centre: Floats
    scale: float
    margin: float


class Index(NamedTuple):
    train: Floats
    frame: Frame
    panels: Floats  # [panel, dimension, point]
    biases: Floats  # each point's score before any dimension is added, its margin included


def build(train: Floats, metric: int, threads: int) -> Index:
    points, dims = train.shape
    centre = np.zeros(dims) if metric == COSINE else np.median(train[:: -(-points // _CENTRE_SAMPLE)], axis=0)
    pieces = ranges(points, threads if train.size > 1 << 18 else 1, PANEL)
    centre = centre.astype(np.float64)
    reach = max(in_threads(lambda piece: _reach(train[slice(*piece)], centre), pieces, threads))
    frame = Frame(metric, centre, 1 / max(reach, 1e-100), min(1.0, (dims + 8) * 2.0**-23))
    padded = -(-points // PANEL) * PANEL
    index = Index(train, frame, *(simd.aligned_empty(padded * size, np.float32) for size in (dims, 1)))
    in_threads(lambda piece: _pack(index, *piece), pieces, threads)
    return index


@jit
def _reach(points: Floats, centre: Floats) -> float:
    furthest = np.zeros(len(centre))
    for row in range(len(points)):
        for i in range(len(centre)):
            furthest[i] = max(furthest[i], abs(points[row, i] - centre[i]))
    return furthest.max()


@summing
def _size(values: Floats, metric: int) -> float:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i]) if metric == MANHATTAN else 0.5 * values[i] * values[i]
    return total


@leaf
def _place(frame: Frame, points: Floats, row: int, out: Floats) -> float:
    """Move and scale one point into `out`, and return its size."""
    scale = 1.0 if frame.metric == COSINE else frame.scale
    for i in range(len(out)):
        out[i] = (points[row, i] - frame.centre[i]) * scale
    size = _size(out, frame.metric)
    if frame.metric != COSINE:
        return size
    if size:
        shrink = 1 / math.sqrt(2 * size)
        for i in range(len(out)):
            out[i] *= shrink
    return 0.5


@jit
def _pack(index: Index, first: int, last: int) -> None:
    train, frame, dims = index.train, index.frame, index.train.shape[1]
    panels, placed = index.panels.reshape(-1, dims, PANEL), np.empty(dims)
    for point in range(first, -(-last // PANEL) * PANEL):
        size = _place(frame, train, min(point, last - 1), placed)
        panel, lane = divmod(point, PANEL)
        for i in range(dims):
            panels[panel, i, lane] = placed[i]
        bias = size * (frame.margin - (frame.metric == EUCLIDEAN))
        index.biases[point] = bias if point < last else np.nan  # NaN passes no comparison


@inline
def _least_score(frame: Frame, size: float, furthest: float) -> float:
    """Every point no further than `furthest` from a query of this size scores at least this."""
    if size > TOO_LARGE:
        return -np.inf
    if frame.metric == COSINE:
        ideal = 1 - furthest
    elif frame.metric == EUCLIDEAN:
        ideal = size - 0.5 * (furthest * frame.scale) ** 2
    else:
        ideal = -furthest * frame.scale
    return ideal - frame.margin * (size + abs(ideal)) - UNDERFLOW


@inline
def _scores(panels: Floats, at: int, bias: Any, tiles: Floats, tile: int, manhattan: bool) -> Any:
    s0 = s1 = s2 = s3 = s4 = s5 = bias
    if manhattan:
        for i in range(tiles.shape[1]):
            t = load(panels, at + i * PANEL, PANEL)
            s0 = s0 - abs(t - splat(tiles[tile, i, 0], PANEL))
            s1 = s1 - abs(t - splat(tiles[tile, i, 1], PANEL))
            s2 = s2 - abs(t - splat(tiles[tile, i, 2], PANEL))
            s3 = s3 - abs(t - splat(tiles[tile, i, 3], PANEL))
            s4 = s4 - abs(t - splat(tiles[tile, i, 4], PANEL))
            s5 = s5 - abs(t - splat(tiles[tile, i, 5], PANEL))
    else:
        for i in range(tiles.shape[1]):
            t = load(panels, at + i * PANEL, PANEL)
            s0 = fma(t, splat(tiles[tile, i, 0], PANEL), s0)
            s1 = fma(t, splat(tiles[tile, i, 1], PANEL), s1)
            s2 = fma(t, splat(tiles[tile, i, 2], PANEL), s2)
            s3 = fma(t, splat(tiles[tile, i, 3], PANEL), s3)
            s4 = fma(t, splat(tiles[tile, i, 4], PANEL), s4)
            s5 = fma(t, splat(tiles[tile, i, 5], PANEL), s5)
    return s0, s1, s2, s3, s4, s5


@leaf
def _filter_panel(
    panels: Floats, biases: Floats, first: int, tiles: Floats, least: Floats, manhattan: bool, passed: Ints
) -> None:
    """For each query, a bit for each point of the panel that passes."""
    bias, at = load(biases, first, PANEL), first * tiles.shape[1]
    for tile in range(len(tiles)):
        scores = _scores(panels, at, bias, tiles, tile, manhattan)
        for n in range(TILE):
            passed[tile * TILE + n] = bits(scores[n] >= splat(least[tile * TILE + n], PANEL))


@jit
def search(index: Index, queries: Floats, distances: Floats, indices: Ints) -> None:
    train, frame, (count, dims) = index.train, index.frame, queries.shape
    tiles = np.zeros((-(-count // TILE), dims, TILE), np.float32)
    sizes, placed = np.empty(count), np.empty(dims)
    for query in range(count):
        sizes[query] = _place(frame, queries, query, placed)
        for i in range(dims if sizes[query] <= TOO_LARGE else 0):
            tiles[query // TILE, i, query % TILE] = placed[i]
    least, passed = np.full(len(tiles) * TILE, -np.inf, np.float32), np.empty(len(tiles) * TILE, np.int64)
    distances[:] = np.inf
    for first in range(0, len(train), PANEL):
        _filter_panel(index.panels, index.biases, first, tiles, least, frame.metric == MANHATTAN, passed)
        for query in range(count):
            survivors = passed[query]
            if survivors:
                nearest, which = distances[query], indices[query]
                while survivors:
                    point = first + lowest_bit(survivors)
                    heap.offer(nearest, which, exact.distance(queries, query, train, point, frame.metric), point)
                    survivors &= survivors - 1
                least[query] = _least_score(frame, sizes[query], nearest[0])
    for query in range(count):
        heap.sort(distances[query], indices[query])
