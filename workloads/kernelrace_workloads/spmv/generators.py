"""Seeded matrices with the structures that decide which format wins. Values are random."""

import functools
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy import sparse

from kernelrace_workloads.arrays import Ints
from kernelrace_workloads.spmv.limits import require_size


def _filled(rng: Generator, pattern: sparse.sparray) -> sparse.csr_array:
    matrix = sparse.csr_array(pattern)
    matrix.data = rng.uniform(-1, 1, matrix.nnz)
    return matrix


def _band(rows: int, reach: int) -> sparse.csr_array:
    offsets = range(-min(reach, rows - 1), min(reach, rows - 1) + 1)
    return sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(rows, rows), format="csr")


def _scattered(rng: Generator, lengths: Ints, columns: int) -> sparse.csr_array:
    require_size(len(lengths), columns, int(lengths.sum()))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    places = (rows, rng.integers(0, columns, len(rows)))
    return _filled(rng, sparse.coo_array((np.ones(len(rows)), places), shape=(len(lengths), columns)))


def stencil(rng: Generator, side: PositiveInt, dims: Annotated[int, Field(ge=1, le=3)] = 2) -> sparse.csr_array:
    """Each point of a grid with all its neighbours: 3, 9 or 27 entries a row."""
    require_size(side**dims, side**dims, (3 * side) ** dims)
    return _filled(rng, functools.reduce(functools.partial(sparse.kron, format="csr"), [_band(side, 1)] * dims))


def banded(rng: Generator, rows: PositiveInt, reach: NonNegativeInt = 5) -> sparse.csr_array:
    require_size(rows, rows, rows * min(rows, 2 * reach + 1))
    return _filled(rng, _band(rows, reach))


def uniform(
    rng: Generator, rows: PositiveInt, cols: PositiveInt | None = None, per_row: PositiveInt = 10
) -> sparse.csr_array:
    """Rows of about one length, with their entries anywhere."""
    require_size(rows, cols or rows, rows * per_row)
    return _scattered(rng, rng.poisson(per_row, rows), cols or rows)


def power_law(rng: Generator, rows: PositiveInt, exponent: Annotated[float, Field(gt=1)] = 2.0) -> sparse.csr_array:
    """Many short rows and a few very long ones, as in a graph of links."""
    require_size(rows, rows, rows)
    return _scattered(rng, np.minimum(rng.zipf(exponent, rows), rows), rows)


def blocks(rng: Generator, rows: PositiveInt, size: PositiveInt = 3, per_row: PositiveInt = 7) -> sparse.csr_array:
    """Dense square blocks near the diagonal, about `per_row` to a row, as from finite elements."""
    require_size(rows + size, rows + size, (rows + size) * size * per_row)
    nodes = -(-rows // size)
    origins = np.repeat(np.arange(nodes), per_row)
    neighbours = (origins + rng.normal(0, nodes**0.5, len(origins)).astype(np.int64)) % nodes
    graph = sparse.csr_array((np.ones(len(origins)), (origins, neighbours)), shape=(nodes, nodes))
    return _filled(rng, sparse.kron(graph, np.ones((size, size)), format="csr")[:rows, :rows])


GENERATORS = {"stencil": stencil, "banded": banded, "uniform": uniform, "power-law": power_law, "blocks": blocks}
