"""The `numba` backend."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from kernelrace import Sanitizer, Unavailable
from kernelrace.backend import Probes
from kernelrace_backends.hosts import Host


class Numba(Host):
    """Python compiled for the CPU, with threads and vector instructions."""

    threaded = True
    empty: Any = staticmethod(np.empty)  # with no calls in between, which a product of a microsecond would notice

    def probe(self) -> str:
        try:
            import numba

            from kernelrace_backends.numba import probe, simd
        except ImportError as error:
            raise Unavailable(f"{error}. Get it with: pip install --upgrade numba") from error
        if probe.add_one(1) != 2:
            raise Unavailable("a test kernel gave the wrong answer")
        return f"Numba {numba.__version__}, {simd.CPU_NAME}, {8 * simd.REGISTER_BYTES}-bit vectors"

    def bound(self) -> AbstractContextManager[Any]:
        return _ThreadLimit(self.threads)

    def roof_probes(self) -> Probes:
        from kernelrace_backends.numba import roofs

        return roofs.probes(self.threads)

    def sanitizer(self) -> Sanitizer:
        return Sanitizer("bounds checks", environment={"NUMBA_BOUNDSCHECK": "1"})


class _ThreadLimit:
    """A class and not a generator, because it stands around every call of a job."""

    def __init__(self, threads: int) -> None:
        import numba

        self._numba, self._threads = numba, threads

    def __enter__(self) -> None:
        self._before = self._numba.get_num_threads()
        if self._before > self._threads:
            self._numba.set_num_threads(self._threads)

    def __exit__(self, *_: object) -> None:
        if self._before > self._threads:
            self._numba.set_num_threads(self._before)
