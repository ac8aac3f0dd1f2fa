"""Backends whose implementations are calls into a library."""

import functools
import importlib
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from threadpoolctl import ThreadpoolController

from kernelrace import Unavailable
from kernelrace.machine import usable_cores
from kernelrace_backends.hosts import Host


class Library(Host):
    threaded = True

    def __init__(self, module: str, package: str) -> None:
        self.module, self.package = module, package
        self.__doc__ = f"A call into {package}, as a row to compare with."

    def probe(self) -> str:
        try:
            return f"{self.package} {importlib.import_module(self.module).__version__}"
        except ImportError as error:
            raise Unavailable(f"{error}. Get it with: pip install {self.package}") from error

    @functools.cached_property
    def _pools(self) -> ThreadpoolController | None:
        """Found once, because looking for them takes a millisecond."""
        return ThreadpoolController() if self.threads < usable_cores() else None

    def bound(self) -> AbstractContextManager[Any]:
        return self._pools.limit(limits=self.threads) if self._pools else nullcontext()


NUMPY = Library("numpy", "numpy")
SCIPY = Library("scipy", "scipy")
SKLEARN = Library("sklearn", "scikit-learn")
