"""The `opencl` backend."""

import importlib.metadata
import math
import os
import re
import shutil
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernelrace import CompileError, Sanitizer, Unavailable, Unsupported
from kernelrace.backend import Timer
from kernelrace_backends.gpu.clock import Clock
from kernelrace_backends.gpu.common import Gpu, Launch

_HOW_TO_GET = (
    "Install your GPU's OpenCL driver, or for the CPU: pip install intel-opencl-rt intel-cmplr-lib-rt (or PoCL)"
)
# What Intel's runtime and PoCL, old and new, read as they start. Neither holds a sub-device to its size.
_THREAD_VARIABLES = ("DPCPP_CPU_NUM_CUS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")
_CACHE_VARIABLE = "KERNELRACE_OPENCL_CACHE"  # PyOpenCL has none of its own for the folder of its cache
_ROUND = 1 << 14  # elements
_CPU_PACE = 1e9  # kernels that are shaped for a GPU do no better than scalar code on a CPU


def _offer_intel_runtime() -> None:
    """Its wheel's .icd file names a path that does not exist. This variable adds to the system's runtimes."""
    try:
        files = importlib.metadata.files("intel-opencl-rt") or []
    except importlib.metadata.PackageNotFoundError:
        return
    wheel = [str(file.locate()) for file in files if file.name in ("libintelocl.so", "intelocl64.dll")]
    given = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys(filter(None, given + wheel)))


def _in_round_sizes(*arrays: Any) -> list[tuple[Any, ...]]:
    """Intel's CPU runtime copies twenty times more slowly if a size has no small factors."""
    bulk = arrays[0].size // _ROUND * _ROUND
    if bulk in (0, arrays[0].size):
        return [arrays]
    return [tuple(array.reshape(-1)[part] for array in arrays) for part in (slice(bulk), slice(bulk, None))]


def _oclgrind_finding(output: str) -> str | None:
    found = re.search(r"^(.+)\n\tKernel: +(\w+)\n", output, re.MULTILINE)
    if not found:
        return None
    fault = re.sub(r" at (\w+) memory address \w+", r" in \1 memory", found[1])
    lines = " and ".join(dict.fromkeys(re.findall(r"At (line \d+)", output[found.end() :])[:2]))
    return f"{fault}, in the kernel {found[2]}{lines and ' at '}{lines}"


