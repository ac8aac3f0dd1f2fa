"""Cutting the fields of a case to other sizes. Axes that must keep one length are cut together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Fields = Mapping[str, Any]
Axis = tuple[str, int]  # a field, and one of its dimensions. A whole number has one, as long as its value
Tie = Sequence[Axis]


def shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, bytes | list):
        return (len(value),)
    return (value,) if type(value) is int else getattr(value, "shape", ())


def length(fields: Fields, tie: Tie) -> int:
    name, dimension = tie[0]
    return shape(fields[name])[dimension]


def by_length(fields: Fields) -> list[Tie]:
    """All the axes, with those of one length together."""
    ties = defaultdict(list)
    for name, value in fields.items():
        for dimension, size in enumerate(shape(value)):
            ties[size].append((name, dimension))
    return list(ties.values())


def cut(fields: Fields, tie: Tie, size: int, start: int = 0) -> Fields:
    """`size` long from `start`. An array is made longer by repeating each element, which keeps it in order."""
    changed = dict(fields)
    for name, dimension in tie:
        value, places = changed[name], slice(start, start + size)
        if type(value) is int:
            changed[name] = size
        elif isinstance(value, np.ndarray):
            old = value.shape[dimension]
            changed[name] = value.take(np.arange(size) * old // size if size > old else range(old)[places], dimension)
        else:
            changed[name] = value[(slice(None),) * dimension + (places,)] if dimension else value[places]
    return changed


def smaller(fields: Fields, ties: Sequence[Tie]) -> Iterator[Fields]:
    """The case with some of one tie's end or start cut off, the largest cuts first. Nothing is left empty."""
    lengths = [length(fields, tie) for tie in ties]
    for halvings in range(max(lengths, default=0).bit_length()):
        for tie, size in zip(ties, lengths, strict=True):
            if size > 1 and (dropped := (size - 1) >> halvings):
                yield cut(fields, tie, size - dropped)
                yield cut(fields, tie, size - dropped, dropped)
