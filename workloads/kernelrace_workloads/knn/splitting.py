"""kNN in pieces: by queries, and by training points where those are too many or the queries too few."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kernelrace import Piece, Record, cuts
from kernelrace_workloads.nearest import lists

if TYPE_CHECKING:
    from kernelrace_workloads.knn.workload import Knn


def split(case: Knn, parts: int, room: float) -> Iterator[Piece]:
    """A piece's place is its first query and its first training point."""
    train, queries = case.train, case.queries
    slices = cuts(len(train), math.ceil(parts / len(queries)), 0.75 * room / train.strides[0])
    left = room - (slices[-1][1] - slices[-1][0]) * train.strides[0]
    ranges = cuts(len(queries), math.ceil(parts / len(slices)), left / (queries.strides[0] + 4 * case.k))
    blocks = {first: queries[first:last] for first, last in ranges}
    for part in slices:
        for first, block in blocks.items():
            yield Piece({"queries": block}, (first, part[0]), part if len(slices) > 1 else None)


def merge(k: int, answers: Iterable[tuple[tuple[int, int], Record]]) -> Iterator[Record]:
    best: dict[int, Record] = {}
    for (first, offset), found in answers:
        new = Record(index=found.index + offset, distance=found.distance)
        old = best.get(first)
        best[first] = lists.merged([old.index, new.index], [old.distance, new.distance], k) if old else new
    yield from best.values()
