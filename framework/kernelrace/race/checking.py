"""The device that a cell gets."""

import contextlib
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kernelrace import fingerprints
from kernelrace.backend import Backend
from kernelrace.device import Device, Shape


class CheckingDevice(Device):
    """While `checking`, it poisons new buffers, counts their bytes, and times copies and compiling."""

    def __init__(self, backend: Backend, on_upload: Callable[[Any, Any], None], poison: bool) -> None:
        super().__init__(backend)
        self.checking = True
        self.spent: defaultdict[str, float] = defaultdict(float)
        self.jit_s = 0.0
        self.builds: dict[str, float] = {}
        self.peak_bytes = self._live_bytes = 0
        self._on_upload, self._poison = on_upload, poison

    def charge_jit(self, spent_s: float, cold_s: float) -> None:
        self.spent["compile"] += spent_s
        self.jit_s += cold_s

    @contextlib.contextmanager
    def _clock(self, account: str) -> Iterator[None]:
        self.backend.wait(None)  # or earlier kernels would be charged to this account
        start = time.perf_counter()
        yield
        self.spent[account] += time.perf_counter() - start

    def _count(self, size: int) -> None:
        self._live_bytes += size
        self.peak_bytes = max(self.peak_bytes, self._live_bytes)

    def _counted(self, buffer: Any) -> Any:
        if not isinstance(buffer, np.ndarray):
            with contextlib.suppress(AttributeError, TypeError):  # a list, say, which is host memory too
                weakref.finalize(buffer, self._count, -buffer.nbytes)
                self._count(buffer.nbytes)
        return buffer

    def _send(self, array: Any) -> Any:
        buffer = self.backend.upload(array)
        self.backend.wait(buffer)
        return self._counted(buffer)

    def _upload(self, value: Any) -> Any:
        if not (self.checking and isinstance(value, np.ndarray)):
            return super()._upload(value)
        with self._clock("upload"):
            uploaded = self._send(value)
        self._on_upload(value, uploaded)
        return uploaded

    def empty(self, shape: Shape, dtype: DTypeLike = np.float64) -> Any:
        if not self.checking:
            return super().empty(shape, dtype)
        if not self._poison:
            return self._counted(super().empty(shape, dtype))
        with self._clock("poison"):
            poison = np.empty(shape, dtype)
            odd_integer = np.frombuffer(b"\x5b" * poison.itemsize, dtype)[0]  # unlike 0 and -1, nobody's answer
            poison.fill(np.nan if poison.dtype.kind in "fc" else odd_integer)
            return self._send(poison)

    def compile(self, source: str | Path, **defines: Any) -> Any:
        before = self.spent["compile"]
        with self._clock("compile"):
            program = super().compile(source, **defines)
        key = fingerprints.of_value(repr((self.backend.name, source, defines)))
        self.builds.setdefault(key, self.spent["compile"] - before)
        return program
