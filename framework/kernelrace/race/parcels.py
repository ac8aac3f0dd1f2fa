"""Sending objects to workers, with classes and functions from scripts and notebooks going by value."""

import io
import marshal
import pickle
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle drops the name of a function's file, which error messages and Numba's cache need."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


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
