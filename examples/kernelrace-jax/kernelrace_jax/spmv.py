"""A built-in workload on the new backend. This is imported only once the backend is available."""

import functools

import jax

import kernelrace as kr


@functools.partial(jax.jit, static_argnums=0)
def multiply(size, rows, columns, values, x):
    return jax.ops.segment_sum(values * x[columns], rows, size, indices_are_sorted=True)


@kr.find_workload("spmv").on("jax")
def segment_sum(case, device):
    entries = case.matrix.tocoo()
    return functools.partial(multiply, entries.shape[0], *device.upload((entries.row, entries.col, entries.data)))
