"""The register tile: TILE rows against PANEL points, with every sum in a register."""

from typing import Any

import numpy as np

from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline
from kernelrace_backends.numba.simd import dot, load, splat

TILE = 6  # their scores take three quarters of the registers
PANEL = simd.lanes(np.float32) * simd.REGISTERS // 8


@inline
def _step(score: Any, points: Any, word: Any, manhattan: bool) -> Any:
    return score - abs(points - splat(word, PANEL)) if manhattan else dot(points, splat(word, PANEL), score)


@inline
def scores(panel: Any, bias: Any, rows: Any, first: int, manhattan: bool) -> Any:
    """`bias` plus the dot products, or less the 1-norms of the differences. `panel` is [word, point]."""
    s0 = s1 = s2 = s3 = s4 = s5 = bias
    row = np.uintp(first)
    for i in range(rows.shape[1]):
        points = load(panel, i * PANEL, PANEL)
        s0 = _step(s0, points, rows[row, i], manhattan)
        s1 = _step(s1, points, rows[row + np.uintp(1), i], manhattan)
        s2 = _step(s2, points, rows[row + np.uintp(2), i], manhattan)
        s3 = _step(s3, points, rows[row + np.uintp(3), i], manhattan)
        s4 = _step(s4, points, rows[row + np.uintp(4), i], manhattan)
        s5 = _step(s5, points, rows[row + np.uintp(5), i], manhattan)
    return s0, s1, s2, s3, s4, s5
