"""The contract of a backend: a place to run, which knows no workload."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernelrace import plugins
from kernelrace.errors import Unsupported

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Backend:
    """Only `probe` has to be written. The defaults suit code that works on NumPy arrays and then returns."""

    name: str = ""  # set from the entry point
    also_runs: Sequence[str] = ()  # targets whose variants it runs where it has none of its own
    threaded: bool = False  # whether the number of threads makes a difference; `probe` may set it
    # Steps of `Workload.operations` per second and thread, for skipping hopeless cells. None never skips.
    pace: float | None = None
    threads: int = 1

    def probe(self) -> str:
        """Describe the device and its runtime, having run something on it, or raise `Unavailable`."""
        raise NotImplementedError

    def environment(self, threads: int) -> dict[str, str]:
        """Environment variables for a worker process that may use this many threads."""
        return dict.fromkeys(_THREAD_VARIABLES, str(threads))

    def limit_threads(self) -> AbstractContextManager[Any]:
        """Holds this process to `self.threads` while it is entered, and then leaves it as found."""
        return nullcontext()

    def upload(self, array: NDArray[Any]) -> Any:
        return array

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return self.upload(np.empty(shape, dtype))

    def download(self, value: Any) -> Any:
        """An array or a scalar, on the host."""
        return value if np.isscalar(value) else np.asarray(value)

    def wait(self, result: Any) -> None:
        """Return once the work behind `result`, and all work before it, is done."""

    def compile(self, source: str, defines: Mapping[str, Any]) -> Any:
        raise Unsupported(f"the {self.name} backend does not compile kernel source")

    def watch_compiler(self, record: Callable[[float], None]) -> AbstractContextManager[Any]:
        """Passes `record` the seconds of any compiling that happens by itself, as a JIT's does."""
        return nullcontext()

    def time(self, call: Callable[[], Any], number: int) -> tuple[float, Any]:
        """The seconds that `number` calls take, unfinished work included, and the last result."""
        wait, result = self.wait, None
        start = time.perf_counter()
        for _ in range(number):
            result = call()
            wait(result)
        return time.perf_counter() - start, result

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.name, *self.also_runs)

    def with_threads(self, threads: int) -> Self:
        bound = copy.copy(self)
        bound.threads = threads
        return bound


def load_backend(name: str) -> Backend:
    """A backend of its own for the caller, not yet probed. An entry point names a class or an instance."""
    plugin = plugins.load("backend", name)
    backend = plugin() if isinstance(plugin, type) else copy.copy(plugin)
    backend.name = name
    return backend
