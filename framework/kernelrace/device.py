"""What an implementation sees of its backend."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kernelrace.answers import map_leaves
from kernelrace.backend import Backend

Shape = int | tuple[int, ...]


class Device:
    """Moves data, compiles kernels and takes notes for one cell or job."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.threads = backend.threads  # an upper limit, which the backend enforces
        self.notes: dict[str, Any] = {}

    def upload(self, value: Any) -> Any:
        """An array, or a tuple or record of them, on the device. Anything else passes unchanged."""
        return self._upload(value) if isinstance(value, np.ndarray) else map_leaves(self._upload, value)

    def _upload(self, value: Any) -> Any:
        return self.backend.upload(value) if isinstance(value, np.ndarray) else value

    def download(self, value: Any) -> Any:
        self.backend.wait(value)
        if isinstance(value, np.ndarray):
            return value
        return map_leaves(self.backend.download, value)

    def empty(self, shape: Shape, dtype: DTypeLike = np.float64) -> Any:
        """A new buffer. It is filled with poison while the cell is being verified."""
        return self.backend.empty(shape if isinstance(shape, tuple) else (int(shape),), dtype)

    def compile(self, source: str | Path, **defines: Any) -> Any:
        """A program whose attributes launch its kernels: `program.name(items, *arguments, group=...)`."""
        text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
        return self.backend.compile(text, defines)

    def note(self, **figures: Any) -> None:
        """Record figures, such as padding, as columns of this cell's row."""
        self.notes.update(figures)


class CheckingDevice(Device):
    """The device of a cell. While `checking`, it poisons new buffers and times copies and compiling."""

    def __init__(self, backend: Backend, on_upload: Callable[[Any, Any], None]) -> None:
        super().__init__(backend)
        self.checking = True
        self.spent: defaultdict[str, float] = defaultdict(float)
        self._on_upload = on_upload

    def charge(self, account: str, seconds: float) -> None:
        self.spent[account] += seconds

    @contextmanager
    def _clock(self, account: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.charge(account, time.perf_counter() - start)

    def _upload(self, value: Any) -> Any:
        if not (self.checking and isinstance(value, np.ndarray)):
            return super()._upload(value)
        with self._clock("upload"):
            uploaded = self.backend.upload(value)
            self.backend.wait(uploaded)
        self._on_upload(value, uploaded)
        return uploaded

    def empty(self, shape: Shape, dtype: DTypeLike = np.float64) -> Any:
        if not self.checking:
            return super().empty(shape, dtype)
        with self._clock("poison"):
            poison = np.empty(shape, dtype)
            poison.fill(np.nan if poison.dtype.kind in "fc" else _odd_integer(poison.dtype))
            return self.backend.upload(poison)

    def compile(self, source: str | Path, **defines: Any) -> Any:
        with self._clock("compile"):
            return super().compile(source, **defines)


def _odd_integer(dtype: np.dtype[Any]) -> Any:
    """Unlike 0 and -1, it is nobody's right answer."""
    return np.frombuffer(b"\x5b" * dtype.itemsize, dtype)[0]
