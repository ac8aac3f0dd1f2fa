"""Choosing among candidates on the host."""

from collections.abc import Sequence

import numpy as np

from kernelrace import Record
from kernelrace_workloads.arrays import Floats, Ints


def merged(indices: Sequence[Ints] | Ints, distances: Sequence[Floats] | Floats, k: int) -> Record:
    """The k nearest of each row, from sorted lists of which the earlier have the lower indices."""
    index, distance = np.hstack(list(indices)), np.hstack(list(distances))
    best = np.argsort(distance, axis=1, kind="stable")[:, :k]
    return Record(index=np.take_along_axis(index, best, 1), distance=np.take_along_axis(distance, best, 1))


def top_rows(query: Ints, index: Ints, distance: Floats, k: int) -> Ints:
    """Which of these rows, given in any order, are among the k nearest of their query."""
    order = np.lexsort((index, distance, query))
    queries = query[order]
    return order[np.arange(len(order)) - np.searchsorted(queries, queries) < k]