class OpenCL(Gpu):
    """A GPU if there is one, else a CPU, on any installed OpenCL runtime."""

    threaded = True
    cache_variables = (*Gpu.cache_variables, "POCL_CACHE_DIR", _CACHE_VARIABLE)

    def probe(self) -> str:
        _offer_intel_runtime()
        try:
            import pyopencl.array
        except ImportError as error:
            raise Unavailable(f"{error}. Get it with: pip install pyopencl") from error
        self._cl, self.array_type = pyopencl, pyopencl.array.Array
        problems, devices, names = [], self._devices(), self.devices()
        for number in self.chosen(names):
            device = devices[number]
            try:
                self._context = pyopencl.Context([device])  # on Intel's runtime a queue does not keep it alive
                profiling = pyopencl.command_queue_properties.PROFILING_ENABLE
                self._queue = pyopencl.CommandQueue(self._context, properties=profiling)
                self._largest_buffer = device.max_mem_alloc_size
                self._programs = {}
                self.run_test_kernel()
            except (pyopencl.Error, CompileError, Unavailable) as error:
                problems.append(f"{names[number]} cannot run a test kernel: {error}")
                continue
            self.threaded = not device.type & pyopencl.device_type.GPU
            self.pace = _CPU_PACE if self.threaded else None
            return names[number]
        raise Unavailable(f"{'; '.join(problems) or 'no OpenCL device was found'}. {_HOW_TO_GET}")

    def _devices(self) -> list[Any]:
        """GPUs first. PYOPENCL_CTX, where it is set, narrows them down."""
        cl = self._cl
        try:
            if "PYOPENCL_CTX" in os.environ:
                return cl.choose_devices(interactive=False)
            devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        except cl.Error as error:
            raise Unavailable(f"no OpenCL runtime was found ({error}). {_HOW_TO_GET}") from error
        return sorted(devices, key=lambda device: not device.type & cl.device_type.GPU)

    def devices(self) -> list[str]:
        return [f"{d.name.strip()}, {d.platform.name}, driver {d.driver_version}" for d in self._devices()]

    def sanitizer(self) -> Sanitizer | None:
        """It simulates a device, and finds data races and stray accesses."""
        command = ("oclgrind", "--data-races", "--max-errors", "1")
        environment = {"PYOPENCL_NO_CACHE": "1", "PYOPENCL_CTX": "0"}
        return Sanitizer("Oclgrind", command, environment, _oclgrind_finding) if shutil.which(command[0]) else None

    def timer(self) -> Timer:
        return Clock(self)

    def mark(self) -> Any:
        marker = self._cl.enqueue_marker(self._queue)
        self._queue.flush()
        return marker

    def has_passed(self, event: Any) -> bool:
        return event.command_execution_status == self._cl.command_execution_status.COMPLETE

    def seconds_between(self, start: Any, end: Any) -> float:
        return (end.profile.end - start.profile.end) / 1e9

    def hold(self, seconds: float) -> Callable[[], None]:
        """The gate opens by itself in the end, or a call that waits for the device would wait for ever."""
        gate, released = self._cl.UserEvent(self._context), threading.Event()
        self._cl.enqueue_barrier(self._queue, wait_for=[gate])

        def keep() -> None:
            released.wait(seconds)
            gate.set_status(self._cl.command_execution_status.COMPLETE)

        threading.Thread(target=keep).start()
        return released.set

    def environment(self, threads: int) -> dict[str, str]:
        return super().environment(threads) | dict.fromkeys(_THREAD_VARIABLES, str(threads))

    def memory(self) -> float:
        """One input may fill a quarter of it, and so has to fit the largest buffer."""
        return min(self._queue.device.global_mem_size, 4 * self._largest_buffer)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > self._largest_buffer:
            limit = self._largest_buffer / 1e9
            raise Unsupported(f"it needs a buffer of {size / 1e9:.2f} GB, and the device allows {limit:.2f} GB")
        return self._cl.array.Array(self._queue, shape, dtype)

    def copy_in(self, array: NDArray[Any], on_device: Any) -> None:
        for host, device in _in_round_sizes(array, on_device):
            device.set(host)

    def copy_out(self, on_device: Any) -> NDArray[Any]:
        if on_device.size < _ROUND or not on_device.flags.c_contiguous:
            return on_device.get()
        array = np.empty(on_device.shape, on_device.dtype)
        for host, device in _in_round_sizes(array, on_device):
            device.get(ary=host)
        return array

    def wait(self, result: Any) -> None:
        self._queue.finish()

    def build(self, source: str) -> Callable[[str], Launch]:
        cl, queue = self._cl, self._queue
        if not queue.device.double_fp_config and re.search(r"\bdouble\b", re.sub("//.*", "", source)):
            raise Unsupported("the device has no float64 arithmetic")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # some runtimes report every success
            try:
                program = cl.Program(self._context, source).build(cache_dir=os.environ.get(_CACHE_VARIABLE))
            except cl.RuntimeError as error:
                raise CompileError(str(error)) from error

        def find(name: str) -> Launch:
            kernel = cl.Kernel(program, name)

            def launch(groups: int, group: int, arguments: list[Any]) -> None:
                # An empty array has no buffer, and is passed as a null pointer.
                buffers = (a.data if isinstance(a, cl.array.Array) else a for a in arguments)
                kernel(queue, (groups * group,), (group,), *buffers)

            return launch

        return find
