"""Whether a join's answer is right.

Every reported pair is recomputed. A pair may then be missing or extra only if it lies within rounding of the
threshold, or of its query's last place, and if rounding can really have decided it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kernelrace import Record
from kernelrace.agreement import differs, first_true
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join import reference
from kernelrace_workloads.rows import shown

if TYPE_CHECKING:
    from kernelrace_workloads.dtw_join.workload import DtwJoin


def disagreement(case: DtwJoin, solved: Ints, right: Record, actual: Record) -> str | None:
    """`right` is the answer for the queries `solved`. Both answers are ordered."""
    query = np.searchsorted(case.starts, actual.a_start).clip(max=len(case.starts) - 1)
    if problem := _invalid_pair(case, query, actual):
        return problem
    true = reference.distances(case, query, actual.b_start)
    if problem := differs(true, actual.distance, "distance", _rounding(case, actual.length, true)):
        return problem
    if case.threshold is None:
        counts = np.minimum(case.windows(), min(case.top or 1, len(case.searched)))
        if problem := differs(counts, np.bincount(query, minlength=len(counts)), "pairs of query"):
            return problem
    elif (over := true - _rounding(case, actual.length, true) > case.threshold).any():
        return f"{_pair(actual, first_true(over)[0])} is past the threshold {case.threshold}"
    for number in solved:
        start = case.starts[number]
        wanted, given = (slice(*np.searchsorted(each.a_start, [start, start + 1])) for each in (right, actual))
        if not np.array_equal(right.b_start[wanted], actual.b_start[given]):
            want = dict(zip(right.b_start[wanted].tolist(), right.distance[wanted].tolist(), strict=True))
            got = dict(zip(actual.b_start[given].tolist(), true[given].tolist(), strict=True))
            if problem := _wrong_windows(case, number, want, got):
                return f"a_start={start}: {problem}"
    return None


def _pair(answer: Record, row: int) -> str:
    return f"row {row} ({shown(answer, row)})"


def _invalid_pair(case: DtwJoin, query: Ints, actual: Record) -> str | None:
    a_start, length, b_start = actual.a_start, actual.length, actual.b_start
    faults = {
        "is not one of the queries": (a_start != case.starts[query]) | (length != case.lengths[query]),
        "is not a window of the series": (b_start < 0) | (b_start > len(case.searched) - length),
        "overlaps its query": (np.abs(a_start - b_start) < length) & (case.b is None),
        "is given twice": (np.diff(a_start, prepend=-1) == 0) & (np.diff(b_start, prepend=-1) == 0),
    }
    return next(
        (f"{_pair(actual, first_true(rows)[0])} {fault}" for fault, rows in faults.items() if rows.any()),
        None,
    )


def _rounding(case: DtwJoin, length: Ints, distance: Floats) -> Floats:
    """A path sums under 2n terms. Normalising moves each value by n roundings at most, whatever the distance."""
    limits = np.finfo(case.held_to)
    floor = 4 * np.sqrt(length) if case.normalize else 0
    return 2 * (length + 8) * float(limits.eps) * (distance + floor) + np.sqrt(
        2 * length * float(limits.smallest_subnormal)
    )


def _wrong_windows(case: DtwJoin, query: int, want: dict[int, float], got: dict[int, float]) -> str | None:
    """Both map one query's `b_start` to the true distance."""
    length = case.lengths[query]
    pattern = case.a[case.starts[query] :][:length]
    edge = max(want.values()) if case.threshold is None else case.threshold
    windows = {start: case.searched[start : start + length] for start in want.keys() ^ got.keys()}
    exact = all(_is_exact(case, pattern, window) for window in windows.values())
    first_twin = {windows[start].tobytes(): start for start in sorted(want.keys() - got.keys(), reverse=True)}
    for start, window in sorted(windows.items()):
        distance = want.get(start, got.get(start, 0.0))
        if case.threshold is None:  # of two identical windows, the lower start wins
            binds = exact or (start in got and first_twin.get(window.tobytes(), start) < start)
        else:
            binds = _is_exact(case, pattern, window) or np.array_equal(pattern, window)
        if (binds and case.held_to == "float64") or abs(distance - edge) > 2 * _rounding(
            case, length, np.array(distance)
        ):
            missing, extra = sorted(want.keys() - got.keys()), sorted(got.keys() - want.keys())
            return (
                f"b_start={start}, at distance {distance!r}, {'is missing' if start in want else 'does not belong'}"
                f" (expected {missing[:5]}, got {extra[:5]})"
            )
    return None


def _is_exact(case: DtwJoin, pattern: Floats, window: Floats) -> bool:
    """Whether the distance between these two involves no rounding before its square root."""
    both = np.array([pattern, window])
    if case.normalize:
        return not np.ptp(both, axis=1).any()
    return np.array_equal(both, np.round(both)) and len(window) * np.abs(both).max() ** 2 < 2**46
