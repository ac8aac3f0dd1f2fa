"""The contract of a backend: a place to run, which knows no workload."""

import copy
import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernelrace import plugins
from kernelrace.errors import InputError, Unavailable, Unsupported

CLEARING_BYTES = 1 << 28  # several times the last-level cache of a core, or of a GPU
ROOF_BYTES = 1 << 29  # read to measure bandwidth: more than any cache holds
Probes = dict[str, tuple[float, Callable[[], Any]]]
Timer = Callable[[Callable[[], Any], int], tuple[float, Any]]
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Sanitizer(NamedTuple):
    """A slower way to run a backend's workers, which catches faults that leave the answer right by luck."""

    name: str
    command: Sequence[str] = ()  # stands before the worker's own
    environment: Mapping[str, str] = {}
    finding: Callable[[str], str | None] = lambda output: None  # the fault that a worker's output tells of


class Backend:
    """Only `probe` has to be written. The defaults suit code that works on NumPy arrays and then returns."""

    name: str = ""  # set from the entry point
    also_runs: Sequence[str] = ()  # targets whose variants it runs where it has none of its own
    threaded: bool = False  # whether the number of threads makes a difference; `probe` may set it
    # Steps of `Workload.operations` per second and thread, for skipping hopeless cells. None never skips.
    pace: float | None = None
    peer: bool = False  # somebody else's library: its mismatch shows, and does not fail the run
    has_devices: bool = False  # whether `--device` applies
    # Variables that say where a compiler keeps its cache. Workers get folders that last for one race.
    cache_variables: Sequence[str] = ("NUMBA_CACHE_DIR",)
    threads: int = 1
    device: str | None = None

    def probe(self) -> str:
        """Describe the device and its runtime, having run something on it, or raise `Unavailable`."""
        raise NotImplementedError

    def environment(self, threads: int) -> dict[str, str]:
        """Environment variables for a worker process that may use this many threads."""
        return dict.fromkeys(_THREAD_VARIABLES, str(threads))

    def bound(self) -> AbstractContextManager[Any]:
        """Holds this process to `threads` and `device` while it is entered, and then leaves it as found."""
        return nullcontext()

    def memory(self) -> float:
        """The bytes on the device, if it has memory of its own. A larger case runs in batches."""
        return math.inf

    def upload(self, array: NDArray[Any]) -> Any:
        return array

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        return self.upload(np.empty(shape, dtype))

    def download(self, value: Any) -> Any:
        """An array or a scalar, on the host."""
        return value if np.isscalar(value) else np.asarray(value)

    def wait(self, result: Any) -> None:
        """Return once the work behind `result`, and all work before it, is done."""

    def compile(self, source: str | Path, defines: Mapping[str, Any]) -> Any:
        raise Unsupported(f"the {self.name} backend does not compile kernel source")

    def watch_compiler(self, record: Callable[[float, float], None]) -> AbstractContextManager[Any]:
        """Whenever a JIT has worked, tells `record` the seconds that it took, and those it would take cold."""
        return nullcontext()

    def timer(self) -> Timer:
        """For one cell: takes a call and a number, and gives the seconds for that many and the last result."""

        def timer(call: Callable[[], Any], number: int) -> tuple[float, Any]:
            wait, result = self.wait, None
            start = time.perf_counter()
            for _ in range(number):
                result = call()
                wait(result)
            return time.perf_counter() - start, result

        return timer

    def clear_caches(self) -> None:
        """Write over more memory than the caches hold, from every thread so as to reach their private ones."""
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(lambda part: np.add(part, 1, out=part), np.array_split(_ballast(), self.threads)))

    def roof_probes(self) -> Probes:
        """Calls that reach the peaks `bandwidth`, `float32` and `float64`, each with its bytes or operations.

        A backend that has none is taken to run on the host's CPU.
        """
        return {}

    def sanitizer(self) -> Sanitizer | None:
        """What `kernelrace check` also runs every variant under, if it is installed. Asked before any probe."""
        return None

    def devices(self) -> list[str]:
        """Once probed: the devices that `device` can choose among."""
        return []

    def chosen(self, devices: Sequence[str]) -> list[int]:
        """Which of these descriptions `device` names, by number or by part of one. All, if it is not set."""
        wanted = (self.device or "").casefold()
        by_number = wanted.isdigit() and int(wanted) < 100
        found = [n for n, text in enumerate(devices) if (n == int(wanted) if by_number else wanted in text.casefold())]
        if devices and not found:
            listed = "; ".join(f"{number}: {text}" for number, text in enumerate(devices))
            raise Unavailable(f"there is no device {self.device!r} among {listed}")
        return found

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.name, *self.also_runs)

    def with_threads(self, threads: int) -> Self:
        other = copy.copy(self)
        other.threads = threads
        return other


@functools.cache
def _ballast() -> NDArray[Any]:
    return np.zeros(CLEARING_BYTES // 8, np.int64)


def load_backend(name: str, device: str | None = None) -> Backend:
    """A backend of its own for the caller, not yet probed. An entry point names a class or an instance."""
    plugin = plugins.load("backend", name)
    with plugins.loading("backend", name):
        backend = plugin() if isinstance(plugin, type) else copy.copy(plugin)
    if not isinstance(backend, Backend):
        raise InputError(f"the backend {name!r} is not a kernelrace.Backend")
    backend.name, backend.device = name, device
    return backend
