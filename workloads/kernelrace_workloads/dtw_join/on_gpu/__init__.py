"""Launching the join, on CUDA and OpenCL alike. Only the pairs that are kept come back to the host."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP, joined
from kernelrace_workloads.arrays import Ints
from kernelrace_workloads.dtw_join.plan import FAR, LIFT, SLACK, plan
from kernelrace_workloads.dtw_join.selecting import Pairs, select
from kernelrace_workloads.dtw_join.stages import STAGES, WARPING, note_stages
from kernelrace_workloads.dtw_join.workload import DtwJoin, require_room
from kernelrace_workloads.nearest.on_gpu import Selector

PAIRS_AT_ONCE = 1 << 22  # each takes about 50 bytes on the device
SCRATCH_CELLS = 1 << 26  # of warping rows, which sets how many threads run at once
ROWS = 8  # of a strip. More save memory traffic, and waste more cells beside a narrow band


class Join:
    def __init__(self, case: DtwJoin, device: Device, prune: bool) -> None:
        self.case, self.device, self.prune, self.plan = case, device, prune, plan(case)

        def compiled(name: str, **defines: Any) -> Any:
            source = joined(*(Path(__file__).with_name(file) for file in ("common.cl", name)))
            return device.compile(source, NORMALIZE=case.normalize, LIFT=LIFT, SLACK=SLACK, FAR=FAR, **defines)

        self.stages, self.selector = compiled("stages.cl"), Selector(device)
        self.exact = compiled("warp.cl", real=np.float64, EXACT=True, ROWS=ROWS).warp
        self.rough = compiled("warp.cl", real=np.float32, EXACT=False, ROWS=ROWS).warp if prune else None
        self.a, self.band = device.upload((case.a, (self.plan.lows, self.plan.highs)))
        # A power of two that brings `a` within 1, so that float32 neither overflows nor vanishes on it.
        self.scale = math.ldexp(1, -max(-900, math.frexp(float(np.abs(case.a).max()))[1]))

    def __call__(self, b: Any) -> Record:
        case, series = self.case, self.a if b is None else b
        found: list[Pairs] = []
        removed = np.zeros(len(STAGES), np.int64)
        for numbers in self._batches(len(series)):
            windows = len(series) - int(case.lengths[numbers[0]]) + 1
            batch = _Batch(self, numbers, series, b is None, removed)
            spans = [
                batch.search(first, min(PAIRS_AT_ONCE, windows - first)) for first in range(0, windows, PAIRS_AT_ONCE)
            ]
            found.append(select(case, spans))
            require_room(sum(len(each.query) for each in found))
        if self.prune:
            note_stages(self.device, removed, int(case.windows(b).sum()))
        return case.pairs(*map(np.concatenate, zip(*found, strict=True)))

    def _batches(self, size: int) -> Iterator[Ints]:
        lengths = self.case.lengths
        by_length = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths <= size)]
        for first, last in itertools.pairwise([*range(0, len(by_length), max(1, PAIRS_AT_ONCE // size)), None]):
            yield by_length[first:last]


class _Batch:
    """Some queries, shortest first, on the device."""

    def __init__(self, join: Join, numbers: Ints, b: Any, self_join: bool, removed: Ints) -> None:
        self.join, self.numbers, self.b, self.self_join, self.removed = join, numbers, b, self_join, removed
        case, device, lengths = join.case, join.device, join.case.lengths[numbers]
        self.count, self.longest, points = len(numbers), int(lengths[-1]), int(lengths.sum())
        _, firsts, slots = np.unique(lengths, return_index=True, return_inverse=True)
        radii = lengths // 3 if case.constraint == "itakura" else case.radii[numbers]
        columns = (case.starts[numbers], lengths, radii, np.cumsum(lengths) - lengths, join.plan.bands[numbers], slots)
        table = np.column_stack(columns).astype(np.int64)  # a `Query` in each row
        self.queries, self.shapes = device.upload((table, table[firsts]))
        self.exact, self.values = device.empty(points), device.empty(points, np.float32)
        self.raw = device.empty((self.count, 2), np.float32), device.empty(self.count, np.float32)
        join.stages.cut_queries(
            self.count * GROUP, self.queries, join.a, join.scale, self.exact, self.values, *self.raw
        )
        if join.prune:
            self.terms = (
                device.empty(points, np.int32),
                device.empty(points, np.float32),
                device.empty(points, np.float32),
            )
            join.stages.envelopes(self.count * GROUP, self.queries, self.values, *join.band, *self.terms)

    def search(self, begin: int, windows: int) -> Pairs:
        device, threshold = self.join.device, self.join.case.threshold
        self.span = (self.queries, begin, windows, len(self.b) - begin, self.self_join)
        self.matrix = device.empty((self.count, windows))
        unused = device.empty((1, 1))
        self.ceilings, self.floats, self.floors = unused, (unused, 0, unused), unused
        listed = self._filter(begin, windows) if self.join.prune else None
        self._clear()
        self._warp(self.join.exact, self.exact, listed)
        if threshold is None:
            nearest = device.download(self._nearest())
            rows = np.repeat(np.arange(self.count), nearest.index.shape[1])
            return Pairs(self.numbers[rows], begin + nearest.index.ravel(), nearest.distance.ravel())
        pairs = int(self.matrix.size)
        counter, places, distances = self._zeros(1), device.empty(pairs, np.int32), device.empty(pairs)
        self.join.stages.keep_within(pairs, self.matrix, pairs, float(threshold), counter, places, distances)
        require_room(kept := int(device.download(counter)[0]))
        rows, starts = np.divmod(device.download(places[:kept]).astype(np.int64), windows)
        return Pairs(self.numbers[rows], begin + starts, device.download(distances[:kept]))

    def _filter(self, begin: int, windows: int) -> tuple[Any, Any]:
        """In float32: how many windows of each query must be measured in float64, and their list."""
        join, device, stages, count = self.join, self.join.device, self.join.stages, self.count
        points, slots = min(windows + self.longest - 1, len(self.b) - begin), len(self.shapes)
        series, moments = device.empty((points, 2), np.float32), device.empty((slots, points, 3), np.float32)
        extremes = device.empty((slots, points), np.int32), device.empty((slots, points), np.int32)
        stages.split_series(points, self.b, begin, points, join.scale, series)
        stages.measure_windows(slots * points, self.shapes, slots, self.b, begin, points, series, *extremes, moments)
        self.floats, self.floors = (series, points, moments), device.empty((count, windows))
        self._clear()
        if join.case.threshold is None:  # no distance is longer than the diagonal, so its `top` nearest are a ceiling
            self._warp(join.rough, self.values, None, diagonal=True)
            self.ceilings = self._nearest().distance
        else:
            self.ceilings = device.upload(np.full((count, 1), float(join.case.threshold)))
        first, second = ((self._zeros(count), device.empty((count, windows), np.int32)) for _ in range(2))
        removed, items = self._zeros(WARPING), count * -(-windows // GROUP) * GROUP
        stages.bounds(items, *self._shared(), self.values, *self.terms, *extremes, *first, removed)
        self._warp(join.rough, self.values, first)
        if join.case.threshold is None:
            self.ceilings = self._nearest().distance
        stages.shorten(items, count, windows, self.ceilings, self.ceilings.shape[1], self.floors, *first, *second)
        by_bounds, before, after = device.download((removed, first[0], second[0]))
        self.removed += [*by_bounds.tolist(), int(before.sum()) - int(after.sum())]
        return second

    def _shared(self) -> tuple[Any, ...]:
        unit = 1.0 if self.join.case.normalize else self.join.scale
        return *self.span, self.ceilings, self.ceilings.shape[1], unit, *self.floats, *self.raw

    def _warp(self, kernel: Any, values: Any, listed: tuple[Any, Any] | None, diagonal: bool = False) -> None:
        tiles = self.count * -(-self.matrix.shape[1] // GROUP)
        groups = max(1, min(tiles, SCRATCH_CELLS // (GROUP * self.longest)))
        scratch = self.join.device.empty((groups, self.longest, GROUP), values.dtype)
        windows = (diagonal, listed is not None, *(listed or (scratch, scratch)))
        outputs = (scratch, self.longest, self.matrix, self.floors)
        kernel(groups * GROUP, *self._shared(), values, self.count, self.b, *self.join.band, *windows, *outputs)

    def _clear(self) -> None:
        self.join.stages.fill(self.matrix.size, int(self.matrix.size), math.inf, self.matrix)

    def _zeros(self, size: int) -> Any:
        return self.join.device.upload(np.zeros(size, np.uint32))

    def _nearest(self) -> Record:
        selector, windows = self.join.selector, self.matrix.shape[1]
        nearest = selector.room(self.count, min(self.join.case.top or 1, windows))
        selector.select(self.matrix, windows, range(self.count), nearest)
        return nearest


@DtwJoin.on("gpu")
def brute(case: DtwJoin, device: Device) -> Join:
    return Join(case, device, prune=False)


@DtwJoin.on("gpu")
def pruned(case: DtwJoin, device: Device) -> Join:
    return Join(case, device, prune=True)
