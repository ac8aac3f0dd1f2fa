"""The smallest kernel. Running it also starts Numba's compiler, so that no cell is charged for that."""

from kernelrace_backends.numba.jit import jit


@jit
def add_one(value: int) -> int:
    return value + 1
