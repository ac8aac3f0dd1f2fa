"""Backends whose implementations are calls into a library."""

import ctypes
import functools
import importlib.metadata
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from threadpoolctl import ThreadpoolController

from kernelrace import Unavailable
from kernelrace.machine import usable_cores
from kernelrace_backends.hosts import Host

_BLAS_KERNELS = {"SkylakeX": {"SkylakeX", "Cooperlake", "SapphireRapids"}, "Haswell": {"Haswell", "Zen"}}


class Library(Host):
    threaded = True

    def __init__(self, module: str, package: str, peer: bool = True) -> None:
        self.module, self.package, self.peer = module, package, peer
        self.__doc__ = f"A call into {package}, as a row to compare with."

    def load(self) -> None:
        importlib.import_module(self.module)

    def probe(self) -> str:
        try:
            self.load()
            return f"{self.package} {importlib.metadata.version(self.package)}"
        except (ImportError, OSError) as error:
            raise Unavailable(f"{error}. Get it with: pip install {self.package}") from error

    @functools.cached_property
    def _pools(self) -> ThreadpoolController | None:
        """Found once, because looking for them takes a millisecond."""
        return ThreadpoolController() if self.threads < usable_cores() else None

    def bound(self) -> AbstractContextManager[Any]:
        return self._pools.limit(limits=self.threads) if self._pools else nullcontext()


class Mkl(Library):
    """Its wheel holds shared libraries, and no Python module."""

    @functools.cached_property
    def library(self) -> ctypes.CDLL:
        files = importlib.metadata.files(self.package) or []
        return ctypes.CDLL(str(next(file.locate() for file in files if self.module in file.name)))

    def load(self) -> None:
        self.library.MKL_Get_Max_Threads()


class Faiss(Library):
    """Its wheel's old OpenBLAS takes a newer CPU for an ancient one, so it is told what NumPy's has found."""

    def load(self) -> None:
        found = {pool.get("architecture") for pool in ThreadpoolController().info()}
        best = next((name for name, alike in _BLAS_KERNELS.items() if found & alike), None)
        if not best or "OPENBLAS_CORETYPE" in os.environ:
            return super().load()
        os.environ["OPENBLAS_CORETYPE"] = best
        try:
            return super().load()
        finally:
            del os.environ["OPENBLAS_CORETYPE"]


# Users write their own variants on these three, so a mismatch there is a failure.
NUMPY = Library("numpy", "numpy", peer=False)
SCIPY = Library("scipy", "scipy", peer=False)
SKLEARN = Library("sklearn", "scikit-learn", peer=False)
DTAIDISTANCE = Library("dtaidistance.dtw_cc_omp", "dtaidistance")
WILDBOAR = Library("wildboar.distance", "wildboar")
HYPERSCAN = Library("hyperscan", "hyperscan")
AHOCORASICK_RS = Library("ahocorasick_rs", "ahocorasick-rs")
MKL = Mkl("mkl_rt.", "mkl")
FAISS = Faiss("faiss", "faiss-cpu")
