"""kNN: its fields, and what counts as the right answer."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

import kernelrace as kr
from kernelrace_workloads import rows
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn import agreement, columns, inputs, reference, samples, splitting, voting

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
        return agreement.disagreement(self, expected, actual)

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
