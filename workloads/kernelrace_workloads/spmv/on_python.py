"""SpMV as plain loops over lists. Python's floats are float64, whatever the case's `dtype`."""

from collections.abc import Callable
from itertools import pairwise

from kernelrace import Device
from kernelrace_workloads.spmv import formats
from kernelrace_workloads.spmv.workload import Spmv

Vector = list[float]
Run = Callable[[Vector], Vector]


def add_coo(matrix: formats.Coo, x: Vector, y: Vector) -> Vector:
    for row, column, value in zip(*matrix, strict=True):
        y[row] += value * x[column]
    return y


def multiply_ell(matrix: formats.Ell, x: Vector) -> Vector:
    y = [0.0] * len(matrix.lengths)
    for position, (columns, values) in enumerate(zip(matrix.columns, matrix.values, strict=True)):
        for row, length in enumerate(matrix.lengths):
            if position < length:
                y[row] += values[row] * x[columns[row]]
    return y


@Spmv.on("python")
def csr(case: Spmv, device: Device) -> Run:
    starts, columns, values = device.upload(formats.csr(case.matrix, device))

    def run(x: Vector) -> Vector:
        y = []
        for start, end in pairwise(starts):
            total = 0.0
            for entry in range(start, end):
                total += values[entry] * x[columns[entry]]
            y.append(total)
        return y

    return run


@Spmv.on("python")
def coo(case: Spmv, device: Device) -> Run:
    matrix, rows = device.upload(formats.coo(case.matrix, device)), case.matrix.shape[0]
    return lambda x: add_coo(matrix, x, [0.0] * rows)


@Spmv.on("python")
def ell(case: Spmv, device: Device) -> Run:
    matrix = device.upload(formats.ell(case.matrix, device))
    return lambda x: multiply_ell(matrix, x)


@Spmv.on("python")
def hyb(case: Spmv, device: Device) -> Run:
    matrix = device.upload(formats.hyb(case.matrix, device))
    return lambda x: add_coo(matrix.coo, x, multiply_ell(matrix.ell, x))
