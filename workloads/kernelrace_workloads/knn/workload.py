"""kNN: its fields, and what counts as the right answer."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

import kernelrace as kr
from kernelrace.agreement import differs, first_true, wrong_form
from kernelrace_workloads import rows
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn import columns, inputs, reference, samples, splitting, voting

EUCLIDEAN, MANHATTAN, COSINE = range(3)
FULL_REFERENCE_OPERATIONS = 5e10  # about half a minute. Past it, a sample of the queries is solved
_OTHER_QUERIES = 50
Points = Annotated[Floats, inputs.POINTS]


class Knn(kr.Workload):
    """The exact k nearest training points of each query, and their vote."""

    name = "knn"
    example: ClassVar = {
        "train": kr.generated("normal", rows=5000, cols=16),
        "queries": kr.generated("normal", rows=100, cols=16),
    }
    edge_cases = staticmethod(samples.edge_cases)
    random_case = staticmethod(samples.random_case)

    train: Points
    labels: Annotated[NDArray[Any], inputs.LABELS] | None = None
    queries: kr.PerCall[Points]
    truth: Annotated[NDArray[Any], inputs.LABELS] | None = None
    k: PositiveInt = 1
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"

    def resolve(self) -> None:
        if self.k > len(self.train):
            raise kr.InputError(f"k is {self.k}, but train has only {len(self.train)} rows")
        if self.labels is not None and len(self.labels) != len(self.train):
            raise kr.InputError(f"there are {len(self.labels):,} labels for {len(self.train):,} rows of train")
        self._admitted = False
        self.train, self._columns = columns.unnamed(self.train)
        self.metric_code = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE}[self.metric]
        self.ballots = None if self.labels is None else voting.ballots(self.labels)
        if self.metric == "cosine":
            self.train = _clear_of_underflow(self.train)

    def admit(self) -> None:
        queries, dims = columns.in_order(self.queries, self._columns), self.train.shape[1]
        if queries.shape == (dims, 1) and dims > 1:  # one query, given flat
            queries = queries.reshape(1, dims)
        if queries.shape[1] != dims:
            raise kr.InputError(f"queries have {queries.shape[1]} columns, but train has {dims}")
        kr.require_memory(16 * len(queries) * self.k, f"an answer of {len(queries):,} by {self.k:,}")
        queries = queries if queries.dtype == self.train.dtype else queries.astype(np.float64, copy=False)
        self.queries = _clear_of_underflow(queries) if self.metric == "cosine" else queries
        # New queries come in a copy of the case, and `truth` is not about them.
        self.truth, self._admitted = None if self._admitted else self.truth, True
        if self.truth is not None and self.labels is None:
            raise kr.InputError("truth needs labels, for the neighbours to vote with")
        if self.truth is not None and len(self.truth) != len(queries):
            raise kr.InputError(f"truth has {len(self.truth):,} labels for {len(queries):,} queries")

    def reference(self) -> kr.Record:
        return reference.solve(self.train, self.labels, self.queries, self.k, self.metric)

    def sample_reference(self) -> kr.Sample | None:
        affordable = max(1, int(FULL_REFERENCE_OPERATIONS / self.train.size))
        if affordable >= len(self.queries):
            return None
        chosen = np.sort(np.random.default_rng(0).choice(len(self.queries), -(-affordable // 2), replace=False))
        return kr.Sample(chosen, self.with_values({"queries": self.queries[chosen]}).reference())

    def finish(self, answer: Any) -> kr.Record:
        index = rows.as_integers(answer.index)
        label = None if self.ballots is None else voting.vote(self.ballots, index)
        accuracy = None if self.truth is None or label is None else voting.accuracy(label, self.truth)
        return kr.Record(index=index, distance=np.asarray(answer.distance, np.float64), label=label, accuracy=accuracy)

    def figures(self, answer: kr.Record) -> dict[str, Any]:
        return {} if answer.accuracy is None else {"accuracy": answer.accuracy}

    def disagreement(self, expected: kr.Record | kr.Sample, actual: Any) -> str | None:
        """Every reported distance is recomputed. A neighbour may differ only in a tie that rounding decides."""
        solved, right = expected if isinstance(expected, kr.Sample) else (slice(None), expected)
        shape = np.broadcast_to(0, (len(self.queries), self.k))
        if problem := wrong_form(shape, actual.index, "index") or wrong_form(shape, actual.distance, "distance"):
            return problem
        index = actual.index
        invalid = (index < 0) | (index >= len(self.train))
        invalid[:, 1:] |= np.diff(np.sort(index)) == 0
        if invalid.any():
            query = first_true(invalid)[0]
            return f"index[{query}]: expected {self.k} different rows of train, got {index[query, :10].tolist()}"
        exact = self.held_to == "float64"
        true = reference.distances_to(self.train, self.queries, index, self.metric)
        tolerance = self._rounding(true) if exact else self._peers_rounding(true)
        whole = kr.Record(index=index.copy(), distance=np.sort(true))
        whole.index[solved], whole.distance[solved] = right.index, right.distance
        free = (np.abs(true - whole.distance) <= tolerance) & (~self._tie_binds(index, whole.index) if exact else True)
        votes = None if self.labels is None else reference.votes(self.labels, index)
        return (
            differs(np.where(free, index, whole.index), index, "index")
            or differs(true, actual.distance, "distance", tolerance)
            or differs(whole.distance, true, "distance", tolerance)
            or (None if votes is None else differs(votes, actual.label, "label"))
        )

    def _rounding(self, distances: Floats) -> Floats:
        """The most that summing in another order can move a distance. 1 - cos is only exact next to 1."""
        dims, limits = self.train.shape[1], np.finfo(np.float64)
        scale = np.full_like(distances, 2) if self.metric == "cosine" else distances
        underflow = np.sqrt(dims * limits.smallest_subnormal) if self.metric == "euclidean" else 0
        return (dims + 8) * limits.eps * scale + underflow

    def _peers_rounding(self, distances: Floats) -> Floats:
        """A peer rounds its inputs and expands the squares, so its error goes with the lengths of the points."""
        share = (self.train.shape[1] + 8) * float(np.finfo(self.held_to).eps)
        if self.metric == "cosine":
            return np.full_like(distances, 2 * share)
        own = np.linalg.norm(self.queries.astype(np.float64), 1 + (self.metric == "euclidean"), 1, keepdims=True)
        lengths = 2 * own + distances.max(axis=1, keepdims=True)
        if self.metric == "manhattan":
            return np.broadcast_to(share * lengths, distances.shape)
        return np.sqrt(distances**2 + 2 * share * lengths**2) - distances

    def _tie_binds(self, index: NDArray[Any], right_index: NDArray[Any]) -> NDArray[np.bool_]:
        """Where the two neighbours differ although no rounding can have decided between them."""
        binds = np.zeros(index.shape, bool)
        for query, rank in np.argwhere(index != right_index):
            point, (got, right) = (
                self.queries[query],
                self.train[[index[query, rank], right_index[query, rank]]],
            )
            twins = np.array_equal(got, right)
            if twins:  # a near tie with a third point may shift both, but the lower index never comes later
                twins = index[query, rank] > right_index[query, rank] not in index[query, :rank]
            binds[query, rank] = twins or reference.is_exact(point, got, right, self.metric)
        return binds

    def split(self, parts: int, room: float) -> Iterator[kr.Piece]:
        return splitting.split(self, parts, room)

    def narrowed(self, part: tuple[int, int]) -> Self:
        train = self.train[slice(*part)]
        return self.replaced(train=train, k=min(self.k, len(train)), labels=None, ballots=None, truth=None)

    def merge(self, answers: Iterable[tuple[tuple[int, int], kr.Record]]) -> Iterator[kr.Record]:
        return splitting.merge(self.k, answers)

    def other_values(self) -> dict[str, Any]:
        """Points between training rows."""
        pairs = np.random.default_rng(1).integers(0, len(self.train), (2, min(len(self.queries), _OTHER_QUERIES)))
        between = np.average(self.train[pairs], axis=0, weights=[3, 1]).astype(self.queries.dtype)
        return {"queries": between}

    def work(self) -> dict[str, float]:
        return {"queries/s": len(self.queries)}

    def operations(self) -> float:
        return len(self.queries) * len(self.train) * (self.train.shape[1] + 4.0)

    def answer_columns(self, answer: kr.Record) -> dict[str, Any]:
        query, rank = np.divmod(np.arange(answer.index.size), self.k)
        columns = {
            "query": query,
            "rank": rank,
            "index": answer.index.ravel(),
            "distance": answer.distance.ravel(),
        }
        return columns if answer.label is None else columns | {"label": answer.label[query]}


def _clear_of_underflow(points: Floats) -> Floats:
    """Scale up, by a power of two, each row whose squares would vanish. Its direction stays exactly as it was."""
    if points.dtype != np.float64:
        return points
    exponents = np.frexp(np.maximum(points.max(axis=1), -points.min(axis=1)))[1]
    tiny = exponents < -300
    return np.ldexp(points, np.where(tiny, -exponents, 0)[:, None]) if tiny.any() else points
