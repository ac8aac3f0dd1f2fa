"""A device's read bandwidth and arithmetic peaks."""

import contextlib
import functools

import numpy as np

from kernelrace import Backend, Unsupported
from kernelrace.backend import ROOF_BYTES, Probes

SOURCE = """
KERNEL stream(GLOBAL const u64 *values, GLOBAL u64 *out) {
    u64 total = 0;
#pragma unroll
    for (int n = 0; n < READS; n++) total += values[n * GLOBAL_SIZE + GLOBAL_ID];
    if (total == 0) out[0] = 0;  // never, but the compiler cannot know
}

#define EIGHT(each) each(a) each(b) each(c) each(d) each(e) each(f) each(g) each(h)
#define START(chain) real chain = start += 1;
#define STEP(chain) chain = fma(chain, factor, factor);
KERNEL multiply_add(real factor, GLOBAL real *out) {
    real start = LOCAL_ID;
    EIGHT(START)
    for (int n = 0; n < STEPS; n++) { EIGHT(STEP) }
    out[GLOBAL_ID] = a + b + c + d + e + f + g + h;
}
"""
DEFINES = {"READS": 4, "STEPS": 512}
_ITEMS = 1 << 20


def probes(backend: Backend) -> Probes:
    found: Probes = {}
    for real in (np.float64, np.float32):
        with contextlib.suppress(Unsupported):
            program = backend.compile(SOURCE, DEFINES | {"real": real})
            call = functools.partial(program.multiply_add, _ITEMS, real(0.5), backend.empty((_ITEMS,), real))
            found[real.__name__] = 2.0 * 8 * DEFINES["STEPS"] * _ITEMS, call
    values = backend.upload(np.ones(ROOF_BYTES // 8, np.uint64))
    read = functools.partial(program.stream, values.size // DEFINES["READS"], values, backend.empty((1,), np.uint64))
    return found | {"bandwidth": (ROOF_BYTES, read)}
