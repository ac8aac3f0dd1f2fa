"""Sending objects to workers, with classes and functions from scripts and notebooks going by value."""

import functools
import io
import marshal
import pickle
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from kernelrace.errors import is_users


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle drops the name of a function's file, which error messages and Numba's cache need."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        module = sys.modules.get(value.__module__) if isinstance(value, type | FunctionType) else None
        if module and not _reaches_workers(module):
            cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@functools.cache
def _reaches_workers(module: ModuleType) -> bool:
    """Not if it was loaded from off the path, as a test file may be, or starts a race as it is imported."""
    file = getattr(module, "__file__", None)
    if not file or module.__name__ == "__main__" or not is_users(file):
        return True
    parent = sys.modules.get(module.__name__.rpartition(".")[0])
    specs = (finder.find_spec(module.__name__, getattr(parent, "__path__", None)) for finder in sys.meta_path)
    found = next(filter(None, specs), None)
    top = module.__name__.partition(".")[0]
    rooted = any(finder.find_spec(top, None) for finder in sys.meta_path)
    return bool(rooted and found and found.origin == file and not getattr(module.__spec__, "_initializing", False))


def pack(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


def store(value: Any, file: Path) -> None:
    with file.open("wb") as stream:
        _Pickler(stream).dump(value)


def fetch(file: Path) -> Any:
    with file.open("rb") as stream:
        return pickle.load(stream)
