"""Launching the join, on CUDA and OpenCL alike. Only the pairs that are kept come back to the host."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join.plan import LIFT, SLACK, plan
from kernelrace_workloads.dtw_join.workload import DtwJoin, require_room
from kernelrace_workloads.nearest.on_gpu import Selector, batches

SCRATCH_CELLS = 1 << 24  # 128 MB of warping rows, which sets how many threads run at once
Found = tuple[Ints, Ints, Floats]  # each pair's query, window and distance


class Shape(NamedTuple):
    """What the queries of one length share."""

    length: int
    queries: Ints  # their numbers, on the host
    band: tuple[Any, Any]
    diagonal: tuple[Any, Any]


class Join:
    def __init__(self, case: DtwJoin, device: Device, prune: bool) -> None:
        self.case, self.device, self.prune = case, device, prune
        source = Path(__file__).with_name("kernels.cl")
        self.program = device.compile(source, NORMALIZE=case.normalize, LIFT=LIFT, SLACK=SLACK)
        self.selector, self.a, self.shapes = Selector(device), device.upload(case.a), []
        _, lengths, bands, lows, highs = plan(case)
        for length in np.unique(lengths).tolist():
            queries = np.flatnonzero(lengths == length)
            rows, diagonal = slice(bands[queries[0]], bands[queries[0]] + length), np.arange(length)
            band = device.upload((lows[rows], highs[rows]))
            self.shapes.append(Shape(length, queries, band, device.upload((diagonal,)) * 2))

    def __call__(self, b: Any) -> Record:
        series, found, pairs = self.a if b is None else b, [], 0
        for shape in self.shapes:
            for part in self._search(shape, series, b is None):
                found.append(part)
                require_room(pairs := pairs + len(part[0]))
        return self.case.pairs(*map(np.concatenate, zip(*found, strict=True)))

    def _search(self, shape: Shape, series: Any, self_join: bool) -> Iterator[Found]:
        windows = len(series) - shape.length + 1
        if windows < 1:
            return
        moments = self.device.empty(windows), self.device.empty(windows)
        self.program.measure_windows(windows, series, windows, shape.length, *moments)
        for batch in batches(len(shape.queries), max(windows, 3 * shape.length)):
            queries = shape.queries[batch.start : batch.stop]
            row, start, distance = self._search_batch(shape, queries, windows, (series, windows, *moments, self_join))
            yield queries[row], start, distance

    def _search_batch(self, shape: Shape, numbers: Ints, windows: int, searched: tuple[Any, ...]) -> Found:
        case, device, program, count, length = (
            self.case,
            self.device,
            self.program,
            len(numbers),
            shape.length,
        )
        starts = device.upload(case.starts[numbers])
        queries, envelope = device.empty((count, length)), device.empty((count, length, 2))
        program.cut_queries(count, self.a, starts, count, length, queries)
        groups = max(1, min(-(-count * windows // GROUP), SCRATCH_CELLS // (GROUP * (length + 1))))
        scratch, matrix = device.empty((groups, length + 1, GROUP)), device.empty((count, windows))

        def warp(band: tuple[Any, Any], limits: Any = None) -> None:
            pruning = (False, envelope, envelope, 0) if limits is None else (True, envelope, limits, limits.shape[1])
            program.warp(groups * GROUP, queries, starts, count, length, *band, *searched, *pruning, scratch, matrix)

        if not self.prune:
            warp(shape.band)
        else:
            program.envelopes(count * length, queries, count, length, *shape.band, envelope)
            if case.threshold is None:
                warp(shape.diagonal)  # no path is longer than the diagonal, so its `top` nearest set the limit
                warp(shape.band, self._nearest(matrix).distance)
            else:
                warp(shape.band, device.upload(np.full((count, 1), case.threshold)))
        if case.threshold is not None:
            return self._within(matrix, case.threshold)
        nearest = device.download(self._nearest(matrix))
        real = np.isfinite(nearest.distance)
        return np.nonzero(real)[0], nearest.index[real], nearest.distance[real]

    def _nearest(self, matrix: Any) -> Record:
        count, windows = matrix.shape
        nearest = self.selector.room(count, min(self.case.top or 1, windows))
        self.selector.select(matrix, windows, range(count), nearest)
        return nearest

    def _within(self, matrix: Any, threshold: float) -> Found:
        device, pairs = self.device, int(matrix.size)
        counter, places, distances = (
            device.upload(np.zeros(1, np.uint32)),
            device.empty(pairs, np.int64),
            device.empty(pairs),
        )
        self.program.keep_within(pairs, matrix, pairs, threshold, counter, places, distances)
        kept = int(device.download(counter)[0])
        return *np.divmod(device.download(places[:kept]), matrix.shape[1]), device.download(distances[:kept])


@DtwJoin.on("gpu")
def brute(case: DtwJoin, device: Device) -> Join:
    return Join(case, device, prune=False)


@DtwJoin.on("gpu")
def pruned(case: DtwJoin, device: Device) -> Join:
    return Join(case, device, prune=True)
