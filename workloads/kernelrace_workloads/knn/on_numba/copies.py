"""Only the first k copies of a point can be neighbours. The rest would tie with them, and pass every filter."""

import numpy as np
from numba import uint64

from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Bytes, Floats, Ints
from kernelrace_workloads.knn.frame import sample

_SAMPLE = 128  # rows, among which a point that is common enough to matter will be repeated


def worth_keeping(train: Floats, k: int) -> Ints | None:
    """None if that is all the rows, or near enough."""
    rows = sample(train, _SAMPLE)
    if len(set(map(bytes, rows))) >= len(rows) - 1:
        return None
    kept = np.flatnonzero(_earlier_copies(train.view(np.uint8)) < k)
    return kept if len(kept) < len(train) else None


@jit
def _earlier_copies(rows: Bytes) -> Ints:
    latest, counts = np.full(2 * len(rows), -1), np.zeros(len(rows), np.int64)
    for n, row in enumerate(rows):
        hashed = uint64(0)
        for byte in row:
            hashed = (hashed + uint64(byte)) * uint64(0x9E3779B97F4A7C15) + uint64(1)
        slot = np.int64((hashed >> uint64(16)) % uint64(len(latest)))
        while latest[slot] >= 0 and not np.array_equal(rows[latest[slot]], row):
            slot = (slot + 1) % len(latest)
        counts[n], latest[slot] = counts[latest[slot]] + 1 if latest[slot] >= 0 else 0, n
    return counts
