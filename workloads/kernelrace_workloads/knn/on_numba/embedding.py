"""Points as rows of 32-bit words, whose distances are lower bounds on the true ones.

    FLOATS      a float32 for each dimension
    INTEGERS    each value rounded to a byte or two, as the CPU multiplies fastest
    PROJECTED   the same, after a projection onto the directions in which the data vary most

Rounding moves each point by a distance that is measured: its `slack`. By the triangle inequality, two embedded points
are no further apart than `scale` times their true distance and both slacks.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, uintp
from threadpoolctl import threadpool_limits

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, jit, summing
from kernelrace_backends.numba.simd import splat, store
from kernelrace_workloads.arrays import Floats
from kernelrace_workloads.knn import frame as frames
from kernelrace_workloads.knn.frame import FLOAT_LIMIT, Frame
from kernelrace_workloads.knn.on_numba.tile import PANEL, TILE, scores
from kernelrace_workloads.knn.workload import COSINE, EUCLIDEAN, MANHATTAN

FLOATS, INTEGERS, PROJECTED = range(3)
COMPONENTS = 192
MOST_INTEGER_DIMS = 16_384  # past it, a sum of products of bytes could overflow
_COMPONENTS_SAMPLE = 1536  # rows
_LEAST_EXPLAINED = 0.7  # of the variance. With less, too many points would pass


class Rows(NamedTuple):
    words: Any  # [point, word], with rows of zeros to fill the last tile
    sizes: Floats  # half the squared length, or for manhattan the 1-norm
    sums: Floats  # of the values
    slacks: Floats


class Embedding(NamedTuple):
    frame: Frame
    integers: bool
    basis: Floats | None = None  # [panel, dimension, component], orthonormal
    inner: Frame | None = None  # of the projected points

    @property
    def scale(self) -> float:
        return self.frame.scale * (self.inner.scale if self.inner else 1)

    def __call__(self, points: Floats) -> Rows:
        if not self.integers:
            return _floats(self.frame, points)
        if self.basis is None or self.inner is None:
            return _integers(self.frame, points)
        placed = _floats(self.frame, points)
        rows = _integers(self.inner, _project(self.basis, placed.words)[: len(points)])
        # Each component is a float32 sum over a unit vector. The margin also covers the rounding of that vector.
        error = math.sqrt(COMPONENTS) * frames.margin(points.shape[1]) * np.sqrt(2 * placed.sizes) + frames.UNDERFLOW
        return rows._replace(slacks=rows.slacks + self.inner.scale * error)


def fit(train: Floats, metric: int, kind: int) -> Embedding | None:
    """None if a projection would lose too much."""
    if kind != PROJECTED:
        return Embedding(_integer_frame(train, metric) if kind else frames.fit(train, metric, 1, FLOAT_LIMIT), kind > 0)
    frame, chosen = frames.fit(train, metric, 1, 4), frames.sample(train, _COMPONENTS_SAMPLE)
    rows = _floats(frame, chosen).words[: len(chosen)]
    centre = rows.mean(axis=0)
    rows -= centre
    with threadpool_limits(1):  # BLAS's idle threads would spin against ours
        rng, (fitted, others) = np.random.default_rng(0), np.split(rows, [-len(rows) // 8])
        basis = fitted.T @ rng.standard_normal((len(fitted), COMPONENTS), np.float32)
        basis = np.linalg.qr(fitted.T @ (fitted @ np.linalg.qr(basis)[0]).astype(np.float64))[0]
        # A random turn gives the components one range, so that bytes serve them all.
        basis = (basis @ np.linalg.qr(rng.standard_normal((COMPONENTS, COMPONENTS)))[0]).astype(np.float32)
        projected = others @ basis
        if np.square(projected).sum() <= _LEAST_EXPLAINED * np.square(others).sum():
            return None
        inner = _integer_frame(projected + centre @ basis, EUCLIDEAN)
    return Embedding(frame, True, np.ascontiguousarray(basis.reshape(len(basis), -1, PANEL).swapaxes(0, 1)), inner)


def _integer_frame(points: Floats, metric: int) -> Frame:
    most = min(np.iinfo(simd.DOT_TYPE).max, math.isqrt(2**29 // points.shape[1]))  # so that scores fit 32 bits
    return frames.fit(points, metric, most, most)


@summing
def _gain(frame: Frame, points: Floats, row: int) -> float:
    squares = 0.0
    for i in range(points.shape[1] if frame.metric == COSINE else 0):
        squares += np.float64(points[row, i]) ** 2
    return 1 / math.sqrt(squares) if squares else 1.0


@inline
def _placed(frame: Frame, value: float, gain: float, i: int) -> float:
    placed = (value * gain - frame.centre[uintp(i)]) * frame.scale
    placed = placed if placed < frame.limit else frame.limit
    return placed if placed > -frame.limit else -frame.limit


@summing
def _place(frame: Frame, points: Floats, rows: Rows) -> None:
    for row in range(len(points)):
        gain, squares, absolute = _gain(frame, points, row), 0.0, 0.0
        for i in range(points.shape[1]):
            value = _placed(frame, points[row, i], gain, i)
            rows.words[row, i], squares, absolute = value, squares + value * value, absolute + abs(value)
        rows.sizes[row] = absolute if frame.metric == MANHATTAN else squares / 2


@summing
def _round(frame: Frame, points: Floats, out: Any, rows: Rows) -> None:
    for row in range(len(points)):
        gain, squares, total, lost = _gain(frame, points, row), 0.0, 0.0, 0.0
        for i in range(points.shape[1]):
            value = _placed(frame, points[row, i], gain, i)
            whole = np.rint(value)
            out[row, i] = int32(whole)
            squares, total, lost = squares + whole * whole, total + whole, lost + (value - whole) ** 2
        rows.sizes[row], rows.sums[row], rows.slacks[row] = squares / 2, total, math.sqrt(lost)


def _room(count: int, words: int, dtype: type) -> Rows:
    return Rows(np.zeros((-(-count // TILE) * TILE, words), dtype), *np.zeros((3, count)))


def _floats(frame: Frame, points: Floats) -> Rows:
    rows = _room(len(points), points.shape[1], np.float32)
    _place(frame, points, rows)
    return rows


def _integers(frame: Frame, points: Floats) -> Rows:
    rows = _room(len(points), -(-points.shape[1] * simd.DOT_TYPE.itemsize // 4), np.int32)
    _round(frame, points, rows.words.view(simd.DOT_TYPE), rows)
    return rows


@jit
def _project(basis: Floats, rows: Floats) -> Floats:
    out = np.empty((len(rows), COMPONENTS), np.float32)
    for panel in range(len(basis)):
        for first in range(0, len(rows), TILE):
            products = scores(basis[panel], splat(float32(0), PANEL), rows, first, False)
            for n in range(TILE):
                store(out, (first + n) * COMPONENTS + panel * PANEL, products[n])
    return out
