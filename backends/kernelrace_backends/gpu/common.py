"""What CUDA and OpenCL share: the source that they compile, and how a kernel is launched."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelrace import Unavailable
from kernelrace.answers import parts
from kernelrace.backend import CLEARING_BYTES
from kernelrace_backends.hosts import Host

GROUP = 128  # threads in a group, unless a launch says otherwise. Kernels see it as GROUP
_C_TYPES = {
    "float64": "double",
    "float32": "float",
    "int64": "i64",
    "int32": "int",
    "uint32": "u32",
    "uint8": "u8",
}
_PROBE = "KERNEL count(GLOBAL int *out, i64 size) { if (GLOBAL_ID < size) out[GLOBAL_ID] = GLOBAL_ID + 1; }"

OVERWRITE = "KERNEL overwrite(GLOBAL u64 *ballast) { ballast[GLOBAL_ID] += 1; }"

# Takes the number of groups, the threads in each, and the arguments.
Launch = Callable[[int, int, list[Any]], None]


def full_source(source: str, defines: Mapping[str, Any]) -> str:
    """The prelude, the defines and the source. A NumPy type stands for its C type: `real=np.float32`."""
    lines = [Path(__file__).with_name("prelude.cl").read_text(encoding="utf-8")]
    for name, value in {"GROUP": GROUP, **defines}.items():
        if isinstance(value, np.dtype | type):
            lines.append(f"typedef {_C_TYPES[np.dtype(value).name]} {name};")
        else:
            lines.append(f"#define {name} {int(value) if isinstance(value, bool) else value}")
    return "\n".join([*lines, "#line 1", source])


class Program:
    """Compiled kernels: `program.name(items, *arguments, group=GROUP)` runs at least `items` threads.

    A Python int is passed as `i64` and a float as `double`. For any other type, pass a NumPy scalar.
    """

    def __init__(self, find: Callable[[str], Launch], group: int) -> None:
        self._find, self._group = find, group

    def __getattr__(self, name: str) -> Callable[..., None]:
        kernel = functools.partial(_launch, self._find(name), group=self._group)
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

    also_runs = ("gpu",)
    has_devices = True
    copies = 0
    array_type: type  # of a buffer on the device

    def build(self, source: str) -> Callable[[str], Launch]:
        """Compile a whole source, and return what finds its kernels by name."""
        raise NotImplementedError

    def compile(self, source: str, defines: Mapping[str, Any]) -> Program:
        return Program(self.build(full_source(source, defines)), defines.get("GROUP", GROUP))

    def upload(self, array: NDArray[Any]) -> Any:
        on_device = self.empty(array.shape, array.dtype)
        self.copies += 1
        if array.size:
            on_device.set(np.asarray(array, order="C"))  # kernels know nothing of strides
        return on_device

    def download(self, value: Any) -> Any:
        self.copies += 1
        return value.get() if hasattr(value, "get") else super().download(value)

    def on_device(self, result: Any) -> bool:
        """Whether all of a result is still on the device. Nothing at all is what a call in place returns."""
        named = parts(result)
        return all(map(self.on_device, named.values())) if named else isinstance(result, self.array_type | None)

    @functools.cached_property
    def _ballast(self) -> tuple[Any, Any]:
        return self.compile(OVERWRITE, {}).overwrite, self.empty((CLEARING_BYTES // 8,), np.int64)

    def clear_caches(self) -> None:
        overwrite, ballast = self._ballast
        overwrite(ballast.size, ballast)

    def run_test_kernel(self) -> None:
        """A runtime may list a device that it then cannot compile for."""
        out = self.upload(np.zeros(3, np.int32))
        self.compile(_PROBE, {}).count(3, out, 3)
        if self.download(out).tolist() != [1, 2, 3]:
            raise Unavailable("a test kernel gave the wrong answer")
