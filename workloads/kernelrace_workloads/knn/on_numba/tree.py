"""A k-d tree, for few dimensions. A query skips each cell whose box is further away than its k-th nearest."""

import math
from typing import NamedTuple

import numpy as np
from numba import int64, uintp

from kernelrace_backends.numba.jit import inline, jit
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba import exact
from kernelrace_workloads.knn.workload import MANHATTAN
from kernelrace_workloads.nearest import heap

LEAF = 24  # points at most, unless they are all the same
_SAMPLE = 16  # points that choose a cell's cut
_NO_NODE = -1


class Tree(NamedTuple):
    points: Floats  # in the order of the leaves
    order: Ints
    nodes: Ints  # for each cell that is cut: the dimension, where its upper half begins, and the nodes of both halves
    cuts: Floats
    depth: int


@inline
def _cut(points: Floats, stride: int) -> tuple[int, float]:
    """The widest dimension of a sample, and a value there that has points on both sides. -1 if there is none."""
    widest, best, cut = 0.0, -1, 0.0
    for dim in range(points.shape[1]):
        low, high, total, count = np.inf, -np.inf, 0.0, 0
        for row in range(0, len(points), stride):
            value = np.float64(points[uintp(row), dim])
            low, high, total, count = min(low, value), max(high, value), total + value, count + 1
        if high - low > widest:
            widest, best, cut = high - low, dim, total / count if low < total / count <= high else high
    return best, cut


@inline
def _partition(points: Floats, order: Ints, dim: int, cut: float) -> int:
    """Every point is swapped, whichever side it is on, so that there is no branch to mispredict."""
    below = uintp(0)
    for row in range(uintp(len(points))):
        lower = points[row, uintp(dim)] < cut
        for i in range(points.shape[1]):
            points[row, i], points[below, i] = points[below, i], points[row, i]
        order[row], order[below] = order[below], order[row]
        below += uintp(lower)
    return int64(below)


@jit
def build(train: Floats) -> Tree:
    points, order = train.copy(), np.arange(len(train))
    nodes, cuts = np.empty((len(train) + 1, 4), np.int64), np.empty(len(train) + 1)  # mostly never touched
    pending, used, depth = [(0, len(train), 0, 2, 1)], 1, 1  # node 0 only points to the root
    while pending:
        first, last, parent, side, level = pending.pop()
        cell, dim, cut = points[first:last], -1, 0.0
        for stride in (len(cell) // _SAMPLE | 1, 1):
            if dim < 0 and len(cell) > LEAF:
                dim, cut = _cut(cell, stride)
        nodes[parent, side] = _NO_NODE if dim < 0 else used
        if dim >= 0:
            middle = first + _partition(cell, order[first:last], dim, cut)
            nodes[used, 0], nodes[used, 1], cuts[used] = dim, middle, cut
            pending.append((middle, last, used, 3, level + 1))
            pending.append((first, middle, used, 2, level + 1))
            used, depth = used + 1, max(depth, level + 1)
    return Tree(points, order, nodes[:used], cuts[:used], depth)


@jit
def search(tree: Tree, metric: int, queries: Floats, distances: Floats, indices: Ints) -> None:
    # A stack of cells, each with the query's gap from it in every dimension.
    cells, gaps = np.empty((tree.depth + 1, 3), np.int64), np.empty((tree.depth + 1, queries.shape[1]))
    distances[:] = np.inf
    for query in range(len(queries)):
        _descend(tree, metric, queries, query, distances[query], indices[query], cells, gaps)
    heap.sort_each(distances, indices)


@inline
def _descend(
    tree: Tree, metric: int, queries: Floats, query: int, nearest: Floats, which: Ints, cells: Ints, gaps: Floats
) -> None:
    top, gaps[0] = 0, 0
    cells[0, 0], cells[0, 1], cells[0, 2] = tree.nodes[0, 2], 0, len(tree.points)
    while top >= 0:
        node, first, last, own, bound = cells[top, 0], cells[top, 1], cells[top, 2], top, 0.0
        for gap in gaps[own]:
            bound += abs(gap) if metric == MANHATTAN else gap * gap
        if (bound if metric == MANHATTAN else math.sqrt(bound)) * (1 - 1e-14) <= nearest[0]:
            while node != _NO_NODE:  # the far half takes this cell's place, and the near half goes on top
                dim, middle = tree.nodes[node, 0], tree.nodes[node, 1]
                gap = queries[query, dim] - tree.cuts[node]
                for i in range(gaps.shape[1]):
                    gaps[top + 1, i] = gaps[top, i]
                upper, gaps[top, dim] = gap >= 0, gap
                cells[top, 0] = tree.nodes[node, 3 - upper]
                cells[top, 1], cells[top, 2] = (first, middle) if upper else (middle, last)
                first, last = (middle, last) if upper else (first, middle)
                node, top = tree.nodes[node, 2 + upper], top + 1
            for point in range(first, last):
                distance = exact.scalar_distance(queries, query, tree.points, point, metric)
                if distance <= nearest[0]:
                    heap.offer(nearest, which, distance, tree.order[point])
        top -= 1
