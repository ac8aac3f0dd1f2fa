"""The join by its definition: normalise both windows, and fill the warping matrix cell by cell."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import prange

from kernelrace import Record
from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Floats, Ints

if TYPE_CHECKING:
    from kernelrace_workloads.dtw_join.workload import DtwJoin


def solve(case: DtwJoin, queries: Ints) -> Record:
    found = []
    for query in queries:
        start, length = case.starts[query], case.lengths[query]
        windows = np.arange(len(case.searched) - length + 1)
        if case.b is None:
            windows = windows[np.abs(windows - start) >= length]
        each = distances(case, np.full(len(windows), query), windows)
        if case.threshold is None:
            kept = np.sort(np.argsort(each, kind="stable")[: case.top])
        else:
            kept = np.flatnonzero(each <= case.threshold)
        found.append((np.full(len(kept), start), np.full(len(kept), length), windows[kept], each[kept]))
    a_start, lengths, b_start, distance = map(np.concatenate, zip(*found, strict=True))
    return Record(a_start=a_start, length=lengths, b_start=b_start, distance=distance)


def distances(case: DtwJoin, queries: Ints, b_starts: Ints) -> Floats:
    """Of each query, by number, to the window beside it."""
    pairs = np.column_stack([case.starts[queries], b_starts, case.lengths[queries], case.radii[queries]])
    return _distances(case.a, case.searched, pairs, case.constraint == "itakura", case.normalize)


@jit(parallel=True)
def _distances(a: Floats, b: Floats, pairs: Ints, itakura: bool, normalize: bool) -> Floats:
    out = np.empty(len(pairs))
    for n in prange(len(pairs)):
        a_start, b_start, length, radius = pairs[n]
        p, q = a[a_start : a_start + length], b[b_start : b_start + length]
        out[n] = _dtw(_normalised(p), _normalised(q), radius, itakura) if normalize else _dtw(p, q, radius, itakura)
    return out


@jit
def _normalised(window: Floats) -> Floats:
    z = window - window[0]
    peak = max(z.max(), -z.min())
    if peak:
        z /= peak
        z -= z.mean()
        z /= math.sqrt((z * z).mean())
    return z


@jit
def _dtw(p: Floats, q: Floats, radius: int, itakura: bool) -> float:
    last = len(p) - 1
    above, row = np.full(last + 3, np.inf), np.full(last + 3, np.inf)  # column j is at j + 1
    above[0] = 0.0
    for i in range(last + 1):
        first = max(0, i - radius)
        row[first] = cell = np.inf
        for j in range(first, min(last, i + radius) + 1):
            cell = (p[i] - q[j]) ** 2 + min(above[j], above[j + 1], cell)
            if itakura and not (
                j <= 2 * i and i <= 2 * j and last - j <= 2 * (last - i) and last - i <= 2 * (last - j)
            ):
                cell = np.inf
            row[j + 1] = cell
        above, row = row, above
    return math.sqrt(above[last + 1])
