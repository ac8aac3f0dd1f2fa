"""Comparing answers. Each function returns what is wrong, or None."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernelrace.answers import parts


def default_disagreement(expected: Any, actual: Any, name: str = "answer", held_to: str = "float64") -> str | None:
    """Integers and text agree exactly, and floats within a tolerance set by the expected type."""
    if problem := wrong_form(expected, actual, name):
        return problem
    if expected_parts := parts(expected):
        found = parts(actual) or {}
        problems = (default_disagreement(v, found[k], f"{name}.{k}", held_to) for k, v in expected_parts.items())
        return next(filter(None, problems), None)
    expected = np.asarray(expected)
    return differs(expected, actual, name, _tolerance(expected, held_to) if expected.dtype.kind in "fc" else None)


def _tolerance(expected: NDArray[Any], held_to: str) -> NDArray[Any]:
    """Two thirds of the digits must be right.

    A sum that cancels is only as exact as its terms, so a small element is judged by the median size. The
    median, unlike the maximum, cannot be lifted by one huge element until every other passes.
    """
    size = np.abs(expected)
    usual = size[np.isfinite(size) & (size > 0)]
    return max(float(np.finfo(kind).eps) for kind in (expected.dtype, np.dtype(held_to))) ** (2 / 3) * (
        size + (np.quantile(usual, 0.5, method="lower") if usual.size else 0)
    )


def wrong_form(expected: Any, actual: Any, name: str = "answer") -> str | None:
    """Whether `actual` has the parts of `expected`, or its shape if that is an array."""
    if expected is not None and actual is None:
        return f"{name}: nothing was returned"
    want, got = parts(expected), parts(actual)
    if want is None and got is None:
        if np.shape(expected) != np.shape(actual):
            return f"{name}: expected shape {np.shape(expected)}, got {np.shape(actual)}"
    elif want is None or got is None or want.keys() != got.keys():
        return f"{name}: expected {_form(want)}, got {_form(got)}"
    return None


def _form(named: dict[str, Any] | None) -> str:
    return "one array or scalar" if named is None else f"the parts ({', '.join(named)})"


def differs(expected: ArrayLike, actual: ArrayLike, name: str, tolerance: ArrayLike | None = None) -> str | None:
    """The first place where two arrays of one shape are further apart than `tolerance`.

    NaN and infinity agree only with themselves, whatever the tolerance.
    """
    expected, actual = np.asarray(expected), np.asarray(actual)
    agree = np.asarray(expected == actual)
    if expected.dtype.kind in "iu" and actual.dtype.kind == "f":  # == would round the integers to floats
        with np.errstate(invalid="ignore"):
            agree &= expected == actual.astype(expected.dtype)
    if tolerance is not None and actual.dtype.kind in "biufc":
        with np.errstate(invalid="ignore", over="ignore"):
            close = np.abs(actual - expected) <= np.asarray(tolerance)
        agree |= close & np.isfinite(expected) & np.isfinite(actual)
        agree |= np.isnan(expected) & np.isnan(actual)
    if agree.all():
        return None
    place = first_true(~agree)
    return (
        f"{name}{list(place) or ''}: expected {expected.item(place)!r}, got {actual.item(place)!r}"
        f" ({agree.size - np.count_nonzero(agree):,} of {agree.size:,} differ)"
    )


def first_true(mask: NDArray[Any]) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), mask.shape))
