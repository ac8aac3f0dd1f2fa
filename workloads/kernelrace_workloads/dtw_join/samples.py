"""The cases of `kernelrace check`."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def edge_cases() -> Iterator[dict[str, Any]]:
    raw = {"normalize": False, "radius": 1}
    yield {"a": [0.1] * 3, "b": [7, 7, 7, 1, 2, 4], "length": 3, "top": 4}
    yield {"a": [1, 2, 4], "b": [1e9, 1, 2, 4, 1e-9, 2e-9, 4e-9], "length": 3, "top": 2}
    yield {"a": [0, 0, 1], "b": [0.3, 0.3, 0.1 + 0.2], "length": 3}
    yield {"a": [0] * 4, "b": [1] * 4, "length": 4, "threshold": 2, **raw}
    yield {"a": [-1] * 3, "b": [-3] * 3, "length": 3, "threshold": 3.5, **raw}
    yield {"a": [0, 0, 10, 0, 0], "b": [0, 0, 11, 0, 0], "length": 5, "threshold": 1.2, **raw}
    yield {"a": [0, 5, 0, 1, 0, 5, 5, 0, 4], "b": [0, 5, 0, 1, 0, 5, 5, 0, 4], "prominence": 3}


def random_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Walks, or small whole numbers, on which ties are common and binding."""
    length, whole = int(rng.integers(1, 20)), rng.random() < 0.4
    a, b = (rng.integers(0, 3, n) if whole else rng.normal(size=n).cumsum() for n in (3 * length, size + length - 1))
    choices: list[list[dict[str, Any]]] = [
        [{"b": b}, {"b": b}, {}],
        [{"length": length}, {"length": length}, {"prominence": 1}],
        [{"radius": int(rng.integers(5))}, {"band": 0.3}, {"constraint": "itakura"}, {"constraint": "none"}],
        [{"normalize": True}, {"normalize": False}],
        [{"top": int(rng.integers(1, 6))}, {"threshold": int(rng.integers(4))}],
    ]
    return {"a": a} | {name: value for each in choices for name, value in each[rng.integers(len(each))].items()}
