"""Which pairs are kept: those within a threshold, or each query's `top` nearest."""

from typing import NamedTuple

import numpy as np

from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.nearest import heap


class Kept(NamedTuple):
    """One query's windows so far: a heap of `top`, or where that is 0 a list of `filled[0]`."""

    top: int
    threshold: float
    distances: Floats
    starts: Ints
    filled: Ints


@jit
def new_kept(top: int, threshold: float, windows: int) -> Kept:
    size = max(1, min(top, windows) if top else windows)
    distances = np.full(size, np.inf) if top else np.empty(size)
    return Kept(top, threshold, distances, np.empty(size, np.int64), np.zeros(1, np.int64))


@inline
def furthest(kept: Kept) -> float:
    """No window past this distance can be kept any more."""
    return kept.distances[0] if kept.top else kept.threshold


@leaf
def keep(kept: Kept, distance: float, start: int) -> None:
    if kept.top:
        heap.offer(kept.distances, kept.starts, distance, start)
    elif distance <= kept.threshold:
        kept.distances[kept.filled[0]], kept.starts[kept.filled[0]] = distance, start
        kept.filled[0] += 1


@jit
def hand_in(kept: Kept, query: int, rows: list[tuple[int, int, float]]) -> None:
    """Move the windows to `rows`, which readies `kept` for the next query."""
    for n in range(len(kept.distances) if kept.top else kept.filled[0]):
        if kept.distances[n] < np.inf:
            rows.append((query, kept.starts[n], kept.distances[n]))
            kept.distances[n] = np.inf
    kept.filled[0] = 0


@jit
def no_rows() -> list[tuple[int, int, float]]:
    return [(n, n, 0.0) for n in range(0)]  # empty, and of a type that Numba can infer


@jit
def columns(rows: list[tuple[int, int, float]]) -> tuple[Ints, Ints, Floats]:
    queries, starts, distances = (
        np.empty(len(rows), np.int64),
        np.empty(len(rows), np.int64),
        np.empty(len(rows)),
    )
    for n, row in enumerate(rows):
        queries[n], starts[n], distances[n] = row
    return queries, starts, distances
