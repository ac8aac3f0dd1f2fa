"""Seeded inputs. A generator is a function of a NumPy generator and annotated keyword parameters."""

import inspect
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import ConfigDict, NonNegativeInt, PositiveInt, TypeAdapter, validate_call

from kernelrace.errors import InputError, unknown
from kernelrace.machine import require_memory

PREFIX = "gen:"
Generators = Mapping[str, Callable[..., Any]]
Float = Literal["float64", "float32"]


@dataclass(frozen=True)
class Generated:
    """An input that a named generator makes when the case is loaded."""

    name: str
    parameters: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str) -> "Generated":
        name, *settings = (part.strip() for part in text.removeprefix(PREFIX).split(","))
        pairs = [setting.partition("=") for setting in settings]
        if not all(equals for _, equals, _ in pairs):
            raise InputError(f"write a generator as gen:NAME,key=value, not {text!r}")
        return cls(name, {key.strip(): value.strip() for key, _, value in pairs})

    def __str__(self) -> str:
        return ",".join([PREFIX + self.name, *(f"{k}={v}" for k, v in self.parameters.items())])

    def seed(self, field: str) -> int:
        """Without one given, it comes from the field's name, so that two fields never get the same numbers."""
        return TypeAdapter(NonNegativeInt).validate_python(self.parameters.get("seed", zlib.crc32(field.encode())))

    def make(self, generators: Generators, field: str) -> Any:
        if self.name not in generators:
            raise unknown("generator", self.name, generators)
        function = generators[self.name]
        known = [*list(inspect.signature(function).parameters)[1:], "seed"]
        for key in self.parameters:
            if key not in known:
                raise unknown(f"parameter of {self.name}", key, known)
        parameters = {key: value for key, value in self.parameters.items() if key != "seed"}
        checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
        return checked(np.random.default_rng(self.seed(field)), **parameters)


def generated(name: str, /, **parameters: Any) -> Any:
    """A seeded input, as a field's default or its value: `generated("normal", rows=1000, cols=8)`."""
    return Generated(name, parameters)


def _shape(rows: int, cols: int | None) -> tuple[int, ...]:
    shape = (rows,) if cols is None else (rows, cols)
    require_memory(8 * math.prod(shape), f"an array of shape {shape}")
    return shape


def normal(
    rng: Generator, rows: PositiveInt, cols: PositiveInt | None = None, dtype: Float = "float64"
) -> NDArray[Any]:
    return rng.standard_normal(_shape(rows, cols)).astype(dtype, copy=False)


def uniform(
    rng: Generator,
    rows: PositiveInt,
    cols: PositiveInt | None = None,
    low: float = 0.0,
    high: float = 1.0,
    dtype: Float = "float64",
) -> NDArray[Any]:
    return rng.uniform(low, high, _shape(rows, cols)).astype(dtype, copy=False)


def integers(
    rng: Generator, rows: PositiveInt, cols: PositiveInt | None = None, low: int = 0, high: int = 256
) -> NDArray[Any]:
    return rng.integers(low, high, _shape(rows, cols))


ARRAYS: Generators = {"normal": normal, "uniform": uniform, "integers": integers}
