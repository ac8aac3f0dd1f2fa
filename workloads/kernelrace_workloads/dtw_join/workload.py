"""The DTW join: its fields, and what counts as the right answer."""

import math
from collections.abc import Iterable, Iterator, Sized
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

import kernelrace as kr
from kernelrace_workloads import rows
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.dtw_join import agreement, cutting, drawing, inputs, reference, samples, splitting

FULL_REFERENCE_CELLS = 2e10  # about half a minute. Past it, a sample of the queries is solved
DEFAULT_BAND = 0.1
_OTHER_WINDOWS = 500
Series = Annotated[Floats, inputs.SERIES]
NotNegative = Annotated[float, Field(ge=0)]


class DtwJoin(kr.Workload):
    """Queries cut from one series, each against every window of another, by dynamic time warping."""

    name = "dtw-join"
    example: ClassVar = {"a": kr.generated("beats", size=4000)}
    edge_cases = staticmethod(samples.edge_cases)
    random_case = staticmethod(samples.random_case)

    a: Series
    b: kr.PerCall[Series | None] = None
    length: PositiveInt | None = None
    step: PositiveInt | None = None
    prominence: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    constraint: Literal["sakoe-chiba", "itakura", "none"] = "sakoe-chiba"
    radius: NonNegativeInt | None = None
    band: Annotated[float, Field(ge=0, le=1)] | None = None
    normalize: bool = True
    threshold: NotNegative | None = None
    top: PositiveInt | None = None

    def resolve(self) -> None:
        for first, second in (("length", "prominence"), ("radius", "band"), ("threshold", "top")):
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise kr.InputError(f"give {first} or {second}, not both")
        if self.step and not self.length:
            raise kr.InputError("step needs length: without it, queries are cut at extrema")
        if self.constraint != "sakoe-chiba" and (self.radius, self.band) != (None, None):
            raise kr.InputError(f"radius and band are for sakoe-chiba only, not for constraint={self.constraint}")
        if self.constraint == "sakoe-chiba" and (self.radius, self.band) == (None, None):
            self.band = DEFAULT_BAND
        if self.threshold is None:
            self.top = self.top or 1
        if self.length:
            self.step = self.step or self.length
            self.starts, self.lengths = cutting.by_length(self.a, self.length, self.step)
        else:
            self.prominence = cutting.deviation(self.a) if self.prominence is None else self.prominence
            self.starts, self.lengths = cutting.at_extrema(self.a, self.prominence)
        self.radii = self._radii()

    def _radii(self) -> Ints:
        """Each query's greatest |i - j|."""
        distinct, which = np.unique(self.lengths, return_inverse=True)
        if self.band is not None:
            share = Fraction(repr(self.band))  # the decimal as it was typed: in floats, 0.29 * 100 is 28.99...
            radii = [math.floor(share * length) for length in distinct.tolist()]
        else:
            radii = [length if self.radius is None else min(self.radius, length) for length in distinct.tolist()]
        return np.minimum(radii, distinct - 1)[which]

    def admit(self) -> None:
        windows = self.windows()
        if not windows.any():
            cause = (
                "every window of a overlaps the query. Give b, or a shorter length"
                if self.b is None
                else f"b has {len(self.b):,} points, and the shortest query has {self.lengths.min():,}"
            )
            raise kr.InputError(f"there is nothing to compare: {cause}")
        if self.top:
            require_room(int(np.minimum(windows, min(self.top, len(self.searched))).sum()))

    @property
    def searched(self) -> Floats:
        return self.a if self.b is None else self.b

    def windows(self, b: Sized | None = None) -> Ints:
        """How many windows each query is compared with, in `b` or else in the case's own."""
        if (b := self.b if b is None else b) is not None:
            return np.maximum(0, len(b) - self.lengths + 1)
        before, after = self.starts - self.lengths + 1, len(self.a) - self.starts - 2 * self.lengths + 1
        return np.maximum(0, before) + np.maximum(0, after)

    def reference(self) -> kr.Record:
        return reference.solve(self, np.arange(len(self.starts)))

    def sample_reference(self) -> kr.Sample | None:
        affordable = max(1, int(len(self.starts) * FULL_REFERENCE_CELLS / self.operations()))
        if affordable >= len(self.starts):
            return None
        chosen = np.sort(np.random.default_rng(0).choice(len(self.starts), -(-affordable // 2), replace=False))
        return kr.Sample(chosen, reference.solve(self, chosen))

    def finish(self, answer: Any) -> kr.Record:
        a_start, length, b_start = map(rows.as_integers, (answer.a_start, answer.length, answer.b_start))
        distance = np.asarray(answer.distance, np.float64)
        if not length.shape == distance.shape == a_start.shape:
            raise ValueError("the answer's columns differ in length")
        order = np.argsort(a_start * len(self.searched) + b_start, kind="stable")  # quick on runs that are in order
        return kr.Record(a_start=a_start[order], length=length[order], b_start=b_start[order], distance=distance[order])

    def disagreement(self, expected: kr.Record | kr.Sample, actual: Any) -> str | None:
        solved, right = expected if isinstance(expected, kr.Sample) else (np.arange(len(self.starts)), expected)
        return agreement.disagreement(self, solved, right, actual)

    def split(self, parts: int, room: float) -> Iterator[kr.Piece]:
        return splitting.split(self, parts, room)

    def stream(self, blocks: Iterable[Floats]) -> Iterator[kr.Piece]:
        return splitting.stream(self, blocks)

    def narrowed(self, part: tuple[int, int]) -> Self:
        return self.replaced(**{name: getattr(self, name)[slice(*part)] for name in ("starts", "lengths", "radii")})

    def merge(self, answers: Iterable[tuple[kr.Window, kr.Record]]) -> Iterator[kr.Record]:
        return splitting.merge(self.top, answers)

    def other_values(self) -> dict[str, Any]:
        """The start of the series backwards, and then the first query, so that even a low threshold finds one."""
        query = self.a[self.starts[0] :][: self.lengths[0]]
        return {"b": np.concatenate([self.searched[:_OTHER_WINDOWS][::-1], query])}

    def work(self) -> dict[str, float]:
        return {"window pairs/s": float(self.windows().sum())}

    def operations(self) -> float:
        """The cells of every pair."""
        lengths, radii = self.lengths.astype(float), self.radii.astype(float)
        cells = lengths**2 / 3 if self.constraint == "itakura" else lengths * (2 * radii + 1) - radii * (radii + 1)
        return float(self.windows() @ (cells + lengths))

    def figures(self, answer: kr.Record) -> dict[str, Any]:
        return {"pairs": len(answer.distance)}

    def draw(self, answer: kr.Record, figure: Any) -> None:
        drawing.draw(self, answer, figure)

    def pairs(self, query: Any, b_start: Any, distance: Any) -> kr.Record:
        """The answer's rows, from the number of each one's query."""
        return kr.Record(a_start=self.starts[query], length=self.lengths[query], b_start=b_start, distance=distance)


def require_room(pairs: int) -> None:
    kr.require_memory(80 * pairs, f"an answer of {pairs:,} pairs (lower the threshold, or top)")
