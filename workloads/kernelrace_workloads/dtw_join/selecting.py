"""The answer among pairs that were found in pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.workload import DtwJoin
from kernelrace_workloads.nearest.lists import top_rows


class Pairs(NamedTuple):
    query: Ints
    start: Ints
    distance: Floats

    def where(self, chosen: Ints | slice) -> "Pairs":
        return Pairs(self.query[chosen], self.start[chosen], self.distance[chosen])


NO_PAIRS = Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def joined(pieces: Sequence[Pairs]) -> Pairs:
    return pieces[0] if len(pieces) == 1 else Pairs(*map(np.concatenate, zip(NO_PAIRS, *pieces, strict=True)))


def select(case: DtwJoin, pieces: Sequence[Pairs]) -> Pairs:
    """An infinite distance stands for a pair that was ruled out."""
    pairs = joined(pieces)
    furthest = np.finfo(np.float64).max
    within = pairs.distance <= (furthest if case.threshold is None else min(furthest, case.threshold))
    pairs = pairs if within.all() else pairs.where(np.flatnonzero(within))
    if not case.top or len(pairs.query) <= case.top:
        return pairs
    return pairs.where(top_rows(*pairs, case.top))
