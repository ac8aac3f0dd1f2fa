"""The CPU's read bandwidth and arithmetic peaks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernelrace.backend import ROOF_BYTES, Probes
from kernelrace_backends.numba import simd
from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.threads import in_threads

_READ = 4 * simd.lanes(np.float64)
_STEPS = 1 << 22
_DOUBLES, _SINGLES = 4 * simd.lanes(np.float64), 4 * simd.lanes(np.float32)


@leaf
def _read(values: Any, out: Any) -> None:
    """From four places at once, which keeps more of the prefetchers busy."""
    total, quarter = simd.splat(0.0, _READ), len(values) // 4
    for at in range(0, quarter - _READ + 1, _READ):
        for part in range(4):
            total = total + simd.load(values, part * quarter + at, _READ)
    simd.store(out, 0, total)


@inline
def _multiply_add(a: Any, b: Any, c: Any, factor: Any) -> Any:
    """Twelve registers' chains hide the latency of two or three fused multiply-adds a cycle."""
    for _ in range(_STEPS):
        a, b, c = simd.fma(a, factor, factor), simd.fma(b, factor, factor), simd.fma(c, factor, factor)
    return a + b + c


@leaf
def _doubles(x: Any) -> None:
    a, b, c = simd.load(x, 0, _DOUBLES), simd.load(x, 1, _DOUBLES), simd.load(x, 2, _DOUBLES)
    simd.store(x, 0, _multiply_add(a, b, c, simd.splat(x[-1], _DOUBLES)))


@leaf
def _singles(x: Any) -> None:
    a, b, c = simd.load(x, 0, _SINGLES), simd.load(x, 1, _SINGLES), simd.load(x, 2, _SINGLES)
    simd.store(x, 0, _multiply_add(a, b, c, simd.splat(x[-1], _SINGLES)))


def probes(threads: int) -> Probes:
    parts = np.array_split(np.ones(ROOF_BYTES // 8), threads)

    def arithmetic(kernel: Callable[[Any], None], width: int, dtype: Any) -> tuple[float, Callable[[], Any]]:
        starts = [np.full(width + 3, 0.5, dtype) for _ in range(threads)]
        return 2.0 * 3 * width * _STEPS * threads, lambda: in_threads(kernel, starts, threads)

    return {
        "bandwidth": (ROOF_BYTES, lambda: in_threads(lambda part: _read(part, np.empty(_READ)), parts, threads)),
        "float64": arithmetic(_doubles, _DOUBLES, np.float64),
        "float32": arithmetic(_singles, _SINGLES, np.float32),
    }
