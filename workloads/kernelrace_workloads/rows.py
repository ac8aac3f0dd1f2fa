"""Answers that are sets of rows: ordering them, and comparing them exactly."""

from typing import Any

import numpy as np

from kernelrace import Record
from kernelrace.agreement import first_true
from kernelrace_backends.numba.jit import leaf
from kernelrace_workloads.arrays import Ints


def as_integers(values: Any) -> Ints:
    """As int64. Floats are refused, since cutting them to integers could turn a wrong answer into a right one."""
    array = np.asarray(values)
    return array.astype(np.int64, casting="same_kind" if array.size else "unsafe", copy=False)


@leaf
def _ascending(major: Ints, minor: Ints) -> bool:
    ordered = True
    for n in range(np.uintp(max(1, len(major)) - 1)):
        after = n + np.uintp(1)
        ordered &= (major[n] < major[after]) | ((major[n] == major[after]) & (minor[n] <= minor[after]))
    return ordered


def sorted_pairs(major: Any, minor: Any, minors: int) -> tuple[Ints, Ints]:
    """Pairs in order, where `minor` should be below `minors`. Sorting them as one number is ten times faster."""
    major, minor = as_integers(major), as_integers(minor)
    if major.shape != minor.shape or major.ndim != 1:
        raise ValueError(f"columns of shapes {major.shape} and {minor.shape} do not make rows")
    if _ascending(major, minor):
        return major, minor
    shift = minors.bit_length()
    if len(major) and not (
        0 <= minor.min() <= minor.max() < minors and 0 <= major.min() <= major.max() < 1 << 63 - shift
    ):
        order = np.lexsort((minor, major))
        return major[order], minor[order]
    keys = major << shift
    keys |= minor
    keys.sort()
    return keys >> shift, np.bitwise_and(keys, (1 << shift) - 1, out=keys)


def first_difference(expected: Record, actual: Record) -> str | None:
    """The first row in which two ordered answers differ."""
    counts = [len(next(iter(vars(answer).values()))) for answer in (expected, actual)]
    shared = min(counts)
    unequal = np.any([column[:shared] != vars(actual)[name][:shared] for name, column in vars(expected).items()], 0)
    if counts[0] == counts[1] and not unequal.any():
        return None
    row = first_true(unequal)[0] if unequal.any() else shared
    return (
        f"row {row}: expected {shown(expected, row)}, got {shown(actual, row)}"
        f" (expected {counts[0]:,} rows, got {counts[1]:,})"
    )


def shown(answer: Record, row: int) -> str:
    cells = [f"{name}={column[row]}" for name, column in vars(answer).items() if row < len(column)]
    return " ".join(cells) or "no more rows"
