"""The cases of `kernelrace check`."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def edge_cases() -> Iterator[dict[str, Any]]:
    yield {"train": [[1e9 + 2], [1e9 + 1]], "queries": [[1e9]] * 100}
    yield {"train": np.array([[1e5 + 2], [1e5 + 1]], np.float32), "queries": [[1e5]]}
    yield {"train": [[0.1, 0.7], [0, 0]], "queries": [[0.1, 0.7]], "k": 2, "metric": "cosine"}
    yield {"train": [[1], [-1]], "labels": ["B", "A"], "queries": [[0]], "k": 2}
    yield {"train": np.array([[16], [3]], np.uint8), "queries": [[0]], "k": 2}


def random_case(rng: np.random.Generator, size: int) -> dict[str, Any]:
    """Normal points, or small whole numbers, on which ties are common and binding."""
    shape = (size + int(rng.integers(1, 20)), int(rng.choice([1, 2, 3, 8, 17, 33] if size < 5000 else [2])))
    points = (
        rng.integers(0, 3, shape) if rng.random() < 0.4 else rng.normal(size=shape).astype(rng.choice(["f4", "f8"]))
    )
    return {
        "train": points[:size],
        "labels": rng.integers(0, 3, size),
        "queries": points[size:],
        "k": int(rng.integers(1, min(size, 12) + 1)),
        "metric": str(rng.choice(["euclidean", "manhattan", "cosine"])),
    }
