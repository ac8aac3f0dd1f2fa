"""The `cuda` backend."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from kernelrace import Unavailable, Unsupported
from kernelrace_backends.gpu.common import Gpu, Launch


class Cuda(Gpu):
    """An NVIDIA GPU, through CuPy."""

    def probe(self) -> str:
        try:
            import cupy
        except ImportError as error:
            raise Unavailable(
                f"CuPy cannot be imported ({error}). With an NVIDIA GPU, install the extra cuda12 or cuda13"
            ) from error
        self._cupy, runtime = cupy, cupy.cuda.runtime
        try:
            name = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
        except runtime.CUDARuntimeError as error:
            raise Unavailable(f"no NVIDIA GPU with a fitting driver was found ({error})") from error
        try:
            self.run_test_kernel()
        except Exception as error:
            raise Unavailable(f"{name} cannot run a test kernel: {error}") from error
        major, minor = divmod(runtime.runtimeGetVersion() // 10, 100)
        return f"{name}, CUDA {major}.{minor}, CuPy {cupy.__version__}"

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        try:
            return self._cupy.empty(shape, dtype)
        except self._cupy.cuda.memory.OutOfMemoryError as error:
            raise Unsupported(f"the GPU has too little memory: {error}") from error

    def wait(self, result: Any) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()

    def build(self, source: str) -> Callable[[str], Launch]:
        module = self._cupy.RawModule(code=source)
        module.compile()  # now, and not inside the first call

        def find(name: str) -> Launch:
            kernel = module.get_function(name)
            return lambda groups, group, arguments: kernel((groups,), (group,), tuple(arguments))

        return find
