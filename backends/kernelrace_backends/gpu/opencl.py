"""The `opencl` backend."""

import importlib.metadata
import math
import os
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kernelrace import Unavailable, Unsupported
from kernelrace_backends.gpu.common import Gpu, Launch

_HOW_TO_GET = "Install your GPU's OpenCL driver, or for the CPU the extra opencl-cpu or PoCL"
# What Intel's runtime and PoCL, old and new, read as they start. Neither holds a sub-device to its size.
_THREAD_VARIABLES = ("DPCPP_CPU_NUM_CUS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")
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


class OpenCL(Gpu):
    """A GPU if there is one, else a CPU, on any installed OpenCL runtime."""

    threaded = True

    def probe(self) -> str:
        _offer_intel_runtime()
        try:
            import pyopencl.array
        except ImportError as error:
            raise Unavailable(f"{error}. Get it with: pip install pyopencl") from error
        self._cl = pyopencl
        problems = []
        for device in self._devices():
            runtime = f"{device.name.strip()}, {device.platform.name} {device.driver_version}"
            try:
                self._context = pyopencl.Context([device])  # on Intel's runtime a queue does not keep it alive
                self._queue = pyopencl.CommandQueue(self._context)
                self._largest_buffer = device.max_mem_alloc_size
                self.run_test_kernel()
            except (pyopencl.Error, Unavailable) as error:
                problems.append(f"{runtime} cannot run a test kernel: {error}")
                continue
            self.threaded = not device.type & pyopencl.device_type.GPU
            self.pace = _CPU_PACE if self.threaded else None
            return runtime
        raise Unavailable(f"{'; '.join(problems) or 'no OpenCL device was found'}. {_HOW_TO_GET}")

    def _devices(self) -> list[Any]:
        """GPUs first. PYOPENCL_CTX, where it is set, chooses instead."""
        cl = self._cl
        try:
            if "PYOPENCL_CTX" in os.environ:
                return cl.choose_devices(interactive=False)
            devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        except cl.Error as error:
            raise Unavailable(f"no OpenCL runtime was found ({error}). {_HOW_TO_GET}") from error
        return sorted(devices, key=lambda device: not device.type & cl.device_type.GPU)

    def environment(self, threads: int) -> dict[str, str]:
        return super().environment(threads) | dict.fromkeys(_THREAD_VARIABLES, str(threads))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > self._largest_buffer:
            limit = self._largest_buffer / 1e9
            raise Unsupported(f"it needs a buffer of {size / 1e9:.2f} GB, and the device allows {limit:.2f} GB")
        return self._cl.array.Array(self._queue, shape, dtype)

    def wait(self, result: Any) -> None:
        self._queue.finish()

    def build(self, source: str) -> Callable[[str], Launch]:
        cl, queue = self._cl, self._queue
        if not queue.device.double_fp_config and re.search(r"\bdouble\b", re.sub("//.*", "", source)):
            raise Unsupported("the device has no float64 arithmetic")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # some runtimes report every success
            program = cl.Program(self._context, source).build()

        def find(name: str) -> Launch:
            kernel = cl.Kernel(program, name)

            def launch(groups: int, group: int, arguments: list[Any]) -> None:
                # An empty array has no buffer, and is passed as a null pointer.
                buffers = (a.data if isinstance(a, cl.array.Array) else a for a in arguments)
                kernel(queue, (groups * group,), (group,), *buffers)

            return launch

        return find
