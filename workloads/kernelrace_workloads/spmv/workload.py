"""SpMV: its fields, and what counts as the right answer."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import csr_array

import kernelrace as kr
from kernelrace.agreement import differs, wrong_form
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.spmv import features, inputs, reference, samples

SLACK = 4  # the "few times" in the tolerance of a row


def _default_x(case: "Spmv") -> Floats:
    return np.random.default_rng(0).uniform(-1, 1, case.matrix.shape[1])


class Spmv(kr.Workload):
    """A sparse matrix times a dense vector."""

    name = "spmv"
    example: ClassVar = {"matrix": kr.generated("stencil", side=200)}
    study = features.STUDY
    edge_cases = staticmethod(samples.edge_cases)
    random_case = staticmethod(samples.random_case)

    matrix: Annotated[csr_array, inputs.MATRIX]
    x: kr.PerCall[Annotated[Floats, inputs.VECTOR]] = kr.derived(_default_x)
    dtype: Literal["float64", "float32"] = "float64"

    def resolve(self) -> None:
        with np.errstate(over="ignore"):
            self.matrix = self.matrix.astype(self.dtype, copy=False)

    def admit(self) -> None:
        rows, columns = self.matrix.shape
        if len(self.x) != columns:
            raise kr.InputError(f"x has {len(self.x):,} values, but the matrix is {rows:,} by {columns:,}")
        if self.x.dtype != self.matrix.dtype:
            with np.errstate(over="ignore"):
                self.x = self.x.astype(self.dtype)

    def reference(self) -> Floats:
        sums = reference.compensated_product(self.matrix.indptr, self.matrix.indices, self.matrix.data, self.x)
        with np.errstate(over="ignore"):
            return sums.astype(self.dtype)

    def finish(self, answer: Any) -> Floats:
        return np.asarray(answer, self.matrix.dtype)

    def disagreement(self, expected: Floats, actual: Any) -> str | None:
        """Rounding errors add up like a random walk, except in a row where a plain sum shows that they do not."""
        if problem := wrong_form(expected, actual, "y"):
            return problem
        matrix, limits = self.matrix, np.finfo(self.dtype)
        entries = np.diff(matrix.indptr)
        with np.errstate(over="ignore", invalid="ignore"):
            size = reference.sizes(matrix.indptr, matrix.indices, matrix.data, self.x)
            usual = SLACK * float(limits.eps) * np.sqrt(entries) * size
            if not differs(expected, actual, "y", usual):
                return None
            drifts = np.abs(matrix @ self.x - expected) > usual / SLACK
            worst = np.maximum(usual, float(limits.eps) * entries * size)
        underflow = entries * float(limits.tiny)  # GPUs flush float32's denormals to zero
        tolerance = np.where(drifts, worst, usual) + underflow
        return differs(expected, actual, "y", tolerance)

    def split(self, parts: int, room: float) -> Iterator[kr.Piece]:
        """By rows, with about as many entries in each piece. Each needs all of x."""
        work = self.matrix.indptr + np.arange(self.matrix.shape[0] + 1)
        shares = kr.cuts(int(work[-1]), parts, room / (self.x.itemsize + 4))
        edges = np.unique(np.searchsorted(work, [last for _, last in shares])).tolist()
        return (kr.Piece(part=part) for part in zip([0, *edges], edges, strict=False))

    def narrowed(self, part: tuple[int, int]) -> Self:
        """With views of the entries, which SciPy's slicing and its constructor would copy."""
        whole, (first, last) = self.matrix, part
        rows, entries = csr_array((last - first, whole.shape[1])), slice(whole.indptr[first], whole.indptr[last])
        rows.indptr = whole.indptr[first : last + 1] - entries.start
        rows.indices, rows.data = whole.indices[entries], whole.data[entries]
        return self.replaced(matrix=rows)

    def other_values(self) -> dict[str, Any]:
        return {"x": np.random.default_rng(1).uniform(-2, 2, len(self.x))}

    def work(self) -> dict[str, float]:
        """Bytes are those that CSR must move, whatever the format, so that formats compare."""
        (rows, columns), entries, size = self.matrix.shape, self.matrix.nnz, self.x.itemsize
        moved = entries * (size + 4) + 4 * (rows + 1) + size * (rows + columns)
        return {"GFLOP/s": 2 * entries / 1e9, "GB/s": moved / 1e9}

    def operations(self) -> float:
        return self.matrix.nnz + self.matrix.shape[0]

    def features(self) -> dict[str, float]:
        return features.of(self.matrix)

    def answer_columns(self, answer: Floats) -> dict[str, Any]:
        return {"y": answer}
