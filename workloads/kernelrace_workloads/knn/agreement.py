"""Whether kNN's answer is right.

Every reported distance is recomputed. A neighbour may differ only in a tie that rounding decides.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kernelrace import Record, Sample
from kernelrace.agreement import differs, first_true, wrong_form
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn import reference

if TYPE_CHECKING:
    from kernelrace_workloads.knn.workload import Knn


def disagreement(case: Knn, expected: Record | Sample, actual: Any) -> str | None:
    solved, right = expected if isinstance(expected, Sample) else (slice(None), expected)
    shape = np.broadcast_to(0, (len(case.queries), case.k))
    if problem := wrong_form(shape, actual.index, "index") or wrong_form(shape, actual.distance, "distance"):
        return problem
    index = actual.index
    invalid = (index < 0) | (index >= len(case.train))
    invalid[:, 1:] |= np.diff(np.sort(index)) == 0
    if invalid.any():
        query = first_true(invalid)[0]
        return f"index[{query}]: expected {case.k} different rows of train, got {index[query, :10].tolist()}"
    exact = case.held_to == "float64"
    true = reference.distances_to(case.train, case.queries, index, case.metric)
    tolerance = _rounding(case, true) if exact else _peers_rounding(case, true)
    whole = Record(index=index.copy(), distance=np.sort(true))
    whole.index[solved], whole.distance[solved] = right.index, right.distance
    free = (np.abs(true - whole.distance) <= tolerance) & (~_tie_binds(case, index, whole.index) if exact else True)
    votes = None if case.labels is None else reference.votes(case.labels, index)
    return (
        differs(np.where(free, index, whole.index), index, "index")
        or differs(true, actual.distance, "distance", tolerance)
        or differs(whole.distance, true, "distance", tolerance)
        or (None if votes is None else differs(votes, actual.label, "label"))
    )


def _rounding(case: Knn, distances: Floats) -> Floats:
    """The most that summing in another order can move a distance. 1 - cos is only exact next to 1."""
    dims, limits = case.train.shape[1], np.finfo(np.float64)
    scale = np.full_like(distances, 2) if case.metric == "cosine" else distances
    underflow = np.sqrt(dims * limits.smallest_subnormal) if case.metric == "euclidean" else 0
    return (dims + 8) * limits.eps * scale + underflow


def _peers_rounding(case: Knn, distances: Floats) -> Floats:
    """A peer rounds its inputs and expands the squares, so its error goes with the lengths of the points."""
    share = (case.train.shape[1] + 8) * float(np.finfo(case.held_to).eps)
    if case.metric == "cosine":
        return np.full_like(distances, 2 * share)
    own = np.linalg.norm(case.queries.astype(np.float64), 1 + (case.metric == "euclidean"), 1, keepdims=True)
    lengths = 2 * own + distances.max(axis=1, keepdims=True)
    if case.metric == "manhattan":
        return np.broadcast_to(share * lengths, distances.shape)
    return np.sqrt(distances**2 + 2 * share * lengths**2) - distances


def _tie_binds(case: Knn, index: NDArray[Any], right_index: NDArray[Any]) -> NDArray[np.bool_]:
    """Where the two neighbours differ although no rounding can have decided between them."""
    binds = np.zeros(index.shape, bool)
    for query, rank in np.argwhere(index != right_index):
        point, (got, right) = (
            case.queries[query],
            case.train[[index[query, rank], right_index[query, rank]]],
        )
        twins = np.array_equal(got, right)
        if twins:  # a near tie with a third point may shift both, but the lower index never comes later
            twins = index[query, rank] > right_index[query, rank] not in index[query, :rank]
        binds[query, rank] = twins or reference.is_exact(point, got, right, case.metric)
    return binds
