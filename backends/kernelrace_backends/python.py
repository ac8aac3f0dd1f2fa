"""The `python` backend."""

import platform
from typing import Any

from numpy.typing import NDArray

from kernelrace import Backend


class Python(Backend):
    """Plain Python on one thread. Arrays are uploaded as lists, so no NumPy runs in the timed call."""

    pace = 8e6

    def probe(self) -> str:
        return f"{platform.python_implementation()} {platform.python_version()}"

    def upload(self, array: NDArray[Any]) -> Any:
        return array.tolist()
