"""One more variant of a built-in workload: `kernelrace run examples/spmv_variant.py` races it against the rest."""

import numba
import numpy as np

import kernelrace as kr


@numba.njit(parallel=True)
def multiply(starts, columns, values, x):
    y = np.zeros(len(starts) - 1, values.dtype)
    for row in numba.prange(len(y)):
        for entry in range(starts[row], starts[row + 1]):
            y[row] += values[entry] * x[columns[entry]]
    return y


@kr.find_workload("spmv").on("numba")
def by_row(case, device):
    matrix = case.matrix  # SciPy's CSR, sorted and of the case's dtype
    return lambda x: multiply(matrix.indptr, matrix.indices, matrix.data, x)
