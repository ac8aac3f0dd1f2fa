"""What an implementation sees of its backend."""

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
        self.once = False  # the set-up will serve one call only, as in `solve`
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
        return self.backend.compile(source, defines)

    def note(self, **figures: Any) -> None:
        """Record figures, such as padding, as columns of this cell's row."""
        self.notes.update(figures)
