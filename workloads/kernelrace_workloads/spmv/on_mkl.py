"""MKL's inspector-executor product, after it has been told to expect many and has optimised for them."""

import ctypes
import weakref
from collections.abc import Callable

from kernelrace import Device, Unsupported
from kernelrace_backends.libraries import MKL
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.spmv.workload import Spmv

_PLAIN, _GENERAL, _EXPECTED_CALLS = 10, 20, 1_000_000


class _Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


def _check(status: int, step: str) -> None:
    if status:
        raise Unsupported(f"{step} gave status {status}")


@Spmv.on("mkl")
def optimized(case: Spmv, device: Device) -> Callable[[Floats], Floats]:
    library, matrix, handle, general = MKL.library, case.matrix, ctypes.c_void_p(), _Description(_GENERAL, 40, 50)
    letter, real = ("d", ctypes.c_double) if case.dtype == "float64" else ("s", ctypes.c_float)
    arrays = [array.ctypes for array in (matrix.indptr[:-1], matrix.indptr[1:], matrix.indices, matrix.data)]
    _check(library[f"mkl_sparse_{letter}_create_csr"](ctypes.byref(handle), 0, *matrix.shape, *arrays), "create_csr")
    _check(library.mkl_sparse_set_mv_hint(handle, _PLAIN, general, _EXPECTED_CALLS), "set_mv_hint")
    _check(library.mkl_sparse_optimize(handle), "optimize")
    multiply, pointer = library[f"mkl_sparse_{letter}_mv"], ctypes.c_void_p
    multiply.argtypes = (ctypes.c_int, real, pointer, _Description, pointer, real, pointer)

    def run(x: Floats) -> Floats:
        y = device.empty(matrix.shape[0], matrix.dtype)
        _check(multiply(_PLAIN, 1, handle, general, x.ctypes.data, 0, y.ctypes.data), "mv")
        return y

    weakref.finalize(run, library.mkl_sparse_destroy, handle)
    return run
