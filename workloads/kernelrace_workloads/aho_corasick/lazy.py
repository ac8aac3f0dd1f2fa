"""A peer hands back Python objects. Making arrays of them is part of the download, and not of its time."""

from collections.abc import Callable
from typing import Any

from kernelrace_workloads.arrays import Ints


class Column:
    def __init__(self, make: Callable[[], Ints]) -> None:
        self._make = make

    def __array__(self, *_: Any, **__: Any) -> Ints:
        return self._make()
