"""What every backend works from: the queries, the cells that a path may visit, and the constants that they share."""

from typing import NamedTuple

import numpy as np

from kernelrace_workloads.arrays import Ints
from kernelrace_workloads.dtw_join.workload import DtwJoin

# Differences within a window are multiplied by this before they are normalised, so that the reciprocal of even
# the smallest is finite. A power of two changes no digit.
LIFT = 2.0**100
# A bound prunes only what it puts this many times past the limit, since its sum rounds differently from a path's.
SLACK = 1 + 1e-9
# In float32, points are clamped to this many times the queries' size, so that no square overflows.
FAR = 1e15


class Plan(NamedTuple):
    starts: Ints
    lengths: Ints
    bands: Ints  # where each query's rows begin in `lows` and `highs`. Queries of one length share them
    lows: Ints  # the first column of each row
    highs: Ints  # and the last. Both never decrease, and rows and columns may be swapped


def plan(case: DtwJoin) -> Plan:
    lengths, first, which = np.unique(case.lengths, return_index=True, return_inverse=True)
    begins = np.cumsum(lengths) - lengths
    i = np.arange(lengths.sum()) - np.repeat(begins, lengths)
    last, radius = np.repeat(lengths - 1, lengths), np.repeat(case.radii[first], lengths)
    if case.constraint == "itakura":
        lows, highs = np.maximum((i + 1) // 2, 2 * i - last), np.minimum(2 * i, (last + i) // 2)
    else:
        lows, highs = np.maximum(0, i - radius), np.minimum(last, i + radius)
    return Plan(case.starts, case.lengths, begins[which], lows, highs)
