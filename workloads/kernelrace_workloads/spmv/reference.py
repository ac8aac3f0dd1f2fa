"""The product with Neumaier's compensated sum, so that the reference's own rounding never counts."""

import math

import numpy as np

from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.arrays import Floats, Ints


@jit
def compensated_product(starts: Ints, columns: Ints, values: Floats, x: Floats) -> Floats:
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        total = lost = np.float64(0)
        for entry in range(starts[row], starts[row + 1]):
            term = np.float64(values[entry]) * np.float64(x[columns[entry]])
            new = total + term
            lost += (total - new) + term if abs(total) >= abs(term) else (term - new) + total
            total = new
        y[row] = total + lost if math.isfinite(total) else total
    return y


@jit
def sizes(starts: Ints, columns: Ints, values: Floats, x: Floats) -> Floats:
    """Each row's sum of the sizes of its terms, to which its rounding is in proportion."""
    out = np.empty(len(starts) - 1)
    for row in range(len(out)):
        total = 0.0
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            total += abs(np.float64(values[entry]) * x[np.uint32(columns[entry])])
        out[row] = total
    return out
