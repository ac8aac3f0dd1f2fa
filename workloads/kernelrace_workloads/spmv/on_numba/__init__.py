"""SpMV on Numba. Each thread takes a run of rows that holds its share of the entries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernelrace import Device
from kernelrace_workloads.arrays import Floats, Ints
from kernelrace_workloads.spmv import formats
from kernelrace_workloads.spmv.on_numba import classic, sliced, slicing
from kernelrace_workloads.spmv.workload import Spmv

Kernel = Callable[..., None]
Run = Callable[[Floats], Floats]
SLICED_FROM = 1000  # entries. With fewer, the call is most of the time
ENTRIES_A_THREAD = 10_000  # with fewer, waking a thread takes longer than its share


def _cuts(work_before: Ints, threads: int) -> Ints:
    """Where each thread's rows begin, given the work that lies before each row."""
    total = int(work_before[-1])
    parts = max(1, min(threads, total // ENTRIES_A_THREAD))
    inner = np.searchsorted(work_before, np.arange(1, parts) * total // parts)
    return np.concatenate([[0], inner, [len(work_before) - 1]])


def _row_cuts(case: Spmv, device: Device) -> Ints:
    return _cuts(case.matrix.indptr + np.arange(case.matrix.shape[0] + 1), device.threads)


def _runner(kernels: tuple[Kernel, Kernel], cuts: Ints, arrays: tuple[Any, ...], case: Spmv, device: Device) -> Run:
    """`kernels` are those for one thread and for several."""
    shape, dtype = (case.matrix.shape[0],), case.matrix.dtype
    matrix = tuple(arrays)  # Numba takes microseconds to work out the type of a named tuple
    one, several = kernels
    kernel = partial(one, 0, int(cuts[1]), matrix) if len(cuts) == 2 else partial(several, cuts, matrix)

    def run(x: Floats) -> Floats:
        y = device.empty(shape, dtype)
        kernel(x, y)
        return y

    return run


@Spmv.on("numba", direct=True)
def auto(case: Spmv, device: Device) -> Run:
    plain = csr(case, device)
    if device.once or case.matrix.nnz < SLICED_FROM:
        return plain
    layout, parts = slicing.build(case.matrix, _row_cuts(case, device))
    formats.note_size(device, layout, layout.values.size, case.matrix.nnz)
    rows, dtype, matrix, empty = case.matrix.shape[0], case.matrix.dtype, tuple(layout), device.empty
    kernel = partial(sliced.multiply, parts, 0) if len(parts) == 2 else partial(sliced.multiply_threaded, parts)

    def run(x: Floats) -> Floats:
        y = empty(rows, dtype)
        return plain(x) if kernel(matrix, x, y) else y

    return run


@Spmv.on("numba", direct=True)
def csr(case: Spmv, device: Device) -> Run:
    return _runner(
        (classic.csr, classic.csr_threaded), _row_cuts(case, device), formats.csr(case.matrix, device), case, device
    )


@Spmv.on("numba", direct=True)
def coo(case: Spmv, device: Device) -> Run:
    return _runner(
        (classic.coo, classic.coo_threaded), _row_cuts(case, device), formats.coo(case.matrix, device), case, device
    )


@Spmv.on("numba", direct=True)
def ell(case: Spmv, device: Device) -> Run:
    matrix = formats.ell(case.matrix, device)
    cuts = _cuts(np.arange(len(matrix.lengths) + 1) * (len(matrix.values) + 1), device.threads)
    return _runner((classic.ell, classic.ell_threaded), cuts, matrix, case, device)


@Spmv.on("numba", direct=True)
def hyb(case: Spmv, device: Device) -> Run:
    matrix = formats.hyb(case.matrix, device)
    rows = np.arange(case.matrix.shape[0] + 1)
    cuts = _cuts(rows * (len(matrix.ell.values) + 1) + np.searchsorted(matrix.coo.rows, rows), device.threads)
    return _runner((classic.hyb, classic.hyb_threaded), cuts, (*matrix.ell, *matrix.coo), case, device)
