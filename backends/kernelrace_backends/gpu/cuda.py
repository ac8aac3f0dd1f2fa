"""The `cuda` backend."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numpy.typing import DTypeLike

from kernelrace import CompileError, Unavailable, Unsupported
from kernelrace.backend import Timer
from kernelrace_backends.gpu.clock import Clock
from kernelrace_backends.gpu.common import Gpu, Launch

STALL = "KERNEL stall(i64 cycles) { for (const i64 start = clock64(); clock64() - start < cycles;) {} }"
_CYCLES_A_SECOND = 2e9  # near enough for any GPU


class Cuda(Gpu):
    """An NVIDIA GPU, through CuPy."""

    cache_variables = (*Gpu.cache_variables, "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")

    def probe(self) -> str:
        try:
            import cupy
        except ImportError as error:
            raise Unavailable(
                f'{error}. With an NVIDIA GPU, get it with: pip install "cupy-cuda13x[ctk]" (or cupy-cuda12x)'
            ) from error
        self._cupy, self.array_type, runtime = cupy, cupy.ndarray, cupy.cuda.runtime
        try:
            names = self.devices()
            self._number = self.chosen(names)[0] if self.device else runtime.getDevice()
        except runtime.CUDARuntimeError as error:
            raise Unavailable(
                f"no NVIDIA GPU with a fitting driver was found ({error}). Install NVIDIA's driver"
            ) from error
        try:
            with self.bound():
                self.run_test_kernel()
        except Exception as error:
            raise Unavailable(f"{names[self._number]} cannot run a test kernel: {error}") from error
        self.tensor_cores = int(cupy.cuda.Device(self._number).compute_capability) >= 80
        driver, toolkit = _version(runtime.driverGetVersion()), _version(runtime.runtimeGetVersion())
        return f"{names[self._number]}, driver for CUDA {driver}, runtime {toolkit}, CuPy {cupy.__version__}"

    def devices(self) -> list[str]:
        runtime = self._cupy.cuda.runtime
        return [runtime.getDeviceProperties(n)["name"].decode() for n in range(runtime.getDeviceCount())]

    def bound(self) -> AbstractContextManager[Any]:
        return self._cupy.cuda.Device(self._number)

    def timer(self) -> Timer:
        self._stall = self.compile(STALL, {}).stall
        return Clock(self)

    def mark(self) -> Any:
        return self._cupy.cuda.get_current_stream().record()

    def has_passed(self, event: Any) -> bool:
        return event.done

    def seconds_between(self, start: Any, end: Any) -> float:
        return self._cupy.cuda.get_elapsed_time(start, end) / 1000

    def hold(self, seconds: float) -> Callable[[], None]:
        self._stall(1, int(seconds * _CYCLES_A_SECOND), group=1)
        return lambda: None

    def memory(self) -> float:
        return self._cupy.cuda.Device(self._number).mem_info[1]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        try:
            return self._cupy.empty(shape, dtype)
        except self._cupy.cuda.memory.OutOfMemoryError as error:
            raise Unsupported(f"the GPU has too little memory: {error}") from error

    def wait(self, result: Any) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()

    def build(self, source: str) -> Callable[[str], Launch]:
        module = self._cupy.RawModule(code=source)
        try:
            module.compile()  # now, and not inside the first call
        except self._cupy.cuda.compiler.CompileException as error:
            raise CompileError(str(error)) from error

        def find(name: str) -> Launch:
            kernel = module.get_function(name)
            return lambda groups, group, arguments: kernel((groups,), (group,), tuple(arguments))

        return find


class Cusparse(Cuda):
    """A call into cuSPARSE through CuPy, as a row to compare with."""

    also_runs = ()
    peer = True


def _version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"
