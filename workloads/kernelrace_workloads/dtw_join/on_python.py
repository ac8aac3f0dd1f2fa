"""The join as plain loops over lists."""

import heapq
import math
from collections.abc import Callable

from kernelrace import Device, Record
from kernelrace_workloads.dtw_join.plan import SLACK, plan
from kernelrace_workloads.dtw_join.workload import DtwJoin

Series = list[float]
Band = list[tuple[int, int]]  # the first and last column of each row
Run = Callable[[Series | None], Record]


def normalised(window: Series) -> Series:
    shifted = [value - window[0] for value in window]
    peak = max(map(abs, shifted))
    if not peak:
        return shifted
    scaled = [value / peak for value in shifted]
    mean = sum(scaled) / len(scaled)
    deviation = math.sqrt(sum((value - mean) ** 2 for value in scaled) / len(scaled))
    return [(value - mean) / deviation for value in scaled]


def keogh(window: Series, envelope: list[tuple[float, float]]) -> float:
    """A lower bound on the squared distance: each point is at least this far from any that it can meet."""
    total = 0.0
    for value, (low, high) in zip(window, envelope, strict=True):
        total += max(0.0, value - high, low - value) ** 2
    return total


def warp(query: Series, window: Series, band: Band, limit: float) -> float:
    """The squared distance, or infinity as soon as a whole row is past `limit`. Column j is at j + 1."""
    row = [0.0] + [math.inf] * len(window)
    for value, (low, high) in zip(query, band, strict=True):
        diagonal, row[low] = row[low], math.inf
        for j in range(low, high + 1):
            cell = (value - window[j]) ** 2 + min(diagonal, row[j], row[j + 1])
            diagonal, row[j + 1] = row[j + 1], cell
        if limit < math.inf and min(row[low + 1 : high + 2]) > limit:
            return math.inf
    return row[-1]


def search(
    case: DtwJoin, query: Series, band: Band, b: Series, starts: list[int], prune: bool
) -> list[tuple[float, int]]:
    """The negated distance and start of each window that is kept. For `top`, they are a heap, worst first."""
    envelope = [(min(query[low : high + 1]), max(query[low : high + 1])) for low, high in band] if prune else []
    furthest = math.inf if case.threshold is None else case.threshold
    kept: list[tuple[float, int]] = []
    for start in starts:
        window = b[start : start + len(query)]
        window = normalised(window) if case.normalize else window
        limit = furthest * furthest * SLACK if prune else math.inf
        if prune and keogh(window, envelope) > limit:
            continue
        distance = math.sqrt(warp(query, window, band, limit))
        if distance <= furthest:
            (heapq.heappushpop if len(kept) == case.top else heapq.heappush)(kept, (-distance, -start))
            if len(kept) == case.top:
                furthest = -kept[0][0]
    return kept


def _join(case: DtwJoin, device: Device, prune: bool) -> Run:
    a, (starts, lengths, bands, lows, highs) = device.upload((case.a, plan(case)))

    def run(b: Series | None) -> Record:
        answer, series = Record(a_start=[], length=[], b_start=[], distance=[]), a if b is None else b
        for start, length, at in zip(starts, lengths, bands, strict=True):
            query = normalised(a[start : start + length]) if case.normalize else a[start : start + length]
            band = list(zip(lows[at : at + length], highs[at : at + length], strict=True))
            windows = [s for s in range(len(series) - length + 1) if b is not None or abs(s - start) >= length]
            for distance, window in search(case, query, band, series, windows, prune):
                answer.a_start.append(start)
                answer.length.append(length)
                answer.b_start.append(-window)
                answer.distance.append(-distance)
        return answer

    return run


@DtwJoin.on("python", pace=4e6)
def brute(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=False)


@DtwJoin.on("python", pace=4e6)  # as slow as `brute` where nothing can be pruned
def pruned(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=True)
