"""`auto`: the coarsest filter that works on these queries, or a tree."""

import threading

import numpy as np

from kernelrace import Device, Record
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.knn.on_numba import copies, embedding, exact, filtered, tree
from kernelrace_workloads.knn.on_numba.embedding import FLOATS, INTEGERS, PROJECTED
from kernelrace_workloads.knn.on_numba.sharing import share
from kernelrace_workloads.knn.on_numba.tile import TILE
from kernelrace_workloads.knn.workload import COSINE, MANHATTAN, Knn

# The queries that repay building each, where there will be no other call.
FILTER_FROM, TREE_FROM, PROJECTION_FROM = 4, 200, 1000
PROJECTION_POINTS = 4096  # at least
GROUPED_FROM, GROUPING_DIMS, CACHED_BYTES = 2000, 64, 1 << 23
BLOCK_BYTES = 1 << 21  # of queries. The more there are, the more often a point that is fetched is needed again
TREE_POINTS = 1 << 7  # at least, for each corner of a cell


class Searcher:
    def __init__(self, case: Knn, device: Device) -> None:
        self._device, self._metric, self._k = device, case.metric_code, case.k
        count = len(case.queries) if device.once else max(len(case.queries), TREE_FROM)
        self._kept = copies.worth_keeping(case.train, case.k) if count >= FILTER_FROM else None
        self._train = train = case.train if self._kept is None else case.train[self._kept]
        (points, dims), self._kinds = train.shape, [FLOATS] if count >= FILTER_FROM else []
        planted = self._metric != COSINE and points >= TREE_POINTS << dims and count >= TREE_FROM
        self._tree = tree.build(train) if planted else None
        if self._kinds and self._metric != MANHATTAN and dims <= embedding.MOST_INTEGER_DIMS:
            projects = dims >= 2 * embedding.COMPONENTS and points >= PROJECTION_POINTS and count >= PROJECTION_FROM
            self._kinds[:0] = [PROJECTED, INTEGERS] if projects else [INTEGERS]
        self._indexes: dict[int, filtered.Index | None] = {}
        self._building = threading.Lock()
        if not planted:
            any(map(self._index, self._kinds))

    def _index(self, kind: int) -> filtered.Index | None:
        with self._building:
            if kind not in self._indexes:
                fitted = embedding.fit(self._train, self._metric, kind)
                self._indexes[kind] = fitted and filtered.Index(self._train, fitted, self._device.threads)
            return self._indexes[kind]

    def __call__(self, queries: Floats) -> Record:
        """Queries that are near each other need the same training points, so they go together if those are many."""
        if len(queries) < GROUPED_FROM or self._train.nbytes < CACHED_BYTES:
            return self._search(queries)
        order = tree.build(np.ascontiguousarray(queries[:, :: -(-queries.shape[1] // GROUPING_DIMS)])).order
        found = self._search(queries[order])
        found.index[order], found.distance[order] = found.index.copy(), found.distance.copy()
        return found

    def _search(self, queries: Floats) -> Record:
        failed: set[int] = set()
        dims = self._train.shape[1]

        def search(first: int, last: int, block: Floats, distances: Floats, indices: Ints) -> None:
            if self._tree:
                return tree.search(self._tree, self._metric, block, distances, indices)
            for kind in self._kinds:
                # A true distance costs as much as filtering 50 pairs, or more where there are few dimensions.
                passing = 1 if kind == FLOATS else dims / (dims + 200) / 16
                index = None if kind in failed else self._index(kind)
                if index and index.search(first, last, block, distances, indices, passing):
                    return None
                failed.add(kind)
            return exact.search(self._train[first:last], self._metric, block, distances, indices)

        threads = self._device.threads
        slices = threads if len(queries) < TILE * threads and not self._tree else 1
        found = share(search, len(self._train), queries, self._k, self._device, slices, BLOCK_BYTES)
        return found if self._kept is None else Record(index=self._kept[found.index], distance=found.distance)
