"""The join as plain loops over lists."""

import heapq
import math
from collections.abc import Callable

from kernelrace import Device, Record
from kernelrace_workloads.dtw_join.plan import SLACK, plan
from kernelrace_workloads.dtw_join.stages import KEOGH, KIM, REVERSE, STAGES, WARPING, note_stages
from kernelrace_workloads.dtw_join.workload import DtwJoin

Series = list[float]
Band = list[tuple[int, int]]  # the first and last column of each row
Envelope = list[tuple[float, float]]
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


def kim(query: Series, window: Series) -> float:
    """A lower bound on the squared distance: every path holds both corners."""
    return sum((query[j] - window[j]) ** 2 for j in {0, len(query) - 1})


def envelope(series: Series, band: Band) -> Envelope:
    return [(min(series[low : high + 1]), max(series[low : high + 1])) for low, high in band]


def keogh(series: Series, around_other: Envelope, order: list[int], limit: float) -> float:
    """Another: each point is at least this far from any that it can meet. It stops once it is past `limit`."""
    total = 0.0
    for j in order:
        low, high = around_other[j]
        total += max(0.0, series[j] - high, low - series[j]) ** 2
        if total > limit:
            break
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
    case: DtwJoin, query: Series, band: Band, b: Series, starts: list[int], prune: bool, removed: list[int]
) -> list[tuple[float, int]]:
    """The negated distance and start of each window that is kept. For `top`, they are a heap, worst first."""
    around_query = envelope(query, band) if prune else []
    order = sorted(range(len(query)), key=lambda j: -abs(query[j]))  # the points that tell most come first
    furthest = math.inf if case.threshold is None else case.threshold
    kept: list[tuple[float, int]] = []
    for start in starts:
        window = b[start : start + len(query)]
        window = normalised(window) if case.normalize else window
        limit = furthest * furthest * SLACK if prune else math.inf
        if prune and kim(query, window) > limit:
            removed[KIM] += 1
        elif prune and keogh(window, around_query, order, limit) > limit:
            removed[KEOGH] += 1
        elif prune and keogh(query, envelope(window, band), order, limit) > limit:
            removed[REVERSE] += 1
        elif (distance := math.sqrt(warp(query, window, band, limit))) > furthest:
            removed[WARPING] += 1
        else:
            (heapq.heappushpop if len(kept) == case.top else heapq.heappush)(kept, (-distance, -start))
            if len(kept) == case.top:
                furthest = -kept[0][0]
    return kept


def _join(case: DtwJoin, device: Device, prune: bool) -> Run:
    a, (starts, lengths, bands, lows, highs) = device.upload((case.a, plan(case)))

    def run(b: Series | None) -> Record:
        answer, series = Record(a_start=[], length=[], b_start=[], distance=[]), a if b is None else b
        removed, pairs = [0] * len(STAGES), 0
        for start, length, at in zip(starts, lengths, bands, strict=True):
            query = normalised(a[start : start + length]) if case.normalize else a[start : start + length]
            band = list(zip(lows[at : at + length], highs[at : at + length], strict=True))
            windows = [s for s in range(len(series) - length + 1) if b is not None or abs(s - start) >= length]
            pairs += len(windows)
            for distance, window in search(case, query, band, series, windows, prune, removed):
                answer.a_start.append(start)
                answer.length.append(length)
                answer.b_start.append(-window)
                answer.distance.append(-distance)
        if prune:
            note_stages(device, removed, pairs)
        return answer

    return run


@DtwJoin.on("python", pace=4e6)
def brute(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=False)


@DtwJoin.on("python", pace=4e6)  # as slow as `brute` where nothing can be pruned
def pruned(case: DtwJoin, device: Device) -> Run:
    return _join(case, device, prune=True)
