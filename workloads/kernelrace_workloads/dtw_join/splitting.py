"""The join in pieces: by stretches of `b` that overlap by the longest query less one, or by queries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from kernelrace import Piece, Record, Window, cuts, joined, sliding, windows
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.nearest.lists import top_rows

if TYPE_CHECKING:
    from kernelrace_workloads.dtw_join.workload import DtwJoin


def split(case: DtwJoin, parts: int, room: float) -> Iterator[Piece]:
    """By queries in a self-join, which omits windows by place, and for `top`, which prunes less in a stretch."""
    if case.b is not None and not (case.top and len(case.starts) >= parts and case.b.nbytes <= room):
        yield from windows("b", case.b, int(case.lengths.max()) - 1, parts, room)
        return
    counts = case.windows()
    for first, last in cuts(len(case.starts), parts):
        if counts[first:last].any():
            yield Piece({}, Window(0, np.inf), (first, last))


def stream(case: DtwJoin, blocks: Iterable[Floats]) -> Iterator[Piece]:
    """A last piece that is too short for any query is passed over, unless it is all there is."""
    pieces = sliding("b", blocks, int(case.lengths.max()) - 1)
    return (piece for piece in pieces if not piece.place.first or len(piece.values["b"]) >= case.lengths.min())


def merge(top: int | None, answers: Iterable[tuple[Window, Record]]) -> Iterator[Record]:
    """Shorter queries meet the windows of an overlap twice. Only the piece that owns a window reports it, but for
    `top` such a window may have displaced an own one, and has to stand in for it."""
    best: list[Record] = []
    for window, found in answers:
        moved = Record(**vars(found) | {"b_start": found.b_start + window.first})
        if not top:
            yield _rows(moved, found.b_start < window.own)
        else:
            best.append(moved)
            if sum(len(each.b_start) for each in best) > 4 * len(best[0].b_start) + 1024:
                best = [_nearest(joined(best), top)]
    if top:
        yield _nearest(joined(best), top)


def _rows(pairs: Record, chosen: object) -> Record:
    return Record(**{name: column[chosen] for name, column in vars(pairs).items()})


def _nearest(pairs: Record, top: int) -> Record:
    pairs = _rows(pairs, np.unique(np.column_stack([pairs.a_start, pairs.b_start]), return_index=True, axis=0)[1])
    return _rows(pairs, np.sort(top_rows(pairs.a_start, pairs.b_start, pairs.distance, top)))
