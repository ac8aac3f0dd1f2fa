"""wildboar's subsequence search, which is the UCR suite in Cython."""

from collections.abc import Callable

import numpy as np
from wildboar import distance

from kernelrace import Device, Record, Unsupported
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.dtw_join.selecting import Pairs, select
from kernelrace_workloads.dtw_join.workload import DtwJoin


# Its running sums lose digits, and it promises none.
@DtwJoin.on("wildboar", threaded=False, precision="float32")
def scaled_dtw(case: DtwJoin, device: Device) -> Callable[[Floats | None], Record]:
    if case.constraint == "itakura" or not case.normalize or case.radii.min() < 1:
        raise Unsupported("its search is of normalised windows, in a band of radius 1 or more")

    def search(number: int, series: Floats, origin: int) -> Pairs:
        query = case.a[case.starts[number] :][: case.lengths[number]]
        options = {"metric": "scaled_dtw", "metric_params": {"r": (case.radii[number] + 0.5) / len(query)}}
        if case.top == 1:
            distances, starts = distance.pairwise_subsequence_distance(query, series, return_index=True, **options)
        else:
            goal = {"max_matches": case.top} if case.top else {"threshold": case.threshold}
            starts, distances = distance.subsequence_match(query, series, return_distance=True, **goal, **options)
        starts, distances = (np.atleast_1d([] if each is None else each) for each in (starts, distances))
        return Pairs(np.full(len(starts), number), origin + starts.astype(np.int64), distances.astype(np.float64))

    def run(b: Floats | None) -> Record:
        found = []
        for number, (start, length) in enumerate(zip(case.starts, case.lengths, strict=True)):
            parts = [(case.a[:start], 0), (case.a[start + length :], start + length)] if b is None else [(b, 0)]
            found += [search(number, series, origin) for series, origin in parts if len(series) >= length]
        return case.pairs(*select(case, found))

    return run
