"""An answer is an array, a scalar, or a tuple or record of answers."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np


class Record(SimpleNamespace):
    """An answer with named parts: `Record(index=..., distance=...)`."""


def parts(answer: Any) -> dict[str, Any] | None:
    """The parts of a record or tuple by name or position; None for an array or a scalar."""
    if isinstance(answer, SimpleNamespace):
        return vars(answer)
    if isinstance(answer, tuple):
        names = getattr(answer, "_fields", range(len(answer)))
        return {str(name): part for name, part in zip(names, answer, strict=True)}
    if isinstance(answer, Mapping):
        return {str(name): part for name, part in answer.items()}
    if dataclasses.is_dataclass(answer):
        return {field.name: getattr(answer, field.name) for field in dataclasses.fields(answer)}
    return None


def map_leaves(function: Callable[[Any], Any], answer: Any) -> Any:
    """Apply `function` to each array and scalar. Tuples stay tuples, and other records become Records."""
    named = parts(answer)
    if named is None:
        return None if answer is None else function(answer)
    return rebuilt(answer, {name: map_leaves(function, part) for name, part in named.items()})


def rebuilt(answer: Any, named: dict[str, Any]) -> Any:
    return getattr(answer, "_make", tuple)(named.values()) if isinstance(answer, tuple) else Record(**named)


def leaves(answer: Any) -> list[Any]:
    """The arrays and scalars of an answer."""
    named = parts(answer)
    return [answer] if named is None else [leaf for part in named.values() for leaf in leaves(part)]


def arrays_in(value: Any) -> list[Any]:
    """A value's arrays: itself, or those that an object such as a sparse matrix holds."""
    held = value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values()
    return [each for each in (value, *held) if isinstance(each, np.ndarray)]


def bytes_in(values: Iterable[Any]) -> int:
    return sum(array.nbytes for value in values for array in arrays_in(value))
