"""Launching the SpMV kernels, on CUDA and OpenCL alike."""

import functools
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device
from kernelrace_backends.gpu.sources import GROUP
from kernelrace_workloads.spmv import formats
from kernelrace_workloads.spmv.narrowing import narrowed
from kernelrace_workloads.spmv.workload import Spmv

WARP = 32
STEPS = 5  # odd, so that neighbouring threads use different banks of local memory
AUTO_PADDING = 1.5  # up to which `auto` takes ELL, whose padding is stored but not read
Run = Callable[[Any], Any]


class Kernels:
    def __init__(self, case: Spmv, device: Device, value_t: Any = None, column_t: Any = np.int32) -> None:
        self.device, self.rows, self.dtype = device, case.matrix.shape[0], np.dtype(case.dtype)
        types = {"real": self.dtype, "value_t": value_t or self.dtype, "column_t": column_t}
        self.program = device.compile(Path(__file__).with_name("kernels.cl"), WARP=WARP, STEPS=STEPS, **types)

    def by_rows(self, kernel: str, *arrays: Any, threads_a_row: int = 1) -> Any:
        y = self.device.empty(self.rows, self.dtype)
        getattr(self.program, kernel)(self.rows * threads_a_row, self.rows, *arrays, y)
        return y

    def coo_adder(self, matrix: formats.Coo) -> Callable[[Any, Any], Any]:
        """A function of x and y that adds the product to y, and returns y."""
        entries, uploaded = len(matrix.values), self.device.upload(matrix)
        carries = self.room_for_carries(-(-entries // GROUP))

        def add(x: Any, y: Any) -> Any:
            self.program.coo_add(entries, entries, *uploaded, x, y, *carries[0])
            return self.add_carries(carries, y)

        return add

    def room_for_carries(self, groups: int) -> list[tuple[Any, Any]]:
        """Rows and sums for each level of the reduction. The last has one group, which carries nothing."""
        level = self.device.empty(groups, np.int32), self.device.empty(groups, self.dtype)
        return [level, *(self.room_for_carries(-(-groups // GROUP)) if groups > 1 else [])]

    def add_carries(self, carries: list[tuple[Any, Any]], y: Any) -> Any:
        for (rows, totals), fewer in pairwise(carries):
            self.program.add_carries(len(rows), len(rows), rows, totals, y, *fewer)
        return y


@Spmv.on("gpu")
def csr(case: Spmv, device: Device) -> Run:
    matrix = device.upload(formats.csr(case.matrix, device))
    return functools.partial(Kernels(case, device).by_rows, "csr_scalar", *matrix)


@Spmv.on("gpu")
def csr_vector(case: Spmv, device: Device) -> Run:
    matrix = device.upload(formats.csr(case.matrix, device))
    return functools.partial(Kernels(case, device).by_rows, "csr_vector", *matrix, threads_a_row=WARP)


@Spmv.on("gpu")
def csr_balanced(case: Spmv, device: Device) -> Run:
    return _balanced(case, device, formats.csr(case.matrix, device))


def _balanced(case: Spmv, device: Device, stored: formats.Csr) -> Run:
    kernels = Kernels(case, device, stored.values.dtype)
    row_ends = stored.starts[1:] + np.arange(kernels.rows)
    groups = -(-(kernels.rows + case.matrix.nnz) // (GROUP * STEPS))
    first_rows = np.searchsorted(row_ends, np.arange(groups + 1) * GROUP * STEPS).astype(np.int32)
    matrix = device.upload((first_rows, *stored))
    carries = kernels.room_for_carries(groups)

    def run(x: Any) -> Any:
        y = device.empty(kernels.rows, kernels.dtype)
        kernels.program.csr_balanced(groups * GROUP, kernels.rows, *matrix, x, y, *carries[0])
        return kernels.add_carries(carries, y)

    return run


@Spmv.on("gpu")
def coo(case: Spmv, device: Device) -> Run:
    kernels = Kernels(case, device)
    add = kernels.coo_adder(formats.coo(case.matrix, device))
    return lambda x: add(x, kernels.by_rows("clear"))


@Spmv.on("gpu")
def ell(case: Spmv, device: Device) -> Run:
    matrix = device.upload(formats.ell(case.matrix, device))
    return functools.partial(Kernels(case, device).by_rows, "ell", *matrix)


@Spmv.on("gpu")
def hyb(case: Spmv, device: Device) -> Run:
    kernels, parts = Kernels(case, device), formats.hyb(case.matrix, device)
    regular, add_rest = device.upload(parts.ell), kernels.coo_adder(parts.coo)
    return lambda x: add_rest(x, kernels.by_rows("ell", *regular, x))


@Spmv.on("gpu")
def auto(case: Spmv, device: Device) -> Run:
    if device.once:  # one product repays no work on the host
        return csr_balanced(case, device)
    matrix, (rows, _) = case.matrix, case.matrix.shape
    lengths, (values, _) = np.diff(matrix.indptr), narrowed(matrix.data, tables=False)
    width = int(lengths.max(initial=0))
    if width * rows > AUTO_PADDING * matrix.nnz or width > rows:  # with few long rows, ELL has too few threads
        stored = formats.Csr(matrix.indptr, matrix.indices, values)
        return _balanced(case, device, formats.note_size(device, stored, matrix.nnz, matrix.nnz))
    padded = formats.ell(matrix, device)
    offsets = np.where(np.arange(width)[:, None] < lengths, padded.columns - np.arange(rows, dtype=np.int32), 0)
    columns = offsets.astype(np.int16) if np.abs(offsets).max(initial=0) < 2**15 else padded.columns
    padded = formats.Ell(padded.lengths, columns, padded.values.astype(values.dtype))
    uploaded = device.upload(formats.note_size(device, padded, columns.size, matrix.nnz))
    return functools.partial(Kernels(case, device, values.dtype, columns.dtype).by_rows, "ell", *uploaded)
