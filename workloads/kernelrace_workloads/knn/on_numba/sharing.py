"""Sharing a search among threads: by blocks of queries, and by slices of the training set."""

from collections.abc import Callable

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba.tile import PANEL, TILE
from kernelrace_workloads.nearest import lists

# Takes a slice's first and last rows and some queries. Fills their distances, and indices that count from the first.
Search = Callable[[int, int, Floats, Floats, Ints], object]
OPERATIONS_A_THREAD = 1 << 19  # with fewer, waking a thread takes longer than its share


def share(search: Search, points: int, queries: Floats, k: int, device: Device, slices: int, size: int) -> Record:
    """A block of queries has at most `size` bytes. Slices too short to have k points are joined."""
    threads = max(1, min(device.threads, queries.size * points // OPERATIONS_A_THREAD))
    parts = ranges(points, min(slices, points // (k + 2 * PANEL)), PANEL)
    distance, index = (device.empty((len(parts), len(queries), k), dtype) for dtype in (np.float64, np.int64))
    most, takers = max(TILE, min(1024, size // queries.strides[0])), -(-threads // len(parts))
    blocks = ranges(
        len(queries), -(-len(queries) // (most * takers)) * takers, TILE if len(queries) > 4 * TILE * takers else 1
    )
    tasks = [(n, slice(*block)) for block in blocks for n in range(len(parts))]
    in_threads(lambda task: search(*parts[task[0]], queries[task[1]], distance[task], index[task]), tasks, threads)
    if len(parts) == 1:
        return Record(index=index[0], distance=distance[0])
    return lists.merged(index + np.array(parts)[:, :1, None], distance, k)
