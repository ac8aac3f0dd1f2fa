"""dtaidistance's C code, which fills every cell of every pair on OpenMP threads."""

from collections.abc import Callable

import numpy as np
from dtaidistance import dtw

from kernelrace import Device, Record, Unsupported
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.dtw_join.selecting import Pairs, select
from kernelrace_workloads.dtw_join.workload import DtwJoin

_CELLS_AT_ONCE = 1 << 22  # of the windows, and of their distances


def _normalised(windows: Floats) -> Floats:
    windows = windows - windows[:, :1]
    windows -= windows.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("ij,ij->i", windows, windows) / windows.shape[1])[:, None]
    return windows / np.where(deviations > 0, deviations, 1)


@DtwJoin.on("dtaidistance", pace=2e8)
def matrix(case: DtwJoin, device: Device) -> Callable[[Floats | None], Record]:
    if case.constraint == "itakura":
        raise Unsupported("it has no Itakura constraint")

    def run(b: Floats | None) -> Record:
        series, found = case.a if b is None else b, []
        for length in np.unique(case.lengths[case.lengths <= len(series)]).tolist():
            numbers = np.flatnonzero(case.lengths == length)
            queries, windows = (np.lib.stride_tricks.sliding_window_view(each, length) for each in (case.a, series))
            step, count = max(1, _CELLS_AT_ONCE // max(length, len(numbers))), len(numbers)
            for first in range(0, len(windows), step):
                both = np.vstack([queries[case.starts[numbers]], windows[first : first + step]])
                # It shares rows among threads, so the windows are the rows, and must come first.
                both = np.roll(_normalised(both) if case.normalize else both, -count, axis=0)
                rows, band = len(both) - count, int(case.radii[numbers[0]]) + 1
                block = (0, rows), (rows, len(both))
                distances = dtw.distance_matrix_fast(
                    both, block, True, device.threads > 1, window=band, use_pruning=False
                )
                pairs = Pairs(np.tile(numbers, rows), np.repeat(first + np.arange(rows), count), np.array(distances))
                if b is None:
                    pairs.distance[np.abs(case.starts[pairs.query] - pairs.start) < length] = np.inf
                found.append(select(case, [pairs]))
        return case.pairs(*select(case, found))

    return run
