"""The `python` backend."""

import platform
from typing import Any

from numpy.typing import NDArray

from kernelrace import require_memory
from kernelrace_backends.hosts import Host


class Python(Host):
    """Plain Python on one thread. Arrays are uploaded as lists, so no NumPy runs in the timed call."""

    pace = 1e7

    def probe(self) -> str:
        return f"{platform.python_implementation()} {platform.python_version()}"

    def upload(self, array: NDArray[Any]) -> Any:
        require_memory(40 * array.size, f"a list of {array.size:,} numbers")
        return array.tolist()
