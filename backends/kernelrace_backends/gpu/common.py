"""What CUDA and OpenCL share: how a kernel is compiled and launched."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace import CompileError, Unavailable
from kernelrace.answers import leaves
from kernelrace.backend import CLEARING_BYTES, Probes
from kernelrace.errors import unknown
from kernelrace_backends.gpu import roofs
from kernelrace_backends.gpu.sources import GROUP, Source
from kernelrace_backends.hosts import Host

_PROBE = "KERNEL count(GLOBAL int *out, i64 size) { if (GLOBAL_ID < size) out[GLOBAL_ID] = GLOBAL_ID + 1; }"

OVERWRITE = "KERNEL overwrite(GLOBAL u64 *ballast) { ballast[GLOBAL_ID] += 1; }"

# Takes the number of groups, the threads in each, and the arguments.
Launch = Callable[[int, int, list[Any]], None]


class Program:
    """Compiled kernels: `program.name(items, *arguments, group=GROUP)` runs at least `items` threads.

    A Python int is passed as `i64` and a float as `double`. For any other type, pass a NumPy scalar.
    """

    def __init__(self, find: Callable[[str], Launch], group: int, source: str) -> None:
        self._find, self._group, self._source = find, group, source

    def __getattr__(self, name: str) -> Callable[..., None]:
        try:
            kernel = functools.partial(_launch, self._find(name), group=self._group)
        except Exception as error:  # each runtime has its own
            known = re.findall(r"KERNEL\s+(\w+)", self._source)
            if name in known:
                raise
            raise AttributeError(str(unknown("kernel", name, known))) from error
        setattr(self, name, kernel)
        return kernel


def _launch(launch: Launch, items: int, *arguments: Any, group: int) -> None:
    if items > 0:
        launch(-(-int(items) // group), group, [_typed(argument) for argument in arguments])


def _typed(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        raise TypeError("a kernel was given a host array: pass it through device.upload first")
    if isinstance(argument, int):
        return np.int64(argument)
    return np.float64(argument) if isinstance(argument, float) else argument


class Gpu(Host):
    """A backend that compiles kernel source."""

    also_runs: Sequence[str] = ("gpu",)
    has_devices = True
    copies = 0
    tensor_cores = False  # whether kernels can use `mma.sync` on float16
    array_type: type  # of a buffer on the device

    def __init__(self) -> None:
        self._programs: dict[str, Program] = {}

    def build(self, source: str) -> Callable[[str], Launch]:
        """Compile a whole source, and return what finds its kernels by name. Raises CompileError with the log."""
        raise NotImplementedError

    def compile(self, source: str | Path, defines: Mapping[str, Any]) -> Program:
        located = Source.of(source)
        whole = located.full(defines)
        if whole not in self._programs:
            try:
                find = self.build(whole)
            except CompileError as error:
                raise CompileError(f"the kernel does not compile: {located.first_error(str(error))}") from None
            self._programs[whole] = Program(find, defines.get("GROUP", GROUP), located.text)
        return self._programs[whole]

    def upload(self, array: NDArray[Any]) -> Any:
        on_device = self.empty(array.shape, array.dtype)
        self.copies += 1
        if array.size:
            self.copy_in(np.asarray(array, order="C"), on_device)  # kernels know nothing of strides
        return on_device

    def copy_in(self, array: NDArray[Any], on_device: Any) -> None:
        on_device.set(array)

    def copy_out(self, on_device: Any) -> NDArray[Any]:
        return on_device.get()

    def download(self, value: Any) -> Any:
        self.copies += 1
        return self.copy_out(value) if hasattr(value, "get") else super().download(value)

    def on_device(self, result: Any) -> bool:
        """Whether all of a result is still on the device. Nothing at all is what a call in place returns."""
        return all(isinstance(leaf, self.array_type | None) for leaf in leaves(result))

    @functools.cached_property
    def _ballast(self) -> tuple[Any, Any]:
        return self.compile(OVERWRITE, {}).overwrite, self.empty((CLEARING_BYTES // 8,), np.int64)

    def clear_caches(self) -> None:
        overwrite, ballast = self._ballast
        overwrite(ballast.size, ballast)

    def roof_probes(self) -> Probes:
        return roofs.probes(self)

    def run_test_kernel(self) -> None:
        """A runtime may list a device that it then cannot compile for."""
        out = self.upload(np.zeros(3, np.int32))
        self.compile(_PROBE, {}).count(3, out, 3)
        if self.download(out).tolist() != [1, 2, 3]:
            raise Unavailable("a test kernel gave the wrong answer")
