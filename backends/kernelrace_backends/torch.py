"""The `torch` backend: a peer, on an NVIDIA GPU if it finds one."""

from typing import Any

from numpy.typing import NDArray

from kernelrace_backends.libraries import Library


class Torch(Library):
    def __init__(self) -> None:
        super().__init__("torch", "torch")

    def probe(self) -> str:
        version = super().probe()
        import torch

        self._torch, self.threaded = torch, not torch.cuda.is_available()
        return f"{version}, {'CPU' if self.threaded else torch.cuda.get_device_name()}"

    def upload(self, array: NDArray[Any]) -> Any:
        return self._torch.tensor(array, device="cpu" if self.threaded else "cuda")

    def download(self, value: Any) -> Any:
        return super().download(value.cpu().numpy() if self._torch.is_tensor(value) else value)

    def wait(self, result: Any) -> None:
        if not self.threaded:
            self._torch.cuda.synchronize()
