"""A workload's fields: what their annotations mean, and how a given value is checked."""

import functools
import operator
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from kernelrace.errors import InputError, Unsupported, first_complaint
from kernelrace.inputs import Input


class Mark(Enum):
    PER_CALL = "per call"
    MUTABLE = "mutable"
    REQUIRED = "required"


T = TypeVar("T")
# Reaches `run` as an uploaded argument, so that one set-up serves many values.
PerCall = Annotated[T, Mark.PER_CALL]
# The same, but `run` may write to it: each call gets a fresh copy, made outside the clock.
Mutable = Annotated[T, Mark.PER_CALL, Mark.MUTABLE]


@dataclass(frozen=True)
class Derived:
    compute: Callable[[Any], Any]


def derived(compute: Callable[[Any], Any]) -> Any:
    """A default that is computed from the fields declared above it: `derived(lambda case: ...)`."""
    return Derived(compute)


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    annotation: Any
    default: Any
    input: Input | None  # None for a parameter, which pydantic checks
    per_call: bool
    mutable: bool

    @classmethod
    def declared(cls, name: str, annotation: Any, default: Any) -> "Field":
        marks = _marks(annotation)
        source = next((mark for mark in marks if isinstance(mark, Input)), None)
        return cls(name, annotation, default, source, Mark.PER_CALL in marks, Mark.MUTABLE in marks)

    @property
    def required(self) -> bool:
        return self.default is Mark.REQUIRED

    def load(self, value: Any) -> Any:
        """The checked value. Every complaint is an InputError that names the field."""
        if value is None and self.default is None:
            return None
        try:
            if self.input is not None:
                return self.input.load(value, self.name)
            return _adapter(self).validate_python(_plain(value))
        except ValidationError as error:
            raise InputError(f"{self.name}: {first_complaint(error)}") from None
        except (ValueError, TypeError, OverflowError, MemoryError, Unsupported) as error:
            raise InputError(f"{self.name}: {error}") from error


def _plain(value: Any) -> Any:
    """NumPy's scalars and types, as the Python values that one would type for them."""
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, np.floating):
        return float(str(value))  # float32's 0.29 is 0.29, not 0.28999999
    return value.item() if isinstance(value, np.generic) else value


def _marks(annotation: Any) -> list[Any]:
    """The metadata of an annotation, looking inside unions."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return [*arguments[1:], *_marks(arguments[0])]
    if origin in (typing.Union, types.UnionType):
        return functools.reduce(operator.add, map(_marks, arguments))
    return []


@functools.cache
def _adapter(field: Field) -> TypeAdapter[Any]:
    return TypeAdapter(field.annotation, config=ConfigDict(arbitrary_types_allowed=True))
